"""Values as the cells that give them back exactly, even after a spreadsheet has opened and saved them."""

import json
import re
from collections.abc import Collection, Container, Sequence

from importer.model.model import UUID
from importer.readers.tables.cells import CLEAR, FORMULA_ERRORS, JSON, TEXT, TYPED_LISTS
from importer.readers.tables.names import tidy

# What a file or a reader would change: control characters, and the workbook's own `_x0041_` for them.
# LibreOffice takes fewer digits too, as in `pos_x1_raw`.
_FRAGILE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}|x[0-9a-fA-F]{1,3}_)")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_MARKERS = (CLEAR, TEXT, JSON, "[long ")
_LIST_SYNTAX = re.compile(r'[,;\n|"]')
_SAFE_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")
_SAFE_NUMBER = re.compile(r"-?(?=.{1,11}\Z)[0-9]+(\.[0-9]+)?")
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
# What a spreadsheet makes a number, a date or a boolean of, as it opens a CSV file.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_OF_NUMBER = rf"[-+\d .,:/%$€£()]|{_MONTH}|(?<=\d)e|[ap]m"
_CONVERTED = re.compile(rf"true|false|(?=(?:{_OF_NUMBER}){{1,400}}+\Z)\D*\d.*", re.IGNORECASE)


def is_plain(text: str) -> bool:
    return not _is_fragile(text) and not text.startswith(_FORMULA_STARTS)


def _is_fragile(text: str) -> bool:
    may_be = not text.isprintable() or "_x" in text  # spares most texts the slower search
    return text != text.strip() or (may_be and bool(_FRAGILE.search(text)))


class CellWriter:
    def __init__(self, separator: str | None, listlike: Container[str]) -> None:
        """`separator` is None for a workbook. Within a list, a `listlike` name would read as one value."""
        self._separator, self._listlike = separator, listlike
        self._joint = ", " if separator in (None, ";") else "; "  # as Collibra splits them

    def values(self, values: Sequence[str], kind: str | None = None) -> str:
        """The cell for values that are never split at separators. `kind` is that of their attribute type."""
        if len(values) > 1 or _is_fragile(values[0]):
            return _as_json(values)
        [text] = values
        if kind == "numeric":
            is_ambiguous = self._separator not in (None, ",") and _LIKE_THOUSANDS.fullmatch(text)
            return text if _SAFE_NUMBER.fullmatch(text) and not is_ambiguous else TEXT + text
        return text if kind in ("date", "boolean") or self._reads_back(text) else TEXT + text

    def name(self, name: str) -> str:
        """The cell for a name, marked as exact text if reading would otherwise tidy it."""
        return self.values([name]) if tidy(name) == name or _is_fragile(name) else TEXT + name

    def names(self, names: Sequence[str]) -> str:
        return self.listed(names) if all(tidy(name) == name for name in names) else _as_json(names)

    def listed(self, values: Sequence[str]) -> str:
        """The cell for values that are read as a list."""
        if len(values) == 1:
            is_split = _LIST_SYNTAX.search(values[0]) and not _is_fragile(values[0])
            return TEXT + values[0] if is_split else self.values(values)
        joined = self._joint.join(values)
        are_simple = all(value and not _is_fragile(value) and not _LIST_SYNTAX.search(value) for value in values)
        reads_back = are_simple and len(TYPED_LISTS.split(joined, self._listlike.__contains__)) == len(values)
        return joined if reads_back and self._reads_back(joined) else _as_json(values)

    def _reads_back(self, text: str) -> bool:
        if text in FORMULA_ERRORS or text[:8].lower().startswith(_MARKERS):
            return False
        if self._separator is None:  # a workbook's cells are typed as text
            return True
        is_converted = _CONVERTED.fullmatch(text) and not _SAFE_INTEGER.fullmatch(text) and not UUID.fullmatch(text)
        return not is_converted and not text.startswith(_FORMULA_STARTS)


def _as_json(values: Sequence[str]) -> str:
    text = json.dumps(values if len(values) > 1 else values[0], ensure_ascii=False)
    return JSON + _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def csv_line(cells: Collection[str], separator: str) -> str:
    """As `csv.writer` writes two cells or more. That goes by the character, and would take a quarter of an export."""
    whole = "".join(cells)
    if '"' in whole or "\n" in whole or "\r" in whole:
        special = {separator, *'"\n\r'}
        cells = [cell if special.isdisjoint(cell) else '"' + cell.replace('"', '""') + '"' for cell in cells]
    elif separator in whole:
        cells = [f'"{cell}"' if separator in cell else cell for cell in cells]
    return f"{separator.join(cells)}\r\n"
