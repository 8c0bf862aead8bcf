"""The sync's guard, for what a pull removes here and a push deletes there. Shares are of the base."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

from importer.kinds import ASSET, MAPPING, RELATION
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.sync import guard
from importer.sync.losses import Loss
from importer.tenant import items
from importer.tenant.describing import Describer, group_of
from importer.tenant.items import Fields
from importer.tenant.working_copy import WorkingCopy


class Category(NamedTuple):
    """Things that the guard counts together."""

    noun: Literal["resources", "assets", "relations", "mappings", "values"]
    of: str = ""
    """A type's id or, for values, their key. Empty for all."""


class RemovalGuard:
    def __init__(self, copy: WorkingCopy, describer: Describer) -> None:
        self._copy, self._describer = copy, describer
        self._lost = Counter[Category]()

    def note(self, kind: int, before: Fields, after: Fields) -> None:
        """Count what the change of one item takes away."""
        if before and after:
            self._lost.update(_value_categories(before) - _value_categories(after))
        elif before:
            self._lost.update(_item_categories(kind, before))
        elif after and kind == RELATION:  # it may take another's place
            self._lost.subtract(_item_categories(kind, after))

    def objections(self, who: str, verb: str, max_share: float) -> list[Problem]:
        return [
            Problem("guard", f"{who} {objection.reason}; nothing was changed", hint=objection.hint)
            for objection in guard.objections(self._losses(verb), [], max_share)
        ]

    def _losses(self, verb: str) -> Iterator[Loss]:
        if max(self._lost.values(), default=0) <= guard.VERY_FEW:  # then the base need not be counted
            return
        totals = Counter[Category]()
        for _, kind, fields in chain.from_iterable(self._copy.bases()):
            totals.update([*_item_categories(kind, fields), *_value_categories(fields)])
        for category, lost in self._lost.items():  # as they were met, so the broad ones come first
            if lost > 0:
                things, before = self._things(category), max(totals[category], lost)
                of_resources = category.noun in ("resources", "assets")
                yield Loss(things, verb, things, lost, before, after=before - lost, of_resources=of_resources)

    def _things(self, category: Category) -> str:
        if category.noun == "values":
            return f"values of {self._describer.field(ASSET, category.of)}"
        return f"{category.noun} of type {quote(self._describer.entry(category.of))}" if category.of else category.noun


def _item_categories(kind: int, fields: Fields) -> list[Category]:
    type = items.scalar(fields, items.TYPE)
    if kind == ASSET:
        return [Category("resources"), Category("assets"), Category("assets", type)]
    if kind == RELATION:
        return [Category("relations", type)]
    return [Category("mappings" if kind == MAPPING else "resources")]


def _value_categories(fields: Fields) -> set[Category]:
    return {Category("values", group_of(key)) for key in fields if key[0] in items.ASPECTS or key == items.DESCRIPTION}
