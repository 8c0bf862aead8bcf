"""What people chose for a table's columns, kept for the next file with the same headers."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from importer.clock import now
from importer.readers.tables.vocabulary import fold
from importer.service.state.database import StateDatabase
from importer.service.state.tables import column_choice

_MOST_KEPT = 1000


class ColumnChoices:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def find(self, headers: Iterable[str]) -> dict[str, Any]:
        """Options of `Table`; empty if there are none."""
        rows = self._database.rows(sa.select(column_choice.c.options).where(column_choice.c.headers == _key(headers)))
        return json.loads(rows[0].options) if rows else {}

    def keep(self, headers: Iterable[str], options: dict[str, Any]) -> None:
        key = _key(headers)
        latest = sa.select(column_choice.c.headers).order_by(column_choice.c.chosen.desc()).limit(_MOST_KEPT - 1)
        # If someone else chooses for these headers in the same moment, their choice stands.
        with suppress(sa.exc.IntegrityError), self._database.begin() as connection:
            headers_column = column_choice.c.headers
            connection.execute(column_choice.delete().where((headers_column == key) | headers_column.not_in(latest)))
            connection.execute(column_choice.insert().values(headers=key, options=json.dumps(options), chosen=now()))


def _key(headers: Iterable[str]) -> str:
    """A digest of the headers. Their order counts only if one repeats, since choices then name columns by letter."""
    folded = list(map(fold, headers))
    return hashlib.sha256(json.dumps(folded if len(set(folded)) < len(folded) else sorted(folded)).encode()).hexdigest()
