"""One reading of a table: its header, its template and its conventions, settled before the first row."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from importer.errors import InputError
from importer.model.model import Model
from importer.readers.origin import Origin
from importer.readers.tables import header as headers
from importer.readers.tables.cells import TYPED_LISTS, ListSyntax
from importer.readers.tables.csv_file import CsvFile
from importer.readers.tables.expansion import Bounds, Expansion
from importer.readers.tables.filling import Context
from importer.readers.tables.grid import Grid, Row, sample_of
from importer.readers.tables.header import Header
from importer.readers.tables.inference import infer
from importer.readers.tables.settings import Settings
from importer.readers.tables.spellings import Spellings
from importer.readers.tables.template import Template, attribute_columns, number_of, placeholders
from importer.readers.tables.vocabulary import FULL_NAME, NAME, Vocabulary, fold
from importer.report.problem import Problem
from importer.report.wording import did_you_mean, plural, quote

_MOST_COLUMNS = 16_384  # as in Excel


class Rows:
    """A table's header, and the rows below it."""

    def __init__(self, origin: Origin, settings: Settings, vocabulary: Vocabulary, template: Template | None) -> None:
        self.settings, self._vocabulary = settings, vocabulary
        self._names = {fold(name) for name in placeholders(template) if number_of(name) is None}
        numbers = filter(None, map(number_of, placeholders(template)))
        self.grid: Grid
        if settings.format == "excel":
            from importer.readers.tables.workbook import Worksheet

            self.grid = Worksheet(origin, settings)
        else:
            self.grid = CsvFile(origin, settings, self._count_known, max(numbers, default=0))
        self.sample = sample_of(self.grid, settings.skip_rows or 0)
        if not self.sample:
            raise InputError(Header(self.grid.sheet).problem("syntax", "there are no rows; the table is empty", None))
        if any(len(cells) > _MOST_COLUMNS for _, cells, _ in self.sample):
            raise InputError(Problem("limit", f"a table has at most {_MOST_COLUMNS:,} columns"))
        found = self._find_header(template)
        self.header = headers.header_of(self.grid.sheet, found) if found else Header(self.grid.sheet)
        self._ignored = {name: self.header.columns_or_letter(name) for name in settings.ignore_columns}
        self.ignored = {column for columns in self._ignored.values() for column in columns}

    def _count_known(self, cells: list[str]) -> int:
        return self._vocabulary.count_known(cells[:_MOST_COLUMNS], self._names)

    def _find_header(self, template: Template | None) -> Row | None:
        given, is_needed = self.settings.header_row, template is None or bool(self._names)
        if given is False:
            if is_needed:
                raise InputError(Problem("option", "a table with no header row needs a template of column numbers"))
            return None
        if given or is_needed:
            if self.settings.skip_rows is not None:
                return self.sample[0]
            return (headers.likeliest if is_needed else headers.promised)(self.sample, self._count_known)
        attributes = {(column, fold(key)) for column, key in attribute_columns(template or [])}
        return headers.recognized(self.grid.sheet, self.sample, self._vocabulary, attributes)

    def __iter__(self) -> Iterator[Row]:
        above = self.header.row or self.settings.skip_rows or 0
        return (row for row in self.grid.rows() if row[0] > above)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        header = self.header
        named = [(name, column) for column, name in enumerate(header.names) if name and column not in self.ignored]
        firsts = dict(reversed(named))
        for name, column in named:
            if column != firsts[name]:
                raise InputError(header.problem("header", "an earlier column has this header too", header.row, column))
        width = next(len(cells) for row, cells, _ in self.sample if row == header.row)
        for row, cells, _ in self:
            for column in range(width, len(cells)):
                if cells[column].strip() and column not in self.ignored:
                    message = f"{quote(cells[column])} stands under no header; quote a cell that holds the separator"
                    raise InputError(header.problem("syntax", message, row, column))
            if not header.is_repeated_in(cells):
                cells += [""] * (width - len(cells))
                yield row, {name: cells[column] for name, column in named}

    def notices(self) -> list[Problem]:
        header = self.header
        notices = [header.problem("table", remark, None, severity="notice") for remark in self._remarks()]
        for name in (name for name, columns in self._ignored.items() if not columns):
            message = f"there is no column {quote(name)} to ignore{did_you_mean(name, header.names)}"
            notices.append(header.problem("header", message, None, severity="warning"))
        return notices

    def _remarks(self) -> list[str]:
        row, first = self.header.row, self.sample[0][0]
        if row and row > first:
            return [f"row {row} is taken as the header, and what is above it as a title", *self.grid.remarks]
        if self.settings.header_row is not None:
            return self.grid.remarks
        if row:
            return [f"row {row} is taken as the header", *self.grid.remarks]
        cut = f", with {quote(self.grid.separator)} between cells" if self.grid.separator else ""
        return [f"row {first} is taken as data{cut}; give --header-row if it is a header", *self.grid.remarks]


