"""MySQL and MariaDB."""

import re
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import sqlalchemy as sa

from importer.feeds.sources.databases.alchemy import AlchemyDatabase
from importer.feeds.sources.databases.base import SourceColumn, SourceTable, View, in_batches

_BIT, _TIMES = 16, (7, 10, 12)  # the protocol's codes for BIT, and for TIMESTAMP, DATE and DATETIME
_TABLES = """
SELECT table_name, table_type, table_comment FROM information_schema.tables
WHERE table_schema = :schema AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')
"""
_COLUMNS = """
SELECT column_name, column_type, is_nullable = 'YES', nullif(column_default, 'NULL'), nullif(column_comment, '')
FROM information_schema.columns WHERE table_schema = :schema AND table_name = :table ORDER BY ordinal_position
"""
_VIEWS = "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = :schema"
_NAME = "`((?:[^`]|``)*+)`"
# The server rewrites a view's SQL so that each table follows "from" or "join", with its schema. The other two
# alternatives pass over texts and names, which may hold those words.
_TABLE_IN_VIEW = re.compile(rf"(?:from|join) \(*{_NAME}\.{_NAME}(?!\.)|'(?:[^'\\]|\\.)*+'|`[^`]*`", re.DOTALL)


class MySqlDatabase(AlchemyDatabase):
    def __init__(self, url: sa.URL) -> None:
        if "+" not in url.drivername and not find_spec("MySQLdb"):
            url = url.set(drivername=f"{url.drivername}+pymysql")
        super().__init__(url)

    def _begin(self) -> None:
        # DROP and the like end the transaction before they run, so a setting for that alone would not stop them.
        self._connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[Any]:
        columns = result.cursor.description
        bits = [(n, column[3] == 1) for n, column in enumerate(columns) if column[1] == _BIT]
        times = [n for n, column in enumerate(columns) if column[1] in _TIMES]
        for row in map(list, _fetched(result)):
            for n, is_flag in bits:
                if row[n] is not None:
                    number = int.from_bytes(row[n]) if isinstance(row[n], bytes) else row[n]
                    row[n] = bool(number) if is_flag else number
            for n in times:
                if isinstance(row[n], str) and row[n].startswith("0000-00-00"):  # it stands for no date
                    row[n] = None
            yield row

    def is_read_by_default(self, schema: str) -> bool:
        """In MySQL a schema is a database, so only the one that the URL names is read."""
        named = self._engine.dialect.default_schema_name
        return schema == named if named else super().is_read_by_default(schema)

    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]:
        inspector, described = sa.inspect(self._connection), []
        for name, kind, comment in self._connection.execute(sa.text(_TABLES), {"schema": schema}).all():
            if not is_wanted(name):
                continue
            table = SourceTable(name, "VIEW" in kind, None if "VIEW" in kind else comment or None)
            if read_error := self._refusal(inspector, schema, name):
                rows = self._connection.execute(sa.text(_COLUMNS), {"schema": schema, "table": name})
                table.columns = [
                    SourceColumn(name, type, bool(nullable), *rest) for name, type, nullable, *rest in rows
                ]
                table.read_error = None if table.columns else read_error
                yield table
            else:
                described.append(table)
        yield from self._reflect(inspector, schema, described, {})

    def views(self, schema: str, names: list[str]) -> Iterator[View]:
        definitions = {row[0]: row[1] for row in self._connection.execute(sa.text(_VIEWS), {"schema": schema})}
        for name in names:
            tables = _TABLE_IN_VIEW.findall(definitions.get(name) or "")
            reads = [(one.replace("``", "`"), table.replace("``", "`")) for one, table in tables if table]
            yield View(name, definitions.get(name), reads)

    def _refusal(self, inspector: sa.Inspector, schema: str, name: str) -> str | None:
        """The inspector reads SHOW CREATE, which takes more than the right to select, and fails on a broken view."""
        try:
            with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
                inspector.get_table_options(name, schema)
        except sa.exc.SQLAlchemyError as error:
            if getattr(error, "connection_invalidated", False):
                raise
            cause = error.__cause__ or error
            return str(getattr(cause, "orig", None) or getattr(error, "orig", None) or error)
        return None


def _fetched(result: sa.CursorResult[Any]) -> Iterator[Any]:
    stream = getattr(result.cursor, "_result", None)
    try:
        yield from in_batches(result.fetchmany)
    except sa.exc.DBAPIError as error:
        # Or PyMySQL reads on from a lost connection when it cleans up, and prints a traceback.
        if error.connection_invalidated and stream:
            stream.unbuffered_active = False
        raise
