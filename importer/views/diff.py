"""A job's changes, by field."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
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
    return (change.by_field() for chunk in flat_chunks(changes, model) for change in chunk)


def flat_chunks(changes: ChangeSet, model: Model | None = None) -> Iterator[list[FlatChange]]:
    namer = Namer(changes.store, model or model_with_past(changes.store), changes.job)
    for row, describe in _DESCRIBERS.items():
        for chunk in changes.chunks(row):
            sides = iter(describe(namer, [version for change in chunk for version in change if version is not None]))
            flat = []
            for before, after in chunk:
                type, name, id, fields = next(sides)
                if before is None:
                    flat.append(FlatChange(type, "added", name, {}, fields, id))
                elif after is None:
                    flat.append(FlatChange(type, "removed", name, fields, {}, id))
                else:
                    flat.append(_update(fields, next(sides)))
            yield flat


def _update(old: dict[str, Any], after: Described) -> FlatChange:
    type, name, id, new = after
    differing = [field for field in old | new if old.get(field) != new.get(field)]
    old, new = ({field: side.get(field) for field in differing} for side in (old, new))
    return FlatChange(type, "updated", name, old, new, id)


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


def _resources(namer: Namer, resources: list[Resource]) -> Iterable[Described]:
    holders = (resource for resource in resources if resource.kind == COMPLEX_RELATION)
    namer.load({resource.parent for resource in resources}.union(*map(references_of, holders)))
    return map(partial(resource_fields, namer), resources)


def _relations(namer: Namer, relations: list[Relation]) -> Iterator[Described]:
    ends = namer.names_and_labels({one.source for one in relations} | {one.target for one in relations})
    types = {pk: (namer.model[pk].name, namer.entry(pk)) for pk in {one.type for one in relations}}
    for relation in relations:
        (source, of_source), (target, of_target) = ends[relation.source], ends[relation.target]
        role, type = types[relation.type]
        fields = {"source": of_source, "type": type, "target": of_target}
        yield KIND_NAMES[RELATION], f"{source} [{role}] {target}", derived_id(relation.pk), fields


def _mappings(namer: Namer, mappings: list[Mapping]) -> Iterable[Described]:
    namer.load(mapping.resource for mapping in mappings)
    return map(partial(_mapping_fields, namer), mappings)


def _entries(namer: Namer, rows: list[ModelEntry]) -> Iterable[Described]:
    return map(partial(_entry_fields, namer), rows)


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


_DESCRIBERS: dict[Any, Callable[[Namer, list[Any]], Iterable[Described]]] = {
    Resource: _resources,
    Relation: _relations,
    Mapping: _mappings,
    ModelEntry: _entries,
}
