"""PostgreSQL, through psycopg."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import psycopg
import sqlalchemy as sa

from importer.sql.address import label_of
from importer.sql.engines import postgres_engine
from importer.store.dialect import KEYS_AT_ONCE, Dialect, driver

# One lock for each schema, since each schema can hold a catalog.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('importer'), hashtext(coalesce(current_schema(), '')))"
_TURN = "SELECT pg_try_advisory_xact_lock(hashtext('importer tenant'), hashtext(coalesce(current_schema(), '')))"
_WRITE_SETTINGS = (
    "lock_timeout TO DEFAULT",
    # The statistics know nothing of what this job writes, so the planner is to trust the indexes.
    "enable_seqscan = off",
    "jit = off",
    # Otherwise a machine that vanishes in mid-job keeps the lock for two hours.
    "tcp_keepalives_idle = 10",
    "tcp_keepalives_interval = 5",
    "tcp_keepalives_count = 3",
    "tcp_user_timeout = 60000",
)
_ROW_OVERHEAD: sa.ColumnElement[int] = sa.literal(48)  # bytes, for its header, its pointer and padding
_TABLE_OVERHEAD = 2**17


class PostgreSQL(Dialect):
    errors = (psycopg.Error,)
    byte_length = "octet_length({})"

    def __init__(self, url: sa.URL, *, pooled: bool) -> None:
        self.label = label_of(url)
        self.engine = postgres_engine(url, pooled=pooled)

    def exists(self) -> bool:
        return True

    def prepare(self, connection: sa.Connection) -> None:
        """Nothing to do: our tables have a prefix, and may stand beside others."""

    def begin_read(self, connection: sa.Connection) -> None:
        driver(connection).execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off")

    def try_begin_write(self, connection: sa.Connection) -> bool:
        raw = driver(connection)
        try:
            # A stricter level would take its snapshot before the lock, and miss the job that held it.
            raw.execute(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 1000; {_LOCK}")
        except psycopg.errors.LockNotAvailable:
            raw.rollback()
            return False
        raw.execute("; ".join(f"SET LOCAL {setting}" for setting in _WRITE_SETTINGS))
        return True

    def begin_write_if_free(self, connection: sa.Connection) -> bool:
        raw = driver(connection)
        raw.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        [is_free] = raw.execute(_LOCK.replace("pg_advisory", "pg_try_advisory")).fetchone()
        raw.execute("; ".join(f"SET LOCAL {setting}" for setting in _WRITE_SETTINGS))
        return bool(is_free)

    @contextmanager
    def turn(self, on_wait: Callable[[], None]) -> Iterator[None]:
        with self.engine.connect() as connection, connection.begin():
            while not connection.exec_driver_sql(_TURN).scalar():
                on_wait()
                time.sleep(0.25)
            connection.exec_driver_sql("; ".join(f"SET LOCAL {setting}" for setting in _WRITE_SETTINGS))
            yield

    def shrink(self, histories: Sequence[sa.Table], on_wait: Callable[[], None]) -> int:
        """VACUUM FULL would lock readers out, and a plain one only cuts off a table's empty end.

        The oldest rows went, so the rest are at the end. If they fit well before it, they are moved there first.
        """
        names = [table.name for table in histories]
        size = sa.select(*map(sa.func.pg_total_relation_size, names))
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as vacuuming:
            before = sum(vacuuming.execute(size).one())
            vacuuming.exec_driver_sql(f"VACUUM {', '.join(names)}")
            if sparse := [table.name for table in histories if vacuuming.scalar(_is_sparse(table))]:
                with self.engine.begin() as moving:
                    while not self.try_begin_write(moving):
                        on_wait()
                    for name in sparse:
                        moving.exec_driver_sql(f"WITH t AS (DELETE FROM {name} RETURNING *) INSERT INTO {name} TABLE t")
                vacuuming.exec_driver_sql(f"VACUUM {', '.join(sparse)}")
            return int(max(before - sum(vacuuming.execute(size).one()), 0))

    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
        with driver(connection).cursor().copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_type_name(column) for column in table.columns])
            for row in rows:
                copy.write_row(row)

    def lookup(
        self,
        connection: sa.Connection,
        table: sa.Table,
        wanted: str,
        by: Sequence[str],
        keys: Collection[Any],
    ) -> list[tuple[Any, ...]]:
        if not keys:
            return []
        if list(by) == ["pk"]:  # no other index could tempt the planner, and one scan serves all the keys
            query = f"SELECT {wanted} FROM {table.name} t WHERE t.pk = ANY(%s::int8[])"
            return _rows(connection, query, [_array(keys)])
        columns = [list(keys)] if len(by) == 1 else zip(*keys, strict=True)
        arrays = ", ".join(["json_array_elements_text(%s::json)"] * len(by))
        match = " AND ".join(f"t.{name} = k.{name}::{_type_name(table.c[name])}" for name in by)
        # OFFSET 0 keeps the subquery from being flattened into a join that scans the table.
        query = (
            f"SELECT t.* FROM ROWS FROM ({arrays}) k({', '.join(by)}),"
            f" LATERAL (SELECT {wanted} FROM {table.name} t WHERE {match} OFFSET 0) t"
        )
        return _rows(connection, query, [msgspec.json.encode(column).decode() for column in columns])

    def keys(self, connection: sa.Connection, query: sa.Select[int]) -> Iterator[list[int]]:
        """Neighbours come joined in one text, which takes less than half the time of a row for each."""
        [key] = query.subquery().c
        joined = sa.select(sa.func.aggregate_strings(sa.cast(key, sa.Text), ",")).group_by(key // KEYS_AT_ONCE)
        with connection.scalars(joined, execution_options={"yield_per": 8}) as texts:
            yield from (msgspec.json.decode(f"[{text}]") for text in texts)

    def among(self, column: sa.ColumnElement[int], pks: Collection[int]) -> sa.ColumnElement[bool]:
        # Sent with no type, it becomes a constant. As text, a scan would parse it again for each row.
        array = sa.bindparam(None, _array(pks), sa.types.NullType())
        return column == sa.any_(sa.cast(array, sa.ARRAY(sa.BigInteger)))


def _is_sparse(table: sa.Table) -> sa.Select[bool]:
    """Whether its rows take less than half of its space."""
    row = sum((sa.func.coalesce(sa.func.pg_column_size(column), 0) for column in table.columns), _ROW_OVERHEAD)
    return sa.select(2 * sa.func.sum(row) + _TABLE_OVERHEAD < sa.func.pg_table_size(table.name))


def _array(pks: Collection[int]) -> str:
    return "{" + ",".join(map(str, pks)) + "}"


def _rows(connection: sa.Connection, query: str, parameters: list[str]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = driver(connection).execute(query, parameters, binary=True).fetchall()
    return rows


def _type_name(column: sa.Column[Any]) -> str:
    return {int: "int8", str: "text", bytes: "bytea", bool: "bool"}[column.type.python_type]
