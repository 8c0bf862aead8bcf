"""An exported table as a CSV file or a workbook."""

import codecs
from typing import IO

from importer.errors import InputError
from importer.readers.tables.formats.details import MAX_CELLS
from importer.readers.tables.formats.grid import MOST_COLUMNS
from importer.report.problem import Problem
from importer.views.tables.cells import csv_line
from importer.views.tables.export import ExportedTable


def write_csv(table: ExportedTable, file: IO[bytes], separator: str) -> None:
    _refuse_over(len(table.headers), MOST_COLUMNS, "columns", "export JSON")
    file.write(codecs.BOM_UTF8)  # without it, Excel would not take the file as UTF-8
    file.write(csv_line(table.headers, separator).encode())
    empty = dict.fromkeys(table.headers, "")
    file.writelines(csv_line((empty | record).values(), separator).encode() for record in table.records)


def write_workbook(table: ExportedTable, file: IO[bytes]) -> None:
    from importer.views.tables import workbook

    height, width = len(table.records) + 1, len(table.headers)
    _refuse_over(width, MOST_COLUMNS, "columns", "export JSON")
    _refuse_over(height, workbook.MOST_ROWS, "rows", "export CSV")
    _refuse_over(height * width, MAX_CELLS, "cells", "export CSV")
    workbook.write(table, file)


def _refuse_over(count: int, limit: int, what: str, instead: str) -> None:
    if count > limit:
        message = f"this takes {count:,} {what}, over the limit of {limit:,}; {instead}, or one community at a time"
        raise InputError(Problem("limit", message))
