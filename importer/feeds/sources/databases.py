"""The rows of a query, and the tables of a database. Both are read in a transaction that cannot write."""

import base64
import math
import sqlite3
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedForeignKeyConstraint
from sqlalchemy.engine.reflection import ObjectKind

from importer.feeds.expressions import Data, Expression
from importer.feeds.sources.reader import UNREACHABLE, Reader, Record
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, quote

_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog", "performance_schema", "mysql", "sys")
_ORDERED_TYPES = (20, 21, 23, 1700, 1082, 1114, 1184)  # PostgreSQL's integers, numeric, date and timestamps


def database_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        if "@" not in (url.host or ""):
            return url
    except (sa.exc.ArgumentError, ValueError):
        pass
    message = "this is no database URL, such as postgresql://user@host/name or sqlite:///file.db"
    raise Fault("bad-value", message, "/source/url")


class _DatabaseReader(Reader):
    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        url = database_url(self.secrets.reveal(settings["url"], is_public=True))
        if "password" in settings:
            url = url.set(password=self.secrets.reveal(settings["password"]))
        options: Data = {"poolclass": sa.NullPool, "hide_parameters": True}
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        elif url.get_backend_name() == "sqlite":
            # Opened for writing, a misspelt path would make an empty database, and that would read as no tables.
            address = (folder / (url.database or "")).absolute().as_uri() + "?mode=ro"
            options["creator"] = lambda: sqlite3.connect(address, uri=True, check_same_thread=False)
        try:
            self._engine = sa.create_engine(url, **options)
        except (ImportError, sa.exc.ArgumentError) as error:
            message = f"the driver for {quote(url.get_backend_name())} is not installed: {error}"
            raise Fault("not-found", self.secrets.hide(message), "/source/url") from None
        except (ValueError, TypeError):  # their text would quote it
            raise Fault("bad-value", "a parameter of this URL has a wrong value", "/source/url") from None

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        """Never commits."""
        code, doing = UNREACHABLE, "cannot connect to the database"
        try:
            with self._engine.connect() as connection:
                code, doing = "source", "cannot read the database"
                if connection.dialect.name == "postgresql":
                    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                elif connection.dialect.name in ("mysql", "mariadb", "oracle"):
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                yield connection
        except sa.exc.SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).partition("\n")[0]
            code = UNREACHABLE if getattr(error, "connection_invalidated", False) else code
            raise self.error(code, f"{doing}: {reason}") from None


class Query(_DatabaseReader):
    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        with self._connection() as connection:
            query = self.settings["query"].strip().rstrip(";").replace(":", "\\:")
            parameters = {}
            if since is not None and cursor and cursor.column and _orders_as_we_do(connection, query, cursor.column):
                column = connection.dialect.identifier_preparer.quote_identifier(cursor.column).replace(":", "\\:")
                query = f"SELECT * FROM ({query}\n) q WHERE {column} >= :since OR {column} IS NULL"
                parameters = {"since": since}
            with connection.execute(sa.text(query), parameters, execution_options={"yield_per": 2000}) as result:
                names = list(result.keys())
                if repeated := [name for n, name in enumerate(names) if name in names[:n]]:
                    raise self.error(
                        "ambiguous", f"the query gives two columns called {quote(repeated[0])}; rename one with AS"
                    )
                for number, row in enumerate(result, 1):
                    yield Record(dict(zip(names, map(_plain, row), strict=True)), number)


def _orders_as_we_do(connection: sa.Connection, query: str, column: str) -> bool:
    """Otherwise all rows are read, and filtered here: as text, "10" comes before "9"."""
    if connection.dialect.name != "postgresql":
        return False
    with connection.execute(sa.text(f"SELECT * FROM ({query}\n) q LIMIT 0")) as result:
        return any(name == column and type in _ORDERED_TYPES for name, type, *_ in result.cursor.description)


