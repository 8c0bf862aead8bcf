"""What an API's answer holds: its records, and signs that they are not all there is."""

import re
from collections.abc import Iterator
from typing import Any

from importer.feeds.expressions import Data, Expression, column_expression, is_true
from importer.feeds.sources.http import NO_CONTENT
from importer.feeds.sources.reader import UNREACHABLE, records_in
from importer.report.problem import Fault
from importer.report.wording import quote

_LEADS_ON = re.compile(
    r"next.?(page|token|cursor|url|link|href|after|offset|records|$)|continuation|has.?more", re.IGNORECASE
)
_TOTAL = re.compile(r'(^|\.)(total_?(count|records|results|items|elements|size)?|"@odata.count")$', re.IGNORECASE)


class Selection:
    """An endpoint's `records`. Some servers send their errors with status 200, and those must not read as the end."""

    def __init__(self, path: Expression | None) -> None:
        self._path = path
        self._array: str | None = None

    def of(self, document: Any) -> list[Any] | Data:
        if document is NO_CONTENT:
            return []
        records = records_in(document, self._path)
        if not isinstance(document, dict):
            return records
        if not records and (error := next((name for name in ("error", "errors") if is_true(document.get(name))), "")):
            raise Fault(UNREACHABLE, f"the answer has no record, and reports a failure under {quote(error)}")
        if self._path is None:
            array = next(name for name, value in document.items() if value is records)
            self._array = self._array or array
            if array != self._array:
                raise Fault("not-found", f"other answers have records at {quote(self._array)}, and this has none")
        return records


def leads_on(document: Any) -> Data:
    """The paths and values that seem to say that there is a next page."""
    return {path: value for path, value in scalars(document) if _LEADS_ON.search(path)}


def totals_above(document: Any, count: int) -> list[str]:
    """The paths of what seem to be totals of more records than `count`."""
    return [path for path, value in scalars(document) if _TOTAL.search(path) and type(value) is int and value > count]


def scalars(document: Any, steps: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for name, value in document.items() if isinstance(document, dict) and len(steps) < 3 else ():
        if isinstance(value, dict):
            yield from scalars(value, (*steps, name))
        elif not isinstance(value, list) and is_true(value):
            yield column_expression((*steps, name)), value
