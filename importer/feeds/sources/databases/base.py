"""The interface of a source's database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from importer.errors import UNREACHABLE
from importer.report.problem import Fault

Rows = tuple[list[str], Iterable[Sequence[Any]]]
"""The columns' names, and the rows."""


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


class SourceDatabase(ABC):
    """Its methods raise `Fault`, and work while it is `open`."""

    ignores_case = False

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

    def is_read_by_default(self, schema: str) -> bool:
        return schema not in ("information_schema", "pg_catalog", "performance_schema", "mysql", "sys")


def failure(error: object, *, is_connected: bool, is_dropped: bool = False) -> Fault:
    doing = "cannot read the database" if is_connected else "cannot connect to the database"
    reason = str(error).partition("\n")[0]
    return Fault("source" if is_connected and not is_dropped else UNREACHABLE, f"{doing}: {reason}")
