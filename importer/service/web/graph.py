"""A lineage laid out on a grid, with data flowing from left to right."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from importer.report.lineage import Asset, Lineage, Side, Via
from importer.report.lineage_text import kind_of
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.values import ResourceView

MOST_WIRES = 5000
_NEARBY_HOPS, _NEARBY_ASSETS = 2, 8
_HUES = {"Table": 0, "Database View": 1, "Report": 2, "Column": 3}
_OTHER_HUES = (4, 5, 6)
_QUALIFIED = re.compile(r"([^\s/]+\.)([^\s/.]+)")
_LONGEST_NAME = 300
# A cell of the grid, and the space beside the box in it, in the units of the wires. The style sheet sets the real size.
_WIDTH, _HEIGHT, _MARGIN = 100, 10, 8


class Box(NamedTuple):
    key: str
    asset: Asset
    kind: str
    direction: str
    """Empty for the start."""
    more: int
    is_fed: bool

    @property
    def label(self) -> tuple[str, str]:
        """Such as ("sales.orders.", "amount"). Where room is short, the first part gives way."""
        name = self.asset.name if len(self.asset.name) <= _LONGEST_NAME else f"{self.asset.name[:_LONGEST_NAME]}…"
        return (match[1], match[2]) if (match := _QUALIFIED.fullmatch(name)) else ("", name)


class Wire(NamedTuple):
    source: str
    target: str
    via: Via
    path: str
    """In SVG's syntax."""
    is_back: bool
    """It closes a cycle."""


class Cell(NamedTuple):
    column: int
    row: int


@dataclass
class Graph:
    columns: list[list[Box | None]]
    """None is an empty cell."""
    wires: list[Wire]
    undrawn_wires: int
    is_complete: bool
    is_dense: bool
    """Its boxes have one line."""
    readers: list[Asset]

    @property
    def rows(self) -> int:
        return max(map(len, self.columns))

    @property
    def view_box(self) -> str:
        return f"0 0 {len(self.columns) * _WIDTH} {self.rows * _HEIGHT}"

    @property
    def types(self) -> dict[str, tuple[int, int]]:
        """Each asset type's hue and count, the commonest first. The usual types keep theirs in every graph."""
        counts = Counter(asset.type for asset in dict.fromkeys(box.asset for one in self.columns for box in one if box))
        spare = iter(_OTHER_HUES)
        return {
            type: (_HUES[type] if type in _HUES else next(spare, _OTHER_HUES[-1]), count)
            for type, count in counts.most_common()
        }


def around(snapshot: Snapshot, asset: ResourceView) -> Graph | None:
    """The few nearest assets, if it has any lineage."""
    lineage = snapshot.lineage.of_asset(asset.id, depth=_NEARBY_HOPS, limit=_NEARBY_ASSETS)
    return None if lineage.is_empty else drawn(lineage, most_roomy_rows=3)


