"""Taking a tenant's model into the catalog's. Entries that the tenant lacks stay."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.model import Model
from importer.store import tracking
from importer.store.store import Store
from importer.tenant.remote.model import TenantModel

_NAMED_BY_ROLE = (sections.RELATION_TYPES, sections.LEG_TYPES)
"""Their entries may share a name."""


class ModelMerge:
    def __init__(self, store: Store, ours: Model, theirs: TenantModel, new_pks: Iterator[int]) -> None:
        self._store, self._ours, self._theirs, self._new_pks = store, ours, theirs, new_pks
        self._pks = {0: 0}
        """Our `pk` for each of theirs."""

    def entries(self) -> dict[int, Entry]:
        """The whole model as it is to be, by `pk`."""
        for section in NOUNS:
            self._match(section)
        entries = self._ours.entries | {self._pks[pk]: self._merged(one) for pk, one in self._theirs.entries.items()}
        on_tenant = set(self._pks.values()) - {0}
        _drop_taken_public_ids(entries, on_tenant)
        _rename_namesakes(entries, on_tenant)
        return entries

    def _match(self, section: str) -> None:
        """By id, then public id, then name."""
        ours, entries = self._ours, self._theirs.section(section)
        by_id = {entry.pk: same.pk for entry in entries for same in ours.spelled(section, "id", entry.id)}
        # The catalog finds these three by their ids, so they must keep them.
        taken = {*by_id.values(), ours.root_asset_type, ours.default_status, ours.obsolete_status}
        for entry in entries:
            candidates = (one.pk for one in self._lookalikes(entry) if one.pk not in taken)
            self._pks[entry.pk] = by_id.get(entry.pk) or next(candidates, 0) or next(self._new_pks)
            taken.add(self._pks[entry.pk])

    def _lookalikes(self, theirs: Entry) -> Iterator[Entry]:
        """Our entries that may be this one under another id.

        One that the tenant has had under our id is not: it was deleted there, and its values must not pass to this one.
        """
        same_public_id = self._ours.spelled(theirs.section, "public", theirs.public_id or "")
        namesakes = [one for one in self._ours.spelled(theirs.section, "name", theirs.name) if self._fits(one, theirs)]
        return (one for one in [*same_public_id, *namesakes] if not tracking.is_in_a_base(self._store, one.id))

    def _fits(self, ours: Entry, theirs: Entry) -> bool:
        """A role alone names no relation type and no leg."""
        if ours.section == sections.RELATION_TYPES:
            has_same_ends = (ours.source, ours.target) == (self._pks[theirs.source], self._pks[theirs.target])
            return has_same_ends and ours.corole in (None, theirs.corole)
        return ours.section != sections.LEG_TYPES or ours.parent == self._pks[theirs.parent]

    def _merged(self, theirs: Entry) -> Entry:
        pks, pk = self._pks, self._pks[theirs.pk]
        if pk in self._ours.entries and theirs.pk in self._theirs.unlisted:
            return replace(self._ours[pk], id=theirs.id)
        old = self._ours.entries.get(pk, theirs)
        any_asset = self._ours.root_asset_type if theirs.section == sections.RELATION_TYPES else 0
        return replace(
            old,
            pk=pk,
            id=theirs.id,
            name=old.name if theirs.name == theirs.id else theirs.name,
            public_id=theirs.public_id or old.public_id,
            description=theirs.description or old.description,
            parent=pks[theirs.parent],
            kind=theirs.kind,
            string_type=theirs.string_type,
            is_integer=theirs.is_integer,
            allowed_values=theirs.allowed_values,
            source=pks[theirs.source] or any_asset,
            corole=theirs.corole,
            target=pks[theirs.target] or any_asset,
            min=theirs.min,
            max=theirs.max,
        )


def _drop_taken_public_ids(entries: dict[int, Entry], on_tenant: set[int]) -> None:
    taken = {(entries[pk].section, entries[pk].public_id) for pk in on_tenant}
    for pk in entries.keys() - on_tenant:
        if (entries[pk].section, entries[pk].public_id) in taken:
            entries[pk] = replace(entries[pk], public_id=None)


def _rename_namesakes(entries: dict[int, Entry], on_tenant: set[int]) -> None:
    """Exports and tables go by name, so entries that share one get their id after it.

    If just one of them is the tenant's, that keeps the name. If several are, each has it as a former name, so a file
    that uses it is told that it is ambiguous.
    """
    by_name = defaultdict[tuple[str, str], list[Entry]](list)
    for entry in entries.values():
        if entry.section not in _NAMED_BY_ROLE:
            by_name[entry.section, entry.name].append(entry)
    for namesakes in (group for group in by_name.values() if len(group) > 1):
        theirs = [entry.pk for entry in namesakes if entry.pk in on_tenant]
        for entry in namesakes:
            if theirs != [entry.pk]:
                former = sorted({*entry.former_names, entry.name}) if entry.pk in theirs else entry.former_names
                entries[entry.pk] = replace(entry, name=f"{entry.name} ({entry.id})", former_names=former)
