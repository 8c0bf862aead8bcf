"""What a finalization does with missing resources, and how much it may take."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pyroaring import BitMap64

from importer.errors import InputError, UsageError
from importer.model.entry import STATUSES
from importer.model.model import Model
from importer.report.problem import Fault, Problem
from importer.report.wording import quote
from importer.spool import chunked
from importer.store import rows
from importer.store.store import Store

DEFAULT_MAX_SHARE = 30.0


@dataclass(frozen=True)
class Policy:
    on_missing: str = "remove"
    force: bool = False
    max_share: float = DEFAULT_MAX_SHARE
    """In percent."""
    system: str = ""
    exceptions: Mapping[str, str] = field(default_factory=dict)
    """Another `on_missing` for the entities of `system` whose id starts with this key and a colon."""

    def __post_init__(self) -> None:
        kind, _, status = self.on_missing.partition(":")
        if self.on_missing not in ("remove", "keep") and not (kind == "status" and status):
            raise UsageError(f"on-missing is remove, keep or status:NAME, not {quote(self.on_missing)}")
        if not 0 <= self.max_share <= 100:
            raise UsageError(f"the guard's share is a percentage from 0 to 100, not {self.max_share}")

    @property
    def may_remove(self) -> bool:
        return "remove" in (self.on_missing, *self.exceptions.values())

    def split(self, store: Store, resources: BitMap64) -> dict[str, BitMap64]:
        """Resources by their `on_missing`."""
        groups = {on_missing: BitMap64() for on_missing in (self.on_missing, *self.exceptions.values())}
        for chunk in chunked(resources if self.exceptions else ()):
            keys = [(pk, self.system) for pk in chunk]
            for pk, entity in store.pluck(rows.Mapping, "resource system", keys, "resource entity"):
                groups[self.exceptions.get(entity.partition(":")[0], self.on_missing)].add(pk)
        groups[self.on_missing] |= resources - BitMap64.union(BitMap64(), *groups.values())
        return groups

    def status(self, model: Model) -> int:
        """The status for missing assets, or 0."""
        name = self.on_missing.partition(":")[2]
        try:
            return model.find(STATUSES, name).entry.pk if name else 0
        except Fault as fault:
            raise InputError(Problem(fault.code, f"on-missing: {fault.message}")) from None
