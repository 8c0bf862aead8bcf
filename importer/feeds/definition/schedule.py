"""When a feed is due."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from importer.report.problem import Fault
from importer.report.wording import did_you_mean, quote


class Schedule:
    """As in Debian's cron, a fixed time comes once on the day that clocks skip it or show it twice."""

    def __init__(self, cron: str, timezone: str) -> None:
        try:
            self._zone = ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            advice = did_you_mean(timezone, available_timezones()) or "; write it as in Europe/Brussels"
            raise Fault("bad-value", f"no time zone {quote(timezone)}{advice}", "/sync/timezone") from None
        self.cron, self.timezone = cron, timezone
        try:
            self.next_after(datetime.now(UTC))
        except (CronSimError, StopIteration) as error:
            reason = str(error).lower() or "it never comes"
            message = f'{quote(cron)} is no cron schedule, such as "0 2 * * *": {reason}'
            raise Fault("bad-value", message, "/sync/cron") from None

    def next_after(self, moment: datetime) -> datetime:
        # In an hour that comes twice, a tick by the clock's face can lie before `moment`.
        return next(tick for tick in self._ticks(moment.astimezone(UTC) - timedelta(minutes=1)) if tick > moment)

    def _ticks(self, start: datetime) -> Iterator[datetime]:
        """cronsim minds a change of the clocks only with five fields, so the seconds are added here."""
        seconds = sorted(CronSim(self.cron, start).seconds)
        for minute in CronSim(" ".join(self.cron.split()[-5:]), start.astimezone(self._zone)):
            yield from (minute.astimezone(UTC) + timedelta(seconds=second) for second in seconds)

    def last_between(self, start: datetime, end: datetime) -> datetime | None:
        """The latest tick after `start`, up to `end`. However many were missed, only this one is caught up."""
        span = timedelta(seconds=1)
        while self.next_after(since := max(start, end - span)) > end:
            if since == start:
                return None
            span *= 2
        while (tick := self.next_after(since)) <= end:
            since = tick
        return since
