"""What JSON lets through and a catalog cannot take as it is: repeated keys, broken text and deep nesting."""

import re
from collections.abc import Iterator
from typing import Any

from importer.readers.json_scanner import MAX_DEPTH
from importer.report.problem import Fault, Problem, pointer, portability
from importer.report.wording import quote

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_POOLED = "we pool its values, while Collibra keeps only the last"


class Repeated(list[Any]):
    """All the values of a key that one object repeats."""


def keep_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key not in result:
            result[key] = value
            continue
        if not isinstance(result[key], Repeated):
            result[key] = Repeated([result[key]])
        result[key].extend(value if isinstance(value, Repeated) else [value])
    return result


def pool_repeats(value: Any, number: int, path: str = "") -> Iterator[Problem]:
    """Replace each `Repeated` within a value by one pooled value."""
    for key, item in _members(value):
        here = path + pointer(key)
        if isinstance(item, Repeated):
            given = [one for one in item if one is not None] or [None]
            repeated, item = f"the key {quote(key)} is repeated", given[-1]
            problem = portability("repeated keys", f"{repeated}; {_POOLED}", number, here)
            if all(isinstance(one, list) for one in given):
                item = [element for one in given for element in one]
            elif key in ("attributes", "relations", "responsibilities") and all(isinstance(one, dict) for one in given):
                item = keep_repeats([pair for one in given for pair in one.items()])
            elif any(one != item for one in given):
                problem = Problem("conflict", f"{repeated} with different values", command=number, path=here)
            yield problem
            value[key] = item
        yield from pool_repeats(item, number, here)


def scrub_text(value: Any, path: str = "") -> Iterator[Fault]:
    """Report, and replace, the characters that no database can store."""
    for key, item in _members(value):
        for text in (key, item):
            if isinstance(text, str) and (match := UNSTORABLE.search(text)):
                name = "a NUL character" if match[0] == "\x00" else f"half of a surrogate pair (U+{ord(match[0]):X})"
                yield Fault("bad-value", f"text cannot hold {name}", path + pointer(key) if text is item else path)
        if isinstance(key, str) and UNSTORABLE.search(key):
            del value[key]
        elif isinstance(item, str):
            value[key] = UNSTORABLE.sub("\ufffd", item)
        else:
            yield from scrub_text(item, path + pointer(key))


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [item for container in level for _, item in _members(container) if isinstance(item, list | dict)]
    return bool(level)


def _members(value: Any) -> list[tuple[Any, Any]]:
    return list(value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ())
