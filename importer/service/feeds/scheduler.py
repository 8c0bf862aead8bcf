"""Starting the feeds that are due. A tick's job has an id made of the feed and the time, so it runs at most once."""

import uuid
from datetime import UTC, datetime

from importer import log
from importer.errors import CatalogError
from importer.service.feeds import runs
from importer.service.service import Service

ACTOR = "schedule"
_TICKS = uuid.UUID("c1f3a0de-52b7-4c0e-8d6a-3e9b7f24a815")


class Scheduler:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._started: dict[str, datetime] = {}

    def start_due(self, moment: datetime | None = None) -> None:
        try:
            schedules = self._service.catalog.feeds.schedules()
        except CatalogError as error:
            log.warning("schedules_unread", reason=str(error))
            return
        for name, schedule, since in schedules:
            tick = schedule.last_between(since, moment or datetime.now(UTC))
            if tick and tick != self._started.get(name):
                id = tick_id(name, tick)
                # While a run is not over, the tick stays due.
                if self._service.jobs.get(id) or runs.submit(self._service, ACTOR, name, id=id):
                    self._started[name] = tick


def tick_id(feed: str, tick: datetime) -> str:
    return str(uuid.uuid5(_TICKS, f"{feed} {tick.isoformat()}"))
