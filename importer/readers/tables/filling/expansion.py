"""Turns each row into its commands. A filled cell that no command takes is reported."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeVar

from importer.readers.tables import cells as markers
from importer.readers.tables.filling.builder import CommandBuilder, getter
from importer.readers.tables.filling.filler import Exact, FillContext
from importer.readers.tables.formats.grid import Row
from importer.readers.tables.layout.header import Header
from importer.readers.tables.names import KnownNames, tidy
from importer.readers.tables.template import Raw, Template
from importer.report.problem import Fault, Problem
from importer.report.wording import article, listing, quote, with_flags

T = TypeVar("T")

# A problem needs a command to fail, even if its row gives none. This one is well formed and about nothing.
NO_COMMAND = {"resourceType": "Community", "identifier": {"id": "00000000-0000-0000-0000-000000000000"}}
_MOST_REMEMBERED = 20_000


RowCommand = tuple[Raw, int, list[str], CommandBuilder | None]
"""A command, its row's number and cells, and the builder that made it."""


class RowLimits(NamedTuple):
    """Where a row may have cells."""

    is_kept: Callable[[int], bool]
    """Whether `--keep-row` names a row."""
    width: int | None = None
    """Cells beyond it must be empty."""
    unnamed: Collection[int] = ()
    """Columns within it that must be empty."""
    ignored: Collection[int] = ()
    usual_width: int | None = None
    """If given, a row that is wider may have a backslash that was meant to escape a separator."""
    full_names: Collection[tuple[int, int]] = ()
    """A related asset's Name column, which is not read, with the Full Name column that must be filled beside it."""


