"""What a CSV file and a worksheet have in common: numbered rows of text."""

from collections.abc import Collection, Generator, Iterable
from functools import lru_cache
from typing import Protocol

from importer.report.wording import listing, quote, spans
from importer.spool import chunked_by_size

Row = tuple[int, list[str], Collection[int]]
"""Its number as a spreadsheet shows it, its cells, and the columns that hold a real number or date, not typed text."""

SAMPLE_ROWS = 50
MOST_COLUMNS = 16_384  # as in Excel
ZIP_SIGNATURE, OLD_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""The first bytes of an .xlsx or .ods workbook, and of an .xls one."""


class Grid(Protocol):
    sheet: str | None
    separator: str | None
    remarks: list[str]
    """Notices for the report, such as which encoding or sheet was taken."""
    merged_across: dict[int, range]
    """By row number, the columns of a cell that is merged across."""
    links: dict[int, dict[int, str]]
    """By row number and column, the address of a hyperlink."""
    has_unquoted_prose: bool
    """Whether some rows have a space after an unquoted separator, as prose does."""

    def rows(self) -> Generator[Row, None, None]:
        """Stream the rows from the top, without the empty ones."""

    def fraction_read(self) -> float: ...


def sample_of(grid: Grid, skip: int = 0) -> list[Row]:
    rows = (row for row in grid.rows() if row[0] > skip)
    return next(chunked_by_size(rows, lambda row: sum(map(len, row[1])), SAMPLE_ROWS), [])


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def row_list(numbers: Iterable[int]) -> str:
    """Such as `rows 2-5 and 9`."""
    rows = sorted(set(numbers))
    return f"row{'s' * (len(rows) > 1)} {listing(spans(rows), most=100)}"


def letter(column: int) -> str:
    """A, B, ... AA for 0, 1, ... 26."""
    more, last = divmod(column, 26)
    return (letter(more - 1) if more else "") + chr(ord("A") + last)


@lru_cache(MOST_COLUMNS)
def column_at(letters: str) -> int:
    """0, 1, ... 26 for A, B, ... AA."""
    return column_at(letters[:-1]) * 26 + 26 + ord(letters[-1]) - ord("A") if letters else -1


def place(sheet: str | None, row: int | None = None, column: int | None = None, header: str = "") -> str:
    """Such as `sheet "Terms", row 7, column C "Status"`."""
    parts = [
        sheet and f"sheet {quote(sheet)}",
        row and f"row {row}",
        column is not None and f"column {letter(column)}" + (f" {quote(header)}" if header else ""),
    ]
    return ", ".join(part for part in parts if isinstance(part, str))
