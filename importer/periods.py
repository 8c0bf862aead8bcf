"""A stretch of time, as people give it."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, Self

from importer.errors import UsageError
from importer.report.wording import quote

Moment = str | datetime | date | timedelta
"""A time, a day, or how long ago."""

_AGE = re.compile(r"([0-9]{1,6}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)( ago)?", re.IGNORECASE)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DAY = 86_400_000
_LATEST = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND


class Period(NamedTuple):
    """In milliseconds since 1970. Both ends are within it."""

    since: int
    until: int | None

    @classmethod
    def of(cls, since: Moment, until: Moment | None) -> Self:
        """A day counts whole at either end. A day or time without a zone is in UTC, as are all times that we print."""
        period = cls(_milliseconds(since, 0), None if until is None else _milliseconds(until, _DAY - 1))
        if period.until is not None and period.until < period.since:
            raise UsageError(f"the period ends ({until}) before it starts ({since})")
        return period


def _milliseconds(moment: Moment, into_day: int) -> int:
    match _parsed(moment) if isinstance(moment, str) else moment:
        case timedelta() as age:
            found = time.time_ns() // 1_000_000 - age // _MILLISECOND
        case datetime() as instant:
            found = (instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH) // _MILLISECOND
        case date() as day:
            found = (day - _EPOCH.date()).days * _DAY + into_day
        case _:
            raise UsageError(f"{quote(moment)} is no time; write an age such as 7d, 12h or 30min, or 2026-01-31")
    return min(max(found, 0), _LATEST)


def _parsed(text: str) -> timedelta | datetime | date | None:
    if age := _AGE.fullmatch(text := text.strip()):
        count, unit = int(age[1]), age[2].lower()
        if unit == "m":
            raise UsageError(f"{quote(text)} could be minutes or months; write {count}min or {count * 30}d")
        return timedelta(**{_UNITS[unit[0]]: count})
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return None
