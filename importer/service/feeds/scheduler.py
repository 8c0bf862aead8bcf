"""Starting the feeds that are due. A tick's job has an id made of the feed and the time, so it runs at most once."""

import uuid
from datetime import UTC, datetime
from functools import lru_cache

from importer.errors import CatalogError, InputError
from importer.feeds.definition.schedule import Schedule
from importer.feeds.run.configuration import definition_of
from importer.log import log
from importer.service.feeds import runs
from importer.service.service import Service
from importer.store import feeds
from importer.store.rows import Feed

ACTOR = "schedule"
_TICKS = uuid.UUID("c1f3a0de-52b7-4c0e-8d6a-3e9b7f24a815")


class Scheduler:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._started: dict[str, datetime] = {}

    def start_due(self, moment: datetime | None = None) -> None:
        try:
            with self._service.catalog.database.read() as store:
                active = [feed for feed in feeds.all_feeds(store) if feed.active_since is not None]
        except CatalogError as error:
            log.warning("schedules_unread", reason=str(error))
            return
        for feed in active:
            since = datetime.fromtimestamp((feed.active_since or 0) / 1000, UTC)
            schedule = _schedule_of(feed.name, feed.text)
            tick = schedule and schedule.last_between(since, moment or datetime.now(UTC))
            if tick and tick != self._started.get(feed.name):
                id = tick_id(feed.name, tick)
                # While a run is not over, the tick stays due.
                if self._service.jobs.get(id) or runs.submit(self._service, ACTOR, feed.name, id=id):
                    self._started[feed.name] = tick


def tick_id(feed: str, tick: datetime) -> str:
    return str(uuid.uuid5(_TICKS, f"{feed} {tick.isoformat()}"))


@lru_cache(maxsize=1000)
def _schedule_of(name: str, text: str) -> Schedule | None:
    try:
        return definition_of(Feed(0, name, "", name, text)).schedule
    except InputError as error:
        log.error("schedule_unusable", feed=name, reason=str(error))
        return None
