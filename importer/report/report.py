"""What a job did, or would do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import msgspec

from importer.kinds import KIND_NAMES
from importer.report.change import ACTIONS, Change
from importer.report.hint import Remedy
from importer.report.impact import Impact
from importer.report.ledger import count_of
from importer.report.problem import Problem

Result = Literal["success", "partial", "failed", "refused"]
Summary = dict[str, dict[str, int]]

COUNTERS = ("added", "updated", "removed", "unchanged")
_EXIT_CODES = {"success": 0, "partial": 1, "failed": 1, "refused": 3}


def empty_summary() -> Summary:
    return {kind: dict.fromkeys(COUNTERS, 0) for kind in KIND_NAMES}


def totals(summary: Summary) -> dict[str, int]:
    """How many things of any kind were added, updated and removed."""
    return {action: sum(counts[action] for counts in summary.values()) for action in ACTIONS}


def change_count(summary: Summary) -> int:
    return sum(totals(summary).values())


class Count(NamedTuple):
    """A line of Collibra's import summary."""

    resource_type: str
    counter: str
    """added, updated, removed or failed."""
    number: int
    category_id: str = ""
    category_name: str = ""


@dataclass
class Report:
    job: str
    result: Result = "success"
    dry_run: bool = False
    commands: int = 0
    summary: Summary = field(default_factory=empty_summary)
    problems: list[Problem] = field(default_factory=list)
    """The first of each severity. An entry with `unlisted` counts the others of its code."""
    changes: Iterable[Change] | None = None
    """The changes of a dry run. They are kept on disk, and can be read more than once."""
    requires: list[dict[str, Any]] | None = None
    """What `assume_existing` took as given. An import or a write that succeeds creates it."""
    model: dict[str, dict[str, int]] | None = None
    """How many entries of each section of the operating model were added, updated or removed."""
    plan: str | None = None
    """The checksum of `changes`, for `expect`."""
    replayed: bool = False
    """The job had been done under its id, and this is its stored report."""
    tally: list[Count] = field(default_factory=list)
    """A dry run's changes by type, if they were asked for."""
    impact: Impact | None = None
    """Of a dry run that removes assets or marks them as missing: those downstream of them that stay, if any."""
    skipped: list[dict[str, str]] = field(default_factory=list)
    """What `continue_on_error` left out: each `file` with its `commands` and a table's `rows`, such as "3,7-9"."""

    @property
    def is_kept(self) -> bool:
        """Whether the job's changes stand or, in a dry run, would."""
        return self.result in ("success", "partial")

    @property
    def is_possible(self) -> bool:
        """Whether it is kept, or only a guard stops it and force would carry it out."""
        return self.is_kept or self.is_remedied_by("force")

    @property
    def ok(self) -> bool:
        return self.result == "success"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.result]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "warning"]

    @property
    def error_count(self) -> int:
        """With those that are not listed."""
        return count_of(self.errors)

    @property
    def warning_count(self) -> int:
        return count_of(self.warnings)

    @property
    def has_changes(self) -> bool:
        """Whether the job changed something or, in a dry run, would."""
        all_counts = [*self.summary.values(), *(self.model or {}).values()]
        return any(counts.get(action) for counts in all_counts for action in ACTIONS) or any(self.changes or ())

    def fail_on_warnings(self) -> None:
        """Make a dry run's warnings errors. It then has no plan to approve."""
        for warning in self.warnings:
            warning.severity, self.plan = "error", None
            self.result = "failed" if self.is_kept else self.result

    def raise_for_errors(self) -> Self:
        """Raise `JobFailed` unless the result is a success."""
        from importer.errors import JobFailed  # which is made of problems, and so lies above this package

        if not self.ok:
            raise JobFailed(self)
        return self

    def is_remedied_by(self, remedy: Remedy) -> bool:
        """Whether the job was stopped, and this would get past all that stopped it."""
        stops = [error for error in self.errors if self.result == "failed" or error.code in ("guard", "plan")]
        return bool(stops) and all(error.hint and error.hint.remedy == remedy for error in stops if not error.unlisted)

    def to_dict(self, *, changes: bool = True) -> dict[str, Any]:
        """The report as `--json` prints it."""
        data: dict[str, Any] = {
            "job": self.job,
            "result": self.result,
            "dryRun": self.dry_run,
            "commands": self.commands,
            "summary": self.summary,
            "problems": [problem.to_dict() for problem in self.problems],
        }
        extra = {"replayed": self.replayed or None, "plan": self.plan, "requires": self.requires, "model": self.model}
        extra["impact"] = msgspec.to_builtins(self.impact)
        extra["skipped"] = self.skipped or None
        data |= {key: value for key, value in extra.items() if value is not None}
        if changes and self.changes is not None:
            data["changes"] = [change.to_dict() for change in self.changes]
        return data

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        problems = list(map(Problem.from_dict, data["problems"]))
        return cls(
            data["job"], data["result"], data["dryRun"], data["commands"], data["summary"], problems,
            model=data.get("model"), plan=data.get("plan"), requires=data.get("requires"),
            impact=msgspec.convert(data.get("impact"), Impact | None),
            skipped=data.get("skipped", []),
        )  # fmt: skip
