"""What a table or a query holds: columns, each with the stored columns that it is computed from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from importer.feeds.sources.sql_lineage.budget import spend
from importer.feeds.sources.sql_lineage.dialects import Name
from importer.feeds.sources.sql_lineage.tracer import TableName
from importer.report.wording import plural, quote


class Untraceable(Exception):
    """A query, or a subquery, whose columns cannot be told."""


@dataclass(frozen=True)
class Doubt:
    """Stands among a value's sources for those that cannot be told, and so reaches all that is computed from it."""

    reason: str


STRUCT = "struct"
"""Among a value's sources: it holds a struct, map or JSON that the query built, so a part has only some of them."""

Sources = frozenset[tuple[TableName, str] | Doubt | str]
NOTHING: Sources = frozenset()


class Column(NamedTuple):
    name: Name | None
    sources: Sources
    fields: "Relation | None" = None
    """If it is a struct that the query built."""

    def named(self, name: Name | None) -> "Column":
        return Column(name, self.sources, self.fields)

    def with_sources(self, more: Sources) -> "Column":
        return Column(self.name, union([self.sources, more]))

    def members(self) -> "Relation":
        """Its fields, if it is a struct."""
        return self.fields or Relation([Unlisted(part_of(self.sources))])


@dataclass(frozen=True)
class Unlisted:
    """Any number of columns whose names are not known, such as those of a table function."""

    sources: Sources = NOTHING
    """Those of each of them."""
    table: TableName | None = None
    """The table whose columns they are."""
    known: tuple[Column, ...] = ()
    """Those that the query has shown to be among them."""
    excluded: frozenset[str] = frozenset()

    def column(self, name: Name) -> Column:
        return Column(name, self.sources | {(self.table, name.text)} if self.table else self.sources)

    def with_sources(self, more: Sources) -> "Unlisted":
        return replace(self, sources=self.sources | more, known=tuple(one.with_sources(more) for one in self.known))


class Matches(NamedTuple):
    sure: list[Column]
    possible: list[Column]


@dataclass(frozen=True)
class Relation:
    items: Sequence[Column | Unlisted]

    def __post_init__(self) -> None:
        spend(1 + len(self.items))

    @cached_property
    def unlisted(self) -> list[Unlisted]:
        return [item for item in self.items if isinstance(item, Unlisted)]

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        index = defaultdict(list)
        for item in self.items:
            for column in item.known if isinstance(item, Unlisted) else (item,):
                if column.name:
                    index[column.name.key.lower()].append(column)
        return index

    def listed(self) -> list[Column]:
        if self.unlisted:
            raise Untraceable(UNKNOWN_COLUMNS)
        return [item for item in self.items if isinstance(item, Column)]

    def find(self, name: Name) -> Matches:
        """A name in another case is a possible match, since dbt and SQLAlchemy give `id` for Snowflake's ID."""
        alike = self._by_name.get(name.key.lower(), [])
        spend(len(alike) + len(self.unlisted))
        if sure := [column for column in alike if column.name and column.name.key == name.key]:
            return Matches(sure, [])
        return Matches([], alike + [one.column(name) for one in self.unlisted if name.key not in one.excluded])

    def column(self, name: Name) -> Column:
        sure, possible = self.find(name)
        return the_one(name, sure or possible)

    def changed(self, name: Name, new: Column | None) -> "Relation":
        """With another column in the place of the one of this name, or with none."""
        sure, possible = self.find(name)
        old = {id(column) for column in sure or possible}
        items: list[Column | Unlisted] = []
        for item in self.items:
            if isinstance(item, Unlisted):
                known = [column for column in item.known if id(column) not in old]
                is_here = len(known) < len(item.known) or not sure
                known += [new] if new and is_here else []
                items.append(replace(item, known=tuple(known), excluded=item.excluded | {name.key}))
            elif id(item) not in old:
                items.append(item)
            elif new:
                items.append(new)
        return Relation(items)

    def renamed(self, names: Sequence[Name]) -> "Relation":
        """As by t(a, b). Columns past the last name keep theirs."""
        if not names:
            return self
        items: list[Column | Unlisted] = []
        for item, name in zip(self.items, names, strict=False):
            if isinstance(item, Unlisted):
                sources = self.unplaced(len(items))
                return Relation([*items, *(Column(name, sources) for name in names[len(items) :]), Unlisted(sources)])
            items.append(item.named(name))
        return Relation([*items, *self.items[len(names) :]])

    def aligned(self, count: int) -> list[Sources]:
        """The sources of each column, given that there are so many."""
        gaps = [position for position, item in enumerate(self.items) if isinstance(item, Unlisted)]
        spare = count - (len(self.items) - len(gaps))
        if spare < 0 or (spare and not gaps):
            raise Untraceable(f"its SQL seems to give {plural(count - spare, 'column')}, and it has {count}")
        sources = [item.sources for item in self.items]
        if not gaps:
            return sources
        before, after = sources[: gaps[0]], sources[gaps[-1] + 1 :]
        return before + [self.unplaced(gaps[0], gaps[-1] + 1)] * (count - len(before) - len(after)) + after

    def unplaced(self, start: int = 0, end: int | None = None) -> Sources:
        """The sources of a column that may be any of these items."""
        options = set()
        for item in self.items[start:end]:
            is_mixed = isinstance(item, Unlisted) and (item.table or item.known)
            options.add(doubt(UNKNOWN_COLUMNS) if is_mixed else item.sources)
        return options.pop() if len(options) == 1 else _first_doubt(options, UNKNOWN_COLUMNS)

    def sources(self) -> Sources:
        """Those of all its columns."""
        parts = [item.sources for item in self.items]
        parts += [doubt(UNKNOWN_COLUMNS) for one in self.unlisted if one.table]
        return union([*parts, *(column.sources for one in self.unlisted for column in one.known)])

    def as_struct(self) -> Column:
        if len(self.items) == len(self.unlisted) == 1 and not (self.unlisted[0].table or self.unlisted[0].known):
            return Column(None, self.sources())
        return Column(None, self.sources() | {STRUCT}, self)


UNKNOWN_COLUMNS = "it depends on the columns of a table or function, and they are not known"


def doubt(reason: str) -> Sources:
    return frozenset([Doubt(reason)])


def in_doubt(reason: str) -> Relation:
    return Relation([Unlisted(doubt(reason))])


def union(parts: Iterable[Sources]) -> Sources:
    parts = list(parts)
    spend(len(parts) + sum(map(len, parts)) // 4)
    return NOTHING.union(*parts)


def part_of(sources: Sources) -> Sources:
    """The sources of some field of a value."""
    return doubt("it takes apart a struct, map or JSON that it built") if STRUCT in sources else sources


def the_one(name: Name, candidates: Sequence[Column]) -> Column:
    """The column that a name means. Several candidates do no harm if they have the same sources."""
    if not candidates:
        return Column(name, doubt(f"no table that it reads has a column {quote(name.text)}"))
    if len(options := {column.sources for column in candidates}) > 1:
        return Column(name, _first_doubt(options, f"{quote(name.text)} could come from more than one place"))
    return candidates[0] if len(candidates) == 1 else Column(candidates[0].name, candidates[0].sources)


def reason_to_doubt(sources: Sources) -> str | None:
    return min((one.reason for one in sources if isinstance(one, Doubt)), default=None)


def _first_doubt(options: Iterable[Sources], otherwise: str) -> Sources:
    return doubt(reason_to_doubt(union(options)) or otherwise)
