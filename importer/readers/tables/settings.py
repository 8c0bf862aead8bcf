"""How to read a table. Whatever is None is worked out from the file."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from importer.errors import InputError
from importer.report.problem import Problem
from importer.report.wording import listing, quote

_CHOICES = {"format": ("csv", "excel"), "date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ",")}


@dataclass(frozen=True)
class Settings:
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
    list_separator: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def check(self) -> None:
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


def _refusal(message: str) -> InputError:
    return InputError(Problem("option", message))
