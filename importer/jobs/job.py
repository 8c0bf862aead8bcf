"""A running job: what the code of a verb, such as import or sync, is handed."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol

import sqlalchemy as sa

from importer.applier.applier import Applier
from importer.applier.options import Options
from importer.applier.outcome import Outcome
from importer.clock import now
from importer.model.model import Model
from importer.readers.folder import JobInput
from importer.report.hint import Hint
from importer.report.problem import Problem, Severity
from importer.report.progress import OnProgress, Progress
from importer.report.report import Report, Summary
from importer.store.database import Database
from importer.store.store import Store

_PULSE_SECONDS = 0.1


@dataclass(frozen=True)
class JobRequest:
    """What a job was asked to do, and by whom."""

    id: str
    verb: str
    subject: str
    actor: str
    dry_run: bool = False
    sync: str | None = None
    expect: str | None = None
    """The checksum that its changes must have."""
    digest: str = ""
    """A hash of its input and options, which tells a replay from other work under the same id."""
    with_changes: bool = True
    """Whether a dry run lists its changes."""
    with_tally: bool = False
    """Whether a dry run counts them by type."""


@dataclass
class Job:
    request: JobRequest
    store: Store
    model: Model
    report: Report
    on_progress: OnProgress
    subject: str
    """As the history will show it."""
    transaction: ExitStack
    started: int = field(default_factory=now)
    outcome: Outcome = field(default_factory=Outcome)
    summary: Summary | None = None
    """Of a job whose changes are not in the catalog: a push."""
    causes: Callable[[], Iterable[str]] = tuple
    """Those of the problems with the last commands, of which the report lists only the first."""
    checkpoints: list[sa.NestedTransaction] = field(default_factory=list)
    before_commit: list[Callable[[], None]] = field(default_factory=list)
    """Called if the job is kept, once it has written its last row."""
    _progress: Progress = field(default_factory=lambda: Progress("", 0, 0.0))
    _next_pulse: float = field(default_factory=lambda: time.monotonic() + _PULSE_SECONDS)

    @property
    def is_kept(self) -> bool:
        return self.report.is_kept

    def checkpoint(self) -> None:
        """What the job has written so far stays, even if it goes on to fail or is refused by a guard."""
        self.checkpoints.append(self.transaction.enter_context(self.store.savepoint()))

    def apply(self, sources: Sequence[JobInput], unopened: Sequence[Problem], options: Options) -> None:
        """`unopened` has a problem for each input that gave no source."""
        applier = Applier(self.store, self.model, options, self.started, self._advance)
        applier.is_unreadable = bool(unopened)
        self.report.problems += [*unopened, *applier.apply(sources)]
        self.report.commands += applier.commands
        self.outcome, self.causes = applier.outcome, applier.causes
        if options.continue_on_error and not applier.is_unreadable:
            self.report.skipped += applier.skipped()
        if self.report.errors:
            self.report.result = "partial" if options.continue_on_error and not applier.is_unreadable else "failed"
        for warning in self.report.warnings if options.strict else ():
            if warning.code == "portability":
                warning.severity, self.report.result = "error", "failed"

    def refuse(self, *reasons: str, code: str = "guard", hint: Hint | None = None) -> None:
        self.report.problems += [Problem(code, reason, hint=hint) for reason in reasons]
        self.report.result = "refused"

    def warn(self, code: str, message: str, severity: Severity = "warning", hint: Hint | None = None) -> None:
        self.report.problems.append(Problem(code, message, severity, hint=hint))

    def announce(self, stage: str, fraction: float | None = None) -> None:
        fraction = self._progress.fraction if fraction is None else fraction
        self._advance(self._progress._replace(stage=stage, fraction=fraction))

    def pulse(self) -> None:
        """Repeats the last progress now and then, so that any long step can be cancelled."""
        if time.monotonic() >= self._next_pulse:
            self._advance(self._progress)

    def _advance(self, progress: Progress) -> None:
        self._progress, self._next_pulse = progress, time.monotonic() + _PULSE_SECONDS
        self.on_progress(progress)


class CatalogJobs(Protocol):
    """What feeds and the tenant's verbs need from `Catalog`, which lies above them."""

    database: Database

    @property
    def request(self) -> Callable[..., JobRequest]: ...

    def perform(self, request: JobRequest, work: Callable[[Job], None]) -> Report: ...
