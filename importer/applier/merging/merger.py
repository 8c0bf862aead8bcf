"""The questions that the steps ask of a merge policy. This base class answers for `Overwrite`."""

from pyroaring import BitMap64

from importer.applier.merging.claim_tracker import ClaimTracker
from importer.applier.merging.repeats import Repeats
from importer.applier.options import Overwrite, ThreeWay
from importer.applier.problems.collector import Problems
from importer.commands.command import ResourceCommand
from importer.model import facts
from importer.ownership.claims import Values
from importer.report.problem import Problem
from importer.store.rows import Mapping, Resource


class Merger:
    """Decides whether a stated value replaces a stored one, during one pass over a file. By default it does."""

    claims: ClaimTracker | None = None

    def __init__(self, policy: Overwrite | ThreeWay, problems: Problems) -> None:
        self.repeats = Repeats(problems.warn)
        self.replaces_relations = self.replaces_legs = isinstance(policy, Overwrite) and policy.relations == "replace"
        self.records_ends = False
        self.needs_preparing = BitMap64()
        self.has_all_commands = False
        """Set once the file has been read, and its waiting commands have had every ordinary chance."""
        self._adds_attributes = policy.attributes == "add"

    def look_ahead(self, *, mappings: bool) -> None:
        """The cache now holds the next chunk's rows. `mappings` says whether that has Mapping commands."""

    def prepare(self, resource: Resource, command: ResourceCommand, name: str) -> None:
        """Called first, for a resource that `needs_preparing`. It may raise a `Fault`."""

    def accepts(self, resource: Resource, key: str, stored: object, given: object) -> bool:
        """Whether a single value gives way to another."""
        return True

    def merged(self, resource: Resource, key: str, stored: list[str], given: list[str], *, adds: bool) -> list[str]:
        """The values under a key of the facts. Commands of one file pool theirs."""
        return given + stored if adds or resource.pk in self.repeats.stated(key) else given

    def adds(self, key: str) -> bool:
        """Whether stated values join the stored ones under this key, instead of replacing them."""
        return key[0] == facts.ATTRIBUTE and self._adds_attributes

    def accepts_on_mapping(self, mapping: Mapping, key: str, stored: object, given: object) -> bool:
        return True

    def record_mapping(self, mapping: Mapping, had: Values, given: Values, number: int) -> None:
        """Called last, for a Mapping command."""

    def is_abandoned(self, pk: int, kind: int) -> bool:
        """Whether a sync's row is no longer listed, so that a new entity may take its place."""
        return False

    def displace(self, pk: int, kind: int, problem: Problem) -> bool:
        """Whether a resource that is in the way is about to be removed. If it stays, the job fails with `problem`."""
        return False

    def temporary_name(self, resource: Resource) -> str | None:
        """A name to move it to, if a later job is to remove it and its own name is needed now."""
        return None

    def flush(self) -> None:
        """Called when the writer has written a chunk."""
        self.repeats.compact()

    def spared(self, resources: BitMap64) -> BitMap64:
        """Which of these resources a REMOVE command must not delete."""
        return BitMap64()

    def spared_mappings(self, mappings: BitMap64) -> BitMap64:
        return BitMap64()
