"""What kind of source an address is, and how to read it."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from importer.errors import InputError
from importer.feeds.expressions import Data, Expression, column_expression
from importer.feeds.sources.answers import leads_on, totals_above
from importer.feeds.sources.databases import database_url
from importer.feeds.sources.reader import MAX_DOCUMENT_BYTES, UNREACHABLE, parse_json
from importer.feeds.sources.rest import Rest
from importer.readers.json_scanner import as_text
from importer.readers.tables.table import is_table
from importer.report.problem import Fault
from importer.report.wording import quote

_TOKEN_PARAMETERS = ("cursor", "pageToken", "page_token", "page", "offset", "after")


def infer(address: str, token: str | None) -> tuple[Data, str]:
    """A feed's `source`, and a word to name the feed after."""
    if re.match("https?://", address, re.IGNORECASE):
        return _rest({"type": "rest", "url": address} | ({"auth": {"bearer": {"env": token}}} if token else {}))
    if "://" not in address:
        return _file(Path(address).absolute()), Path(address).stem
    url = database_url(address)
    if url.get_backend_name() == "sqlite":
        address = f"sqlite:///{Path(url.database or '').absolute()}"
    return {"type": "schema", "url": address}, Path(url.database or "database").stem


def _file(path: Path) -> Data:
    try:
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\x00":
                return {"type": "schema", "url": f"sqlite:///{path}"}
            if is_table(path):
                return {"type": "excel" if re.match(r"\.(xl|ods)", path.suffix.lower()) else "csv", "path": str(path)}
            file.seek(0)
            with as_text(file, "replace") as stream:
                text = stream.read(MAX_DOCUMENT_BYTES).strip()
    except OSError as error:
        raise Fault(UNREACHABLE, f"cannot read {quote(path.name)}: {(error.strerror or str(error)).lower()}") from None
    source = {"type": "json" if text.startswith(("[", "{")) else "csv", "path": str(path)}
    line, _, rest = text.partition("\n")
    with suppress(Fault):
        if (rest or path.suffix.lower() in (".jsonl", ".ndjson")) and isinstance(first := parse_json(line), dict):
            is_event = first.keys() == {"schema", "payload"} or {"op", "after"} <= first.keys() or "__op" in first
            return source | {"type": "cdc" if is_event else "jsonl"}
    with suppress(Fault):  # the reader will say where
        if text.startswith("{"):
            source["records"] = _records_path(parse_json(text))
    return source


def _records_path(document: Any) -> str:
    """That of the longest array of objects."""

    def arrays(value: Any, steps: tuple[str, ...]) -> Iterator[tuple[int, tuple[str, ...]]]:
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield len(value), steps
        for name, member in value.items() if isinstance(value, dict) and len(steps) < 4 else ():
            yield from arrays(member, (*steps, name))

    return column_expression(max(arrays(document, ()), default=(0, ()))[1]) or "@"


def _rest(source: Data) -> tuple[Data, str]:
    reader = Rest(source, Path())
    try:
        answer = reader.first_answer()
        document = answer.document()
    except Fault as fault:
        advice = "; --token NAME sends the bearer token in that environment variable" * ('"auth"' in fault.message)
        raise reader.error(fault.code, fault.message.removesuffix('; check "auth"') + advice) from None
    source["records"] = _records_path(document)
    stem = next((step for step in reversed(reader.url.path.split("/")) if step), reader.url.host)
    if isinstance(records := Expression(source["records"]).value(document), list):
        total = next(({"total": path} for path in totals_above(document, len(records))), {})
        for paging in _pagings(document, answer.next_link):
            if _has_second_page(source | {"paging": paging}):
                return source | {"paging": paging | total}, Path(stem).stem
    return source, Path(stem).stem


def _pagings(document: Any, link: str | None) -> Iterator[Data]:
    """The likely ones first."""
    if link:
        yield {"type": "link"}
    for path, value in leads_on(document).items():
        if isinstance(value, str) and re.match(r"https?://|[/?]", value):
            yield {"type": "next", "path": path}
        elif value is not True:
            word = re.sub("^next_?", "", path.rpartition(".")[2], flags=re.IGNORECASE)
            for parameter in dict.fromkeys(filter(None, (word[:1].lower() + word[1:], *_TOKEN_PARAMETERS))):
                yield {"type": "token", "path": path, "param": parameter}
    yield from ({"type": "offset"}, {"type": "page"}, {"type": "page", "start": 0})
    yield from ({"type": "offset", "offsetParam": name} for name in ("skip", "startAt", "start"))


def _has_second_page(source: Data) -> bool:
    with suppress(InputError), closing(Rest(source | {"retries": 0}, Path()).records()) as records:
        return any(record.page == 2 for record in records)
    return False
