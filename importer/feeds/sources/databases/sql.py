"""The rows of a query."""

import base64
import math
from collections.abc import Generator
from datetime import date, time
from decimal import Decimal
from typing import Any

from importer.feeds.expressions.expression import Expression
from importer.feeds.plugin.source import Record
from importer.feeds.sources.databases.source import DatabaseReader
from importer.report.problem import Fault
from importer.report.wording import quote


class Query(DatabaseReader):
    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        query, column = self.settings["query"].strip().rstrip(";"), cursor.column if cursor else None
        with self._open() as database, database.query(query, column, since) as (names, rows):
            for name in (name for n, name in enumerate(names) if name in names[:n]):
                raise Fault("ambiguous", f"the query gives two columns called {quote(name)}; rename one with AS")
            for number, row in enumerate(rows, 1):
                yield Record(dict(zip(names, map(_plain, row), strict=True)), number)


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
