"""What a worker can be asked to do. Each takes the catalog, a task's arguments, files and options, and `job_id`."""

from collections.abc import Callable, Sequence
from typing import Any

from importer.catalog import Catalog
from importer.readers.source import Source
from importer.report.report import Report
from importer.service.jobs.task import Task


def run_feed(catalog: Catalog, name: str, **options: Any) -> Report:
    return catalog.feeds.run(catalog.feeds.stored(name), **options)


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
    "feed": run_feed,
    "delete_resource": Catalog.delete_resource,
    "edit_mappings": Catalog.edit_mappings,
    "remove_mappings": Catalog.remove_mappings,
}


def call(catalog: Catalog, task: Task, sources: Sequence[Source], id: str) -> Report:
    return VERBS[task.verb](catalog, *task.arguments, *sources, **task.options, dry_run=task.dry_run, job_id=id)
