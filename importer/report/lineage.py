"""An asset's lineage, as a plain value."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import msgspec

Direction = Literal["upstream", "downstream"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
Via = Literal["relation", "columns", "table"]
"""What links two assets: a relation between them, the lineage of a table's columns, or that of a column's table."""


class Asset(msgspec.Struct, frozen=True, gc=False):
    id: str
    name: str
    type: str
    domain: str
    community: str


class Node(NamedTuple):
    asset: Asset
    depth: int
    """Hops on a shortest path."""
    more: int
    """How many assets are one hop beyond it, and left out."""


class Edge(NamedTuple):
    """Its ends are places in a side's `nodes`. It leads away from the asset that was asked about."""

    near: int
    far: int
    via: Via


class Flow(NamedTuple):
    """Data goes from `source` to `target`."""

    source: Asset
    target: Asset
    via: Via


@dataclass(frozen=True)
class Side:
    """The lineage in one direction."""

    direction: Direction
    nodes: list[Node]
    """The asset itself, and then the others: nearest first, and by name."""
    edges: list[Edge]
    readers: list[Asset]
    """Only downstream: other assets that read the table of a column among the nodes, and may filter or join on it."""

    @property
    def size(self) -> int:
        return len(self.nodes) - 1

    @property
    def is_complete(self) -> bool:
        return not any(node.more for node in self.nodes)

    def edges_from(self) -> defaultdict[int, list[Edge]]:
        grouped = defaultdict(list)
        for edge in self.edges:
            grouped[edge.near].append(edge)
        return grouped

    def flows(self) -> Iterator[Flow]:
        for near, far, via in self.edges:
            source, target = (near, far) if self.direction == "downstream" else (far, near)
            yield Flow(self.nodes[source].asset, self.nodes[target].asset, via)

    def through(self, is_wanted: Callable[[Asset], bool]) -> "Side":
        """Only the paths that lead to a wanted asset, and on from it."""
        wanted = [place for place, node in enumerate(self.nodes) if place and is_wanted(node.asset)]
        onward = [(near, far) for near, far, _ in self.edges if far]
        before, after = _reached(wanted, ((far, near) for near, far in onward)), _reached(wanted, onward)
        new = {old: place for place, old in enumerate(sorted({0} | before | after))}
        edges = [
            Edge(new[near], new[far], via) for near, far, via in self.edges if (far and far in before) or near in after
        ]
        return Side(self.direction, [self.nodes[old] for old in new], edges, [])

    def nearest(self, limit: int) -> "Side":
        """Those that this leaves out are counted in their neighbours' `more`."""
        nodes = self.nodes[: limit + 1]
        for near, far, _ in self.edges:
            if near <= limit < far:
                nodes[near] = nodes[near]._replace(more=nodes[near].more + 1)
        return replace(self, nodes=nodes, edges=[edge for edge in self.edges if max(edge.near, edge.far) <= limit])


def _reached(starts: list[int], steps: Iterable[tuple[int, int]]) -> set[int]:
    following = defaultdict(list)
    for one, other in steps:
        following[one].append(other)
    found, pending = set(starts), list(starts)
    while pending:
        fresh = [one for one in following[pending.pop()] if one not in found]
        found.update(fresh)
        pending += fresh
    return found


@dataclass(frozen=True)
class Lineage:
    asset: Asset
    sides: list[Side]
    """One for each direction that was asked for."""

    @property
    def is_complete(self) -> bool:
        return all(side.is_complete for side in self.sides)

    @property
    def readers(self) -> list[Asset]:
        return [asset for side in self.sides for asset in side.readers]

    @property
    def is_empty(self) -> bool:
        return not any(side.edges or side.readers for side in self.sides)

    def flows(self) -> list[Flow]:
        """Each once, although a cycle puts it on both sides."""
        return list({flow[:2]: flow for side in self.sides for flow in side.flows()}.values())

    def to_dict(self) -> dict[str, Any]:
        """As `importer lineage --json` prints it."""
        as_dict = msgspec.structs.asdict
        data: dict[str, Any] = {"asset": as_dict(self.asset), "complete": self.is_complete}
        for side in self.sides:
            data[side.direction] = [
                as_dict(asset) | {"depth": depth, "more": more} for asset, depth, more in side.nodes[1:]
            ]
        flows = [{"source": source.id, "target": target.id, "via": via} for source, target, via in self.flows()]
        return data | {"flows": flows, "readers": list(map(as_dict, self.readers))}
