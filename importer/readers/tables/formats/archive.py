"""The ZIP archive of XML parts that an .xlsx or .ods workbook is. Whatever is damaged raises `BadZipFile`."""

import re
import zlib
from collections.abc import Collection, Iterator
from typing import IO, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, is_zipfile

from importer.errors import InputError
from importer.report.problem import Problem

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ELEMENT_BYTES = 64 * 2**20
_BLOCK = 2**12  # so few elements live at once that the garbage collector rests; blocks of 32 kB take 30% longer

Ancestors = tuple[Element, ...]


def check_size(file: IO[bytes]) -> None:
    """Refuse a workbook that is too large once it is unpacked."""
    size = file.seek(0, 2)
    if is_zipfile(file):
        with ZipFile(file) as archive:
            size = sum(part.file_size for part in archive.infolist())
            try:
                # `zipfile` stops at a part's stated size, so one that understates it fails its checksum.
                damaged = size <= MAX_UNPACKED_BYTES and archive.testzip()
            except (zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError) as error:
                raise BadZipFile(str(error)) from None
            if damaged:
                raise BadZipFile("a part fails its checksum")
    if size > MAX_UNPACKED_BYTES:
        message = f"this workbook unpacks to {size >> 20:,} MB, over the limit of {MAX_UNPACKED_BYTES >> 20} MB"
        raise InputError(Problem("limit", f"{message}; save it as CSV, which has no such limit"))
    file.seek(0)


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        self.parts = {name.replace("\\", "/").lower(): name for name in self._zip.namelist()}
        if "xl/workbook.bin" in self.parts:  # calamine reads it, but would lose its links and the zeros of its codes
            raise InputError(Problem("unreadable", "this is an .xlsb workbook; save it as a plain .xlsx, or as .csv"))

    def may_contain(self, name: str, word: re.Pattern[bytes]) -> bool:
        """Whether a short word is anywhere in a part's bytes. If it is not, the part need not be parsed for it."""
        with self._open(name) as part:
            text = b""
            while block := part.read(2**16):
                if word.search(text := text[-len(word.pattern) :] + block):
                    return True
        return False

    def elements(self, name: str, *tags: str) -> Iterator[tuple[Ancestors, Element]]:
        """Stream the elements of a part that have these tags, whatever their namespace prefix."""
        builder, parser = TreeBuilder(), expat.ParserCreate()
        document = builder.start("", {})
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, _refuse_entity
        with self._open(name) as part:
            block, unfinished = b"start", 0
            try:
                while block:
                    # expat scans an unfinished token again with each block, so the blocks grow with it.
                    block = part.read(max(_BLOCK, unfinished // 4))
                    parser.Parse(block, not block)
                    finished = list(_detach_finished((document,), tags, is_open=bool(block)))
                    unfinished = 0 if finished else unfinished + len(block)
                    if unfinished > MAX_ELEMENT_BYTES:
                        raise ValueError(f"an element is larger than {MAX_ELEMENT_BYTES >> 20} MB")
                    yield from (found for found in finished if local_name(found[1].tag) in tags)
            except (expat.ExpatError, LookupError, ValueError, RecursionError) as error:  # LookupError: its encoding
                raise BadZipFile(f"{name}: {error}") from None

    def _open(self, name: str) -> IO[bytes]:
        if name.lower() not in self.parts:
            raise BadZipFile(f"it has no {name}")
        return self._zip.open(self.parts[name.lower()])


def local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _detach_finished(path: Ancestors, whole: Collection[str], *, is_open: bool) -> Iterator[tuple[Ancestors, Element]]:
    """Take out of a growing tree what the parser is done with. Elements with the tags in `whole` keep their content."""
    children = list(path[-1])
    open_child = children[-1] if is_open and children else None
    del path[-1][: len(children) - (open_child is not None)]
    for child in children:
        if local_name(child.tag) not in whole:
            yield from _detach_finished((*path, child), whole, is_open=child is open_child)
        if child is not open_child:
            yield path, child


def _refuse_entity(*declaration: object) -> NoReturn:
    raise ValueError("it declares an XML entity")  # no workbook does, and a few of them can expand to gigabytes
