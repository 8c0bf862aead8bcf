"""Adding and changing complex relations."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from msgspec import field

from importer.editing.attributes import AttributeLists, Scalar, Value, texts_of
from importer.editing.edit import ById, Edit, new_id
from importer.editing.editor import Editor, by_id, not_found
from importer.kinds import ASSET, COMPLEX_RELATION
from importer.model import facts
from importer.model.entry import ATTRIBUTE_TYPES, COMPLEX_RELATION_TYPES, Entry
from importer.report.problem import Fault
from importer.report.wording import quote


class Leg(Edit, kw_only=True):
    """A leg's type has the id of its relation type, so either field names it."""

    asset_id: UUID
    leg_type_id: UUID | None = None
    relation_type_id: UUID | None = None


class AttributeValue(Edit, kw_only=True):
    value: Value | None = None
    values: tuple[Scalar, ...] = ()


class AddComplexRelation(Edit, kw_only=True):
    id: UUID = field(default_factory=new_id)
    complex_relation_type_id: UUID
    legs: list[Leg]
    attributes: dict[UUID, list[AttributeValue]] = field(default_factory=dict)


class ChangeComplexRelation(ById, kw_only=True):
    legs: list[Leg] | None = None
    """Replaces all legs."""
    relations: dict[UUID, list[ById]] = field(default_factory=dict)
    """Replaces the assets of the legs that it names."""
    attributes: dict[UUID, list[AttributeValue]] = field(default_factory=dict)
    """Replaces the values of the attribute types that it names."""


def add_complex_relations(editor: Editor, edits: Sequence[AddComplexRelation]) -> None:
    editor.load(id for edit in edits for id in (edit.id, *(leg.asset_id for leg in edit.legs)))
    for edit in editor.each(edits):
        editor.require_new(edit.id)
        leg_ids = (id for leg in edit.legs if (id := leg.relation_type_id or leg.leg_type_id))
        editor.assume_complex_relation_type(edit.complex_relation_type_id, leg_ids)
        type = editor.entry(edit.complex_relation_type_id, "complexRelationTypeId", COMPLEX_RELATION_TYPES)
        legs = _all_legs(editor, type, edit.legs)
        _require_a_leg(bool(edit.legs))
        attributes = {entry.id: texts for entry, texts in _attributes(editor, edit.attributes)}
        editor.state(
            COMPLEX_RELATION, edit.id, complexRelationType=by_id(type.id), relations=legs, attributes=attributes
        )
    editor.apply()


def change_complex_relations(editor: Editor, edits: Sequence[ChangeComplexRelation]) -> None:
    editor.load(edit.id for edit in edits)
    editor.load(leg.asset_id for edit in edits for leg in edit.legs or ())
    editor.load(asset.id for edit in edits for assets in edit.relations.values() for asset in assets)
    holders = [editor.resource(edit.id, "", COMPLEX_RELATION) for edit in editor.each(edits)]
    lists = AttributeLists(editor, holders)
    for edit, holder in zip(editor.each(edits), holders, strict=True):
        editor.once(edit.id, "id")
        type = editor.model[holder.type]
        legs = {} if edit.legs is None else _all_legs(editor, type, edit.legs)
        for id, assets in edit.relations.items():
            leg = _leg_type(editor, type, id, "relations")
            listed = [by_id(editor.resource(asset.id, "relations", ASSET).uuid) for asset in assets]
            legs[leg.id] = legs.get(leg.id, []) + listed
        held = facts.legs_in(facts.decode(holder.facts))
        _require_a_leg(any(legs.values()) or any(editor.model[leg].id not in legs for leg in held))
        editor.state(COMPLEX_RELATION, edit.id, complexRelationType=by_id(type.id), relations=legs)
        for entry, texts in _attributes(editor, edit.attributes):
            lists.of(holder, entry).replace(texts)
    lists.apply()


def _all_legs(editor: Editor, type: Entry, legs: list[Leg]) -> dict[str, list[Any]]:
    """A command's `relations`, which clear the legs that are not listed."""
    relations: dict[str, list[Any]] = {leg.id: [] for leg in editor.model.legs(type.pk)}
    for index, leg in enumerate(legs):
        place = f"legs[{index}].{'relationTypeId' if leg.relation_type_id else 'legTypeId'}"
        if not (id := leg.relation_type_id or leg.leg_type_id):
            raise Fault("schema", "give legTypeId or relationTypeId", place)
        asset = editor.resource(leg.asset_id, f"legs[{index}].assetId", ASSET)
        relations[_leg_type(editor, type, id, place).id].append(by_id(asset.uuid))
    return relations


def _leg_type(editor: Editor, type: Entry, id: UUID, place: str) -> Entry:
    for leg in editor.model.legs(type.pk):
        if leg.id == str(id):
            return leg
    raise not_found(f"leg of {quote(type.name)} has the id", id, place)


def _require_a_leg(has_one: bool) -> None:
    if not has_one:
        raise Fault("bad-value", "a complex relation needs at least one leg", "legs")


def _attributes(editor: Editor, attributes: dict[UUID, list[AttributeValue]]) -> list[tuple[Entry, list[str]]]:
    found = []
    for id, items in attributes.items():
        values = [value for item in items for value in (item.value, *item.values) if value is not None]
        examples = (list(item.values) or item.value for item in items if item.values or item.value is not None)
        type = editor.entry(id, "attributes", ATTRIBUTE_TYPES, values=examples)
        found.append((type, [text for value in values for text in texts_of(type, value, "attributes")]))
    return found
