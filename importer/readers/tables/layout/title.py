"""What stands above the header is dropped as a title, so it must not be a table of its own."""

import re

from importer.errors import InputError
from importer.readers.tables.formats.grid import Row, filled, row_list
from importer.readers.tables.layout.header import Header
from importer.readers.tables.layout.row_filter import LABEL, REMARK
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.wording import with_flags

_ABOUT_THE_FILE = re.compile(
    r"title|subject|author|version|date|report|project|department|team|contact|file|source", re.IGNORECASE
)
# Of the rows that start with no label, a title has at most so many, and so many with several cells.
_MOST_LINES, _MOST_RECORDS = 5, 2


def require_title(above: list[Row], header: Header, vocabulary: Vocabulary) -> None:
    """Raise if the rows above a header may be data."""
    if header.row and _is_table([cells for _, cells, _ in above], header, vocabulary):
        message = (
            "this looks like the header of another table, since {} cannot be told from data;"
            " give --ignore-row {}- to read the first table, or --skip-rows {} for the second"
        )
        text = with_flags(message, row_list(row[0] for row in above), header.row, header.row - 1)
        raise InputError(header.problem("ambiguous", text, header.row))


def _is_table(rows: list[list[str]], header: Header, vocabulary: Vocabulary) -> bool:
    """Whether some rows have a header with data below it, or more rows without a label than a title has."""
    texts = [[cell.strip() for cell in cells if cell.strip()] for cells in rows if filled(cells)]
    unlabelled = [at for at, row in enumerate(texts) if not _is_label(row[0], vocabulary)]
    if len(unlabelled) > _MOST_LINES or sum(len(texts[at]) > 1 for at in unlabelled) > _MOST_RECORDS:
        return True
    for at, row in enumerate(texts[:-1]):
        known = vocabulary.count_known(row, vocabulary.usual_words | {*map(fold, header.names)})
        is_mostly_known = known * 2 > len(row)
        if is_mostly_known and known > 1 and not any(map(vocabulary.is_value, row)):
            return True
        # "Terms" may be a title, and "Name, Our terms" a label with its value. The rows below them tell.
        has_data = any(below > at and len(texts[below]) == len(row) for below in unlabelled)
        if has_data and (is_mostly_known or fold(row[0]) == fold(header.name(0))):
            return True
    return False


def _is_label(text: str, vocabulary: Vocabulary) -> bool:
    is_known = vocabulary.count_known([text], vocabulary.usual_words)
    return bool(is_known or LABEL.match(text) or REMARK.match(text) or _ABOUT_THE_FILE.fullmatch(text))
