"""The message for a reference that found nothing, with the nearest names as suggestions."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from importer.commands.reference import Ref, describe
from importer.kinds import COMMUNITY, CONTAINER_KIND, noun
from importer.report.problem import Problem
from importer.report.wording import listing, nearest, quote, suggesting
from importer.store import queries
from importer.store.rows import Resource, name_key
from importer.store.store import Store

# Budgets for one job, so that a file in which every command fails is not quadratic.
_NAMES_KEPT = 300_000
_NAMES_COMPARED = 2_000_000
_NEIGHBOURS = 4


class _Names:
    def __init__(self, names: list[str]) -> None:
        self.forwards = sorted(names)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(self.forwards, key=_reversed)

    def near(self, word: str) -> set[str]:
        """The word's neighbours, sorted forwards and backwards. A name with one typo is near in one of the orders."""
        places = (
            (self.forwards, bisect_left(self.forwards, word)),
            (self._backwards, bisect_left(self._backwards, _reversed(word), key=_reversed)),
        )
        return {name for names, at in places for name in names[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]}

    def __contains__(self, word: str) -> bool:
        at = bisect_left(self.forwards, word)
        return self.forwards[at : at + 1] == [word]


def _reversed(name: str) -> str:
    return name[::-1]


class Suggester:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: dict[object, _Names] = {}
        self._room, self._comparisons = _NAMES_KEPT, _NAMES_COMPARED

    def not_found(self, kind: int | None, ref: Ref, scope: int | None) -> Problem:
        near, remark = [], ""
        if ref.pair and not ref.id:
            entity, system = ref.pair
            entities = self._load(system, lambda most: queries.entities(self._store, system, most))
            if entity in entities:
                remark = ": its resource has been deleted"
            else:
                near = self._nearest(entity, entities)
        elif not ref.id and kind is not None and ref.name:
            names = self._load((kind, scope), lambda most: queries.names(self._store, kind, scope or None, most))
            near = self._nearest(ref.name, names)
            remark = "" if near else self._elsewhere(kind, ref.name)
        return Problem("not-found", f"no {describe(kind, ref)}{suggesting(near)}{remark}", suggestions=near)

    def _load(self, key: object, query: Callable[[int], list[str]]) -> _Names:
        if key not in self._names:
            self._names[key] = _Names(query(max(self._room * 2 // 3, 100)))
            self._room -= len(self._names[key].forwards)
        return self._names[key]

    def _nearest(self, word: str, names: _Names) -> list[str]:
        self._comparisons -= len(names.forwards)
        return nearest(word, names.forwards if self._comparisons > 0 else names.near(word))

    def _elsewhere(self, kind: int, name: str) -> str:
        self._comparisons -= 1000  # about what its queries cost
        if kind == COMMUNITY or self._comparisons < 0:
            return ""
        rows = self._store.pluck(Resource, "name_key", [name_key(name)], "kind parent")
        self._comparisons -= len(rows)
        homes = self._store.get(Resource, [parent for found, parent in rows if found == kind])
        names = sorted(quote(home.name) for home in homes.values())
        return f"; there is one in {noun(CONTAINER_KIND[kind])} {listing(names, most=3)}" if names else ""
