"""Reading rows whose texts may be huge. A first query leaves the long ones out, so that they can be weighed."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from importer.spool import CHUNK_BYTES, CHUNK_ITEMS
from importer.store.dialect import Dialect

SHORT = CHUNK_BYTES // CHUNK_ITEMS
"""A whole chunk of texts of this size fits in memory."""

Values = Sequence[Any]


class LongTexts:
    """The queries for one table, whose long `fields` are never NULL."""

    def __init__(self, table: sa.Table, fields: tuple[str, ...], byte_length: str) -> None:
        self._table, self._byte_length, self._fields = table, byte_length, fields
        names = [column.key for column in table.columns]
        self._texts = [itemgetter(names.index(field)) for field in fields]
        self._by = [column.name for column in table.primary_key]
        self._key = itemgetter(*map(names.index, self._by))
        self._size = " + ".join(byte_length.format(f"t.{field}") for field in fields)
        self.shortened = ", ".join(self.columns("t"))

    def columns(self, alias: str) -> list[str]:
        """All of them, with NULL for a long text."""
        plain = {column.key: f"{alias}.{column.name}" for column in self._table.columns}
        return [
            f"CASE WHEN {self._byte_length.format(name)} <= {SHORT} THEN {name} END" if key in self._fields else name
            for key, name in plain.items()
        ]

    def incomplete(self, rows: Sequence[Values]) -> list[Any]:
        """The keys of the rows that lack a text."""
        lacking = [text for text in self._texts if None in map(text, rows)]
        return list({self._key(row) for text in lacking for row in rows if text(row) is None})

    def size(self, dialect: Dialect, connection: sa.Connection, keys: list[Any]) -> int:
        return sum(size for (size,) in dialect.lookup(connection, self._table, self._size, self._by, keys))

    def completed(
        self, dialect: Dialect, connection: sa.Connection, rows: Sequence[Values], keys: list[Any]
    ) -> list[Values]:
        whole = {self._key(row): row for row in dialect.lookup(connection, self._table, "t.*", self._by, keys)}
        return [whole.get(self._key(row), row) for row in rows]


long_texts = cache(LongTexts)
