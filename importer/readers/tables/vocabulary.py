"""What a header can mean."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from importer.model import entry as sections
from importer.model.assuming import FIRST_ASSUMED_PK
from importer.model.entry import Entry
from importer.model.model import UUID, Model
from importer.report.problem import Fault
from importer.report.wording import nearest

RESOURCE_TYPE, ID, NAME, FULL_NAME, DISPLAY_NAME = "Resource Type", "Id", "Name", "Full Name", "Display Name"
ASSET_TYPE, STATUS, TAGS, ACTION = "Asset Type", "Status", "Tags", "Sync Action"
DOMAIN, DOMAIN_ID, DOMAIN_TYPE, COMMUNITY = "Domain", "Domain Id", "Domain Type", "Community"
SYSTEM, ENTITY, COMPLEX_TYPE = "External System Id", "External Entity Id", "Complex Relation Type"
DESCRIPTION, LANGUAGE = "Description", "Language"
MAPPED_ID, URL, SYNC_DATE = "Mapped Id", "External Entity Url", "Mapping Date"
STAMP = "Export Stamp"
DATABASE, SCHEMA, TABLE, COLUMN = LEVELS = "Database", "Schema", "Table", "Column"
"""The fields of a data dictionary. Each names an asset of that type."""
TABLE_DESCRIPTION = "Table Description"
DICTIONARY_FIELDS = (*LEVELS, TABLE_DESCRIPTION)
PLAIN_COPY = re.compile(r" *\(No Formatting\)$", re.IGNORECASE)

_OTHER_NAMES = {
    ID: ("Asset Id", "UUID"),
    NAME: ("Asset Name", "Term"),
    FULL_NAME: ("Asset Full Name",),
    ASSET_TYPE: ("Type",),
    TAGS: ("Tag",),
    DOMAIN: ("Domain Name",),
    COMMUNITY: ("Community Name",),
    SYSTEM: ("External System",),
    ENTITY: ("External Id",),
}
# Other people's words. They give way to an attribute type or role of the same name.
_USUAL_NAMES = {
    NAME: ("Business Term", "Term Name", "Business Term Name", "Glossary Term", "Terms"),
    "Definition": ("Business Definition", "Term Definition", "Business Term Definition", "Definitions", "Meaning"),
    DESCRIPTION: ("Business Description", "Term Description", "Column Description", "Field Description"),
    STATUS: ("Term Status",),
    "Note": ("Notes",),
    DATABASE: (DATABASE, "Database Name", "Table Catalog"),
    SCHEMA: (SCHEMA, "Schema Name", "Table Schema"),
    TABLE: (TABLE, "Table Name"),
    COLUMN: (COLUMN, "Column Name", "Field", "Field Name"),
    TABLE_DESCRIPTION: (TABLE_DESCRIPTION, "Table Comment"),
}
FIELDS = (
    *(RESOURCE_TYPE, ID, NAME, FULL_NAME, DISPLAY_NAME, ASSET_TYPE, COMPLEX_TYPE, STATUS, DOMAIN, DOMAIN_ID),
    *(DOMAIN_TYPE, COMMUNITY, DESCRIPTION, LANGUAGE, TAGS, SYSTEM, ENTITY, MAPPED_ID, URL, SYNC_DATE, ACTION),
    STAMP,
)
# Collibra's own exports also give a related asset's types, which identify nothing.
_OF_RELATED = (ID, NAME, FULL_NAME, DOMAIN, DOMAIN_ID, COMMUNITY, SYSTEM, ENTITY, ASSET_TYPE, DOMAIN_TYPE)
# As in Collibra's `Roles > Owner > User Name`. First and last names only go with another of these.
_OF_OWNER = {
    "username": ("user", "userName"),
    "userid": ("user", "id"),
    "groupname": ("userGroup", "name"),
    "groupid": ("userGroup", "id"),
    "firstname": (),
    "lastname": (),
}
_RELATION = re.compile(r"(?:\[([^][]+)\])?([^][]+)(?:\[([^][]+)\])?")
_LONGEST_HEADER = 1000


def fold(header: str) -> str:
    """The form in which headers are compared: without letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\u200b\ufeff-]+", "", header).casefold()


_FIELD_OF = {fold(name): field for field in FIELDS for name in (field, *_OTHER_NAMES.get(field, ()))}
_USUAL = {fold(name): meant for meant, names in _USUAL_NAMES.items() for name in names}


class RelationSide(NamedTuple):
    """A relation type as one of its ends sees it."""

    type: Entry
    outgoing: bool

    @property
    def role(self) -> str:
        return self.type.name if self.outgoing else self.type.corole or ""

    @property
    def direction(self) -> str:
        return "TARGET" if self.outgoing else "SOURCE"

    @property
    def near(self) -> int:
        return self.type.source if self.outgoing else self.type.target

    @property
    def far(self) -> int:
        return self.type.target if self.outgoing else self.type.source


