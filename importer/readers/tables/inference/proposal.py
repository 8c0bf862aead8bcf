"""Proposes options that import a table with unknown headers and lose none of its columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePath
from typing import Any

from importer.kinds import KIND_NAMES
from importer.model import entry as sections
from importer.model import values
from importer.model.model import UUID
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import TYPED_LISTS
from importer.readers.tables.formats.grid import letter
from importer.readers.tables.inference.columns import TECHNICAL_TYPE_HEADERS, TableColumn, columns_of, joined
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.names import KnownNames
from importer.readers.tables.spellings import ColumnSpellings
from importer.report.problem import Fault
from importer.report.wording import printable, quote

# By field, how other tools word its header, folded and without dots. A field goes to the first column that fits.
_NAMING_WORDS = {
    v.TABLE: r"(?!fk|ref|parent).*(table|entity|dataset)(name)?|tabel(le|la)?|tabla",
    v.COLUMN: r"(?!fk|ref|parent).*(column|field|variable)(name)?|attribute(name)?|spalte|colonn[ae]|columna|kolom",
    v.NAME: r"(?!parent|related|nick).*(term|name)|begriff|bezeichnung|nom|terme|t[eé]rmino|concept|word|title|label",
}
_CONTAINER_WORDS = r"(table|entity|dataset|category|parent|glossary)(name)?"
_WORDS = {
    v.DISPLAY_NAME: r".*(display|nick)name",
    "Definition": r".*d[eé]fini(tion|ci[oó]n|zione|tie)",
    v.DESCRIPTION: r".*description|userguidance|beschreibung|descripci[oó]n|descrizione|omschrijving",
    v.STATUS: r".*status",
    v.TAGS: r".*(tags|keywords)",
    "Abbreviation": r"acronyms?|abbreviations",
    "Technical Data Type": r"(?!.*array).*datatype(display)?",
    "Is Mandatory": r"(is)?(required|mandatory)",
    "Is Nullable": r"nullable",
    "Is Primary Key": r"primarykey|pk",
    "synonym [Business Term] > Name": r"synonyms?",
    "grouped by [Business Asset] > Name": r"parent(term)?(name)?",
}
_SECTIONS = {v.ASSET_TYPE: sections.ASSET_TYPES, v.DOMAIN_TYPE: sections.DOMAIN_TYPES, v.STATUS: sections.STATUSES}
_WORDS_OF = {v.RESOURCE_TYPE: set(map(v.fold, KIND_NAMES)), v.ACTION: {"add", "update", "remove"}}
_OF_OTHER_KINDS = (v.LANGUAGE, v.MAPPED_ID, v.URL, v.SYNC_DATE)
_IDENTIFYING = {v.NAME, v.FULL_NAME, v.COLUMN, v.ID, v.ENTITY, v.RESOURCE_TYPE, v.COMPLEX_TYPE}
_MOST_CELLS = 2_000_000
_MOST_CANDIDATES = 5  # columns to try as a category; each takes a pass over the table
_LONGEST_CATEGORY = 60


@dataclass
class ColumnChoice:
    """What one column is."""

    key: str
    """What options call it: its header or, if that is not its own, its letter."""
    header: str
    cells: list[str]
    """Its distinct cells, in their order."""
    field: str | None
    """The header that it is read as; None to skip it."""
    is_new: bool = False
    """Whether `field` is an attribute type that has to be added."""
    is_proposed: bool = True
    """False where the header or the given options say so already."""
    reason: str = ""
    """Why it cannot be what its header says."""

    @property
    def is_as_headed(self) -> bool:
        """Whether it is a new attribute type that its header will find."""
        return self.is_new and v.fold(self.field or "") == v.fold(self.header.rstrip("* "))


class Proposal:
    def __init__(self, rows: Rows, known: KnownNames) -> None:
        self._rows, self._header, self._vocabulary = rows, rows.header, rows.vocabulary
        self._spellings = ColumnSpellings(rows, has_template=False)
        self._title = PurePath(rows.origin.name).stem.strip("<> ")[:255] or "Import"
        self._cells: defaultdict[int, dict[str, None]] = defaultdict(dict)
        remaining = rows.scan()
        for _, cells, _ in islice(remaining, _MOST_CELLS // len(self._header.names or [""])):
            for position, cell in enumerate(cells):
                if cell:
                    self._cells[position][cell] = None
        self._has_seen_all = next(remaining, None) is None
        remaining.close()
        self.constants: dict[str, str] = {}
        """By field, the value of each column that is missing."""
        self._choices: dict[int, ColumnChoice] = {}
        self._columns = self._columns_so_far()
        self.unknown = [column for column in self._columns if not column.meaning and not column.is_stated]
        self._choose_names()
        self._choose_others()
        self._columns = self._columns_so_far()
        self._choose_constants(known)

    @property
    def choices(self) -> list[ColumnChoice]:
        """One for each column that has a header."""
        return [self._choices[position] for position in sorted(self._choices)]

    def options(self) -> dict[str, Any]:
        """The options to add to the given ones, as `Table` takes them."""
        proposed = [choice for choice in self.choices if choice.is_proposed]
        column_map = {one.key: one.field for one in proposed if one.field and not one.is_as_headed}
        if len(names := [one.key for one in proposed if one.field == v.NAME]) > 1:
            column_map = {joined(names): v.NAME} | {key: field for key, field in column_map.items() if key not in names}
        new = {v.fold(one.field): one.field for one in proposed if one.field and one.is_new}
        return {
            "column_map": column_map,
            "new_attributes": list(new.values()),
            "ignore_columns": [one.key for one in proposed if not one.field],
            "constants": self.constants,
        }

    def _columns_so_far(self) -> list[TableColumn]:
        options = self._rows.options
        column_map = {**(options.column_map or {}), **{one.key: one.field or "" for one in self._choices.values()}}
        options = replace(options, column_map=column_map, constants={**(options.constants or {}), **self.constants})
        return columns_of(self._header, self._vocabulary, options, self._rows.ignored)

    def _choose(self, position: int, field: str | None, **rest: Any) -> None:
        header = self._header.name(position)
        key = " ".join(header.split())
        key = key if self._header.columns(key) == [position] and key.isprintable() else letter(position)
        self._choices[position] = ColumnChoice(key, header, list(self._cells[position]), field, **rest)

    def _choose_names(self) -> None:
        """Choose the columns that name the asset. They decide whether the table is a data dictionary."""
        fitting = [column for column in self._columns if column.meaning and not self._objection(column, column.meaning)]
        fields = {column.field: column for column in fitting}
        free = [column for column in self.unknown if self._cells[column.positions[0]]]
        misspelt = {field: column for column in reversed(free) for field in self._misspelt_fields(column)}
        table, column, name = (
            _first_matching(free, _NAMING_WORDS[field]) or misspelt.get(field) for field in (v.TABLE, v.COLUMN, v.NAME)
        )
        is_glossary = v.ASSET_TYPE in fields or _first_matching(self._columns, _WORDS["Definition"])
        if table and not column and not is_glossary and v.NAME in fields and not fields[v.NAME].is_stated:
            column = fields.pop(v.NAME)
        if _IDENTIFYING & fields.keys():
            column = name = None
        elif name and self._vocabulary.usual(name.name) and not table:
            column = None
        if column:
            self._choose(column.positions[0], v.COLUMN)
        elif not _IDENTIFYING & fields.keys() and free:
            fields[v.NAME] = name or next((one for one in free if self._has_words(one)), free[0])
            self._choose(fields[v.NAME].positions[0], v.NAME)
        if (column or v.COLUMN in fields) and v.TABLE not in fields:
            if table:
                self._choose(table.positions[0], v.TABLE)
            else:
                self.constants[v.TABLE] = self._title
        elif v.NAME in fields and not fields[v.NAME].is_stated:
            self._tell_namesakes_apart(fields[v.NAME])
        self._columns = self._columns_so_far()

    def _has_words(self, column: TableColumn) -> bool:
        """Whether a column has any letters, which a row counter has not."""
        return any(letter.isalpha() for cell in self._cells[column.positions[0]] for letter in cell)

    def _tell_namesakes_apart(self, name: TableColumn) -> None:
        """Join a table or category to the name, where rows with one name would otherwise merge into one asset."""
        others = [column for column in self._columns if column.positions and not column.is_stated and column != name]
        homes = [column for column in others if column.field in (v.DOMAIN, v.COMMUNITY, v.DOMAIN_ID)]
        count = len(self._combinations(name, *homes))
        prose = _first_matching(others, _WORDS["Definition"]) or _first_matching(others, _WORDS[v.DESCRIPTION])
        candidates = [container] if (container := _first_matching(others, _CONTAINER_WORDS)) else []
        # Whatever the header of the category, namesakes with their own definitions are not one term.
        if prose and sum(bool(one[1]) for one in self._combinations(name, prose, *homes)) > count:
            texts = [one for one in others if not one.meaning or (one.meaning.attribute and not one.field)]
            texts = [one for one in texts if one != prose and self._has_words(one)]
            candidates += sorted(texts, key=lambda one: len(self._cells[one.positions[0]]))[:_MOST_CANDIDATES]
        for column in candidates:
            found = self._combinations(name, column, *homes)
            if len(found) > count and all(0 < len(one[1]) <= _LONGEST_CATEGORY for one in found):
                for position in (*column.positions, *name.positions):
                    self._choose(position, v.NAME)
                return

    def _combinations(self, *columns: TableColumn) -> set[tuple[str, ...]]:
        """The distinct combinations of these columns' cells, in the rows that fill the first."""
        positions = [column.positions[0] for column in columns]
        found = (tuple(cells[at] if at < len(cells) else "" for at in positions) for _, cells, _ in self._rows.scan())
        return {one for one in found if one[0]}

    @property
    def has_names(self) -> bool:
        """Whether it finds a way to say which resource a row is about."""
        return any(column.field in _IDENTIFYING for column in self._columns)

    def _choose_others(self) -> None:
        self._taken = [column.meaning for column in self._columns if column.is_stated]
        rest = []
        for column in self._columns:
            reason = self._objection(column, column.meaning) if column.meaning and not column.is_stated else ""
            if column.field and column.meaning in self._taken and not column.is_stated and not _may_repeat(column):
                reason = f"another column gives {quote(column.field)}"
            if column.is_stated or (column.meaning and not reason):
                self._taken.append(column.meaning)
                for position in (position for position in column.positions if position not in self._choices):
                    self._choose(position, self._label(column), is_proposed=False, is_new=column.meaning is None)
            else:
                rest.append((column, reason))
        for column, reason in rest:
            self._choose_for(column, reason)
        for position, name in enumerate(self._header.names):
            if position in self._choices or not (name or self._cells[position]):
                continue
            if name or position in self._rows.ignored:
                self._choose(position, None if position in self._rows.ignored else name, is_proposed=False)
            else:  # with no header, such as a row counter
                self._choose_for(TableColumn(f"Column {letter(position)}", "", (position,), None), "")

    def _label(self, column: TableColumn) -> str:
        """The plainest header with the column's meaning."""
        meaning = column.meaning or v.Meaning()
        entry = meaning.attribute or meaning.role
        if entry and self._vocabulary.meaning(entry.name) == meaning:
            return entry.name
        return column.field or column.name

    def _choose_for(self, column: TableColumn, reason: str) -> None:
        vocabulary, [position] = self._vocabulary, column.positions
        if not self._cells[position] and self._has_seen_all:
            return self._choose(position, None)
        worded = [field for field, words in _WORDS.items() if _first_matching([column], words)]
        for field in (*worded, *self._misspelt_fields(column)):
            meaning = vocabulary.meaning(field) or (vocabulary.usual(field) if self._has(v.COLUMN) else None)
            if (
                meaning
                and meaning not in self._taken
                and not self._objection(column, meaning, is_guess=field in worded)
            ):
                self._taken.append(meaning)
                return self._choose(position, field, reason=reason)
        field = " ".join(printable(column.name).replace("=", " ").split()).rstrip("* ")[:200] or letter(position)
        if vocabulary.meaning(field) or vocabulary.usual(field):
            field += " in Source"
        known = vocabulary.entry(sections.ATTRIBUTE_TYPES, field)
        self._choose(position, known.name if known else field, is_new=not known, reason=reason)

    def _misspelt_fields(self, column: TableColumn) -> Iterator[str]:
        """The fields that an unknown header would give but for a typo."""
        vocabulary = self._vocabulary
        for header in () if column.meaning else vocabulary.one_typo_from(column.name):
            usual = vocabulary.usual(header)
            meaning = usual if usual and usual.field in v.DICTIONARY_FIELDS else vocabulary.meaning(header) or usual
            if meaning is None:
                continue
            # Short words are often a letter apart, as Code and Mode are. So their letters or their cells must agree.
            has_same_letters = set(v.fold(header)) == set(v.fold(column.name.rstrip("* ")))
            if len(header) > 5 or has_same_letters or meaning.role or meaning.field in _SECTIONS:
                if v.fold(header) in TECHNICAL_TYPE_HEADERS and self._has(v.COLUMN):
                    yield "Technical Data Type"
                yield self._label(column._replace(name=header, meaning=meaning))

    def _objection(self, column: TableColumn, meaning: v.Meaning, *, is_guess: bool = False) -> str:
        """Why a column's cells cannot have a meaning; empty if they can."""
        if meaning.field in _OF_OTHER_KINDS and not meaning.attribute and not self._has(v.RESOURCE_TYPE):
            return "an asset has no such field"
        if meaning.owner == ():
            roles = (one.meaning.role for one in self._columns if one.meaning and one.meaning.owner)
            return "" if any(role is meaning.role for role in roles) else "it finds no user"
        if column.position is None or (meaning.relation and not is_guess):
            return ""
        cells = (cell for cell in self._cells[column.position] if not cell.startswith("["))
        wrong = next((cell for cell in cells if not self._fits(cell, column.positions[0], meaning)), None)
        return "" if wrong is None else f"it cannot take {quote(wrong)}"

    def _fits(self, cell: str, position: int, meaning: v.Meaning) -> bool:
        vocabulary = self._vocabulary
        if meaning.relation:
            names = [self._cells[one.positions[0]] for one in self._columns if one.field == v.NAME and one.positions]
            is_of_terms = bool(names) and not self._has(v.ASSET_TYPE, unless="Business Term")
            return is_of_terms and all(name in names[0] for name in TYPED_LISTS.split(cell, names[0].__contains__))
        if meaning.role:
            return all(map(vocabulary.owners, TYPED_LISTS.split(cell, lambda name: bool(vocabulary.owners(name)))))
        if attribute := meaning.attribute:
            read = self._spellings.reader(attribute.kind, position)
            is_one = (attribute.allowed_values or ()).__contains__
            try:
                for text in TYPED_LISTS.split(cell, is_one) if attribute.kind == values.MULTI_VALUE else [cell]:
                    values.converter(attribute)(read(text, False) if read else text)
            except Fault as fault:
                return fault.code == "ambiguous"  # an option settles that
        elif meaning.field in _WORDS_OF:
            return v.fold(cell) in _WORDS_OF[meaning.field]
        elif meaning.field in _SECTIONS:
            try:
                vocabulary.model.find(_SECTIONS[meaning.field], cell)
            except Fault:
                return False
        return meaning.field not in (v.ID, v.DOMAIN_ID) or bool(UUID.fullmatch(cell))

    def _has(self, field: str, unless: str | None = None) -> bool:
        """Whether some column still gives a field, after the choices so far."""
        for column in (one for one in self._columns if one.field == field and one.text != unless):
            choice = self._choices.get(column.positions[0]) if column.positions else None
            is_checked = field in (v.ASSET_TYPE, v.RESOURCE_TYPE) and not column.is_stated
            if (not choice or choice.field == field) and not (is_checked and self._objection(column, v.Meaning(field))):
                return True
        return False

    def _choose_constants(self, known: KnownNames) -> None:
        if self._has(v.RESOURCE_TYPE) or not any(map(self._has, (v.NAME, v.FULL_NAME, v.COLUMN))):
            return
        is_dictionary = self._has(v.COLUMN)
        domains: Collection[str] = [self._title]
        if self._has(v.DOMAIN):
            [given, *_] = (column for column in self._columns if column.field == v.DOMAIN)
            domains = [given.text] if given.position is None else self._cells[given.position]
        elif any(map(self._has, (v.DOMAIN_ID, v.ID))):
            domains = ()
        else:
            self.constants[v.DOMAIN] = self._title
        # With a type, a row would also change the type of a domain that exists.
        if domains and not any(domain in known.domains for domain in domains):
            kind = "Physical Data Dictionary" if is_dictionary else "Glossary"
            wanted = {v.COMMUNITY: "Imports", v.DOMAIN_TYPE: kind}
            self.constants |= {field: value for field, value in wanted.items() if not self._has(field)}
        if domains and not is_dictionary and not self._has(v.ASSET_TYPE):
            self.constants[v.ASSET_TYPE] = "Business Term"


