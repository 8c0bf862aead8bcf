"""A tenant's operating model."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.listings import ATTRIBUTE_KINDS
from importer.model.model import Model
from importer.spool import chunked
from importer.tenant.remote import answers
from importer.tenant.remote.api import Api, Query

SECTIONS = [section for section in NOUNS if section != sections.LEG_TYPES]
"""Each is also the path of its list. Legs come with their complex relation types."""
IDS_IN_A_QUERY = 50
_OF_OWNERS = (sections.USERS, sections.USER_GROUPS, sections.ROLES)

# Without these, the lists leave out entries that resources can refer to.
_COMPLETE: dict[str, dict[str, Any]] = {
    sections.ASSET_TYPES: {"excludeMeta": False},
    sections.DOMAIN_TYPES: {"excludeMeta": False},
    sections.USERS: {"includeDisabled": True},
    sections.USER_GROUPS: {"includeEveryone": True},
}


class TenantModel(Model):
    """Its entries have keys of their own. They may share names, and are found by id."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        super().__init__(entries)
        self._pks = count(max(self.entries, default=0) + 1)
        self.unlisted: set[int] = set()
        """The entries that only a reference has shown, so that little more than their id is known."""

    def entry_for(self, section: str, reference: answers.Reference) -> Entry:
        """The entry that an answer refers to. One that no list has shown is made from the reference."""
        for entry in self.spelled(section, "id", reference.id):
            return entry
        entry = Entry(next(self._pks), section, reference.id, reference.name or reference.id)
        if section == sections.ATTRIBUTE_TYPES:
            entry.kind = _attribute_kind(reference.resource_discriminator, reference.resource_type)
        self.add(entry)
        self.unlisted.add(entry.pk)
        return entry

    def is_leg(self, relation_type: str) -> bool:
        """Collibra keeps a leg as a relation, and may list it among them."""
        return bool(self.spelled(sections.LEG_TYPES, "id", relation_type))

    def leg_of(self, type: Entry, leg: answers.Leg) -> Entry | None:
        """An answer does not give a leg's type, only its role, corole and asset type."""
        found = [one for one in self.spelled(sections.LEG_TYPES, "name", leg.role or "") if one.parent == type.pk]
        if len(found) > 1:
            found = [one for one in found if one.corole == leg.co_role] or found
        if len(found) > 1 and leg.asset_type:
            found = [one for one in found if one.target and self[one.target].id == leg.asset_type.id]
        return found[0] if len(found) == 1 else None

    def add_listed(self, listed: dict[str, list[answers.Entry]]) -> None:
        """`listed` has the answers by section. All are added first, since they refer to each other."""
        legs = {
            leg.relation_type_id
            for type in listed.get(sections.COMPLEX_RELATION_TYPES, ())
            for leg in type.leg_types or ()
        }
        entries = [
            (self.entry_for(section, answers.Reference(id=one.id, name=one.user_name or one.role or one.name)), one)
            for section, found in listed.items()
            for one in found
            if section != sections.RELATION_TYPES or one.id not in legs
        ]
        for entry, answer in entries:
            self._describe(entry, answer)

    def _describe(self, entry: Entry, answer: answers.Entry) -> None:
        self.unlisted.discard(entry.pk)
        entry.public_id, entry.corole = answer.public_id or None, answer.co_role or None
        entry.description = answer.description or None
        entry.parent = self._pk_of(entry.section, answer.parent)
        entry.source = self._pk_of(sections.ASSET_TYPES, answer.source_type)
        entry.target = self._pk_of(sections.ASSET_TYPES, answer.target_type)
        if entry.section == sections.ATTRIBUTE_TYPES:
            entry.kind = _attribute_kind(
                answer.attribute_type_discriminator, answer.resource_discriminator, answer.resource_type
            )
            entry.string_type, entry.is_integer = answer.string_type, answer.is_integer
            entry.allowed_values = answer.allowed_values or None
        for leg in answer.leg_types or ():
            leg_type = self.entry_for(sections.LEG_TYPES, answers.Reference(id=leg.relation_type_id, name=leg.role))
            self.unlisted.discard(leg_type.pk)
            leg_type.parent, leg_type.corole = entry.pk, leg.co_role or None
            leg_type.target = self._pk_of(sections.ASSET_TYPES, leg.asset_type)
            leg_type.min, leg_type.max = leg.minimum_occurrences or 0, leg.maximum_occurrences or None

    def _pk_of(self, section: str, reference: answers.Reference | None) -> int:
        return self.entry_for(section, reference).pk if reference else 0


def _attribute_kind(*resource_types: str | None) -> str | None:
    """By the first that names a kind of ours. An attribute type without one takes any text."""
    return next((kind for name in resource_types if (kind := ATTRIBUTE_KINDS.get(name or ""))), None)


def read_model(
    api: Api,
    wanted: Collection[str] = SECTIONS,
    users: Collection[str] | None = None,
    on_forbidden: Callable[[str], object] | None = None,
) -> TenantModel:
    """The `wanted` sections. Users can be many, so they may be narrowed to some ids.

    With `on_forbidden`, a 403 for users, groups or roles is no error: it is called with that section.
    """
    listed: dict[str, list[answers.Entry]] = {section: [] for section in SECTIONS if section in wanted}

    def queries(section: str) -> Iterator[Query[answers.Entry]]:
        narrowed = chunked(users, IDS_IN_A_QUERY) if section == sections.USERS and users is not None else [[]]
        on_status: dict[int, Callable[[], object]] = {}
        if on_forbidden and section in _OF_OWNERS:
            on_status[403] = partial(on_forbidden, section)
        for ids in narrowed:
            parameters = _COMPLETE.get(section, {}) | ({"userId": ids} if ids else {})
            yield Query(f"/{section}", answers.Entry, listed[section].extend, parameters, on_status=on_status)

    api.read(query for section in listed for query in queries(section))
    model = TenantModel()
    model.add_listed(listed)
    return model
