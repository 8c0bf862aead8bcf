"""The three-way merge of a pull. It only decides; nothing is written here."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

from msgspec.structs import replace

from importer.kinds import COMMUNITY, MAPPING, RESOURCE_KINDS
from importer.report.hint import Hint
from importer.report.wording import quote
from importer.spool import Spool
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Fields, TrackedItem
from importer.tenant.problems import CappedProblems
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.spelling import in_our_spelling
from importer.tenant.working_copy import WorkingCopy

Prefer = Literal["tenant", "local"]
Merged = tuple[TrackedItem, Fields]
"""An item, and what the catalog is to hold of it."""

PREFER = Hint("prefer", "`importer pull --prefer tenant` or `--prefer local` settles it")


class _Deletion(NamedTuple):
    """Of a resource, by at least one side."""

    keeper: Prefer
    """The side that may still have it."""
    needs: set[str]
    """What must come back with it: its container, or the assets in its legs."""


class Merge:
    """Decides what the catalog is to hold of each item that either side has changed, and reports the conflicts."""

    def __init__(
        self,
        copy: WorkingCopy,
        fetched: FetchedItems,
        describer: Describer,
        problems: CappedProblems,
        prefer: Prefer | None,
    ) -> None:
        self._describer, self._problems, self._prefer = describer, problems, prefer
        self._by_kind: list[Spool[TrackedItem]] = [items.spool(TrackedItem) for _ in items.KINDS]
        for item in _differing(copy, fetched):
            self._by_kind[item.kind].append(item)
        self._gone: set[str] = set()
        """The resources that the catalog will not hold."""
        self._revived: set[str] = set()
        """Those that one side has deleted, and that stay because the preferred side has changed or needs them."""

    def results(self) -> list[Spool[Merged]]:
        """By kind."""
        self._settle_deletions()
        results: list[Spool[Merged]] = [items.spool(Merged) for _ in items.KINDS]
        for kind in items.KINDS:
            merged: Iterable[Merged] = ((item, self._merged(item)) for item in self._by_kind[kind])
            if kind == COMMUNITY:
                merged = list(merged)
                self._drop_subcommunities(merged)
            for item, fields in merged:
                kept = self._without_gone(item, fields)
                results[kind].append((item, kept))
                if not kept and kind in RESOURCE_KINDS:
                    self._gone.add(item.id)
        results[MAPPING] = self._without_rivals(results[MAPPING])
        return results

    def _conflict(self, message: Callable[[], str]) -> None:
        if self._prefer is None:
            self._problems.add("conflict", message, hint=PREFER)
        else:
            outcome = "the tenant's side was taken" if self._prefer == "tenant" else "ours was kept"
            self._problems.add("replaced", lambda: f"{message()}; {outcome}", "warning")

    def _settle_deletions(self) -> None:
        """Decide which deleted resources go, and which are revived."""
        deletions = {
            item.id: _Deletion("tenant" if item.theirs else "local", items.references(item.ours or item.theirs))
            for kind in RESOURCE_KINDS
            for item in self._by_kind[kind]
            if item.base and not (item.ours and item.theirs)
        }
        contested = self._contested(deletions) if deletions else []
        wanted = [id for id in contested if deletions[id].keeper == self._prefer]
        while wanted:
            if (id := wanted.pop()) in deletions and id not in self._revived:
                self._revived.add(id)
                wanted += deletions[id].needs
        self._gone = deletions.keys() - self._revived

    def _contested(self, deletions: dict[str, _Deletion]) -> Iterator[str]:
        """The deleted resources that the other side has changed, or has come to refer to."""
        for item in chain(*self._by_kind):
            for keeper, fields in (("tenant", item.theirs), ("local", item.ours)):
                for id in sorted(items.references(fields) - items.references(item.base)):
                    if id in deletions and deletions[id].keeper == keeper:
                        self._conflict(partial(self._needed_though_deleted, item, id, keeper))
                        yield id
                if item.id in deletions and fields and items.changed(item.base, fields):
                    yield item.id

    def _merged(self, item: TrackedItem) -> Fields:
        base, ours, theirs = item.base, item.ours, item.theirs
        if base and not (ours and theirs):
            return self._merged_deletion(item)
        if self._revived:  # the deleting side lost these references with their resource, which is no edit of theirs
            base = items.with_keys(base, items.without(base, self._revived), base.keys() - {items.CONTAINER})
        our_keys = items.changed(base, ours)
        for key in [key for key in our_keys if theirs.get(key) not in (base.get(key), ours.get(key))]:
            self._conflict(partial(self._describer.disagreement, item, key))
            if self._prefer == "tenant":
                our_keys.remove(key)
        our_keys += (key for key in (items.SYNC_DATE, items.SYNC_ACTION) if theirs.get(key) == base.get(key))
        return items.with_keys(theirs, ours, our_keys) if theirs else ours

    def _merged_deletion(self, item: TrackedItem) -> Fields:
        """An item that one side has deleted goes, unless the preferred side has changed or needs it."""
        kept = item.ours or item.theirs
        # A mapping that has lost its resource has not been edited.
        edits = [key for key in items.changed(item.base, kept) if key != items.TARGET or key in kept] if kept else []
        if edits:
            self._conflict(partial(self._changed_though_deleted, item, edits))
        links_revived = item.kind not in RESOURCE_KINDS and self._revived & items.references(kept)
        is_preferred = self._prefer == ("local" if item.ours else "tenant")
        return kept if item.id in self._revived or (is_preferred and (edits or links_revived)) else {}

    def _drop_subcommunities(self, communities: list[Merged]) -> None:
        """Communities come in no order, so all that go with their parents are found beforehand."""
        while more := {item.id for item, fields in communities if not self._without_gone(item, fields)} - self._gone:
            self._gone |= more

    def _without_gone(self, item: TrackedItem, fields: Fields) -> Fields:
        """With no reference to a resource that goes.

        A field that this empties gets the other side's value. If there is none, the item goes too; but a mapping stays,
        as an orphan.
        """
        if not self._gone & items.references(fields):
            return fields
        either_side = items.without(item.theirs, self._gone) | items.without(item.ours, self._gone)
        left = items.without(fields, self._gone)
        left |= {key: either_side[key] for key in fields.keys() - left.keys() if key in either_side}
        return left if left.keys() == fields.keys() or item.kind == MAPPING else {}

    def _without_rivals(self, mappings: Spool[Merged]) -> Spool[Merged]:
        """A system maps a resource only once. Where the two sides do so as different entities, one is orphaned."""

        def slot(fields: Fields) -> tuple[str, str]:
            return items.scalar(fields, items.SYSTEM), items.scalar(fields, items.TARGET)

        def is_ours(item: TrackedItem, fields: Fields) -> bool:
            return slot(fields) != slot(item.theirs)

        ours = {slot(fields) for item, fields in mappings if items.TARGET in fields and is_ours(item, fields)}
        contested = {slot(fields) for item, fields in mappings if slot(fields) in ours and not is_ours(item, fields)}
        if not contested:
            return mappings
        settled: Spool[Merged] = items.spool(Merged)
        for item, fields in mappings:
            loses = slot(fields) in contested and is_ours(item, fields) == (self._prefer == "tenant")
            if loses:
                self._conflict(partial(self._mapped_twice, *slot(fields)))
            settled.append((item, items.with_keys(fields, {}, [items.TARGET]) if loses else fields))
        return settled

    def _changed_though_deleted(self, item: TrackedItem, keys: list[str]) -> str:
        deleted, changed = ("on the tenant", "here") if item.ours else ("here", "on the tenant")
        fields = self._describer.fields(item.kind, keys)
        return f"{self._describer.subject(item)} was deleted {deleted}, and its {fields} changed {changed}"

    def _needed_though_deleted(self, item: TrackedItem, id: str, keeper: str) -> str:
        deleted, needed = ("here", "on the tenant") if keeper == "tenant" else ("on the tenant", "here")
        label = quote(self._describer.label_of(id))
        return f"{label} was deleted {deleted}, and {self._describer.subject(item)} has come to need it {needed}"

    def _mapped_twice(self, system: str, target: str) -> str:
        label = quote(self._describer.label_of(target))
        return f"system {quote(system)} maps {label} as another entity on the tenant"


def _differing(copy: WorkingCopy, fetched: FetchedItems) -> Iterator[TrackedItem]:
    """The items that may have changed here, and then those that have changed only on the tenant."""
    for changed in copy.changed():
        fetched.mark_as_merged([item.id for item in changed])
        for item, theirs in fetched.beside(changed):
            item.theirs = item.base if theirs is None else in_our_spelling(item, theirs)
            if item.theirs or not item.is_as_shipped:
                yield replace(item, base=items.common_base(item, copy.default_status.id))
    for chunk in fetched.chunks():
        for (id, kind, theirs), unchanged in copy.beside(chunk):
            item = unchanged or TrackedItem(id, kind, {}, {})
            item.theirs = theirs if theirs == item.base else in_our_spelling(item, theirs)
            if item.theirs != item.base:
                yield item
