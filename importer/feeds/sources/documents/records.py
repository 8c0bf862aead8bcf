"""Where a JSON or YAML document has its records."""

from collections.abc import Iterator
from typing import Any

from importer.feeds.expressions.expression import Steps, column_expression
from importer.report.problem import Fault
from importer.report.wording import listing


def records_path(document: Any, default: str | None = None) -> str:
    """That of the longest array of objects or, if it is longer, of an object whose members are objects alike."""
    found = sorted(_collections(document, ()), reverse=True)
    _, is_array, path = found[0] if found else (0, True, default)
    if not is_array and len(rivals := [path for count, _, path in found if count > 1]) > 1:
        raise Fault("ambiguous", f"there are several sets of records; choose with --records: {listing(rivals, 'or')}")
    if path is None:
        raise Fault("not-found", "there are no records here: no array of objects, and no object of objects alike")
    return path


def _collections(value: Any, steps: Steps) -> Iterator[tuple[int, bool, str]]:
    path = column_expression(steps) or "@"
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield len(value), True, path
    elif isinstance(value, dict) and _are_alike(list(value.values())):
        yield len(value), False, f"entries({path})"
    elif isinstance(value, dict) and len(steps) < 5:
        for name, member in value.items():
            yield from _collections(member, (*steps, name))


def _are_alike(members: list[Any]) -> bool:
    if len(members) < 2 or not all(isinstance(member, dict) for member in members):
        return False
    shared = set.intersection(*map(set, members))
    return 2 * len(shared) >= min(map(len, members)) > 0 and any(isinstance(members[0][name], str) for name in shared)
