"""The words for a reference that found nothing, with the nearest names."""

from importer.commands.reference import Ref, describe
from importer.kinds import COMMUNITY, CONTAINER_KIND, noun
from importer.report.wording import did_you_mean, listing, quote
from importer.store import queries
from importer.store.rows import Resource, name_key
from importer.store.store import Store

_MOST_CANDIDATES = 200_000
# Names that one job may compare in all, so that a file in which every command fails is not quadratic.
_BUDGET = 3_000_000
_COST_OF_A_QUERY = 500


class Suggester:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._budget = _BUDGET
        self._last: tuple[object, list[str]] = (None, [])

    def not_found(self, kind: int | None, ref: Ref, scope: int | None) -> str:
        return f"no {describe(kind, ref)}{self._advice(kind, ref, scope) if self._budget > 0 else ''}"

    def _advice(self, kind: int | None, ref: Ref, scope: int | None) -> str:
        self._budget -= _COST_OF_A_QUERY
        if ref.pair and not ref.id:
            entity, system = ref.pair
            if self._last[0] != system:
                self._last = (system, queries.entities(self._store, system, _MOST_CANDIDATES))
            if entity in self._last[1]:
                return ": its resource has been deleted"
            return self._nearest(entity)
        if ref.id or kind is None or not ref.name:
            return ""
        if self._last[0] != (kind, scope):
            self._last = ((kind, scope), queries.names(self._store, kind, scope or None, _MOST_CANDIDATES))
        return self._nearest(ref.name) or self._elsewhere(kind, ref.name)

    def _nearest(self, word: str) -> str:
        self._budget -= len(self._last[1])
        return did_you_mean(word, self._last[1])

    def _elsewhere(self, kind: int, name: str) -> str:
        if kind == COMMUNITY:
            return ""
        rows = self._store.pluck(Resource, "name_key", [name_key(name)], "kind parent")
        self._budget -= len(rows)
        homes = self._store.get(Resource, [parent for found, parent in rows if found == kind])
        names = sorted(quote(home.name) for home in homes.values())
        return f"; there is one in {noun(CONTAINER_KIND[kind])} {listing(names, most=3)}" if names else ""
