"""After the writes: reading what the tenant holds now, and comparing it with what was sent."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from importer.kinds import COMPLEX_RELATION, MAPPING, RESOURCE_KINDS
from importer.report.hint import Hint
from importer.report.wording import listing, quote
from importer.spool import Spool
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.problems import CappedProblems
from importer.tenant.pushing.plan import Lookup, PushPlan, Step, look_up
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling
from importer.tenant.working_copy import WorkingCopy

_PREFER = Hint("prefer", "`importer pull --prefer tenant` takes the tenant's")


class ReadBack:
    def __init__(self, copy: WorkingCopy, reader: TenantReader, describer: Describer) -> None:
        self._copy, self._reader, self._describer = copy, reader, describer
        self.outcome: Spool[TrackedItem] = items.spool(TrackedItem)
        """The plan's items under the tenant's ids, each with its base moved on by what has arrived."""
        self.arrived: Spool[Step] = items.spool(Step)
        """The steps, or the parts of them, that have arrived."""
        self.left = 0
        """How many steps have not arrived whole."""
        self.problems = CappedProblems()

    def run(self, plan: PushPlan, *, is_accepted: bool) -> None:
        """`is_accepted` says that every write went through, so that whatever has not arrived is an error."""
        made = (step for step in plan.writes(*RESOURCE_KINDS) if step.is_new)
        IdMatcher(self._copy, self._reader).match_all(
            TrackedItem(step.item.id, step.item.kind, base={}, ours=step.goal) for step in made
        )
        steps: Spool[Step] = items.spool(Step)
        for step in plan:
            steps.append(self._under_their_ids(step))
        look_up(self._reader, self._lookups(steps))
        for chunk in steps.chunks():
            found = self._reader.fetched.beside(step.item for step in chunk)
            for step, (item, theirs) in zip(chunk, found, strict=True):
                assert theirs is not None
                item.theirs = in_our_spelling(item, theirs, is_accepted=is_accepted)
                self._compare(step, is_accepted)

    def _under_their_ids(self, step: Step) -> Step:
        item, result = step.item, step.result(self._copy.ids)
        ours = items.translated(Item(item.id, item.kind, item.ours), self._copy.ids).fields
        return Step(replace(item, id=result.id, ours=ours, sent=result.fields), result.fields)

    def _lookups(self, steps: Spool[Step]) -> Iterator[Lookup]:
        for step in steps:
            item, keys = step.item, step.keys
            if step.goal and item.kind < COMPLEX_RELATION and all(key[0] in items.ASPECTS for key in keys):
                # Only its values have changed. To have the resource count as found saves a request.
                self._reader.put([Item(item.id, item.kind, {items.NAME: step.goal[items.NAME]})])
            yield Lookup(item.id, item.kind, keys, is_expected=bool(step.goal and item.base))

    def _compare(self, step: Step, is_accepted: bool) -> None:
        item, goal = step.item, step.goal
        base = items.common_base(item, self._copy.default_status.id)
        self.outcome.append(replace(item, base=base))
        if arrived := items.changed(item.base, base):
            self.arrived.append(Step(item, base))
        for key in arrived:
            if items.SPELLING + key in base:
                self.problems.add("respelled", partial(self._respelled, item, key), "warning")
        is_dropped_orphan = item.kind == MAPPING and not base and items.TARGET not in goal  # with its resource
        if (missing := items.changed(base, goal)) and not is_dropped_orphan:
            self.left += 1
            if is_accepted:
                self.problems.add("differs", partial(self._differs, step, missing[0]), hint=_PREFER)

    def _respelled(self, item: TrackedItem, key: str) -> str:
        field, stored = self._describer.field(item.kind, key), listing(map(quote, item.theirs[items.SPELLING + key]))
        return f"{self._describer.subject(item)}: the tenant stores {field} as {stored}"

    def _differs(self, step: Step, key: str) -> str:
        if step.goal and step.item.theirs:
            return f"after the push, {self._describer.disagreement(replace(step.item, base={}, ours=step.goal), key)}"
        state = "not on the tenant" if step.goal else "still on the tenant"
        return f"after the push, {self._describer.subject(step.item)} is {state}"
