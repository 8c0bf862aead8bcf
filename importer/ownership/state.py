"""What a sync remembers. Its rows are compressed sets of keys: a million cost about a hundred kilobytes."""

from collections.abc import Iterable
from typing import Final, Literal, NamedTuple, Self

import msgspec
from msgspec import field
from pyroaring import BitMap64

from importer.kinds import KIND_NAMES, RESOURCE_KINDS
from importer.ownership.claims import Author
from importer.ownership.databases import DatabaseName
from importer.spool import union
from importer.store.rows import Batch, Sync
from importer.store.store import Store

Edits = Literal["newest", "keep", "repair"]

# The status of a `Batch`. A sync remembers those of its running cycle, and those of the last one.
OPEN: Final = "open"
REFUSED: Final = "refused"
"""Its cycle has ended, and is kept only so that `finalize --force` can still carry it out."""
UNDONE: Final = "undone"
"""It was undone while its cycle was open."""
FINALIZED: Final = "finalized"


class SyncSettings(msgspec.Struct, frozen=True):
    on_missing: str = "remove"
    edits: Edits = "newest"
    max_share: float = 30.0
    """In percent."""
    system: str = ""
    exceptions: dict[str, str] = {}
    """Another `on_missing` for the entities of `system` whose id starts with this key and a colon."""
    precedence: int = 0
    match: bool | list[str] = False
    """Of a feed: whether it looks for its assets among those of other syncs, or the names of those syncs."""
    database: DatabaseName | None = None
    """Of a feed that reads one whole database."""
    databases: dict[str, DatabaseName] = {}
    """Of any other feed: those that it has told of, by the name that it states for their domain."""


class Peak(NamedTuple):
    """How many things of one category the sync had before this job withdrew some. The guard measures against it."""

    category: str
    size: int
    job: int


class Takeover(NamedTuple):
    """A new entity was given the resource that had its name, before the cycle could tell that the old one had gone."""

    mapping: int
    """The old entity's."""
    resource: int
    job: int


class State(msgspec.Struct):
    pk: int
    name: str
    slot: int
    """The number of its first job."""
    settings: SyncSettings = SyncSettings()
    refused_settings: SyncSettings | None = None
    """The settings of a refused finalization, which `finalize --force` then uses."""
    held: list[BitMap64] = field(default_factory=lambda: [BitMap64() for _ in KIND_NAMES])
    """By kind, the rows that it tracks: those that it lists, and those that are `absent`."""
    owned: BitMap64 = field(default_factory=BitMap64)
    """What a sync created or adopted, and so may withdraw."""
    absent: BitMap64 = field(default_factory=BitMap64)
    """Missing at its source, and kept."""
    baseline: BitMap64 = field(default_factory=BitMap64)
    """What it held after the last finalization: the guard's 100%."""
    peaks: list[Peak] = []
    takeovers: list[Takeover] = []
    renamed: BitMap64 = field(default_factory=BitMap64)
    """The resources that need an alias, as of the job `renamed_as_of`."""
    renamed_as_of: int = 0
    by_source: BitMap64 = field(default_factory=BitMap64)
    """In upserts, the relations that the record of their source last stated."""
    by_target: BitMap64 = field(default_factory=BitMap64)
    inherited: BitMap64 = field(default_factory=BitMap64)
    """Resources from before the first upsert that no upsert has listed yet."""
    enriched: BitMap64 = field(default_factory=BitMap64)
    """Assets that it only adds values to. It never owns them, and does not keep them from being withdrawn."""

    @property
    def all_held(self) -> BitMap64:
        return BitMap64.union(*self.held)

    @property
    def resources(self) -> BitMap64:
        return BitMap64.union(*(self.held[kind] for kind in RESOURCE_KINDS))

    @property
    def author(self) -> Author:
        return Author(self.slot, self.all_held - self.absent, self.owned, self.settings.precedence)

    def release(self, pks: BitMap64) -> None:
        for pks_held in (self.owned, self.absent, self.inherited, self.enriched, *self.held):
            pks_held -= pks

    @classmethod
    def of(cls, row: Sync) -> Self:
        return msgspec.msgpack.decode(row.state, type=cls, dec_hook=lambda _, data: BitMap64.deserialize(bytes(data)))

    def row(self) -> Sync:
        return Sync(self.pk, self.name, msgspec.msgpack.encode(self, enc_hook=serialized))

    def save(self, store: Store) -> None:
        # Equal sets can differ in their bytes, and a sync without changes must leave no history.
        stored = map(State.of, store.find(Sync, "pk", [self.pk]))
        if [self] != [msgspec.structs.replace(old, renamed_as_of=self.renamed_as_of) for old in stored]:
            store.replace([self.row()])


def serialized(pks: BitMap64) -> bytes:
    pks.run_optimize()
    return pks.serialize()


def listed_by(batches: Iterable[Batch]) -> BitMap64:
    return union(BitMap64.deserialize(batch.listed) for batch in batches)


def states(store: Store) -> dict[str, State]:
    return {row.name: State.of(row) for row in store.scan(Sync)}
