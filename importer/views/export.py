"""The catalog as a sorted array of commands that rebuilds it."""

from collections.abc import Iterator

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.kinds import COMMUNITY, CONTAINER_FIELD, KIND_NAMES, RESOURCE_KINDS
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.spool import chunked
from importer.store import queries
from importer.store.rows import Resource, same
from importer.store.store import Store
from importer.views.commands import CommandWriter, Raw
from importer.views.namer import Namer


def export(store: Store, model: Model, community: Resource | None = None) -> Iterator[Raw]:
    """With a `community`: all within it, the communities above it, and the complex relations of its assets."""
    namer = Namer(store, model)
    writer = CommandWriter(namer)
    chosen = None if community is None else _within(store, community)
    seeds = {seed.pk: seed for seed in builtins()[1]}
    stored_seeds = store.get(Resource, seeds)
    untouched = {pk for pk, row in stored_seeds.items() if same(replace(row, uuid=seeds[pk].uuid), seeds[pk])}
    for kind in RESOURCE_KINDS:
        # Another resource may have taken the name that a built-in still has in a new catalog.
        for pk, row in sorted(stored_seeds.items()):
            if (
                row.kind == kind
                and (row.name, row.scope) != (seeds[pk].name, seeds[pk].scope)
                and (chosen is None or pk in chosen)
            ):
                yield _relocation(namer, row)
        rows = queries.in_name_order(store, kind)
        for chunk in chunked(row for row in rows if row.pk not in untouched and (chosen is None or row.pk in chosen)):
            yield from writer.resources(chunk)
    mappings = queries.mappings_in_order(store)
    for part in chunked(mapping for mapping in mappings if chosen is None or (mapping.resource or 0) in chosen):
        yield from writer.mappings(part)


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


def _within(store: Store, community: Resource) -> BitMap64:
    chosen = queries.with_descendants(store, BitMap64([community.pk]))
    while community.parent:
        community = store.get(Resource, [community.parent])[community.parent]
        chosen.add(community.pk)
    return chosen | queries.holders_of(store, chosen)
