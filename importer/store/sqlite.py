"""SQLite: a file, or a nameless scratch database."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from importer.errors import CatalogError
from importer.store import read_only, tables
from importer.store.dialect import KEYS_AT_ONCE, Dialect, driver

_PATIENCE_MS = 60_000  # for the brief locks of recovery and checkpoints
_MOMENT_MS = 250
_CACHE_KB = 48 * 1024
_WORTH_REWRITING = 0.05  # the share of the file that is free


class SQLite(Dialect):
    errors = (sqlite3.Error,)
    byte_length = "length(CAST({} AS BLOB))"

    def __init__(self, path: Path | None, connect: read_only.Connect | None = None) -> None:
        self._open = connect or self._open_for_writing
        self.path = path and path.absolute()
        self.label = str(path or "scratch catalog")
        self.engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)

    def _open_for_writing(self) -> sqlite3.Connection:
        # By default the driver begins transactions itself, too late for savepoints and DDL.
        return sqlite3.connect(
            self.path or "", isolation_level=None, timeout=_PATIENCE_MS / 1000, check_same_thread=False
        )

    def _connect(self) -> sqlite3.Connection:
        connection = self._open()
        connection.executescript(f"PRAGMA cache_size=-{_CACHE_KB}; PRAGMA synchronous=FULL")
        return connection

    def exists(self) -> bool:
        return self.path is not None and self.path.exists()

    @property
    def is_read_only(self) -> bool:
        return self.path is not None and read_only.is_read_only(self.path)

    @contextmanager
    def for_reading(self) -> Iterator[Dialect]:
        if self.path is None or not self.is_read_only:
            yield self
            return
        with read_only.opened(self.path, self.label) as connect:
            yield SQLite(Path(self.label), connect)

    def for_dry_run(self) -> Dialect:
        return SQLite(Path(self.label), self._private_copy) if self.is_read_only else self

    def _private_copy(self) -> sqlite3.Connection:
        copy = SQLite(None)._open()
        with self.for_reading() as readable, readable.engine.connect() as connection:
            driver(connection).backup(copy)
        return copy

    def prepare(self, connection: sa.Connection) -> None:
        self._refuse_foreign(connection)
        # The time to find a page in the log grows with the number of pages that a job has written.
        driver(connection).execute("PRAGMA page_size=16384")
        # Changing the journal mode does not wait for other connections by itself.
        while not _unless_busy(driver(connection), "PRAGMA journal_mode=WAL"):
            time.sleep(0.01)

    def _refuse_foreign(self, connection: sa.Connection) -> None:
        names = {name for (name,) in driver(connection).execute("SELECT name FROM sqlite_master")}
        if names and tables.FORMAT.version.name not in names:
            raise CatalogError(f"{self.label} is not a catalog: it is another program's SQLite database")

    def begin_read(self, connection: sa.Connection) -> None:
        driver(connection).execute("BEGIN")
        self._refuse_foreign(connection)

    def try_begin_write(self, connection: sa.Connection) -> bool:
        return _begin_write(driver(connection), _MOMENT_MS)

    def begin_write_if_free(self, connection: sa.Connection) -> bool:
        return _begin_write(driver(connection), 0)

    def make_savepoints_safe(self, connection: sa.Connection) -> None:
        """Have the commit write the checksums of all this transaction's pages in the log.

        Once SQLite has overwritten a page in the log, it leaves checksums out, and the commit fills them in from that
        page on. Before 3.50.2, a rollback to a savepoint can cut the log short of that page. What is committed then has
        no checksums, and after a crash it is lost, with every later job. So the first page is overwritten at once.
        """
        raw = driver(connection)
        raw.execute("PRAGMA cache_size=0")
        for step in (1, -1):  # two writes of one page, which cancel out
            raw.execute(f"UPDATE {tables.counter.name} SET next_pk = next_pk + ?", [step])
            # Reading a page that is not cached pushes the counter out to the log.
            raw.execute("PRAGMA shrink_memory")
            raw.execute(f"SELECT * FROM {tables.FORMAT.version.name}").fetchall()
        raw.execute(f"PRAGMA cache_size=-{_CACHE_KB}")

    @contextmanager
    def turn(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """The write lock of an empty database beside the catalog."""
        assert self.path is not None
        with closing(sqlite3.connect(f"{self.path.resolve()}-tenant", timeout=_MOMENT_MS / 1000)) as connection:
            connection.isolation_level = None
            connection.execute("PRAGMA journal_mode=OFF")  # or a kill would leave one behind
            while not _unless_busy(connection, "BEGIN IMMEDIATE"):
                on_wait()
            yield

    def shrink(self, histories: Sequence[sa.Table], on_wait: Callable[[], None]) -> int:
        """VACUUM is one transaction. It writes what is kept twice: to a temporary file, and to the log."""
        assert self.path is not None
        with closing(self._connect()) as connection:

            def size(pages: str) -> int:
                [[size]] = connection.execute(f"SELECT {pages} * page_size FROM pragma_{pages}, pragma_page_size")
                return int(size)

            before, free = size("page_count"), size("freelist_count")
            if free < before * _WORTH_REWRITING:
                return 0
            if shutil.disk_usage(self.path).free < (needed := 2 * (before - free)):
                raise CatalogError(f"rewriting {self.label} needs {needed / 1e6:,.0f} MB of free disk space")
            connection.execute("PRAGMA cache_size=-2048")  # the copy gets a cache as large, and neither rereads much
            connection.execute(f"PRAGMA busy_timeout={_MOMENT_MS}")
            try:
                while not _unless_busy(connection, "VACUUM"):
                    on_wait()
            finally:  # if a reader still needs the old pages, the file shrinks at the first checkpoint after it
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return max(before - size("page_count"), 0)

    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
        # OR FAIL spares SQLite a statement journal; any failure rolls back the whole job anyway.
        for values, part in _value_lists(rows, len(table.columns)):
            driver(connection).execute(f"INSERT OR FAIL INTO {table.name} {values}", [*chain.from_iterable(part)])

    def lookup(
        self,
        connection: sa.Connection,
        table: sa.Table,
        wanted: str,
        by: Sequence[str],
        keys: Collection[Any],
    ) -> list[tuple[Any, ...]]:
        match = " AND ".join(f"t.{name} = k.column{n}" for n, name in enumerate(by, 1))
        found: list[tuple[Any, ...]] = []
        for values, part in _value_lists(list(keys), len(by)):
            found += driver(connection).execute(
                f"SELECT {wanted} FROM ({values}) k CROSS JOIN {table.name} t ON {match}",
                part if len(by) == 1 else [*chain.from_iterable(part)],
            )
        return found

    def keys(self, connection: sa.Connection, query: sa.Select[int]) -> Iterator[list[int]]:
        with connection.execute(query) as result:  # the driver's own rows take half the time
            while rows := result.cursor.fetchmany(KEYS_AT_ONCE):
                yield [*chain.from_iterable(rows)]

    def among(self, column: sa.ColumnElement[int], pks: Collection[int]) -> sa.ColumnElement[bool]:
        each = sa.func.json_each(msgspec.json.encode(list(pks)).decode()).table_valued("value")
        return column.in_(sa.select(each.c.value))


def _value_lists(items: Sequence[Any], width: int) -> Iterator[tuple[str, Sequence[Any]]]:
    """Many rows to a statement beat `executemany`; a few fixed sizes keep the statements cached."""
    start = 0
    row = f"({','.join('?' * width)})"
    for size in (250, 16, 1):
        while len(items) - start >= size:
            yield "VALUES " + ",".join([row] * size), items[start : start + size]
            start += size


def _begin_write(connection: sqlite3.Connection, wait_ms: int) -> bool:
    connection.execute(f"PRAGMA busy_timeout={wait_ms}")
    began = _unless_busy(connection, "BEGIN IMMEDIATE")
    connection.execute(f"PRAGMA busy_timeout={_PATIENCE_MS}")
    return began


def _unless_busy(connection: sqlite3.Connection, statement: str) -> bool:
    try:
        connection.execute(statement)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False
    return True
