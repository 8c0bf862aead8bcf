"""The details of the sheets in an OpenDocument workbook."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element
from zipfile import BadZipFile

from importer.readers.tables.cells import FORMULA_ERRORS, NOT_CALCULATED
from importer.readers.tables.formats.archive import Archive
from importer.readers.tables.formats.details import MAX_CELLS, SheetDetails, too_many_cells

CONTENT = "content.xml"
_TYPE, _FORMULA = "office:value-type", "table:formula"  # calamine, too, knows only the usual prefixes


def details_by_sheet(archive: Archive) -> dict[str, SheetDetails]:
    """calamine loads all sheets at once, so all count towards the limit."""
    found: dict[str, SheetDetails] = defaultdict(SheetDetails)
    sheet, row, height, width, earlier_cells = "", 0, 0, 0, 0
    for ancestors, cells in archive.elements(CONTENT, "table-row"):
        name = next((one.get("table:name", "") for one in ancestors if one.tag == "table:table"), "")
        if name != sheet:
            sheet, row, height, width, earlier_cells = name, 0, 0, 0, earlier_cells + height * width
        rows, column = range(row, row + _count(cells, "rows-repeated")), 0
        for cell in cells:
            columns = range(column, column + _count(cell, "columns-repeated"))
            column = columns.stop
            if len(cell) or cell.get(_TYPE) or cell.get(_FORMULA):
                height, width = rows.stop, max(width, column)
                if earlier_cells + height * width > MAX_CELLS:
                    raise too_many_cells()
                _note(found[sheet], cell, rows, columns)
        row = rows.stop
    return found


def _note(details: SheetDetails, cell: Element, rows: range, columns: range) -> None:
    paragraphs = [child for child in cell if child.tag == "text:p"]
    shown = "".join(text for paragraph in paragraphs for text in paragraph.itertext())
    address = next((link.get("xlink:href", "#") for one in paragraphs for link in one.iter("text:a")), "#")
    formula = cell.get(_FORMULA, "")
    down, across = _count(cell, "rows-spanned") - 1, _count(cell, "columns-spanned") - 1
    for row in rows:
        for column in columns:
            if cell.get("calcext:value-type") == "error":
                details.errors[row][column] = shown if shown in FORMULA_ERRORS else "#VALUE!"
            elif formula and not len(cell) and not cell.get(_TYPE):
                details.errors[row][column] = NOT_CALCULATED
            elif cell.get(_TYPE) == "float" and re.fullmatch(r"0[0-9][-0-9 ]*", shown):
                details.code_formats[row][column] = re.sub("[0-9]", "0", shown)
            details.note_formula(row, column, formula)
            if not address.startswith("#"):
                details.links[row][column] = address
            if down or across:
                details.merges.append(((row, column), (row + down, column + across)))


def _count(element: Element, what: str) -> int:
    if (text := element.get(f"table:number-{what}")) is None:
        return 1
    if not re.fullmatch("[1-9][0-9]{0,9}", text):
        raise BadZipFile(f"{CONTENT}: number-{what} is no count")
    return int(text)
