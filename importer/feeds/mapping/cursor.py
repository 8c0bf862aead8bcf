"""The high-water mark of a feed's cursor column, and where below it the next run starts.

A row can commit after one with a higher value, so each run reads some of the last one's rows again.
"""

import heapq
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from importer.feeds.definition.definition import Overlap
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.expressions.keys import text_of
from importer.report.problem import Fault
from importer.report.wording import quote

_TIME, _IDS = timedelta(hours=1), 1000
_FOREMOST_ZONE = timedelta(hours=14)
_EPOCH_SECONDS = range(10**9, 4 * 10**9)  # from 2001 to 2096
_DIGITS = "%Y%m%d%H%M%S"


def _start(state: Data, overlap: Overlap) -> Any:
    base = state.get("base", state["mark"])
    if base is None:
        return None
    order = rank(base)
    if isinstance(order, str):
        return base if "base" in state or overlap == 0 else None
    try:
        return _earlier_time(base, order, overlap) if isinstance(order, datetime) else _lower(base, order, overlap)
    except OverflowError:
        return None


class Cursor:
    def __init__(self, expression: Expression, state: Data, overlap: Overlap) -> None:
        self._expression, self._overlap = expression, overlap
        self.mark = state.get("mark")
        """The highest value so far, as the source spells it."""
        self._highest = None if self.mark is None else rank(self.mark)
        self.since = _start(state, overlap) if state else None
        """The lowest value that this run reads, in the source's spelling, or None for all."""
        self._since = None if self.since is None else rank(self.since)
        self._base = state.get("base", self.mark)
        self._base_rank = None if self._base is None else rank(self._base)
        self._began = datetime.now(UTC)
        self._last_ids: list[str] = []
        self._distinct_ids: set[str] = set()

    @property
    def state(self) -> Data:
        """`base` is what the overlap is taken from, where that is not the mark."""
        if isinstance(self._highest, str):
            return {"mark": self.mark, "base": self._last_ids[0] if self._has_enough_ids else self._since}
        return {"mark": self.mark} | ({} if self._base == self.mark else {"base": self._base})

    def admits(self, data: Data) -> bool:
        """Moves the mark, and tells whether the record is to be applied. One without a cursor value is."""
        value = self._expression.value(data)
        if value is None or value == "":
            return True
        order = rank(value)
        if self._highest is not None and type(order) is not type(self._highest):
            message = f"the cursor {quote(text_of(value))} cannot be compared with {quote(text_of(self.mark))}"
            raise Fault("bad-value", message, cause="cursor")
        if self._highest is None or order > self._highest:
            self._check_overlap(value, order)
            self.mark, self._highest = value, order
        if self._since is not None and order < self._since:
            return False
        if type(order) is str:
            self._note_id(order)
        elif (self._base_rank is None or order > self._base_rank) and not self._is_ahead(value, order):
            self._base, self._base_rank = value, order
        return True

    def _check_overlap(self, value: Any, order: Any) -> None:
        if not isinstance(self._overlap, timedelta) or isinstance(order, datetime):
            return
        if isinstance(order, str) or not (_per_second(order) or _as_date(order)):
            message = f'the cursor {quote(text_of(value))} is no time, so "overlap" is a number of ids'
            raise Fault("bad-value", message, cause="cursor")

    def _is_ahead(self, value: Any, order: datetime | Decimal) -> bool:
        """Whether a time lies after this read began. Rows may yet commit below it, so it must not move the start."""
        if isinstance(order, Decimal) and isinstance(self._overlap, int):  # an id, then
            return False
        if isinstance(order, Decimal):
            return bool(
                (unit := _per_second(order)) and order > unit * Decimal(self._began.timestamp()) and unit < 10**9
            )
        return order > self._began and (order > self._began + _FOREMOST_ZONE or _has_zone(value))

    def _note_id(self, id: str) -> None:
        """Nothing can be subtracted from text, so the overlap is counted in the ids that were read."""
        if id not in self._distinct_ids:
            self._distinct_ids.add(id)
            if self._has_enough_ids:
                self._distinct_ids.remove(heapq.heappushpop(self._last_ids, id))
            else:
                heapq.heappush(self._last_ids, id)

    @property
    def _has_enough_ids(self) -> bool:
        return len(self._last_ids) > (self._overlap if isinstance(self._overlap, int) else _IDS)


def rank(value: Any, what: str = "the cursor") -> Any:
    """A value as a number, a time or an id, to compare by: as text, "9" would come after "10"."""
    text = text_of(value).strip()
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?", text):
        return Decimal(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if re.fullmatch(r"[0-9A-Za-z]{20,}|[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}", text):
        return text
    message = f"{what} {quote(text)} has no sure order; it must be a number, an ISO 8601 time or a sortable id"
    raise Fault("bad-value", message, cause=what.removeprefix("the "))


def _has_zone(time: str) -> bool:
    return datetime.fromisoformat(time.strip()).tzinfo is not None


def _earlier_time(text: str, moment: datetime, overlap: Overlap) -> str:
    """A time less the overlap, spelled as the source spells it, since a server may accept nothing else."""
    moment -= _TIME if overlap is None else timedelta(seconds=overlap) if isinstance(overlap, int) else overlap
    face = re.match(r"\s*\d{4}-?\d\d-?\d\d(.\d\d(:?\d\d){0,2})?", text)
    if face is None:  # a week date
        return moment.isoformat()
    digits = iter(moment.strftime(_DIGITS).zfill(14))
    return re.sub(r"\d", lambda _: next(digits), face[0]) + text[face.end() :]


def _lower(value: Any, number: Decimal, overlap: Overlap) -> Any:
    """A number may be an id, a Unix time or a date without its dashes. By default it is lowered enough for each."""
    span = overlap if isinstance(overlap, timedelta) else _TIME if overlap is None else timedelta()
    ids = overlap if isinstance(overlap, int) else _IDS if overlap is None else 0
    lower = int(number.to_integral_value("ROUND_FLOOR")) - max(ids, int(span.total_seconds()) * _per_second(number))
    if (moment := _as_date(number)) and span:
        moment -= span
        while (digits := int(moment.strftime(_DIGITS)[: len(str(number))])) > lower:
            moment -= timedelta(days=1)
        lower = digits
    if lower == number:
        return value
    lower = max(lower, 0) if number >= 0 else lower
    return str(lower) if isinstance(value, str) else lower


def _per_second(number: Decimal) -> int:
    """If it looks like a Unix time: how many of its units make a second. Otherwise 0."""
    return next((unit for unit in (1, 10**3, 10**6, 10**9) if int(number) // unit in _EPOCH_SECONDS), 0)


def _as_date(number: Decimal) -> datetime | None:
    if re.fullmatch(r"20\d{6}(\d{4}|\d{6})?", text := str(number)):
        with suppress(ValueError):
            return datetime.strptime(text, _DIGITS[: len(text) - 2])
    return None
