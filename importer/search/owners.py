"""Who answers for an asset. As in Collibra, a role on a community or a domain holds for all that is within it."""

from collections.abc import Collection
from functools import cached_property

from importer.model import facts
from importer.model.entry import ATTRIBUTE_TYPES
from importer.model.model import Model
from importer.paging import alphabetical
from importer.search.descriptions import attribute_key
from importer.store import lookups
from importer.store.store import Store

_OWNER_IN_SOURCE = "00000000-0000-0000-0000-200000000001"


class Owners:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self.source_key = next(map(attribute_key, model.spelled(ATTRIBUTE_TYPES, "id", _OWNER_IN_SOURCE)), "")
        """The attribute in which a source names owners who need not be users."""

    def domains_of(self, owners: Collection[int] | None) -> list[int]:
        """The containers whose assets inherit one of these users and groups; with None, anyone."""
        return [pk for pk, held in self._inherited.items() if held and (owners is None or not held.isdisjoint(owners))]

    def names(self, domain: int, stored: facts.Facts) -> list[str]:
        """Of an asset's owners."""
        users = (self._model[pk].name for pk in _holders(stored) | self._inherited.get(domain, set()))
        return sorted({*users, *stored.get(self.source_key, ())}, key=lambda name: (alphabetical(name), name))

    @cached_property
    def _inherited(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {}
        for row in lookups.containers(self._store):
            found[row.pk] = _holders(facts.decode(row.facts)) | found.get(row.parent, set())
        return found


def _holders(stored: facts.Facts) -> set[int]:
    return {int(pk) for key, values in stored.items() if key[0] == facts.OWNERS for pk in values}
