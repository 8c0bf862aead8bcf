"""A JSON document of any size, cut into small documents of the same shape, on ijson's events.

Values are built here, and not by `ijson.items`, which has no limit on nesting and takes a dot in a key for a step.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from math import isfinite
from typing import Any, TextIO

import ijson

from importer.errors import InputError
from importer.feeds.expressions.routes import Each, Route
from importer.readers.json_document import MAX_DOCUMENT_BYTES, stray_at
from importer.readers.json_scanner import MAX_DEPTH, TOO_DEEP
from importer.report.problem import Fault, Problem
from importer.report.wording import quote

Event = tuple[str, Any]

_CHUNK = 2**18
_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")
_MOST_DIGITS = 4300
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]))", re.IGNORECASE)
_LONGEST_ESCAPE = 12
_ARROW = 40  # in the excerpt that yajl quotes, the column of the mistake or of what follows it
_TOO_LARGE = (
    f"one record is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB;"
    ' so is a whole file, if "records" sorts, slices or otherwise needs all of it at once'
)


class JsonStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._offset = 0
        """How many characters the parser has been given."""
        self._value_start: int | None = None
        """The offset at which the value being built began."""
        self._events = chain.from_iterable(self._parse())

    def pieces(self, route: Route) -> Iterator[Any]:
        """Documents that each hold a few of the values at the route's end, and nothing off the route."""
        yield from self._follow(route, next(self._events))
        self._finish()

    def sections(self, split: Collection[str], whole: Collection[str]) -> Iterator[tuple[str, str | None, Any]]:
        """Some members of a document that is an object, as (name, None, value).

        One of those to `split` comes as an empty object, followed by its own members as (name, key, value).
        """
        opening = next(self._events)
        if opening[0] != "start_map":
            raise Fault("schema", "this is no JSON object")
        for name, first in self._distinct_members(opening):
            if name in split and first[0] == "start_map":
                yield name, None, {}
                yield from ((name, key, self._value(event)) for key, event in self._distinct_members(first))
            elif name in whole:
                yield name, None, self._value(first)
            else:
                self._skip(first)
        self._finish()

    def outline(self, most: int = 200, depth: int = 7) -> Any:
        """The top levels of the document, with the first members of each."""

        def prune(event: Event, left: int) -> Any:
            if event[0] not in _OPENING or not left:
                return self._skip(event)
            members: dict[Any, Any] = {}
            for name, first in self._members(event):
                if len(members) < most:
                    members[name] = prune(first, left - 1)
                else:
                    self._skip(first)
            return members if event[0] == "start_map" else list(members.values())

        document = prune(next(self._events), depth)
        self._finish()
        return document

    def _finish(self) -> None:
        """Reads to the end of the file, which shows whether it was cut short."""
        next(self._events, None)

    def _follow(self, route: Route, event: Event) -> Iterator[Any]:
        step = route[0] if route else None
        fits = "start_array" if step is Each.ELEMENT or isinstance(step, int) else "start_map"
        if step is None or event[0] != fits:
            yield self._value(event)
        elif step is Each.ARRAY:
            yield from self._only_array(event)
        elif not isinstance(step, Each):
            yield from self._member(step, route[1:], event)
        else:
            for batch in self._batches(route[1:], event):
                yield dict(batch) if step is Each.ENTRY else [value for _, value in batch]

    def _batches(self, route: Route, event: Event) -> Iterator[list[tuple[Any, Any]]]:
        """Each has the members that one chunk of the file completed, or a part of one member."""
        batch: list[tuple[Any, Any]] = []
        offset = self._offset
        for name, first in self._members(event):
            if route:
                yield from ([(name, piece)] for piece in self._follow(route, first))
                continue
            batch.append((name, self._value(first)))
            if offset != self._offset:
                yield batch
                batch, offset = [], self._offset
        yield batch

    def _member(self, step: str | int, route: Route, event: Event) -> Iterator[Any]:
        others: dict[str, None] = {}
        is_found = False
        for name, first in self._members(event):
            if name != step:
                self._skip(first)
                others |= {name: None} if len(others) < 500 else {}
                continue
            if is_found:
                raise _repeated(name)
            is_found = True
            for piece in self._follow(route, first):
                yield {step: piece} if isinstance(step, str) else [*[None] * step, piece]
        if not is_found:
            yield others if isinstance(step, str) else []

    def _only_array(self, event: Event) -> Iterator[Any]:
        """An object with no array, or with several, ends in a piece that shows it."""
        arrays: dict[str, list[Any]] = {}
        for name, first in self._members(event):
            if first[0] != "start_array":
                self._skip(first)
            elif name in arrays:
                raise _repeated(name)
            elif arrays:
                arrays[name] = self._skip(first)
            else:
                arrays[name] = []
                yield from ({name: piece} for piece in self._follow((Each.ELEMENT,), first))
        yield arrays

    def _members(self, opening: Event) -> Iterator[tuple[Any, Event]]:
        """The key or index of each, and its first event. The caller takes the rest of its events."""
        for index, event in enumerate(self._events):
            if event[0] in _CLOSING:
                return
            yield (event[1], next(self._events)) if opening[0] == "start_map" else (index, event)

    def _distinct_members(self, opening: Event) -> Iterator[tuple[Any, Event]]:
        seen = set()
        for name, first in self._members(opening):
            if name in seen:
                raise _repeated(name)
            seen.add(name)
            yield name, first

    def _value(self, event: Event) -> Any:
        self._value_start = self._offset
        value = self._build(*event, 1)
        self._value_start = None
        return value

    def _build(self, kind: str, value: Any, depth: int) -> Any:
        if kind not in _OPENING:
            return _float(value) if type(value) is Decimal else value
        if depth > MAX_DEPTH:
            raise Fault("limit", TOO_DEEP)
        events = self._events
        if kind == "start_array":
            items: list[Any] = []
            for kind, value in events:
                if kind == "end_array":
                    break
                items.append(self._build(kind, value, depth + 1))
            return items
        members = {}
        for kind, name in events:
            if kind == "end_map":
                break
            kind, value = next(events)
            members[name] = value if kind == "string" else self._build(kind, value, depth + 1)
        return members

    def _skip(self, event: Event) -> Any:
        """Gives a container as an empty one."""
        depth = int(event[0] in _OPENING)
        for kind, _ in self._events if depth else ():
            if not (depth := depth + (kind in _OPENING) - (kind in _CLOSING)):
                break
        return {} if event[0] == "start_map" else [] if event[0] == "start_array" else event[1]

    def _parse(self) -> Iterator[list[Event]]:
        events = ijson.sendable_list()
        parser, screen, size, start = ijson.basic_parse_coro(events), _Screen(self._stream), _CHUNK, 0
        try:
            while chunk := screen.read(size):
                start, self._offset = self._offset, self._offset + len(chunk)
                parser.send(chunk.encode())
                # The parser starts again on a string that a chunk cuts, so a long one gets longer chunks.
                size = _CHUNK if events else 2 * size
                if max(size, start - (self._value_start or start)) > MAX_DOCUMENT_BYTES:
                    raise Fault("limit", _TOO_LARGE)
                yield events
                events.clear()
            start = self._offset
            parser.close()
        except ijson.JSONError as error:
            raise InputError(self._mistake(error, start)) from None
        except ArithmeticError:
            raise Fault("syntax", "this is not JSON: a number is out of range") from None
        yield events

    def _mistake(self, error: Exception, start: int) -> Problem:
        """ijson gives no position, so the chunk at fault is parsed again, a line at a time."""
        self._stream.seek(0)
        events, length = ijson.sendable_list(), self._offset - start
        parser, line, is_blank = ijson.basic_parse_coro(events), 1, True
        while start and (chunk := self._stream.read(min(start, _CHUNK))):
            parser.send(chunk.encode())
            events.clear()
            start, line, is_blank = start - len(chunk), line + chunk.count("\n"), is_blank and chunk.isspace()
        if not length:
            return Problem("syntax", f"this is not JSON: it is {'empty' if is_blank else 'truncated'}", line=line)
        with suppress(ijson.JSONError):
            for text in self._stream.read(length).split("\n"):
                parser.send(f"{text}\n".encode())
                line += 1
        said = error.args[0] if isinstance(error.args[0], bytes) else str(error).encode()
        summary, _, excerpt = said.partition(b"\n")
        stray = stray_at(excerpt[_ARROW - 1 :]) or stray_at(excerpt[_ARROW:])
        # Where a value or a key is due, a closing bracket can only follow a comma.
        if re.search(rb"unallowed token|invalid object key", summary) and excerpt[_ARROW - 1 : _ARROW] in (b"]", b"}"):
            stray = "it has a trailing comma, or lacks a value"
        reason = stray or summary.decode().rpartition("error: ")[2].rstrip(".")
        return Problem("syntax", f"this is not JSON: {reason}", line=line)


