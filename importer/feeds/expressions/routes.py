"""Where a JSON document can be cut so that a JMESPath expression can be evaluated piece by piece."""

from enum import Enum, auto
from typing import Any

Node = Any


class Each(Enum):
    ELEMENT = auto()
    """Of an array."""
    ENTRY = auto()
    """Of an object."""
    ARRAY = auto()
    """The elements of an object's only array."""


Route = tuple[str | int | Each, ...]


def route_of(node: Node) -> Route:
    """Split at the route's `Each` steps, a document gives the same results as whole. () if it cannot be split."""
    kind, children = node["type"], node["children"]
    if (address := _address(node)) is not None:
        return (*address, Each.ELEMENT)
    if kind == "value_projection" or (kind == "function_expression" and node["value"] in ("entries", "values")):
        return () if (address := _address(children[0])) is None else (*address, Each.ENTRY)
    if kind == "flatten" and _is_plain_projection(children[0]):
        return (*route_of(children[0]), *route_of(children[0]["children"][1]))
    if kind in ("projection", "filter_projection", "flatten"):
        return route_of(children[0])
    if kind in ("subexpression", "pipe") and (rest := route_of(children[-1])):
        if (address := _address({"type": "subexpression", "children": children[:-1]})) is not None:
            return (*address, *rest)
        if kind == "pipe" and rest[0] is Each.ELEMENT:
            return route_of(children[0])
    return ()


def _address(node: Node) -> tuple[str | int, ...] | None:
    """The keys and indexes of a plain path."""
    if node["type"] in ("identity", "current"):
        return ()
    if node["type"] == "field" or (node["type"] == "index" and node["value"] >= 0):
        return (node["value"],)
    if node["type"] in ("subexpression", "index_expression"):
        parts = [_address(child) for child in node["children"]]
        return None if None in parts else tuple(step for part in parts for step in part or ())
    return None


def _is_plain_projection(node: Node) -> bool:
    """Such as groups[].tables, which needs nothing of a group but its tables."""
    if node["type"] not in ("projection", "value_projection") or not _address(node["children"][1]):
        return False
    left = node["children"][0]
    if node["type"] == "projection" and left["type"] == "flatten":
        return _address(left["children"][0]) is not None or _is_plain_projection(left["children"][0])
    return _address(left) is not None
