"""The interface of a source's database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain
from sys import getsizeof
from typing import Any, NamedTuple

from importer.errors import UNREACHABLE
from importer.report.problem import Fault
from importer.spool import CHUNK_BYTES, CHUNK_ITEMS

Rows = tuple[list[str], Iterable[Sequence[Any]]]
"""The columns' names, and the rows."""
IN_PROCESS_BATCH = 32
"""Where a fetch is no round trip, so few rows that even a sudden run of huge ones fits."""


def in_batches(fetch: Callable[[int], Sequence[Sequence[Any]]], most: int = CHUNK_ITEMS) -> Iterator[Sequence[Any]]:
    """A result's rows. Each batch is sized by the rows of the last, since they may hold megabytes."""
    length = 1
    while rows := fetch(length):
        size = sum(map(getsizeof, chain.from_iterable(rows)))
        length = max(1, min(most, 4 * length, len(rows) * CHUNK_BYTES // (size or 1)))
        yield from rows


class SourceColumn(NamedTuple):
    name: str
    type: str | None
    nullable: bool
    default: str | None
    comment: str | None


class ForeignKey(NamedTuple):
    name: str | None
    columns: list[str]
    schema: str | None
    table: str
    references: list[str]


@dataclass
class SourceTable:
    name: str
    is_view: bool
    comment: str | None = None
    columns: list[SourceColumn] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    partition_of: str | None = None
    read_error: str | None = None
    """Why its columns cannot be read."""


class View(NamedTuple):
    name: str
    sql: str | None
    """Its query or its CREATE VIEW, if the user may read that."""
    reads: Sequence[tuple[str, str]] = ()
    """The schema and name of each table or view that the database itself says it reads."""


class SourceDatabase(ABC):
    """Its methods raise `Fault`, and work while it is `open`."""

    dialect: str
    ignores_case = False
    keeps_view_columns = False
    """A view's listed columns are its query's, in order. Elsewhere they go stale when a table under a `*` changes."""

    @abstractmethod
    def open(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def query(self, query: str, cursor: str | None, since: Any) -> AbstractContextManager[Rows]:
        """Rows whose column `cursor` is below `since` may be left out."""

    @abstractmethod
    def schemas(self) -> dict[str, str | None]:
        """Each with its comment."""

    @abstractmethod
    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]: ...

    @abstractmethod
    def views(self, schema: str, names: list[str]) -> Iterator[View]: ...

    def catalog(self) -> str:
        """What a view's SQL would call this database, in a name of three parts."""
        return ""

    def search_path(self, schema: str) -> list[str]:
        """Where a view in this schema finds a table that it names without one."""
        return [schema]

    def is_read_by_default(self, schema: str) -> bool:
        return schema not in ("information_schema", "pg_catalog", "performance_schema", "mysql", "sys")


def failure(error: object, *, is_connected: bool, is_dropped: bool = False) -> Fault:
    doing = "cannot read the database" if is_connected else "cannot connect to the database"
    reason = str(error).partition("\n")[0]
    return Fault("source" if is_connected and not is_dropped else UNREACHABLE, f"{doing}: {reason}")
