"""Submitting jobs and following them. Nothing here waits for the catalog's write lock."""

import json
import uuid
from collections.abc import Callable
from typing import Any

import msgspec
import sqlalchemy as sa
from dbos import DBOS, DBOSClient

from importer.catalog import Catalog
from importer.changes.change_set import ChangeSet
from importer.errors import UsageError
from importer.report.change import Change
from importer.report.problem import Problem
from importer.report.report import Report
from importer.report.wording import printable, quote
from importer.service.jobs.job import UNFINISHED, QueuedJob
from importer.service.jobs.task import Task
from importer.service.jobs.verbs import VERBS
from importer.service.state.database import StateDatabase, now
from importer.service.state.outputs import Outputs, Page
from importer.service.state.tables import heartbeat, job
from importer.store import jobs as history
from importer.store import rows
from importer.views.diff import described

APPLICATION = "importer"
QUEUE = "catalog"
WORKFLOW = "job"
_POLL_SECONDS = 0.05
_HEARTBEAT_PATIENCE_MS = 30_000


class Queue:
    """Jobs run one at a time, in the order submitted, each exactly once."""

    def __init__(self, database: StateDatabase, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self.outputs = Outputs(database)
        schema = database.schema or "dbos"
        DBOS.migrate(
            database.engine.url.render_as_string(hide_password=False),
            schema=schema,
        )
        self.dbos = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=schema,
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        self.dbos.register_queue(QUEUE, global_concurrency=1, polling_interval_sec=_POLL_SECONDS)

    def submit(self, actor: str, task: Task, *, failure: str | None = None) -> QueuedJob:
        """Once this returns, the job survives any restart. `actor` is the key's name.

        With a `failure`, the job has ended already, and only spoils its cycle when its turn comes.
        """
        if task.verb not in VERBS:
            raise UsageError(f"no verb {quote(task.verb)}")
        values = {"actor": actor, "verb": task.verb, "task": msgspec.json.encode(task).decode(), "submitted": now()}
        values |= {"state": "error", "message": failure, "finished": now()} if failure else {"state": "waiting"}
        with self._database.begin() as connection:
            insert = job.insert().values(id=str(uuid.uuid4()), **values)
            row = connection.execute(insert.returning(job)).one()
            # DBOS orders by priority and then by the clock, which can tie, and differs between machines.
            self.dbos.enqueue_in_transaction(
                connection,
                {"workflow_name": WORKFLOW, "queue_name": QUEUE, "workflow_id": row.id, "priority": row.number},
                row.id,
            )
        return QueuedJob.of(row)

    def get(self, id: str) -> QueuedJob | None:
        """Also one that only the catalog's history knows: an old one, or one from the command line."""
        if submitted := self.submitted(id):
            return submitted
        recorded = self.recorded(id)
        return QueuedJob.of_history(recorded) if recorded else None

    def submitted(self, id: str) -> QueuedJob | None:
        """One of the service's own, whose task can be submitted again."""
        return next(map(QueuedJob.of, self._database.rows(sa.select(job).where(job.c.id == printable(id)))), None)

    def ids_starting_with(self, prefix: str) -> list[str]:
        """The first few, from the queue and from the history."""
        prefix = printable(prefix)
        query = sa.select(job.c.id).where(job.c.id.startswith(prefix, autoescape=True)).limit(10)
        with self._catalog.database.read() as store:
            recorded = [one.uuid for one in history.starting_with(store, prefix)]
        return sorted({*recorded, *(id for (id,) in self._database.rows(query))})

    def submitted_after(self, id: str, task: Task) -> list[QueuedJob]:
        """The jobs with this very task that came after the job `id`, newest first."""
        number = sa.select(job.c.number).where(job.c.id == id).correlate(None).scalar_subquery()
        query = sa.select(job).where(job.c.number > number, job.c.task == msgspec.json.encode(task).decode())
        return list(map(QueuedJob.of, self._database.rows(query.order_by(job.c.number.desc()))))

    def latest(
        self,
        offset: int = 0,
        limit: int = 50,
        where: Callable[[QueuedJob], bool] | None = None,
        *,
        oldest_first: bool = False,
    ) -> Page[QueuedJob]:
        """The service's own jobs, dry runs too, newest first. `catalog.jobs()` has the full history."""
        query = sa.select(job).order_by(job.c.number if oldest_first else job.c.number.desc())
        if where:
            found = list(filter(where, map(QueuedJob.of, self._database.rows(query))))
            return Page(len(found), found[offset : offset + limit])
        [(total,)] = self._database.rows(sa.select(sa.func.count()).select_from(job))
        return Page(total, list(map(QueuedJob.of, self._database.rows(query.offset(offset).limit(limit)))))

    def unfinished(self) -> list[QueuedJob]:
        """In the order in which they run."""
        query = sa.select(job).where(job.c.state.in_(UNFINISHED)).order_by(job.c.number)
        return list(map(QueuedJob.of, self._database.rows(query)))

    def cancel(self, id: str, message: str = "", *, only_waiting: bool = False) -> None:
        """A waiting job ends at once, a running one at its next chunk; one that commits first is done."""
        message = printable(f"Canceled; nothing was changed. {message}".strip())
        if not self.update(id, "waiting", state="canceled", message=message, finished=now()) and not only_waiting:
            self.update(id, "running", state="canceling", message=message)

    def report(self, id: str) -> Report | None:
        """Of a job that is "done"; without its `changes`."""
        for stored in self.outputs.read(id, "report", dict).items:
            report = Report.from_dict(stored)
            report.problems = self.outputs.read(id, "problems", Problem).items
            return report
        recorded = self.recorded(id)
        return Report.from_dict(json.loads(recorded.report)) if recorded else None

    def changes(self, id: str, offset: int = 0, limit: int = 100) -> Page[Change]:
        """One page of what a job changed or a dry run would. It costs little, however large the job."""
        recorded = self.recorded(id)
        if recorded is None or recorded.pruned:
            return self.outputs.read(id, "changes", Change, offset, limit)
        with self._catalog.database.read() as store:
            total, page = ChangeSet(store, recorded.number).page(offset, limit)
            return Page(total, list(described(page)))

    def recorded(self, id: str) -> rows.JobRecord | None:
        """The job in the catalog's history, which is the truth about whether it was done."""
        with self._catalog.database.read() as store:
            return next(iter(history.latest(store, uuid=printable(id))), None)

    def update(self, id: str, *states: str, **values: Any) -> bool:
        """Whether the job was in one of these states, and so was changed."""
        return bool(self._database.change(job.update().where(job.c.id == id, job.c.state.in_(states)).values(values)))

    def outcomes(self) -> dict[str, int]:
        """How many jobs have each result or, having none, each state."""
        outcome = sa.func.coalesce(job.c.result, job.c.state)
        return dict(self._database.rows(sa.select(outcome, sa.func.count()).group_by(outcome)))

    def has_worker(self) -> bool:
        return bool(self._database.rows(sa.select(heartbeat).where(heartbeat.c.seen > now() - _HEARTBEAT_PATIENCE_MS)))

    def sweep(self, finished_before: int) -> None:
        """Forget old jobs. The catalog's history keeps those that were not dry runs."""
        for (id,) in self._database.rows(sa.select(job.c.id).where(job.c.finished < finished_before).limit(100)):
            self.outputs.delete(id)
            self.dbos.delete_workflows([id])
            self._database.change(job.delete().where(job.c.id == id))
