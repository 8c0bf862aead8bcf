"""A file of Debezium change events: envelopes, with or without their schema, or flattened rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from importer.feeds.expressions.expression import Data, is_true
from importer.feeds.plugin import Address, Draft, Record
from importer.feeds.plugin.records import ChangeEvent, table_of
from importer.feeds.sources.debezium.values import Placeholder, declared_schema, decoded, field_of, fillers
from importer.feeds.sources.documents.json_files import JsonLinesSource
from importer.report.problem import Fault
from importer.report.wording import quote

_WHOLE_ROWS = ("mysql", "mariadb", "sqlserver", "oracle", "db2", "informix")
"""The connectors whose `before` is never padded."""
_TRANSACTION = {"status", "id", "event_count", "data_collections", "ts_ms", "ts_us", "ts_ns"}
_LONE_TOMBSTONE = (
    "this tombstone follows no delete event, and does not say which row has gone; if the connector flattens its"
    " events, set its transform's delete.tombstone.handling.mode to rewrite (before Debezium 2.5, delete.handling.mode)"
)
_MONGODB = (
    "MongoDB's change events are not supported, since a delete does not name its document; flatten them with the"
    " connector's ExtractNewDocumentState transform, and its delete.tombstone.handling.mode set to rewrite"
)


class DebeziumSource(JsonLinesSource):
    schema = Path(__file__).with_name("cdc.schema.json")
    is_stream, is_general = True, False
    _if_one_document = "; a change stream has one whole event on each line"

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self._placeholder = Placeholder(settings.get("placeholder"))
        self._declared = declared_schema(settings.get("types", {}))
        self._has_whole_rows = settings.get("replicaIdentity") == "full"
        self.row_key = [column.strip('"') for column in settings.get("key", ()) if not column.startswith("_cdc.")]

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        return Draft({"path": str(address.path)}) if any(map(_is_event, address.json_lines)) else None

    def records(self) -> Iterator[Record]:
        last_deletes: dict[str, Record] = {}
        tombstones = _Tombstones()
        for number, line in self._values():
            schema, event = _unwrapped(line)
            try:
                if event is None:
                    tombstones.take()
                elif not _is_bookkeeping(event) and (record := self._record(event, schema, number)):
                    tombstones.note(is_delete=record.is_deleted, is_envelope=_is_envelope(event))
                    self._link_key_change(record, last_deletes)
                    yield record
            except Fault as fault:
                raise self.error(fault.code, fault.message, number) from None

    def _record(self, event: Any, schema: Any, number: int) -> Record | None:
        if not isinstance(event, dict):
            raise Fault("schema", "this line is no change event")
        if _is_envelope(event):
            schema = field_of(schema, "after") or field_of(schema, "before")
        else:
            event = _as_envelope(event)
        op, source = event["op"], event["source"] if isinstance(event.get("source"), dict) else {}
        if op == "m":  # a message: there is no row
            return None
        cdc = {"_cdc": {"op": op, "time": source.get("ts_ms") or event.get("ts_ms"), "source": source}}
        change = ChangeEvent(is_truncate=op == "t", is_untyped=schema is None)
        row, schema = {} if op == "t" else _row(event, source), schema or self._declared
        old = row if op == "d" else event.get("before") if op == "u" else None
        if isinstance(old, dict):
            change.is_whole = self._has_whole_rows or source.get("connector") in _WHOLE_ROWS
            change.fillers = (*fillers(old, schema), *self._placeholder.columns(old))
            change.before = self._decoded(old, schema)[0] | cdc if op == "u" else None
        data, unavailable = self._decoded(row, schema)
        return Record(data | cdc, number, is_deleted=op == "d", change=change, unavailable=unavailable)

    def _decoded(self, row: Data, schema: Any) -> tuple[Data, tuple[str, ...]]:
        unavailable = self._placeholder.columns(row)
        return decoded(row | dict.fromkeys(unavailable), schema), unavailable

    def _link_key_change(self, record: Record, last_deletes: dict[str, Record]) -> None:
        """Debezium sends a changed key as a delete and a create. A create that lacks a value is such a second half."""
        delete = last_deletes.pop(table := table_of(record.data), None)
        if record.is_deleted:
            last_deletes[table] = record
        elif record.unavailable and record.data["_cdc"]["op"] == "c":
            if delete and delete.change and record.change:
                record.change.before, record.change.fillers = delete.data, delete.change.fillers
                record.change.is_whole, record.change.follows_delete = delete.change.is_whole, True
            else:
                column = quote(record.unavailable[0])
                self.warn(f"this row's key changed, and no delete just before says whose {column} it keeps", record.row)


def _is_event(line: Any) -> bool:
    if not isinstance(line, dict):
        return False
    return line.keys() == {"schema", "payload"} or _is_envelope(line) or bool(line.keys() & {"__op", "__deleted"})


def _unwrapped(line: Any) -> tuple[Any, Any]:
    if isinstance(line, dict) and line.keys() <= {"schema", "payload"} and "payload" in line:
        return line.get("schema"), line["payload"]
    return None, line


class _Tombstones:
    """Checks that each tombstone has a delete. It may come twice, or late if the topic's partitions are mixed."""

    def __init__(self) -> None:
        self._due, self._follows_delete = 0, False

    def note(self, *, is_delete: bool, is_envelope: bool) -> None:
        self._due += is_delete and is_envelope
        self._follows_delete = is_delete

    def take(self) -> None:
        if not self._follows_delete and not self._due:
            raise Fault("schema", _LONE_TOMBSTONE)
        self._due = max(self._due - 1, 0)


def _is_envelope(event: Data) -> bool:
    return "op" in event and ("before" in event or "after" in event or isinstance(event.get("source"), dict))


def _is_bookkeeping(event: Any) -> bool:
    """A heartbeat, the start or end of a transaction, or a change to a table's definition."""
    if not isinstance(event, dict) or _is_envelope(event):
        return False
    if event.keys() <= _TRANSACTION:
        is_mark = event.get("status") in ("BEGIN", "END") and len(event) > 2
        return is_mark or ("ts_ms" in event and not event.keys() & {"status", "id"})
    return isinstance(event.get("source"), dict) and bool(event.keys() & {"ddl", "tableChanges"})


def _as_envelope(flat: Data) -> Data:
    op = "d" if is_true(flat.get("__deleted")) else flat.get("__op", "u")
    row = {name: value for name, value in flat.items() if not name.startswith("__")}
    source = {name[2:].removeprefix("source_"): value for name, value in flat.items() if name.startswith("__")}
    return {"op": op, "before" if op == "d" else "after": row, "ts_ms": flat.get("__ts_ms"), "source": source}


def _row(event: Data, source: Data) -> Data:
    if event["op"] not in ("r", "c", "u", "d"):
        raise Fault("schema", f'"op" is r, c, u, d, t or m, not {quote(event["op"])}')
    side = "before" if event["op"] == "d" else "after"
    if isinstance(row := event.get(side), dict):
        return row
    if isinstance(row, str) or source.get("connector") == "mongodb" or "collection" in source:
        raise Fault("schema", _MONGODB)
    advice = "; give its table a primary key, or REPLICA IDENTITY FULL" * (side == "before")
    raise Fault("schema", f"this event has no row under {quote(side)}{advice}")
