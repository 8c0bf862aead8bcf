"""What each column of a table with no template gives: by `--map`, or else by its header."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from importer.errors import InputError
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import CLEAR, JSON, TEXT
from importer.readers.tables.layout.header import Header
from importer.readers.tables.options import JOINED_HEADER, TableOptions
from importer.readers.tables.template import number_of, placeholders
from importer.report.wording import quote

# In a data dictionary, these hold such as "varchar(20)".
TECHNICAL_TYPE_HEADERS = {"type", "datatype"}


class TableColumn(NamedTuple):
    """One of the table's columns, several that are joined, or a value that `--set` gives in place of one."""

    name: str
    """Its header, or the field that it is mapped to."""
    text: str
    """How a template refers to it, such as "${Name}", or its constant value."""
    positions: tuple[int, ...]
    meaning: v.Meaning | None
    is_stated: bool = False
    """Whether `--map` or `--set` gives its meaning."""

    @property
    def position(self) -> int | None:
        return self.positions[0] if self.positions else None

    @property
    def field(self) -> str | None:
        """The field that it gives to the row's own resource, if any."""
        return self.meaning.field if self.meaning and not self.meaning.relation else None


def joined(headers: list[str]) -> str:
    """The left side of a `--map` that joins columns with dots."""
    return ".".join(f"{{{header}}}" for header in headers)


def columns_of(
    header: Header, vocabulary: v.Vocabulary, options: TableOptions, ignored: Collection[int]
) -> list[TableColumn]:
    stated = [*_mapped(header, vocabulary, options), *_constants(header, vocabulary, options)]
    taken = {*ignored, *header.overflow.values(), *(one.position for one in stated if one.text == _sole(header, one))}
    joined = {position for column in stated for position in column.positions}
    own = [
        TableColumn(name, _placeholder(header, position), (position,), vocabulary.meaning(name))
        for position, name in enumerate(header.names)
        if name and position not in taken
    ]
    # A column that is part of a join keeps a meaning of its own, such as Domain.
    fields = {column.field for column in stated} - {None}
    own = [one for one in own if one.position not in joined or (one.meaning and one.field not in fields)]
    fields |= {column.field for column in own}
    own = [column._replace(meaning=column.meaning or _usual(column, vocabulary, fields)) for column in own]
    if {v.TABLE, v.COLUMN} <= {column.field for column in (*own, *stated)}:
        own = [_in_dictionary(column, vocabulary) for column in own]
    else:
        own = [one._replace(meaning=None) if one.field in v.DICTIONARY_FIELDS else one for one in own]
    return sorted([*_without_plain_copies(own), *stated], key=lambda column: (not column.positions, column.positions))


def _usual(column: TableColumn, vocabulary: v.Vocabulary, fields: Collection[str | None]) -> v.Meaning | None:
    """What other tools mean by a header. If a column gives the name already, "Business Term" is not the name."""
    meaning = vocabulary.usual(column.name)
    if meaning and meaning.field in (v.NAME, v.COLUMN) and {v.NAME, v.FULL_NAME, v.COLUMN}.intersection(fields):
        return None
    return meaning


def _in_dictionary(column: TableColumn, vocabulary: v.Vocabulary) -> TableColumn:
    if v.fold(column.name) in TECHNICAL_TYPE_HEADERS:
        return column._replace(meaning=vocabulary.meaning("Technical Data Type") or column.meaning)
    meaning = vocabulary.usual(column.name)  # "Schema Name" is an attribute type too
    return column._replace(meaning=meaning) if meaning and meaning.field in v.DICTIONARY_FIELDS else column


def _without_plain_copies(columns: list[TableColumn]) -> list[TableColumn]:
    """Drop a "(No Formatting)" column where Collibra has also exported the attribute with its formatting."""
    formatted = [column.meaning for column in columns if column.meaning and not v.PLAIN_COPY.search(column.name)]
    return [column for column in columns if not (v.PLAIN_COPY.search(column.name) and column.meaning in formatted)]


def _mapped(header: Header, vocabulary: v.Vocabulary, options: TableOptions) -> Iterator[TableColumn]:
    for source, field in options.mapped_pairs():
        pieces = (
            ["", source, ""]
            if header.columns(source) or not JOINED_HEADER.search(source)
            else JOINED_HEADER.split(source)
        )
        found = [header.named_or_lettered(name) for name in pieces[1::2]]
        meaning = vocabulary.meaning(field) or vocabulary.usual(field)
        choices: list[tuple[int, ...]]
        if len(found) == 1:
            choices = [(position,) for position in found[0]]
        elif any(len(positions) != 1 for positions in found):
            name = next(name for name, positions in zip(pieces[1::2], found, strict=True) if len(positions) != 1)
            message = "--map joins {}, which is not the header of exactly one column; give its letter"
            raise InputError(header.error(message, quote(name)))
        else:
            choices = [tuple(position for [position] in found)]
        for positions in choices:
            pieces[1::2] = [_placeholder(header, position) for position in positions]
            yield TableColumn(field, "".join(pieces), positions, meaning, is_stated=True)


def _constants(header: Header, vocabulary: v.Vocabulary, options: TableOptions) -> Iterator[TableColumn]:
    for name, value in (options.constants or {}).items():
        if placeholders(value) or value.lower().startswith((CLEAR, TEXT, JSON)):
            raise InputError(header.error("--set takes plain text; put {} in a column or a --template", quote(value)))
        yield TableColumn(name, value, (), vocabulary.meaning(name) or vocabulary.usual(name), is_stated=True)


def _sole(header: Header, column: TableColumn) -> str | None:
    return None if column.position is None else _placeholder(header, column.position)


def _placeholder(header: Header, position: int) -> str:
    name = header.name(position)
    is_usable = header.columns(name) == [position] and number_of(name) is None and not {"{", "}"}.intersection(name)
    return f"${{{name if is_usable else position + 1}}}"
