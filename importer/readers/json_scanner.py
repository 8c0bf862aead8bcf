"""The elements of a JSON array, one at a time, with their offsets.

The standard library's C scanner decodes each element from a sliding window of text. Unlike an event parser, it
builds values in C, shows repeated keys, keeps a lone surrogate as it is, and tells where everything stands.
"""

import io
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import repeat
from typing import Any, BinaryIO, NoReturn

from importer.errors import InputError
from importer.readers.json_bulk import RUN
from importer.report.problem import Problem
from importer.report.wording import quote

MAX_COMMAND_BYTES = 64 * 2**20
MAX_DEPTH = 64
TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels"
_WINDOW = 2**16
_LONGEST_TOKEN = 16  # a literal or an escape that the window's end may cut

InBulk = Callable[[str, str, int], tuple[list[Any], int]]

SPACE = re.compile(r"[ \t\n\r]*")
_AFTER_ELEMENT = re.compile(r"[ \t\n\r]*(?:(,)[ \t\n\r]*|\])")


class _NotJson(ValueError):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise _NotJson(name)


def decoder(on_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> json.JSONDecoder:
    # Decimal keeps a number's digits, so that 1.10 in a text attribute stays "1.10".
    return json.JSONDecoder(object_pairs_hook=on_object, parse_float=Decimal, parse_constant=_refuse_constant)


def as_text(file: BinaryIO, errors: str = "strict") -> io.TextIOWrapper:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors, newline="\n")  # untranslated


