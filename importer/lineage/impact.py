"""What lies downstream of the assets that a job removes, or marks as missing."""

from collections.abc import Iterator
from heapq import nsmallest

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


def impact_of(store: Store, model: Model, gone: BitMap64, marked: BitMap64) -> Impact | None:
    """`store` still holds what is `gone`, some of which is only `marked`. None if nothing downstream of it stays.

    One hop from each tells which of them matter most, and only a few are then followed further.
    """
    types = LineageTypes(model)
    feeding = BitMap64()

    def ranked() -> Iterator[tuple[bool, bool, bool, int, int]]:
        for chunk in chunked(gone, _CHUNK):
            hops = Hops(store, types, "downstream")  # anew for each chunk, so that memory stays flat
            found = hops.of(chunk)
            alone = {asset for asset in chunk if not any(table in gone for table in hops.links.wholes(asset))}
            readers = hops.readers(alone)
            for asset in found.keys() | readers.keys():
                neighbours = found.get(asset, {})
                if asset not in alone and set(neighbours.values()) == {"table"}:
                    continue  # its table's entry says it all
                staying = sum(far not in gone for far in neighbours)
                if matters := staying or any(far not in gone for far in readers.get(asset, ())):
                    feeding.add(asset)
                yield not matters, not staying, asset not in alone, -staying, asset

    chosen = [asset for *_, asset in nsmallest(MOST_REMOVALS, ranked())]
    if not feeding:
        return None
    hops = Hops(store, types, "downstream")
    removals = [one for asset in chosen if (one := _removal(store, model, hops, asset, gone, asset in marked))]
    removals.sort(key=lambda removal: (-removal.count, by_name(removal.asset)))
    return Impact(removals, more=len(feeding - BitMap64(chosen))) if removals else None


def _removal(store: Store, model: Model, hops: Hops, asset: int, gone: BitMap64, is_marked: bool) -> Removal | None:
    reach = walk(hops, asset, limit=MOST_WALKED)
    staying = [pk for pk in reach.depths if pk not in gone]
    goes_with_table = any(table in gone for table in hops.links.wholes(asset))
    readers = [] if goes_with_table else sorted(pk for pk in reach.readers if pk not in gone)
    if not staying and not readers and not reach.more:
        return None
    assets = named(store, model, [asset, *staying[:MOST_NAMED], *readers[:MOST_NAMED]])
    nearest = sorted(staying[:MOST_NAMED], key=lambda pk: (reach.depths[pk], by_name(assets[pk])))
    return Removal(
        assets[asset],
        is_marked,
        downstream=[assets[pk] for pk in nearest],
        count=len(staying),
        complete=not reach.more,
        readers=sorted((assets[pk] for pk in readers[:MOST_NAMED]), key=by_name),
        reader_count=len(readers),
    )
