"""JSON and JSON Lines files."""

import json
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from importer.errors import UNREACHABLE, InputError
from importer.feeds.expressions.expression import Data, Expression, as_record
from importer.feeds.expressions.routes import Each
from importer.feeds.plugin.source import Reader, Record, records_in
from importer.feeds.sources.documents.json_stream import JsonStream
from importer.readers.json_document import MAX_DOCUMENT_BYTES, parse_json
from importer.readers.json_file import undecodable
from importer.readers.json_scanner import Scanner, as_text
from importer.readers.origin import Origin
from importer.report.problem import Fault

_LIMIT = f"the limit of {MAX_DOCUMENT_BYTES >> 20} MB"


class FileReader(Reader):
    unit = "line"

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self.file = settings["path"]
        self.path = folder / settings["path"]

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                problem.file, problem.command = self.file, None
                problem.code = UNREACHABLE if problem.code == "unreadable" else problem.code
            raise

    @contextmanager
    def _text(self) -> Iterator[Any]:
        with self._naming_errors():
            origin = Origin.of_path(self.path)
            try:
                with as_text(origin.open()) as stream:
                    yield stream
            except UnicodeError:
                raise InputError(undecodable(origin)) from None


class JsonLines(FileReader):
    _if_one_document = "; for a file that is one array or object, the source's type is json"

    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        for number, value in self._values():
            if type(value) is not dict:
                raise self.error(
                    "schema", "this line is no object" + self._if_one_document * isinstance(value, list), number
                )
            yield Record(value, number)

    def _values(self) -> Iterator[tuple[int, Any]]:
        with self._text() as stream:
            stream.reconfigure(newline=None)
            for number, line in enumerate(iter(lambda: stream.readline(MAX_DOCUMENT_BYTES), ""), 1):
                if len(line) == MAX_DOCUMENT_BYTES:
                    raise self.error("limit", f"this line is longer than {_LIMIT}", number)
                if not line.isspace():
                    try:
                        yield number, parse_json(line)
                    except Fault as fault:
                        advice = self._if_one_document * (line.strip() in ("[", "{") or line.rstrip().endswith(","))
                        raise self.error(fault.code, fault.message + advice, number) from None


class DocumentReader(FileReader):
    unit = "record"

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self._records = Expression(settings["records"], where="/source/records") if "records" in settings else None


class Json(DocumentReader):
    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        with self._text() as stream:
            is_array = stream.read(4096).lstrip().startswith("[")
            stream.seek(0)
            values = self._streamed(stream) if is_array and not self._records else self._selected(stream)
            for number, value in enumerate(values, 1):
                yield Record(as_record(value), number)

    def outline(self) -> Any:
        with self._text() as stream, self._placing_faults():
            return JsonStream(stream).outline()

    def _streamed(self, stream: Any) -> Iterator[Any]:
        scanner = Scanner(stream, json.JSONDecoder())
        try:
            for _, start, end in scanner:
                try:
                    # The scanner lets NaN and lone surrogates through.
                    yield parse_json(scanner.text[start:end])
                except Fault as fault:
                    raise self.error(fault.code, fault.message, scanner.place(start)[0]) from None
        except InputError as error:
            error.problems[0].message = error.problems[0].message.replace("command", "record")
            raise

    def _selected(self, stream: TextIO) -> Iterator[Any]:
        with self._placing_faults():
            for piece in JsonStream(stream).pieces(self._records.route if self._records else (Each.ARRAY,)):
                records = records_in(piece, self._records)
                yield from records if isinstance(records, list) else [records]

    @contextmanager
    def _placing_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise self.error(fault.code, fault.message, getattr(fault, "line", None)) from None
