"""The sync's guard, for what a pull removes here and a push deletes there. Shares are of the base."""

from collections import Counter
from collections.abc import Iterator

from importer.kinds import ASSET, MAPPING, RELATION, RESOURCE_KINDS
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.sync import guard
from importer.sync.losses import ASSETS, RESOURCES, Loss
from importer.tenant import items
from importer.tenant.describing import Describer, group_of
from importer.tenant.items import Fields
from importer.tenant.working_copy import WorkingCopy

Category = tuple[int, str]
"""A kind of item, and a type's id or a value's key."""
_ALL_RESOURCES: Category = (-1, RESOURCES)
_VALUES = -2


class RemovalGuard:
    def __init__(self, copy: WorkingCopy, words: Describer) -> None:
        self._copy, self._words = copy, words
        self._lost = Counter[Category]()

    def note(self, kind: int, before: Fields, after: Fields) -> None:
        if before and after:
            self._lost.update(_values(before) - _values(after))
        elif before:
            self._lost.update(_categories(kind, before))
        elif after and kind == RELATION:  # it may take another's place
            self._lost.subtract(_categories(kind, after))

    def objections(self, who: str, verb: str, max_share: float) -> list[Problem]:
        return [
            Problem("guard", f"{who} {objection.reason}; nothing was changed", hint=objection.hint)
            for objection in guard.objections(self._losses(verb), [], max_share)
        ]

    def _losses(self, verb: str) -> Iterator[Loss]:
        if max(self._lost.values(), default=0) <= guard.VERY_FEW:
            return
        held = Counter[Category]()
        for chunk in self._copy.bases():
            held.update(
                category for _, kind, fields in chunk for category in (*_categories(kind, fields), *_values(fields))
            )
        for category, lost in (+self._lost).items():  # as they were met, so the broad ones come first
            things, before = self._things(category), max(held[category], lost)
            yield Loss(
                things, verb, things, lost, before, before - lost, category == _ALL_RESOURCES or category[0] == ASSET
            )

    def _things(self, category: Category) -> str:
        kind, key = category
        if kind == _VALUES:
            return f"values of {self._words.field(ASSET, key)}"
        if key in (RESOURCES, ASSETS, "mappings"):
            return key
        return f"{'relations' if kind == RELATION else ASSETS} of type {quote(self._words.entry(key))}"


def _categories(kind: int, fields: Fields) -> list[Category]:
    of_type = (kind, items.scalar(fields, items.TYPE))
    if kind in RESOURCE_KINDS:
        return [_ALL_RESOURCES, *([(ASSET, ASSETS), of_type] if kind == ASSET else [])]
    return [(MAPPING, "mappings") if kind == MAPPING else of_type]


def _values(fields: Fields) -> set[Category]:
    return {(_VALUES, group_of(key)) for key in fields if key[0] in items.ASPECTS or key == items.DESCRIPTION}
