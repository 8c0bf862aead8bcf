"""What a finalization does with missing resources, and how much it may take."""

from dataclasses import dataclass

from importer.errors import InputError, UsageError
from importer.model.entry import STATUSES
from importer.model.model import Model
from importer.report.problem import Fault, Problem
from importer.report.wording import quote

DEFAULT_MAX_SHARE = 30.0


@dataclass(frozen=True)
class Policy:
    on_missing: str = "remove"
    force: bool = False
    max_share: float = DEFAULT_MAX_SHARE
    """In percent."""

    def __post_init__(self) -> None:
        kind, _, status = self.on_missing.partition(":")
        if self.on_missing not in ("remove", "keep") and not (kind == "status" and status):
            raise UsageError(f"on-missing is remove, keep or status:NAME, not {quote(self.on_missing)}")
        if not 0 <= self.max_share <= 100:
            raise UsageError(f"the guard's share is a percentage from 0 to 100, not {self.max_share}")

    def status(self, model: Model) -> int:
        """The status for missing assets, or 0."""
        name = self.on_missing.partition(":")[2]
        try:
            return model.find(STATUSES, name).entry.pk if name else 0
        except Fault as fault:
            raise InputError(Problem(fault.code, f"on-missing: {fault.message}")) from None
