"""An upsert: a cycle that lists only some records, and withdraws only from those."""

from dataclasses import dataclass, field

from pyroaring import BitMap64

from importer.applier.outcome import Outcome
from importer.kinds import ASSET, RELATION
from importer.ownership.state import State
from importer.spool import below, bitmap, chunked
from importer.store.rows import Relation
from importer.store.store import Store

RELATIONS = "relations"


@dataclass
class Upsert:
    deleted: BitMap64 = field(default_factory=BitMap64)
    """Resources that the source says are gone. The guard does not count them."""
    dropped: BitMap64 = field(default_factory=BitMap64)
    """Children that their records no longer give."""
    unknown: dict[int, set[str]] = field(default_factory=dict)
    """By resource, the keys of facts, or `RELATIONS`, that its record leaves out: they stay as they were stated."""
    is_first: bool = False
    """What the sync holds was stated in another mode, or under other keys."""
    is_reset: bool = False
    """Its keys may have other values now, so any of its resources may be taken over."""

    def begin(self, state: State) -> BitMap64:
        """Returns the resources that a new entity id may take over."""
        if self.is_first:
            state.by_source, state.by_target = BitMap64(state.held[RELATION]), BitMap64(state.held[RELATION])
        if self.is_first or self.is_reset:
            state.inherited = state.resources
        return self.deleted | self.dropped | state.absent | state.inherited

    def missing(self, store: Store, state: State, outcome: Outcome, listed: BitMap64) -> BitMap64:
        """What is to be withdrawn, once the commands are applied. A relation stays while either end states it."""
        state.inherited -= listed
        gone = self.deleted | self.dropped
        unknown = bitmap(pk for pk, keys in self.unknown.items() if RELATIONS in keys)
        restated = below((outcome.listed[ASSET] - unknown) | gone, store.first_pk)
        relations = state.absent & state.held[RELATION]
        for end, stated, now in (
            ("source", state.by_source, outcome.by_source),
            ("target", state.by_target, outcome.by_target),
        ):
            if stated:
                rows = (row for chunk in chunked(restated) for row in store.pluck(Relation, end, chunk, "pk"))
                before = stated & bitmap(pk for (pk,) in rows)
                stated -= before
                relations |= before
            stated |= now
        relations -= state.by_source | state.by_target
        return ((gone | state.absent | relations) & state.all_held) - listed
