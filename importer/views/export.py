"""The catalog as a sorted array of commands that rebuilds it."""

from collections import defaultdict
from collections.abc import Iterator

from importer.kinds import COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, KIND_NAMES, RESOURCE_KINDS
from importer.model import facts
from importer.model.model import Model
from importer.spool import Spool, chunked_by_size
from importer.store import queries
from importer.store.rows import Mapping, Resource, size_of
from importer.store.store import Store
from importer.views.commands import CommandWriter, Raw
from importer.views.namer import Namer
from importer.views.selection import Selection


def export(store: Store, model: Model, selection: Selection, *, ids: bool = False) -> Iterator[Raw]:
    namer = _ById(store, model) if ids else _Portable(store, model)
    writer = CommandWriter(namer, owners_by_name=True)
    for kind in RESOURCE_KINDS:
        # Another resource may have taken the name that a built-in still has in a new catalog.
        for row in () if ids else selection.relocated_builtins(kind):
            yield _relocation(namer, row)
        if kind == COMPLEX_RELATION and isinstance(namer, _Portable):
            yield from _complex_relations(namer, writer, selection)
            continue
        for chunk in chunked_by_size(selection.resources(kind), size_of):
            yield from writer.resources(chunk)
    for part in chunked_by_size(selection.mappings(), size_of):
        if isinstance(namer, _Portable):
            namer.load_pairs([mapping.resource for mapping in part if mapping.resource])
        yield from writer.mappings(part)


class _ById(Namer):
    def identifier(self, resource: Resource) -> Raw:
        return {"id": resource.uuid}


class _Portable(Namer):
    """A complex relation has no name, and its id means nothing to another catalog. Its external pair does."""

    def __init__(self, store: Store, model: Model) -> None:
        super().__init__(store, model)
        self._pairs: dict[int | None, Raw] = {}

    def load_pairs(self, pks: list[int]) -> None:
        mappings = sorted(self.store.find(Mapping, "resource", set(pks)), key=lambda one: one.system, reverse=True)
        self._pairs = {
            one.resource: {"externalSystemId": one.system, "externalEntityId": one.entity} for one in mappings
        }

    def identifier(self, resource: Resource) -> Raw:
        pair = self._pairs.get(resource.pk) if resource.kind == COMPLEX_RELATION else None
        return pair or super().identifier(resource)


def _complex_relations(namer: _Portable, writer: CommandWriter, selection: Selection) -> Iterator[Raw]:
    """One without an external id is identified by its legs or, if another has the same legs, by its id."""
    by_id: Spool[Raw] = Spool(Raw)  # last, so that a rebuilt catalog exports in the same order
    ambiguous = _with_same_legs(namer.store)
    for chunk in chunked_by_size(selection.resources(COMPLEX_RELATION), size_of):
        namer.load_pairs([resource.pk for resource in chunk])
        for resource, command in zip(chunk, writer.resources(chunk), strict=True):
            if "id" in command["identifier"]:
                if resource.pk in ambiguous or "relations" not in command:
                    by_id.append(command)
                    continue
                # An identifier also finds a relation that has further legs. With none, the legs have to be exact.
                if _has_all_legs(namer.model, resource):
                    command["identifier"] = {"relations": command["relations"]}
                else:
                    del command["identifier"]
            yield command
    yield from by_id


def _with_same_legs(store: Store) -> set[int]:
    holders: defaultdict[int, list[int]] = defaultdict(list)
    for resource in queries.in_name_order(store, COMPLEX_RELATION):
        legs = facts.legs_in(facts.decode(resource.facts))
        holders[hash(frozenset((leg, frozenset(assets)) for leg, assets in legs.items()))].append(resource.pk)
    return {pk for pks in holders.values() if len(pks) > 1 for pk in pks}


def _has_all_legs(model: Model, resource: Resource) -> bool:
    held = facts.legs_in(facts.decode(resource.facts))
    return all(len(held.get(leg.pk, ())) == leg.max for leg in model.legs(resource.type))


def _relocation(namer: Namer, built_in: Resource) -> Raw:
    command: Raw = {
        "resourceType": KIND_NAMES[built_in.kind],
        "identifier": {"id": built_in.uuid},
        "name": built_in.name,
    }
    if built_in.kind != COMMUNITY and built_in.parent:
        namer.load([built_in.parent])
        command[CONTAINER_FIELD[built_in.kind]] = namer.identifier(namer[built_in.parent])
    return command
