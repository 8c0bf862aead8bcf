"""Any database that SQLAlchemy has a dialect for."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.reflection import ObjectKind

from importer.feeds.sources.databases.base import (
    ForeignKey,
    Rows,
    SourceColumn,
    SourceDatabase,
    SourceTable,
    View,
    failure,
    in_batches,
)


class AlchemyDatabase(SourceDatabase):
    _connection: sa.Connection

    def __init__(self, url: sa.URL, **options: Any) -> None:
        self._engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)
        self.dialect = self._engine.name
        self.keeps_view_columns = self.dialect in ("mariadb", "mysql", "oracle", "postgresql", "sqlite")

    @contextmanager
    def open(self) -> Iterator[None]:
        """Never commits."""
        is_connected = False
        try:
            with self._engine.connect() as self._connection:
                is_connected = True
                self._begin()
                yield
        except sa.exc.SQLAlchemyError as error:
            reason, is_dropped = getattr(error, "orig", None) or error, getattr(error, "connection_invalidated", False)
            raise failure(reason, is_connected=is_connected, is_dropped=is_dropped) from None

    def _begin(self) -> None:
        if self._engine.name == "oracle":
            self._connection.exec_driver_sql("SET TRANSACTION READ ONLY")

    @contextmanager
    def query(self, query: str, cursor: str | None, since: Any) -> Iterator[Rows]:
        statement = self._statement(query.replace(":", "\\:"), cursor, since)
        with self._connection.execute(statement, execution_options={"stream_results": True}) as result:
            yield list(result.keys()), self._rows(result)

    def _statement(self, query: str, cursor: str | None, since: Any) -> sa.TextClause:
        """All rows are read, and filtered by the feed: to a database, the text "10" comes before "9"."""
        return sa.text(query)

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[Any]:
        return in_batches(result.fetchmany)

    def schemas(self) -> dict[str, str | None]:
        return dict.fromkeys(sa.inspect(self._connection).get_schema_names())

    def tables(self, schema: str, is_wanted: Callable[[str], bool]) -> Iterator[SourceTable]:
        inspector = sa.inspect(self._connection)
        return self._reflect(inspector, schema, self._listed(inspector, schema, is_wanted), {})

    def views(self, schema: str, names: list[str]) -> Iterator[View]:
        inspector = sa.inspect(self._connection)
        for name in names:
            try:
                yield View(name, inspector.get_view_definition(name, schema))
            except (NotImplementedError, sa.exc.NoSuchTableError):
                yield View(name, None)

    def catalog(self) -> str:
        return (self._engine.url.database or "").partition("/")[0]  # Snowflake's and Trino's go on with a schema

    def _listed(self, inspector: sa.Inspector, schema: str, is_wanted: Callable[[str], bool]) -> list[SourceTable]:
        tables = [SourceTable(name, is_view=False) for name in inspector.get_table_names(schema)]
        views = [SourceTable(name, is_view=True) for name in inspector.get_view_names(schema)]
        return [table for table in (*tables, *views) if is_wanted(table.name)]

    def _reflect(
        self, inspector: sa.Inspector, schema: str, tables: list[SourceTable], types: dict[tuple[str, str], str]
    ) -> Iterator[SourceTable]:
        """Adds columns, keys and comments. `types` has each column's declared type, which the inspector may lack."""
        dialect, names = self._engine.dialect, [one.name for one in tables]
        if not names:  # an empty filter would mean all
            return
        wanted: dict[str, Any] = {"schema": schema, "filter_names": names}
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of types that it does not know
            columns = inspector.get_multi_columns(**wanted, kind=ObjectKind.ANY)
            primary_keys = inspector.get_multi_pk_constraint(**wanted)
            foreign_keys = inspector.get_multi_foreign_keys(**wanted)
            has_comments = dialect.supports_comments
            comments = inspector.get_multi_table_comment(**wanted, kind=ObjectKind.ANY) if has_comments else {}
        for table in tables:
            key = schema, table.name
            table.read_error = None if key in columns else "the database does not describe it"
            table.comment = comments[key]["text"] if key in comments else None
            table.primary_key = primary_keys[key]["constrained_columns"] if key in primary_keys else []
            for one in foreign_keys.get(key, ()):
                referred = one["referred_schema"], one["referred_table"], one["referred_columns"]
                table.foreign_keys.append(ForeignKey(one["name"], one["constrained_columns"], *referred))
            for column in columns.get(key, ()):
                type = types.get((table.name, column["name"])) or _type_name(column["type"], dialect)
                details = column["nullable"], column.get("default"), column.get("comment")
                table.columns.append(SourceColumn(column["name"], type, *details))
            yield table


def _type_name(type: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> str | None:
    return None if isinstance(type, sa.types.NullType) else type.compile(dialect)
