"""A question's answer as a file of any length, for the command line and the pages alike."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from importer.spool import chunked
from importer.views.tables.cells import CellWriter

_CELLS = CellWriter(",", ())


def csv_text(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """In pieces. Cells are written as in an export, so a spreadsheet takes none for a formula, a date or a number."""
    rows = chain([columns], ([_cell(record.get(column)) for column in columns] for record in records))
    start = "\ufeff"  # without it, Excel would not take the file as UTF-8
    for chunk in chunked(rows, 500):
        text = io.StringIO()
        csv.writer(text).writerows(chunk)
        yield start + text.getvalue()
        start = ""


def _cell(value: str | int | list[str] | None) -> str:
    if isinstance(value, int):
        return str(value).lower()
    if not value:
        return ""
    return _CELLS.listed(value) if isinstance(value, list) else _CELLS.values([value])
