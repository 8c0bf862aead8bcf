"""The high-water mark of a feed's cursor column."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from importer.feeds.expressions import Data, Expression
from importer.feeds.keys import text_of
from importer.report.problem import Fault
from importer.report.wording import quote


class Cursor:
    def __init__(self, expression: Expression, mark: Any) -> None:
        self._expression = expression
        self.mark = mark
        """The highest value so far, as the source spells it."""
        self._since = self._highest = None if mark is None else _rank(mark)

    def admits(self, data: Data) -> bool:
        """Rows can arrive late with the very value of the mark, and a null says nothing, so both are read."""
        value = self._expression.value(data)
        if value is None or value == "":
            return True
        rank = _rank(value)
        if self._highest is not None and type(rank) is not type(self._highest):
            message = f"the cursor {quote(text_of(value))} cannot be compared with {quote(text_of(self.mark))}"
            raise Fault("bad-value", message, cause="cursor")
        if self._highest is None or rank > self._highest:
            self.mark, self._highest = value, rank
        return self._since is None or bool(rank >= self._since)


def _rank(value: Any) -> Any:
    """As text, "9" would come after "10", and times with different offsets in any order."""
    text = text_of(value).strip()
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?", text):
        return Decimal(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if re.fullmatch(r"[0-9A-Za-z]{20,}|[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}", text):
        return text
    message = f"the cursor {quote(text)} has no sure order; it must be a number, an ISO 8601 time or a sortable id"
    raise Fault("bad-value", message, cause="cursor")
