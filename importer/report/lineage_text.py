"""A lineage as a tree, as a Mermaid diagram and as rows."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from importer.report.lineage import Asset, Edge, Lineage, Side
from importer.report.wording import plural, printable

COLUMNS = ("direction", "depth", "name", "type", "domain", "community", "id", "reachedFrom", "more")

_MOST_INDENTS = 16
_VIA_NOTES = {"relation": "", "columns": "by column lineage", "table": "by table lineage"}
_ARROWS = {"relation": "-->", "columns": "-->", "table": "-.->"}
# Mermaid reads a label as Markdown and HTML, and takes "direction TB" for a statement even there.
_MARKUP = re.compile(r"[^\w .-]|(?<![^\W_])[_.-]|[_.-](?![^\W_])|(?<=direction) |(?<=www)\.|^ ", re.IGNORECASE)
# It finds formulas, icons and line breaks even after decoding, so an invisible character has to break them up.
_DECODED_MARKUP = re.compile(r"(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=\\)(?=n)")


def tree(lineage: Lineage) -> Iterator[str]:
    """Lines, which may still hold any character of a name."""
    for number, side in enumerate(lineage.sides):
        if number:
            yield ""
        yield from _Tree(side).lines()
    if readers := lineage.readers:
        yield f"A change may also break {plural(len(readers), 'asset')} reading the same tables, in a filter or a join:"
        yield from (f"  {asset.name} ({kind_of(asset, lineage.asset)})" for asset in readers)


class _Tree:
    """It has a line for each edge: an asset is unfolded only once, where it is nearest to the start."""

    def __init__(self, side: Side) -> None:
        self._side, self._nodes, self._edges = side, side.nodes, side.edges_from()
        self._parents: dict[int, int] = {}
        for near, far, _ in side.edges:
            if side.nodes[far].depth == side.nodes[near].depth + 1:
                self._parents.setdefault(far, near)
        self._unfolded: set[int] = set()
        self._postponed: deque[int] = deque()

    def lines(self) -> Iterator[str]:
        side = self._side
        amount = plural(side.size, "asset") if side.size else "nothing"
        yield f"{self._label(0)}: {amount} {side.direction}{'' if side.is_complete else ', and more beyond'}"
        yield from self._branches([0], "")
        while self._postponed:  # without this, a long chain would be mostly indentation
            place = self._postponed.popleft()
            yield from ("", f"{self._label(place)}, continued")
            yield from self._branches([place], "")

    def _branches(self, path: list[int], indent: str) -> Iterator[str]:
        place = path[-1]
        self._unfolded.add(place)
        edges, more = self._edges[place], self._nodes[place].more
        for edge in edges:
            is_last = edge is edges[-1] and not more
            is_home = self._parents.get(edge.far) == place and self._leads_on(edge.far)
            notes = (_VIA_NOTES[edge.via], self._whereabouts(edge, path, is_home))
            yield f"{indent}{'└' if is_last else '├'}── {self._label(edge.far, *notes)}"
            if is_home and len(path) < _MOST_INDENTS:
                yield from self._branches([*path, edge.far], indent + ("    " if is_last else "│   "))
            elif is_home:
                self._postponed.append(edge.far)
        if more:
            yield f"{indent}└── ... {more:,} more"

    def _leads_on(self, place: int) -> bool:
        return bool(self._edges[place] or self._nodes[place].more)

    def _whereabouts(self, edge: Edge, path: list[int], is_home: bool) -> str:
        if is_home:
            return "" if len(path) < _MOST_INDENTS else "continued below"
        if edge.far == 0 or edge.far in path:
            return "a cycle"
        if not self._leads_on(edge.far):
            return ""
        return "see above" if edge.far in self._unfolded else "see below"

    def _label(self, place: int, *notes: str) -> str:
        asset = self._nodes[place].asset
        return f"{asset.name} ({', '.join(filter(None, (kind_of(asset, self._nodes[0].asset), *notes)))})"


def kind_of(asset: Asset, start: Asset) -> str:
    """Its type and, since a name is unique only there, its domain if that is not the start's."""
    is_beside = (asset.domain, asset.community) == (start.domain, start.community)
    return asset.type if is_beside else f"{asset.type} in {asset.domain}"


def mermaid(lineage: Lineage) -> Iterator[str]:
    """The lines of a flowchart."""
    keys: dict[Asset, str] = {}
    yield "flowchart LR"
    for asset in [node.asset for side in lineage.sides for node in side.nodes] + lineage.readers:
        if asset not in keys:
            keys[asset] = f"n{len(keys)}"
            yield f'  {keys[asset]}["{_literal(asset.name)}<br>{_literal(kind_of(asset, lineage.asset))}"]'
    for source, target, via in lineage.flows():
        yield f"  {keys[source]} {_ARROWS[via]} {keys[target]}"
    for asset in lineage.readers:
        yield f"  n0 -. may filter or join on it .-> {keys[asset]}"
    for side in lineage.sides:
        for node in (node for node in side.nodes if node.more):
            ends = [keys[node.asset], f'{side.direction}_{keys[node.asset]}(["{node.more:,} more"])']
            yield f"  {' --- '.join(ends if side.direction == 'downstream' else reversed(ends))}"
    yield "  style n0 stroke-width:3px"


def _literal(text: str) -> str:
    visible = _DECODED_MARKUP.sub("\N{WORD JOINER}", printable(text).replace("\n", "\\n"))
    return _MARKUP.sub(lambda match: f"#{ord(match[0])};", visible)


def rows(lineage: Lineage) -> Iterator[dict[str, Any]]:
    """One for each asset on each side, and for each reader, with the `COLUMNS`."""
    for side in lineage.sides:
        nearer = defaultdict(list)
        for near, far, _ in side.edges:
            nearer[far].append(side.nodes[near].asset.name)
        for place, (asset, depth, more) in enumerate(side.nodes[1:], 1):
            yield _row(side.direction, depth, asset, nearer[place], more)
    yield from (_row("reader", None, asset, [], 0) for asset in lineage.readers)


def _row(direction: str, depth: int | None, asset: Asset, nearer: list[str], more: int) -> dict[str, Any]:
    identity = (asset.name, asset.type, asset.domain, asset.community, asset.id)
    return dict(zip(COLUMNS, (direction, depth, *identity, nearer, more), strict=True))
