"""What a push would send: the net change since the base, held against what the tenant has now."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from importer.kinds import COMPLEX_RELATION, CONTAINER_KIND, MAPPING, RELATION, RESOURCE_KINDS
from importer.model.entry import is_provisional
from importer.report.hint import Hint
from importer.report.wording import quote
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Fields, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.problems import CappedProblems
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling
from importer.tenant.working_copy import WorkingCopy

Step = tuple[TrackedItem, Fields]
"""An item, and what the tenant is to hold of it."""

PULL = Hint("pull", "`importer pull` merges the tenant's changes")
DELETE = Hint("delete", "--delete deletes it there, for good")


def waiting(copy: WorkingCopy) -> Spool[TrackedItem]:
    """The items that differ from their base, or that an unfinished push has sent."""
    sides: Spool[TrackedItem] = items.spool(TrackedItem)
    for chunk in copy.changed():
        for side in chunk:
            # The tenant takes no mapping without a resource.
            is_void = side.is_as_shipped or (side.kind == MAPPING and not side.base and items.TARGET not in side.ours)
            if side.sent is not None or (items.changed(side.base, side.ours) and not is_void):
                sides.append(side)
    return sides


def read_touched(reader: TenantReader, touched: Spool[tuple[TrackedItem, list[str]]]) -> None:
    """Read each item, with those of its values that have these keys."""
    ids: list[Spool[tuple[str, bool]]] = [Spool(tuple[str, bool]) for _ in items.KINDS]
    holders = defaultdict[str, set[str]](set)
    for side, keys in touched:
        ids[side.kind].append((side.id, bool(side.base)))
        for aspect in {key[0] for key in keys}.intersection(items.ASPECTS) if side.kind < COMPLEX_RELATION else ():
            holders[aspect].add(side.id)
    for kind, some in enumerate(ids):
        reader.find(kind, (id for id, _ in some), (id for id, is_expected in some if is_expected))
    reader.find_values({aspect: some & reader.present.keys() for aspect, some in holders.items()})


class PushPlan:
    def __init__(self, copy: WorkingCopy, reader: TenantReader, words: Describer, *, deletes: bool) -> None:
        self._copy, self._reader, self._words, self._deletes = copy, reader, words, deletes
        self.problems = CappedProblems()
        self.steps: list[Spool[Step]] = [items.spool(Step) for _ in items.KINDS]
        """By kind. Each side's base has been moved on to all that the tenant has already."""
        self.settled: Spool[TrackedItem] = items.spool(TrackedItem)
        """The items whose base has moved on, and of which nothing is to be sent."""
        self.resumed = 0
        """How many items an unfinished push has changed."""
        self.deleted: set[str] = set()
        """The resources that are gone here and not there. Unless the push deletes them, it holds them back."""
        self.parked: dict[str, int] = {}
        """The kind of each resource that has to give up its name before another can take it."""

    def __iter__(self) -> Iterator[Step]:
        return (step for steps in self.steps for step in steps)

    def make(self) -> None:
        sides = self._matched()
        self._note_deleted(sides)
        self._read(sides)
        compared = self._compared(sides)
        self._note_deleted(compared)
        for side in compared:
            self._add(side, self._goal(side))
        self._check_references()
        self._check_names()

    def _matched(self) -> Spool[TrackedItem]:
        copy, sides = self._copy, waiting(self._copy)
        containers = {items.scalar(side.ours, items.CONTAINER) for side in sides} - {""}
        # The real id of one built-in community is not known.
        shipped = copy.resources([id for id in containers if is_provisional(id)])
        unknown = [
            TrackedItem(id, kind, {}, fields) for id, kind, fields in shipped.values() if not copy.unchanged([id])
        ]
        IdMatcher(copy, self._reader).match_all(side for some in (unknown, sides) for side in some)
        return waiting(copy) if copy.ids else sides

    def _note_deleted(self, sides: Spool[TrackedItem]) -> None:
        self.deleted = {side.id for side in sides if side.kind in RESOURCE_KINDS and side.base and not side.ours}

    def _goal(self, side: TrackedItem) -> Fields:
        """Ours, but for a deletion that is held back, and for what would go with it."""
        base, ours = side.base, side.ours
        held = set() if self._deletes else self.deleted & {side.id, *items.references(base)}
        if not ours:
            return base if held and (side.id in held or side.kind in (MAPPING, RELATION)) else {}
        if side.kind == MAPPING and items.TARGET not in ours and (not base or items.TARGET in base):
            # A mapping is orphaned there only by the deletion of its resource. Otherwise it is removed.
            if items.scalar(base, items.TARGET) not in self.deleted:
                return {}
            return items.with_keys(ours, base, [items.TARGET] if held else [])
        if side.kind == COMPLEX_RELATION and held:
            legs = [key for key in base if key[0] == items.LEG and set(ours.get(key, ())) <= set(base[key])]
            kept = {key: [id for id in base[key] if id in held or id in ours.get(key, ())] for key in legs}
            return ours | {key: assets for key, assets in kept.items() if assets}
        return ours

    def _read(self, sides: Spool[TrackedItem]) -> None:
        touched: Spool[tuple[TrackedItem, list[str]]] = items.spool(tuple[TrackedItem, list[str]])
        needed = set[str]()
        for side in sides:
            goal = self._goal(side)
            if items.changed(side.base, goal) or side.sent is not None:
                keys = [key for fields in (goal, side.sent) if fields for key in items.changed(side.base, fields)]
                touched.append((side, keys))
                needed |= items.references(goal) - items.references(side.base)
                if items.NAME in keys:  # to ask whether the name is free
                    needed.update(goal.get(items.CONTAINER, ()))
        by_kind = defaultdict[int, list[str]](list)
        for chunk in chunked(needed):
            for id, kind, _ in self._copy.resources(self._reader.fetched.unasked(chunk)).values():
                by_kind[kind].append(id)
        for kind, ids in by_kind.items():
            self._reader.find(kind, ids, ids)
        read_touched(self._reader, touched)

    def _compared(self, sides: Spool[TrackedItem]) -> Spool[TrackedItem]:
        compared: Spool[TrackedItem] = items.spool(TrackedItem)
        for chunk in sides.chunks():
            found = self._reader.fetched.get([side.id for side in chunk])
            for side in chunk:
                side.theirs = in_our_spelling(side, found[side.id].fields) if side.id in found else side.base
                base = items.common_base(side, self._copy.default_status.id)
                self.resumed += side.sent is not None and bool(items.changed(side.base, base))
                side.base = base
                compared.append(side)
        return compared

    def _add(self, side: TrackedItem, goal: Fields) -> None:
        words, base, theirs, keys = self._words, side.base, side.theirs, items.changed(side.base, goal)
        if side.id in self.deleted and not self._deletes:
            message = "is deleted here, and stays on the tenant"
            self.problems.add("held", lambda: f"{words.subject(side)} {message}", "warning", DELETE)
        if not keys and side.sent is None and not (side.ours and base):
            return
        if keys and side.id in self._reader.hidden:
            self.problems.add("conflict", lambda: f"{words.subject(side)} cannot be read on the tenant")
        elif keys and base and goal and not theirs:
            if side.kind != MAPPING or items.TARGET in goal:
                self.problems.add("conflict", lambda: f"{words.subject(side)} was deleted on the tenant", hint=PULL)
            goal = {}
        elif goal:
            for key in keys:
                if theirs.get(key) not in (base.get(key), goal.get(key)):
                    self.problems.add("conflict", partial(words.disagreement, side, key), hint=PULL)
        side.base = items.advance_base(side, goal)
        if items.changed(side.base, goal):
            self.steps[side.kind].append((side, goal))
        else:
            self.settled.append(side)

    def _check_references(self) -> None:
        present = self._reader.present
        created = {side.id for kind in RESOURCE_KINDS for side, goal in self.steps[kind] if not side.theirs}
        for side, goal in self:
            for id in sorted(items.references(goal) - items.references(side.base)):
                if id not in present and id not in created:
                    self.problems.add("conflict", partial(self._lacks, side, id), hint=PULL)

    def _lacks(self, side: TrackedItem, id: str) -> str:
        return f"{self._words.subject(side)} needs {quote(self._words.label_of(id))}, which is not on the tenant"

    def _check_names(self) -> None:
        for kind in CONTAINER_KIND:
            leaving = {side.id for side, goal in self.steps[kind] if _new_place(side, goal) or not goal}
            renamed = (place for side, goal in self.steps[kind] if side.theirs and (place := _new_place(side, goal)))
            self._reader.find_places(kind, renamed)
            for chunk in self.steps[kind].chunks():
                wanted = [(side, items.place(kind, place)) for side, goal in chunk if (place := _new_place(side, goal))]
                holders = self._reader.fetched.at([place for _, place in wanted])
                for side, holder in ((side, id) for side, place in wanted for id in holders.get(place, ())):
                    if holder in leaving:
                        self.parked[holder] = kind
                    else:
                        hint = DELETE if holder in self.deleted else PULL
                        self.problems.add("conflict", partial(self._name_is_taken, side, holder), hint=hint)

    def _name_is_taken(self, side: TrackedItem, holder: str) -> str:
        whose = "one that is deleted here" if holder in self.deleted else "another"
        return f"the name of {self._words.subject(side)} is taken on the tenant, by {whose} ({holder})"


def _new_place(side: TrackedItem, goal: Fields) -> Fields:
    """The name and container that a step gives its resource, if it changes what has to be unique."""
    keys = {items.NAME, items.CONTAINER}.intersection(items.changed(side.base, goal))
    after = items.with_keys(side.theirs, goal, keys)
    return after if goal and items.place(side.kind, after) != items.place(side.kind, side.theirs) else {}
