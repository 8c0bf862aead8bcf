"""The header for each attribute type, role, relation and leg: the plainest that reads back as just that."""

from collections.abc import Callable

from importer.model.entry import Entry
from importer.readers.tables.cells import OVERFLOW
from importer.readers.tables.vocabulary import NAME, Meaning, RelationSide, Vocabulary, fold
from importer.views.tables.cells import is_plain


def attribute_header(vocabulary: Vocabulary, entry: Entry) -> str:
    choices = [entry.name, f"Attribute > {entry.name}", f"Attribute > {entry.id}"]
    return _first(choices, lambda header: (vocabulary.meaning(header) or Meaning()).attribute is entry)


def role_header(vocabulary: Vocabulary, entry: Entry) -> str:
    choices = [entry.name, f"Role > {entry.name}", f"Role > {entry.id}"]
    return _first(choices, lambda header: (vocabulary.meaning(header) or Meaning()).role is entry)


def relation_header(vocabulary: Vocabulary, entry: Entry) -> str:
    side = RelationSide(entry, True)
    choices = [vocabulary.label(side), vocabulary.label(side, in_full=True), f"{entry.id}:TARGET"]
    return _first(choices, lambda header: _is_relation(vocabulary, header) and vocabulary.sides(header) == [side])


def leg_header(vocabulary: Vocabulary, entry: Entry) -> str:
    choices = [f"{entry.name} [{vocabulary.model[entry.target].name}]", f"{entry.id}:TARGET"]
    return _first(choices, lambda header: _is_relation(vocabulary, header) and vocabulary.legs(header) == [entry])


def _is_relation(vocabulary: Vocabulary, header: str) -> bool:
    return vocabulary.meaning(f"{header} > {NAME}") == Meaning(NAME, relation=header)


def _first(choices: list[str], reads_back: Callable[[str], bool]) -> str:
    """The last choice, by id, always does."""
    usable = (header for header in choices if is_plain(header) and not fold(header).startswith(fold(OVERFLOW)))
    return next(filter(reads_back, usable), choices[-1])
