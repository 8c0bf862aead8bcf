"""What some edits wrote, read back from the catalog as their job left it."""

from collections.abc import Sequence
from typing import Any

from importer.editing.attributes import AddAttribute, ChangeAttribute, SetAttributes, texts_of
from importer.editing.complex_relations import AddComplexRelation, ChangeComplexRelation
from importer.editing.model_entries import ChangeEntry
from importer.editing.relations import AddRelation, ChangeRelation, SetRelations
from importer.editing.responsibilities import AddResponsibility, SetResponsibilities
from importer.editing.tags import RenameTag, SetTags
from importer.model.entry import ATTRIBUTE_TYPES, RELATION_TYPES, ROLES, Entry
from importer.model.model import Model
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.values import ComplexRelationView, FactView, RelationView, ResourceView, Tag

Written = ResourceView | ComplexRelationView | FactView | RelationView | Tag | Entry


def written(snapshot: Snapshot, edits: Sequence[Any]) -> Sequence[Written]:
    """What each edit added or changed. An edit of an asset's tags, or one that replaces a set, gives the whole set."""
    model, first, characteristics = snapshot.model, edits[0], snapshot.characteristics
    ids = [str(edit.id) for edit in edits] if hasattr(first, "id") else []
    match first:
        case ChangeEntry():
            return [model.spelled(first.section, "id", id)[0] for id in ids]
        case AddComplexRelation() | ChangeComplexRelation():
            return characteristics.complex_relations(ids)
        case AddAttribute():
            types = [_type(model, ATTRIBUTE_TYPES, edit) for edit in edits]
            keys = [
                (str(edit.asset_id), type.pk, texts_of(type, edit.value)[0])
                for edit, type in zip(edits, types, strict=True)
            ]
            return _facts(snapshot, keys)
        case ChangeAttribute():
            found = characteristics.attributes_by_id(ids)
            return [found[id] for id in ids]
        case SetAttributes():
            return characteristics.facts_of([(ids[0], _type(model, ATTRIBUTE_TYPES, first).pk)])
        case AddResponsibility():
            return _facts(snapshot, [(str(edit.resource_id), _role(model, edit), str(edit.owner_id)) for edit in edits])
        case SetResponsibilities():
            return characteristics.facts_of([(ids[0], _role(model, first))])
        case AddRelation():
            types = [_type(model, RELATION_TYPES, edit) for edit in edits]
            ends = zip(edits, types, strict=True)
            return characteristics.relations_between(
                [(str(e.source_id), type.pk, str(e.target_id)) for e, type in ends]
            )
        case ChangeRelation():
            relations = characteristics.relations_by_id(ids)
            return [relations[id] for id in ids]
        case SetRelations():
            type = _type(model, RELATION_TYPES, first)
            triples = [(ids[0], type.pk, str(other)) for other in dict.fromkeys(first.related_asset_ids)]
            is_source = first.relation_direction == "TO_TARGET"
            return characteristics.relations_between(triples if is_source else [triple[::-1] for triple in triples])
        case SetTags():
            return snapshot.tags.of(snapshot.resources.with_ids(ids)[0])
        case RenameTag():
            return snapshot.tags.named([edit.name for edit in edits])
    return snapshot.resources.with_ids(ids)


def _facts(snapshot: Snapshot, keys: list[tuple[str, int, str]]) -> list[FactView]:
    """A key is the resource's id, the type or role, and the first value or the owner's id."""
    found = {}
    for fact in snapshot.characteristics.facts_of({(id, type) for id, type, _ in keys}):
        value = fact.value.id if isinstance(fact.value, Entry) else fact.value
        found[fact.resource.id, fact.type.pk, value if isinstance(value, str) else value[0]] = fact
    return [found[key] for key in keys]


def _type(model: Model, section: str, edit: Any) -> Entry:
    form, spelling = ("id", str(edit.type_id)) if edit.type_id else ("public", edit.type_public_id)
    return model.spelled(section, form, spelling)[0]


def _role(model: Model, edit: Any) -> int:
    return model.spelled(ROLES, "id", str(edit.role_id))[0].pk