class Scanner:
    def __init__(
        self,
        stream: io.TextIOWrapper,
        decode: json.JSONDecoder,
        *,
        in_bulk: InBulk | None = None,
        noun: str = "command",
    ) -> None:
        """`in_bulk` is tried on each window, as `json_bulk.decode_run`. What it gives comes with offsets of 0."""
        self._stream, self._noun = stream, noun
        self._in_bulk = in_bulk
        self._is_fresh = False
        """The window has moved since the last try in bulk."""
        self._decode = decode.raw_decode
        self.text = ""
        """The window. Offsets are into it, and hold until the next element is asked for."""
        self.has_escapes = False
        """Whether the window has an escape, the only way to write NUL or a lone surrogate."""
        self._line, self._column = 1, 1  # of the window's start
        self._mark = (0, 1, 1)  # the offset, line and column last asked for
        self.count = 0

    def __iter__(self) -> Iterator[tuple[Any, int, int]]:
        """Yield each element with the offsets of its start and end."""
        at = self._open()
        more = self.text[at : at + 1] != "]"
        at += 0 if more else 1
        while more:
            try:
                value, end = self._decode(self.text, at)
            except (ValueError, RecursionError, InvalidOperation) as error:
                at = self._recover(error, at)
                continue
            after = _AFTER_ELEMENT.match(self.text, end)
            if after is None:
                at = self._await_comma(at, end)
                continue
            may_be_too_large = end - at > MAX_COMMAND_BYTES // 4  # a character takes up to four bytes
            if may_be_too_large and len(self.text[at:end].encode(errors="replace")) > MAX_COMMAND_BYTES:
                self._too_large(at)
            self.count += 1
            yield value, at, end
            at, more = after.end(), after[1] is not None
            if more and self._in_bulk and self._is_fresh:
                gap = self.text[end:at]
                while (run := self._in_bulk(self.text, gap, at))[0]:
                    values, at = run
                    yield from zip(values, repeat(0), repeat(0))
                    self.count += len(values)
                    if len(self.text) - at < RUN and self._slide(at):
                        at = 0
                self._is_fresh = False
        at = self._skip_space(at)
        if at < len(self.text):
            self._fail(at, f"there is more after the array's closing bracket: {self._excerpt(at)}", in_command=False)

    def place(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, counted on from the last one asked for."""
        start, line, column = self._mark if offset >= self._mark[0] else (0, self._line, self._column)
        if breaks := self.text.count("\n", start, offset):
            line, column = line + breaks, offset - self.text.rfind("\n", start, offset)
        else:
            column += offset - start
        self._mark = (offset, line, column)
        return line, column

    def _slide(self, at: int) -> bool:
        """Move the window's start to `at` and read on; False, with nothing moved, at the end of the file."""
        kept = len(self.text) - at
        if kept > MAX_COMMAND_BYTES + _LONGEST_TOKEN:
            self._too_large(at)
        fresh = self._stream.read(max(_WINDOW, min(3 * kept, MAX_COMMAND_BYTES + _WINDOW - kept)))
        if fresh:
            self._line, self._column = self.place(at)
            self._mark = (0, self._line, self._column)
            self.text = self.text[at:] + fresh
            self._is_fresh = len(self.text) <= 2 * _WINDOW
            self.has_escapes = "\\" in self.text
        return bool(fresh)

    def _skip_space(self, at: int) -> int:
        while (at := space_end(self.text, at)) == len(self.text) and self._slide(at):
            at = 0
        return at

    def _open(self) -> int:
        at = self._skip_space(0)
        first = self.text[at : at + 1]
        if not first:
            self._fail(at, "the file is empty; it should hold an array of commands", in_command=False)
        if first == "{":
            key = re.match(r'\{\s*"([^"]*)"\s*:\s*\[', self.text[at : at + 500])
            message = "the commands are not in an array; put [ before them, ] after them and commas between them"
            if key and key[1] not in ("tags", "indexes"):
                message = f"the array of commands is inside an object, under {quote(key[1])}"
                message += "; remove the object around it"
            self._fail(at, message, in_command=False)
        # A log line may well start with a bracket too: "[INFO] ..." or "[2026-01-31 ...".
        if first != "[" or re.match(r"\[((?!null|true|false)[A-Za-z ]+\]|\d+[-:/])", self.text[at : at + 40]):
            self._fail(at, f"there is text before the array of commands: {self._excerpt(at)}", in_command=False)
        return self._skip_space(at + 1)

    def _recover(self, error: Exception, at: int) -> int:
        """Read on if the window only cut the element short, and return its new offset."""
        if isinstance(error, RecursionError):
            self._fail(at, TOO_DEEP, "limit")
        if isinstance(error, _NotJson):
            self._fail(self._first(r"-?Infinity|NaN", at), f"{error} is not JSON; write null or leave the field out")
        if not isinstance(error, json.JSONDecodeError):
            huge = self._first(r"-?\d{4000}|-?\d[\d.]*+[eE][-+]?\d{9}", at)
            self._fail(huge, "this number has more digits than the limit of 4,300", "limit")
        if at == len(self.text) or self.text[at] in " \t\n\r":
            if (at := self._skip_space(at)) < len(self.text):
                return at
            self._truncated()
        unterminated = error.msg.startswith("Unterminated string")
        if unterminated or len(self.text) - error.pos < _LONGEST_TOKEN:
            if self._slide(at):
                return 0
            if unterminated or not re.search(r"[\]}]", self.text[error.pos :]):
                self._truncated()
        self._explain(error, at)

    def _explain(self, error: json.JSONDecodeError, at: int) -> NoReturn:
        before, found = self.text[at : error.pos].rstrip(), self.text[error.pos : error.pos + 1]
        if "trailing comma" in error.msg or (found in "]}" and (before.endswith(",") or not before)):
            comma = at + len(before) - 1 if before.endswith(",") and found != "," else error.pos
            if not before:
                comma = max(self.text.rfind(",", 0, at), 0) or at
            self._fail(comma, "a trailing comma is not JSON; remove it")
        hints = {"'": "; JSON uses double quotes", "/": "; JSON has no comments", "#": "; JSON has no comments"}
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        self._fail(error.pos, f"{reason[0].lower()}{reason[1:]} at {self._excerpt(error.pos)}{hints.get(found, '')}")

    def _await_comma(self, at: int, end: int) -> int:
        stop = space_end(self.text, end)
        if len(self.text) - stop < _LONGEST_TOKEN and self._slide(at):
            return 0
        if stop == len(self.text):
            self._truncated()
        self._fail(stop, f"expected a comma or ] after the {self._noun}, not {self._excerpt(stop)}")

    def _first(self, pattern: str, at: int) -> int:
        """Where a pattern first matches outside strings."""
        matches = re.compile(rf'"(?:[^"\\]++|\\.)*+"|({pattern})|\d++').finditer(self.text, at)
        return next((match.start() for match in matches if match[1]), at)

    def _excerpt(self, at: int) -> str:
        return quote(self.text[at : at + 40].splitlines()[0] or self.text[at])

    def _truncated(self) -> NoReturn:
        self._fail(len(self.text), "the file ends before its array does; it may be truncated")

    def _too_large(self, at: int) -> NoReturn:
        self._fail(at, f"this {self._noun} is larger than the limit of {MAX_COMMAND_BYTES >> 20} MB", "limit")

    def _fail(self, at: int, message: str, code: str = "syntax", in_command: bool = True) -> NoReturn:
        line, column = self.place(at)
        command = self.count + 1 if in_command else None
        raise InputError(Problem(code, message, command=command, line=line, column=column))


def space_end(text: str, at: int) -> int:
    match = SPACE.match(text, at)
    assert match
    return match.end()
