"""A job's changes, by field."""

from collections.abc import Callable, Iterator
from typing import Any

from importer.changes.change_set import ChangeSet
from importer.kinds import COMPLEX_RELATION, CONTAINER_FIELD, KIND_NAMES, MAPPING, RELATION
from importer.model import facts
from importer.model.dumping import item
from importer.model.entry import NOUNS
from importer.model.model import Model
from importer.report.change import Change, FlatChange
from importer.store import versions
from importer.store.rows import Mapping, ModelEntry, Relation, Resource
from importer.store.store import Store
from importer.views.ids import derived_id
from importer.views.namer import Namer, references_of

Described = tuple[str, str, str, dict[str, Any]]
"""A row's resource type, name and id, and the fields that it has a value for."""


def described(changes: ChangeSet, model: Model | None = None) -> Iterator[Change]:
    """`model` is `model_with_past`, if the caller has it."""
    return map(FlatChange.by_field, flat_changes(changes, model))


def flat_changes(changes: ChangeSet, model: Model | None = None) -> Iterator[FlatChange]:
    namer = Namer(changes.store, model or model_with_past(changes.store), changes.job)
    for row, (references, describe) in _ROWS.items():
        for chunk in changes.chunks(row):
            namer.load({pk for change in chunk for version in change if version for pk in references(version)})
            for before, after in chunk:
                type, name, id, fields = describe(namer, after or before)
                if before is None:
                    yield FlatChange(type, "added", name, {}, fields, id)
                elif after is None:
                    yield FlatChange(type, "removed", name, fields, {}, id)
                else:
                    *_, old = describe(namer, before)
                    differing = [field for field in old | fields if old.get(field) != fields.get(field)]
                    old, new = ({field: side.get(field) for field in differing} for side in (old, fields))
                    yield FlatChange(type, "updated", name, old, new, id)


def model_with_past(store: Store) -> Model:
    """The model, with the entries that an undo has removed, since older changes may name them."""
    rows = {row.pk: row for row in (*versions.all_past(store, ModelEntry), *store.scan(ModelEntry))}
    return Model.from_rows(rows.values())


def resource_fields(namer: Namer, resource: Resource) -> Described:
    kind = resource.kind
    fields: dict[str, Any] = {}
    if resource.name:
        fields["name"] = resource.name
    if resource.display_name:
        fields["displayName"] = resource.display_name
    if resource.parent:
        fields[CONTAINER_FIELD[kind]] = namer.container_label(resource.parent)
    if resource.type:
        fields["complexRelationType" if kind == COMPLEX_RELATION else "type"] = namer.entry(resource.type)
    if resource.status:
        fields["status"] = namer.entry(resource.status)
    stored = facts.decode(resource.facts)
    for field, key in namer.fact_fields(tuple(stored)):
        values = stored[key]
        if key[0] == facts.ATTRIBUTE or key == facts.TAGS:
            fields[field] = values
        elif key[0] == facts.OWNERS:
            fields[field] = sorted(namer.model[int(pk)].name for pk in values)
        elif key[0] == facts.LEG:
            fields[field] = sorted(namer.label(namer[int(pk)]) for pk in values)
        elif values[0]:
            fields[field] = values[0]
    return KIND_NAMES[kind], namer.label(resource), resource.uuid, fields


def _relation_fields(namer: Namer, relation: Relation) -> Described:
    source, target = namer[relation.source], namer[relation.target]
    fields = {"source": namer.label(source), "type": namer.entry(relation.type), "target": namer.label(target)}
    name = f"{source.name} [{namer.model[relation.type].name}] {target.name}"
    return KIND_NAMES[RELATION], name, derived_id(relation.pk), fields


def _mapping_fields(namer: Namer, mapping: Mapping) -> Described:
    fields = {
        "externalSystemId": mapping.system,
        "externalEntityId": mapping.entity,
        "target": mapping.resource and namer.label(namer[mapping.resource]),
        "externalEntityUrl": mapping.url or None,
        "description": mapping.description or None,
        "lastSyncDate": mapping.last_sync_date,
        "syncAction": mapping.sync_action,
    }
    return KIND_NAMES[MAPPING], f"{mapping.system} {mapping.entity}", mapping.uuid, _with_values(fields)


def _entry_fields(namer: Namer, row: ModelEntry) -> Described:
    entry = Model.from_rows([row])[row.pk]
    fields = item(namer.model, entry)
    fields.pop("legs", None)  # each is an entry of its own
    return NOUNS[entry.section].title(), namer.model.label(entry), entry.id, _with_values(fields)


def _with_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in fields.items() if value is not None}


_ROWS: dict[Any, tuple[Callable[[Any], Any], Callable[[Namer, Any], Described]]] = {
    Resource: (references_of, resource_fields),
    Relation: (lambda relation: (relation.source, relation.target), _relation_fields),
    Mapping: (lambda mapping: [mapping.resource], _mapping_fields),
    ModelEntry: (lambda entry: (), _entry_fields),
}
