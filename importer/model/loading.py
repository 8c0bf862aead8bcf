"""Merging a model file into a model."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from importer.errors import InputError
from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry, is_provisional, stable_id
from importer.model.model import Model
from importer.report.problem import Fault, Problem, pointer
from importer.report.wording import quote

Document = dict[str, list[dict[str, Any]]]

_PLAIN_FIELDS = {
    "publicId": "public_id",
    "formerNames": "former_names",
    "description": "description",
    "settings": "settings",
    "kind": "kind",
    "stringType": "string_type",
    "isInteger": "is_integer",
    "allowedValues": "allowed_values",
    "corole": "corole",
    "min": "min",
    "max": "max",
    "attributeTypes": "attribute_types",
}


def merge(model: Model, document: Document, pks: Iterator[int]) -> list[Entry]:
    """Add and update entries, never removing one, and return those that changed."""
    before = dict(model.entries)
    merger = _Merger(model, pks)
    for section in NOUNS:
        merger.section(section, document.get(section, []), pointer(section))
    if merger.problems:
        raise InputError(*merger.problems)
    return [entry for pk, entry in model.entries.items() if entry != before.get(pk)]


class _Merger:
    def __init__(self, model: Model, pks: Iterator[int]) -> None:
        self.model = model
        self.pks = pks
        self.problems: list[Problem] = []

    def section(self, section: str, items: list[dict[str, Any]], path: str, owner: int = 0) -> None:
        merged = []
        # Entries known by id go first, since renaming one may free its name for another.
        for index, item in sorted(enumerate(items), key=lambda pair: not self._by_id(section, pair[1])):
            try:
                merged.append((self._merge(section, item, owner), item, path + pointer(index)))
            except Fault as fault:
                self.problems.append(fault.problem(path=path + pointer(index)))
        for pk, item, here in merged:
            try:
                self._link(self.model[pk], item)
            except Fault as fault:
                self.problems.append(fault.problem(path=here))
            if "legs" in item:
                self.section(sections.LEG_TYPES, item["legs"], here + "/legs", pk)

    def _by_id(self, section: str, item: dict[str, Any]) -> list[Entry]:
        return self.model.spelled(section, "id", _id_of(item) or "")

    def _merge(self, section: str, item: dict[str, Any], owner: int) -> int:
        fields = {field: item[key] for key, field in _PLAIN_FIELDS.items() if key in item}
        fields["name"] = item.get("role") or item["name"]
        for key, field in (("source", "source"), ("target", "target"), ("assetType", "target")):
            if key in item:
                fields[field] = self._reference(sections.ASSET_TYPES, item, key)
        id = _id_of(item)
        known = next(iter(self._by_id(section, item)), None) or self._namesake(section, fields, owner, id)
        if known is None:
            names = [self.model[pk].name for pk in (owner, fields.get("source"), fields.get("target")) if pk]
            id = id or stable_id(section, fields["name"], *names, *filter(None, [fields.get("corole")]))
            if self.model.spelled(section, "id", id):  # held by an entry that has been renamed since
                id = stable_id(section, id, str(len(self.model.entries)))
            entry = Entry(next(self.pks), section, id, parent=owner, **fields)
        else:
            entry = replace(known, **fields, id=id if id and is_provisional(known.id) else known.id)
        self._put(entry)
        return entry.pk

    def _namesake(self, section: str, fields: dict[str, Any], owner: int, id: str | None) -> Entry | None:
        """The entry that an item with an unknown id stands for."""
        candidates = [
            *self.model.spelled(section, "public", fields.get("public_id", "")),
            *self.model.spelled(section, "name", fields["name"]),
        ]
        for entry in candidates:
            if section == sections.LEG_TYPES and entry.parent != owner:
                continue
            if section == sections.RELATION_TYPES and not _same_relation_type(entry, fields):
                continue
            if id is None or is_provisional(id) or is_provisional(entry.id):
                return entry
            if section not in (sections.RELATION_TYPES, sections.LEG_TYPES):
                raise Fault(
                    "conflict", f"the {NOUNS[section]} {quote(entry.name)} already has the id {entry.id}", "/id"
                )
        return None

    def _link(self, entry: Entry, item: dict[str, Any]) -> None:
        """Check that names are unique, and set the supertype. Both need the whole section to be loaded."""
        unique = [("public", entry.public_id)]
        if entry.section not in (sections.RELATION_TYPES, sections.LEG_TYPES):
            unique.append(("name", entry.name))
        for form, spelling in unique:
            if spelling and len(self.model.spelled(entry.section, form, spelling)) > 1:
                raise Fault("conflict", f"another {NOUNS[entry.section]} is already called {quote(spelling)}")
        if "parent" in item:
            ancestor = parent = self._reference(entry.section, item, "parent")
            while ancestor:
                if ancestor == entry.pk:
                    raise Fault("conflict", f"{quote(entry.name)} would be its own supertype", "/parent")
                ancestor = self.model[ancestor].parent
            self._put(replace(entry, parent=parent))

    def _reference(self, section: str, item: dict[str, Any], key: str) -> int:
        try:
            return self.model.find(section, item[key]).entry.pk
        except Fault as fault:
            raise Fault(fault.code, fault.message, pointer(key), hint=fault.hint) from None

    def _put(self, entry: Entry) -> None:
        if entry.pk in self.model.entries:
            self.model.discard(self.model[entry.pk])
        self.model.add(entry)


def _id_of(item: dict[str, Any]) -> str | None:
    id: str | None = item.get("id") or item.get("relationTypeId")
    return id and id.lower()


def _same_relation_type(entry: Entry, fields: dict[str, Any]) -> bool:
    if entry.public_id and entry.public_id == fields.get("public_id"):
        return True
    coroles = {entry.corole, fields.get("corole")} - {None}
    return (entry.source, entry.target) == (fields["source"], fields["target"]) and len(coroles) < 2
