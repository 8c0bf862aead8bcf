"""A job as its submitter sees it."""

import json
from dataclasses import dataclass
from typing import Any, Literal, Self

import msgspec

from importer.report.progress import COMMITTING
from importer.report.report import Report, Result
from importer.report.wording import plural
from importer.service.jobs.task import Task
from importer.store import rows

State = Literal["waiting", "running", "canceling", "done", "canceled", "error"]
UNFINISHED: tuple[State, ...] = ("waiting", "running", "canceling")
TOO_LATE = "A cancel came too late to stop it."


@dataclass(frozen=True)
class QueuedJob:
    id: str
    actor: str
    """The key's name."""
    task: Task
    state: State
    """A job that is "done" has a `result` and a report. One that is "canceled" or in "error" changed nothing."""
    result: Result | None
    message: str
    """How it ended, in a sentence."""
    stage: str
    commands: int
    fraction: float
    submitted: int
    """Milliseconds since 1970."""
    started: int | None
    finished: int | None
    attempts: int

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def was_canceled_too_late(self) -> bool:
        return self.state == "done" and self.message.endswith(TOO_LATE)

    @property
    def was_overtaken(self) -> bool:
        """It was to make the changes of a dry run, which no longer holds. A feed that fails has other causes."""
        results = ["refused"] if self.task.verb == "feed" else ["refused", "failed"]
        return "expect" in self.task.options and not self.task.dry_run and self.result in results

    @property
    def activity(self) -> str:
        """Its stage, as people are told it. A dry run passes the last one too, but commits nothing."""
        return "finishing" if self.task.dry_run and self.stage == COMMITTING else self.stage

    @classmethod
    def of(cls, row: Any) -> Self:
        fields: dict[str, Any] = {name: getattr(row, name) for name in cls.__annotations__}
        fields["task"] = msgspec.json.decode(row.task, type=Task)
        return cls(**fields)

    @classmethod
    def of_history(cls, row: rows.JobRecord) -> Self:
        """Its task names the verb, the sync and the subject, and cannot be submitted again."""
        report = Report.from_dict(json.loads(row.report))
        task = Task(row.verb, [part for part in (row.sync, row.subject) if part])
        ending = (report.result, conclusion(report), "", report.commands, 1.0)
        return cls(row.uuid, row.actor, task, "done", *ending, row.started, row.started, row.finished, 1)


def conclusion(report: Report) -> str:
    totals = (sum(counts[key] for counts in report.summary.values()) for key in ("added", "updated", "removed"))
    changes = "{:,} added, {:,} updated, {:,} removed".format(*totals)
    if report.result in ("failed", "refused"):
        changes = "Nothing was changed"
    elif report.dry_run:
        changes = f"Simulated: {changes}" + (f"; plan {report.plan}" if report.plan else "")
    if not (errors := report.errors):
        return f"{changes}."
    return f"{changes}. {plural(len(errors), 'error')}{', the first' if len(errors) > 1 else ''}: {errors[0]}"
