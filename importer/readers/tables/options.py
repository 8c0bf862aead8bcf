"""How to read a table. Whatever is None is worked out from the file."""

import codecs
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from importer.errors import InputError
from importer.report.problem import Problem
from importer.report.wording import listing, quote

JOINED_HEADER = re.compile(r"\{([^{}]+)\}")
"""One of the headers in a `--map` that joins columns, such as "{Table}.{Column}"."""

_FLAGS = {
    "format": "--input-format",
    "sheet_name": "--sheet",
    "ignore_columns": "--ignore-column",
    "constants": "--set",
    "column_map": "--map",
    "new_attributes": "--new-attribute",
    "ignore_rows": "--ignore-row",
    "keep_rows": "--keep-row",
}
_CHOICES = {"format": ("csv", "excel"), "date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ",")}


@dataclass(frozen=True)
class TableOptions:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    escape: str | None = None
    """Makes a separator, a quote or itself literal. None and "" both mean that nothing does."""
    strict_quotes: bool = False
    ignore_leading_whitespace: bool = False
    keep_spaces: bool = False
    header_row: bool | None = None
    skip_rows: int | None = None
    sheet_name: str | None = None
    sheet_index: int | None = None
    ignore_columns: Sequence[str] = ()
    constants: Mapping[str, str] | None = None
    """By header, the value of each column that a table without a template lacks."""
    column_map: Mapping[str, str | Sequence[str]] | None = None
    """By header, or by several as in "{Table}.{Column}", the field or fields that it gives."""
    new_attributes: Sequence[str] = ()
    """Attribute types for text, which the job adds to the model if they are not there."""
    ignore_rows: Sequence[int | str] = ()
    keep_rows: Sequence[int | str] = ()
    """Rows that are data, whatever they look like. Here and in `ignore_rows`, write 4, "7-9", "12-" or "4,7"."""
    list_separator: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def mapped_pairs(self) -> list[tuple[str, str]]:
        given = (self.column_map or {}).items()
        return [(header, one) for header, fields in given for one in ([fields] if isinstance(fields, str) else fields)]

    def mapped_headers(self) -> list[str]:
        return [name for source in self.column_map or () for name in joined_headers(source)]

    def check(self) -> None:
        row_ranges([*self.ignore_rows, *self.keep_rows])
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                raise _refusal(f"{name.replace('_', ' ')} is {listing(map(quote, choices), 'or')}, not {quote(given)}")
        for name in ("separator", "quote", "escape", "list_separator"):
            if (given := getattr(self, name)) and (len(given) != 1 or given in "\r\n\0"):
                raise _refusal(f"the {name.replace('_', ' ')} is one character within a line, not {quote(given)}")
        if self.separator and self.separator in (self.quote or '"', self.escape):
            raise _refusal(f"the separator cannot be the quote or the escape too: {quote(self.separator)}")
        if min(self.skip_rows or 0, self.sheet_index or 0) < 0:
            raise _refusal("neither the rows to skip nor a sheet's index can be negative")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise _refusal(f"no text encoding {quote(self.encoding)}; try utf-8, utf-16 or cp1252") from None


def joined_headers(source: str) -> list[str]:
    """The headers that the left side of a `--map` names."""
    return JOINED_HEADER.findall(source) or [source]


def flag_of(setting: str) -> str:
    """The command line's flag for an option."""
    return _FLAGS.get(setting) or "--" + setting.replace("_", "-")


def row_ranges(given: Sequence[int | str]) -> list[range]:
    ranges = []
    for text in (text for one in given for text in str(one).split(",")):
        found = re.fullmatch(r"([0-9]{1,10})(?:(-)([0-9]{0,10}))?", text.replace(" ", ""))
        if not found or (found[3] and int(found[3]) < int(found[1])):
            raise _refusal(f"rows are given as 4, 7-9 or 12-, not {quote(text)}")
        ranges.append(range(int(found[1]), int(found[3] or (sys.maxsize if found[2] else found[1])) + 1))
    return ranges


def _refusal(message: str) -> InputError:
    return InputError(Problem("option", message))
