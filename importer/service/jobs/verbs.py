"""What a worker can be asked to do. Each takes the catalog, a task's arguments, files and options, and `job_id`."""

from collections.abc import Callable
from typing import Any, Literal

from importer.applier.operations import deletion
from importer.applier.options import Options
from importer.catalog import Catalog
from importer.errors import InputError
from importer.jobs.job import Job
from importer.kinds import noun
from importer.readers.source import Source
from importer.report.problem import Problem
from importer.report.report import Report
from importer.report.wording import quote
from importer.spool import bitmap
from importer.store import queries
from importer.store.rows import Mapping, MissingBatch, Resource
from importer.store.store import Store
from importer.sync.cycle import Synchronization
from importer.sync.policy import Policy


def delete_resource(catalog: Catalog, kind: int, id: str, **how: Any) -> Report:
    """With its contents, as in Collibra, and only if it is of this kind."""

    def work(job: Job) -> None:
        found = [resource for resource in job.store.find(Resource, "uuid", [id]) if resource.kind == kind]
        if not found:
            raise InputError(Problem("not-found", f"no {noun(kind)} {quote(id)}"))
        deletion.delete_one(job.store, job.model, found[0], recursive=True)

    return catalog.perform(catalog.request("delete", f"{noun(kind)} {id}", **how), work)


def find_mapping(store: Store, identifier: dict[str, Any]) -> Mapping | None:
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


def mapping_problem(code: Literal["not-found", "conflict"], identifier: dict[str, Any]) -> Problem:
    named = " ".join(map(quote, identifier.values()))
    return Problem(code, f"no mapping {named}" if code == "not-found" else f"the mapping {named} exists already")


def _require_new(store: Store, fields: dict[str, Any], seen: set[tuple[str, ...]]) -> None:
    """An orphan's pair is linked anew, unless the mapping is to have an id of the caller's."""
    pair = {name: fields[name] for name in ("externalSystemId", "externalEntityId")}
    for identifier in [pair, {"id": fields["id"]}] if "id" in fields else [pair]:
        mapping, key = find_mapping(store, identifier), tuple(identifier.values())
        if key in seen or (mapping and (mapping.resource or "id" in fields)):
            raise InputError(mapping_problem("conflict", identifier))
        seen.add(key)


def edit_mappings(catalog: Catalog, expected: Literal["new", "present", "any"], commands: Source, **how: Any) -> Report:
    """Mapping commands create or update as need be, whereas a POST only creates and a PATCH only updates."""

    def work(job: Job) -> None:
        seen: set[tuple[str, ...]] = set()
        for command in commands.read(job.model, []):
            if expected == "new":
                _require_new(job.store, command | command["identifier"], seen)
            elif expected == "present" and not find_mapping(job.store, command["identifier"]):
                raise InputError(mapping_problem("not-found", command["identifier"]))
        job.apply([commands], [], Options())

    return catalog.perform(catalog.request("edit mappings", "", **how), work)


def remove_mappings(catalog: Catalog, system: str, **how: Any) -> Report:
    def work(job: Job) -> None:
        deletion.delete_mappings(job.store, bitmap(one.pk for one in queries.mappings_in_order(job.store, system)))

    return catalog.perform(catalog.request("remove mappings", system, **how), work)


def end_spoiled_cycle(catalog: Catalog, sync: str, **how: Any) -> Report:
    """A finalization that can withdraw nothing: it fails unless the cycle is still spoiled when its turn comes."""

    def work(job: Job) -> None:
        if not list(job.store.scan(MissingBatch, sync=sync)):
            raise InputError(Problem("conflict", f"sync {quote(sync)} has no spoiled cycle to end"))
        Synchronization(job, sync).finalize(Policy(), None)

    return catalog.perform(catalog.request("finalize", "", sync=sync, **how), work)


def run_feed(catalog: Catalog, name: str, **options: Any) -> Report:
    return catalog.feeds.run(catalog.feeds.stored(name), **options)


VERBS: dict[str, Callable[..., Report]] = {
    "run": Catalog.run,
    "sync": Catalog.sync,
    "finalize": Catalog.finalize,
    "end_spoiled_cycle": end_spoiled_cycle,
    "forget": Catalog.forget,
    "delete": Catalog.delete,
    "prune_mappings": Catalog.prune_mappings,
    "merge": Catalog.merge,
    "revert_edits": Catalog.revert_edits,
    "undo": Catalog.undo,
    "feed": run_feed,
    "delete_resource": delete_resource,
    "edit_mappings": edit_mappings,
    "remove_mappings": remove_mappings,
}