def _plain(value: Any) -> Any:
    """As JSON would hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return None
        if isinstance(value, Decimal) and value == int(value):
            return int(value)
        return float(value) if isinstance(value, float) or Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {str(name): _plain(member) for name, member in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else str(value)


class Tables(_DatabaseReader):
    unit = "table"

    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        with self._connection() as connection:
            if connection.dialect.name == "postgresql":  # or a foreign key would not name the schema that it refers to
                connection.exec_driver_sql("SET LOCAL search_path = pg_catalog")
            inspector = sa.inspect(connection)
            present = inspector.get_schema_names()
            schemas = self.settings.get("schemas") or [name for name in present if name not in _SYSTEM_SCHEMAS]
            for name in set(schemas) - set(present):
                raise self.error("not-found", f"the database has no schema {quote(name)}{did_you_mean(name, present)}")
            with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of types that it does not know
                tables = [table for schema in schemas for table in self._tables(connection, inspector, schema)]
        _resolve_references(tables, str.lower if self._engine.name == "sqlite" else str)
        for number, table in enumerate(tables, 1):
            yield Record(table, number)

    def _tables(self, connection: sa.Connection, inspector: sa.Inspector, schema: str) -> Iterator[Data]:
        dialect = connection.dialect
        views = set(inspector.get_view_names(schema))
        if dialect.name == "postgresql":
            views.update(inspector.get_materialized_view_names(schema))
        types, readable = _postgres_types(connection, schema), None
        columns_of: dict[tuple[str | None, str], list[Any]] = {}
        if dialect.name == "sqlite":
            names = [name for name in (*inspector.get_table_names(schema), *views) if self._is_wanted(schema, name)]
            types = self._sqlite_types(connection, schema, names)
            readable = list({name for name, _ in types}) or [""]  # an empty filter would mean all
            columns_of = {(schema, name): [] for name in names}
        columns_of |= inspector.get_multi_columns(schema, readable, kind=ObjectKind.ANY)
        primary_keys = inspector.get_multi_pk_constraint(schema, readable)
        foreign_keys = inspector.get_multi_foreign_keys(schema, readable)
        comments = inspector.get_multi_table_comment(schema, kind=ObjectKind.ANY) if dialect.supports_comments else {}
        for table, columns in sorted(columns_of.items()):
            if not self._is_wanted(schema, name := table[1]):
                continue
            primary = primary_keys[table]["constrained_columns"] if table in primary_keys else []
            yield {
                "schema": schema,
                "name": name,
                "fullName": _full_name(schema, name),
                "kind": "view" if name in views else "table",
                "comment": comments[table]["text"] if table in comments else None,
                "primaryKey": primary,
                "foreignKeys": _foreign_keys(schema, name, foreign_keys.get(table, [])),
                "columns": [
                    {
                        "name": column["name"],
                        "fullName": _full_name(schema, name, column["name"]),
                        "position": position,
                        "type": types.get((name, column["name"])) or _type_name(column["type"], dialect),
                        "nullable": column["nullable"] and column["name"] not in primary,
                        "default": column.get("default"),
                        "primaryKey": column["name"] in primary,
                        "comment": column.get("comment"),
                    }
                    for position, column in enumerate(columns, 1)
                ],
            }

    def _is_wanted(self, schema: str, name: str) -> bool:
        patterns = self.settings.get("exclude", ())
        return not any(fnmatchcase(one, pattern) for pattern in patterns for one in (name, f"{schema}.{name}"))

    def _sqlite_types(self, connection: sa.Connection, schema: str, tables: list[str]) -> dict[tuple[str, str], str]:
        """As declared: the inspector gives their affinity. A view may outlive its table, or need an extension."""
        query = sa.text("SELECT name, type FROM pragma_table_xinfo(:table, :schema)")
        types: dict[tuple[str, str], str] = {}
        for table in tables:
            try:
                rows = connection.execute(query, {"table": table, "schema": schema})
                types |= {(table, column): type for column, type in rows}
            except sa.exc.OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR:
                    raise
                self.warn(f"{quote(table)} is listed without columns, since SQLite cannot tell them: {error.orig}")
        return types


def _full_name(*names: str) -> str:
    """Quoted where it must be, or the table "a.b" would be named like the column b of table a."""
    return ".".join('"' + name.replace('"', '""') + '"' if "." in name or '"' in name else name for name in names)


def _foreign_keys(schema: str, table: str, keys: list[ReflectedForeignKeyConstraint]) -> list[Data]:
    """SQLite's need no name, and may share one."""
    names = [
        key["name"] or "_".join([table, *key["constrained_columns"], key["referred_table"], "fkey"]) for key in keys
    ]
    described = []
    for name, key in zip(names, keys, strict=True):
        own, other = key["constrained_columns"], key["referred_columns"]
        pairs = enumerate(zip_longest(own, other[: len(own)]), 1)
        described.append(
            {
                "name": name if names.count(name) == 1 else "_".join([name, *own, key["referred_table"], *other]),
                "schema": key["referred_schema"] or schema,
                "table": key["referred_table"],
                "pairs": [{"column": column, "references": to, "position": n} for n, (column, to) in pairs],
            }
        )
    return described


def _resolve_references(tables: list[Data], fold: Callable[[str], str]) -> None:
    """Spell what foreign keys refer to as it was declared, and drop the pairs that lead out of what was read."""
    known = {
        (table["schema"], fold(table["name"]), fold(column["name"])): (table["name"], column["name"])
        for table in tables
        for column in table["columns"]
    }
    primary = {(table["schema"], fold(table["name"])): dict(enumerate(table["primaryKey"], 1)) for table in tables}
    for key in (key for table in tables for key in table["foreignKeys"]):
        pairs, key["pairs"] = key["pairs"], []
        other = key["schema"], fold(key["table"])
        for pair in pairs:
            column = pair["references"] or primary.get(other, {}).get(pair["position"], "")
            if found := known.get((*other, fold(column))):
                key["table"], pair["references"] = found
                key["pairs"].append(pair)


def _postgres_types(connection: sa.Connection, schema: str) -> dict[tuple[str, str], str]:
    """The inspector knows only some of them."""
    query = sa.text(
        "SELECT relname, attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        " JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = :schema"
    )
    rows = connection.execute(query, {"schema": schema}) if connection.dialect.name == "postgresql" else ()
    return {(table, column): type for table, column, type in rows}


def _type_name(type: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> str | None:
    return None if isinstance(type, sa.types.NullType) else type.compile(dialect)
