"""What stands above the header is dropped as a title, so it must not be a table of its own."""

import re
from itertools import pairwise

from importer.errors import InputError
from importer.readers.tables.formats.grid import Row, filled, row_list
from importer.readers.tables.layout.header import Header
from importer.readers.tables.layout.row_filter import LABEL, REMARK
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.wording import with_flags

_ABOUT_THE_FILE = re.compile(
    r"title|subject|author|version|revision|date|report|document|project|department|(?:business )?unit|team|contact"
    r"|file|source|company|organi[sz]ation|client|classification|purpose|audience|reviewer|approver|\w+ed by|last \w+ed"
    r"|titel|titre|autor|auteur|ersteller|datum|stand|abteilung|projekt|projet",
    re.IGNORECASE,
)
# "Owner: Ada", a comment, an item of a list, or four words and more.
_PROSE = re.compile(r"[^:]{2,40}: |[#*\u2022-]|\d+[.)] |(?:\S+ +){3}")
# Limits on the rows that start with no label: of any kind, of those that could be data, and of those with two cells.
_MOST_ROWS, _MOST_LINES, _MOST_RECORDS = 15, 5, 2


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
    """Whether the rows have a header with data below it, or are too many for a title."""
    rows = [[cell.strip() for cell in cells] for cells in rows if filled(cells)]
    texts = [list(filter(None, cells)) for cells in rows]
    unlabelled = [at for at, row in enumerate(texts) if not _is_label(row, vocabulary)]
    lines = [at for at in unlabelled if len(texts[at]) > 1 or not _PROSE.match(texts[at][0])]
    records = [at for at in lines if any(map(all, pairwise(rows[at])))]
    # Where many labels are about the file, the others are taken to be so too.
    is_about_file = 3 * sum(bool(_ABOUT_THE_FILE.fullmatch(row[0])) for row in texts if row[1:]) >= len(texts)
    if len(unlabelled) > _MOST_ROWS or (
        not is_about_file and (len(lines) > _MOST_LINES or len(records) > _MOST_RECORDS)
    ):
        return True
    for at, row in enumerate(texts[:-1]):
        known = vocabulary.count_known(row, vocabulary.usual_words | {*map(fold, header.names)})
        meaning = vocabulary.meaning(row[0])
        if len(row) == 1 and meaning and meaning.attribute:  # such as "Instructions"; a table needs names
            continue
        is_mostly_known = known * 2 > len(row)
        if is_mostly_known and known > 1 and not any(map(vocabulary.is_value, row)):
            return True
        # "Terms" may be a title, and "Name, Our terms" a label with its value. The rows below them tell.
        has_data = any(below > at and len(texts[below]) == len(row) for below in unlabelled)
        if has_data and (is_mostly_known or fold(row[0]) == fold(header.name(0))):
            return True
    return False


def _is_label(row: list[str], vocabulary: Vocabulary) -> bool:
    text = row[0]
    is_known = vocabulary.count_known([text], vocabulary.usual_words)
    return bool(is_known or LABEL.match(text) or REMARK.match(text) or (row[1:] and _ABOUT_THE_FILE.fullmatch(text)))
