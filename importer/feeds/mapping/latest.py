"""`sync.latest`: of a file's records with one key, only the latest counts. A first pass finds which that is."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from pyroaring import BitMap64

from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.expressions.keys import text_of
from importer.feeds.mapping.cursor import rank
from importer.feeds.mapping.mapper import CommandSink, Mapper
from importer.feeds.plugin import FeedSource, FileSource, Record
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.spool import scratch

_PER_RECORD = 2**26  # more than the elements that a record has room for


class LatestRecords:
    def __init__(self, roots: list[Mapper], order: Expression | None, sink: CommandSink) -> None:
        """Without an `order`, and among equals, the latest is the last in the file."""
        self._roots, self._order, self._sink = roots, order, sink
        self._outdated = BitMap64()
        self._values: set[bool] = set()
        """True is in it once a record had a value to order by, and False once one had none."""

    @property
    def lacks_order(self) -> bool:
        return self._order is not None and self._values == {False}

    @contextmanager
    def surveyed(self, source: FeedSource) -> Iterator[None]:
        """Makes the first pass. The caller makes the second within it, and the file must not change meanwhile."""
        assert isinstance(source, FileSource)
        version = _version(source.path)
        self._survey(source)
        yield
        if version is None or version != _version(source.path):
            raise source.error("conflict", '"latest" reads the file twice, and it changed in between; run it again')

    def _survey(self, source: FeedSource) -> None:
        winners = scratch(self, "CREATE TABLE winners (entity TEXT PRIMARY KEY, place INTEGER, value) WITHOUT ROWID")
        with closing(source.read()) as records:
            for record in records:
                for place, root, data in self._candidates(record):
                    if entity := _entity(root, data):
                        try:
                            self._compare(winners, entity, place, self._order.value(data) if self._order else None)
                        except Fault as fault:
                            self._sink.fail(record, "", entity, fault)

    def map(self, records: Iterator[Record]) -> None:
        for record in records:
            for place, root, data in self._candidates(record):
                if place not in self._outdated:
                    root.map_one(record, data, None)

    def _candidates(self, record: Record) -> Iterator[tuple[int, Mapper, Data]]:
        places = count(record.row * _PER_RECORD)
        return ((next(places), root, data) for root in self._roots for data in root.elements(record, record.data))

    def _compare(self, winners: Any, entity: str, place: int, value: Any) -> None:
        self._values.add(value is not None)
        for earlier, best in winners.execute("SELECT place, value FROM winners WHERE entity = ?", [entity]).fetchall():
            if _is_before(value, msgspec.json.decode(best)):
                return self._outdated.add(place)
            self._outdated.add(earlier)
        winners.execute("REPLACE INTO winners VALUES (?, ?, ?)", (entity, place, msgspec.json.encode(value)))


def _version(path: Path) -> tuple[int, int] | None:
    """None for a pipe, which gives its records only once."""
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None


def _entity(root: Mapper, data: Data) -> str | None:
    """None for a record that the target does not want, or whose fault the second pass will report."""
    with suppress(Fault):
        if root.may_concern(data) if root.is_deleted(data) else root.admits(data):
            return root.entity(data)
    return None


def _is_before(value: Any, other: Any) -> bool:
    if value in (None, "") or other in (None, ""):
        return other not in (None, "")
    one, two = (rank(each, "the latest value") for each in (value, other))
    if type(one) is not type(two):
        message = f"the latest value {quote(text_of(value))} cannot be compared with {quote(text_of(other))}"
        raise Fault("bad-value", message, cause="latest value")
    return bool(one < two)
