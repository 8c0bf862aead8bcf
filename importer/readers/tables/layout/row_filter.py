"""Telling a table's data from what else stands below its header: captions, totals, footers and other tables.

What is surely no data is skipped with a notice. What may be either is a fault.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median_low

from importer.errors import InputError
from importer.readers.tables.cells import doubtful_backslash
from importer.readers.tables.formats.grid import Grid, Row, filled, row_list
from importer.readers.tables.layout.header import Header
from importer.readers.tables.options import TableOptions, row_ranges
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.problem import Fault, Problem
from importer.report.wording import quote, with_flags

# How totals, captions and footers start. "Total Revenue" and "Source System" do not.
REMARK = re.compile(
    r"(?:(?:grand |sub[- ]?)?totals?|sum|summe|gesamt\w*|totaa?le?|count)"
    r"(?: *$| *[:(=]| \d| (?:number of )?(?:rows|records|terms|items|entries|fields|columns)\b)"
    r"|(?:(?:report|file|list|data) )?"
    r"(?:exported|generated|printed|created|prepared|approved|(?:last )?(?:updated|modified|reviewed))"
    r"(?::| (?:on|at|by|from|with)\b| \d|$(?<=exported)|$(?<=generated))"
    r"|(?:section|part|chapter|page|version) (?:\d|[A-Z]+[:.] )|(?:source|notes?|legend|disclaimer) ?:"
    r"|end of (?:report|file|list|table|data|export)|copyright ..|©|[*#]+ (?!of )|[-=_*`~]{3}"
    r"|\(?\d+ (?:rows?|records?|terms|items|entries)\b|(?:strictly |company )?confidential *[-\u2013.:]",
    re.IGNORECASE,
)
# Words for a total. A label may have others beside them, as "Finance Total" has, but so may a term.
_TOTAL = re.compile(
    r"\b(?:(?:sub)?tota+l[et]?s?|sum|summ[ae]|suma|somme|som|soma|count|number of|nombre|anzahl|aantal|antal"
    r"|(?:ins)?gesamt\w*|\w*ergebnis|zwischensumme|razem|celkem|ukupno|összesen|yhteensä|i alt|toplam"
    r"|итого?|всего|σύνολο)(?: g[eé]n[eé]rale?| geral)?\b|[合小総总總][計计]|합계|소계",
    re.IGNORECASE,
)
# In any language: a label that ends in a colon, or goes on with a figure or a date.
LABEL = re.compile(r"[^:\uff1a]{2,40}[:\uff1a](?:$| \d)|\D+ (?:\d{4}-\d\d-\d\d|(?:\d\d?[./]){2}\d{4})\b")
_FIGURE = re.compile(r"[-+\d\s.,:/%$€£T]*")
_AMOUNT = re.compile(_FIGURE.pattern + r"(?:(?<=\d )\w+)?")  # such as "37 terms"
_WELL_FILLED = 4  # cells; among such rows, one with a single cell stands out


class RowFilter:
    def __init__(
        self, header: Header, sample: list[Row], grid: Grid, options: TableOptions, vocabulary: Vocabulary
    ) -> None:
        self._header, self._grid, self._vocabulary = header, grid, vocabulary
        self._ignored, self._kept = row_ranges(options.ignore_rows), row_ranges(options.keep_rows)
        self._may_escape = options.escape is None
        body = [row for row in sample if row[0] > (header.row or 0)]
        fuller = [count for _, cells, _ in body if (count := filled(cells)) > 1]
        self._has_columns = len(header.names) > 1 or bool(fuller)
        self._is_well_filled = len(fuller) > 1 and median_low(fuller) >= _WELL_FILLED
        worded = Counter(at for _, cells, _ in body for at, cell in enumerate(cells) if not _FIGURE.fullmatch(cell))
        self._prose = [column for column, count in worded.items() if count > max(len(fuller) / 2, 1)]
        """The columns in which most rows have words."""
        self._last_prose = max(self._prose, default=0)
        self._count = 0
        """How many rows of data there were so far."""
        gaps = [below[0] > above[0] + 1 for above, below in pairwise(body)]
        self._is_double_spaced = len(gaps) > 1 and all(gaps)
        self._widest = self._usual_width(sample, body) if grid.separator and header.row else float("inf")
        self._header_words = {name.lower() for name in (*header.names, *vocabulary.header_words)}
        self._folded_header = {column: fold(name) for column, name in enumerate(header.names) if name}
        self._skipped: defaultdict[str, list[int]] = defaultdict(list)

    def _usual_width(self, sample: list[Row], body: list[Row]) -> int:
        """How many cells a row may have: as many as the header, or more if every row ends in extra separators."""
        width = next(len(cells) for number, cells, _ in sample if number == self._header.row)
        widths = [len(cells) for _, cells, _ in body if filled(cells) > 1]
        return max(width, min(widths)) if len(widths) > 1 and not self._grid.has_unquoted_prose else width

    def data(self, rows: Iterable[Row], faults: list[tuple[int, Fault]]) -> Iterator[Row]:
        """The rows that may be data. A doubtful one is yielded after its fault has gone into `faults`."""
        self._skipped.clear()
        self._count = 0
        is_remark, header_words, widest, ignored = REMARK.match, self._header_words, self._widest, self._ignored
        last, is_set_off = self._header.row, False
        for row in rows:
            number, cells, _ = row
            is_set_off |= last is not None and number > last + 1 and not self._is_double_spaced
            last, first = number, cells[0]
            if ignored and any(number in some for some in ignored):
                continue
            # Most rows are plainly data. To spare them the closer look makes reading 5 to 9 times as fast.
            is_plain = (
                first
                and not is_set_off
                and cells.count("") + 1 < len(cells) <= widest
                and (cells[1][:2].isalpha() or not (is_remark(first) or self._has_only_figures(cells)))
                and first[-1] != ":"
                and first.lower() not in header_words
            )
            if not is_plain and not self.is_kept(number):
                if what := self._reason_to_skip(number, cells, is_set_off, faults):
                    self._skipped[what].append(number)
                    continue
                is_set_off &= filled(cells) == 1  # a footer may have several lines
            else:
                is_set_off = False
            self._count += 1
            yield row

    def is_kept(self, number: int) -> bool:
        return any(number in some for some in self._kept)

    def _has_only_figures(self, cells: list[str]) -> bool:
        """Whether a row has only figures after its first text, where other rows have words."""
        first = 0 if cells[0] else next(column for column, cell in enumerate(cells) if cell)
        return first < self._last_prose and all(map(_AMOUNT.fullmatch, cells[first + 1 :]))

    def _reason_to_skip(
        self, number: int, cells: list[str], is_set_off: bool, faults: list[tuple[int, Fault]]
    ) -> str | None:
        """What a row is, if it is surely no data."""
        header = self._header
        texts = [(column, text) for column, cell in enumerate(cells) if (text := cell.strip())]
        if not texts:
            return None
        (column, first), is_alone = texts[0], len(texts) == 1 and self._has_columns
        if len(texts) > 1 and {at: fold(text) for at, text in texts} == self._folded_header:
            return "the header again"
        if is_alone and any(header.name(at) or not header.row for at in self._grid.merged_across.get(number, ())[1:]):
            return "a heading across the table"
        if header.row and len(texts) > 1 and self._is_header([text for _, text in texts], is_set_off):
            message = "this looks like the header of another table; give --ignore-row {}- to read the first table,"
            message += " --skip-rows {} for the second, or --keep-row {} if it is data"
            raise InputError(header.problem("ambiguous", with_flags(message, number, number - 1, number), number))
        rest = [text for _, text in texts[1:]]
        is_leading = not any(map(header.name, range(column)))  # further right, it may continue the row above
        is_bare = all(map(_AMOUNT.fullmatch, rest)) or (len(rest) == 1 and first.endswith(":"))
        is_worded = (is_bare or (is_set_off and len(rest) == 1)) and bool(REMARK.match(first))
        is_label = is_bare and is_leading and self._has_columns and bool(LABEL.match(first))
        is_total = self._has_only_figures(cells) and self._is_total(first, texts[1:], is_set_off)
        # "Created By" and "Total" may be terms, so their wording settles nothing without a figure or a colon.
        if is_worded and is_bare and is_set_off and self._has_columns and re.search("[0-9:©]", "".join(cells)):
            return "a caption, total or footer"
        is_stray = is_alone and (is_set_off or (is_leading and self._is_well_filled))
        if (is_worded and (is_set_off or self._has_columns)) or is_label or is_total or is_stray:
            advice = "give --ignore-row {} to skip the row, or --keep-row {} to import it"
            message = with_flags("{} could be a caption, total or footer; " + advice, quote(first), number, number)
            faults.append((column, Fault("ambiguous", message, cause="no data")))
        elif len(cells) > self._widest and len(texts) > 1 and not any(cells[len(header.names) :]):
            # People miscount a long run of separators, as in Collibra's own examples. Text has commas, though.
            is_miscount = self._grid.separator != "," and not self._grid.has_unquoted_prose and not any(cells[-4:])
            faults += [] if is_miscount else [self._shifted_cells(number, cells)]
        return None

    def _is_total(self, label: str, figures: list[tuple[int, str]], is_set_off: bool) -> bool:
        """Whether a row is a total: its label ends in a word for one, or it has a figure in a column of words."""
        figures = [(column, text) for column, text in figures if re.search("[0-9]", text)]
        ends = [word.end() for word in _TOTAL.finditer(label)]
        misplaced = [text for column, text in figures if column in self._prose and _FIGURE.fullmatch(text)]
        if misplaced and (ends or is_set_off or str(self._count) in misplaced):
            return True
        return bool(figures) and len(label) in ends

    def _is_header(self, texts: list[str], is_set_off: bool) -> bool:
        """Whether a row looks like a second header. One known name is not enough: a term may be called "Priority"."""
        vocabulary, (first, *rest) = self._vocabulary, texts
        also = {*map(fold, self._header.names), *vocabulary.usual_words}
        starts_known = bool(vocabulary.count_known([first], also))
        words = rest if is_set_off and starts_known else [text for text in rest if not vocabulary.is_value(text)]
        if known := vocabulary.count_known(words, also):
            return (starts_known + known) * 2 >= len(texts) + (not is_set_off) and (starts_known or is_set_off)
        are_labels = words == rest and all(text[0].isupper() and len(text.split()) <= 2 for text in rest)
        starts_alike = fold(first) == fold(self._header.name(0)) or (is_set_off and starts_known)
        return starts_alike and are_labels and not any(t.endswith(".") for t in rest)

    def _shifted_cells(self, number: int, cells: list[str]) -> tuple[int, Fault]:
        for column, cell in enumerate(cells[:-1] if self._may_escape else ()):
            if cell.endswith("\\"):
                return column, doubtful_backslash()
        finding = f"this row has {len(cells)} cells under {len(self._header.names)} headers, so they may have shifted"
        advice = "quote the cell that holds a {}, or give --keep-row {}"
        message = with_flags("{}; " + advice, finding, quote(self._grid.separator), number)
        return len(cells) - 1, Fault("syntax", message, cause="shift")

    def notices(self) -> list[Problem]:
        """The notices for the report, which are complete once the rows have been read."""
        return [
            self._header.notice(with_flags("skipped as {}: {}; see --keep-row", what, row_list(rows)))
            for what, rows in self._skipped.items()
        ]