class Reading:
    def __init__(self, origin: Origin, settings: Settings, model: Model, template: Template | None) -> None:
        self._vocabulary = vocabulary = Vocabulary(model)
        self.rows = rows = Rows(origin, settings, vocabulary, template)
        self.header = rows.header
        self._origin, self._is_inferred = origin, template is None
        try:
            self.template = template or infer(self.header, vocabulary, rows.ignored, settings.constants or {})
            columns = self._columns()
        except InputError as error:  # the cause may be the sheet or the row that was taken
            raise InputError(*error.problems, *rows.notices()) from None
        self.lists = self._list_syntax()
        # Collibra knows only the decimal point, so a file that is described in its terms has one.
        trusts_point = rows.grid.separator == "," or bool(settings.separator and template)
        spellings = Spellings(settings.date_order, settings.decimal, trusts_point)
        may_escape = bool(template and rows.grid.separator) and settings.escape is None
        context = Context(
            columns, vocabulary, self.lists, spellings, lambda cell: cell in self._listlike_names, may_escape, []
        )
        self.expansion = Expansion(self.template, self.header, context, self._bounds(max(columns.values()) + 1))

    def _columns(self) -> dict[str, int]:
        """The column of each placeholder."""
        header, columns, problems = self.header, {}, []
        width = max(len(cells) for _, cells, _ in self.rows.sample)
        for name in dict.fromkeys(placeholders(self.template)):
            number = number_of(name)
            found = header.columns(name) if number is None else [number - 1]
            if number is None:
                wrong = "matches several headers; give the column's number" if found[1:] else ""
                wrong = wrong if found else f"matches no header{did_you_mean(name, header.names)}"
            elif number > (width if header.row or width == 1 else _MOST_COLUMNS):
                advice = "" if self.rows.grid.sheet else f"; is {quote(self.rows.grid.separator)} the --separator?"
                wrong = f"is beyond the table's {plural(width, 'column')}{advice}"
            else:
                wrong = "" if number else "is no column; they count from 1"
            if wrong:
                problems.append(header.problem("template", f"the template's ${{{name}}} {wrong}", header.row))
            else:
                columns[name] = found[0]
        if problems or not columns:
            raise InputError(*problems or [header.problem("header", "no column is left to read", header.row)])
        return columns

    def _list_syntax(self) -> ListSyntax:
        """Collibra's, for a template with a workbook or a stated separator. Otherwise whichever people type."""
        settings, separator = self.rows.settings, self.rows.grid.separator
        if self._is_inferred or (separator and not settings.separator):
            separators, quotes = TYPED_LISTS
        else:
            separators = "," if separator in (None, ";") else ";"
            quotes = "|" if separator and settings.quote in (None, "", '"') else '"'
        separators = settings.list_separator or separators
        return ListSyntax(separators, quotes.replace(separators, "") or '"', settings.escape)

    def _bounds(self, columns_read: int) -> Bounds:
        """A template may leave a workbook's columns unread, while a CSV row that is too long has shifted."""
        names, is_csv = self.header.names, self.rows.grid.sheet is None
        width = next((len(cells) for row, cells, _ in self.rows.sample if row == self.header.row), columns_read)
        plain_widths = (len(cells) for _, cells, _ in self.rows.sample if not any(c.endswith("\\") for c in cells))
        usual_width = max(plain_widths, default=width) if is_csv and self.rows.settings.escape is None else None
        if self._is_inferred:
            unnamed = [column for column, name in enumerate(names) if not name]
            return Bounds(len(names), unnamed, self.rows.ignored, usual_width, self._full_names())
        return Bounds(max(width, columns_read) if names and is_csv else None, (), self.rows.ignored, usual_width)

    def _full_names(self) -> list[tuple[int, int]]:
        columns = {
            (fold(meaning.relation), meaning.field): column
            for column, meaning in enumerate(map(self._vocabulary.meaning, self.header.names))
            if meaning and meaning.relation and column not in self.rows.ignored
        }
        return [
            (column, columns[relation, FULL_NAME])
            for (relation, field), column in columns.items()
            if field == NAME and (relation, FULL_NAME) in columns
        ]

    @cached_property
    def _listlike_names(self) -> set[str]:
        """The table's own assets that are called such as "Revenue, net". It takes a pass, so only when asked."""
        columns = {part.name_columns[0] for part in self.expansion.parts if part.kind == "Asset" and part.name_columns}
        names = (cells[column] for _, cells, _ in self.rows for column in columns if column < len(cells))
        with _keeping_place(self._origin):
            return set(filter(self.lists.may_apply, names))


@contextmanager
def _keeping_place(origin: Origin) -> Iterator[None]:
    """All who read a temporary file share one position in it."""
    positions = {descriptor: os.lseek(descriptor, 0, os.SEEK_CUR) for descriptor in origin.descriptors}
    yield
    for descriptor, position in positions.items():
        os.lseek(descriptor, position, os.SEEK_SET)
