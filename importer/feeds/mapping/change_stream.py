"""A change stream, reduced to the last event of each key."""

import msgspec
from msgspec.structs import replace

from importer.feeds.expressions.expression import Data
from importer.feeds.mapping.mapper import CommandSink, Mapper
from importer.feeds.mapping.old_rows import FULL_ROWS, OldRow, WhereMatch, filler_fault
from importer.feeds.plugin import Record
from importer.feeds.plugin.records import ChangeEvent, table_of
from importer.report.problem import Fault
from importer.report.wording import listing, quote
from importer.spool import scratch

# `aside` has the rows that `where` turned away, for the values that a later event may leave out.
_TABLES = """
CREATE TABLE latest (entity TEXT UNIQUE, root INTEGER, event BLOB);
CREATE TABLE aside (entity TEXT UNIQUE, root INTEGER, event BLOB)
"""


class _Event(msgspec.Struct, array_like=True):
    record: Record
    origin: str | None = None
    """The row's entity id before its key changed. That asset holds the values that the event left out."""
    doubtful_column: str | None = None
    """If a delete may be about another row: the column whose value may be mere padding."""


_decode = msgspec.json.Decoder(_Event).decode


class ChangeStream:
    def __init__(self, roots: list[Mapper], row_key: set[str], sink: CommandSink) -> None:
        self._roots, self._row_key, self._sink = roots, row_key, sink
        self._rows = scratch(self, _TABLES)
        self._departed: dict[tuple[Mapper, str], _Event | None] = {}
        """By target and table, the last event of the row that was deleted last."""
        self._tables: dict[Mapper, set[str]] = {root: set() for root in roots}
        self._truncates: dict[Mapper, list[Record]] = {root: [] for root in roots}

    def add(self, record: Record) -> None:
        change = record.change or ChangeEvent()
        try:
            if change.is_truncate:
                return self._truncate(record)
            if record.is_deleted:
                return self._delete(record, OldRow(record.data, change, self._row_key))
            if change.before and not change.follows_delete:
                self._delete(record, OldRow(change.before, change, self._row_key))
            for root in self._roots:
                self._put(root, record, change)
        except Fault as fault:
            self._sink.fail(record, "", None, fault)

    def finish(self) -> None:
        for root, truncates in self._truncates.items():
            for record in truncates:
                self._confirm_truncate(root, record)
        for entity, root, encoded in self._rows.execute("SELECT * FROM latest ORDER BY rowid"):
            event = _decode(encoded)
            if event.doubtful_column:
                self._sink.fail_if_present(event.record, entity, filler_fault(event.doubtful_column))
            elif event.record.is_deleted:
                self._roots[root].delete(event.record, entity, event.record.data)
            else:
                if event.origin and event.origin != entity and event.record.unavailable:
                    self._sink.move(event.origin, entity)
                self._roots[root].map(event.record, event.record.data)

    def _put(self, root: Mapper, record: Record, change: ChangeEvent) -> None:
        event = self._completed(root, record, change) if record.unavailable else _Event(record)
        data, unavailable = event.record.data, event.record.unavailable
        if root.may_concern(data) if root.is_deleted(data, unavailable) else root.admits(data, unavailable):
            self._tables[root].add(table_of(data))
            self._keep(root, root.require_entity(data), event)
        elif root.takes_table_of(data) and (entity := root.entity(data)):
            self._write("aside", root, entity, event)

    def _completed(self, root: Mapper, record: Record, change: ChangeEvent) -> _Event:
        """The event, with its unavailable values filled in from earlier events where they have them."""
        if change.before and change.is_whole:
            record = _filled(record, {name: value for name, value in change.before.items() if value is not None})
        entity = root.entity(record.data)
        origin = root.entity(change.before) if change.before else None
        if origin in (None, entity):
            origin, earlier = None, self._last(entity)
        else:
            earlier = self._departed.get((root, table_of(record.data)))
        if earlier is None or earlier.record.is_deleted:
            return _Event(record, origin)
        known = {name: value for name, value in earlier.record.data.items() if name not in earlier.record.unavailable}
        return _Event(_filled(record, known), earlier.origin or origin)

    def _delete(self, record: Record, old: OldRow) -> None:
        """Deletes the old row's entities. For an update, only those whose key has changed."""
        matches = {root: old.matches(root) for root in self._owners(old.data, is_needed=record.is_deleted)}
        owners = [root for root, match in matches.items() if match is not WhereMatch.NO]
        keyed = {root: entity for root in owners if (entity := root.entity(old.data))}
        if record.is_deleted and not keyed:
            for root in owners:
                _require_entity(root, old.data)
        gone = {root: one for root, one in keyed.items() if record.is_deleted or one != root.entity(record.data)}
        if gone:
            self._refuse_different_keys(list(keyed))
        for root, entity in gone.items():
            self._departed[root, table_of(old.data)] = last = self._last(entity)
            column = old.doubtful_column(root, last.record.data if last else None)
            if column and record.is_deleted:
                raise filler_fault(column)
            column = column or (old.unsure_column(root) if matches[root] is WhereMatch.UNSURE else None)
            kept = self._read("latest", entity) if column else None
            if column and kept and not kept.record.is_deleted:
                raise filler_fault(column)
            if not kept:
                self._keep(root, entity, _Event(Record(old.data, record.row, is_deleted=True), doubtful_column=column))

    def _owners(self, row: Data, *, is_needed: bool) -> list[Mapper]:
        """The targets that a row's delete takes: those keyed on the row, and not on what it shares with others."""
        roots = [root for root in self._roots if root.takes_table_of(row)]
        owners = [root for root in roots if self._row_key <= root.key_columns]
        owners = owners or [root for root in roots if self._row_key <= root.key_columns | root.filtered_columns]
        for root in roots if is_needed and not owners else ():
            if root.target.on_missing != "keep":
                message = (
                    f"this names a row by {listing(map(quote, sorted(self._row_key)))}, which the key of"
                    f' {quote(root.target.name)} lacks; make that the source\'s "key" and {FULL_ROWS}, or, if rows'
                    ' share the target, give it "onMissing": keep'
                )
                raise Fault("ambiguous", message, cause="row key")
        return owners

    def _refuse_different_keys(self, owners: list[Mapper]) -> None:
        if not self._row_key and len({frozenset(part.text for part in root.key) for root in owners}) > 1:
            names = listing(quote(root.target.name) for root in owners)
            message = f'this event may delete {names}, whose keys differ; give the source a "key": a row\'s columns'
            raise Fault("ambiguous", message, cause="row key")

    def _truncate(self, record: Record) -> None:
        owners = self._owners(record.data, is_needed=True)
        self._refuse_different_keys(owners)
        for root in owners:
            self._truncates[root].append(record)
            for table in ("latest", "aside"):
                self._rows.execute(f"DELETE FROM {table} WHERE root = ?", [self._roots.index(root)])

    def _confirm_truncate(self, root: Mapper, record: Record) -> None:
        """A truncate empties a whole target, so it fails if the target has rows of another table too."""
        cdc, table = record.data["_cdc"], table_of(record.data)
        named = (cdc | {"source": cdc["source"] | {"table": text}} for text in root.table_names)
        others = self._tables[root] | {table_of({"_cdc": one}) for one in named if root.takes_table_of({"_cdc": one})}
        if root.target.enrich:
            message = "this truncate does not say which assets the target has enriched; have the connector skip it"
        elif table and (others := others - {table, ""}):
            message = (
                f"table {quote(table)} was truncated, and the target has rows of {quote(min(others))} too;"
                ' give each table a target of its own, with a "where" on _cdc.source.table'
            )
        else:
            return self._sink.truncate(root.target.name)
        self._sink.fail(record, root.target.name, None, Fault("ambiguous", message, cause="truncate"))

    def _keep(self, root: Mapper, entity: str, event: _Event) -> None:
        self._rows.execute("DELETE FROM aside WHERE entity = ?", [entity])
        self._write("latest", root, entity, event)

    def _last(self, entity: str | None) -> _Event | None:
        return self._read("aside", entity) or self._read("latest", entity)

    def _write(self, table: str, root: Mapper, entity: str, event: _Event) -> None:
        values = (entity, self._roots.index(root), msgspec.json.encode(event))
        self._rows.execute(f"REPLACE INTO {table} VALUES (?, ?, ?)", values)

    def _read(self, table: str, entity: str | None) -> _Event | None:
        found = self._rows.execute(f"SELECT event FROM {table} WHERE entity = ?", [entity]).fetchone()
        return _decode(found[0]) if found else None


def _filled(record: Record, values: Data) -> Record:
    known = {name: values[name] for name in record.unavailable if name in values}
    return replace(record, data=record.data | known, unavailable=tuple(n for n in record.unavailable if n not in known))


def _require_entity(root: Mapper, old: Data) -> None:
    try:
        root.require_entity(old)
    except Fault as fault:
        fault.message += "; a delete has only the table's primary key, unless the table has REPLICA IDENTITY FULL"
        raise
