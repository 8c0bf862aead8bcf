"""A model that assumes unknown entries to exist, for checking files meant for a tenant that we cannot see."""

from decimal import Decimal
from itertools import count

from msgspec.structs import replace

from importer.model import entry as sections
from importer.model.entry import Entry, stable_id
from importer.model.model import PUBLIC_ID, UUID, Match, Model, UnknownEntry
from importer.model.values import MULTI_VALUE

FIRST_ASSUMED_PK = 1 << 48  # clear of any stored row
_KINDS: dict[type, str] = {bool: "boolean", int: "numeric", float: "numeric", Decimal: "numeric", list: MULTI_VALUE}


class AssumingModel(Model):
    def __init__(self, known: Model, *, only_people: bool = False) -> None:
        """`only_people` is for a model that is the tenant's own: users and groups come and go, and types do not."""
        super().__init__(known.entries.values())
        self.assumes_types = not only_people
        self._pks = count(FIRST_ASSUMED_PK)
        self._kinds_seen: dict[int, set[str]] = {}

    @property
    def assumed(self) -> list[Entry]:
        """The entries that were assumed. An attribute type gets the kind that its values suggest."""
        return [replace(entry, kind=self._kind(pk)) for pk, entry in self.entries.items() if pk >= FIRST_ASSUMED_PK]

    def _kind(self, pk: int) -> str | None:
        seen = self._kinds_seen.get(pk)
        if not seen:
            return None
        return MULTI_VALUE if MULTI_VALUE in seen else next(iter(seen)) if len(seen) == 1 else "string"

    def observe(self, attribute_type: Entry, value: object) -> None:
        self._kinds_seen.setdefault(attribute_type.pk, set()).add(_KINDS.get(type(value), "string"))

    def find(self, section: str, key: str, parent: int = 0) -> Match:
        try:
            return super().find(section, key, parent)
        except UnknownEntry:
            if not self.assumes_types and section not in (sections.USERS, sections.USER_GROUPS):
                raise
            if section == sections.LEG_TYPES and parent < FIRST_ASSUMED_PK and parent:
                raise  # we know all the legs of that type
            name = key.removeprefix(PUBLIC_ID)
            id = key.lower() if UUID.fullmatch(key) else stable_id(section, name, str(parent or ""))
            entry = Entry(next(self._pks), section, id, name, parent=parent)
            if key != name or (section == sections.RELATION_TYPES and id != key.lower()):
                entry.public_id = name
            if section == sections.RELATION_TYPES:
                entry.source = entry.target = self.root_asset_type
            self.add(entry)
            return Match(entry)

    def find_relation_type(self, key: str) -> Match:
        try:
            return super().find_relation_type(key)
        except UnknownEntry:
            source, role, corole, target = key.split(":")
            if not (self.assumes_types and source and role and target):
                raise
            entry = Entry(next(self._pks), sections.RELATION_TYPES, stable_id(key), role, corole=corole or None)
            entry.source, entry.target = (self.find(sections.ASSET_TYPES, end).entry.pk for end in (source, target))
            self.add(entry)
            return Match(entry)
