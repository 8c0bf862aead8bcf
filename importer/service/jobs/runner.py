"""Running one job. A worker may die at any line, and another then starts from the top."""

import json
import tempfile
import time
from dataclasses import replace

from importer.catalog import Catalog
from importer.errors import CatalogError, ImporterError, InputError
from importer.log import log
from importer.readers.json_file import JsonFile
from importer.readers.origin import Origin
from importer.readers.source import Source
from importer.report.progress import Progress
from importer.report.report import Report
from importer.report.wording import printable
from importer.service.jobs.job import UNFINISHED, Job, conclusion
from importer.service.jobs.task import File
from importer.service.jobs.verbs import VERBS
from importer.service.service import Service
from importer.service.state.database import now

MOST_ATTEMPTS = 5
_PROGRESS_SECONDS = 0.2


class Canceled(Exception):
    pass


class Runner:
    def __init__(self, service: Service, id: str) -> None:
        self._service, self._queue, self._id = service, service.jobs, id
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
        elif job.state == "canceled":
            self._abandon(job)

    def _perform(self, job: Job) -> Report:
        if job.state == "canceling":
            raise Canceled
        if job.attempts >= MOST_ATTEMPTS:
            raise CatalogError(f"its worker died {MOST_ATTEMPTS} times while running it, perhaps for want of memory")
        task = job.task
        catalog = Catalog(self._service.url, actor=job.actor, on_progress=self._on_progress)
        try:
            sources = [self._open(file) for file in task.files]
        except InputError as error:
            self._abandon(job)
            return Report(job.id, "failed", task.dry_run, problems=error.problems)
        return VERBS[task.verb](catalog, *task.arguments, *sources, **task.options, dry_run=task.dry_run, job_id=job.id)

    def _open(self, file: File) -> Source:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self._service.uploads.read(file.upload))
            origin = Origin.of_temporary(copy, file.name)
        return JsonFile(origin)

    def _on_progress(self, progress: Progress) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            if not self._queue.update(self._id, "running", **progress._asdict()):
                raise Canceled

    def _finish(self, job: Job, report: Report) -> None:
        outputs = self._queue.outputs
        outputs.write(job.id, "changes", report.changes or ())
        outputs.write(job.id, "problems", report.problems)
        outputs.write(job.id, "report", [replace(report, problems=[]).to_dict(changes=False)])
        self._release_files(job, succeeded=report.ok and not report.dry_run)
        ending = {"result": report.result, "message": printable(conclusion(report)), "commands": report.commands}
        self._queue.update(job.id, *UNFINISHED, state="done", stage="", fraction=1.0, finished=now(), **ending)

    def _end_badly(self, job: Job, error: Exception) -> None:
        # An earlier attempt may have committed, or this one just as its connection broke.
        if recorded := self._queue.recorded(job.id):
            self._finish(job, Report.from_dict(json.loads(recorded.report)))
            return
        self._abandon(job)
        if isinstance(error, Canceled):
            self._queue.update(job.id, *UNFINISHED, state="canceled", stage="", finished=now())
            return
        is_expected = isinstance(error, ImporterError | OSError)
        log.error("job_broke_off", job=job.id, reason=str(error), exc_info=not is_expected)
        message = printable(f"Nothing was changed: {error if is_expected else 'an internal error; see the log'}")
        self._queue.update(job.id, *UNFINISHED, state="error", message=message, stage="", finished=now())

    def _abandon(self, job: Job) -> None:
        if sync := job.task.batch_of:
            self._service.catalog.spoil(sync, job.id)
        self._release_files(job, succeeded=False)

    def _release_files(self, job: Job, *, succeeded: bool) -> None:
        for file in job.task.files:
            if file.delete == "always" or (file.delete == "on-success" and succeeded):
                self._service.uploads.delete(file.upload)
