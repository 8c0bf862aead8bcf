"""The catalog as a sorted array of commands that rebuilds it."""

from collections.abc import Iterator

from importer.kinds import COMMUNITY, CONTAINER_FIELD, KIND_NAMES, RESOURCE_KINDS
from importer.model.model import Model
from importer.spool import chunked
from importer.store.rows import Resource
from importer.store.store import Store
from importer.views.commands import CommandWriter, Raw
from importer.views.namer import Namer
from importer.views.selection import Selection


def export(store: Store, model: Model, community: Resource | None = None) -> Iterator[Raw]:
    namer = Namer(store, model)
    writer = CommandWriter(namer)
    selection = Selection(store, community)
    for kind in RESOURCE_KINDS:
        # Another resource may have taken the name that a built-in still has in a new catalog.
        for row in selection.relocated_builtins(kind):
            yield _relocation(namer, row)
        for chunk in chunked(selection.resources(kind)):
            yield from writer.resources(chunk)
    for part in chunked(selection.mappings()):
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
