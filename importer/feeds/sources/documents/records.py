"""Where a JSON or YAML document has its records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from importer.feeds.expressions.expression import Data, Expression, Steps, column_expression
from importer.feeds.plugin import FileSource
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote


def records_path(document: Any, default: str | None = None) -> str:
    """For `feed init`: the path of the largest array of objects, or object of similar objects."""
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


def records_in(document: Any, path: Expression | None) -> list[Any] | Data:
    """The array of records in a JSON document, or the one object that `path` selects."""
    names = list(document) if isinstance(document, dict) else []
    if path is None:
        arrays = [name for name in names if isinstance(document[name], list)]
        if not isinstance(document, list) and len(arrays) != 1:
            found = f"the arrays {listing(map(quote, arrays))}" if arrays else "no array"
            raise Fault(
                "not-found", f'there is {found} here; say where the records are with "records" ("@" is the whole)'
            )
        records = document[arrays[0]] if arrays else document
    else:
        records = path.value(document)
    if not isinstance(records, list | dict):
        assert path is not None
        present = f"; there is {listing(map(quote, names))}" if names else ""
        advice = did_you_mean(path.text, set(names) - {path.text}) or present
        raise Fault("not-found", f"there are no records at {quote(path.text)}{advice}")
    return records


class DocumentSource(FileSource):
    is_general = True

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self._records = Expression(settings["records"], where="/source/records") if "records" in settings else None
