"""What `feed init` was pointed at, and what a source type makes of it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from importer.errors import UNREACHABLE
from importer.feeds.expressions.expression import Data
from importer.readers.json_document import MAX_DOCUMENT_BYTES, parse_json
from importer.readers.json_scanner import as_text
from importer.report.problem import Fault
from importer.report.wording import quote


@dataclass
class Draft:
    settings: Data
    """The feed's `source`, less its type."""
    name: str | None = None
    """What to call the feed, if not after its file."""
    mode: Literal["mirror", "upsert"] = "mirror"
    sample_size: int = 20_000
    """How many records to infer targets from."""


class Address:
    """A URL or a path. A file's beginning is read once, for all the types to look at."""

    def __init__(self, given: str, token: str | None = None, records: str | None = None) -> None:
        self.given, self.token, self.records = given, token, records
        self.scheme = given.partition("://")[0].lower() if "://" in given else ""
        self.path = Path(given).absolute()
        self.suffix = self.path.suffix.lower()
        self.head = b""
        """A file's first 16 bytes."""
        self.text = ""
        """A text file's first lines. Empty for markup, and for anything that is no text file."""
        self.fault: Fault | None = None
        """Why a path gives no `text`."""
        if not self.scheme:
            self._read()

    def _read(self) -> None:
        name = quote(self.path.name)
        try:
            with self.path.open("rb") as file:
                self.head = file.read(16)
                file.seek(0)
                with as_text(file, "replace") as stream:
                    text = (stream.read(4096) + stream.readline(MAX_DOCUMENT_BYTES) + stream.read(4096)).strip()
        except OSError as error:
            self.fault = Fault(UNREACHABLE, f"cannot read {name}: {(error.strerror or str(error)).lower()}")
            return
        if other := _other_format(text):
            self.fault = Fault("syntax", f"{name} is {other}")
        else:
            self.text = text

    @property
    def is_json(self) -> bool:
        """By its suffix or its start. A table's first header may start with a bracket too, and YAML with anything."""
        if self.suffix in (".json", ".jsonl", ".ndjson"):
            return bool(self.text)
        start = r'[\[{][\[{\s]*"' if self.suffix in (".csv", ".tsv", ".tab") else r"[\[{]"
        return self.suffix not in (".yaml", ".yml") and bool(re.match(start, self.text))

    @property
    def json_lines(self) -> list[Any]:
        """The first values of a file that has a JSON object on each line."""
        lines, values = [line for line in self.text.splitlines() if line.strip()], []
        if self.is_json and not self.records and (len(lines) > 1 or self.suffix in (".jsonl", ".ndjson")):
            with suppress(Fault):  # the last one may be cut short
                for line in lines:
                    values.append(parse_json(line))
        return values if values and isinstance(values[0], dict) else []


def _other_format(text: str) -> str | None:
    if not text:
        return "empty"
    if re.search("[\x00-\x08\x0e-\x19]", text) or text.startswith("%PDF"):
        return "not text"
    return "HTML or XML" if re.match(r"<[?!a-zA-Z]", text) else None
