"""An exported table as an .xlsx workbook.

XlsxWriter makes the workbook with empty sheets, and their rows are put in here. Its own way with cells would take
longer than all the rest of an export.
"""

import io
import re
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator
from html import escape
from itertools import chain, count
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter  # type: ignore[import-untyped]
from xlsxwriter.utility import xl_col_to_name, xl_range, xl_range_abs  # type: ignore[import-untyped]

from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.formats.archive import check_size
from importer.views.tables.export import ExportedRow, ExportedTable

MOST_ROWS = 1_048_576  # as in Excel

_CATALOG, _LISTS = "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"
_NUMBER = re.compile(r"-?[0-9.]+")
_COMPRESSION = 2  # of 9: a somewhat larger file, in less time


def write(table: ExportedTable, file: IO[bytes]) -> None:
    frame = io.BytesIO()
    with xlsxwriter.Workbook(frame, {"in_memory": True}) as workbook:
        bold, formats = _add_sheets(workbook, table)
    header = {header: header for header in table.headers}
    numeric = {header for header, kind in table.kinds.items() if kind == "numeric"}
    choices = [{"": choice} for choices in table.choices.values() for choice in choices]
    rows = chain(_rows([header], 1, dict.fromkeys(header, bold)), _rows(table.records, 2, formats, numeric))
    sheets = {
        _CATALOG: (rows, xl_range(0, 0, len(table.records), len(header) - 1)),
        _LISTS: (_rows(choices, 1, {"": None}), xl_range(0, 0, len(choices) - 1, 0)),
    }
    with tempfile.TemporaryFile() as draft:
        with ZipFile(frame) as empty, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=_COMPRESSION) as filled:
            for name in empty.namelist():
                if name in sheets:
                    _fill(filled, name, empty.read(name).decode(), *sheets[name])
                else:
                    filled.writestr(name, empty.read(name))
        check_size(draft)  # never hand out what cannot come back
        shutil.copyfileobj(draft, file)


def _add_sheets(workbook: Any, table: ExportedTable) -> tuple[Any, dict[str, Any]]:
    """Returns the header's format, and that of each column."""
    sheet = workbook.add_worksheet("Catalog")
    workbook.add_worksheet("Lists").hide()
    text = workbook.add_format({"num_format": "@"})  # so that 007 and =x stay as they are, also when edited
    bold = workbook.add_format({"num_format": "@", "bold": True})
    prose = workbook.add_format({"num_format": "@", "text_wrap": True})
    faint = workbook.add_format({"num_format": "@", "font_color": "#808080"})
    looks = {v.STAMP: (14, faint), v.ID: (38, faint), v.DESCRIPTION: (60, prose), "Definition": (60, prose)}
    formats = {}
    for column, header in enumerate(table.headers):
        usual = None if table.kinds.get(header) in ("numeric", "date") else text
        width, formats[header] = looks.get(header, (min(max(len(header) + 4, 20), 50), usual))
        sheet.set_column(column, column, width, formats[header])
    sheet.write_blank(0, 0, None, bold)  # a format that nothing uses would be left out
    sheet.freeze_panes(1, table.headers.index(v.NAME) + 1)
    sheet.autofilter(0, 0, len(table.records), len(table.headers) - 1)
    _add_drop_downs(sheet, table)
    return bold, formats


def _add_drop_downs(sheet: Any, table: ExportedTable) -> None:
    """Offer each column's choices. They stand on a hidden sheet, since a rule's own list ends at 255 characters."""
    first = 0
    for header, choices in table.choices.items():
        column = table.headers.index(header)
        rule = {
            "validate": "list",
            "source": f"=Lists!{xl_range_abs(first, 0, first + len(choices) - 1, 0)}",
            "error_type": "warning",  # the model may have grown since
            "show_error": table.kinds.get(header) != MULTI_VALUE,
        }
        sheet.data_validation(1, column, MOST_ROWS - 1, column, rule)
        first += len(choices)


def _rows(
    records: Iterable[ExportedRow], first: int, formats: dict[str, Any], numeric: Container[str] = ()
) -> Iterator[str]:
    """Rows as XML. `formats` has each column's, in order. No cell holds what XML cannot: see `CellWriter`."""
    columns = [
        (header, xl_col_to_name(column), f' s="{format.xf_index}"' if format else "", header in numeric)
        for column, (header, format) in enumerate(formats.items())
    ]
    for row, record in zip(map(str, count(first)), records, strict=False):
        whole = "".join(record.values())
        has_markup = "&" in whole or "<" in whole or ">" in whole
        cells = []
        for header, letter, style, is_numeric in columns:
            if header in record:
                text = escape(record[header], quote=False) if has_markup else record[header]
                if is_numeric and _NUMBER.fullmatch(text):
                    cells.append(f'<c r="{letter}{row}"{style}><v>{text}</v></c>')
                else:
                    cells.append(f'<c r="{letter}{row}"{style} t="inlineStr"><is><t>{text}</t></is></c>')
        yield f'<row r="{row}">{"".join(cells)}</row>'


def _fill(archive: ZipFile, name: str, empty_sheet: str, rows: Iterable[str], extent: str) -> None:
    sized = re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="{extent}"', empty_sheet)
    start, end = re.split("<sheetData/>|<sheetData>.*</sheetData>", sized)
    # From a file of known size, so that only a part that needs ZIP64 gets it: some programs refuse it.
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "sheet")).open("w", encoding="utf-8", newline="") as sheet:
            sheet.writelines(chain([start, "<sheetData>"], rows, ["</sheetData>", end]))
        archive.write(path, name)
