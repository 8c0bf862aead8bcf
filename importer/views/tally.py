"""A job's changes as Collibra's import summary counts them."""

from collections import Counter

from importer.changes.change_set import ChangeSet
from importer.kinds import RESOURCE_TYPES
from importer.model import facts
from importer.model.entry import Entry
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.report.report import Count
from importer.store import versions
from importer.store.rows import Mapping, Relation, Resource
from importer.views.diff import model_with_past

_FACT_TYPES = {facts.ATTRIBUTE: "ATTRIBUTE", facts.OWNERS: "RESPONSIBILITY"}


def tally(changes: ChangeSet) -> list[Count]:
    """A job's changes by resource type and category, with attributes and responsibilities as resources."""
    model = model_with_past(changes.store)
    counts: Counter[tuple[str, str, int]] = Counter()
    _count_added(counts, changes, model)
    for row in (Relation, Mapping, Resource):
        for change in changes.of(row, "updated", "removed"):
            counts[RESOURCE_TYPES[change.kind or 0], change.action, getattr(change.row, "type", 0)] += 1
            _count_facts(counts, model, *(getattr(version, "facts", facts.EMPTY) for version in change))
    return [
        Count(name, counter, number, *((model[pk].id, model.label(model[pk])) if pk else ()))
        for (name, counter, pk), number in counts.items()
        if number
    ]


def _count_added(counts: Counter[tuple[str, str, int]], changes: ChangeSet, model: Model) -> None:
    """Most of a large job, and with no former version to compare, so the database can count."""
    for type, number in versions.count_added(changes.store, Relation, changes.job, "type"):
        counts["RELATION", "added", type] += number
    for _, number in versions.count_added(changes.store, Mapping, changes.job, "system"):
        counts["MAPPING", "added", 0] += number
    for kind, type, number in versions.count_added(changes.store, Resource, changes.job, "kind", "type"):
        counts[RESOURCE_TYPES[kind], "added", type] += number
    texts = versions.added(changes.store, Resource, changes.job, "facts")
    lists = Counter((key, len(values)) for (text,) in texts for key, values in facts.decode(text).items())
    for (key, length), number in lists.items():
        if name := _FACT_TYPES.get(key[0]):
            entry = model[facts.entry_of(key)]
            counts[name, "added", entry.pk] += number * (1 if entry.kind == MULTI_VALUE else length)


def _count_facts(counts: Counter[tuple[str, str, int]], model: Model, before: str, after: str) -> None:
    old, new = facts.decode(before), facts.decode(after)
    for key in old.keys() | new.keys():
        if old.get(key) != new.get(key) and (name := _FACT_TYPES.get(key[0])):
            entry = model[facts.entry_of(key)]
            gone, come = _as_resources(entry, old.get(key)), _as_resources(entry, new.get(key))
            removed, added = len(gone - come), len(come - gone)
            updated = min(added, removed) if key[0] == facts.ATTRIBUTE else 0
            counts[name, "added", entry.pk] += added - updated
            counts[name, "updated", entry.pk] += updated
            counts[name, "removed", entry.pk] += removed - updated


def _as_resources(entry: Entry, values: list[str] | None) -> set[object]:
    """A multi-value list is one attribute; otherwise each value is."""
    return {tuple(values)} if values and entry.kind == MULTI_VALUE else set(values or ())
