"""A JSON command file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from typing import Any, BinaryIO, cast

from importer.errors import InputError
from importer.model.model import Model
from importer.readers.fingerprints import Sieve, Sifted
from importer.readers.json_bulk import decode_run
from importer.readers.json_positions import Positions
from importer.readers.json_scanner import Scanner, as_text, decoder
from importer.readers.json_values import is_too_deep, keep_repeats, pool_repeats, scrub_text
from importer.readers.origin import Origin
from importer.report.problem import Problem

_SUSPECT_ESCAPE = re.compile(r"\\u(0000|[dD][89a-fA-F])")


class JsonFile:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self._bytes_read = 0

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        return (command for _, command in self.sift(model, problems, None))

    def sift(self, model: Model, problems: list[Problem], sieve: Sieve | None) -> Iterator[tuple[Sifted, Any]]:
        has_repeats = False

        def on_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            nonlocal has_repeats
            result = dict(pairs)
            if len(result) == len(pairs):
                return result
            has_repeats = True
            return keep_repeats(pairs)

        def in_bulk(text: str, gap: str, start: int) -> tuple[list[Any], int]:
            self._bytes_read = cast(BinaryIO, stream.buffer).tell()
            return decode_run(text, gap, start, sieve)

        with open_text(self.origin) as stream:
            scanner = Scanner(stream, decoder(on_object), in_bulk=in_bulk)
            for command, start, end in scanner:
                if not end:  # decoded in bulk, and sifted there
                    yield command
                    continue
                known_problems = len(problems)
                suspect = scanner.has_escapes and _SUSPECT_ESCAPE.search(scanner.text, start, end)
                if (suspect or has_repeats) and not is_too_deep(command):
                    problems += (fault.problem(scanner.count) for fault in scrub_text(command))
                    problems += pool_repeats(command, scanner.count)
                has_repeats = False
                if sieve and len(problems) == known_problems:
                    yield sieve.sift([scanner.text[start:end].encode()])[0], command
                else:
                    yield b"", command
        self._bytes_read = self.origin.size

    def fraction_read(self) -> float:
        return self._bytes_read / (self.origin.size or 1)

    def locate(self, model: Model, problems: list[Problem]) -> None:
        wanted: defaultdict[int | None, list[Problem]] = defaultdict(list)
        for problem in problems:
            if problem.command and problem.line is None:
                wanted[problem.command].append(problem)
        if not wanted:
            return
        with suppress(InputError), as_text(self.origin.open(), "replace") as stream:
            scanner = Scanner(stream, decoder())
            for _, start, _ in scanner:
                if scanner.count in wanted:
                    positions = Positions(scanner.text, start)
                    offsets = [(positions.offset(problem.path or ""), problem) for problem in wanted.pop(scanner.count)]
                    for offset, problem in sorted(offsets, key=lambda pair: pair[0]):
                        problem.line, problem.column = scanner.place(offset)
                    if not wanted:
                        return


@contextmanager
def open_text(origin: Origin) -> Iterator[TextIOWrapper]:
    """Bytes that do not decode raise `InputError`, with their line and column."""
    try:
        with as_text(origin.open()) as stream:
            yield stream
    except UnicodeError:
        raise InputError(_undecodable(origin)) from None


def _undecodable(origin: Origin) -> Problem:
    line, column = 1, 1
    with as_text(origin.open(), "replace") as stream:
        encoding = stream.encoding.upper().removesuffix("-SIG")
        while part := stream.readline(2**16):
            if "\ufffd" in part:
                column += part.index("\ufffd")
                break
            line, column = (line + 1, 1) if part.endswith("\n") else (line, column + len(part))
    message = f"this is not valid {encoding}; the file is truncated, or needs saving as UTF-8"
    return Problem("syntax", message, file=origin.name, line=line, column=column)
