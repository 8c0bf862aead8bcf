"""The rows of a CSV file, streamed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from importer.errors import InputError
from importer.readers.json_scanner import MAX_COMMAND_BYTES
from importer.readers.origin import Origin
from importer.readers.tables.formats.encoding import encoding_of
from importer.readers.tables.formats.grid import SAMPLE_ROWS, Row
from importer.readers.tables.options import TableOptions
from importer.report.problem import Problem
from importer.report.wording import quote as quoted
from importer.report.wording import with_flags

_SEPARATORS = ";,\t|"  # Collibra's default first, to win a tie
_SAMPLE_BYTES = 2**18
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)  # Excel's own way to name it
_QUOTE_THEN_TEXT = re.compile(r'(?<![^\t])"[^"\t\n]+"(?!") *+[^\t\n]+')


class _Fit(NamedTuple):
    """How well a separator suits a sample. `csv.Sniffer` will not do: a title, ragged rows or lists mislead it."""

    known_headers: int
    template_columns: int
    is_more_than_text: bool
    evenness: int
    """How many rows it cuts to one width. Under a template of column numbers, Collibra's ";" may cut unevenly."""
    rows_cut: int


def _best(fits: dict[str, _Fit]) -> str:
    separator = max(fits, key=fits.__getitem__)
    best = fits[separator]
    for other, fit in () if best.known_headers else fits.items():
        if fit.template_columns == best.template_columns > 1 and fit.rows_cut > best.rows_cut:
            message = "{} or {} could stand between the cells; give --separator"
            raise InputError(Problem("ambiguous", with_flags(message, quoted(separator), quoted(other))))
    return separator


