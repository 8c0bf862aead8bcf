"""What kind of source an address is, and how to read it."""

import re
from pathlib import Path

from importer.errors import UNREACHABLE
from importer.feeds.expressions.expression import Data
from importer.feeds.sources.databases.source import database_url
from importer.feeds.sources.debezium.source import is_event
from importer.feeds.sources.documents.json_files import Json
from importer.feeds.sources.documents.records import records_path
from importer.feeds.sources.documents.yaml_file import Yaml
from importer.feeds.sources.rest.probing import infer_api
from importer.readers.json_document import MAX_DOCUMENT_BYTES, parse_json
from importer.readers.json_scanner import as_text
from importer.readers.tables.table import is_table
from importer.report.problem import Fault
from importer.report.wording import quote

_KNOWN = "a feed reads CSV, Excel, JSON, JSON Lines, YAML, SQLite and DuckDB files"
_WORKBOOK = re.compile(r"\.(xl|ods)")
_COMMAND = {"resourceType", "identifier"}
_DATABASES = {"sqlite": rb"SQLite format 3\x00", "duckdb": rb"(?s).{8}DUCK..\x00"}


def infer(address: str, token: str | None, records: str | None) -> tuple[Data, str]:
    """A feed's `source`, and a word to name the feed after."""
    chosen = {"records": records} if records else {}
    if re.match("https?://", address, re.IGNORECASE):
        auth = {"auth": {"bearer": {"env": token}}} if token else {}
        return infer_api({"type": "rest", "url": address, **auth, **chosen})
    if "://" not in address:
        return _file(Path(address).absolute(), chosen), Path(address).stem
    url = database_url(address)
    if url.get_backend_name() in _DATABASES:
        address = f"{url.get_backend_name()}:///{Path(url.database or '').absolute()}"
    # A partition repeats its table's columns, and comes and goes by the month.
    partitions = {"partitions": False} if url.drivername.startswith("postgres") else {}
    return {"type": "schema", "url": address, **partitions}, Path(url.database or "database").stem


def _file(path: Path, chosen: Data) -> Data:
    suffix, source = path.suffix.lower(), {"path": str(path)}
    try:
        with path.open("rb") as file:
            head = file.read(16)
            for kind, magic in _DATABASES.items():
                if re.match(magic, head):
                    return {"type": "schema", "url": f"{kind}:///{path}"}
            if is_table(path) and _WORKBOOK.match(suffix):
                return {"type": "excel", **source}
            file.seek(0)
            with as_text(file, "replace") as stream:
                text = (stream.read(4096) + stream.readline(MAX_DOCUMENT_BYTES) + stream.read(4096)).strip()
    except OSError as error:
        raise Fault(UNREACHABLE, f"cannot read {quote(path.name)}: {(error.strerror or str(error)).lower()}") from None
    if other := _other_format(text):
        raise Fault("syntax", f"{quote(path.name)} is {other}; {_KNOWN}")
    if suffix in (".yaml", ".yml"):
        return _yaml(source | chosen)
    if text.startswith(("[", "{")) and not (is_table(path) and not re.match(r'[\[{\s]+"', text)):
        return _json(source | chosen, text, is_lines=suffix in (".jsonl", ".ndjson"))
    if is_table(path) or (suffix in ("", ".txt", ".dat", ".tab", ".psv") and _looks_like_a_table(text)):
        return {"type": "csv", **source}
    raise Fault("syntax", f"cannot tell what {quote(path.name)} holds; {_KNOWN}, and knows a table by its .csv")


def _other_format(text: str) -> str | None:
    if not text:
        return "empty"
    if re.search("[\x00-\x08\x0e-\x19]", text) or text.startswith("%PDF"):
        return "not text"
    return "HTML or XML" if re.match(r"<[?!a-zA-Z]", text) else None


def _looks_like_a_table(text: str) -> bool:
    """Prose has commas too, but ends in a full stop, and has not as many on each line."""
    header, *rows = re.sub('"[^"]*"', "_", text).splitlines()[:5]
    separator = max(",;\t|", key=header.count)
    counts = {line.count(separator) for line in (header, *rows) if line}
    return bool(rows) and len(counts) == 1 and counts != {0} and not re.search(r"[{}<>=(]|[.!?;]$|^#|: ", header)


def _json(source: Data, text: str, *, is_lines: bool) -> Data:
    if "records" in source:
        return {"type": "json", **source}
    lines = [line for line in text.splitlines() if line.strip()]
    values = []
    for line in lines if is_lines or len(lines) > 1 else ():
        try:
            values.append(parse_json(line))
        except Fault:
            break
    if values and isinstance(values[0], dict):
        return {"type": "cdc" if any(map(is_event, values)) else "jsonl", **source}
    outline = Json(source, Path()).outline()
    if isinstance(outline, list) and any(isinstance(one, dict) and one.keys() >= _COMMAND for one in outline):
        raise Fault("schema", "this is a file of commands, which needs no feed: `importer run` and `sync` read it")
    path = records_path(outline)
    return {"type": "json", **source} | ({} if path == "@" else {"records": path})


def _yaml(source: Data) -> Data:
    documents = [document for document, _ in Yaml(source, Path()).documents()]
    if "records" in source or (len(documents) > 1 and all(isinstance(one, dict) for one in documents)):
        return {"type": "yaml", **source}
    return {"type": "yaml", **source, "records": records_path(documents[0])}
