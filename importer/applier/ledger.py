"""What a job's commands have been about so far, at a bit or so for each row."""

from dataclasses import dataclass, field

from pyroaring import BitMap64

from importer.commands.reference import Ref
from importer.kinds import KIND_NAMES
from importer.report.problem import Problem


@dataclass
class Ledger:
    listed: list[BitMap64] = field(default_factory=lambda: [BitMap64() for _ in KIND_NAMES])
    """By kind, the rows that a command stated. A mapping is listed also when it only identified a resource."""
    given_status: BitMap64 = field(default_factory=BitMap64)
    mapping_commands: BitMap64 = field(default_factory=BitMap64)
    """Mappings that a Mapping command stated."""
    dated: BitMap64 = field(default_factory=BitMap64)
    """Mappings that were given a `lastSyncDate`."""
    labelled: BitMap64 = field(default_factory=BitMap64)
    """Mappings that were given a `syncAction`."""
    by_source: BitMap64 = field(default_factory=BitMap64)
    """In a sync, the relations that a command about their source stated."""
    by_target: BitMap64 = field(default_factory=BitMap64)
    superseded: BitMap64 = field(default_factory=BitMap64)
    """Mappings whose resource a new pair has taken over."""
    displaced: dict[int, Problem] = field(default_factory=dict)
    """Resources that are in the way, and that the sync is to remove; the problem if it does not."""
    assumed: dict[int, tuple[int | None, Ref]] = field(default_factory=dict)
    """Stand-ins for resources that are taken as given, with their kind and identifier."""
    assumed_subjects: set[int] = field(default_factory=set)
    """Those of them that a command is about, without saying enough to create them."""
