"""The details of the sheets in Excel's old format."""

import io
from graphlib import TopologicalSorter

import xlrd.compdoc  # type: ignore[import-untyped]

from importer.errors import InputError
from importer.readers.tables.formats.details import SheetDetails, is_code_format
from importer.report.problem import Problem


def details_by_sheet(content: bytes) -> dict[str, SheetDetails]:
    try:
        container = xlrd.compdoc.CompDoc(content, logfile=io.StringIO())
        for following in (container.SAT, container.SSAT):
            # Raises if a chain of sectors runs in a circle, which the readers would follow for ever.
            TopologicalSorter({sector: [successor] for sector, successor in enumerate(following)}).prepare()
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
        codes = [getattr(book.format_map.get(style.format_key), "format_str", "") for style in book.xf_list]
    except Exception:  # on damage, xlrd raises whatever its parsing runs into
        message = "this workbook has a password, or is damaged; save it as a plain .xlsx, or as .csv"
        raise InputError(Problem("unreadable", message)) from None
    code_formats = {style: code for style, code in enumerate(codes) if is_code_format(code)}
    return {sheet.name: _details(sheet, code_formats) for sheet in book.sheets()}


def _details(sheet: xlrd.sheet.Sheet, code_formats: dict[int, str]) -> SheetDetails:
    details = SheetDetails()
    for (row, column), link in sheet.hyperlink_map.items():
        if link.url_or_path and isinstance(link.url_or_path, str):
            details.links[row][column] = link.url_or_path + (f"#{link.textmark}" if link.textmark else "")
    for row in range(sheet.nrows if code_formats else 0):
        for column, cell in enumerate(sheet.row(row)):
            if cell.xf_index in code_formats:
                details.code_formats[row][column] = code_formats[cell.xf_index]
    return details
