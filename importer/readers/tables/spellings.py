"""Numbers, dates and booleans as people type them, to the one spelling that commands take.

What is none of these passes unchanged, for the command's own check to refuse.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from importer.readers.tables.layout.rows import Rows
from importer.report.problem import Fault
from importer.report.wording import quote, with_flags

_NUMBERS = {
    ".": re.compile(
        r"[-+]?(?:[1-9]\d{0,2}(?:[, '\u2019]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"
    ),
    ",": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:[. '\u2019]\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"),
}
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009\u2212", "   -")
_DATE = re.compile(r"(\w{1,9})(?:[-/]|[.,]? ?)\b(\w{1,9})(?:[-/]|[.,]? ?)\b(\d{1,4})(?:,? +(.+))?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MONTHS = "january february march april may june july august september october november december"
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "1", "ja", "oui", "wahr", "waar", "vrai", "vero", "verdadero"), "true"),
    **dict.fromkeys(("no", "n", "0", "nein", "nee", "non", "falsch", "onwaar", "faux", "falso"), "false"),
}


@dataclass(frozen=True)
class Spellings:
    date_order: str | None
    decimal: str | None
    trusts_point: Callable[[], bool] = lambda: False
    """Whether the point in 1.234 is known to be a decimal point."""

    def boolean(self, text: str) -> str:
        return _BOOLEANS.get(text.lower(), text)

    def number(self, text: str) -> str:
        if text.isdigit():
            return text
        typed = text.translate(_TYPOGRAPHY)
        readings = {
            mark: re.sub(rf"[^-+\deE{mark}]", "", typed).replace(",", ".")
            for mark in self.decimal or ".,"
            if _NUMBERS[mark].fullmatch(typed)
        }
        if self.decimal and not readings and _NUMBERS[",.".replace(self.decimal, "")].fullmatch(typed):
            raise Fault("bad-value", with_flags("{} is no number with --decimal {}", quote(text), quote(self.decimal)))
        if len(set(readings.values())) > 1 and not ("," not in text and self.trusts_point()):
            raise _ambiguous(text, "--decimal", readings)
        return next(iter(readings.values()), text)

    def date(self, text: str) -> str:
        if _ISO_DATE.match(text):
            return text
        refuse_day_count(text)
        if not (found := _DATE.fullmatch(text)):
            return text
        parts = found.groups()[:3]
        orders = ["ymd"] if len(parts[0]) == 4 and parts[0].isdigit() else [self.date_order or ""]
        if orders == [""] or (len(parts[2]) == 4 and not (parts[0] + parts[1]).isdigit()):
            orders = ["dmy", "mdy", "ymd"]
        readings = {order: day for order in orders if (day := _day(dict(zip(order, parts, strict=True))))}
        if len(readings) > 1 and not parts[1].isdigit():
            readings.pop("ymd", None)  # 31-Jan-24 is one of Excel's own formats
        if len(set(readings.values())) > 1:
            raise _ambiguous(text, "--date-order", readings)
        if not readings and orders == [self.date_order]:
            raise Fault("bad-value", with_flags("{} is no date with --date-order {}", quote(text), self.date_order))
        for day in readings.values():
            if not found[4]:
                return day.isoformat()
            for layout in _TIMES:
                with suppress(ValueError):
                    return datetime.combine(day, datetime.strptime(found[4], layout).time()).isoformat()
        return text


class ColumnSpellings:
    """How the columns of one table spell their values."""

    def __init__(self, rows: Rows, *, has_template: bool) -> None:
        self._rows = rows
        # Collibra knows only the decimal point, so a file that is described in its terms has one.
        self._expects_point = rows.grid.separator == "," or bool(rows.options.separator and has_template)

    def reader(self, kind: str | None, column: int) -> Callable[[str, bool], str] | None:
        """What turns a cell, and whether it is exact, into the value of an attribute of a kind."""
        options = self._rows.options
        spellings = Spellings(
            options.date_order, options.decimal, lambda: self._expects_point and column not in self._with_commas
        )
        respell = {"numeric": spellings.number, "date": spellings.date, "boolean": spellings.boolean}.get(kind or "")
        if respell is None:
            return None

        def read(text: str, is_exact: bool) -> str:
            if kind == "date":
                refuse_day_count(text)
            return text if is_exact and kind != "boolean" else respell(text)

        return read

    @cached_property
    def _with_commas(self) -> set[int]:
        """The columns in which some number surely has a decimal comma. It takes a pass, so only when asked."""
        return {
            column
            for _, cells, _ in self._rows.scan()
            for column, cell in enumerate(cells)
            if ("," in cell or cell.count(".") > 1)
            and _NUMBERS[","].fullmatch(typed := cell.translate(_TYPOGRAPHY))
            and not _NUMBERS["."].fullmatch(typed)
        }


def _ambiguous(text: str, flag: str, readings: Mapping[str, object]) -> Fault:
    """`readings` has the value under each setting of the flag."""
    either = " or ".join(["{} (" + flag + " {})"] * len(readings))
    values = (value for setting, reading in readings.items() for value in (reading, setting))
    return Fault("ambiguous", with_flags("{} could be " + either, quote(text), *values), cause=flag)


def refuse_day_count(text: str) -> None:
    """Refuse a small number as a date. A command would take it as milliseconds since 1970."""
    if re.fullmatch(r"\d{1,7}([.,]\d+)?", text):
        message = f"{text} is a number, perhaps a spreadsheet's count of days; give the cell a date format"
        raise Fault("bad-value", message, cause="day count")


def _day(parts: dict[str, str]) -> date | None:
    named = [
        n for n, name in enumerate(_MONTHS.split(), 1) if len(parts["m"]) > 2 and name.startswith(parts["m"].lower())
    ]
    try:
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 69 else 1900
        return date(year, named[0] if named else int(parts["m"]), int(parts["d"])) if year > 999 else None
    except ValueError:
        return None
