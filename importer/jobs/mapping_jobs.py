"""The jobs that work on mappings alone."""

from typing import Any, Literal

from importer.applier.operations import deletion
from importer.applier.options import Options
from importer.errors import InputError
from importer.jobs.job import Job
from importer.readers.source import Source
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.spool import bitmap
from importer.store import queries
from importer.store.rows import Mapping, Resource
from importer.store.store import Store

Expected = Literal["new", "present", "any"]


def remove_mappings(job: Job, system: str | None, *, orphaned: bool) -> None:
    mappings = queries.mappings_in_order(job.store, system, orphaned)
    deletion.delete_mappings(job.store, bitmap(mapping.pk for mapping in mappings))


def edit_mappings(job: Job, commands: Source, expected: Expected) -> None:
    seen: set[tuple[str, ...]] = set()
    for command in commands.read(job.model, []):
        if expected == "new":
            _require_new(job.store, command | command["identifier"], seen)
        elif expected == "present":
            require_mapping(job.store, command["identifier"])
    job.apply([commands], [], Options())


def require_mapping(store: Store, identifier: dict[str, Any]) -> Mapping:
    if mapping := _find(store, identifier):
        return mapping
    raise InputError(Problem("not-found", f"no mapping {_named(identifier)}"))


def _require_new(store: Store, fields: dict[str, Any], seen: set[tuple[str, ...]]) -> None:
    """An orphan's pair is linked anew, unless the mapping is to have an id of the caller's."""
    pair = {name: fields[name] for name in ("externalSystemId", "externalEntityId")}
    for identifier in [pair, {"id": fields["id"]}] if "id" in fields else [pair]:
        mapping, key = _find(store, identifier), tuple(identifier.values())
        if key in seen or (mapping and (mapping.resource or "id" in fields)):
            raise InputError(Problem("conflict", f"the mapping {_named(identifier)} exists already"))
        seen.add(key)


def _find(store: Store, identifier: dict[str, Any]) -> Mapping | None:
    """By a Mapping command's `id`, or by its system with an entity or a `dgcId`."""
    system = identifier.get("externalSystemId")
    if "id" in identifier:
        found = store.find(Mapping, "uuid", [identifier["id"]])
    elif "dgcId" in identifier:
        resources = store.find(Resource, "uuid", [identifier["dgcId"]])
        found = store.find(Mapping, "resource system", [(resource.pk, system) for resource in resources])
    else:
        found = store.find(Mapping, "entity system", [(identifier["externalEntityId"], system)])
    return found[0] if found else None


def _named(identifier: dict[str, Any]) -> str:
    return " ".join(map(quote, identifier.values()))
