"""Events as the clients' file transports write them: one on each line, or one in each file. Or a JSON array."""

from collections.abc import Iterator
from pathlib import Path

from importer.feeds.plugin import Fault, FileSource
from importer.feeds.sources.documents.json_files import JsonLinesSource, JsonSource
from importer.readers.lineage_events import Event, event_of

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")


def files_in(folder: Path) -> Iterator[Path]:
    """All below it that are not hidden."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            yield from files_in(path) if path.is_dir() and not path.is_symlink() else [path]


def may_hold_events(file: Path) -> bool:
    """By its name, which a rotation may have lengthened, as in events.jsonl.1."""
    name = file.name.lower()
    return any(suffix in name for suffix in _SUFFIXES) and not name.endswith(_COMPRESSED)


def events_in(name: str, folder: Path) -> Iterator[Event]:
    reader = _reader(name, folder)
    for record in reader.read():
        try:
            yield event_of(record.data)
        except Fault as fault:
            if isinstance(reader, JsonLinesSource):
                raise reader.error(fault.code, fault.message, record.row) from None
            raise reader.error(fault.code, f"event {record.row:,}: {fault.message}") from None


def _reader(name: str, folder: Path) -> FileSource:
    lines = JsonLinesSource({"type": "jsonl", "path": name}, folder)
    with lines.reporting(), lines.open_text() as stream:
        first_line, is_whole, _ = stream.read(4096).lstrip().replace("\r", "\n").partition("\n")
    if first_line.startswith("["):
        return JsonSource({"type": "json", "path": name}, folder)
    if is_whole and first_line.rstrip().endswith(("{", ",")):  # one indented event
        return JsonSource({"type": "json", "path": name, "records": "@"}, folder)
    return lines
