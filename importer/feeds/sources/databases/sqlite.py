"""SQLite."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from importer.feeds.sources.databases.alchemy import AlchemyDatabase
from importer.feeds.sources.databases.base import IN_PROCESS_BATCH, SourceTable, View, in_batches


class SQLiteDatabase(AlchemyDatabase):
    ignores_case = True

    def __init__(self, url: sa.URL, folder: Path) -> None:
        # Opened for writing, a misspelt path would make an empty database, and that would read as no tables.
        address = (folder / (url.database or "")).absolute().as_uri() + "?mode=ro"
        super().__init__(url, creator=lambda: sqlite3.connect(address, uri=True, check_same_thread=False))

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[Any]:
        return in_batches(result.fetchmany, IN_PROCESS_BATCH)

    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]:
        """Asks for the declared types, where the inspector gives only affinities. That fails for a broken view."""
        inspector = sa.inspect(self._connection)
        tables = self._listed(inspector, schema, is_wanted)
        query = sa.text("SELECT name, type FROM pragma_table_xinfo(:table, :schema)")
        types: dict[tuple[str, str], str] = {}
        for table in tables:
            try:
                rows = self._connection.execute(query, {"table": table.name, "schema": schema})
                types |= {(table.name, column): type for column, type in rows}
            except sa.exc.OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR:
                    raise
                table.read_error = str(error.orig)
                yield table
        yield from self._reflect(inspector, schema, [table for table in tables if not table.read_error], types)

    def views(self, schema: str, names: list[str]) -> Iterator[View]:
        query = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')"
        definitions = {row.name: row.sql for row in self._connection.exec_driver_sql(query)}
        declared = {name.encode().lower(): name for name in definitions}  # SQLite folds only ASCII
        for name in names:
            if sql := definitions.get(name):
                yield View(name, sql, [(schema, table) for table in self._read_by(name, sql, declared)])

    def _read_by(self, view: str, sql: str, declared: dict[bytes, str]) -> Iterator[str]:
        """SQLite lists no dependencies. But in an empty database it names each table that a view misses, in turn."""
        quoted = self._engine.dialect.identifier_preparer.quote_identifier
        with closing(sqlite3.connect(":memory:")) as empty:
            empty.execute(sql)
            while missing := declared.get(_missing_table(empty, f"EXPLAIN SELECT * FROM {quoted(view)}").lower()):
                yield missing
                try:
                    rows = self._connection.exec_driver_sql("SELECT name FROM pragma_table_xinfo(?)", (missing,))
                    empty.execute(f"CREATE TABLE {quoted(missing)} ({', '.join(map(quoted, rows.scalars()))})")
                except (sa.exc.OperationalError, sqlite3.OperationalError):  # a broken view, or one of SQLite's own
                    return


def _missing_table(connection: sqlite3.Connection, query: str) -> bytes:
    try:
        connection.execute(query)
    except sqlite3.Error as error:
        return str(error).partition("no such table: ")[2].removeprefix("main.").encode()
    return b""
