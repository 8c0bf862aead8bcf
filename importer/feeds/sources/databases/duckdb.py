"""DuckDB, through its own driver: SQLAlchemy has no dialect for it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import sqlalchemy as sa

from importer.feeds.sources.databases.base import (
    IN_PROCESS_BATCH,
    ForeignKey,
    Rows,
    SourceColumn,
    SourceDatabase,
    SourceTable,
    View,
    failure,
    in_batches,
)

# A read-only database would still let COPY and EXPORT write files. MULTI is a PIVOT.
_READING = ("SELECT", "MULTI", "PRAGMA", "CALL", "LOAD", "SET")
_HERE = "WHERE database_name = current_database() AND schema_name = $1"
_TABLES = f"""
SELECT table_name, false, comment FROM duckdb_tables() {_HERE} AND NOT internal
UNION ALL SELECT view_name, true, comment FROM duckdb_views() {_HERE} AND NOT internal
"""
_COLUMNS = f"""
SELECT table_name, column_name, data_type, is_nullable, column_default, comment FROM duckdb_columns() {_HERE}
ORDER BY column_index
"""
_KEYS = f"""
SELECT table_name, constraint_name, constraint_column_names, referenced_table, referenced_column_names
FROM duckdb_constraints() {_HERE} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') ORDER BY constraint_index
"""
_VIEWS = f"SELECT view_name, sql FROM duckdb_views() {_HERE} AND NOT internal"
_ALL_NAMES = """
SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = current_database()
"""
_BEFORE_QUERY = re.compile(r'(?:"[^"]*"|[^"])*? AS ')


class DuckDbDatabase(SourceDatabase):
    dialect = "duckdb"
    ignores_case = True
    _connection: duckdb.DuckDBPyConnection

    def __init__(self, url: sa.URL, folder: Path) -> None:
        name = url.database or ":memory:"
        self._is_in_memory = name == ":memory:"
        self._address = name if self._is_in_memory or name.startswith("md:") else str(folder / name)
        self._config: dict[str, Any] = dict(url.query)

    @contextmanager
    def open(self) -> Iterator[None]:
        is_connected = False
        try:
            # Opened for writing, a misspelt path would make an empty database.
            with closing(duckdb.connect(self._address, not self._is_in_memory, self._config)) as self._connection:
                is_connected = True
                yield
        except duckdb.Error as error:
            raise failure(error, is_connected=is_connected) from None

    @contextmanager
    def query(self, query: str, cursor: str | None, since: Any) -> Iterator[Rows]:
        statements = self._connection.extract_statements(query)
        if not statements or any(one.type.name not in _READING for one in statements):
            raise failure("this is no query that only reads", is_connected=True)
        for statement in statements[:-1]:
            self._connection.execute(statement)
        last = statements[-1]
        result = self._connection.execute(self._without_infinity(last.query) if last.type.name == "SELECT" else last)
        names = [column[0] for column in result.description]
        yield names, in_batches(result.fetchmany, IN_PROCESS_BATCH)

    def _without_infinity(self, query: str) -> str:
        """The query with infinite dates as null. The driver would give them as the year 9999."""
        relation, columns = self._connection.sql(query), []
        for n, (name, type) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
            value = f"if(isfinite(#{n}), #{n}, NULL)" if type.id.startswith(("date", "timestamp")) else f"#{n}"
            columns.append(value + ' AS "' + name.replace('"', '""') + '"')
        return f"SELECT {', '.join(columns)} FROM ({query}\n)"

    def schemas(self) -> dict[str, str | None]:
        query = "SELECT schema_name, comment FROM duckdb_schemas() WHERE database_name = current_database() ORDER BY 1"
        return dict(self._connection.execute(query).fetchall())

    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]:
        def rows(query: str) -> list[Any]:
            return [row for row in self._connection.execute(query, [schema]).fetchall() if is_wanted(row[0])]

        tables = {row[0]: SourceTable(*row) for row in rows(_TABLES)}
        for table, *column in rows(_COLUMNS):
            if table in tables and column[0] is not None:
                tables[table].columns.append(SourceColumn(*column))
        for table, name, columns, other, references in rows(_KEYS):
            if other is None:
                tables[table].primary_key = columns
            else:
                tables[table].foreign_keys.append(ForeignKey(name, columns, None, other, references))
        for one in tables.values():
            one.read_error = None if one.columns else "DuckDB cannot bind it"
            yield one

    def views(self, schema: str, names: list[str]) -> Iterator[View]:
        """DuckDB lists no dependencies of a view, but it shows how it parses one."""
        execute, catalog = self._connection.execute, _fold(self.catalog())
        definitions = dict(execute(_VIEWS, [schema]).fetchall())
        declared = {(_fold(one), _fold(name)): (one, name) for one, name in execute(_ALL_NAMES).fetchall()}
        for name in names:
            query, reads = _BEFORE_QUERY.sub("", definitions[name], 1), []
            [(tree,)] = execute("SELECT json_serialize_sql($1::VARCHAR)", [query]).fetchall()
            for database, qualifier, table in _tables_in(tree):
                places = [qualifier] if qualifier else []
                places += self.search_path(schema) if qualifier in ("", catalog) else []
                found = [declared[key] for place in places if (key := (_fold(place), table)) in declared]
                reads += found[:1] if database in ("", catalog) else []
            yield View(name, definitions[name], reads)

    def catalog(self) -> str:
        return str(self._connection.execute("SELECT current_database()").fetchall()[0][0])

    def search_path(self, schema: str) -> list[str]:
        return [schema, "main"]


def _tables_in(tree: str) -> Iterator[tuple[str, str, str]]:
    """The database, schema and name, in lower case, of each table in a parsed query that is no CTE."""
    try:
        pending: list[tuple[Any, frozenset[str]]] = [(json.loads(tree), frozenset())]
    except RecursionError:
        return
    while pending:
        node, ctes = pending.pop()
        if isinstance(node, list):
            pending += [(member, ctes) for member in node]
        elif isinstance(node, dict) and node.get("type") == "BASE_TABLE":
            if node.get("schema_name") or _fold(node["table_name"]) not in ctes:
                yield _fold(node.get("catalog_name", "")), _fold(node.get("schema_name", "")), _fold(node["table_name"])
        elif isinstance(node, dict):
            for cte in node.pop("cte_map", {}).get("map", ()):
                pending.append((cte["value"], ctes))
                ctes |= {_fold(cte["key"])}
            if "cte_name" in node:  # a recursive one
                ctes |= {_fold(node["cte_name"])}
            pending += [(member, ctes) for member in node.values()]


def _fold(name: str) -> str:
    """DuckDB ignores the case of ASCII letters only."""
    return name.encode().lower().decode()
