"""What a sheet holds beyond the values that calamine gives: failed formulas, links, merged cells and codes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from importer.errors import InputError
from importer.report.problem import Problem

MAX_CELLS = 25_000_000  # calamine holds the whole rectangle around the filled cells in memory

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and last of some merged cells, each as row and column."""

_LINK_FORMULA = re.compile(r'HYPERLINK\((?:\s*"((?:[^"]|"")+)"\s*[,;)]|(?!\s*"#))', re.IGNORECASE)
_PIECE = re.compile(r'0|"[^"]*"|\\.|[- ()/]')  # of a display format: a digit, or literal text


@dataclass
class SheetDetails:
    """Rows and columns count from 0."""

    errors: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """Formulas that failed or have no result, where calamine would give an empty cell or a 0."""
    code_formats: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """The display formats that show 7 as 007."""
    links: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """The addresses of hyperlinks; empty where a formula computes one, since a workbook does not save that."""
    merges: list[Merge] = field(default_factory=list)

    def note_formula(self, row: int, column: int, formula: str) -> None:
        """Keep the address of a HYPERLINK formula."""
        if found := _LINK_FORMULA.search(formula):
            self.links[row][column] = (found[1] or "").replace('""', '"')


def is_code_format(code: str) -> bool:
    """Whether a display format makes a code of a number, as 000 and "ID-"00-000 do."""
    pieces = _PIECE.findall(code)
    return "".join(pieces) == code and pieces.count("0") > 1


def as_code(number: int, code: str) -> str:
    pieces = _PIECE.findall(code)
    zeros = pieces.count("0")
    text = f"{number:0{zeros}}"
    digits = iter([text[: 1 - zeros], *text[1 - zeros :]])  # the first zero takes what the others have no room for
    return "".join(next(digits) if piece == "0" else piece.strip('"').removeprefix("\\") for piece in pieces)


def too_many_cells() -> InputError:
    message = f"this sheet spans over the limit of {MAX_CELLS:,} cells; delete stray cells far out, or save it as CSV"
    return InputError(Problem("limit", message))
