"""Which row is the header, and what the columns are called."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from importer.errors import InputError
from importer.readers.tables.cells import OVERFLOW
from importer.readers.tables.formats.grid import Row, column_at, filled, place
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.problem import Problem, Severity
from importer.report.wording import quote, with_flags

_LONGEST_TITLE_BLOCK = 10  # rows


@dataclass(frozen=True)
class Header:
    sheet: str | None
    row: int | None = None
    """None when the table has no header."""
    names: list[str] = field(default_factory=list)

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""

    def columns(self, name: str) -> list[int]:
        """The columns with exactly this header or, failing that, with the same one after `fold`."""
        alike = self._columns.get(fold(name), [])
        return [column for column in alike if self.names[column] == name] or alike

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            if name:
                columns.setdefault(fold(name), []).append(column)
        return columns

    @cached_property
    def overflow(self) -> dict[int, int]:
        """The column of each Overflow number."""
        found = (re.fullmatch(fold(OVERFLOW) + r"(\d{1,5})", fold(name)) for name in self.names)
        return {int(match[1]): column for column, match in enumerate(found) if match}

    def columns_or_letter(self, name: str) -> list[int]:
        """The columns that an option names, by their header or else by a letter."""
        return self.columns(name) or ([column_at(name)] if re.fullmatch("[A-Z]{1,3}", name) else [])

    def named_or_lettered(self, name: str) -> list[int]:
        """As `columns_or_letter`, but only up to the last header."""
        return [column for column in self.columns_or_letter(name) if column < len(self.names)]

    def error(self, message: str, *values: object, column: int | None = None) -> Problem:
        """A problem with the header row. `message` and `values` are as `with_flags` takes them."""
        return self.problem("header", with_flags(message, *values), self.row, column)

    def notice(self, message: str) -> Problem:
        return self.problem("table", message, None, severity="notice")

    def problem(
        self, code: str, message: str, row: int | None, column: int | None = None, severity: Severity = "error"
    ) -> Problem:
        return self.placed(Problem(code, message, severity), row, column)

    def placed(self, problem: Problem, row: int | None, column: int | None) -> Problem:
        """Put a problem at a row and a column, and say so in its message."""
        problem.finding = problem.message
        if where := place(self.sheet, row, column, "" if column is None else self.name(column)):
            problem.prefix(f"{where}: ")
        problem.line, problem.column = row, column + 1 if row and column is not None else None
        return problem


def header_of(sheet: str | None, row: Row) -> Header:
    names = [name.strip() for name in row[1]]
    while names and not names[-1]:
        names.pop()
    return Header(sheet, row[0], names)


def likeliest_header(sample: list[Row], count_known: Callable[[list[str]], int]) -> Row:
    """The header of a table that has one: the first row below any titles, unless a row has more known names."""
    first = below_titles(sample)[0]
    best = max(sample, key=lambda row: count_known(row[1]))
    above = sample[: sample.index(best)]
    known = count_known(best[1])
    # Rows of data may hold a header's name too, but seldom mostly such names, and never with only titles above.
    is_below_titles = all(
        _last_filled(row) < _last_filled(best) or _filled(row) * 2 <= _filled(best) for row in above
    ) or (_is_title_block(above) and (best[0] > above[-1][0] + 1 or _filled(above[0]) == 1))
    return best if is_below_titles and known > max(count_known(first[1]), 1) and known * 2 >= _filled(best) else first


def _is_title_block(rows: list[Row]) -> bool:
    """A few labels with their values, such as "Status, Draft", or "Owner:, Ada, Status:, Draft"."""
    return len(rows) <= _LONGEST_TITLE_BLOCK and all(
        _filled(row) <= 2 * max(sum(cell.endswith(":") for cell in row[1]), 1) for row in rows
    )


def stated_header(sample: list[Row], count_known: Callable[[list[str]], int]) -> Row:
    """For a template of column numbers, where a wrong choice would drop a row of data unnoticed.

    The header is the first row, as in Collibra, unless that is clearly a title.
    """
    row = likeliest_header(sample, count_known)
    known, above = count_known(row[1]), sample[: sample.index(row)]
    if known > 1 and known * 2 >= _filled(row):
        return row
    return next((one for one in above if _filled(one) > 1 or count_known(one[1]) > known), row)


def below_titles(sample: list[Row]) -> list[Row]:
    """The sample without its titles: leading rows that fill few columns, or that an empty row sets off."""
    widest = max(map(_filled, sample))
    apart = next((n for n in range(1, len(sample)) if sample[n][0] > sample[n - 1][0] + 1), 0)
    if apart and max(map(_filled, sample[:apart])) < _filled(sample[apart]) and _filled(sample[0]) <= 2:
        sample = sample[apart:]
    start = next(n for n, row in enumerate(sample) if _filled(row) * 2 > widest or _filled(row) > 2)
    return sample[start:]


def optional_header(
    sheet: str | None, sample: list[Row], vocabulary: Vocabulary, attributes: set[tuple[int, str]]
) -> Row | None:
    """The header, if there is one, for a template of column numbers. `attributes` are its columns and their keys."""
    row = likeliest_header(sample, vocabulary.count_known)
    cells, known = row[1], vocabulary.count_known(row[1])
    if known > 1 and known * 2 > _filled(row):
        return row
    if not known or any(_filled(one) > 1 for one in sample if one[0] < row[0]):
        return None
    # A term may well be called "Priority", but its definition hardly reads "Description".
    doubtful = [column for column, _ in attributes if column < len(cells) and vocabulary.meaning(cells[column])]
    if not any(map(vocabulary.is_value, cells)):
        if known > 1 or any((column, fold(cell)) in attributes for column, cell in enumerate(cells)):
            return row
        doubtful += [n for n, meaning in enumerate(map(vocabulary.meaning, cells)) if meaning and not meaning.attribute]
    if not doubtful:
        return None
    if _filled(row) == 1:
        return row
    column = min(doubtful)
    message = with_flags("{} could be a header or a value; give --header-row or --no-header-row", quote(cells[column]))
    raise InputError(Header(sheet).problem("ambiguous", message, row[0], column))


def _last_filled(row: Row) -> int:
    return max((column for column, cell in enumerate(row[1]) if cell.strip()), default=0)


def _filled(row: Row) -> int:
    return filled(row[1])
