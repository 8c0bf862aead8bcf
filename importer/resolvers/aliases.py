"""Former names and legs by which a sync still finds a resource, after someone else has changed them."""

from collections import defaultdict

from importer.kinds import DOMAIN
from importer.store.rows import Resource

LegsAlias = frozenset[tuple[int, int]]
"""Leg types, each with an asset."""
Alias = tuple[str, int] | LegsAlias
"""A name and its scope, or a complex relation's legs."""


def legs_alias(legs: dict[int, set[int]]) -> LegsAlias:
    return frozenset((leg, asset) for leg, assets in legs.items() for asset in assets)


class Aliases(dict[Alias, int]):
    """Each alias with the `pk` that it means. It wins over a resource that really has that name."""

    def __init__(self) -> None:
        # These two are never cleaned, so their users check what they find.
        self._domains: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._with_leg: defaultdict[tuple[int, int], set[LegsAlias]] = defaultdict(set)

    def add(self, alias: Alias, resource: Resource) -> None:
        self[alias] = resource.pk
        if isinstance(alias, frozenset):
            for leg in alias:
                self._with_leg[leg].add(alias)
        elif resource.kind == DOMAIN:
            self._domains[alias[0]].add(alias)

    def domains_named(self, name: str) -> set[int]:
        return {self[alias] for alias in self._domains.get(name, ()) if alias in self}

    def with_legs(self, legs: LegsAlias, *, exactly: bool) -> set[int]:
        rarest = [legs] if exactly else min((self._with_leg.get(leg, set()) for leg in legs), key=len, default=set())
        return {self[alias] for alias in rarest if legs <= alias and alias in self}
