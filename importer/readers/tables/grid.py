"""What a CSV file and a worksheet have in common: numbered rows of text."""

from collections.abc import Collection, Generator
from itertools import islice
from typing import Protocol

from importer.report.wording import quote

Row = tuple[int, list[str], Collection[int]]
"""Its number as a spreadsheet shows it, its cells, and the columns that hold a real number or date, not typed text."""

SAMPLE_ROWS = 50


class Grid(Protocol):
    sheet: str | None
    separator: str | None
    remarks: list[str]
    """What was worked out, and is worth telling."""

    def rows(self) -> Generator[Row, None, None]:
        """From the top, without the empty ones."""

    def fraction_read(self) -> float: ...


def sample_of(grid: Grid, skip: int = 0) -> list[Row]:
    return list(islice((row for row in grid.rows() if row[0] > skip), SAMPLE_ROWS))


def letter(column: int) -> str:
    """A, B, ... AA for 0, 1, ... 26."""
    more, last = divmod(column, 26)
    return (letter(more - 1) if more else "") + chr(ord("A") + last)


def column_at(letters: str) -> int:
    return column_at(letters[:-1]) * 26 + 26 + ord(letters[-1]) - ord("A") if letters else -1


def place(sheet: str | None, row: int | None = None, column: int | None = None, header: str = "") -> str:
    """Such as `sheet "Terms", row 7, column C "Status"`."""
    parts = [
        sheet and f"sheet {quote(sheet)}",
        row and f"row {row}",
        column is not None and f"column {letter(column)}" + (f" {quote(header)}" if header else ""),
    ]
    return ", ".join(part for part in parts if isinstance(part, str))
