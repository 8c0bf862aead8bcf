"""What calamine does not tell about a zipped workbook: its true size, and the formulas that have no result."""

import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from importer.errors import InputError
from importer.readers.tables.cells import FORMULA_ERRORS, NOT_CALCULATED
from importer.readers.tables.grid import column_at
from importer.report.problem import Problem

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_CELLS = 25_000_000  # calamine holds the whole rectangle around the filled cells in memory

_BLOCK = 2**20
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = rb'<(?:\w+:)?c\s(?=[^<>]*?\br="([A-Z]{1,3})(\d{1,9})")([^<>]*)(?<!/)>'
_RESULT = re.compile(_FILLED_CELL + rb"\s*(<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?)?\s*(?:<(?:\w+:)?v>([^<]*))?")


def check_size(file: IO[bytes]) -> None:
    size = file.seek(0, 2)
    if is_zipfile(file):
        with ZipFile(file) as package:
            size = sum(part.file_size for part in package.infolist())
            try:
                # `zipfile` stops at a part's stated size, so one that understates it fails its checksum.
                damaged = size <= MAX_UNPACKED_BYTES and package.testzip()
            except (zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError) as error:
                raise BadZipFile(str(error)) from None
            if damaged:
                raise BadZipFile("a part fails its checksum")
    if size > MAX_UNPACKED_BYTES:
        message = f"this workbook unpacks to {size >> 20:,} MB, over the limit of {MAX_UNPACKED_BYTES >> 20} MB"
        raise InputError(Problem("limit", f"{message}; save it as CSV, which has no such limit"))
    file.seek(0)


def too_many_cells() -> InputError:
    message = f"this sheet spans over the limit of {MAX_CELLS:,} cells; delete stray cells far out, or save it as CSV"
    return InputError(Problem("limit", message))


def survey(file: IO[bytes], sheet: str) -> dict[int, dict[int, str]]:
    """By row and column, the errors of an .xlsx sheet's formulas, which calamine reads as empty cells."""
    errors: defaultdict[int, dict[int, str]] = defaultdict(dict)
    may_be_vast = False
    height = width = 0
    for block in _blocks(file, sheet):
        if stated := _DIMENSION.search(block, 0, 4096):
            may_be_vast = (column_at(stated[1].decode()) + 1) * int(
                stated[2]
            ) > MAX_CELLS  # it counts cells that only have a format
        if may_be_vast or b't="e"' in block or b"<f" in block or b":f" in block:
            for letters, row, attributes, formula, value in _RESULT.findall(block):
                column = column_at(letters.decode())
                height, width = max(height, int(row)), max(width, column + 1)
                if b't="e"' in attributes:
                    text = value.decode(errors="replace")
                    errors[int(row) - 1][column] = text if text in FORMULA_ERRORS else "#VALUE!"
                elif formula and not value and b't="' not in attributes.replace(b't="n"', b""):
                    errors[int(row) - 1][column] = NOT_CALCULATED
        if height * width > MAX_CELLS:
            raise too_many_cells()
    return errors


def _blocks(file: IO[bytes], sheet: str) -> Iterator[bytes]:
    """A sheet's XML, cut between rows. Nothing for other formats than .xlsx."""
    try:
        package = ZipFile(file)
        sheets = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        [id] = (
            value for one in sheets if one.get("name") == sheet for key, value in one.items() if key.endswith("}id")
        )
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        [target] = (link.get("Target", "") for link in links if link.get("Id") == id)
        part = package.open(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))
    except (BadZipFile, KeyError, ValueError, ElementTree.ParseError):
        return
    with part:
        rest = b""
        while block := part.read(_BLOCK):
            whole, end, rest = (rest + block).rpartition(b"row>")
            yield whole + end
            rest = rest[-_BLOCK:]
        yield rest
