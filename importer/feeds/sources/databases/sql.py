"""The rows of a query."""

import base64
import math
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from importer.feeds.expressions.expression import Data
from importer.feeds.sources.databases.source import DatabaseSource
from importer.report.problem import Fault
from importer.report.wording import quote


class SqlSource(DatabaseSource):
    schema = Path(__file__).with_name("sql.schema.json")
    unit = "row"

    def records(self) -> Iterator[Data]:
        query = self.settings["query"].strip().rstrip(";")
        with self._database.open(), self._database.query(query, self.cursor_column, self.since) as (names, rows):
            for name in (name for n, name in enumerate(names) if name in names[:n]):
                raise Fault("ambiguous", f"the query gives two columns called {quote(name)}; rename one with AS")
            for row in rows:
                yield dict(zip(names, map(_plain, row), strict=True))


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
