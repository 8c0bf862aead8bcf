"""What a job's commands have listed, used and left to do. A sync reads it to decide what to withdraw."""

from dataclasses import dataclass, field

from pyroaring import BitMap64

from importer.commands.reference import Ref
from importer.kinds import KIND_NAMES, RESOURCE_KINDS
from importer.report.problem import Problem
from importer.resolvers.aliases import Aliases


@dataclass
class Outcome:
    listed: list[BitMap64] = field(default_factory=lambda: [BitMap64() for _ in KIND_NAMES])
    """By kind, the rows that a command stated. A mapping is listed also when it only identified a resource."""
    mapping_commands: BitMap64 = field(default_factory=BitMap64)
    """Mappings that a Mapping command stated."""
    used: BitMap64 = field(default_factory=BitMap64)
    """The resources whose name, and the mappings whose pair, some identifier relies on."""
    referred_to: BitMap64 = field(default_factory=BitMap64)
    """The resources that a relation, a leg or a Mapping command leads to."""
    with_sync_date: BitMap64 = field(default_factory=BitMap64)
    with_sync_action: BitMap64 = field(default_factory=BitMap64)
    """The mappings whose command gave a `lastSyncDate`, and a `syncAction`. The others get defaults."""
    by_source: BitMap64 = field(default_factory=BitMap64)
    """If the merge policy asks, the relations that a command about their source stated."""
    by_target: BitMap64 = field(default_factory=BitMap64)
    superseded: dict[int, int] = field(default_factory=dict)
    """Mappings that lost their resource to a new entity id; each with that resource, or 0 after a Mapping command."""
    aliases: Aliases = field(default_factory=Aliases)
    overruled: BitMap64 = field(default_factory=BitMap64)
    """Resources on which a three-way merge replaced someone else's value."""
    spared: list[BitMap64] = field(default_factory=lambda: [BitMap64() for _ in RESOURCE_KINDS])
    """By kind, the resources that a REMOVE did not delete, since they carry other people's work."""
    receipted: BitMap64 = field(default_factory=BitMap64)
    """The assets whose commands were given a receipt."""
    displaced: dict[int, Problem] = field(default_factory=dict)
    """Resources that are in the way, and that the job is yet to remove; the problem if it does not."""
    assumed: dict[int, tuple[int | None, Ref]] = field(default_factory=dict)
    """Stand-ins for resources that a validation assumes to exist, with their kind and identifier."""
    assumed_subjects: set[int] = field(default_factory=set)
    """Those of them that a command is about, without saying enough to create them."""

    @property
    def stand_ins(self) -> BitMap64:
        """Those of `assumed` that no command went on to create."""
        stated = BitMap64.union(*(self.listed[kind] for kind in RESOURCE_KINDS)) - BitMap64(self.assumed_subjects)
        return BitMap64(self.assumed) - stated
