"""Running one job, as the two steps of a DBOS workflow: perform it, and record how it ended.

A worker may die at any line. The next one repeats the step that was under way, so each step is safe to repeat.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dbos import DBOS
from dbos import error as dbos_error

from importer import log
from importer.errors import CatalogError, ImporterError, UsageError
from importer.readers.json_file import JsonFile
from importer.readers.source import Source
from importer.readers.tables.table import Table
from importer.report.change import Change
from importer.report.progress import COMMITTING, Progress
from importer.report.report import Report
from importer.report.wording import printable
from importer.service.jobs.job import Ending, QueuedJob, ending_of
from importer.service.jobs.results import explain
from importer.service.jobs.task import LINEAGE, File, Task
from importer.service.jobs.verbs import call
from importer.service.lineage.applying import LineageJob
from importer.service.service import Service

MOST_ATTEMPTS = 5
_PROGRESS_SECONDS = 0.2


class Canceled(Exception):
    pass


class Runner:
    def __init__(self, service: Service, id: str) -> None:
        self._service, self._queue, self._id = service, service.jobs, id
        self._next_progress = 0.0

    def run(self) -> None:
        """Raises only if the ending cannot be recorded; the job must then be run again, before any other."""
        try:
            ending = self._perform()
        except dbos_error.DBOSMaxStepRetriesExceeded as exhausted:
            ending = self._ending_after(exhausted.errors[-1])
        self._end(ending)

    # A dropped connection must not fail a job. A durable retry needs the database, so an outage uses up none.
    @DBOS.step(name="perform", retries_allowed=True, durable_retries=True, max_attempts=3, backoff_rate=1)
    def _perform(self) -> Ending:
        job = self._queue.start(self._id)
        if job.is_finished:  # canceled while it waited, or submitted as a failure
            return Ending(state=job.state)
        try:
            if job.state == "canceling":
                raise Canceled
            if self._queue.attempts(job.id) > MOST_ATTEMPTS:
                raise ImporterError(
                    f"its worker died {MOST_ATTEMPTS} times while running it, perhaps for want of memory"
                )
            return ending_of(self._call_verb(job))
        except CatalogError:
            raise
        except Exception as error:
            return self._ending_after(error)

    def _call_verb(self, job: QueuedJob) -> Report:
        catalog = self._service.catalog.acting_as(job.actor, self._on_progress, tally=True)
        sources = [self._open(file) for file in job.task.files]
        if job.task.verb == LINEAGE:
            report = LineageJob(catalog, self._service.lineage_inbox, job.id).perform()
        else:
            report = call(catalog, job.task, sources, job.id)
        self._save_results(job.task, report, sources)
        return report

    def _open(self, file: File) -> Source:
        origin = self._service.uploads.origin(file.upload, file.name)
        if file.format == "json":
            return JsonFile(origin)
        options = dict(file.options)
        format = None if file.format == "table" else file.format
        return Table(origin, format=format, template_text=options.pop("template", None), **options)

    def _on_progress(self, progress: Progress) -> None:
        if time.monotonic() >= self._next_progress or progress.stage == COMMITTING:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self._queue.show_progress(self._id, progress)
            if self._queue.is_canceling(self._id):
                raise Canceled

    def _save_results(self, task: Task, report: Report, sources: Sequence[Source]) -> None:
        with self._service.catalog.snapshot() as snapshot:
            model, recorded = snapshot.model, snapshot.history.get(self._id)
            counts = snapshot.history.tally(recorded) if recorded else report.tally
        errors, failures = explain(report.errors, sources, model)
        self._queue.outputs.write(
            self._id,
            report=[replace(report, problems=[]).to_dict(changes=False)],
            problems=report.problems,
            changes=self._unrecorded_changes(task, report),
            counts=[*counts, *failures],
            errors=errors,
        )

    def _unrecorded_changes(self, task: Task, report: Report) -> Iterator[Change]:
        """Those of a push or a dry run. A dry run has committed nothing, so it can still be canceled."""
        progress = Progress("saving the preview" if task.dry_run else "finishing", report.commands, 1.0)
        for change in (report.changes or ()) if task.dry_run or task.sends else ():
            self._on_progress(progress)
            yield change

    def _ending_after(self, error: Exception) -> Ending:
        """The history has the last word: an earlier attempt may have committed, or this one as its connection broke."""
        is_expected = isinstance(error, ImporterError | OSError)
        if not isinstance(error, Canceled):
            log.error("job_broke_off", job=self._id, reason=str(error), exc_info=not is_expected)
        self._queue.outputs.delete(self._id)  # they may be incomplete
        if report := self._queue.report(self._id):
            return ending_of(report)
        if isinstance(error, Canceled):
            return Ending(state="canceled")
        reason = error if is_expected else "an internal error; see the log"
        has_sent = self._queue.start(self._id).task.sends and not isinstance(error, UsageError)
        effect = "A part may have arrived, and the next push finishes it" if has_sent else "Nothing was changed"
        return Ending(state="error", message=printable(f"{effect}: {reason}"))

    @DBOS.step(name="end")
    def _end(self, ending: Ending) -> None:
        """The clean-up comes first, so that whoever sees the job end sees its cycle spoiled and its files gone."""
        task = self._queue.start(self._id).task
        if task.batch_of and ending["state"] != "done":
            self._service.catalog.spoil(task.batch_of, self._id)
        has_succeeded = ending.get("result") == "success" and not task.dry_run
        for file in task.files:
            if file.delete == "always" or (file.delete == "on-success" and has_succeeded):
                self._service.uploads.delete(file.upload)
        self._queue.end(self._id, ending, dry_run=task.dry_run)
