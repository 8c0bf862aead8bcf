"""Relations."""

from collections.abc import Sequence
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta

from importer.applier.operations.deletion import delete_relations
from importer.applier.steps.relations import Triple
from importer.applier.type_fit import misfit
from importer.editing.draft import Draft, by_id, not_found
from importer.editing.edit import ById, Typed
from importer.kinds import ASSET
from importer.model.entry import RELATION_TYPES, Entry
from importer.report.problem import Fault
from importer.spool import bitmap
from importer.store import supplements
from importer.store.rows import Relation, Resource
from importer.views.ids import origin_of, relations_by_id

_Milliseconds = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class AddRelation(Typed, kw_only=True):
    source_id: UUID
    target_id: UUID
    starting_date: _Milliseconds | None = None
    ending_date: _Milliseconds | None = None


class ChangeRelation(ById, kw_only=True):
    source_id: UUID | None = None
    target_id: UUID | None = None
    starting_date: _Milliseconds | None = None
    ending_date: _Milliseconds | None = None


class RemoveRelation(ById):
    pass


class SetRelations(Typed, kw_only=True):
    """All that an asset has of one type, in one direction."""

    id: UUID
    related_asset_ids: list[UUID]
    relation_direction: Literal["TO_TARGET", "TO_SOURCE"]


def add_relations(draft: Draft, edits: Sequence[AddRelation]) -> None:
    draft.load(id for edit in edits for id in (edit.source_id, edit.target_id))
    triples = []
    for edit in draft.each(edits):
        source = draft.resource(edit.source_id, "sourceId", ASSET)
        target = draft.resource(edit.target_id, "targetId", ASSET)
        triples.append(_state(draft, source, draft.type_of(edit, RELATION_TYPES), target, "typeId"))
    _require_new(draft, triples)
    draft.apply(relations="add")
    dated = {triple: dates for edit, triple in zip(edits, triples, strict=True) if (dates := _dates(edit))}
    supplements.update(draft.store, {pk: dated[triple] for triple, pk in _stored(draft, list(dated)).items()})


def change_relations(draft: Draft, edits: Sequence[ChangeRelation]) -> None:
    """With another end it is another row, which no sync owns. It takes over the old one's id and dates."""
    store, relations = draft.store, _found(draft, edits)
    draft.load(id for edit in edits for id in (edit.source_id, edit.target_id))
    ends = store.get(Resource, {pk for relation in relations for pk in (relation.source, relation.target)})
    moves = list[Triple | None]()
    for edit, old in zip(draft.each(edits), relations, strict=True):
        draft.once(old.pk, "id")
        source = draft.resource(edit.source_id, "sourceId", ASSET) if edit.source_id else ends[old.source]
        target = draft.resource(edit.target_id, "targetId", ASSET) if edit.target_id else ends[old.target]
        field = "sourceId" if source.pk != old.source else "targetId" if target.pk != old.target else None
        moves.append(_state(draft, source, draft.model[old.type], target, field) if field else None)
    _require_new(draft, moves)
    delete_relations(store, bitmap(old.pk for old, move in zip(relations, moves, strict=True) if move))
    draft.apply(relations="add")

    stored = supplements.load(store, [old.pk for old in relations])
    new_pks, changes = _stored(draft, [move for move in moves if move]), {}
    for edit, old, move in zip(edits, relations, moves, strict=True):
        if move:
            origin = stored[old.pk].get(supplements.ORIGIN, origin_of(str(edit.id))[0])
            changes[new_pks[move]] = stored[old.pk] | _dates(edit) | {supplements.ORIGIN: origin}
            changes[origin] = {supplements.SUCCESSOR: new_pks[move]}
        else:
            changes[old.pk] = _dates(edit)
    supplements.update(store, changes)


def remove_relations(draft: Draft, edits: Sequence[RemoveRelation]) -> None:
    delete_relations(draft.store, bitmap(relation.pk for relation in _found(draft, edits)))


def set_relations(draft: Draft, edits: Sequence[SetRelations]) -> None:
    draft.load(id for edit in edits for id in (edit.id, *edit.related_asset_ids))
    for edit in draft.each(edits):
        asset, type = draft.resource(edit.id, "", ASSET), draft.type_of(edit, RELATION_TYPES)
        side = edit.relation_direction.removeprefix("TO_")
        for index, id in enumerate(edit.related_asset_ids):
            field = f"relatedAssetIds[{index}]"
            other = draft.resource(id, field, ASSET)
            source, target = (asset, other) if side == "TARGET" else (other, asset)
            _require_fit(draft, source, type, target, field)
        draft.state(ASSET, edit.id, relations={f"{type.id}:{side}": list(map(by_id, edit.related_asset_ids))})
    draft.apply()


def _state(draft: Draft, source: Resource, type: Entry, target: Resource, field: str) -> Triple:
    _require_fit(draft, source, type, target, field)
    draft.state(ASSET, source.uuid, relations={f"{type.id}:TARGET": [by_id(target.uuid)]})
    return source.pk, type.pk, target.pk


def _require_fit(draft: Draft, source: Resource, type: Entry, target: Resource, field: str) -> None:
    if message := misfit(draft.model, source.type, type.pk, target.type):
        raise Fault("bad-value", message, field)


def _require_new(draft: Draft, triples: Sequence[Triple | None]) -> None:
    stored = _stored(draft, [triple for triple in triples if triple])
    for triple in draft.each(triples):
        if triple in stored:
            raise Fault("conflict", "a relation of this type already exists between these assets", "targetId")
        if triple:
            draft.once(triple, "targetId")


def _stored(draft: Draft, triples: list[Triple]) -> dict[Triple, int]:
    rows = draft.store.find(Relation, "source type target", set(triples))
    return {(row.source, row.type, row.target): row.pk for row in rows}


def _found(draft: Draft, edits: Sequence[ById]) -> list[Relation]:
    found = relations_by_id(draft.store, [str(edit.id) for edit in edits])
    for edit in draft.each(edits):
        if str(edit.id) not in found:
            raise not_found("relation", edit.id)
    return [found[str(edit.id)] for edit in edits]


def _dates(edit: AddRelation | ChangeRelation) -> supplements.Fields:
    dates = zip(supplements.DATES, (edit.starting_date, edit.ending_date), strict=True)
    return {name: date for name, date in dates if date is not None}
