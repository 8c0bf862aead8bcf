"""Running one job. A worker may die at any line, and another then starts from the top."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from importer.catalog import Catalog
from importer.changes.change_set import ChangeSet
from importer.errors import CatalogError, ImporterError
from importer.jobs import job as history
from importer.log import log
from importer.readers.json_file import JsonFile
from importer.readers.origin import Origin
from importer.readers.source import Source
from importer.readers.tables.table import Table
from importer.report.change import Change
from importer.report.progress import COMMITTING, Progress
from importer.report.report import Report
from importer.report.wording import printable
from importer.service.jobs.job import TOO_LATE, UNFINISHED, QueuedJob, conclusion
from importer.service.jobs.results import Count, explain, tally
from importer.service.jobs.task import File
from importer.service.jobs.verbs import VERBS
from importer.service.service import Service
from importer.service.state.database import now

MOST_ATTEMPTS = 5
_PROGRESS_SECONDS = 0.2


class Canceled(Exception):
    pass


class TallyingCatalog(Catalog):
    """Counts a dry run's changes before they are rolled back."""

    counts: Sequence[Count] = ()

    def perform(self, request: history.JobRequest, work: Callable[[history.Job], None]) -> Report:
        def work_and_tally(job: history.Job) -> None:
            work(job)
            if request.dry_run and job.is_kept:
                self.counts = tally(ChangeSet.so_far(job.store))

        return super().perform(request, work_and_tally)


class Runner:
    def __init__(self, service: Service, id: str) -> None:
        self._service, self._queue, self._id = service, service.jobs, id
        self._sources: list[Source] = []
        self._counts: Sequence[Count] = ()
        self._next_progress = 0.0

    def run(self) -> None:
        """Raises only if the outcome cannot be recorded; the job must then be run again, before any other."""
        self._queue.update(self._id, "waiting", state="running", started=now())
        job = self._queue.get(self._id)
        if job is None:
            return
        if self._queue.update(job.id, *UNFINISHED, attempts=job.attempts + 1):
            try:
                self._finish(job, self._perform(job))
            except Exception as error:
                self._end_badly(job, error)
        elif job.state != "done":  # it ended before its turn
            self._abandon(job)

    # A dropped connection should not lose a job. If the database stays away, the worker ends and the job waits.
    @retry(retry=retry_if_exception_type(CatalogError), stop=stop_after_attempt(3), wait=wait_fixed(1), reraise=True)
    def _perform(self, job: QueuedJob) -> Report:
        if job.state == "canceling":
            raise Canceled
        if job.attempts >= MOST_ATTEMPTS:
            raise ImporterError(f"its worker died {MOST_ATTEMPTS} times while running it, perhaps for want of memory")
        task = job.task
        catalog = TallyingCatalog(self._service.url, actor=job.actor, on_progress=self._on_progress)
        self._sources = [self._open(file) for file in task.files]
        verb = VERBS[task.verb]
        report = verb(catalog, *task.arguments, *self._sources, **task.options, dry_run=task.dry_run, job_id=job.id)
        self._counts = catalog.counts
        return report

    def _open(self, file: File) -> Source:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self._service.uploads.read(file.upload))
            origin = Origin.of_temporary(copy, file.name)
        if file.format == "json":
            return JsonFile(origin)
        options = dict(file.options)
        format = None if file.format == "table" else file.format
        return Table(origin, format=format, template_text=options.pop("template", None), **options)

    def _on_progress(self, progress: Progress) -> None:
        if time.monotonic() >= self._next_progress or progress.stage == COMMITTING:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            if not self._queue.update(self._id, "running", **progress._asdict()):
                raise Canceled

    def _finish(self, job: QueuedJob, report: Report) -> None:
        recorded = self._queue.recorded(job.id)
        with self._service.catalog.database.read() as store:
            model = self._service.model_of(store)
            counts = tally(ChangeSet(store, recorded.number)) if recorded else self._counts
        errors, failures = explain(report.errors, self._sources, model)
        self._queue.outputs.write(
            job.id,
            report=[replace(report, problems=[]).to_dict(changes=False)],
            problems=report.problems,
            changes=self._cancelable_changes(report),
            counts=[*counts, *failures],
            errors=errors,
        )
        self._conclude(job, report)

    def _cancelable_changes(self, report: Report) -> Iterator[Change]:
        """Only a dry run has them. It has committed nothing, so no cancel comes too late for it."""
        progress = Progress("saving the preview", report.commands, 1.0)
        for change in report.changes or ():
            self._on_progress(progress)
            yield change

    def _conclude(self, job: QueuedJob, report: Report) -> None:
        message = printable(conclusion(report))
        ending = {"state": "done", "result": report.result, "commands": report.commands, "stage": "", "fraction": 1.0}
        self._release_files(job, succeeded=report.ok and not report.dry_run)
        if self._queue.update(job.id, "waiting", "running", message=message, finished=now(), **ending):
            return
        if report.dry_run:
            raise Canceled
        self._queue.update(job.id, "canceling", message=f"{message} {TOO_LATE}", finished=now(), **ending)

    def _end_badly(self, job: QueuedJob, error: Exception) -> None:
        is_expected = isinstance(error, ImporterError | OSError)
        if not isinstance(error, Canceled):
            log.error("job_broke_off", job=job.id, reason=str(error), exc_info=not is_expected)
        self._queue.outputs.delete(job.id)  # if it has results, they are then read from the history
        # An earlier attempt may have committed, or this one just as its connection broke.
        if recorded := self._queue.recorded(job.id):
            self._conclude(job, Report.from_dict(json.loads(recorded.report)))
            return
        self._abandon(job)
        if isinstance(error, Canceled):
            self._queue.update(job.id, *UNFINISHED, state="canceled", stage="", finished=now())
        else:
            message = printable(f"Nothing was changed: {error if is_expected else 'an internal error; see the log'}")
            self._queue.update(job.id, *UNFINISHED, state="error", message=message, stage="", finished=now())

    def _abandon(self, job: QueuedJob) -> None:
        if sync := job.task.batch_of:
            self._service.catalog.spoil(sync, job.id)
        self._release_files(job, succeeded=False)

    def _release_files(self, job: QueuedJob, *, succeeded: bool) -> None:
        for file in job.task.files:
            if file.delete == "always" or (file.delete == "on-success" and succeeded):
                self._service.uploads.delete(file.upload)
