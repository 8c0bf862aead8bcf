"""What a sync remembers. Its rows are compressed sets of keys: a million cost about a hundred kilobytes."""

from dataclasses import dataclass, field
from typing import Literal, Self

import msgspec
from pyroaring import BitMap64

from importer.kinds import KIND_NAMES, RESOURCE_KINDS
from importer.store.rows import Sync
from importer.store.store import Store

Cycle = Literal["none", "open", "refused"]


@dataclass
class State:
    pk: int
    name: str
    slot: int
    """The number of its first job: small enough to be part of its claims' keys."""
    cycle: Cycle = "none"
    """A refused cycle has ended, and is kept only so that `finalize --force` can still carry it out."""
    batches: int = 0
    listed: BitMap64 = field(default_factory=BitMap64)
    """What this cycle has stated."""
    owned: BitMap64 = field(default_factory=BitMap64)
    """What a sync created or adopted, and so may withdraw."""
    absent: BitMap64 = field(default_factory=BitMap64)
    """Missing at the last finalization, and kept."""
    baseline: BitMap64 = field(default_factory=BitMap64)
    """What it held after the last finalization: the guard's 100%."""
    by_source: BitMap64 = field(default_factory=BitMap64)
    """In upserts, the relations that the record of their source last stated."""
    by_target: BitMap64 = field(default_factory=BitMap64)
    inherited: BitMap64 = field(default_factory=BitMap64)
    """Resources from before the first upsert that none has listed."""
    held: list[BitMap64] = field(default_factory=lambda: [BitMap64() for _ in KIND_NAMES])
    """By kind, all that it has stated and not let go."""

    @property
    def all_held(self) -> BitMap64:
        return BitMap64.union(*self.held)

    @property
    def resources(self) -> BitMap64:
        return BitMap64.union(*(self.held[kind] for kind in RESOURCE_KINDS))

    def end_cycle(self) -> None:
        self.cycle, self.batches, self.listed = "none", 0, BitMap64()

    def release(self, pks: BitMap64) -> None:
        for pks_held in (self.owned, self.absent, self.inherited, *self.held):
            pks_held -= pks

    @classmethod
    def of(cls, row: Sync) -> Self:
        slot, cycle, batches, sets = msgspec.msgpack.decode(row.state, type=tuple[int, Cycle, int, list[bytes]])
        listed, owned, absent, baseline, by_source, by_target, inherited, *held = map(BitMap64.deserialize, sets)
        return cls(
            row.pk,
            row.name,
            slot,
            cycle,
            batches,
            listed,
            owned,
            absent,
            baseline,
            by_source,
            by_target,
            inherited,
            held,
        )

    def save(self, store: Store) -> None:
        # Equal sets can differ in their bytes, and a night without changes must leave no history.
        if [self] != [State.of(row) for row in store.find(Sync, "pk", [self.pk])]:
            sets = [self.listed, self.owned, self.absent, self.baseline, self.by_source, self.by_target, self.inherited]
            sets += self.held
            for pks in sets:
                pks.run_optimize()
            state = msgspec.msgpack.encode((self.slot, self.cycle, self.batches, [pks.serialize() for pks in sets]))
            store.replace([Sync(self.pk, self.name, state)])


def load(store: Store, name: str) -> tuple[State, list[State]]:
    """A sync, new if need be, and all the others."""
    states = {row.name: State.of(row) for row in store.scan(Sync)}
    return states.pop(name, None) or State(next(store.pks), name, slot=store.job), list(states.values())
