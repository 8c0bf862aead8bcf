"""What differs between the databases: connecting, locking, and moving many rows through the driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import sqlalchemy as sa

KEYS_AT_ONCE = 16_384


class Dialect(ABC):
    engine: sa.Engine
    label: str
    """The catalog's name in messages; never holds a password."""
    errors: tuple[type[Exception], ...]
    """What the driver raises."""
    byte_length: str
    """SQL for the size of the text `{}`."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether connecting would find a database, not make one."""

    @property
    def is_read_only(self) -> bool:
        """Whether it is known, without trying, that this process cannot write."""
        return False

    def for_reading(self) -> AbstractContextManager["Dialect"]:
        return nullcontext(self)

    def for_dry_run(self) -> "Dialect":
        """Where a transaction that will be rolled back can write."""
        return self

    @abstractmethod
    def prepare(self, connection: sa.Connection) -> None:
        """Ready a database that has no catalog yet, or refuse it. Runs outside any transaction."""

    @abstractmethod
    def begin_read(self, connection: sa.Connection) -> None:
        """Start a snapshot that neither waits nor sees half a job."""

    @abstractmethod
    def try_begin_write(self, connection: sa.Connection) -> bool:
        """Start the one write transaction, waiting only a moment for it."""

    @abstractmethod
    def begin_write_if_free(self, connection: sa.Connection) -> bool:
        """As `try_begin_write`, without waiting at all."""

    def make_savepoints_safe(self, connection: sa.Connection) -> None:  # noqa: B027 - most databases need nothing
        """Called before the first write of a transaction that may roll back to a savepoint, and then commit."""

    @abstractmethod
    def turn(self, on_wait: Callable[[], None]) -> AbstractContextManager[None]:
        """A second lock, which holds up no job and ends with its process."""

    @abstractmethod
    def shrink(self, histories: Sequence[sa.Table], on_wait: Callable[[], None]) -> int:
        """Give the space of these tables' deleted rows back, and say how many bytes. No reader waits meanwhile."""

    @abstractmethod
    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None: ...

    @abstractmethod
    def lookup(
        self,
        connection: sa.Connection,
        table: sa.Table,
        wanted: str,
        by: Sequence[str],
        keys: Collection[Any],
    ) -> list[tuple[Any, ...]]:
        """The `wanted` columns of each key's rows, at one index probe a key. Keys of one column are bare."""

    @abstractmethod
    def keys(self, connection: sa.Connection, query: sa.Select[int]) -> Iterator[list[int]]:
        """What a query selects, in parts and in any order."""

    @abstractmethod
    def among(self, column: sa.ColumnElement[int], pks: Collection[int]) -> sa.ColumnElement[bool]:
        """`column IN pks`, with all of them in one parameter."""


def driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection
