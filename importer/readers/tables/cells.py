"""What a cell can say beyond its plain text: a list of values, or a marker in square brackets."""

import json
import re
from collections.abc import Callable, Sequence

from importer.readers.json_values import UNSTORABLE
from importer.report.problem import Fault
from importer.report.wording import with_flags

CLEAR = "[clear]"
TEXT = "[text]"
JSON = "[json]"
LONG = re.compile(r"\[long ([1-9]\d{0,4})-([1-9]\d{0,4})\]")
"""Stands for a text that is cut up over the Overflow columns with these numbers, each part between bars."""
OVERFLOW = "Overflow"
STAMP_PREFIX = "stamp1:"
TYPED_SEPARATORS, TYPED_QUOTES = ",;\n", '|"'
"""What people type between the values of a cell, and around one."""

_MOST_SEPARATORS = 6  # within one value among others

NOT_CALCULATED = "#NOT CALCULATED"
FORMULA_ERRORS = frozenset(
    ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", NOT_CALCULATED)
)


def marked_values(cell: str) -> list[str] | None:
    """The exact values that a marker gives; None for an ordinary cell."""
    marker = cell[: cell.find("]") + 1].lower()
    if marker == CLEAR and len(cell) == len(CLEAR):
        return []
    if marker == TEXT:
        return [cell[len(TEXT) :]]
    if marker == JSON:
        return _json_values(cell[len(JSON) :])
    if cell == NOT_CALCULATED:
        raise Fault("bad-value", "this formula was saved without its result; open the workbook and save it again")
    if cell in FORMULA_ERRORS:
        raise Fault("bad-value", f"{cell} is a formula's error; mend the formula, or write {TEXT}{cell} to keep it")
    if "\0" in cell:
        raise Fault("bad-value", "text cannot hold a NUL character")
    return None


def _json_values(text: str) -> list[str]:
    try:
        parsed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        parsed = None
    values = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(value, str) for value in values):
        raise Fault("bad-value", f'after {JSON} comes "a text" or ["several", "texts"], as JSON writes them')
    if any(map(UNSTORABLE.search, values)):
        raise Fault("bad-value", "text cannot hold a NUL character or half of a surrogate pair")
    return values


def joined_overflow(parts: Sequence[str]) -> str:
    if not parts or not all(len(part) > 2 and part[0] == part[-1] == "|" for part in parts):
        message = f"this text goes on in the {OVERFLOW} columns, and a part is missing or has lost the bars around it"
        raise Fault("bad-value", message)
    return "".join(part[1:-1] for part in parts)


def doubtful_backslash() -> Fault:
    advice = "give --escape '\\' if that makes it part of the text, as in Collibra, or --escape '' if not"
    return Fault("ambiguous", with_flags("a backslash stands before a separator; " + advice), cause="escape")


class ListSyntax:
    """How one cell holds several values: `pii, |a, b|` is two."""

    def __init__(self, separators: str, quotes: str, escape: str | None = None) -> None:
        self.separators, self.quotes = separators, quotes
        stop = re.escape(separators)
        self.may_apply = re.compile(f"[{stop}{re.escape(quotes + (escape or ''))}]").search
        escaped = f"{re.escape(escape)}[{stop}{re.escape(quotes)}]|" if escape else ""
        self._escapes = re.compile(f"{re.escape(escape)}(?=[{stop}{re.escape(quotes)}])") if escape else None
        quoted = "|".join(f"{mark}(?:{escaped}{mark}{mark}|[^{mark}])*+{mark}" for mark in map(re.escape, quotes))
        self._item = re.compile(f"(?: *+({quoted}) *+|((?:{escaped}[^{stop}])*+))([{stop}]\\s*+|\\Z)")

    def split(self, cell: str, is_one: Callable[[str], bool] | None = None) -> list[str]:
        """Split a cell, but not within a value that `is_one` knows. Blanks stay, since two lists pair by position."""
        items = list(self._item.finditer(cell))
        del items[next(index for index, item in enumerate(items) if not item[3]) + 1 :]  # no separator: the last
        values, first = [], 0
        while first < len(items):
            last = _end_of_value(items, first, is_one) if is_one else first
            quoted = items[first][1] if first == last else None
            value = quoted[1:-1].replace(quoted[0] * 2, quoted[0]) if quoted else _text_of(items, first, last)
            values.append(self._escapes.sub("", value) if self._escapes else value)
            first = last + 1
        while len(values) > 1 and not values[-1]:
            values.pop()
        return values


TYPED_LISTS = ListSyntax(TYPED_SEPARATORS, TYPED_QUOTES)


def _end_of_value(items: list[re.Match[str]], first: int, is_one: Callable[[str], bool]) -> int:
    """The last item of the longest run from `first` that `is_one` knows as a single value."""
    ends = [len(items) - 1] * (first == 0) + [*range(min(first + _MOST_SEPARATORS, len(items) - 1), first, -1)]
    return next((last for last in ends if last > first and is_one(_text_of(items, first, last))), first)


def _text_of(items: list[re.Match[str]], first: int, last: int) -> str:
    return items[first].string[items[first].start() : items[last].start(3)].strip()
