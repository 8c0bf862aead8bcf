"""One pass over a source: each record is counted, held against the cursor and mapped."""

import sqlite3
from array import array
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from itertools import islice
from typing import Any

from importer.errors import CatalogError
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.expressions.keys import text_of
from importer.feeds.mapping.cursor import Cursor
from importer.feeds.mapping.events import Events
from importer.feeds.mapping.latest import Latest
from importer.feeds.mapping.mapper import Mapper, Sink
from importer.feeds.mapping.survey import Census
from importer.feeds.plugin.source import Doubt, Reader, Record, identity
from importer.feeds.run.configuration import Plan
from importer.readers.json_scanner import TOO_DEEP
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, listing, quote

SAMPLE = 100


def sample(reader: Reader, limit: int = SAMPLE) -> list[Record]:
    with closing(reader.records()) as records:
        return list(islice(records, limit))


def census_of(records: list[Record]) -> Census:
    census = Census()
    for record in records:
        census.see(record.data)
    return census


def settle_keys(plan: Plan, reader: Reader) -> dict[str, list[Expression]]:
    """A target without a key takes the marked columns, and a default's mark counts only if the source has it."""
    keys = plan.keys()
    if not all(keys.values()) and not plan.columns:
        keys = plan.keys(census_of(sample(reader)).types)
    message, hint = 'this target needs a "key"', Hint("map-column", "or a column that `importer feed map` marks as one")
    keyless = (target for target in plan.feed.targets if not keys[target.name])
    plan.feed.fail(*(Fault("schema", message, target.place, hint=hint) for target in keyless))
    return keys


class Reading:
    def __init__(self, plan: Plan, keys: dict[str, list[Expression]], sink: Sink) -> None:
        feed = plan.feed
        self._plan, self._sink = plan, sink
        self._roots = [Mapper(root, feed.system, keys, plan.assignments, sink) for root in feed.roots]
        self.census = Census()
        self.cursor = Cursor(feed.cursor, plan.cursor, feed.overlap) if feed.cursor else None
        self._since = self.cursor.since if self.cursor else None
        self.is_full = self._since is None and not feed.is_stream
        self._latest = Latest(self._roots, feed.latest, sink) if feed.has_latest else None
        self.identities = array("q")
        """Of the records of the last read, if it had pages."""

    def read(self, reader: Reader, on_count: Callable[[int], None]) -> Doubt:
        self.identities = array("q")
        try:
            with (
                self._latest.surveyed(reader) if self._latest else nullcontext(),
                closing(reader.records(self._plan.feed.cursor, self._since)) as records,
            ):
                self.map(self._admitted(records, on_count))
            return reader.doubt
        except RecursionError:
            raise reader.error("limit", TOO_DEEP) from None
        except (OSError, sqlite3.Error) as error:
            raise CatalogError(f"the read could not go on, and changed nothing: {error}") from error

    def map(self, records: Iterator[Record]) -> None:
        if self._plan.feed.is_stream:
            events = Events(self._roots, self._plan.feed.source.get("key", []), self._sink)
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
            self.census.see(record.data)
            if self.census.records % 1000 == 0:
                on_count(self.census.records)
            try:
                if record.page:
                    self.identities.append(self._identity(record.data))
                if self.cursor is None or self.cursor.admits(record.data):
                    yield record
            except Fault as fault:
                self._sink.fail(record, "", None, fault)

    def _identity(self, data: Data) -> int:
        """Also of a record that no target wants, since it takes a place on its page."""
        keys: list[Any] = []
        for root in self._roots:
            with suppress(Fault):
                keys += [] if root.target.each else [root.entity(data)]
        return hash((*keys, text_of(data.get("id")))) if any(keys) else identity(data)

    def findings(self, *, is_full: bool) -> Iterator[Problem]:
        """What shows only at the end. Unless the read `is_full`, a path may just be rare."""
        feed = self._plan.feed
        for mapper in (mapper for root in self._roots for mapper in root.family()):
            for fault, is_error in mapper.unmet() if self._since is None else ():
                problem = feed.document.problem(fault)
                problem.severity = "error" if is_error and is_full else "warning"
                yield problem
            if left := self._left_by_auto(mapper):
                message = f'auto finds no attribute type for {listing(map(quote, left))}; create one, or "exclude" them'
                yield feed.document.place(Problem("unmapped", message, "warning"), mapper.target.place + "/auto")
        if is_full and self.census.records and all(root.turned_away == self.census.records for root in self._roots):
            message = "this holds for no record; is it comparing text, such as '1', with a number, `1`?"
            yield feed.document.place(Problem("skipped", message, "warning"), feed.roots[0].place + "/where")
        for column in self._mapped_in_vain() if is_full and self.census.records else ():
            advice = f"`importer feed map {feed.name} --unmap` it, or list it under {quote('optional')}"
            message = f"no record has the mapped column {quote(column)}{did_you_mean(column, self.census.types)}"
            hint = Hint("map-column", advice, {"column": column})
            yield Problem("not-found", message, file=feed.document.name, hint=hint)
        if self._latest and self._latest.lacks_order and self.census.records:
            yield feed.document.problem(Fault("not-found", "no record has a value for this", "/sync/latest"))
        if is_full and self.cursor and self.cursor.mark is None and self.census.records:
            yield feed.document.problem(Fault("not-found", "no record has a value for this cursor", "/sync/cursor"))

    def _mapped_in_vain(self) -> list[str]:
        """As with a path in `set`, a column that was renamed would otherwise take its values along."""
        assignments, types = self._plan.assignments, self.census.types
        # Of an array that is empty throughout, or an object that is null, there is no telling.
        unopened = types.keys() - {column.rpartition(".")[0] for column in types}
        optional = {target.prefix + ".".join(path) for target in self._plan.feed.targets for path in target.optional}
        return [
            column
            for column, choice in assignments.choices.items()
            if choice.target
            and column not in types
            and column not in optional
            and column.rpartition(".")[0] not in unopened
        ]

    def _left_by_auto(self, mapper: Mapper) -> list[str]:
        target, assignments, feed = mapper.target, self._plan.assignments, self._plan.feed
        used = target.columns([*target.expressions, *mapper.key, *filter(None, [feed.cursor, feed.latest])])
        used += [one.prefix[:-1] for one in feed.targets]
        return [
            column
            for column in self.census.types
            if target.auto
            and target in assignments.owners(column)
            and column.rpartition(".")[0] in ("", target.prefix[:-1])
            and not any(f"{name}.".startswith(f"{column}.") for name in used)
            and assignments.is_free(target, column)
            and not assignments.of(target, column)
            and not assignments.attribute_type(column.removeprefix(target.prefix))
        ]
