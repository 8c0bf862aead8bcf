"""What calamine does not tell about a sheet."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

Merge = tuple[tuple[int, int], tuple[int, int]]
"""Its first and last cell, each as row and column."""

_LINK_FORMULA = re.compile(r'HYPERLINK\((?:\s*"((?:[^"]|"")+)"\s*[,;)]|(?!\s*"#))', re.IGNORECASE)


def _by_cell() -> defaultdict[int, dict[int, str]]:
    return defaultdict(dict)


@dataclass
class SheetDetails:
    """Rows and columns count from 0."""

    errors: defaultdict[int, dict[int, str]] = field(default_factory=_by_cell)
    """Formulas that failed or have no result, where calamine would give an empty cell or a 0."""
    paddings: defaultdict[int, dict[int, str]] = field(default_factory=_by_cell)
    """The formats that show 7 as 007."""
    links: defaultdict[int, dict[int, str]] = field(default_factory=_by_cell)
    """Their addresses; empty where a formula computes one, since a workbook does not save that."""
    merges: list[Merge] = field(default_factory=list)

    def note_formula(self, row: int, column: int, formula: str) -> None:
        if found := _LINK_FORMULA.search(formula):
            self.links[row][column] = (found[1] or "").replace('""', '"')


_LITERAL = r'"[^"]*"|\\.|[- ()/]'
_PIECE = re.compile(f"0|{_LITERAL}")


def is_padding(code: str) -> bool:
    pieces = _PIECE.findall(code)
    return "".join(pieces) == code and pieces.count("0") > 1


def padded(number: int, code: str) -> str:
    pieces = _PIECE.findall(code)
    zeros = pieces.count("0")
    text = f"{number:0{zeros}}"
    digits = iter([text[: 1 - zeros], *text[1 - zeros :]])  # the first zero takes what the others have no room for
    return "".join(next(digits) if piece == "0" else piece.strip('"').removeprefix("\\") for piece in pieces)