def drawn(lineage: Lineage, most_roomy_rows: int = 7) -> Graph:
    """An asset on a cycle through the start is drawn on both sides."""
    keys_in: dict[int, list[str]] = {}
    for side in lineage.sides:
        sign = 1 if side.direction == "downstream" else -1
        keys_in |= {sign * n: [_key(side, place) for place in one] for n, one in enumerate(_columns(side))}
    columns = [keys_in[number] for number in sorted(keys_in)]
    rows = max(map(len, columns))
    is_dense = rows > most_roomy_rows
    tops = [0 if is_dense else (rows - len(keys)) // 2 for keys in columns]
    cells = {key: Cell(n, row) for n, keys in enumerate(columns) for row, key in enumerate(keys, tops[n])}

    links = _links(lineage)
    wires = [
        Wire(source, target, via, _path(cells[source], cells[target]), cells[target].column <= cells[source].column)
        for source, target, via in links[:MOST_WIRES]
    ]
    boxes = _boxes(lineage, fed={wire.target for wire in wires})
    grid: list[list[Box | None]] = [
        [*[None] * top, *(boxes[key] for key in keys)] for top, keys in zip(tops, columns, strict=True)
    ]
    return Graph(grid, wires, len(links) - len(wires), lineage.is_complete, is_dense, lineage.readers)


def _key(side: Side, place: int) -> str:
    return f"{side.direction[0]}{place}" if place else "start"


def _boxes(lineage: Lineage, fed: set[str]) -> dict[str, Box]:
    start, more = lineage.asset, sum(side.nodes[0].more for side in lineage.sides)
    boxes = {"start": Box("start", start, start.type, "", more, "start" in fed)}
    for side in lineage.sides:
        for place, node in enumerate(side.nodes[1:], 1):
            key = _key(side, place)
            boxes[key] = Box(key, node.asset, kind_of(node.asset, start), side.direction, node.more, key in fed)
    return boxes


def _links(lineage: Lineage) -> list[tuple[str, str, Via]]:
    """From source to target. If there are too many to draw, each box keeps one: those come first."""
    firsts: list[tuple[str, str, Via]] = []
    others: list[tuple[str, str, Via]] = []
    for side in lineage.sides:
        reached = set()
        for near, far, via in side.edges:
            source, target = (near, far) if side.direction == "downstream" else (far, near)
            (others if far in reached else firsts).append((_key(side, source), _key(side, target), via))
            reached.add(far)
    return list(dict.fromkeys(firsts + others))


def _columns(side: Side) -> list[list[int]]:
    """Each asset stands beyond all that lead to it, cycles aside, and about level with them."""
    following = side.edges_from()
    numbers: dict[int, int] = {}
    leading = defaultdict[int, list[int]](list)
    for place in _in_flow_order(side):
        numbers[place] = 1 + max((numbers[near] for near in leading[place]), default=0) if place else 0
        for edge in following[place]:
            if edge.far not in numbers:
                leading[edge.far].append(place)

    columns: list[list[int]] = [[] for _ in range(max(numbers.values()) + 1)]
    for place in range(len(side.nodes)):
        columns[numbers[place]].append(place)
    rows: dict[int, int] = {}
    for column in columns:
        column.sort(key=lambda place: fmean([rows[near] for near in leading[place]] or [0]))
        rows |= {place: row for row, place in enumerate(column)}
    return columns


def _in_flow_order(side: Side) -> Iterator[int]:
    """Reverse postorder, in which only an edge that closes a cycle points back. `graphlib` refuses cycles."""
    following, seen, finished = side.edges_from(), {0}, []
    path = [(0, iter(range(len(side.nodes))))]  # as if the start led to all: a cut may have left some alone
    while path:
        pending = path[-1][1]
        if (far := next((far for far in pending if far not in seen), None)) is None:
            finished.append(path.pop()[0])
        else:
            seen.add(far)
            path.append((far, iter([edge.far for edge in following[far]])))
    return reversed(finished)


def _path(source: Cell, target: Cell) -> str:
    """It bends between the columns. To cross one, it runs in the gap between two rows, and so behind no box."""
    x1, y1 = (source.column + 1) * _WIDTH - _MARGIN, source.row * _HEIGHT + _HEIGHT // 2
    x2, y2 = target.column * _WIDTH + _MARGIN, target.row * _HEIGHT + _HEIGHT // 2
    if target.column == source.column + 1:
        return f"M{x1} {y1}{_bend(x1, y1, y2)}"
    gap = y2 + (_HEIGHT if y1 >= y2 else -_HEIGHT) // 2
    if target.column > source.column:
        return f"M{x1} {y1}{_bend(x1, y1, gap)}H{x2 - 2 * _MARGIN}{_bend(x2 - 2 * _MARGIN, gap, y2)}"
    right, left = x1 + _MARGIN, x2 - _MARGIN
    return f"M{x1} {y1}C{right} {y1} {right} {gap} {x1} {gap}H{x2}C{left} {gap} {left} {y2} {x2} {y2}"


def _bend(x: int, y1: int, y2: int) -> str:
    return f"C{x + _MARGIN} {y1} {x + _MARGIN} {y2} {x + 2 * _MARGIN} {y2}"
