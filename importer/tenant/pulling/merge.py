"""The three-way merge of a pull. It only decides; nothing is written here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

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


class Merge:
    def __init__(
        self,
        copy: WorkingCopy,
        fetched: FetchedItems,
        words: Describer,
        problems: CappedProblems,
        prefer: Prefer | None,
    ) -> None:
        self._words, self._problems, self._prefer = words, problems, prefer
        self._sides: list[Spool[TrackedItem]] = [items.spool(TrackedItem) for _ in items.KINDS]
        for side in _differing(copy, fetched):
            self._sides[side.kind].append(side)
        self._gone: set[str] = set()
        """The resources that the catalog will not hold."""
        self._revived: set[str] = set()
        """Those that one side has deleted, and that stay for the other's sake."""

    def results(self) -> list[Spool[Merged]]:
        """By kind."""
        self._settle_deletions()
        results: list[Spool[Merged]] = [items.spool(Merged) for _ in items.KINDS]
        for kind in items.KINDS:
            merged: Iterator[Merged] = ((side, self._merged(side)) for side in self._sides[kind])
            if kind == COMMUNITY:
                merged = iter(communities := list(merged))
                self._cascade(communities)
            for side, fields in merged:
                results[kind].append((side, self._standing(side, fields)))
        results[MAPPING] = self._without_rivals(results[MAPPING])
        return results

    def _conflict(self, word: Callable[[], str]) -> None:
        if self._prefer is None:
            self._problems.add("conflict", word, hint=PREFER)
        else:
            outcome = "the tenant's side was taken" if self._prefer == "tenant" else "ours was kept"
            self._problems.add("replaced", lambda: f"{word()}; {outcome}", "warning")

    def _settle_deletions(self) -> None:
        """A resource that one side has deleted is in conflict if the other has changed it, or has come to need it."""
        deleted: dict[str, tuple[bool, set[str]]] = {}
        for kind in RESOURCE_KINDS:
            for side in self._sides[kind]:
                if side.base and not (side.ours and side.theirs):
                    deleted[side.id] = (bool(side.theirs), items.references(side.ours or side.theirs))
        wanted: list[str] = []
        for side in (side for spool in self._sides for side in spool) if deleted else ():
            for is_here, kept in ((True, side.theirs), (False, side.ours)):
                newly_needed = items.references(kept) - items.references(side.base)
                contested = {id for id in newly_needed if id in deleted and deleted[id][0] == is_here}
                for id in sorted(contested):
                    self._conflict(partial(self._needed_though_deleted, side, id, is_here))
                if side.id in deleted and kept and items.changed(side.base, kept):
                    contested.add(side.id)
                wanted += contested if self._prefer == ("tenant" if is_here else "local") else ()
        while wanted:
            if (id := wanted.pop()) in deleted and id not in self._revived:
                self._revived.add(id)
                wanted += deleted[id][1]
        self._gone = deleted.keys() - self._revived

    def _merged(self, side: TrackedItem) -> Fields:
        base, ours, theirs = side.base, side.ours, side.theirs
        if base and not (ours and theirs):
            kept = ours or theirs
            # A mapping that has lost its resource has not been edited.
            keys = [key for key in items.changed(base, kept) if key != items.TARGET or key in kept] if kept else []
            if keys:
                self._conflict(partial(self._changed_though_deleted, side, keys))
            needs_revived = side.kind not in RESOURCE_KINDS and self._revived & items.references(kept)
            is_preferred = self._prefer == ("local" if ours else "tenant")
            return kept if side.id in self._revived or (is_preferred and (keys or needs_revived)) else {}
        if self._revived:  # the other side lost these references only with their resource
            base = items.with_keys(base, items.without(base, self._revived), base.keys() - {items.CONTAINER})
        keys = items.changed(base, ours)
        for key in [key for key in keys if theirs.get(key) not in (base.get(key), ours.get(key))]:
            self._conflict(partial(self._words.disagreement, side, key))
            if self._prefer == "tenant":
                keys.remove(key)
        keys += (key for key in (items.SYNC_DATE, items.SYNC_ACTION) if theirs.get(key) == base.get(key))
        return items.with_keys(theirs, ours, keys) if theirs else ours

    def _cascade(self, communities: list[Merged]) -> None:
        """They come in no order, and one that goes may take others along."""
        count = -1
        while count < (count := len(self._gone)):
            for side, fields in communities:
                self._standing(side, fields)

    def _standing(self, side: TrackedItem, fields: Fields) -> Fields:
        """Without the resources that go. What it cannot do without comes from the other side, or it goes too."""
        gone = self._gone
        if gone & items.references(fields):
            others = items.without(side.theirs, gone) | items.without(side.ours, gone)
            left = items.without(fields, gone)
            left |= {key: others[key] for key in fields.keys() - left.keys() if key in others}
            fields = left if len(left) == len(fields) or side.kind == MAPPING else {}
        if not fields and side.kind in RESOURCE_KINDS:
            gone.add(side.id)
        return fields

    def _without_rivals(self, mappings: Spool[Merged]) -> Spool[Merged]:
        """A system maps a resource only once. Where the two sides do so as different entities, one is orphaned."""

        def claim(fields: Fields) -> tuple[str, str]:
            return items.scalar(fields, items.SYSTEM), items.scalar(fields, items.TARGET)

        def is_ours(side: TrackedItem, fields: Fields) -> bool:
            return claim(fields) != claim(side.theirs)

        ours = {claim(fields) for side, fields in mappings if items.TARGET in fields and is_ours(side, fields)}
        rivals = {claim(fields) for side, fields in mappings if claim(fields) in ours and not is_ours(side, fields)}
        if not rivals:
            return mappings
        settled: Spool[Merged] = items.spool(Merged)
        for side, fields in mappings:
            loses = claim(fields) in rivals and is_ours(side, fields) == (self._prefer == "tenant")
            if loses:
                self._conflict(partial(self._mapped_twice, *claim(fields)))
            settled.append((side, items.with_keys(fields, {}, [items.TARGET]) if loses else fields))
        return settled

    def _changed_though_deleted(self, side: TrackedItem, keys: list[str]) -> str:
        deleted, changed = ("on the tenant", "here") if side.ours else ("here", "on the tenant")
        fields = self._words.fields(side.kind, keys)
        return f"{self._words.subject(side)} was deleted {deleted}, and its {fields} changed {changed}"

    def _needed_though_deleted(self, side: TrackedItem, id: str, is_here: bool) -> str:
        deleted, needed = ("here", "on the tenant") if is_here else ("on the tenant", "here")
        label = quote(self._words.label_of(id))
        return f"{label} was deleted {deleted}, and {self._words.subject(side)} has come to need it {needed}"

    def _mapped_twice(self, system: str, target: str) -> str:
        return f"system {quote(system)} maps {quote(self._words.label_of(target))} as another entity on the tenant"


def _differing(copy: WorkingCopy, fetched: FetchedItems) -> Iterator[TrackedItem]:
    """The items that either side may have changed."""
    for sides in copy.changed():
        ids = [side.id for side in sides]
        found = fetched.get(ids)
        fetched.mark(ids)
        for side in sides:
            side.theirs = in_our_spelling(side, found[side.id].fields) if side.id in found else side.base
            if side.theirs or not side.is_as_shipped:
                yield replace(side, base=items.common_base(side, copy.default_status.id))
    for chunk in fetched.chunks():
        unchanged = copy.unchanged([item.id for item in chunk])
        for id, kind, theirs in chunk:
            side = unchanged.get(id) or TrackedItem(id, kind, {}, {})
            side.theirs = theirs if theirs == side.base else in_our_spelling(side, theirs)
            if side.theirs != side.base:
                yield side
