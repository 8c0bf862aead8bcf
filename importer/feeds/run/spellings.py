"""Which asset a name means, among names that are the same but for their letter case."""

from collections.abc import Callable
from typing import NamedTuple

from pyroaring import BitMap64


class Entity(NamedTuple):
    """What the feed states in this run."""

    name: str
    id: str
    asset: int
    """The one that it is mapped to, or 0."""


class Known(NamedTuple):
    """An asset, as the sync with the highest precedence names it."""

    name: str
    asset: int
    precedence: int


class Spellings:
    """The exact spelling wins. Failing that, two names match only if neither has a rival."""

    def __init__(self, precedence: int, mapped: BitMap64, was_shared: Callable[[int], bool]) -> None:
        """`mapped` are the assets that the feed's entities have already."""
        self._precedence, self._taken, self._was_shared = precedence, mapped.copy(), was_shared
        self._settled: dict[tuple[int, str], str] = {}
        """By domain and name, the others' spelling of each of our names that had a rival."""
        self.ambiguous: list[tuple[list[str], list[str]]] = []
        """Our names and theirs."""

    def match(self, domain: int, ours: list[Entity], theirs: dict[int, Known]) -> list[tuple[Entity, int]]:
        """The entities that are to have another asset. Ask about a table before its columns."""
        matches: dict[Entity, Known] = {}
        for entity in ours:
            current = theirs.get(entity.asset)
            if not (current and current.name == entity.name and current.precedence > self._precedence):
                exact = [one for one in self._options(domain, entity, theirs) if one.name == entity.name]
                if exact:
                    matches[entity] = best = max(exact, key=lambda one: one.precedence)
                    self._taken.add(best.asset)
        matches |= self._ignoring_case(domain, [entity for entity in ours if entity not in matches], theirs)
        for entity in ours:
            known = matches.get(entity) or theirs.get(entity.asset)
            if len(ours) > 1 or len(theirs) > bool(known):
                self._settled[domain, entity.name] = (known or entity).name
        return [(entity, known.asset) for entity, known in matches.items()]

    def _ignoring_case(self, domain: int, ours: list[Entity], theirs: dict[int, Known]) -> dict[Entity, Known]:
        seekers = {
            entity: options
            for entity in ours
            if (options := self._options(domain, entity, theirs))
            # If orders is dropped, what was said about it must not pass to "Orders".
            and not (entity.asset and self._was_shared(entity.asset))
        }
        wanted = [one for options in seekers.values() for one in options]
        matches = {entity: one for entity, (one, *more) in seekers.items() if not more and wanted.count(one) == 1}
        self._taken.update(one.asset for one in matches.values())
        if unclear := seekers.keys() - matches.keys():
            names = {one.name for entity in unclear for one in seekers[entity]}
            self.ambiguous.append((sorted(entity.name for entity in unclear), sorted(names)))
        return matches

    def _options(self, domain: int, entity: Entity, theirs: dict[int, Known]) -> list[Known]:
        """An entity that has an asset leaves it only for one that a sync of higher precedence lists."""
        options = [
            one
            for one in theirs.values()
            if one.asset not in self._taken and (not entity.asset or one.precedence > self._precedence)
        ]
        # A column of orders is no column of "Orders".
        parent = entity.name if options and self._settled else ""
        while parent := parent.rpartition(".")[0]:
            if spelling := self._settled.get((domain, parent)):
                return [one for one in options if one.name.startswith(f"{spelling}.")]
        return options
