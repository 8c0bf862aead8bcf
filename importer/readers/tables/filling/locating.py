"""Traces a problem with a command back to the row and the cell that caused it."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from importer.errors import InputError
from importer.readers.source import Discarded
from importer.readers.tables import vocabulary as v
from importer.readers.tables.filling.builder import CommandBuilder
from importer.readers.tables.filling.conversion import Conversion
from importer.readers.tables.filling.expansion import RowCommand
from importer.readers.tables.filling.filler import ANY_KEY, NAMING_KEYS, Slot, Steps
from importer.readers.tables.formats.grid import row_list
from importer.readers.tables.template import Raw
from importer.report.problem import Problem, steps_of
from importer.report.wording import quote


class Locator:
    def __init__(self, conversion: Conversion) -> None:
        self._conversion, self._header = conversion, conversion.header
        self.lacks_asset_type: Problem | None = None
        """The first problem of a row that would create an asset, in a table with no asset types."""
        self.lacks_domain: Problem | None = None
        """The first problem of a row whose domain does not exist, in a table with no domain types."""
        self._lacking: dict[int, str] = {}
        """By a problem's `id`, the field whose lack causes it. Those are one mistake, whatever names they quote."""

    def locate(self, problems: list[Problem]) -> None:
        """Give problems their row and column. A mistake that rows repeat becomes one problem, which lists the rows."""
        unplaced: defaultdict[int, list[Problem]] = defaultdict(list)
        for problem in problems:
            if problem.command and problem.line is None:
                unplaced[problem.command].append(problem)
        numbers = {*unplaced, *(number for problem in problems for number in problem.blamed)}
        rows: dict[int, int] = {}
        # A row that failed for something else first is not blamed on a problem, and has the same cell.
        alike: dict[int, tuple[Problem, list[int], list[str]]] = {
            id(problem): (problem, [], []) for problem in problems if problem.count > max(len(problem.blamed), 1)
        }
        with suppress(InputError):
            for number, made in enumerate(self._conversion.commands(Discarded()), 1):
                _, row, cells, _ = made
                if number in numbers:
                    rows[number] = row
                    for problem in unplaced.get(number, ()):
                        self._place(problem, made)
                for problem, same, texts in alike.values():
                    if problem.column and problem.column <= len(cells) and (cell := cells[problem.column - 1]):
                        if problem.command == number:
                            texts.append(cell)
                        if cell in texts:
                            same.append(row)
                if len(rows) == len(numbers) and not alike:
                    break
        problems[:] = self._merged(problems)
        for problem in (problem for problem in problems if problem.severity == "error" and problem.line):
            listed = {rows[number] for number in problem.blamed if number in rows}
            listed |= {*alike[id(problem)][1]} if id(problem) in alike else set()
            if others := listed - {problem.line}:
                problem.message += f" (also {row_list(others)})"

    def _place(self, problem: Problem, made: RowCommand) -> None:
        conversion, (command, row, cells, builder) = self._conversion, made
        column = _column_of(problem, command, cells, builder) if builder else None
        path = problem.path or ""
        if problem.code == "schema" and column is not None and not cells[column]:
            problem.prefix("this is empty, and ")
        elif builder and conversion.columns and problem.lacks == ("type",):
            field = f"{builder.kind} Type"
            if field == v.ASSET_TYPE and not any(one.field == field for one in conversion.columns):
                self.lacks_asset_type = self.lacks_asset_type or problem
            problem.message = f"{problem.before_lacks} its {quote(field)}"
            self._lacking[id(problem)] = field
        elif problem.code == "not-found":
            if column is not None and "/relations/" in path and conversion.lists.split(cells[column])[1:]:
                mark = conversion.lists.quotes[0]
                problem.message += f" (the cell is read as a list; write {mark}a, b{mark} for one name)"
            elif conversion.columns and path.startswith(("/identifier/domain", "/domain")):
                problem.message += ' (with a "Domain Type", a row creates its domain and community)'
                fields = {one.field for one in conversion.columns}
                if v.DOMAIN_TYPE not in fields and not problem.suggestions:
                    self.lacks_domain = self.lacks_domain or problem
                    if v.ASSET_TYPE not in fields:
                        self._lacking[id(problem)] = v.DOMAIN_TYPE
        self._header.placed(problem, row, column)

    def _merged(self, problems: list[Problem]) -> list[Problem]:
        firsts: dict[object, Problem] = {}
        for problem in sorted(problems, key=lambda problem: problem.command or 0):
            key: object = id(problem)
            if problem.severity == "error" and problem.command and problem.line:
                key = problem.code, problem.column, self._lacking.get(id(problem)) or problem.finding
            if (first := firsts.setdefault(key, problem)) is not problem:
                first.count += problem.count
                first.blamed = sorted({*first.blamed, *problem.blamed})
        kept = set(map(id, firsts.values()))
        return [problem for problem in problems if id(problem) in kept]


def _column_of(problem: Problem, command: Raw, cells: list[str], builder: CommandBuilder) -> int | None:
    """The column that a problem is about. None for a value of the template's own, or for the whole command."""
    steps, value = _follow(command, problem.path or "")
    if not steps:
        return None
    wants_empty = problem.code == "schema" and isinstance(value, dict)
    texts = [value.get(key) for key in NAMING_KEYS] if isinstance(value, dict) else [value]

    def likelihood(slot: Slot) -> tuple[bool, ...]:
        cell = cells[slot.column]
        holds_value = any(isinstance(text, str) and text in cell for text in texts)
        is_the_name = slot.steps[-1] in NAMING_KEYS and len(slot.steps) == len(steps) + 1
        return bool(cell) != wants_empty, holds_value, is_the_name

    # An identifier may have been made of the row's name, and a related asset may have got the row's own domain.
    own_domain = steps[steps.index("domain") :] if "domain" in steps else steps
    outside_identifier = (steps[1:] or ("name",)) if steps[0] == "identifier" else steps
    for path in (steps, outside_identifier, own_domain, ("identifier", *own_domain)):
        slots = [slot for slot in builder.filler.slots if _overlap(slot.steps, path)]
        if any(cells[slot.column] for slot in slots) or (slots and wants_empty and len(steps) != 1):
            return max(slots, key=likelihood).column
    return None


def _follow(command: Raw, path: str) -> tuple[Steps, Any]:
    """A path's steps without the indexes of lists, and the value at its end."""
    steps: list[str] = []
    value: Any = command
    for step in steps_of(path):
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            steps.append(step)
            value = value.get(step) if isinstance(value, dict) else None
    return tuple(steps), value


def _overlap(slot: Steps, path: Steps) -> bool:
    return all(mine in (other, ANY_KEY) for mine, other in zip(slot, path, strict=False))
