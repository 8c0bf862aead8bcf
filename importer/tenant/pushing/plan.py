"""What a push would send: the net change since the base, held against what the tenant has now."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import msgspec

from importer.kinds import COMPLEX_RELATION, CONTAINER_KIND, MAPPING, RELATION, RESOURCE_KINDS
from importer.model.entry import is_provisional
from importer.report.hint import Hint
from importer.report.wording import quote
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Fields, Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.problems import CappedProblems
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling
from importer.tenant.working_copy import WorkingCopy

PULL = Hint("pull", "`importer pull` merges the tenant's changes")
DELETE = Hint("delete", "--delete deletes it there, for good")


class Step(msgspec.Struct, array_like=True, gc=False):
    """A change to one item on the tenant, from its base to a goal."""

    item: TrackedItem
    goal: Fields
    """Empty to remove the item."""

    @property
    def keys(self) -> list[str]:
        """Those of the fields that change."""
        return items.changed(self.item.base, self.goal)

    @property
    def is_new(self) -> bool:
        return not self.item.theirs

    def result(self, ids: dict[str, str]) -> Item:
        """The item as the tenant is to hold it. `ids` are those that the tenant has given in place of ours."""
        return items.translated(Item(self.item.id, self.item.kind, self.goal), ids)


class Lookup(NamedTuple):
    """An item to read from the tenant."""

    id: str
    kind: int
    keys: list[str]
    """The fields that matter. Attributes, tags and owners cost further requests, and are read only if named here."""
    is_expected: bool


def look_up(reader: TenantReader, lookups: Iterable[Lookup]) -> None:
    by_kind: list[Spool[Lookup]] = [items.spool(Lookup) for _ in items.KINDS]
    holders = defaultdict[str, set[str]](set)
    for lookup in lookups:
        by_kind[lookup.kind].append(lookup)
        for key in lookup.keys:
            if key[0] in items.ASPECTS and lookup.kind < COMPLEX_RELATION:
                holders[key[0]].add(lookup.id)
    for kind, some in enumerate(by_kind):
        reader.find(kind, (one.id for one in some), expected=(one.id for one in some if one.is_expected))
    reader.find_values({aspect: ids & reader.present.keys() for aspect, ids in holders.items()})


def waiting(copy: WorkingCopy) -> Spool[TrackedItem]:
    """The items that differ from their base, or that an unfinished push has sent."""
    found: Spool[TrackedItem] = items.spool(TrackedItem)
    for item in chain.from_iterable(copy.changed()):
        # The tenant takes no mapping without a resource.
        is_new_orphan = item.kind == MAPPING and not item.base and items.TARGET not in item.ours
        can_be_sent = not (item.is_as_shipped or is_new_orphan)
        if item.sent is not None or (can_be_sent and items.changed(item.base, item.ours)):
            found.append(item)
    return found


class PushPlan:
    """`make` reads what the push will touch, and finds its steps and their conflicts. It writes nothing."""

    def __init__(self, copy: WorkingCopy, reader: TenantReader, describer: Describer, *, deletes: bool) -> None:
        self._copy, self._reader, self._describer, self._deletes = copy, reader, describer, deletes
        self.problems = CappedProblems()
        self.steps: list[Spool[Step]] = [items.spool(Step) for _ in items.KINDS]
        """By kind. Each item's base has been moved on to all that the tenant has already."""
        self.settled: Spool[TrackedItem] = items.spool(TrackedItem)
        """The items whose base has moved on, and of which nothing is left to send."""
        self.resumed = 0
        """How many items an unfinished push has changed without recording it."""
        self.deleted: set[str] = set()
        """The resources that are gone here and not there. Unless the push deletes them, it holds them back."""
        self.parked: dict[str, int] = {}
        """The kind of each resource that has to give up its name before another can take it."""

    def __iter__(self) -> Iterator[Step]:
        return chain.from_iterable(self.steps)

    def __len__(self) -> int:
        return sum(map(len, self.steps))

    def writes(self, *kinds: int) -> Iterator[Step]:
        """The steps that add or change an item."""
        return (step for kind in kinds for step in self.steps[kind] if step.goal)

    def removals(self, *kinds: int) -> Iterator[TrackedItem]:
        return (step.item for kind in kinds for step in self.steps[kind] if not step.goal)

    def make(self) -> None:
        candidates = self._waiting_under_their_ids()
        self.deleted = _deleted(candidates)
        self._read(candidates)
        candidates = self._with_theirs(candidates)
        self.deleted = _deleted(candidates)  # an unfinished push may have made or deleted some
        for item in candidates:
            self._add(item)
        self._check_references()
        for kind in CONTAINER_KIND:
            self._check_names(kind)

    def _waiting_under_their_ids(self) -> Spool[TrackedItem]:
        """A resource that is new here may be on the tenant already, and must not be made twice."""
        copy, candidates = self._copy, waiting(self._copy)
        containers = {items.scalar(item.ours, items.CONTAINER) for item in candidates} - {""}
        # The real id of one built-in community is not known, so it is matched like a new one.
        built_in = copy.resources([id for id in containers if is_provisional(id) and not copy.unchanged([id])])
        unpulled = [TrackedItem(id, kind, base={}, ours=fields) for id, kind, fields in built_in.values()]
        IdMatcher(copy, self._reader).match_all(chain(unpulled, candidates))
        return waiting(copy) if copy.ids else candidates

    def _goal(self, item: TrackedItem) -> Fields:
        """Ours, but for a deletion that is held back, and for what would go with it."""
        base, ours = item.base, item.ours
        held = set() if self._deletes else self.deleted & {item.id, *items.references(base)}
        if not ours:
            stays = item.id in held or (held and item.kind in (MAPPING, RELATION))
            return base if stays else {}
        if item.kind == MAPPING and items.TARGET not in ours and (not base or items.TARGET in base):
            # A mapping is orphaned there only by the deletion of its resource. Otherwise it is removed.
            if items.scalar(base, items.TARGET) not in self.deleted:
                return {}
            return items.with_keys(ours, base, [items.TARGET]) if held else ours
        if item.kind == COMPLEX_RELATION and held:
            return _with_held_assets(item, held)
        return ours

    def _read(self, candidates: Iterable[TrackedItem]) -> None:
        """Read the items that are to change, and the resources that they come to need."""
        lookups: Spool[Lookup] = items.spool(Lookup)
        needed = set[str]()
        for item in candidates:
            goal = self._goal(item)
            if items.changed(item.base, goal) or item.sent is not None:
                keys = [key for fields in (goal, item.sent) if fields for key in items.changed(item.base, fields)]
                lookups.append(Lookup(item.id, item.kind, keys, is_expected=bool(item.base)))
                needed |= items.references(goal) - items.references(item.base)
                if items.NAME in keys:  # to ask whether the name is free
                    needed.update(goal.get(items.CONTAINER, ()))
        by_kind = defaultdict[int, list[str]](list)
        for chunk in chunked(needed):
            for resource in self._copy.resources(self._reader.fetched.unasked(chunk)).values():
                by_kind[resource.kind].append(resource.id)
        for kind, ids in by_kind.items():
            self._reader.find(kind, ids, expected=ids)
        look_up(self._reader, lookups)

    def _with_theirs(self, candidates: Spool[TrackedItem]) -> Spool[TrackedItem]:
        compared: Spool[TrackedItem] = items.spool(TrackedItem)
        for chunk in candidates.chunks():
            for item, theirs in self._reader.fetched.beside(chunk):
                item.theirs = item.base if theirs is None else in_our_spelling(item, theirs)
                base = items.common_base(item, self._copy.default_status.id)
                if item.sent is not None and items.changed(item.base, base):
                    self.resumed += 1
                item.base = base
                compared.append(item)
        return compared

    def _add(self, item: TrackedItem) -> None:
        if item.id in self.deleted and not self._deletes:
            message = partial(self._about, item, "is deleted here, and stays on the tenant")
            self.problems.add("held", message, "warning", DELETE)
        step = Step(item, self._goal(item))
        if not step.keys and item.sent is None and not (item.ours and item.base):
            return
        if step.keys:
            self._check_fields(step)
        item.base = items.advance_base(item, step.goal)
        if step.keys:
            self.steps[item.kind].append(step)
        else:
            self.settled.append(item)

    def _check_fields(self, step: Step) -> None:
        """The tenant must still hold the base of each field that changes, or else its goal."""
        item, goal = step.item, step.goal
        if item.id in self._reader.hidden:
            self.problems.add("conflict", partial(self._about, item, "cannot be read on the tenant"))
        elif goal and item.base and not item.theirs:
            if item.kind != MAPPING or items.TARGET in goal:  # an orphan may just as well be gone
                self.problems.add("conflict", partial(self._about, item, "was deleted on the tenant"), hint=PULL)
            step.goal = {}
        elif goal:
            for key in step.keys:
                if item.theirs.get(key) not in (item.base.get(key), goal.get(key)):
                    self.problems.add("conflict", partial(self._describer.disagreement, item, key), hint=PULL)

    def _check_references(self) -> None:
        """Each resource that a step comes to need must be on the tenant, or be made by this push."""
        created = {step.item.id for step in self.writes(*RESOURCE_KINDS) if step.is_new}
        for step in self:
            for id in sorted(items.references(step.goal) - items.references(step.item.base)):
                if id not in self._reader.present and id not in created:
                    self.problems.add("conflict", partial(self._needs, step.item, id), hint=PULL)

    def _check_names(self, kind: int) -> None:
        """A name that a step needs must be free. If this push frees it, its holder is parked first."""
        steps = self.steps[kind]
        leaving = {step.item.id for step in steps if _new_place(step) or not step.goal}
        # The places of new resources were looked up when they were matched.
        self._reader.find_places(kind, filter(None, (_new_place(step) for step in steps if not step.is_new)))
        for chunk in steps.chunks():
            wanted = [(step.item, items.place(kind, fields)) for step in chunk if (fields := _new_place(step))]
            holders = self._reader.fetched.at([place for _, place in wanted])
            for item, place in wanted:
                for holder in holders.get(place, ()):
                    if holder in leaving:
                        self.parked[holder] = kind
                    else:
                        hint = DELETE if holder in self.deleted else PULL
                        self.problems.add("conflict", partial(self._name_is_taken, item, holder), hint=hint)

    def _about(self, item: TrackedItem, predicate: str) -> str:
        return f"{self._describer.subject(item)} {predicate}"

    def _needs(self, item: TrackedItem, id: str) -> str:
        return self._about(item, f"needs {quote(self._describer.label_of(id))}, which is not on the tenant")

    def _name_is_taken(self, item: TrackedItem, holder: str) -> str:
        whose = "one that is deleted here" if holder in self.deleted else "another"
        return f"the name of {self._describer.subject(item)} is taken on the tenant, by {whose} ({holder})"


def _deleted(candidates: Iterable[TrackedItem]) -> set[str]:
    return {item.id for item in candidates if item.kind in RESOURCE_KINDS and item.base and not item.ours}


def _with_held_assets(item: TrackedItem, held: set[str]) -> Fields:
    """Our complex relation, with the assets whose deletion is held back still in their legs, unless we refilled one."""
    fields = dict(item.ours)
    for key, assets in item.base.items():
        ours = set(item.ours.get(key, ()))
        if key[0] == items.LEG and ours <= set(assets) and (kept := [id for id in assets if id in held or id in ours]):
            fields[key] = kept
    return fields


def _new_place(step: Step) -> Fields:
    """The resource with the name and container that a step gives it. Empty if it stays where it is, or is deleted."""
    kind, before = step.item.kind, step.item.theirs
    after = items.with_keys(before, step.goal, {items.NAME, items.CONTAINER}.intersection(step.keys))
    return after if step.goal and items.place(kind, after) != items.place(kind, before) else {}
