"""A job as the pages title and list it, whether it comes from the queue or from the catalog's history."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from importer.model.model import UUID
from importer.paging import Page
from importer.report.record import JobRecord
from importer.report.report import Summary, totals
from importer.service.jobs.job import QueuedJob
from importer.snapshot.snapshot import Snapshot

_VERBS = {
    "run": "Import",
    "batch": "Batch of sync",
    "finalize": "Finalize sync",
    "end_spoiled_cycle": "Finalize sync",
    "forget": "Forget sync",
    "delete_resource": "Delete",
    "pull": "Pull from the tenant",
    "push": "Push to the tenant",
    "lineage": "OpenLineage events",
    "model load": "Load model",
    "revert edits": "Take the values of sync",
    "revert_edits": "Take the values of sync",
}
_OF_A_SYNC = ("sync", "finalize", "end_spoiled_cycle", "forget", "feed", "revert_edits")
_OF_RESOURCES = ("add", "change", "delete", "delete_resource", "merge", "revert edits", "revert_edits")
MODEL = "Operating model"
OUTCOMES = {
    "waiting": ("Waiting", ""),
    "running": ("Running", "info"),
    "canceling": ("Canceling", "warn"),
    "canceled": ("Canceled", ""),
    "error": ("Broke off", "bad"),
    "success": ("Done", "good"),
    "partial": ("Partial", "warn"),
    "failed": ("Failed", "bad"),
    "refused": ("Refused", "bad"),
}


@dataclass(frozen=True)
class Heading:
    id: str
    verb: str
    sync: str | None
    subject: str
    actor: str
    when: int
    outcome: str
    """A result or, without one, a state."""
    is_preview: bool = False
    summary: Summary | None = None
    record: JobRecord | None = None
    """Its entry in the history, if that has its changes."""
    undone_by: str | None = None

    @classmethod
    def of_history(cls, job: JobRecord) -> Self:
        known = job.uuid, job.verb, job.sync, job.subject, job.actor, job.finished, job.result
        return cls(*known, summary=job.summary, record=job if job.has_diff else None)

    @classmethod
    def of_queue(cls, job: QueuedJob) -> Self:
        task = job.task
        texts = [argument for argument in task.arguments if isinstance(argument, str)]
        sync = texts.pop(0) if task.verb in _OF_A_SYNC and texts else None
        verb = "batch" if task.options.get("batch") else task.verb
        subject = ", ".join([file.name for file in task.files] or texts or [task.options.get("id") or ""])
        when = job.finished or job.submitted
        return cls(job.id, verb, sync, subject, job.actor, when, job.result or job.state, task.dry_run)

    @property
    def title(self) -> str:
        verb = _VERBS.get(self.verb) or self.verb.replace("_", " ").capitalize()
        return f"{verb} {self.sync}" if self.sync else verb

    @property
    def badge(self) -> tuple[str, str]:
        if (self.verb, self.outcome) == ("feed", "partial") and not self.undone_by:
            return "Not pushed", "bad"
        return ("Undone", "") if self.undone_by else OUTCOMES[self.outcome]

    @property
    def totals(self) -> dict[str, int]:
        """How many things it added, updated and removed. Zeros are left out."""
        return {action: total for action, total in totals(self.summary or {}).items() if total}

    def with_model(self, counts: dict[str, int]) -> Self:
        """A report's summary leaves out the model entries that are among its changes."""
        return replace(self, summary=(self.summary or {}) | {MODEL: counts}) if any(counts.values()) else self


def of_history(snapshot: Snapshot, jobs: Page[JobRecord]) -> Page[Heading]:
    return jobs.with_items(up_to_date(snapshot, map(Heading.of_history, jobs.items)))


def up_to_date(snapshot: Snapshot, headings: Iterable[Heading]) -> list[Heading]:
    """With what the catalog knows of each job: whether it stands undone, its model changes, and its subject's name."""
    undone, found = snapshot.history.undone(), []
    for heading in headings:
        if heading.summary and heading.record:
            heading = heading.with_model(snapshot.history.model_changes(heading.record))
        found.append(replace(heading, undone_by=undone.get(heading.id), subject=_subject(snapshot, heading)))
    return found


def _subject(snapshot: Snapshot, heading: Heading) -> str:
    ids = [match[0].lower() for match in UUID.finditer(heading.subject)] if heading.verb in _OF_RESOURCES else []
    names = {id: one.name for id, one in snapshot.resources.last_known(ids).items()}
    return " into ".join(names[id] for id in ids) if ids and all(map(names.get, ids)) else heading.subject
