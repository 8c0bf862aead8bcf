"""A table's header, and the rows of data below it."""

import os
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager

from importer.errors import InputError
from importer.readers.origin import Origin
from importer.readers.tables.formats.csv_file import CsvFile
from importer.readers.tables.formats.grid import MOST_COLUMNS, Grid, Row, sample_of
from importer.readers.tables.layout import header as headers
from importer.readers.tables.layout.header import Header
from importer.readers.tables.layout.row_filter import RowFilter
from importer.readers.tables.layout.title import require_title
from importer.readers.tables.options import TableOptions, row_ranges
from importer.readers.tables.template import Template, attribute_columns, number_of, placeholders
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, quote, with_flags


class Rows:
    def __init__(
        self,
        origin: Origin,
        options: TableOptions,
        vocabulary: Vocabulary,
        template: Template | None,
        expected: Collection[str],
        *,
        is_workbook: bool,
    ) -> None:
        """`expected` are headers that the table is known to have."""
        self.origin, self.options, self.vocabulary = origin, options, vocabulary
        self._names = {fold(name) for name in placeholders(template) if number_of(name) is None}
        if template is None:
            self._names = {*vocabulary.usual_words, *map(fold, [*options.mapped_headers(), *expected])}
        numbers = filter(None, map(number_of, placeholders(template)))
        self.grid: Grid
        if is_workbook:
            from importer.readers.tables.formats.workbook import Worksheet

            self.grid = Worksheet(origin, options)
        else:
            self.grid = CsvFile(origin, options, self._count_known, max(numbers, default=0))
        self.sample = sample_of(self.grid, options.skip_rows or 0)
        if not self.sample:
            raise InputError(Header(self.grid.sheet).problem("syntax", "there are no rows; the table is empty", None))
        if any(len(cells) > MOST_COLUMNS for _, cells, _ in self.sample):
            raise InputError(Problem("limit", f"a table has at most {MOST_COLUMNS:,} columns"))
        ignored_rows = row_ranges(options.ignore_rows)
        wanted = [row for row in self.sample if not any(row[0] in some for some in ignored_rows)]
        found = self._find_header(template, self.sample)
        if wanted and found and found[0] > wanted[0][0] and found not in wanted:  # the header of an ignored table
            found = self._find_header(template, wanted)
        self.header = headers.header_of(self.grid.sheet, found) if found else Header(self.grid.sheet)
        require_title([row for row in wanted if found and row[0] < found[0]], self.header, vocabulary)
        self._ignored = {name: self.header.columns_or_letter(name) for name in options.ignore_columns}
        self.ignored = {column for columns in self._ignored.values() for column in columns}
        self.row_filter = self._new_filter()

    def _new_filter(self) -> RowFilter:
        return RowFilter(self.header, self.sample, self.grid, self.options, self.vocabulary)

    def _count_known(self, cells: list[str]) -> int:
        return self.vocabulary.count_known(cells[:MOST_COLUMNS], self._names)

    def _find_header(self, template: Template | None, sample: list[Row]) -> Row | None:
        given, is_needed = self.options.header_row, bool(self._names)
        if given is False:
            if is_needed:
                raise InputError(Problem("option", "a table with no header row needs a template of column numbers"))
            return None
        if given or is_needed:
            if self.options.skip_rows is not None:
                return sample[0]
            return (headers.likeliest_header if is_needed else headers.stated_header)(sample, self._count_known)
        attributes = {(column, fold(key)) for column, key in attribute_columns(template or [])}
        return headers.optional_header(self.grid.sheet, sample, self.vocabulary, attributes)

    def data(self, faults: list[tuple[int, Fault]]) -> Iterator[Row]:
        """The rows of data. What is doubtful about one goes into `faults`, with a column, just before it is yielded."""
        return self.row_filter.data(self._below_header(), faults)

    def _below_header(self) -> Iterator[Row]:
        above = self.header.row or self.options.skip_rows or 0
        return (row for row in self.grid.rows() if row[0] > above)

    def scan(self) -> Generator[Row, None, None]:
        """The rows that are surely data, in a pass of their own that may start in the midst of another."""
        faults: list[tuple[int, Fault]] = []
        with _keeping_place(self.origin):
            for row in self._new_filter().data(self._below_header(), faults):
                if not faults:
                    yield row
                faults.clear()

    def notices(self, *, of_the_usual: bool = True) -> list[Problem]:
        """Say how the table was read. Unless `of_the_usual`, a header in the first row goes without saying."""
        header = self.header
        is_usual = header.row == self.sample[0][0]
        notices = list(map(header.notice, self.grid.remarks if is_usual and not of_the_usual else self._remarks()))
        absent = {name: "ignore" for name, columns in self._ignored.items() if not columns}
        absent |= {name: "map" for name in self.options.mapped_headers() if not header.named_or_lettered(name)}
        for name, verb in absent.items():
            message = f"there is no column {quote(name)} to {verb}{did_you_mean(name, header.names)}"
            notices.append(header.problem("header", message, None, severity="warning"))
        return notices

    def _remarks(self) -> list[str]:
        row, first = self.header.row, self.sample[0][0]
        if row and row > first:
            return [f"row {row} is taken as the header, and what is above it as a title", *self.grid.remarks]
        if self.options.header_row is not None:
            return self.grid.remarks
        if row:
            return [f"row {row} is taken as the header", *self.grid.remarks]
        cut = f", with {quote(self.grid.separator)} between cells" if self.grid.separator else ""
        remark = with_flags("row {} is taken as data{}; give --header-row if it is a header", first, cut)
        return [remark, *self.grid.remarks]


@contextmanager
def _keeping_place(origin: Origin) -> Iterator[None]:
    """Restore the position in a temporary file, which all its readers share."""
    positions = {descriptor: os.lseek(descriptor, 0, os.SEEK_CUR) for descriptor in origin.descriptors}
    try:
        yield
    finally:
        for descriptor, position in positions.items():
            os.lseek(descriptor, position, os.SEEK_SET)