def _first_matching(columns: list[TableColumn], words: str) -> TableColumn | None:
    return next((one for one in columns if re.fullmatch(words, re.sub(r"[.*]", "", v.fold(one.name[:200])))), None)


def _may_repeat(column: TableColumn) -> bool:
    return column.field in (v.TAGS, v.DESCRIPTION)


def is_self_explanatory(rows: Rows) -> bool:
    """Whether the headers and options say what every column is, and where and what each row's asset is."""
    columns = columns_of(rows.header, rows.vocabulary, rows.options, rows.ignored)
    new = set(map(v.fold, rows.options.new_attributes))
    if any(not column.meaning and v.fold(column.name.rstrip("* ")) not in new for column in columns):
        return False
    fields = {column.field: column.position for column in columns}
    if (position := fields.get(v.ID)) is not None:  # other people's files have ids of their own
        ids = [
            cells[position] for row, cells, _ in rows.sample if row > (rows.header.row or 0) and position < len(cells)
        ]
        return all(UUID.fullmatch(id) for id in ids if id)
    if fields.keys() & {v.RESOURCE_TYPE, v.ENTITY, v.COMPLEX_TYPE}:
        return True
    if not fields.keys() & {v.NAME, v.FULL_NAME, v.COLUMN}:  # the legs of complex relations, if anything
        return any(column.meaning and rows.vocabulary.legs(column.meaning.relation or "") for column in columns)
    return bool(fields.keys() & {v.DOMAIN, v.DOMAIN_ID} and fields.keys() & {v.ASSET_TYPE, v.COLUMN})
