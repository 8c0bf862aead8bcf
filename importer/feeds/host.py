"""What feeds need from the catalog above them."""

from collections.abc import Callable
from typing import Protocol

from importer.jobs.job import Job, JobRequest
from importer.report.report import Report
from importer.store.database import Database


class Host(Protocol):
    database: Database

    def request(
        self,
        verb: str,
        subject: str,
        dry_run: bool,
        job_id: str | None,
        sync: str | None = None,
        expect: str | None = None,
        given: object = None,
    ) -> JobRequest: ...

    def perform(self, request: JobRequest, work: Callable[[Job], None]) -> Report: ...
