"""Bulk reads and versioned writes within one transaction."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, count, starmap
from typing import Any, TypeVar

import sqlalchemy as sa
from msgspec.structs import astuple
from pyroaring import BitMap64

from importer.errors import UsageError
from importer.paging import Page, Window
from importer.spool import CHUNK_BYTES, CHUNK_ITEMS, chunked
from importer.store import tables
from importer.store.dialect import Dialect
from importer.store.long_texts import LongTexts, Values, long_texts
from importer.store.rows import LONG_FIELDS, Row, Versioned, total_size
from importer.store.tables import VERSIONS
from importer.store.written_keys import WrittenKeys

K = TypeVar("K")
T = TypeVar("T")


class TooLarge(Exception):
    """Raised within `Store.fitting`, in place of reading rows that would not fit."""


class Store:
    """A write keeps the version that it replaces, so every job has its before and after.

    The versions that job J wrote have `job = J`; those that it replaced are past rows with `until = J`.
    """

    def __init__(self, connection: sa.Connection, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect
        self.job = 0
        """The running job's number; 0 outside a job, where writes keep no history."""
        self.on_chunk: Callable[[], None] = lambda: None
        """Called between the chunks of long work, so that a job can show progress and be cancelled."""
        self.first_pk = 0
        """Rows from this `pk` on are new in this transaction."""
        self.replaced: defaultdict[type, BitMap64] = defaultdict(BitMap64)
        """The rows that this transaction has updated or deleted, even if they were new, or have been put back."""
        self.written_keys = WrittenKeys()
        self._pks: Iterator[int] | None = None
        self.traffic = 0
        """The size of the texts that have been found and written, by which a cache can tell its own."""
        self._room: int | None = None
        """Within `fitting`, the bytes that long texts may still take."""
        # A UUID version 7 (RFC 9562) that ends in a counter: its index then grows at one end.
        time_bits, noise = f"{time.time_ns() // 1_000_000:012x}", os.urandom(10).hex()
        self._uuid_prefix = f"{time_bits[:8]}-{time_bits[8:]}-7{noise[:3]}-a{noise[3:6]}-"
        self._uuid_offset = int(noise[6:18], 16) >> 1

    @property
    def is_sqlite(self) -> bool:
        return self.connection.dialect.name == "sqlite"

    @property
    def pks(self) -> Iterator[int]:
        """Fresh keys, which no row of any table has ever had."""
        if self._pks is None:
            self.first_pk = self.connection.execute(sa.select(tables.counter)).scalar_one()
            self._pks = count(self.first_pk)
        return self._pks

    def begin_job(self, number: int) -> None:
        self.job = number
        next(self.pks)

    def save_counter(self) -> None:
        self.connection.execute(tables.counter.update().values(next_pk=next(self.pks)))

    def new_uuid(self, pk: int) -> str:
        return f"{self._uuid_prefix}{pk + self._uuid_offset:012x}"

    @contextmanager
    def savepoint(self) -> Iterator[sa.NestedTransaction]:
        """Kept at the end of the block unless rolled back in it. An exception ends the whole transaction."""
        savepoint = self.connection.begin_nested()
        yield savepoint
        if savepoint.is_active:
            savepoint.commit()

    def find(self, row: type[Row], by: str, keys: Collection[Any]) -> list[Row]:
        """The rows whose indexed columns `by` (separated by spaces) match a key."""
        found = list(starmap(row, self._whole_rows(row, VERSIONS[row].current, by, keys)))
        if self._room is None:  # otherwise the long texts have been weighed, and the short ones do not matter
            self.traffic += total_size(found)
        return found

    def pluck(self, row: type[Any], by: str, keys: Collection[Any], columns: str) -> list[tuple[Any, ...]]:
        """As `find`, but only some columns."""
        table = VERSIONS[row].current
        wanted = ", ".join(f"t.{table.c[field].name}" for field in columns.split())
        return self.dialect.lookup(self.connection, table, wanted, by.split(), keys)

    def find_past(self, row: type[Row], by: str, keys: Collection[Any]) -> list[tuple[Row, int]]:
        """Replaced versions, each with the job that replaced it."""
        found = self._whole_rows(row, VERSIONS[row].past, by, keys)
        return [(row(*values[:-1]), values[-1]) for values in found]

    def _whole_rows(self, row: type[Row], table: sa.Table, by: str, keys: Collection[Any]) -> Sequence[Values]:
        if self._room is None or row not in LONG_FIELDS:
            return self.dialect.lookup(self.connection, table, "t.*", by.split(), keys)
        texts = long_texts(table, LONG_FIELDS[row], self.dialect.byte_length)
        return self._completed(texts, self.dialect.lookup(self.connection, table, texts.shortened, by.split(), keys))

    def _completed(self, texts: LongTexts, rows: Sequence[Values]) -> Sequence[Values]:
        if not (keys := texts.incomplete(rows)):
            return rows
        if self._room is not None:
            size = texts.size(self.dialect, self.connection, keys)
            self._room -= size
            self.traffic += size
            if self._room < 0:
                raise TooLarge
        return texts.completed(self.dialect, self.connection, rows, keys)

    def fitting(self, items: Iterable[K], load: Callable[[list[K]], T], most: int = CHUNK_ITEMS) -> Iterator[T]:
        """What `load` gives for each chunk of the items. A chunk is so short that the rows it finds fit in memory.

        If they do not, `load` is broken off by `TooLarge` and called again with fewer. A single item always fits.
        It is safe to write between chunks.
        """
        length = most
        for rest in chunked(items, most):
            while part := rest[:length]:
                self.on_chunk()
                outer, self._room = self._room, CHUNK_BYTES if len(part) > 1 else sys.maxsize
                room = self._room
                try:
                    loaded = [load(part)]
                    del rest[:length]
                except TooLarge:
                    loaded = []
                finally:
                    size, self._room = room - self._room, outer
                # Aim a little short of the limit, so that the next try is likely to hold.
                length = max(1, min(most, 4 * length, len(part) * CHUNK_BYTES * 3 // (4 * size) if size else most))
                if loaded:
                    yield loaded.pop()

    def find_any(self, row: type[Row], by: str, keys: Collection[Any]) -> list[Row]:
        """Replaced and current versions, oldest first."""
        past = sorted(self.find_past(row, by, keys), key=lambda replaced: replaced[1])
        return [version for version, _ in past] + self.find(row, by, keys)

    def get(self, row: type[Row], pks: Collection[int]) -> dict[int, Row]:
        return {found.pk: found for found in self.find(row, "pk", pks)}

    def each(self, row: type[Row], pks: Iterable[int]) -> Iterator[list[Row]]:
        """The rows that exist, by the chunk. It is safe to write between chunks."""
        return self.fitting(pks, partial(self.find, row, "pk"))

    def rows(self, row: type[Row], pks: Iterable[int]) -> Iterator[Row]:
        """As `each`, one row at a time."""
        return chain.from_iterable(self.each(row, pks))

    def scan(self, row: type[Row], **equal: Any) -> Iterator[Row]:
        """All rows with these column values, in `pk` order. Do not write to the table meanwhile."""
        table = VERSIONS[row].current
        return self.stream_rows(row, sa.select(table).filter_by(**equal).order_by(table.c.pk))

    def stream_rows(self, row: type[Row], query: sa.Select[*tuple[Any, ...]]) -> Iterator[Row]:
        """For a query that selects whole rows of a current table."""
        if row not in LONG_FIELDS:
            return starmap(row, self.stream(query))
        table = VERSIONS[row].current
        texts = long_texts(table, LONG_FIELDS[row], self.dialect.byte_length)
        query = query.with_only_columns(*map(sa.literal_column, texts.columns(table.name)), maintain_column_froms=True)
        return starmap(row, chain.from_iterable(self.fitting(self.stream(query), partial(self._completed, texts))))

    def stream(self, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Any]:
        with self.connection.execute(query, execution_options={"yield_per": CHUNK_ITEMS}) as result:
            for part in result.partitions():
                yield from part

    def keys(self, queries: Iterable[sa.Select[int]]) -> BitMap64:
        """The keys that some queries select, of which there may be millions."""
        found = BitMap64()
        for query in queries:
            for part in self.dialect.keys(self.connection, query):
                found.update(part)
        return found

    def page(
        self,
        item: Callable[..., T],
        query: sa.Select[*tuple[Any, ...]],
        keys: Sequence[sa.ColumnElement[Any]],
        window: Window,
    ) -> Page[T]:
        """`item` is called with each row's columns. `keys` give a total order, so pages neither overlap nor skip."""
        part = query.add_columns(*(key.label(None) for key in keys))
        if window.after is not None:
            if [type(value) for value in window.after] != [key.type.python_type for key in keys]:
                raise UsageError("this cursor is not of this list in this order")
            mine = sa.tuple_(*keys)
            last = sa.tuple_(*(sa.literal(value, key.type) for value, key in zip(window.after, keys, strict=True)))
            part = part.where(mine < last if window.descending else mine > last)
        part = part.order_by(*(key.desc() if window.descending else key for key in keys))
        rows = self.connection.execute(part.offset(window.offset).limit(window.limit + 1)).all()
        has_more, rows = len(rows) > window.limit, rows[: window.limit]
        total = window.offset + len(rows)
        if window.count_limit and (has_more or (window.offset and not rows)):
            counted: sa.Select[Any] = query.with_only_columns(sa.literal_column("1"), maintain_column_froms=True)
            counted = counted if window.count_limit < 0 else counted.limit(window.count_limit)
            total = self.connection.execute(sa.select(sa.func.count()).select_from(counted.subquery())).scalar_one()
        cursor = rows[-1][-len(keys) :] if has_more and rows else None
        return Page([item(*row[: -len(keys)]) for row in rows], total, window, cursor)

    def insert(self, rows: Sequence[Versioned]) -> None:
        """Add rows of one type."""
        if rows:
            for row in rows:
                row.job = self.job
            self.traffic += total_size(rows)
            self.written_keys.add(rows)
            self.dialect.insert(self.connection, VERSIONS[type(rows[0])].current, list(map(astuple, rows)))

    def replace(self, rows: Sequence[Versioned]) -> None:
        """Write rows of one type over those with their keys. Among them, unique values may change hands."""
        if rows:
            self.delete(type(rows[0]), [row.pk for row in rows])
            self.insert(rows)

    def delete(self, row: type[Versioned], pks: Iterable[int], *, keep_history: bool = True) -> None:
        current, past = VERSIONS[row]
        for chunk in chunked(pks):
            self.on_chunk()
            self.replaced[row].update(chunk)
            among = self.dialect.among(current.c.pk, chunk)
            if keep_history and self.job:
                # A version that this job wrote itself is no one's "before".
                replaced = sa.select(current, sa.literal(self.job, sa.BigInteger)).where(
                    among, current.c.job != self.job
                )
                self.connection.execute(past.insert().from_select(past.c.keys(), replaced))
            self.connection.execute(current.delete().where(among))

    def revert(self, row: type[Versioned], pks: Iterable[int]) -> None:
        """Put rows back as they were before this job, as if it had never touched them."""
        current, past = VERSIONS[row]
        for chunk in chunked(pks):
            self.delete(row, chunk, keep_history=False)
            replaced = (past.c.until == self.job) & self.dialect.among(past.c.pk, chunk)
            versions = sa.select(*(past.c[column.key] for column in current.c)).where(replaced)
            self.connection.execute(current.insert().from_select(current.c.keys(), versions))
            self.connection.execute(past.delete().where(replaced))
