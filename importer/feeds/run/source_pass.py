"""One pass over a source: each record's columns are noted, its cursor is checked, and it is mapped."""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from itertools import islice
from typing import Any

from importer.errors import CatalogError
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.expressions.keys import text_of
from importer.feeds.mapping.change_stream import ChangeStream
from importer.feeds.mapping.cursor import Cursor
from importer.feeds.mapping.latest import LatestRecords
from importer.feeds.mapping.mapper import CommandSink, Mapper
from importer.feeds.mapping.seen_columns import SeenColumns
from importer.feeds.plugin import FeedSource, Record, SkipRisk
from importer.feeds.plugin.records import record_digest
from importer.feeds.run.configuration import Configuration
from importer.readers.json_scanner import TOO_DEEP
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, listing, quote

SAMPLE = 100


def sample(source: FeedSource, limit: int = SAMPLE) -> list[Record]:
    with closing(source.read()) as records:
        return list(islice(records, limit))


def columns_in(records: Iterable[Record]) -> SeenColumns:
    seen = SeenColumns()
    for record in records:
        seen.see(record.data)
    return seen


def resolve_keys(config: Configuration, source: FeedSource) -> dict[str, list[Expression]]:
    """Each target's key. Where a default may mark it, a sample shows whether the source has that column."""
    keys = config.keys()
    if not all(keys.values()) and not config.columns:
        with closing(source.read()) as records:
            keys = config.keys(columns_in(islice(records, SAMPLE)).types)
    message, hint = 'this target needs a "key"', Hint("map-column", "or a column that `importer feed map` marks as one")
    keyless = (target for target in config.feed.targets if not keys[target.name])
    config.feed.fail(*(Fault("schema", message, target.place, hint=hint) for target in keyless))
    return keys


class SourcePass:
    def __init__(
        self, config: Configuration, source: FeedSource, keys: dict[str, list[Expression]], sink: CommandSink
    ) -> None:
        feed = config.feed
        self._config, self.source, self._sink = config, source, sink
        self._roots = [Mapper(root, keys, config.assignments, sink) for root in feed.roots]
        self.seen = SeenColumns()
        self.cursor = Cursor(feed.cursor, config.cursor, feed.overlap) if feed.cursor else None
        self._since = source.since = self.cursor.since if self.cursor else None
        source.cursor_column = feed.cursor.column if feed.cursor else None
        self.is_full = self._since is None and not feed.is_stream
        self._latest = LatestRecords(self._roots, feed.latest, sink) if feed.has_latest else None
        self.digests = array("q")
        """One for each record of the last read, if that had pages, to compare with the next read's."""

    def read(self, on_count: Callable[[int], None]) -> SkipRisk:
        source, self.digests = self.source, array("q")
        try:
            with self._latest.surveyed(source) if self._latest else nullcontext(), closing(source.read()) as records:
                self.map(self._admitted(records, on_count))
            return source.skip_risk
        except RecursionError:
            raise source.error("limit", TOO_DEEP) from None
        except (OSError, sqlite3.Error) as error:
            raise CatalogError(f"the read could not go on, and changed nothing: {error}") from error

    def map(self, records: Iterator[Record]) -> None:
        if self._config.feed.is_stream:
            events = ChangeStream(self._roots, set(self.source.row_key), self._sink)
            for record in records:
                events.add(record)
            return events.finish()
        if self._latest:
            return self._latest.map(records)
        for record in records:
            for root in self._roots:
                root.map(record, record.data)

    def _admitted(self, records: Iterator[Record], on_count: Callable[[int], None]) -> Iterator[Record]:
        for record in records:
            self.seen.see(record.data)
            if self.seen.records % 1000 == 0:
                on_count(self.seen.records)
            try:
                if record.page:
                    self.digests.append(self._digest(record.data))
                if self.cursor is None or self.cursor.admits(record.data):
                    yield record
            except Fault as fault:
                self._sink.fail(record, "", None, fault)

    def _digest(self, data: Data) -> int:
        """Tells a record from others, by its keys if it has any. One that no target wants counts too."""
        keys: list[Any] = []
        for root in self._roots:
            with suppress(Fault):
                keys += [] if root.target.each else [root.entity(data)]
        return hash((*keys, text_of(data.get("id")))) if any(keys) else record_digest(data)

    def findings(self, *, is_full: bool) -> Iterator[Problem]:
        """Problems that show only at the end, such as a path that no record had: an error if the read `is_full`."""
        feed = self._config.feed
        for mapper in (mapper for root in self._roots for mapper in root.family()):
            for fault, is_error in mapper.unmet() if self._since is None else ():
                problem = feed.document.problem(fault)
                problem.severity = "error" if is_error and is_full else "warning"
                yield problem
            if left := self._unmapped_by_auto(mapper):
                message = f'auto finds no attribute type for {listing(map(quote, left))}; create one, or "exclude" them'
                yield feed.document.place(Problem("unmapped", message, "warning"), mapper.target.place + "/auto")
        if is_full and self.seen.records and all(root.turned_away == self.seen.records for root in self._roots):
            message = "this holds for no record; is it comparing text, such as '1', with a number, `1`?"
            yield feed.document.place(Problem("skipped", message, "warning"), feed.roots[0].place + "/where")
        for column in self._missing_mapped_columns() if is_full and self.seen.records else ():
            advice = f"`importer feed map {feed.name} --unmap` it, or list it under {quote('optional')}"
            message = f"no record has the mapped column {quote(column)}{did_you_mean(column, self.seen.types)}"
            hint = Hint("map-column", advice, {"column": column})
            yield Problem("not-found", message, file=feed.document.name, hint=hint)
        if self._latest and self._latest.lacks_order and self.seen.records:
            yield feed.document.problem(Fault("not-found", "no record has a value for this", "/sync/latest"))
        if is_full and self.cursor and self.cursor.mark is None and self.seen.records:
            yield feed.document.problem(Fault("not-found", "no record has a value for this cursor", "/sync/cursor"))

    def _missing_mapped_columns(self) -> list[str]:
        """Those that no record had. If the source has renamed one, a run would withdraw all its values."""
        assignments, types = self._config.assignments, self.seen.types
        # An array that is always empty, or an object that is always null, does not show its columns.
        unopened = types.keys() - {column.rpartition(".")[0] for column in types}
        optional = {target.prefix + ".".join(path) for target in self._config.feed.targets for path in target.optional}
        return [
            column
            for column, choice in assignments.choices.items()
            if choice.target
            and column not in types
            and column not in optional
            and column.rpartition(".")[0] not in unopened
        ]

    def _unmapped_by_auto(self, mapper: Mapper) -> list[str]:
        target, assignments, feed = mapper.target, self._config.assignments, self._config.feed
        used = target.columns([*target.expressions, *mapper.key, *feed.ordering])
        used += [one.prefix[:-1] for one in feed.targets]
        return [
            column
            for column in self.seen.types
            if target.auto
            and target in assignments.owners(column)
            and column.rpartition(".")[0] in ("", target.prefix[:-1])
            and not any(f"{name}.".startswith(f"{column}.") for name in used)
            and assignments.is_free(target, column)
            and not assignments.of(target, column)
            and not assignments.attribute_type(column.removeprefix(target.prefix))
        ]