class CsvFile:
    sheet: str | None = None

    def __init__(
        self, origin: Origin, options: TableOptions, count_known: Callable[[list[str]], int], width: int
    ) -> None:
        """`count_known` tells how many of some cells are header names, and `width` how many columns are expected."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_COMMAND_BYTES))
        self._origin, self._options = origin, options
        self._quote = options.quote or '"'
        self._escape = options.escape if options.escape and options.escape != self._quote else None
        self._bytes_read = 0
        self.merged_across: dict[int, range] = {}
        self.links: dict[int, dict[int, str]] = {}
        self._encoding = options.encoding or encoding_of(origin)
        self.remarks: list[str] = []
        if not options.encoding and not self._encoding.startswith("utf"):
            self.remarks.append(with_flags("it is read as {}; if letters look wrong, give --encoding", self._encoding))
        try:
            with io.TextIOWrapper(origin.open(), self._encoding, "replace") as stream:
                sample = stream.read(_SAMPLE_BYTES).removeprefix("\ufeff")
        except UnicodeError:  # such as UTF-16 with no byte-order mark
            raise self._undecodable(1) from None
        named = _SEPARATOR_LINE.fullmatch(sample.partition("\n")[0])
        self._has_separator_line = bool(named)
        self.separator: str | None = options.separator or (named and named[1]) or None
        if not self.separator:
            choices = (one for one in _SEPARATORS if one not in (self._quote, self._escape))
            self.separator = _best({one: self._fit(sample, one, count_known, width) for one in choices})
        bare = "".join(sample.split(self._quote)[::2])
        spaced = [f"{self.separator} " in line for line in bare.splitlines() if self.separator in line]
        self.has_unquoted_prose = any(spaced) and not all(spaced)

    def _fit(self, sample: str, separator: str, count_known: Callable[[list[str]], int], width: int) -> _Fit:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            for row in islice(filter(None, self._reader(io.StringIO(sample), separator)), SAMPLE_ROWS):
                rows.append(row)  # one by one, to keep those before an error
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths.total() * 2 < len(rows) and (not rows or len(rows[-1]) == 1 == len(rows[0])):
            widths.clear()  # a single column, with this character in some cells
        known = max((count_known(row) for row in rows), default=0)
        reached = min(width, max(widths, default=1))
        even = widths.total() if width and separator == _SEPARATORS[0] else max(widths.values(), default=0)
        is_text = bool(width and widths) and self._is_only_text(sample, separator)
        return _Fit(known if known > 1 else 0, reached, not is_text, widths.total() + even, widths.total())

    def _is_only_text(self, sample: str, separator: str) -> bool:
        """Whether a separator occurs only within quotes, or as the commas of prose."""
        bare = re.sub("{0}[^{0}\\n]*{0}".format(re.escape(self._quote)), "", sample)
        return separator not in bare or (separator == "," and bare.count(", ") == bare.count(","))

    def _reader(self, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
        options = self._options
        if separator == "\t" and not (options.quote or self._escape or options.strict_quotes):
            lines = _with_leading_quotes_kept(lines)
        if self._escape:
            lines = _with_lone_escapes_doubled(lines, self._escape, separator + self._quote)
        if options.strict_quotes:
            lines = _only_what_is_quoted(lines, separator, self._quote, self._escape)
        elif not options.keep_spaces and " " not in (separator, self._quote):
            lines = _without_spaces_after_quotes(lines, separator, self._quote, self._escape)
        skips = (options.ignore_leading_whitespace or not options.keep_spaces) and " " not in (separator, self._quote)
        return csv.reader(
            lines,
            delimiter=separator,
            quotechar=self._quote,
            escapechar=self._escape,
            skipinitialspace=skips and self._escape != " ",
            strict=True,
        )

    def rows(self) -> Generator[Row, None, None]:
        assert self.separator
        number = 0
        trims = not self._options.keep_spaces
        # Universal newlines: a line break within a cell is "\n" however the file was saved.
        with self._origin.open() as file, io.TextIOWrapper(file, self._encoding, "surrogateescape") as stream:
            try:
                lines = islice(_checked_lines(stream), self._has_separator_line, None)
                for number, cells in enumerate(self._reader(lines, self.separator), 1):
                    trimmed = [*map(str.strip, cells)]
                    if any(trimmed):
                        yield number, trimmed if trims else cells, ()
                    if not number % 1000:
                        self._bytes_read = file.tell()
            except UnicodeError:
                raise self._undecodable(number + 1) from None
            except (csv.Error, OverflowError) as error:
                raise _unreadable(*self._explain(error), number + 1) from None

    def _undecodable(self, row: int) -> InputError:
        message = with_flags("this is not valid {}; save the file as UTF-8, or give --encoding", self._encoding.upper())
        return _unreadable("syntax", message, row)

    def _explain(self, error: Exception) -> tuple[str, str]:
        """A code and a message. `csv` tells its errors apart only by their text."""
        if isinstance(error, OverflowError) or "limit" in str(error):
            return "limit", f"a line or cell is over the limit of {MAX_COMMAND_BYTES >> 20} MB; is a quote left open?"
        is_open = "end of data" in str(error)
        what = "a quote opens a cell and none closes it" if is_open else "text follows a closing quote"
        advice = "" if self._escape else ", or give --escape '\\' if a backslash stands before it"
        return "syntax", with_flags("{}; within a quoted cell write a quote twice" + advice, what)

    def fraction_read(self) -> float:
        return self._bytes_read / (self._origin.size or 1)


def _checked_lines(stream: io.TextIOWrapper) -> Iterator[str]:
    """Bytes that do not decode fail here, on their own line rather than on the first of their buffer."""
    while line := stream.readline(MAX_COMMAND_BYTES):
        if len(line) >= MAX_COMMAND_BYTES - 1:
            raise OverflowError
        if not line.isascii():
            line.encode()
            line = line.removeprefix("\ufeff")  # in files that were joined, each brings its own
        yield line


def _without_spaces_after_quotes(lines: Iterable[str], separator: str, quote: str, escape: str | None) -> Iterator[str]:
    """`csv` refuses `"a, b" ,c`. A lone quote is never within a quoted cell, so these spaces are at a cell's edge."""
    mark, before = re.escape(quote), re.escape(quote + (escape or ""))
    pattern = re.compile(f"(?<={mark})(?<![{before}]{mark}) ++(?={re.escape(separator)}|$)")
    return (pattern.sub("", line) if f"{quote} " in line else line for line in lines)


def _with_leading_quotes_kept(lines: Iterable[str]) -> Iterator[str]:
    """Many programs quote nothing between tabs, so `"Best" customers` is a cell as it stands."""
    for line in lines:
        yield _QUOTE_THEN_TEXT.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line) if '"' in line else line


def _with_lone_escapes_doubled(lines: Iterable[str], escape: str, specials: str) -> Iterator[str]:
    """`csv` drops an escape before any character, which would turn C:\\temp into C:temp."""
    pattern = re.compile(f"{re.escape(escape)}([{re.escape(specials + escape)}])?")
    return (pattern.sub(lambda found: found[0] if found[1] else escape * 2, line) for line in lines)


def _only_what_is_quoted(lines: Iterable[str], separator: str, quote: str, escape: str | None) -> Iterator[str]:
    tokens = re.compile(f"{re.escape(escape)}.|." if escape else ".", re.DOTALL)
    inside = False
    for line in lines:
        kept = []
        for token in tokens.findall(line):
            inside ^= token == quote
            if inside or token in (quote, separator, "\n"):
                kept.append(token)
        yield "".join(kept)


def _unreadable(code: str, message: str, row: int) -> InputError:
    return InputError(Problem(code, with_flags("row {}: {}", row, message), line=row))
