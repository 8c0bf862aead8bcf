"""A zipped workbook: its true size, and the survey of an .xlsx sheet."""

import html
import posixpath
import re
import zlib
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from importer.errors import InputError
from importer.readers.tables.cells import NOT_CALCULATED
from importer.readers.tables.formats.details import SheetDetails, is_padding
from importer.readers.tables.formats.grid import column_at
from importer.report.problem import Problem

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_CELLS = 25_000_000  # calamine holds the whole rectangle around the filled cells in memory

_BLOCK = 2**20
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_STYLE = re.compile(rb'\bs="(\d{1,9})"')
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


class Archive:
    """Raises `BadZipFile` where it is damaged."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        self._names = {name.replace("\\", "/").lower(): name for name in self._zip.namelist()}
        if "xl/workbook.bin" in self._names:  # calamine reads it, but would lose its links and the zeros of its codes
            raise InputError(Problem("unreadable", "this is an .xlsb workbook; save it as a plain .xlsx, or as .csv"))
        self.is_ods = "content.xml" in self._names

    def mentions(self, text: bytes) -> bool:
        """Whether any cell may hold a text. It is far quicker to tell than to load a sheet."""
        for name in self._names.values():
            with self._zip.open(name) as part:
                tail = b""
                while block := part.read(_BLOCK):
                    if text in tail + block:
                        return True
                    tail = block[-len(text) :]
        return False

    def survey(self, sheet: str) -> SheetDetails:
        found = SheetDetails()
        paddings = self._paddings()
        # A program that calculates nothing saves 0 for each result, and asks the next one to calculate.
        options = self._tree("xl/workbook.xml").iterfind("{*}calcPr")
        no_results = (b"", b"0") if any(one.get("fullCalcOnLoad") in ("1", "true") for one in options) else (b"",)
        may_be_vast = False
        height = width = 0
        for block in self._blocks(sheet):
            if stated := _DIMENSION.search(block, 0, 4096):  # it also counts cells that only have a format
                may_be_vast = (column_at(stated[1].decode()) + 1) * int(stated[2]) > MAX_CELLS
            if may_be_vast or paddings or b"<f" in block or b":f" in block:
                for letters, row, attributes, formula, value in _RESULT.findall(block):
                    column = column_at(letters.decode())
                    height, width = max(height, int(row)), max(width, column + 1)
                    if b"HYPERLINK" in formula:
                        found.note_formula(int(row) - 1, column, html.unescape(formula.decode(errors="replace")))
                    if b't="' in attributes.replace(b't="n"', b""):
                        continue
                    if formula and value in no_results:
                        found.errors[int(row) - 1][column] = NOT_CALCULATED
                    elif paddings and (style := _STYLE.search(attributes)) and int(style[1]) in paddings:
                        found.paddings[int(row) - 1][column] = paddings[int(style[1])]
            if height * width > MAX_CELLS:
                raise too_many_cells()
        return found

    def _paddings(self) -> dict[int, str]:
        """By style, formats such as 00000-0000 and "ID-"000."""
        if "xl/styles.xml" not in self._names:
            return {}
        styles = self._tree("xl/styles.xml")
        codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
        used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {style: code for style, code in enumerate(used) if is_padding(code)}

    def _blocks(self, sheet: str) -> Iterator[bytes]:
        """A sheet's XML, cut between rows."""
        sheets = (one for one in self._tree("xl/workbook.xml").iterfind(".//{*}sheet") if one.get("name") == sheet)
        ids = [value for one in sheets for key, value in one.items() if key.endswith("}id")]
        links = self._tree("xl/_rels/workbook.xml.rels")
        target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
        with self.open(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")) as part:
            rest = b""
            while block := part.read(_BLOCK):
                whole, end, rest = (rest + block).rpartition(b"row>")
                yield whole + end
                rest = rest[-_BLOCK:]
            yield rest

    def _tree(self, name: str) -> ElementTree.Element:
        with self.open(name) as part:
            try:
                return ElementTree.parse(part).getroot()
            except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two for its encoding
                raise BadZipFile(f"{name}: {error}") from None

    def open(self, name: str) -> IO[bytes]:
        if name.lower() not in self._names:
            raise BadZipFile(f"it has no {name}")
        return self._zip.open(self._names[name.lower()])