class _Screen:
    """Stops what ijson gets wrong: it crashes on a huge integer, and turns half of a surrogate pair into "?"."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._line = stream, 1
        self._held, self._last_bytes = "", b""

    def read(self, size: int) -> str:
        fresh = self._stream.read(size)
        text = self._held + fresh
        end = len(text) - _LONGEST_ESCAPE * (len(fresh) == size)  # the chunk may end in the middle of an escape
        for escape in _ESCAPE.finditer(text):
            if escape.start() >= end:
                break
            if escape[1]:
                line = self._line + text.count("\n", 0, escape.start())
                raise InputError(Problem("syntax", "this is not JSON: it has half of a surrogate pair", line=line))
            end = max(end, escape.end())
        self._line, self._held = self._line + text.count("\n", 0, end), text[end:]
        self._refuse_huge_number(fresh)
        return text[:end]

    def _refuse_huge_number(self, fresh: str) -> None:
        recent = self._last_bytes + fresh.encode().translate(_AS_ZEROS)
        if b"0" * (_MOST_DIGITS + 1) in recent and re.search(rb"(^|[:,\[\s-])0{%d}0" % _MOST_DIGITS, recent):
            raise Fault("limit", f"a number has more digits than the limit of {_MOST_DIGITS:,}")
        self._last_bytes = recent[-_MOST_DIGITS:]


def _repeated(key: str) -> Fault:
    return Fault("conflict", f"the key {quote(key)} is repeated, so it is unclear which to read")


def _float(number: Decimal) -> float:
    if not isfinite(value := float(number)):
        raise Fault("syntax", "this is not JSON: a number is out of range")
    return value
