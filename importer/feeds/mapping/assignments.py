"""Which attribute type a column goes to, and which columns are keys, where the feed file does not say."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import msgspec

from importer.feeds.definition.definition import Definition
from importer.feeds.definition.targets import Target
from importer.feeds.expressions.expression import Expression, column_expression
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.model import Model
from importer.store.rows import Default

ORIGINS = ("mapping", "default", "auto")
"""How a column can get its attribute type, strongest first. A target's `set` beats them all."""


class ManualMapping(msgspec.Struct, omit_defaults=True):
    """What `feed map` said about one column. None leaves it to the defaults."""

    target: int | None = None
    """An attribute type, or 0 for none."""
    is_key: bool | None = None


class AssignedAttribute(NamedTuple):
    attribute: Entry
    origin: Literal["mapping", "default", "auto"]


class ColumnAssignments:
    def __init__(
        self, feed: Definition, model: Model, choices: dict[str, ManualMapping], defaults: Iterable[Default]
    ) -> None:
        self.feed, self.model, self.choices = feed, model, choices
        self.defaults = {default.column_name: default for default in defaults}
        self.receivers = _receivers(feed.targets)
        """The targets whose assets get the attributes of mapped columns."""
        self._set = {target: set(target.columns(target.set_expressions)) for target in feed.targets}
        self._stated = {target: self._attributes_in_set(target) for target in feed.targets}

    def attribute_type(self, name: str) -> Entry | None:
        return self.model.get(ATTRIBUTE_TYPES, name)

    def _attributes_in_set(self, target: Target) -> set[int]:
        names = target.template.fields.get("attributes")
        return {entry.pk for name in (names if isinstance(names, dict) else ()) if (entry := self.attribute_type(name))}

    def applies_to(self, target: Target) -> bool:
        return target in self.receivers and bool(target.auto or self.choices or self.defaults)

    def owners(self, column: str) -> list[Target]:
        """The receivers that a column belongs to: for a nested column, those of the innermost array around it."""
        prefix = max((t.prefix for t in self.feed.targets if column.startswith(t.prefix)), key=len, default=None)
        return [target for target in self.receivers if target.prefix == prefix]

    def is_free(self, target: Target, column: str) -> bool:
        """Whether a default or `auto` may map the column: it is not mapped by hand, used in `set`, or excluded."""
        local = column.removeprefix(target.prefix)
        return (
            self.choices.get(column, ManualMapping()).target is None
            and column not in self._set[target]
            and not any(f"{local}.".startswith(f"{name}.") for name in target.exclude)
        )

    def is_stated(self, target: Target, attribute: Entry) -> bool:
        return attribute.pk in self._stated[target]

    def of(self, target: Target, column: str) -> AssignedAttribute | None:
        origin: Literal["mapping", "default", "auto"]
        if not self.is_free(target, column):
            attribute, origin = self._entry(self.choices.get(column, ManualMapping()).target), "mapping"
        elif column in self.defaults:
            attribute, origin = self._entry(self.defaults[column].target), "default"
        else:
            attribute, origin = self.attribute_type(column.removeprefix(target.prefix)) if target.auto else None, "auto"
        return AssignedAttribute(attribute, origin) if attribute and not self.is_stated(target, attribute) else None

    def _entry(self, pk: int | None) -> Entry | None:
        """None also if the job that loaded the attribute type has been undone."""
        return self.model.entries.get(pk or 0)

    def is_marked_key(self, column: str) -> bool:
        chosen = self.choices.get(column, ManualMapping()).is_key
        return column in self.defaults and self.defaults[column].is_key if chosen is None else chosen

    def key_of(self, target: Target, columns: Collection[str]) -> list[Expression]:
        """The target's own key or, if it states none, those of the source's `columns` that are marked as keys."""
        if target.key:
            return target.key
        marked = sorted(column for column in {*columns, *self.choices} if self.is_marked_key(column))
        return [
            Expression(column_expression(_steps(column, target.prefix, columns)), where=target.place)
            for column in marked
            if any(owner.prefix == target.prefix for owner in self.owners(column))
        ]


def _steps(column: str, prefix: str, columns: Collection[str]) -> tuple[str, ...]:
    """The path to a column. A dot leads into a nested object only if that object is a column too."""
    holder, _, name = column.rpartition(".")
    if len(holder) > len(prefix) and holder in columns:
        return (*_steps(holder, prefix, columns), name)
    return (column.removeprefix(prefix),)


def _receivers(targets: list[Target]) -> list[Target]:
    """The targets that get mapped columns: those with `auto`, or else those that read the most columns."""
    receivers = []
    for prefix in dict.fromkeys(target.prefix for target in targets):
        assets = [t for t in targets if t.prefix == prefix and t.template.is_asset and t.auto is not False]
        if automatic := [target for target in assets if target.auto]:
            receivers += automatic
        elif assets:
            main = max(assets, key=lambda target: len(set(target.columns(target.expressions))))
            receivers += [t for t in assets if t.columns(t.key) == main.columns(main.key)]
    return receivers
