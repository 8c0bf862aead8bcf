"""An exported table as a CSV file or a workbook."""

import codecs
import csv
import re
import shutil
import tempfile
from typing import IO, Any

from importer.errors import InputError
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.formats.archive import check_size
from importer.readers.tables.formats.details import MAX_CELLS
from importer.readers.tables.formats.grid import MOST_COLUMNS
from importer.report.problem import Problem
from importer.views.tables.export import ExportedTable

MOST_ROWS = 1_048_576  # as in Excel


def write_csv(table: ExportedTable, file: IO[bytes], separator: str) -> None:
    _refuse_over(len(table.headers), MOST_COLUMNS, "columns", "export JSON")
    # Without the byte-order mark, Excel would not take it as UTF-8.
    writer = csv.DictWriter(codecs.getwriter("utf-8-sig")(file), table.headers, delimiter=separator)
    writer.writeheader()
    writer.writerows(table.records)


def write_workbook(table: ExportedTable, file: IO[bytes]) -> None:
    import xlsxwriter  # type: ignore[import-untyped]

    height, width = len(table.records) + 1, len(table.headers)
    _refuse_over(width, MOST_COLUMNS, "columns", "export JSON")
    _refuse_over(height, MOST_ROWS, "rows", "export CSV")
    _refuse_over(height * width, MAX_CELLS, "cells", "export CSV")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as draft:
        with xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as workbook:
            sheet = workbook.add_worksheet("Catalog")
            text = workbook.add_format({"num_format": "@"})  # so that 007 and =x stay as they are, also when edited
            bold = workbook.add_format({"num_format": "@", "bold": True})
            prose = workbook.add_format({"num_format": "@", "text_wrap": True})
            faint = workbook.add_format({"num_format": "@", "font_color": "#808080"})
            looks = {v.STAMP: (14, faint), v.ID: (38, faint), v.DESCRIPTION: (60, prose), "Definition": (60, prose)}
            for column, header in enumerate(table.headers):
                style = None if table.kinds.get(header) in ("numeric", "date") else text
                sheet.set_column(column, column, *looks.get(header, (min(max(len(header) + 4, 20), 50), style)))
                sheet.write_string(0, column, header, bold)
            sheet.freeze_panes(1, table.headers.index(v.NAME) + 1)
            _add_drop_downs(workbook, sheet, table)
            sheet.autofilter(0, 0, height - 1, width - 1)
            columns = {header: column for column, header in enumerate(table.headers)}
            for row, record in enumerate(table.records, 1):
                for header, cell in record.items():
                    if table.kinds.get(header) == "numeric" and re.fullmatch(r"-?[0-9.]+", cell):
                        sheet.write_number(row, columns[header], float(cell))
                    else:
                        sheet.write_string(row, columns[header], cell)
        check_size(draft)  # never hand out what cannot come back
        shutil.copyfileobj(draft, file)


def _add_drop_downs(workbook: Any, sheet: Any, table: ExportedTable) -> None:
    """Offer each column's choices. They stand on a hidden sheet, since a rule's own list ends at 255 characters."""
    from xlsxwriter.utility import xl_range_abs  # type: ignore[import-untyped]

    lists = workbook.add_worksheet("Lists")
    lists.hide()
    row = 0
    for header, choices in table.choices.items():
        first, column = row, table.headers.index(header)
        for row, choice in enumerate(choices, first + 1):
            lists.write_string(row - 1, 0, choice)
        rule = {
            "validate": "list",
            "source": f"=Lists!{xl_range_abs(first, 0, row - 1, 0)}",
            "error_type": "warning",  # the model may have grown since
            "show_error": table.kinds.get(header) != MULTI_VALUE,
        }
        sheet.data_validation(1, column, MOST_ROWS - 1, column, rule)


def _refuse_over(count: int, limit: int, what: str, instead: str) -> None:
    if count > limit:
        message = f"this takes {count:,} {what}, over the limit of {limit:,}; {instead}, or one community at a time"
        raise InputError(Problem("limit", message))
