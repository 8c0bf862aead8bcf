"""A change stream, reduced to the last event of each key."""

import msgspec

from importer.feeds.expressions import Data
from importer.feeds.mapper import Mapper, Sink
from importer.feeds.scratch import scratch
from importer.feeds.sources.reader import Record
from importer.report.problem import Fault
from importer.report.wording import listing, quote

_decode = msgspec.json.Decoder(Record).decode


class Events:
    def __init__(self, roots: list[Mapper], row_key: list[str], sink: Sink) -> None:
        self._roots, self._sink, self._row_key = roots, sink, set(row_key)
        self._latest = scratch(self, "CREATE TABLE latest (entity TEXT UNIQUE, root INTEGER, record BLOB)")

    def add(self, event: Record) -> None:
        try:
            if event.is_deleted:
                if not self._delete(event, event.data):
                    for root in self._owners(event.data, keyed=False):
                        root.require_entity(event.data)
                return
            if event.before:
                self._delete(event, event.before, unless=event.data)
            for root in self._roots:
                flag = root.target.delete_when
                if root.may_concern(event.data) if flag and flag.holds(event.data) else root.admits(event.data):
                    self._keep(root, root.require_entity(event.data), event)
        except Fault as fault:
            self._sink.fail(event, "", None, fault)

    def finish(self) -> None:
        for entity, root, encoded in self._latest.execute("SELECT * FROM latest ORDER BY rowid"):
            event = _decode(encoded)
            if event.is_deleted:
                self._sink.delete(event, entity)
            else:
                self._roots[root].map(event, event.data)

    def _owners(self, row: Data, *, keyed: bool = True) -> list[Mapper]:
        """The targets that stand for the row itself, not for something that it shares with other rows."""
        return [
            root
            for root in self._roots
            if root.may_concern(row)
            and self._row_key <= {part.text for part in root.key}
            and (not keyed or root.entity(row))
        ]

    def _delete(self, event: Record, row: Data, unless: Data | None = None) -> bool:
        """With `unless`, only what that row no longer has the key of."""
        owners = self._owners(row)
        gone = [root for root in owners if unless is None or root.entity(row) != root.entity(unless)]
        if gone and not self._row_key and len({frozenset(part.text for part in root.key) for root in owners}) > 1:
            names = listing(quote(root.target.name) for root in owners)
            message = f'this event may delete {names}, whose keys differ; give the source a "key": a row\'s columns'
            raise Fault("ambiguous", message, cause="row key")
        for root in gone:
            self._keep(root, root.require_entity(row), Record({}, event.row, is_deleted=True))
        return bool(owners)

    def _keep(self, root: Mapper, entity: str, event: Record) -> None:
        lookup = "SELECT record FROM latest WHERE entity = ?"
        for (encoded,) in self._latest.execute(lookup, [entity]).fetchall() if event.unavailable else ():
            earlier = _decode(encoded)
            known = {
                n: earlier.data[n] for n in event.unavailable if n in earlier.data and n not in earlier.unavailable
            }
            unavailable = tuple(name for name in event.unavailable if name not in known)
            event = msgspec.structs.replace(event, data=event.data | known, unavailable=unavailable)
        values = (entity, self._roots.index(root), msgspec.json.encode(event))
        self._latest.execute("REPLACE INTO latest VALUES (?, ?, ?)", values)
