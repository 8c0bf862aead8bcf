"""Submitting jobs and following them. Nothing here waits for the catalog's write lock."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions, WorkflowStatus

from importer.catalog import Catalog
from importer.clock import now
from importer.errors import UsageError
from importer.paging import ALL, Page, Window
from importer.report.change import Change
from importer.report.problem import Problem
from importer.report.progress import Progress
from importer.report.record import JobRecord
from importer.report.report import Report
from importer.report.wording import printable, quote
from importer.service.jobs.job import NO_PROGRESS, UNFINISHED, Ending, QueuedJob, State
from importer.service.jobs.task import LINEAGE, REMOTE_VERBS, Task
from importer.service.jobs.verbs import VERBS
from importer.service.state.database import StateDatabase
from importer.service.state.outputs import Outputs
from importer.service.state.tables import job
from importer.spool import chunked

APPLICATION = "importer"
WORKFLOW = "job"
CATALOG_QUEUE = "catalog"
FEED_QUEUE = "feeds"
_FIRST_IN_LINE = sa.select(job.c.id).where(job.c.state.in_(UNFINISHED), job.c.verb.not_in(REMOTE_VERBS)).limit(1)


class Queue:
    """Jobs run one at a time, in the order submitted, each exactly once. Feeds, pulls and pushes go beside them.

    A job is a row of ours and a workflow of DBOS's, which one transaction creates.
    """

    def __init__(self, database: StateDatabase, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self.outputs = Outputs(database)
        schema = database.schema or "dbos"
        DBOS.migrate(database.engine.url.render_as_string(hide_password=False), schema=schema)
        self.dbos = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=schema,
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def submit(self, actor: str, task: Task, *, id: str | None = None, failure: str | None = None) -> QueuedJob:
        """Once this returns, the job survives any restart. `actor` is the key's name.

        With a `failure`, the job has ended already, and only spoils its cycle when its turn comes.
        DBOS refuses a feed's run, with `DBOSQueueDeduplicatedError`, while an earlier one is not over.
        """
        if task.verb not in (*VERBS, LINEAGE):
            raise UsageError(f"no verb {quote(task.verb)}")
        values = {"state": "error", "message": failure, "finished": now()} if failure else {"state": "waiting"}
        with self._database.begin() as connection:
            row = connection.execute(
                _insert(id or str(uuid.uuid4()), actor, task, now()).values(values).returning(job)
            ).one()
            options = EnqueueOptions(workflow_name=WORKFLOW, workflow_id=row.id, queue_name=CATALOG_QUEUE)
            if feed := task.feed:
                options |= {"queue_name": FEED_QUEUE, "deduplication_id": f"{feed} (dry run)" if task.dry_run else feed}
            elif task.verb in REMOTE_VERBS:
                options["queue_name"] = FEED_QUEUE
            else:  # DBOS orders by priority and then by the clock, which can tie
                options["priority"] = row.number
            self.dbos.enqueue_in_transaction(connection, options, row.id)
        return QueuedJob.of(row)

    def add_ended(self, id: str, actor: str, task: Task, started: int, ending: Ending) -> None:
        """List a job that was done without queueing."""
        self._database.change(_insert(id, actor, task, started).values(started=started, finished=now(), **ending))

    def is_idle(self) -> bool:
        """Whether a job submitted now would be the next to run."""
        return not self._database.rows(_FIRST_IN_LINE)

    def get(self, id: str) -> QueuedJob | None:
        """Also one that only the catalog's history knows: an old one, or one from the command line."""
        if submitted := self.submitted(id):
            return submitted
        with self._catalog.snapshot() as snapshot:
            recorded = snapshot.history.get(id)
            return QueuedJob.of_history(recorded, snapshot.history.report(recorded)) if recorded else None

    def submitted(self, id: str) -> QueuedJob | None:
        """One of the service's own, whose task can be submitted again."""
        return next(iter(self._jobs(sa.select(job).where(job.c.id == printable(id)))), None)

    def ids_starting_with(self, prefix: str) -> list[str]:
        """The first few, from the queue and from the history."""
        prefix = printable(prefix)
        query = sa.select(job.c.id).where(job.c.id.startswith(prefix, autoescape=True)).limit(10)
        with self._catalog.snapshot() as snapshot:
            recorded = snapshot.history.ids_starting_with(prefix)
        return sorted({*recorded, *(id for (id,) in self._database.rows(query))})

    def submitted_after(self, id: str, task: Task) -> list[QueuedJob]:
        """The jobs with this very task that came after the job `id`, newest first."""
        number = sa.select(job.c.number).where(job.c.id == id).correlate(None).scalar_subquery()
        query = sa.select(job).where(job.c.number > number, job.c.task == msgspec.json.encode(task).decode())
        return self._jobs(query.order_by(job.c.number.desc()))

    def latest(
        self, window: Window = ALL, where: Callable[[QueuedJob], bool] | None = None, *, oldest_first: bool = False
    ) -> Page[QueuedJob]:
        """The service's own jobs, dry runs too, newest first. `catalog.jobs()` has the full history."""
        query = sa.select(job).order_by(job.c.number if oldest_first else job.c.number.desc())
        if where:
            return window.of(list(filter(where, self._jobs(query))))
        [(total,)] = self._database.rows(sa.select(sa.func.count()).select_from(job))
        return Page(self._jobs(query.offset(window.offset).limit(window.limit)), total, window)

    def unfinished(self) -> list[QueuedJob]:
        """In the order in which they run."""
        return self._jobs(sa.select(job).where(job.c.state.in_(UNFINISHED)).order_by(job.c.number))

    def cancel(self, id: str, message: str = "", *, only_waiting: bool = False) -> None:
        """A waiting job ends at once, a running one at its next chunk; one that commits first is done."""
        message = printable(f"Canceled; nothing was changed. {message}".strip())
        if self._move(id, "waiting", state="canceled", message=message, finished=now()) or only_waiting:
            return
        if (running := self.submitted(id)) and running.is_cancelable:
            self._move(id, "running", state="canceling", message=message)

    def start(self, id: str) -> QueuedJob:
        """The job, which is running unless it has been canceled or has ended."""
        self._move(id, "waiting", state="running", started=now())
        [row] = self._database.rows(sa.select(job).filter_by(id=id))
        return QueuedJob.of(row)

    def show_progress(self, id: str, progress: Progress) -> None:
        self._annotate(id, progress=list(progress))

    def is_canceling(self, id: str) -> bool:
        return bool(self._database.rows(sa.select(job.c.id).filter_by(id=id, state="canceling")))

    def end(self, id: str, ending: Ending, *, dry_run: bool) -> None:
        """A cancel that has come meanwhile still holds for a dry run, and is too late for a job that has committed."""
        if self._move(id, "running", finished=now(), **ending):
            return
        if ending["state"] != "done":
            self._move(id, "canceling", finished=now(), **ending)
        elif not dry_run:
            late = ending | {"message": f"{ending.get('message')} A cancel came too late to stop it."}
            self._move(id, "canceling", finished=now(), canceled_too_late=True, **late)
        elif self.is_canceling(id):
            self.outputs.delete(id)
            self._move(id, "canceling", finished=now(), state="canceled")

    def attempts(self, id: str) -> int:
        """How often DBOS has started the job since a worker was last stopped on purpose."""
        [workflow] = self._workflows([id])
        return (workflow.recovery_attempts or 0) - int((workflow.attributes or {}).get("excused_attempts", 0))

    def excuse_attempts(self) -> None:
        """Being stopped is not the running jobs' fault. DBOS's own reset, a resume, would let a feed's runs overlap."""
        for workflow in self.dbos.list_workflows(status="PENDING"):
            self._annotate(workflow.workflow_id, excused_attempts=workflow.recovery_attempts)

    def report(self, id: str) -> Report | None:
        """Of a job that is "done"; without its `changes`."""
        if stored := self.outputs.read(id, "report", dict).items:
            report = Report.from_dict(stored[0])
            report.problems = self.outputs.read(id, "problems", Problem).items
            return report
        with self._catalog.snapshot() as snapshot:
            recorded = snapshot.history.get(id)
            return snapshot.history.report(recorded) if recorded else None

    def changes(self, id: str, window: Window = ALL) -> Page[Change]:
        """One page of what a job changed or a dry run would. It costs little, however large the job."""
        with self._catalog.snapshot() as snapshot:
            if (recorded := snapshot.history.get(id)) and recorded.has_diff:
                return snapshot.history.changes(recorded, window)
        return self.outputs.read(id, "changes", Change, window)

    def recorded(self, id: str) -> JobRecord | None:
        """The job in the catalog's history, which is the truth about whether it was done."""
        with self._catalog.snapshot() as snapshot:
            return snapshot.history.get(id)

    def outcomes(self) -> dict[str, int]:
        """How many jobs have each result or, having none, each state."""
        outcome = sa.func.coalesce(job.c.result, job.c.state)
        return dict(self._database.rows(sa.select(outcome, sa.func.count()).group_by(outcome)))

    def sweep(self, finished_before: int) -> None:
        """Forget old jobs. The catalog's history keeps those that were not dry runs."""
        for (id,) in self._database.rows(sa.select(job.c.id).where(job.c.finished < finished_before).limit(100)):
            self.outputs.delete(id)
            self.dbos.delete_workflows([id])
            self._database.change(job.delete().where(job.c.id == id))

    def _jobs(self, query: sa.Executable) -> list[QueuedJob]:
        found = self._database.rows(query)
        progress = {
            workflow.workflow_id: Progress(*(workflow.attributes or {}).get("progress", NO_PROGRESS))
            for workflow in self._workflows([row.id for row in found if row.started and row.state != "done"])
        }
        return [QueuedJob.of(row, progress.get(row.id, NO_PROGRESS)) for row in found]

    def _move(self, id: str, origin: State, /, **values: Any) -> bool:
        """Whether the job was in the state `origin`, and so was changed. This decides each race with a cancel."""
        return bool(self._database.change(job.update().filter_by(id=id, state=origin).values(values)))

    def _workflows(self, ids: list[str]) -> list[WorkflowStatus]:
        with self._database.translating_errors():
            list_them = partial(self.dbos.list_workflows, load_input=False, load_output=False)
            return [workflow for some in chunked(ids) for workflow in list_them(workflow_ids=some)]

    def _annotate(self, id: str, **attributes: Any) -> None:
        with self._database.translating_errors():
            self.dbos.update_workflow_attributes(id, attributes, merge=True)


def _insert(id: str, actor: str, task: Task, submitted: int) -> sa.Insert:
    encoded = msgspec.json.encode(task).decode()
    return job.insert().values(id=id, actor=actor, verb=task.verb, task=encoded, submitted=submitted)
