"""The OpenLineage events that have been accepted. Each stays here until a job has committed it."""

from collections.abc import Collection
from itertools import accumulate
from typing import Any

import sqlalchemy as sa

from importer.clock import now
from importer.report.wording import printable
from importer.service.settings import MEGABYTE
from importer.service.state.database import StateDatabase
from importer.service.state.tables import lineage_event as event
from importer.spool import chunked

QUIET_MS, LONGEST_WAIT_MS = 1000, 15_000
"""A job starts when no event has come for the first time, or the oldest has waited for the second."""
RETRY_MINUTES = (1, 10, 60, 24 * 60)
_MOST_EVENTS, _MOST_RETRIED, _MOST_BYTES = 10_000, 100, 64 * MEGABYTE

_HAS_FAILED = event.c.due > 0


class LineageInbox:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def add(self, actor: str, events: list[bytes]) -> None:
        """All or none. Once this returns, they survive any restart."""
        if rows := [{"actor": actor, "received": now(), "size": len(one), "event": one} for one in events]:
            with self._database.begin() as connection:
                connection.execute(event.insert(), rows)

    def claim(self, job: str, moment: int) -> str | None:
        """Gives a job the events whose time has come, if there are any. They are of one key, whose name it returns."""
        query = sa.select(event.c.number, event.c.actor, event.c.received, event.c.size)
        rows = self._database.rows(query.where(event.c.due == 0).order_by(event.c.number).limit(_MOST_EVENTS))
        if not rows or (moment < rows[-1].received + QUIET_MS and moment < rows[0].received + LONGEST_WAIT_MS):
            due = query.where(_HAS_FAILED, event.c.due <= moment).order_by(event.c.due, event.c.number)
            rows = self._database.rows(due.limit(_MOST_RETRIED))
        rows = [row for row in rows if row.actor == rows[0].actor]
        sizes = accumulate(row.size for row in rows)
        self._update([row.number for row, size in zip(rows, sizes, strict=True) if size <= _MOST_BYTES], job=job)
        return rows[0].actor if rows else None

    def claimed(self, job: str) -> dict[int, bytes]:
        """By number."""
        return dict(self._database.rows(sa.select(event.c.number, event.c.event).filter_by(job=job)))

    def claimants(self) -> list[str]:
        return [job for (job,) in self._database.rows(sa.select(event.c.job).where(event.c.job > "").distinct())]

    def release(self, numbers: Collection[int]) -> None:
        self._update(numbers, job=None)

    def postpone(self, numbers: Collection[int], problem: str) -> None:
        """Each failure lengthens the wait. Tries fall on round times, so that many events share one job."""
        tries = [(now() // (minutes * 60_000) + 1) * minutes * 60_000 for minutes in RETRY_MINUTES]
        times = [sa.literal(time, sa.BigInteger) for time in tries]
        due = sa.case(dict(enumerate(times)), value=event.c.failures, else_=times[-1])
        self._update(numbers, job=None, failures=event.c.failures + 1, due=due, problem=printable(problem))

    def finish(self, job: str) -> None:
        self._database.change(event.delete().filter_by(job=job))

    def counts(self) -> dict[str, int]:
        query = sa.select(sa.func.count(), sa.func.count().filter(_HAS_FAILED)).select_from(event)
        [(total, failing)] = self._database.rows(query)
        return {"waiting": total - failing, "failing": failing}

    def failing(self, offset: int, limit: int) -> list[Any]:
        """Oldest first."""
        query = sa.select(event).where(_HAS_FAILED).order_by(event.c.number)
        return self._database.rows(query.offset(offset).limit(limit))

    def retry_failing(self) -> None:
        self._database.change(event.update().where(_HAS_FAILED).values(due=now()))

    def discard_failing(self) -> int:
        return self._database.change(event.delete().where(_HAS_FAILED))

    def _update(self, numbers: Collection[int], **values: Any) -> None:
        with self._database.begin() as connection:
            for some in chunked(numbers):
                connection.execute(event.update().where(event.c.number.in_(some)).values(values))
