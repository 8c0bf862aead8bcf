"""What a worker can be asked to do. Each takes the catalog, a task's arguments and files, `dry_run` and `job_id`."""

from collections.abc import Callable

from importer.catalog import Catalog
from importer.report.report import Report

VERBS: dict[str, Callable[..., Report]] = {
    "run": Catalog.run,
    "sync": Catalog.sync,
    "finalize": Catalog.finalize,
    "forget": Catalog.forget,
    "delete": Catalog.delete,
    "prune_mappings": Catalog.prune_mappings,
    "undo": Catalog.undo,
}
