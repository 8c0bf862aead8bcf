"""The operating model in memory: finding entries as files spell them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple, Self

import msgspec

from importer.model.entry import ASSET_TYPES, LEG_TYPES, NOUNS, RELATION_TYPES, STATUSES, Entry
from importer.report.hint import Hint
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote
from importer.store.rows import ModelEntry

PUBLIC_ID = "PUBLIC_ID:"
UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_Spellings = defaultdict[tuple[str, str], list[Entry]]


class Match(NamedTuple):
    entry: Entry
    exact: bool = True
    """False when only the letter case was off."""


class UnknownEntry(Fault):
    def __init__(self, section: str, key: str, candidates: Iterable[str]) -> None:
        advice = "" if UUID.fullmatch(key) else did_you_mean(key.removeprefix(PUBLIC_ID), set(candidates))
        hint = None if advice else Hint("load-model", "`importer model load` adds custom ones")
        super().__init__("not-found", f"no {NOUNS[section]} {quote(key)}{advice}", cause=f"{section} {key}", hint=hint)


class Model:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = {entry.pk: entry for entry in entries}
        self._spellings: dict[str, _Spellings] = {}
        """By section, once it has been searched: most jobs name few of them."""
        self._ancestries: dict[int, frozenset[int]] = {}

    @classmethod
    def from_rows(cls, rows: Iterable[ModelEntry]) -> Self:
        decode = msgspec.json.Decoder(Entry).decode
        return cls(decode(row.definition) for row in rows)

    def __getitem__(self, pk: int) -> Entry:
        return self.entries[pk]

    def add(self, entry: Entry) -> None:
        for key in self._spellings_of(entry):
            self._index(entry.section)[key].append(entry)
        self.entries[entry.pk] = entry

    def discard(self, entry: Entry) -> None:
        """Take an entry out, to `add` its new version."""
        for key in self._spellings_of(entry):
            self._index(entry.section)[key].remove(entry)
        self._ancestries.clear()

    def _index(self, section: str) -> _Spellings:
        if section not in self._spellings:
            index: _Spellings = defaultdict(list)
            for entry in self.section(section):
                for key in self._spellings_of(entry):
                    index[key].append(entry)
            self._spellings[section] = index
        return self._spellings[section]

    @staticmethod
    def _spellings_of(entry: Entry) -> list[tuple[str, str]]:
        spellings = [("id", entry.id), ("name", entry.name), ("folded", entry.name.casefold())]
        spellings += [("former", name) for name in entry.former_names]
        return [*spellings, ("public", entry.public_id)] if entry.public_id else spellings

    def section(self, section: str) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.section == section]

    def spelled(self, section: str, form: str, spelling: str) -> list[Entry]:
        """The entries with this "id", "name", "public" id, "former" name or case-"folded" name."""
        return self._index(section).get((form, spelling), [])

    def rivals(self, entry: Entry) -> dict[str, Entry]:
        """Other entries that its "id", "name" or "public" id would find too. A relation type has four names."""
        spellings = {"id": entry.id, "name": entry.name, "public": entry.public_id or ""}
        ends = attrgetter("source", "corole", "target")
        return {
            form: other
            for form, spelling in spellings.items()
            for other in self.spelled(entry.section, form, spelling)
            if other.pk != entry.pk and (form != "name" or ends(other) == ends(entry))
        }

    def find(self, section: str, key: str, parent: int = 0) -> Match:
        """The one entry that a name, UUID or public id means; of legs, the one under `parent` if given."""
        if key.startswith(PUBLIC_ID):
            forms = [("public", key.removeprefix(PUBLIC_ID))]
        elif section == RELATION_TYPES:  # a role alone does not name one
            forms = [("id", key.lower()), ("public", key)]
        else:
            forms = [("name", key), ("id", key.lower()), ("former", key), ("public", key), ("folded", key.casefold())]
        for form, spelling in forms:
            if found := [e for e in self.spelled(section, form, spelling) if not parent or e.parent == parent]:
                return Match(self._only(section, key, found), form != "folded")
        if section == RELATION_TYPES and (with_role := self.spelled(section, "folded", key.casefold())):
            keys = listing((quote(self.relation_key(entry)) for entry in with_role), "or", most=4)
            raise Fault("ambiguous", f"a role alone does not name a relation type; write {keys}", cause=key)
        others = [entry for entry in self.section(section) if not parent or entry.parent == parent]
        if key.startswith(PUBLIC_ID) or (section == RELATION_TYPES and ":" not in key):
            raise UnknownEntry(section, key, (entry.public_id for entry in others if entry.public_id))
        raise UnknownEntry(section, key, map(self.label, others))

    def get(self, section: str, key: str) -> Entry | None:
        """As `find`, with None for no entry or several. Not even an `AssumingModel` assumes one here."""
        with suppress(Fault):
            return Model.find(self, section, key).entry
        return None

    def find_relation_type(self, key: str) -> Match:
        """As `find`, and also by `source type:role:corole:target type`."""
        parts = key.split(":")
        if len(parts) != 4:
            return self.find(RELATION_TYPES, key)
        candidates = self.spelled(RELATION_TYPES, "folded", parts[1].casefold())
        for exact, normal in ((True, str), (False, str.casefold)):
            found = [
                entry
                for entry in candidates
                if all(
                    # Some built-in types have no known corole; any fits them.
                    not names or normal(part) in map(normal, names)
                    for part, names in zip(parts, self._names_in_key(entry), strict=True)
                )
            ]
            if found:
                return Match(self._only(RELATION_TYPES, key, [e for e in found if e.corole] or found), exact)
        raise UnknownEntry(RELATION_TYPES, key, map(self.label, self.section(RELATION_TYPES)))

    def _names_in_key(self, entry: Entry) -> list[list[str]]:
        source, target = ([self[pk].name, *self[pk].former_names] for pk in (entry.source, entry.target))
        return [source, [entry.name], [entry.corole] if entry.corole else [], target]

    def _only(self, section: str, key: str, found: list[Entry]) -> Entry:
        if len(found) > 1:
            labels = listing(f"{quote(self.label(entry))} ({entry.id})" for entry in found)
            raise Fault("ambiguous", f"{NOUNS[section]} {quote(key)} matches {labels}", cause=f"{section} {key}")
        return found[0]

    def label(self, entry: Entry) -> str:
        """An entry's name; for a relation type, its four names."""
        if entry.section != RELATION_TYPES:
            return entry.name
        return f"{self[entry.source].name}:{entry.name}:{entry.corole or ''}:{self[entry.target].name}"

    def relation_key(self, entry: Entry) -> str:
        """The most readable key that finds this relation type or leg again."""
        label = self.label(entry)
        with suppress(Fault):
            if entry.section == RELATION_TYPES and entry.corole and self.find_relation_type(label).entry is entry:
                return label
        return PUBLIC_ID + entry.public_id if entry.public_id and entry.section != LEG_TYPES else entry.id

    def with_subtypes(self, asset_types: Iterable[int]) -> set[int]:
        found, entries = set(asset_types), self.section(ASSET_TYPES)
        while more := {entry.pk for entry in entries if entry.parent in found} - found:
            found |= more
        return found

    def legs(self, complex_relation_type: int) -> list[Entry]:
        return [leg for leg in self.section(LEG_TYPES) if leg.parent == complex_relation_type]

    def fits(self, asset_type: int, end: int) -> bool:
        """Whether an asset may stand at an end that takes the type `end`. A type that is unknown fits."""
        if asset_type not in self._ancestries:
            self._ancestries[asset_type] = self._ancestry(asset_type)
        ancestry = self._ancestries[asset_type]
        return not ancestry or not end or end in ancestry

    def _ancestry(self, pk: int) -> frozenset[int]:
        """A type and its supertypes; empty if they do not lead up to the root, and so are not all known."""
        ancestry = []
        while pk and pk not in ancestry:
            ancestry.append(pk)
            pk = self[pk].parent
        return frozenset(ancestry) if ancestry and ancestry[-1] == self.root_asset_type else frozenset()

    @property
    def root_asset_type(self) -> int:
        return self.spelled(ASSET_TYPES, "id", "00000000-0000-0000-0000-000000031000")[0].pk

    @property
    def default_status(self) -> int:
        """Candidate, whatever a loaded model calls it."""
        return self.spelled(STATUSES, "id", "00000000-0000-0000-0000-000000005008")[0].pk

    @property
    def obsolete_status(self) -> int:
        return self.spelled(STATUSES, "id", "00000000-0000-0000-0000-000000005011")[0].pk
