"""A stretch of time, as people give it."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, Self

from importer import clock
from importer.errors import UsageError
from importer.report.wording import quote

Moment = str | datetime | date | timedelta
"""A time, a day, or how long ago."""

_AGE = re.compile(r"([0-9]{1,6}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)( ago)?", re.IGNORECASE)
_DAY_AND_TIME = re.compile(r"([0-9]{4}-?[0-9]{2}-?[0-9]{2})(?:[T ]([0-9:.,]+) ?(Z|UTC|[+-][0-9:]+)?)?")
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
            found = clock.now() - age // _MILLISECOND
        case datetime() as instant:
            found = (instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH) // _MILLISECOND
        case date() as day:
            found = (day - _EPOCH.date()).days * _DAY + into_day
        case _:
            advice = "write an age such as 7d, 12h or 30min, a day such as 2026-01-31, or 2026-01-31T09:00+01:00"
            raise UsageError(f"{quote(moment)} is no time; {advice}")
    return min(max(found, 0), _LATEST)


def _parsed(text: str) -> timedelta | datetime | date | None:
    if age := _AGE.fullmatch(text := text.strip()):
        count, unit = int(age[1]), age[2].lower()
        if unit == "m":
            raise UsageError(f"{quote(text)} could be minutes or months; write {count}min or {count * 30}d")
        return timedelta(**{_UNITS[unit[0]]: count})
    # Python takes any character between day and time, and so would read the zone of "2026-01-31+01:00" as one o'clock.
    if found := _DAY_AND_TIME.fullmatch(text.upper()):
        day, clock, zone = found.groups("")
        with suppress(ValueError):
            if not clock:
                return date.fromisoformat(day)
            return datetime.fromisoformat(f"{day}T{clock}{zone.replace('UTC', 'Z')}")
    return None
