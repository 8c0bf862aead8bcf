"""Jobs whose report a request waits for.

The queue's polling and checkpoints take far longer than a small write. So while no job is ahead, the serving process
does the job itself. Whatever it cannot finish quickly is rolled back, and queued under the same id.
"""

import asyncio
import io
import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from msgspec.structs import replace

from importer import log
from importer.clock import now
from importer.errors import CatalogError, ImporterError
from importer.readers.json_file import JsonFile
from importer.readers.origin import Origin
from importer.report.progress import COMMITTING, WAITING, Progress
from importer.report.report import Report
from importer.service.errors import Refusal
from importer.service.jobs.job import ending_of
from importer.service.jobs.task import File, Task
from importer.service.jobs.verbs import call
from importer.service.service import Service

PATIENCE_SECONDS = 300
MOST_CPU_SECONDS = 0.5
"""How long a job may compete with requests for the serving process's GIL."""
MOST_BYTES = 2**20
_POLL_SECONDS = 0.02
_FILE_NAME = "request"


class _ForTheWorker(ImporterError):
    """The job is too large for the serving process, or has to wait."""


async def perform(service: Service, actor: str, task: Task, commands: Sequence[Any] | None = None) -> Report:
    """Does a job after those accepted before it, exactly once. The verb gets `commands` as its last argument.

    Refuses with 503 if the job has changed nothing and never will, and with 504 if that cannot be told.
    """
    write = _Write(service, actor, task, commands)
    try:
        async with service.write_turn:  # so that requests wait here without a thread, and not at the catalog's lock
            report = await run_in_threadpool(write.perform_or_submit)
        return report or await write.wait()
    except asyncio.CancelledError:  # the server is stopping, and answers with an error
        write.abandon()
        raise


def with_commands(service: Service, task: Task, commands: Sequence[Any]) -> Task:
    """For the queue: the task, with the commands as its file."""
    upload = service.uploads.add(_as_file(commands), _FILE_NAME)
    return replace(task, files=[File(upload.id, upload.name, delete="always")])


def _as_file(commands: Sequence[Any]) -> io.BytesIO:
    return io.BytesIO(json.dumps(commands).encode())


class _Write:
    def __init__(self, service: Service, actor: str, task: Task, commands: Sequence[Any] | None) -> None:
        self._service, self._queue = service, service.jobs
        self._id, self._actor, self._task, self._commands = str(uuid.uuid4()), actor, task, commands
        self._is_abandoned = False

    def perform_or_submit(self) -> Report | None:
        if self._queue.is_idle():
            # If a commit broke off and yet succeeded, the worker finds the id in the history.
            with suppress(ImporterError):
                return self._perform_here()
        task = self._task if self._commands is None else with_commands(self._service, self._task, self._commands)
        try:
            self._queue.submit(self._actor, task, id=self._id)
        except CatalogError as error:
            raise self._outcome_unknown(error) from None
        if self._is_abandoned:  # before there was a job to cancel
            self.abandon()
        return None

    def _perform_here(self) -> Report:
        started, cpu_limit = now(), time.thread_time() + MOST_CPU_SECONDS

        def on_progress(progress: Progress) -> None:
            is_too_long = time.thread_time() > cpu_limit and progress.stage != COMMITTING
            if is_too_long or progress.stage == WAITING or self._is_abandoned:
                raise _ForTheWorker

        sources = [] if self._commands is None else [JsonFile(Origin.of_stream(_as_file(self._commands), _FILE_NAME))]
        if any(source.origin.size > MOST_BYTES for source in sources):
            raise _ForTheWorker
        report = call(self._service.catalog.acting_as(self._actor, on_progress), self._task, sources, self._id)
        with suppress(CatalogError):  # it is done, and the history has it
            self._queue.add_ended(self._id, self._actor, self._task, started, ending_of(report))
        return report

    async def wait(self) -> Report:
        """It outlasts a database that is away, since the job does."""
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            await asyncio.sleep(min(_POLL_SECONDS + waited / 10, 1))
            try:
                if report := await run_in_threadpool(self._report_if_ended, waited > PATIENCE_SECONDS):
                    return report
            except CatalogError as error:
                if waited > PATIENCE_SECONDS:
                    raise self._outcome_unknown(error) from None

    def _report_if_ended(self, is_overdue: bool) -> Report | None:
        if is_overdue:
            self._queue.cancel(self._id, f"Its turn had not come after {PATIENCE_SECONDS} seconds.", only_waiting=True)
        job = self._queue.get(self._id)
        if job and job.is_finished:
            if report := self._queue.report(self._id):
                return report
            raise Refusal(503, "unavailable", job.message)
        if is_overdue and not self._service.worker_lock.is_held():
            raise self._outcome_unknown("its worker has died, perhaps after committing")
        return None

    def abandon(self) -> None:
        self._is_abandoned = True
        self._queue.cancel(self._id, "Its server was stopped.")

    def _outcome_unknown(self, reason: object) -> Refusal:
        log.error("outcome_unknown", job=self._id, reason=str(reason))
        advice = f"before you repeat it, ask GET /rest/2.0/jobs/{self._id}"
        return Refusal(504, "outcome-unknown", f"this write may have been made, or may yet be; {advice}")
