"""What a worker can be asked to do. Each takes the catalog, a task's arguments, files and options, and `job_id`."""

from collections.abc import Callable, Sequence
from functools import partial
from types import GenericAlias
from typing import Any
from uuid import UUID

import msgspec

from importer.catalog import Catalog
from importer.editing.jobs import EDITS
from importer.editing.resources import RemoveResource
from importer.kinds import COMMUNITY, DOMAIN
from importer.readers.source import Source
from importer.report.report import Report
from importer.service.jobs.task import Task


def run_feed(catalog: Catalog, name: str, **options: Any) -> Report:
    return catalog.feeds.run(catalog.feeds.stored(name), **options)


def edit(catalog: Catalog, form: str, edits: Source, **options: Any) -> Report:
    with edits.origin.open() as file:
        return catalog.edit(msgspec.json.decode(file.read(), type=GenericAlias(list, EDITS[form])), **options)


def remove_resources(kind: int, catalog: Catalog, *ids: str, **options: Any) -> Report:
    return catalog.edit([RemoveResource(id=UUID(id), kind=kind) for id in ids], **options)


def delete_resource(catalog: Catalog, kind: int, id: str, **options: Any) -> Report:
    """A queue that the first release left may hold this."""
    return remove_resources(kind, catalog, id, **options)


VERBS: dict[str, Callable[..., Report]] = {
    "run": Catalog.run,
    "sync": Catalog.sync,
    "finalize": Catalog.finalize,
    "end_spoiled_cycle": Catalog.end_spoiled_cycle,
    "forget": Catalog.forget,
    "delete": Catalog.delete,
    "prune_mappings": Catalog.prune_mappings,
    "merge": Catalog.merge,
    "revert_edits": Catalog.revert_edits,
    "undo": Catalog.undo,
    "pull": Catalog.pull,
    "push": Catalog.push,
    "feed": run_feed,
    "edit": edit,
    "remove_communities": partial(remove_resources, COMMUNITY),
    "remove_domains": partial(remove_resources, DOMAIN),
    "delete_resource": delete_resource,
    "edit_mappings": Catalog.edit_mappings,
    "remove_mappings": Catalog.remove_mappings,
}


def call(catalog: Catalog, task: Task, sources: Sequence[Source], id: str) -> Report:
    return VERBS[task.verb](catalog, *task.arguments, *sources, **task.options, dry_run=task.dry_run, job_id=id)
