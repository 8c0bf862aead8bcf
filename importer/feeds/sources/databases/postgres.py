"""PostgreSQL."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from importer.feeds.sources.databases.alchemy import AlchemyDatabase
from importer.feeds.sources.databases.base import SourceTable, View

_ORDERED_TYPES = (20, 21, 23, 1700, 1082, 1114, 1184)  # the integers, numeric, date and the timestamps
_IN_SCHEMA = "JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname = :schema"
_TABLES = f"""
SELECT c.relname, c.relkind IN ('v', 'm'), parent.relname FROM pg_class c {_IN_SCHEMA}
LEFT JOIN pg_inherits ON inhrelid = c.oid AND c.relispartition LEFT JOIN pg_class parent ON parent.oid = inhparent
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
"""
_TYPES = f"""
SELECT c.relname, attname, format_type(atttypid, atttypmod) FROM pg_attribute
JOIN pg_class c ON c.oid = attrelid {_IN_SCHEMA}
"""
# A foreign key to a partitioned table has a copy, on the same table, for each partition.
_COPIED_KEYS = f"""
SELECT c.relname, copy.conname FROM pg_constraint copy
JOIN pg_constraint original ON original.oid = copy.conparentid AND original.conrelid = copy.conrelid
JOIN pg_class c ON c.oid = copy.conrelid {_IN_SCHEMA}
"""
# Unless it is "pretty", a view's SQL has brackets around each operator, and a long sum nests too deeply to parse.
_VIEWS = f"""
SELECT c.relname, pg_get_viewdef(c.oid, true), ARRAY(
    SELECT DISTINCT ARRAY[used_schema.nspname::text, used.relname::text] FROM pg_rewrite rule
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = rule.oid AND refclassid = 'pg_class'::regclass
    JOIN pg_class used ON used.oid = refobjid JOIN pg_namespace used_schema ON used_schema.oid = used.relnamespace
    WHERE ev_class = c.oid AND ev_type = '1'
) FROM pg_class c {_IN_SCHEMA} WHERE c.relname = ANY(CAST(:names AS name[]))
"""
_VIEWS_AT_ONCE = 100


class PostgresDatabase(AlchemyDatabase):
    def __init__(self, url: sa.URL) -> None:
        if "+" not in url.drivername:
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        super().__init__(url)

    def _begin(self) -> None:
        self._connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        if self._engine.driver == "psycopg":
            _load_any_time(self._connection.connection.driver_connection)

    def _statement(self, query: str, cursor: str | None, since: Any) -> sa.TextClause:
        if since is None or cursor is None or not self._orders_as_we_do(query, cursor):
            return sa.text(query)
        column = self._engine.dialect.identifier_preparer.quote_identifier(cursor).replace(":", "\\:")
        filtered = f"SELECT * FROM ({query}\n) q WHERE {column} >= :since OR {column} IS NULL"
        return sa.text(filtered).bindparams(sa.bindparam("since", since, sa.types.NullType()))

    def _orders_as_we_do(self, query: str, column: str) -> bool:
        with self._connection.execute(sa.text(f"SELECT * FROM ({query}\n) q LIMIT 0")) as result:
            return any(name == column and type in _ORDERED_TYPES for name, type, *_ in result.cursor.description)

    def schemas(self) -> dict[str, str | None]:
        query = "SELECT nspname, obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname !~ '^pg_'"
        return {row[0]: row[1] for row in self._connection.exec_driver_sql(f"{query} ORDER BY nspname")}

    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]:
        def rows(query: str) -> Any:
            return self._connection.execute(sa.text(query), {"schema": schema})

        # Or a foreign key would not name the schema that it refers to.
        self._connection.exec_driver_sql("SET LOCAL search_path = pg_catalog")
        tables = [
            SourceTable(name, view, partition_of=parent) for name, view, parent in rows(_TABLES) if is_wanted(name)
        ]
        copies = set(map(tuple, rows(_COPIED_KEYS)))
        types = {(table, column): type for table, column, type in rows(_TYPES)}
        for table in self._reflect(sa.inspect(self._connection), schema, tables, types):
            table.foreign_keys = [key for key in table.foreign_keys if (table.name, key.name) not in copies]
            yield table

    def views(self, schema: str, names: list[str]) -> Iterator[View]:
        """`tables` has emptied the search path, so their SQL names each table's schema."""
        for start in range(0, len(names), _VIEWS_AT_ONCE):
            # Printing a view locks its tables, and the server has room for only so many locks. A rollback frees them.
            with self._connection.begin_nested() as savepoint:
                batch = {"schema": schema, "names": names[start : start + _VIEWS_AT_ONCE]}
                rows = self._connection.execute(sa.text(_VIEWS), batch).all()
                savepoint.rollback()
            yield from (View(name, sql, [(one[0], one[1]) for one in reads]) for name, sql, reads in rows)

    def search_path(self, schema: str) -> list[str]:
        return ["pg_catalog"]


def _load_any_time(connection: Any) -> None:
    """Python has no infinity, which becomes null, and no year BC or hour 24, which stay text."""
    import psycopg

    def lenient(strict: Any) -> Any:
        class Loader(psycopg.adapt.Loader):
            def __init__(self, oid: int, context: Any = None) -> None:
                super().__init__(oid, context)
                self._strict = strict(oid, context)

            def load(self, data: Any) -> Any:
                try:
                    return self._strict.load(data)
                except (psycopg.DataError, ValueError):
                    return None if (text := bytes(data).decode()).endswith("infinity") else text

        return Loader

    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        strict = connection.adapters.get_loader(connection.adapters.types[name].oid, psycopg.pq.Format.TEXT)
        connection.adapters.register_loader(name, lenient(strict))
