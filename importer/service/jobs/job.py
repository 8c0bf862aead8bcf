"""A job as its submitter sees it."""

from dataclasses import dataclass
from typing import Any, Literal, Required, Self, TypedDict

import msgspec

from importer.report.progress import COMMITTING, Progress
from importer.report.record import JobRecord
from importer.report.report import Report, Result, totals
from importer.report.wording import listing, plural, printable
from importer.service.jobs.task import REMOTE_VERBS, Task

State = Literal["waiting", "running", "canceling", "done", "canceled", "error"]
UNFINISHED: tuple[State, ...] = ("waiting", "running", "canceling")
NO_PROGRESS = Progress("", 0, 0.0)


class Ending(TypedDict, total=False):
    """How a job ended. DBOS stores it between steps, so it is plain data that any release can read."""

    state: Required[State]
    result: Result
    message: str


@dataclass(frozen=True)
class QueuedJob:
    id: str
    actor: str
    """The key's name."""
    task: Task
    state: State
    """A job that is "done" has a `result` and a report. One that is "canceled" or in "error" changed nothing."""
    submitted: int
    """Milliseconds since 1970."""
    started: int | None
    finished: int | None
    result: Result | None = None
    message: str = ""
    """How it ended, in a sentence."""
    canceled_too_late: bool = False
    progress: Progress = NO_PROGRESS
    """How far it has come, or came before it was stopped."""

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def is_cancelable(self) -> bool:
        """A canceled job has changed nothing, which a push that has begun cannot promise."""
        return self.state == "waiting" or (self.state == "running" and not self.task.sends)

    @property
    def was_overtaken(self) -> bool:
        """Whether it applied a preview that had gone stale. A failure may be another system's fault."""
        results = ["refused"] if self.task.verb in REMOTE_VERBS else ["refused", "failed"]
        return "expect" in self.task.options and not self.task.dry_run and self.result in results

    @property
    def activity(self) -> str:
        """What it is doing, as people are told it. A dry run passes the last stage too, but commits nothing."""
        stage = "" if self.is_finished else self.progress.stage
        return "finishing" if self.task.dry_run and stage == COMMITTING else stage

    @classmethod
    def of(cls, row: Any, progress: Progress = NO_PROGRESS) -> Self:
        columns = {name: value for name, value in row._mapping.items() if name not in ("number", "verb", "task")}
        return cls(task=msgspec.json.decode(row.task, type=Task), progress=progress, **columns)

    @classmethod
    def of_history(cls, row: JobRecord, report: Report) -> Self:
        """Its task names the verb, the sync and the subject, and cannot be submitted again."""
        task = Task(row.verb, [part for part in (row.sync, row.subject) if part])
        ending = ending_of(report)
        return cls(
            row.uuid, row.actor, task, submitted=row.started, started=row.started, finished=row.finished, **ending
        )


def ending_of(report: Report) -> Ending:
    message = ", ".join(f"{count:,} {action}" for action, count in totals(report.summary).items())
    if report.result in ("failed", "refused"):
        message = "Nothing was changed"
    elif report.dry_run:
        message = f"Simulated: {message}" + (f"; plan {report.plan}" if report.plan else "")
    message += "."
    if report.requires and report.is_kept:
        message += f" Assumed to exist: {listing((one['description'] for one in report.requires), most=20)}."
    if errors := report.errors:
        message += f" {plural(report.error_count, 'error')}{', the first' if len(errors) > 1 else ''}: {errors[0]}"
    return Ending(state="done", result=report.result, message=printable(message))
