"""A job as the history lists it."""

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
