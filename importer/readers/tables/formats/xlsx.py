"""The details of a sheet in an .xlsx workbook."""

import posixpath
import re
from collections.abc import Iterator
from string import ascii_uppercase, digits
from xml.etree.ElementTree import Element
from zipfile import BadZipFile

from importer.readers.tables.cells import NOT_CALCULATED
from importer.readers.tables.formats.archive import Archive, local_name
from importer.readers.tables.formats.details import MAX_CELLS, SheetDetails, is_code_format, too_many_cells
from importer.readers.tables.formats.grid import column_at

_WORKBOOK, _STYLES = "xl/workbook.xml", "xl/styles.xml"
_FORMULA_TAG = re.compile(rb"f(?<=[<:]f)[\s/>]")


def sheet_details(archive: Archive, sheet: str) -> SheetDetails:
    details, part, formats = SheetDetails(), _part_of(archive, sheet), _code_formats(archive)
    needs_every_cell = bool(formats) or _stated_size(archive, part) > MAX_CELLS
    # Most sheets have nothing to find. For 200,000 cells, this search takes under 0.05 s, and parsing 0.3 s.
    if not needs_every_cell and not archive.may_contain(part, _FORMULA_TAG):
        return details
    # A program that calculates nothing saves 0 for each result, and asks the next one to calculate.
    is_stale = any(one.get("fullCalcOnLoad") in ("1", "true") for _, one in archive.elements(_WORKBOOK, "calcPr"))
    no_results = ("", "0") if is_stale else ("",)
    height = width = 0
    for row, column, cell in _filled_cells(archive, part, only_near_formulas=not needs_every_cell):
        if row >= height or column >= width:
            height, width = max(height, row + 1), max(width, column + 1)
            if height * width > MAX_CELLS:
                raise too_many_cells()
        prefix = cell.tag.removesuffix("c")
        if formula := cell.findtext(prefix + "f"):
            details.note_formula(row, column, formula)
        if cell.get("t", "n") == "n":
            if formula is not None and cell.findtext(prefix + "v", "") in no_results:
                details.errors[row][column] = NOT_CALCULATED
            elif code := formats.get(cell.get("s", "")):
                details.code_formats[row][column] = code
    return details


def _filled_cells(archive: Archive, part: str, *, only_near_formulas: bool) -> Iterator[tuple[int, int, Element]]:
    """Each with its row and column. One that does not state its address follows the one before it."""
    number = 0
    for _, cells in archive.elements(part, "row"):
        number, column = _row_number(cells.get("r", "")) or number + 1, -1
        if only_near_formulas and not list(cells.iter(cells.tag.removesuffix("row") + "f")):
            continue
        if len(cells):  # where the two differ, calamine goes by the cell's address
            number = _row_number(cells[0].get("r", "")) or number
        for cell in cells:
            letters = cell.get("r", "").rstrip(digits)
            column = column_at(letters[:3]) if letters else column + 1
            if len(cell):
                yield number - 1, column, cell


def _row_number(address: str) -> int:
    """7 for both "B7" and "7"; 0 if there is none."""
    number = address.lstrip(ascii_uppercase)
    return int(number) if number.isdecimal() and len(number) < 10 else 0


def _stated_size(archive: Archive, part: str) -> int:
    """How many cells a sheet says that it spans. That also counts those that have only a format."""
    for _, first in archive.elements(part, "dimension", "row"):
        corner = first.get("ref", "").rpartition(":")[2]
        return _row_number(corner) * (column_at(corner.rstrip(digits)[:3]) + 1)
    return 0


def _code_formats(archive: Archive) -> dict[str, str]:
    """By the number of a cell's style."""
    if _STYLES not in archive.parts:
        return {}
    found = {local_name(one.tag): one for _, one in archive.elements(_STYLES, "numFmts", "cellXfs")}
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in found.get("numFmts", ())}
    used = (codes.get(style.get("numFmtId"), "") for style in found.get("cellXfs", ()))
    return {str(style): code for style, code in enumerate(used) if is_code_format(code)}


def _part_of(archive: Archive, sheet: str) -> str:
    sheets = (one for _, one in archive.elements(_WORKBOOK, "sheet") if one.get("name") == sheet)
    ids = [value for one in sheets for key, value in one.items() if key.endswith(":id")]
    for _, link in archive.elements("xl/_rels/workbook.xml.rels", "Relationship"):
        if link.get("Id") in ids:
            return posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lstrip("/")
    raise BadZipFile("a sheet has no part")
