"""What lies downstream of the assets that a job removes."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice

from pyroaring import BitMap64

from importer.lineage.hops import Hops
from importer.lineage.types import LineageTypes
from importer.lineage.walk import by_name, named, walk
from importer.model.model import Model
from importer.report.impact import Impact, Removal
from importer.spool import chunked
from importer.store.store import Store

MOST_REMOVALS = 20
MOST_NAMED = 10
MOST_WALKED = 10_000
"""Downstream of each removal."""
_CHUNK = 10_000


def impact_of(store: Store, model: Model, removed: BitMap64) -> Impact | None:
    """`store` still holds the `removed` resources. None if nothing downstream of them stays.

    One hop from each tells which of them matter most, and only a few are then followed further.
    """
    types = LineageTypes(model)
    feeding = BitMap64()

    def ranked() -> Iterator[tuple[bool, bool, int, int]]:
        for chunk in chunked(removed, _CHUNK):
            hops = Hops(store, types, "downstream")  # anew for each chunk, so that memory stays flat
            for asset, neighbours in hops.of(chunk).items():
                goes_with_table = any(table in removed for table in hops.links.wholes(asset))
                if goes_with_table and set(neighbours.values()) == {"table"}:
                    continue  # its table's entry says it all
                if staying := sum(far not in removed for far in neighbours):
                    feeding.add(asset)
                yield not staying, goes_with_table, -staying, asset

    chosen = [asset for *_, asset in nsmallest(MOST_REMOVALS, ranked())]
    if not feeding:
        return None
    hops = Hops(store, types, "downstream")
    removals = [removal for asset in chosen if (removal := _removal(store, model, hops, asset, removed))]
    removals.sort(key=lambda removal: (-removal.count, by_name(removal.asset)))
    return Impact(removals, more=len(feeding - BitMap64(chosen)))


def _removal(store: Store, model: Model, hops: Hops, asset: int, removed: BitMap64) -> Removal | None:
    reach = walk(hops, asset, limit=MOST_WALKED)
    staying = [pk for pk in reach.depths if pk not in removed]
    if not staying and not reach.more:
        return None
    nearest = list(islice(staying, MOST_NAMED))
    assets = named(store, model, [asset, *nearest])
    nearest.sort(key=lambda pk: (reach.depths[pk], by_name(assets[pk])))
    return Removal(assets[asset], [assets[pk] for pk in nearest], len(staying), complete=not reach.more)
