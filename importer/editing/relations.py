"""Adding, changing and removing relations."""

from collections.abc import Sequence
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta

from importer.applier.operations.deletion import delete_relations
from importer.applier.steps.relations import Triple
from importer.applier.type_fit import misfit
from importer.editing.edit import ById, Typed
from importer.editing.editor import Editor, by_id, not_found, require_unchanged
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
    type_id: UUID | None = None
    source_id: UUID | None = None
    target_id: UUID | None = None
    starting_date: _Milliseconds | None = None
    ending_date: _Milliseconds | None = None


class RemoveRelation(ById):
    pass


class SetRelations(Typed, kw_only=True):
    """Replaces an asset's relations of one type, in one direction."""

    id: UUID
    related_asset_ids: list[UUID]
    relation_direction: Literal["TO_TARGET", "TO_SOURCE"]


def add_relations(editor: Editor, edits: Sequence[AddRelation]) -> None:
    editor.load(id for edit in edits for id in (edit.source_id, edit.target_id))
    triples = []
    for edit in editor.each(edits):
        source = editor.resource(edit.source_id, "sourceId", ASSET)
        target = editor.resource(edit.target_id, "targetId", ASSET)
        triples.append(_state(editor, source, editor.type_of(edit, RELATION_TYPES), target, "typeId"))
    _require_new(editor, triples)
    editor.apply(relations="add")
    dated = {triple: dates for edit, triple in zip(edits, triples, strict=True) if (dates := _dates(edit))}
    supplements.update(editor.store, {pk: dated[triple] for triple, pk in _stored(editor, list(dated)).items()})


def change_relations(editor: Editor, edits: Sequence[ChangeRelation]) -> None:
    """A relation that gets another end becomes a new row, which no sync owns. It keeps its id and dates."""
    store, relations = editor.store, _found(editor, edits)
    editor.load(id for edit in edits for id in (edit.source_id, edit.target_id))
    ends = store.get(Resource, {pk for relation in relations for pk in (relation.source, relation.target)})
    moves = list[Triple | None]()
    for edit, old in zip(editor.each(edits), relations, strict=True):
        editor.once(old.pk, "id")
        require_unchanged("typeId", edit.type_id, editor.model[old.type].id)
        source = editor.resource(edit.source_id, "sourceId", ASSET) if edit.source_id else ends[old.source]
        target = editor.resource(edit.target_id, "targetId", ASSET) if edit.target_id else ends[old.target]
        field = "sourceId" if source.pk != old.source else "targetId" if target.pk != old.target else None
        moves.append(_state(editor, source, editor.model[old.type], target, field) if field else None)
    _require_new(editor, moves)
    delete_relations(store, bitmap(old.pk for old, move in zip(relations, moves, strict=True) if move))
    editor.apply(relations="add")

    stored = supplements.load(store, [old.pk for old in relations])
    new_pks, changes = _stored(editor, [move for move in moves if move]), {}
    for edit, old, move in zip(edits, relations, moves, strict=True):
        if move:
            origin = stored[old.pk].get(supplements.ORIGIN, origin_of(str(edit.id))[0])
            changes[new_pks[move]] = stored[old.pk] | _dates(edit) | {supplements.ORIGIN: origin}
            changes[origin] = {supplements.SUCCESSOR: new_pks[move]}
        else:
            changes[old.pk] = _dates(edit)
    supplements.update(store, changes)


def remove_relations(editor: Editor, edits: Sequence[RemoveRelation]) -> None:
    delete_relations(editor.store, bitmap(relation.pk for relation in _found(editor, edits)))


def set_relations(editor: Editor, edits: Sequence[SetRelations]) -> None:
    editor.load(id for edit in edits for id in (edit.id, *edit.related_asset_ids))
    for edit in editor.each(edits):
        asset, type = editor.resource(edit.id, "", ASSET), editor.type_of(edit, RELATION_TYPES)
        side = edit.relation_direction.removeprefix("TO_")
        for index, id in enumerate(edit.related_asset_ids):
            field = f"relatedAssetIds[{index}]"
            other = editor.resource(id, field, ASSET)
            source, target = (asset, other) if side == "TARGET" else (other, asset)
            _require_fit(editor, source, type, target, field)
        editor.state(ASSET, edit.id, relations={f"{type.id}:{side}": list(map(by_id, edit.related_asset_ids))})
    editor.apply()


def _state(editor: Editor, source: Resource, type: Entry, target: Resource, field: str) -> Triple:
    _require_fit(editor, source, type, target, field)
    editor.state(ASSET, source.uuid, relations={f"{type.id}:TARGET": [by_id(target.uuid)]})
    return source.pk, type.pk, target.pk


def _require_fit(editor: Editor, source: Resource, type: Entry, target: Resource, field: str) -> None:
    if message := misfit(editor.model, source.type, type.pk, target.type):
        raise Fault("bad-value", message, field)


def _require_new(editor: Editor, triples: Sequence[Triple | None]) -> None:
    stored = _stored(editor, [triple for triple in triples if triple])
    for triple in editor.each(triples):
        if triple in stored:
            raise Fault("already-exists", "a relation of this type already exists between these assets", "targetId")
        if triple:
            editor.once(triple, "targetId")


def _stored(editor: Editor, triples: list[Triple]) -> dict[Triple, int]:
    rows = editor.store.find(Relation, "source type target", set(triples))
    return {(row.source, row.type, row.target): row.pk for row in rows}


def _found(editor: Editor, edits: Sequence[ById]) -> list[Relation]:
    found = relations_by_id(editor.store, [str(edit.id) for edit in edits])
    for edit in editor.each(edits):
        if str(edit.id) not in found:
            raise not_found("relation", edit.id)
    return [found[str(edit.id)] for edit in edits]


def _dates(edit: AddRelation | ChangeRelation) -> supplements.Fields:
    dates = zip(supplements.DATES, (edit.starting_date, edit.ending_date), strict=True)
    return {name: date for name, date in dates if date is not None}
