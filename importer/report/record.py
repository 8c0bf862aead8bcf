"""A job as the history lists it."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from importer.report.report import Result, Summary


class JobRecord(msgspec.Struct):
    """The report is stored apart, since its problems may run to megabytes."""

    number: int
    uuid: str
    verb: str
    subject: str
    """What the verb was given: files, an identifier or the job to undo."""
    sync: str | None
    actor: str
    started: int
    finished: int
    result: Result
    pruned: bool
    digest: str
    """Of its input and options, which tells a replay from other work under the same id."""
    commands: int
    errors: int
    missed_plan: bool
    """It was refused since its changes were not those of its dry run."""
    summary: Summary

    @property
    def is_kept(self) -> bool:
        return self.result in ("success", "partial")

    @property
    def has_diff(self) -> bool:
        """Whether the history has its changes. Those of a push are on the tenant."""
        return not self.pruned and self.verb != "push"

    def to_dict(self) -> dict[str, Any]:
        return {
            "job": self.uuid,
            "verb": self.verb,
            "subject": self.subject,
            "sync": self.sync,
            "actor": self.actor,
            "started": timestamp(self.started),
            "finished": timestamp(self.finished),
            "result": self.result,
            "commands": self.commands,
            "summary": self.summary,
            "errors": self.errors,
            "pruned": self.pruned,
        }


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
