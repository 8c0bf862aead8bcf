"""A question's answer as a file of any length, for the command line and the pages alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from importer.report.change import ACTIONS
from importer.spool import chunked_by_size
from importer.views.tables.cells import CellWriter, csv_line

ASSET_COLUMNS = ("name", "displayName", "type", "status", "domain", "community", "description", "tags", "owners", "id")
_CHANGE_COLUMNS = {
    None: ("time", "actor", "action", "resourceType", "name", "domain", "community", "fields", "id", "job"),
    "domain": ("domain", "community", *ACTIONS),
    "actor": ("actor", *ACTIONS),
}
_CELLS = CellWriter(",", ())


def json_text(items: Iterable[Any]) -> Iterator[str]:
    """An array, an element to a line."""
    opening = "[\n"
    for chunk in chunked_by_size(map(_one_line, items), len, 250):
        yield opening + ",\n".join(chunk)
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def _one_line(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def changes_as_json(heading: Mapping[str, Any], records: Iterable[Any], by: str | None) -> Iterator[str]:
    yield f'{_one_line(heading).removesuffix("}")}, "{"groups" if by else "changes"}": '
    yield from json_text(records)
    yield "}\n"


def changes_as_csv(records: Iterable[Mapping[str, Any]], by: str | None) -> Iterator[str]:
    """A change's fields share one cell, a line each."""
    flat = records if by else ({**one, "fields": "\n".join(_field_lines(one["fields"]))} for one in records)
    return csv_text(_CHANGE_COLUMNS[by], flat)


def _field_lines(fields: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    return (f"{name}: {_one_line(sides['before'])} -> {_one_line(sides['after'])}" for name, sides in fields.items())


def csv_text(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """In pieces. Cells are written as in an export, so a spreadsheet takes none for a formula, a date or a number."""
    header = "\ufeff" + csv_line(columns, ",")  # without the mark, Excel would not take the file as UTF-8
    lines = (csv_line([_cell(record.get(column)) for column in columns], ",") for record in records)
    return map("".join, chunked_by_size(chain([header], lines), len, 500))


def _cell(value: str | int | list[str] | None) -> str:
    if isinstance(value, int):
        return str(value).lower()
    if not value:
        return ""
    return _CELLS.listed(value) if isinstance(value, list) else _CELLS.values([value])