@dataclass(frozen=True)
class Meaning:
    field: str | None = None
    """One of `FIELDS`: of the related asset if there is a `relation`, else of the row's own resource."""
    attribute: Entry | None = None
    role: Entry | None = None
    relation: str | None = None
    """The header's part before the ">"."""
    owner: tuple[str, ...] | None = None
    """For a role, the keys that the cell goes under, such as ("user", "id"). None: any name or id. (): unused."""


class Vocabulary:
    usual_words = frozenset(_USUAL)
    header_words = (*FIELDS, *(name for names in (*_OTHER_NAMES.values(), *_USUAL_NAMES.values()) for name in names))

    def __init__(self, model: Model) -> None:
        self.model = model
        self._named: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._sides: defaultdict[str, list[RelationSide]] = defaultdict(list)
        # Not what is only assumed: a second reading, to place problems, must come out as the first did.
        for entry in (entry for entry in model.entries.values() if entry.pk < FIRST_ASSUMED_PK):
            for name in {fold(entry.name), fold(entry.id), *map(fold, entry.former_names)}:
                self._named[entry.section, name].append(entry)
            if entry.section == sections.RELATION_TYPES:
                for side in (RelationSide(entry, True), RelationSide(entry, False))[: 1 + bool(entry.corole)]:
                    self._sides[fold(side.role)].append(side)
        self.meaning = cache(self._meaning)

    def entry(self, section: str, name: str) -> Entry | None:
        found = self._named.get((section, fold(name)), [])
        found = [entry for entry in found if entry.name == name.strip()] or found
        return found[0] if len(found) == 1 else None

    def _meaning(self, header: str) -> Meaning | None:
        if len(header) > _LONGEST_HEADER:
            return None
        field, attribute = _FIELD_OF.get(fold(header)), self.entry(sections.ATTRIBUTE_TYPES, header)
        if field in (DESCRIPTION, LANGUAGE):  # a field of a community, and an attribute of an asset
            return Meaning(field, attribute)
        if field or attribute:
            return Meaning(field) if field else Meaning(attribute=attribute)
        if role := self.entry(sections.ROLES, header):
            return Meaning(role=role)
        kind, _, name = header.partition(">")
        if fold(kind) == "attribute" and (attribute := self.entry(sections.ATTRIBUTE_TYPES, name)):
            return Meaning(attribute=attribute)
        if fold(kind) in ("role", "roles"):
            if role := self.entry(sections.ROLES, name):
                return Meaning(role=role)
            name, _, detail = name.rpartition(">")
            if fold(detail) in _OF_OWNER and (role := self.entry(sections.ROLES, name)):
                return Meaning(role=role, owner=_OF_OWNER[fold(detail)])
        relation, _, name = header.rpartition(">") if ">" in header else (header * header.endswith("]"), "", NAME)
        field = _FIELD_OF.get(fold(name))
        if field in _OF_RELATED and (self.sides(relation.strip()) or self.legs(relation.strip())):
            return Meaning(field, relation=relation.strip())
        bare = PLAIN_COPY.sub("", header).rstrip("* ")  # a star marks a column as required
        return self.meaning(bare) if bare != header else None

    def usual(self, header: str) -> Meaning | None:
        """What other tools mean by a header, such as the name by "Business Term"."""
        meant = _USUAL.get(fold(header.rstrip("* ")))
        return Meaning(meant) if meant in DICTIONARY_FIELDS else self.meaning(meant) if meant else None

    def count_known(self, cells: Iterable[str], also: Container[str] = ()) -> int:
        """Count the distinct known headers among some cells. `also` holds further known ones, folded."""
        short = (cell.strip() for cell in cells if 0 < len(cell) <= _LONGEST_HEADER)
        return len({fold(cell) for cell in short if self.meaning(cell) or fold(cell) in also})

    def is_value(self, cell: str) -> bool:
        """Whether a cell names a type or a status, as rows of data do and headers do not."""
        kinds = (sections.ASSET_TYPES, sections.DOMAIN_TYPES, sections.STATUSES)
        return not self.meaning(cell) and any(self.entry(section, cell) for section in kinds)

    def sides(self, relation: str, asset_type: str | None = None, *, narrowest: bool = True) -> list[RelationSide]:
        """What `[Column] is part of [Table]`, with or without its types, can mean for an asset of a type.

        Unless `narrowest`, also the relation types between supertypes that a closer one stands in front of.
        """
        key, _, direction = relation.rpartition(":")
        if direction in ("TARGET", "SOURCE") and (entry := self.entry(sections.RELATION_TYPES, key)):
            return [RelationSide(entry, direction == "TARGET")] if fold(key) == fold(entry.id) else []
        if not (parts := _RELATION.fullmatch(relation)):
            return []
        near, role, far = parts.groups()
        sides = self._sides.get(fold(role), [])
        for end, name in (("near", near), ("near", asset_type), ("far", far)):
            if name:
                sides = self._fitting(sides, end, name)
        for end, name in (("far", far), ("near", near or asset_type)):
            if name and narrowest:
                sides = _narrowest(self.model, sides, end)
        # A role that reads the same both ways stands once.
        return [side for side in sides if side.outgoing or RelationSide(side.type, True) not in sides]

    def _fitting(self, sides: list[RelationSide], end: str, name: str) -> list[RelationSide]:
        type = self.entry(sections.ASSET_TYPES, name)
        return [side for side in sides if type and self.model.fits(type.pk, getattr(side, end))]

    def legs(self, relation: str) -> list[Entry]:
        """What `source [Data Element]` can mean for a complex relation."""
        parts = _RELATION.fullmatch(relation.removesuffix(":TARGET"))
        if not parts or parts[1]:
            return []
        legs = self._named.get((sections.LEG_TYPES, fold(parts[2])), [])
        return [leg for leg in legs if not parts[3] or fold(parts[3]) == fold(self.model[leg.target].name)]

    def key(self, side: RelationSide) -> str:
        return f"{self.model.relation_key(side.type)}:{side.direction}"

    def label(self, side: RelationSide, *, in_full: bool = False) -> str:
        return f"[{self.model[side.near].name}] " * in_full + f"{side.role} [{self.model[side.far].name}]"

    def owners(self, name: str) -> list[Entry]:
        """The users and groups with this id or name or, failing those, with the name in other letter case."""
        for form, spelling in (("id", name.lower()), ("name", name), ("folded", name.casefold())):
            kinds = (sections.USERS, sections.USER_GROUPS)
            if found := [entry for section in kinds for entry in self.model.spelled(section, form, spelling)]:
                return found
        return []

    def owner(self, name: str) -> dict[str, dict[str, str]]:
        """A user or group as a command gives it. An unknown name passes as a user, and the command then fails."""
        match self.owners(name):
            case []:
                return {"user": {"id" if UUID.fullmatch(name) else "userName": name}}
            case [entry]:
                return {"user" if entry.section == sections.USERS else "userGroup": {"id": entry.id}}
        raise Fault("ambiguous", "several users or groups have this name; give the id", cause=f"owner {name}")

    def nearest_headers(self, header: str) -> list[str]:
        """What to suggest in place of an unknown header."""
        relation, arrow, _ = header.rpartition(">")
        if arrow and self.sides(relation.strip()):
            return nearest(header, [f"{relation.strip()} > {name}" for name in _OF_RELATED])
        if arrow or "[" in header:
            labels = {self.label(side) for sides in self._sides.values() for side in sides}
            return nearest(relation.strip() or header, labels)
        return nearest(header, self.one_typo_from(header) or self.plain_headers())

    def one_typo_from(self, header: str) -> list[str]:
        """The known headers that differ from this one by one letter, or by two that are swapped."""
        from rapidfuzz.distance import OSA

        known = {*self.plain_headers(), *self.header_words}
        relation, arrow, field = header.rpartition(">") if ">" in header else (header, "", "")
        if (parts := _RELATION.fullmatch(relation.strip())) and parts[3]:
            role, far = parts[2].strip(), parts[3]
            known = {header.replace(role, side.role, 1) for sides in self._sides.values() for side in sides}
            known |= {header.replace(f"[{far}]", f"[{one.name}]") for one in self.model.section(sections.ASSET_TYPES)}
            known |= {f"{relation}{arrow} {name}" for name in _OF_RELATED if field}
        typed = fold(header.rstrip("* "))
        return sorted(name for name in known if OSA.distance(typed, fold(name), score_cutoff=1) == 1)

    def plain_headers(self) -> set[str]:
        named = self.model.section(sections.ATTRIBUTE_TYPES) + self.model.section(sections.ROLES)
        return {*FIELDS, *(entry.name for entry in named)}


def _narrowest(model: Model, sides: list[RelationSide], end: str) -> list[RelationSide]:
    """The sides whose asset type at this end is no supertype of another's."""
    types = {getattr(side, end) for side in sides}
    wider = {wide for wide in types for narrow in types if narrow != wide and model.fits(narrow, wide)}
    return [side for side in sides if getattr(side, end) not in wider] or sides
