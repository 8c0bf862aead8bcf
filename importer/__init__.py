"""A bulk import processor for data catalogs. Start with `Catalog`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importer.catalog import Catalog
    from importer.errors import CatalogError, ImporterError, InputError, JobFailed, UsageError
    from importer.readers.folder import Folder
    from importer.readers.tables.table import Table
    from importer.report.problem import Problem
    from importer.report.report import Report

__all__ = [
    "Catalog",
    "CatalogError",
    "Folder",
    "ImporterError",
    "InputError",
    "JobFailed",
    "Problem",
    "Report",
    "Table",
    "UsageError",
]

_HOMES = {
    "Catalog": "catalog",
    "Folder": "readers.folder",
    "Problem": "report.problem",
    "Report": "report.report",
    "Table": "readers.tables.table",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and the reader process do not pay for SQLAlchemy.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"importer.{_HOMES.get(name, 'errors')}"), name)