class Expansion:
    def __init__(
        self, template: Template, header: Header, context: FillContext, limits: RowLimits, known: KnownNames
    ) -> None:
        self._header, self._faults, self._limits, self._known = header, context.faults, limits, known
        self.builders = [CommandBuilder(command, context) for command in template]
        self._columns = sorted({column for builder in self.builders for column in builder.columns})
        self._width = max([len(header.names), *(column + 1 for column in self._columns)])
        conditions = [condition for builder in self.builders for condition in builder.conditions.items()]
        # Rows with the same conditions share a plan, which saves 30-45% of reading. Of a dictionary's column name it
        # only matters whether there is one; as each row has another, its text would defeat that.
        either_way = {column for column, texts in conditions if texts == [""]}
        either_way -= {column for column, texts in conditions if texts and any(texts)}
        by_text = getter({column for column, _ in conditions} - either_way)
        self._conditions_of = (
            (lambda cells: (by_text(cells), *[not cells[column] for column in either_way])) if either_way else by_text
        )
        self._plans: dict[object, tuple[list[CommandBuilder], list[int]]] = {}
        # A container comes up in row after row, and so does a table among its columns; it is stated once.
        several = sum(builder.kind == "Asset" for builder in self.builders) > 1
        self._stated: dict[CommandBuilder, dict[object, object]] = {
            builder: {} for builder in self.builders if several or builder.kind in ("Community", "Domain")
        }
        self._ignored_by_address: dict[int, tuple[int, int]] = {}

    def commands(self, rows: Iterable[Row], problems: list[Problem]) -> Iterator[RowCommand]:
        faults, number, has_odd_names = self._faults, 0, bool(self._known.spellings)
        for row, cells, typed in rows:
            if len(cells) != self._width or self._limits.unnamed:
                self._fit(cells)
            if self._limits.ignored:
                cells = self._without_ignored(row, cells)
            for name, full_name in self._limits.full_names:
                if cells[name] and not cells[full_name]:
                    faults.append((full_name, Fault("schema", "this is empty, and it is what finds the related asset")))
            everything = "".join(cells)
            exact: Exact = {column: [cells[column]] for column in typed} if typed else {}
            if "[" in everything or "#" in everything or "\0" in everything:
                cells, exact = self._with_markers_read(cells, exact)
            # Few rows have a name with a look-alike. To respell only those saves 30-40% of reading.
            may_look_alike = has_odd_names or not (everything.isascii() or tidy(everything) == everything)
            for command, builder in [(NO_COMMAND, None)] if faults else self._of_row(cells, exact):
                number += 1
                while faults:
                    column, fault = faults.pop(0)
                    problem = self._header.placed(fault.problem(number), row, column)
                    problem.cause = fault.cause and f"column {column} {fault.cause}"
                    problems.append(problem)
                if may_look_alike and builder:
                    command = self._known.respell(command, [value for values in exact.values() for value in values])
                yield command, row, cells, builder

    def _without_ignored(self, row: int, cells: list[str]) -> list[str]:
        if not self._faults:
            self._refuse_merging(row, cells)
        return ["" if column in self._limits.ignored else cell for column, cell in enumerate(cells)]

    def _refuse_merging(self, row: int, cells: list[str]) -> None:
        """Refuse two rows with one name that differ in an ignored column: they would merge, and may be two assets."""
        builder = next((builder for builder in reversed(self.builders) if builder.applies(cells)), None)
        if builder is None or builder.address_of is None or self._limits.is_kept(row):
            return
        ignored = [column for column in sorted(self._limits.ignored) if column < len(cells) and cells[column]]
        if not ignored or not any(cells[column] for column in builder.name_columns):
            return
        mine = hash(tuple(cells[column] for column in ignored))
        theirs, first = self._ignored_by_address.setdefault(hash((builder, builder.address_of(cells))), (mine, row))
        if theirs != mine:
            example = ".".join(f"{{{self._header.name(column)}}}" for column in (ignored[0], builder.name_columns[0]))
            advice = "join that to the name, as in --map {}, or give --keep-row 1- to pool such rows"
            finding = f"row {first} names the same {builder.kind.lower()}, and only what is ignored tells them apart"
            message = with_flags("{}; " + advice, finding, shlex.quote(f"{example}=Name"))
            self._faults.append((ignored[0], Fault("ambiguous", message, cause="merging")))

    def _fit(self, cells: list[str]) -> None:
        limits, found = self._limits, len(cells)
        cells += [""] * (self._width - found)
        if self._faults:
            return
        if limits.usual_width and found > limits.usual_width:
            for column in (column for column, cell in enumerate(cells[: found - 1]) if cell.endswith("\\")):
                self._faults.append((column, markers.doubtful_backslash()))
                return
        for column in (*limits.unnamed, *range(limits.width or found, found)):
            if cells[column].strip() and column not in limits.ignored:
                advice = "name the column, skip it with --ignore-column, or quote a cell that holds the separator"
                message = with_flags("{} stands under no header; " + advice, quote(cells[column]))
                self._faults.append((column, Fault("syntax", message, cause="unnamed")))
                return

    def _with_markers_read(self, given: list[str], typed: Exact) -> tuple[list[str], Exact]:
        """The cells with their markers read, in a copy since the next row may need them, and the exact values."""
        cells, exact = given.copy(), dict(typed)
        for column in self._columns:
            if cells[column].startswith(("[", "#")) or "\0" in cells[column]:
                try:
                    if long := markers.LONG.fullmatch(cells[column]):
                        where = map(self._header.overflow.get, range(int(long[1]), int(long[2]) + 1))
                        cells[column] = markers.joined_overflow(["" if at is None else cells[at] for at in where])
                    if (values := markers.marked_values(cells[column])) is not None:
                        exact[column] = values
                        cells[column] = values[0] if len(values) == 1 else cells[column]
                except Fault as fault:
                    self._faults.append((column, fault))
        return cells, exact

    def _of_row(self, cells: list[str], exact: Exact) -> Iterator[tuple[Raw, CommandBuilder | None]]:
        key = self._conditions_of(cells)
        if (plan := self._plans.get(key)) is None:
            builders = [builder for builder in self.builders if builder.applies(cells)]
            plan = _remember(self._plans, key, (builders, self._unread_by(builders)))
        builders, unread = plan
        for column in unread:
            if cells[column]:
                self._faults.append((column, self._unused_cell(column, cells, builders)))
                yield NO_COMMAND, None
                return
        nameless = []
        for builder in builders:
            stated = self._stated.get(builder)
            if stated is not None and stated.get(builder.subject_of(cells)) == builder.cells_of(cells):
                continue
            if (command := builder.command(cells, exact)) is None:
                self._faults.clear()
                nameless.append(builder)
                continue
            if stated is not None:
                _remember(stated, builder.subject_of(cells), builder.cells_of(cells))
            yield command, builder
        if nameless:
            lost = {column for column in self._unread_by([p for p in builders if p not in nameless]) if cells[column]}
            if needy := next((builder for builder in nameless if lost & builder.columns), None):
                empty = next((column for column in needy.name_columns if not cells[column]), min(lost))
                message = f"this is empty, so the row names no {needy.kind.lower()}; fill it in, or delete the row"
                self._faults.append((empty, Fault("schema", message)))
                yield NO_COMMAND, None

    def _unread_by(self, builders: list[CommandBuilder]) -> list[int]:
        """The template's columns that none of these builders reads, those of conditions first."""
        unread = (column for column in self._columns if not any(column in builder.columns for builder in builders))
        return sorted(unread, key=lambda column: not any(column in builder.conditions for builder in self.builders))

    def _unused_cell(self, column: int, cells: list[str], builders: list[CommandBuilder]) -> Fault:
        if choices := {
            text: None for builder in self.builders for text in builder.conditions.get(column) or () if text
        }:
            return Fault("bad-value", f"this is {listing(map(quote, choices), 'or')}, not {quote(cells[column])}")
        what = f"the row of {article(builders[-1].kind.lower())}" if builders else "this row"
        return Fault("schema", f"{what} has no use for this cell; empty it", cause=f"unwanted by {what}")


def _remember(memory: dict[object, T], key: object, value: T) -> T:
    if len(memory) >= _MOST_REMEMBERED:
        memory.clear()
    memory[key] = value
    return value
