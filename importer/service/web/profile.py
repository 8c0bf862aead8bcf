"""A resource's containers, attributes and responsibilities, as its page shows them."""

from typing import NamedTuple

from importer.model import facts
from importer.model.model import Model
from importer.paging import alphabetical
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.values import ResourceView

_MOST_ANCESTORS = 6


class Attribute(NamedTuple):
    name: str
    values: list[str]
    is_rich: bool = False


def ancestors(snapshot: Snapshot, resource: ResourceView) -> list[ResourceView]:
    """The nearest few, outermost first."""
    found: list[ResourceView] = []
    while resource.parent and len(found) < _MOST_ANCESTORS and (parent := snapshot.resources.get(resource.parent.id)):
        found.insert(0, resource := parent)
    return found


def attributes(model: Model, stored: facts.Facts) -> list[Attribute]:
    """The description first."""
    found = [Attribute("Description", stored[facts.DESCRIPTION], True)] if facts.DESCRIPTION in stored else []
    for key, values in stored.items():
        if key[0] == facts.ATTRIBUTE:
            entry = model[facts.entry_of(key)]
            found.append(Attribute(entry.name, values, entry.string_type == "RICH_TEXT"))
    return sorted(found, key=lambda one: (one.name not in ("Definition", "Description"), alphabetical(one.name)))


def responsibilities(model: Model, stored: facts.Facts) -> list[Attribute]:
    roles = (
        Attribute(model[facts.entry_of(key)].name, sorted((model[int(pk)].name for pk in owners), key=alphabetical))
        for key, owners in stored.items()
        if key[0] == facts.OWNERS
    )
    return sorted(roles, key=lambda role: alphabetical(role.name))
