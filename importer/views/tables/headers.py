"""The header of an export's column for an attribute type, a role, a relation type or a leg."""

from importer.model.entry import LEG_TYPES, RELATION_TYPES, ROLES, Entry
from importer.readers.tables.cells import OVERFLOW
from importer.readers.tables.vocabulary import NAME, Meaning, RelationSide, Vocabulary, fold
from importer.views.tables.cells import is_plain


def header_for(vocabulary: Vocabulary, entry: Entry) -> str:
    """The plainest header that reads back as just this entry. The last choice, by id, always does."""
    if entry.section == RELATION_TYPES:
        side = RelationSide(entry, True)
        choices = [vocabulary.label(side), vocabulary.label(side, in_full=True), f"{entry.id}:TARGET"]
    elif entry.section == LEG_TYPES:
        choices = [f"{entry.name} [{vocabulary.model[entry.target].name}]", f"{entry.id}:TARGET"]
    else:
        kind = "Role" if entry.section == ROLES else "Attribute"
        choices = [entry.name, f"{kind} > {entry.name}", f"{kind} > {entry.id}"]
    usable = (header for header in choices if is_plain(header) and not fold(header).startswith(fold(OVERFLOW)))
    return next((header for header in usable if _means(vocabulary, header, entry)), choices[-1])


def _means(vocabulary: Vocabulary, header: str, entry: Entry) -> bool:
    if entry.section not in (RELATION_TYPES, LEG_TYPES):
        meaning = vocabulary.meaning(header) or Meaning()
        return meaning.attribute is entry or meaning.role is entry
    if vocabulary.meaning(f"{header} > {NAME}") != Meaning(NAME, relation=header):
        return False
    return vocabulary.legs(header) == [entry] or vocabulary.sides(header) == [RelationSide(entry, True)]
