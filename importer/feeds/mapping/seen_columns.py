"""What a read shows of its source: which columns there are, and whether the feed asks for any that are not."""

import re
from collections.abc import Iterator
from typing import Any

from importer.errors import InputError
from importer.feeds.expressions.expression import CONTEXT, VALUE, Data, Expression, Steps
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, quote

MOST_COLUMNS = 5000  # an object whose keys are data has no end of them
_CLOSELY_READ = 200
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object", type(None): "unknown"}
_SPELLINGS = {
    "integer": re.compile(r"-?(0|[1-9][0-9]*)"),
    "number": re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+"),
    "boolean": re.compile("true|false", re.IGNORECASE),
    "date": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9:.]+(Z|[-+][0-9:]+)?)?"),
}


class SeenColumns:
    def __init__(self) -> None:
        self.types: dict[str, str] = {}
        """Each column's estimated type. A nested column's name is its path, such as "columns.name"."""
        self.records = 0
        self._nested: dict[tuple[Any, ...], list[str]] = {}

    def see(self, data: Data) -> None:
        self.records += 1
        self._see(data, "", 0)

    def _see(self, data: Data, prefix: str, depth: int) -> None:
        # After the first records, only new shapes are examined: 4 µs a record in place of 30.
        shape = (prefix, *data, *map(type, data.values()))
        nested = self._nested.get(shape)
        if nested is None or self.records <= _CLOSELY_READ:
            if len(self._nested) > 1000:
                self._nested.clear()
            nested = self._nested[shape] = self._learn(data, prefix)
        for name in nested if depth < 8 else ():
            value = data[name]
            for member in value if type(value) is list else (value,):
                if type(member) is dict:
                    self._see(member, f"{prefix}{name}.", depth + 1)

    def _learn(self, data: Data, prefix: str) -> list[str]:
        columns = {name: value for name, value in data.items() if name not in CONTEXT}
        for name, value in columns.items():
            for one in (name, *value) if type(value) is list else (name, value):
                if type(one) is not str and type(one) not in _TYPES:
                    message = f"column {quote(name)} has a {type(one).__name__}; a record holds only what JSON can"
                    raise InputError(Problem("plugin", message))
            if prefix + name in self.types or len(self.types) < MOST_COLUMNS:
                self.types[prefix + name] = _widest(self.types.get(prefix + name, "unknown"), _type_of(value))
        return [name for name, value in columns.items() if isinstance(value, list | dict)]


def _type_of(value: Any) -> str:
    if not isinstance(value, str):
        return _TYPES[type(value)]
    spelled = (name for name, pattern in _SPELLINGS.items() if pattern.fullmatch(value))
    return next(spelled, "text" if value else "unknown")


def _widest(one: str, other: str) -> str:
    types = {one, other} - {"unknown"}
    if len(types) < 2:
        return next(iter(types), "unknown")
    return "number" if types == {"integer", "number"} else "array" if "array" in types else "text"


class ExpectedPaths:
    """The paths that some expressions read, until a record has each."""

    def __init__(self, expressions: list[Expression], optional: set[Steps]) -> None:
        self.pending = {
            path: expression
            for expression in expressions
            for path in expression.paths
            if not any(path[: len(start)] == start for start in optional)
        }
        self._nearest: dict[Steps, tuple[Steps, set[str]]] = {}
        """By path: the longest start of it that a record had, and the names that were there."""

    def see(self, data: Data) -> None:
        for path in list(self.pending):
            holder: Any = data
            for depth, step in enumerate(path):
                if holder is None:  # there is no telling what it would hold
                    break
                if type(holder) is not dict or step not in holder:
                    reached, names = self._nearest.get(path, ((), set()))
                    if depth > len(reached) or path not in self._nearest:
                        reached, names = self._nearest[path] = path[:depth], set()
                    if depth == len(reached) and type(holder) is dict and len(names) < 500:
                        names.update(holder)
                    break
                holder = holder[step]
            else:
                del self.pending[path]

    def suggestion(self, path: Steps) -> str:
        reached, names = self._nearest.get(path, ((), set()))
        return did_you_mean(".".join(path), [".".join((*reached, name, *path[len(reached) + 1 :])) for name in names])

    def unmet(self) -> Iterator[Fault]:
        for path, expression in self.pending.items():
            if path in self._nearest:
                advice = self.suggestion(path) or '; if that is right, list it under "optional"'
                advice = '; write "@" for a plain value' if VALUE in self._nearest[path][1] else advice
                yield Fault("not-found", f"no record has {quote('.'.join(path))}{advice}", expression.where)
