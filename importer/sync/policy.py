"""What one call asks of a sync."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

from importer.applier.options import ListMode, check_list_mode
from importer.errors import InputError, UsageError
from importer.model.entry import STATUSES
from importer.model.model import Model
from importer.ownership.databases import DatabaseName
from importer.ownership.state import Edits, SyncSettings
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote
from importer.resolvers.selector import require_storable

DEFAULT_MAX_SHARE = SyncSettings().max_share
DELETING = ("remove", "purge")
MAX_ID_LENGTH = 50


def check_id(name: str) -> None:
    require_storable(name)
    if len(name) > MAX_ID_LENGTH:
        raise UsageError(f"a synchronization id has at most {MAX_ID_LENGTH} characters, and this has {len(name)}")


@dataclass(frozen=True)
class Policy:
    """A setting that is None stays as it was last time."""

    on_missing: str | None = None
    force: bool = False
    max_share: float | None = None
    system: str = ""
    exceptions: Mapping[str, str] = field(default_factory=dict)
    edits: Edits | None = None
    adopt: bool = False
    attributes: ListMode = "replace"
    precedence: int = 0
    match: bool | list[str] = False
    database: DatabaseName | None = None
    databases: Mapping[str, DatabaseName] = field(default_factory=dict)
    """They add to those of earlier runs."""

    def __post_init__(self) -> None:
        kind, _, status = (self.on_missing or "").partition(":")
        if self.on_missing not in (None, *DELETING, "keep") and not (kind == "status" and status):
            raise UsageError(f"on-missing is remove, purge, keep or status:NAME, not {quote(self.on_missing)}")
        if self.edits not in (None, *get_args(Edits)):
            raise UsageError(f"edits is {listing(get_args(Edits), 'or')}, not {quote(self.edits)}")
        if self.max_share is not None and not 0 <= self.max_share <= 100:
            raise UsageError(f"the guard's share is a percentage from 0 to 100, not {self.max_share}")
        check_list_mode("attributes", self.attributes)

    def settings(self, last_time: SyncSettings) -> SyncSettings:
        return SyncSettings(
            self.on_missing or last_time.on_missing,
            self.edits or last_time.edits,
            last_time.max_share if self.max_share is None else float(self.max_share),
            self.system,
            dict(self.exceptions),
            self.precedence,
            self.match,
            self.database,
            {**last_time.databases, **self.databases},
        )


def missing_status(on_missing: str, model: Model) -> int:
    """The status that `on_missing` names, or 0."""
    name = on_missing.partition(":")[2]
    try:
        return model.find(STATUSES, name).entry.pk if name else 0
    except Fault as fault:
        raise InputError(Problem(fault.code, f"on-missing: {fault.message}", hint=fault.hint)) from None
