"""When a feed is due."""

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
        ticks = (tick.astimezone(UTC) for tick in CronSim(self.cron, moment.astimezone(self._zone)))
        return next(tick for tick in ticks if tick > moment)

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
