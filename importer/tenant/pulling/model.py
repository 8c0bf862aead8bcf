"""Taking a tenant's model into the catalog's. Entries that the tenant lacks stay."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.model import Model

_WITH_ROLES = (sections.RELATION_TYPES, sections.LEG_TYPES)
"""A role does not name one of these by itself."""


def merged_entries(ours: Model, theirs: Model, new_pks: Iterator[int]) -> list[Entry]:
    """The entries that are new or have changed."""
    pks = {0: 0}
    for section in NOUNS:
        pks |= _matched(ours, theirs, section, pks, new_pks)
    entries = dict(ours.entries)
    for entry in theirs.entries.values():
        pk, old = pks[entry.pk], ours.entries.get(pks[entry.pk], entry)
        source, target = pks[entry.source], pks[entry.target]
        if entry.section == sections.RELATION_TYPES:  # an end that is no asset type takes any asset
            source, target = source or ours.root_asset_type, target or ours.root_asset_type
        entries[pk] = replace(
            old,
            pk=pk,
            id=entry.id,
            name=old.name if entry.name == entry.id else entry.name,
            public_id=entry.public_id or old.public_id,
            parent=pks[entry.parent],
            kind=entry.kind,
            string_type=entry.string_type,
            is_integer=entry.is_integer,
            allowed_values=entry.allowed_values,
            source=source,
            corole=entry.corole,
            target=target,
            min=entry.min,
            max=entry.max,
        )
    _tell_apart(entries, set(pks.values()))
    return [entry for pk, entry in entries.items() if entry != ours.entries.get(pk)]


def _matched(ours: Model, theirs: Model, section: str, pks: dict[int, int], new_pks: Iterator[int]) -> dict[int, int]:
    """Our `pk` for each of theirs: by id, then public id, then name."""
    entries = theirs.section(section)
    found = {entry.pk: same.pk for entry in entries for same in ours.spelled(section, "id", entry.id)}
    # The catalog knows these three by their ids.
    taken = {*found.values(), ours.root_asset_type, ours.default_status, ours.obsolete_status}
    for entry in entries:
        if entry.pk not in found:
            namesakes = [one for one in ours.spelled(section, "name", entry.name) if _is_alike(one, entry, pks)]
            candidates = (one.pk for one in [*ours.spelled(section, "public", entry.public_id or ""), *namesakes])
            found[entry.pk] = next((pk for pk in candidates if pk not in taken), None) or next(new_pks)
            taken.add(found[entry.pk])
    return found


def _is_alike(ours: Entry, theirs: Entry, pks: dict[int, int]) -> bool:
    if ours.section == sections.RELATION_TYPES:
        has_same_ends = (ours.source, ours.target) == (pks[theirs.source], pks[theirs.target])
        return has_same_ends and ours.corole in (None, theirs.corole)
    return ours.section != sections.LEG_TYPES or ours.parent == pks[theirs.parent]


def _tell_apart(entries: dict[int, Entry], on_tenant: set[int]) -> None:
    """Exports and tables go by name, so entries that share one get their id after it.

    The tenant's own keep the bare name as a former one, and a file that uses it is told that it is ambiguous.
    """
    namesakes = defaultdict[tuple[str, str], list[Entry]](list)
    public_ids = {(entries[pk].section, entries[pk].public_id) for pk in on_tenant if pk}
    for pk, entry in entries.items():
        if pk not in on_tenant and (entry.section, entry.public_id) in public_ids:
            entry = entries[pk] = replace(entry, public_id=None)
        if entry.section not in _WITH_ROLES:
            namesakes[entry.section, entry.name].append(entry)
    for (_, name), group in namesakes.items():
        theirs = [entry.pk for entry in group if entry.pk in on_tenant]
        for entry in group if group[1:] else ():
            if theirs != [entry.pk]:
                former = sorted({*entry.former_names, name}) if entry.pk in theirs else entry.former_names
                entries[entry.pk] = replace(entry, name=f"{name} ({entry.id})", former_names=former)
