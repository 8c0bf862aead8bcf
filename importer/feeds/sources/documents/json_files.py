"""JSON and JSON Lines files."""

import json
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from importer.feeds.expressions.expression import as_list
from importer.feeds.expressions.routes import Each
from importer.feeds.plugin import Address, Draft, FileSource, Record
from importer.feeds.sources.documents.json_stream import JsonStream
from importer.feeds.sources.documents.records import DocumentSource, records_in, records_path
from importer.readers.json_document import MAX_DOCUMENT_BYTES, parse_json
from importer.readers.json_scanner import Scanner
from importer.report.problem import Fault

_COMMAND = {"resourceType", "identifier"}


class JsonLinesSource(FileSource):
    schema = Path(__file__).with_name("jsonl.schema.json")
    unit = "line"
    is_general = True
    _if_one_document = "; for a file that is one array or object, the source's type is json"

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        return Draft({"path": str(address.path)}) if address.json_lines else None

    def records(self) -> Iterator[Record]:
        for number, value in self._values():
            if type(value) is not dict:
                advice = self._if_one_document if isinstance(value, list) else ""
                raise self.error("schema", f"this line is no object{advice}", number)
            yield Record(value, number)

    def _values(self) -> Iterator[tuple[int, Any]]:
        with self.open_text() as stream:
            stream.reconfigure(newline=None)
            for number, line in enumerate(iter(lambda: stream.readline(MAX_DOCUMENT_BYTES), ""), 1):
                if len(line) == MAX_DOCUMENT_BYTES:
                    raise self.error(
                        "limit", f"this line is longer than the limit of {MAX_DOCUMENT_BYTES >> 20} MB", number
                    )
                if not line.isspace():
                    try:
                        yield number, parse_json(line)
                    except Fault as fault:
                        advice = self._if_one_document * (line.strip() in ("[", "{") or line.rstrip().endswith(","))
                        raise self.error(fault.code, fault.message + advice, number) from None


class JsonSource(DocumentSource):
    schema = Path(__file__).with_name("json.schema.json")

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        if not address.is_json or address.json_lines:
            return None
        settings = {"path": str(address.path)}
        if address.records:
            return Draft(settings | {"records": address.records})
        source = cls({"type": "json", **settings}, Path())
        with source.reporting(), source.open_text() as stream:
            outline = JsonStream(stream).outline()
        if isinstance(outline, list) and any(isinstance(one, dict) and one.keys() >= _COMMAND for one in outline):
            raise Fault("schema", "this is a file of commands, which needs no feed: `importer run` and `sync` read it")
        return Draft(settings if (path := records_path(outline)) == "@" else settings | {"records": path})

    def records(self) -> Iterator[Any]:
        with self.open_text() as stream:
            is_array = stream.read(4096).lstrip().startswith("[")
            stream.seek(0)
            if is_array and not self._records:
                yield from self._elements(stream)
                return
            for piece in JsonStream(stream).pieces(self._records.route if self._records else (Each.ARRAY,)):
                yield from as_list(records_in(piece, self._records))

    def _elements(self, stream: TextIOWrapper) -> Iterator[Any]:
        """The records of a file that is one array. The scanner reads them three times as fast as `JsonStream`."""
        scanner = Scanner(stream, json.JSONDecoder(), noun="record")
        for _, start, end in scanner:
            try:
                yield parse_json(scanner.text[start:end])  # the scanner lets NaN and lone surrogates through
            except Fault as fault:
                raise self.error(fault.code, fault.message, scanner.place(start)[0]) from None
