"""The survey of an OpenDocument sheet."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import BadZipFile

from importer.readers.tables.cells import FORMULA_ERRORS, NOT_CALCULATED
from importer.readers.tables.formats.archive import MAX_CELLS, too_many_cells
from importer.readers.tables.formats.details import SheetDetails

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ADDRESS = "{http://www.w3.org/1999/xlink}href"


def surveys(content: IO[bytes]) -> dict[str, SheetDetails]:
    """By sheet. calamine loads all of them at once, so all count towards the limit."""
    found: dict[str, SheetDetails] = {}
    survey, row, height, width, spanned = SheetDetails(), 0, 0, 0, 0
    for element in _elements(content):
        if element.tag == f"{_TABLE}table":
            found[element.get(f"{_TABLE}name", "")] = survey
            survey, row, height, width, spanned = SheetDetails(), 0, 0, 0, spanned + height * width
        elif element.tag == f"{_TABLE}table-row":
            rows = range(row, row := row + _count(element, "rows-repeated"))
            column = 0
            for cell in element:
                columns = range(column, column := column + _count(cell, "columns-repeated"))
                if len(cell) or cell.get(_TYPE) or cell.get(f"{_TABLE}formula"):
                    height, width = row, max(width, column)
                    if spanned + height * width > MAX_CELLS:
                        raise too_many_cells()
                    _note(survey, cell, rows, columns)
            element.clear()
    return found


def _note(survey: SheetDetails, cell: Element, rows: range, columns: range) -> None:
    shown = "".join(text for paragraph in cell.iterfind("{*}p") for text in paragraph.itertext())
    formula = cell.get(f"{_TABLE}formula", "")
    down, across = _count(cell, "rows-spanned") - 1, _count(cell, "columns-spanned") - 1
    for row in rows:
        for column in columns:
            if cell.get(_CALC_TYPE) == "error":
                survey.errors[row][column] = shown if shown in FORMULA_ERRORS else "#VALUE!"
            elif formula and not len(cell) and not cell.get(_TYPE):
                survey.errors[row][column] = NOT_CALCULATED
            elif cell.get(_TYPE) == "float" and re.fullmatch(r"0[0-9][-0-9 ]*", shown):
                survey.paddings[row][column] = re.sub("[0-9]", "0", shown)
            survey.note_formula(row, column, formula)
            if (link := cell.find("{*}p//{*}a")) is not None and not link.get(_ADDRESS, "#").startswith("#"):
                survey.links[row][column] = link.get(_ADDRESS, "")
            if down or across:
                survey.merges.append(((row, column), (row + down, column + across)))


def _count(element: Element, what: str) -> int:
    text = element.get(f"{_TABLE}number-{what}", "1")
    if not re.fullmatch("[1-9][0-9]{0,9}", text):
        raise BadZipFile(f"content.xml: number-{what} is no count")
    return int(text)


def _elements(content: IO[bytes]) -> Iterator[Element]:
    try:
        yield from (element for _, element in iterparse(content))
    except (ParseError, LookupError, ValueError) as error:  # the last two for its encoding
        raise BadZipFile(f"content.xml: {error}") from None
