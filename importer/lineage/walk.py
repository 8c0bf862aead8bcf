"""An asset's lineage, breadth first: each asset is met once, by a shortest path, whatever cycles there are."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from importer.lineage.hops import Hops
from importer.lineage.types import LineageTypes
from importer.model.model import Model
from importer.paging import alphabetical
from importer.report.lineage import Asset, Direction, Edge, Lineage, Node, Side, Via
from importer.spool import chunked
from importer.store.rows import Resource
from importer.store.store import Store
from importer.views.namer import Namer


@dataclass
class Reach:
    """By the assets' keys."""

    depths: dict[int, int]
    edges: list[tuple[int, int, Via]] = field(default_factory=list)
    """Each from the end that is nearer the start."""
    more: dict[int, int] = field(default_factory=dict)
    """How many of an asset's neighbours are left out."""
    readers: set[int] = field(default_factory=set)
    """Those that read a column's table, and of which nothing was reached."""


def walk(hops: Hops, start: int, depth: int | None = None, limit: int | None = None) -> Reach:
    """At most `depth` hops, and the nearest `limit` assets."""
    reach, frontier, level = Reach({start: 0}), [start], 0
    while frontier:
        found, level = hops.of(frontier), level + 1
        frontier = sorted({far for some in found.values() for far in some if far not in reach.depths})
        if depth is not None and level > depth:
            frontier = []
        elif limit is not None:
            del frontier[limit + 1 - len(reach.depths) :]
        reach.depths.update(dict.fromkeys(frontier, level))
        for near, neighbours in found.items():
            edges = [(near, far, via) for far, via in neighbours.items() if far in reach.depths]
            reach.edges += edges
            if len(edges) < len(neighbours):
                reach.more[near] = len(neighbours) - len(edges)
    if hops.links.is_downstream:
        # Of a column that is cut short, what it feeds would pass for a mere reader.
        readers = hops.readers([pk for pk, level in reach.depths.items() if level != depth and pk not in reach.more])
        reach.readers = set(chain(*readers.values())).difference(reach.depths, *map(hops.links.wholes, reach.depths))
    return reach


def lineage_of(
    store: Store, model: Model, start: int, directions: Iterable[Direction], depth: int | None, limit: int | None
) -> Lineage:
    types = LineageTypes(model)
    reaches = {direction: walk(Hops(store, types, direction), start, depth, limit) for direction in directions}
    assets = named(store, model, {pk for reach in reaches.values() for pk in chain(reach.depths, reach.readers)})
    return Lineage(assets[start], [_side(direction, reach, assets) for direction, reach in reaches.items()])


def _side(direction: Direction, reach: Reach, assets: dict[int, Asset]) -> Side:
    order = sorted(reach.depths, key=lambda pk: (reach.depths[pk], *by_name(assets[pk])))
    places = {pk: place for place, pk in enumerate(order)}
    nodes = [Node(assets[pk], reach.depths[pk], reach.more.get(pk, 0)) for pk in order]
    edges = sorted(Edge(places[near], places[far], via) for near, far, via in reach.edges)
    return Side(direction, nodes, edges, sorted((assets[pk] for pk in reach.readers), key=by_name))


def by_name(asset: Asset) -> tuple[str, ...]:
    return alphabetical(asset.name), asset.name, asset.domain, asset.community


def named(store: Store, model: Model, pks: Collection[int]) -> dict[int, Asset]:
    namer, assets = Namer(store, model), dict[int, Asset]()
    for chunk in chunked(pks):
        namer.load(chunk)
        assets |= {pk: _asset(namer, namer[pk]) for pk in chunk}
    return assets


def _asset(namer: Namer, row: Resource) -> Asset:
    *_, community, domain, name = "", "", *namer.path(row)  # the community of some built-in domains is not known
    return Asset(row.uuid, name, namer.entry(row.type) or "", domain, community)
