"""An exported table as a CSV file or a workbook."""

import codecs
from collections.abc import Collection
from typing import IO

from importer.errors import InputError
from importer.readers.tables.formats.details import MAX_CELLS
from importer.readers.tables.formats.grid import MOST_COLUMNS
from importer.report.problem import Problem
from importer.views.tables.export import ExportedTable


def write_csv(table: ExportedTable, file: IO[bytes], separator: str) -> None:
    _refuse_over(len(table.headers), MOST_COLUMNS, "columns", "export JSON")
    file.write(codecs.BOM_UTF8)  # without it, Excel would not take the file as UTF-8
    file.write(_csv_line(table.headers, separator))
    empty = dict.fromkeys(table.headers, "")
    file.writelines(_csv_line((empty | record).values(), separator) for record in table.records)


def _csv_line(cells: Collection[str], separator: str) -> bytes:
    """As `csv.writer` writes two cells or more. That goes by the character, and would take a quarter of an export."""
    whole = "".join(cells)
    if '"' in whole or "\n" in whole or "\r" in whole:
        special = {separator, *'"\n\r'}
        cells = [cell if special.isdisjoint(cell) else '"' + cell.replace('"', '""') + '"' for cell in cells]
    elif separator in whole:
        cells = [f'"{cell}"' if separator in cell else cell for cell in cells]
    return f"{separator.join(cells)}\r\n".encode()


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
