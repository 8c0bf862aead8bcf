"""A push, from its plan to the new base.

It is not atomic, so it first stores what it is about to send. Whoever comes next finds out from the tenant how much of
that has arrived, and moves the base on by just that.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain

from msgspec.structs import replace

from importer.applier.operations import mirroring
from importer.kinds import COMPLEX_RELATION, KIND_NAMES, MAPPING
from importer.model.builtin import stored_model
from importer.report.change import Change
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.report import Report, Summary, empty_summary
from importer.report.wording import listing, plural, quote
from importer.spool import Spool, chunked
from importer.store import jobs, tracking
from importer.store.rows import Mapping, Resource
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.describing import Describer, action_of
from importer.tenant.guard import RemovalGuard
from importer.tenant.items import Fields, Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.problems import CappedProblems
from importer.tenant.pushing.checks import check_deletions, check_mappings, check_model, check_moves
from importer.tenant.pushing.plan import PushPlan, Step, read_touched
from importer.tenant.pushing.sender import Sender
from importer.tenant.remote import answers
from importer.tenant.remote.api import Api
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.remote.model import TenantModel
from importer.tenant.remote.parsing import AnswerParser
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling
from importer.tenant.working_copy import WorkingCopy, save_bases
from importer.views.plan import checksum_of

STALE_SECONDS = 60
"""Deletions come last and cannot be undone, so a push that has taken longer checks them once more."""

_AGAIN = Hint("push", "push again to finish")
_PREFER = Hint("prefer", "`importer pull --prefer tenant` takes the tenant's")


@dataclass(frozen=True)
class PushOptions:
    delete: bool
    force: bool
    max_share: float


def described(words: Describer, steps: Iterable[Step]) -> tuple[Spool[Change], Summary]:
    """The changes from each side's base to its goal."""
    changes: Spool[Change] = Spool(Change)
    summary = empty_summary()
    for chunk in chunked(steps):
        words.load(fields for side, goal in chunk for fields in (side.base, goal))
        for side, goal in chunk:
            changes.append(words.change(side, side.base, goal))
            summary[KIND_NAMES[side.kind]][action_of(side.base, goal)] += 1
    return changes, summary


class Push:
    """Fills in a report. `store` is a snapshot, so a job that runs meanwhile neither waits nor is sent in part."""

    def __init__(self, api: Api, store: Store, options: PushOptions, report: Report, resources: ExitStack) -> None:
        self._api, self._options, self._report, self._resources = api, options, report, resources
        self._copy = WorkingCopy(store, stored_model(store))
        self._reader = self._new_reader()
        self._words = Describer(self._copy, self._copy.model, self._reader.fetched)
        self._plan = PushPlan(self._copy, self._reader, self._words, deletes=options.delete)
        self.is_resuming = tracking.has_sent(store)
        self._outcome: Spool[TrackedItem] = items.spool(TrackedItem)
        self._is_outcome_final = False
        self._respelled = CappedProblems()
        self._is_finished, self._began = False, time.monotonic()
        self._last_pull = pull.started if (pull := jobs.last_kept(store, verb="pull", subject=api.url)) else 0

    def _new_reader(self) -> TenantReader:
        status = answers.Reference(id=self._copy.default_status.id)
        fetched = self._resources.enter_context(closing(FetchedItems()))
        return TenantReader(self._api, AnswerParser(TenantModel(self._copy.model.entries.values()), status), fetched)

    def prepare(self) -> None:
        """Everything up to the first write. It is all that a dry run does."""
        plan, report, options = self._plan, self._report, self._options
        if self.is_resuming:
            self._api.await_own_jobs()
        plan.make()
        check_model(self._api, plan, self._copy.model, self._words)
        check_mappings(self._reader, plan, self._words)
        check_deletions(self._reader, plan, self._words, self._last_pull, plan.problems)
        if self.is_resuming:
            message = f"the last push did not finish; {plural(plan.resumed, 'change')} of it had arrived unrecorded"
            report.problems.append(Problem("resumed", message, "notice"))
        report.problems += plan.problems.all()
        if options.delete and not options.force and not plan.problems.has_errors:
            guard = RemovalGuard(self._copy, self._words)
            for side, goal in chain(*plan.steps[:MAPPING]):
                if not goal:
                    guard.note(side.kind, side.base, goal)
            report.problems += guard.objections("the push", "delete", options.max_share)
        if report.errors:
            report.result = "failed" if any(error.code == "not-found" for error in report.errors) else "refused"

    def list_changes(self) -> None:
        report = self._report
        report.changes, report.summary = described(self._words, self._plan)
        report.plan = checksum_of(
            (one.resource_type, one.action, one.name, one.fields, one.action != "added" and one.id)
            for one in report.changes
        )

    @property
    def has_steps(self) -> bool:
        return any(self._plan.steps)

    def save_start(self, store: Store) -> None:
        """Move the base on to what the tenant has already."""
        save_bases(store, chain(self._plan.settled, (side for side, _ in self._plan)))
        self._take_ids(store, chain(self._plan.settled, (side for side, _ in self._plan)))
        tracking.clear_sent(store)

    def save_intent(self, store: Store) -> None:
        self._take_ids(store, chain(self._plan.settled, (side for side, _ in self._plan)))
        tracking.clear_sent(store)
        tracking.add_sent(store, ((side.id, side.kind, items.encode(goal)) for side, goal in self._plan))

    def send(self) -> None:
        reader, problems, arrived = self._new_reader(), CappedProblems(), items.spool(Step)
        failures = []
        try:
            self._send(IdMatcher(self._copy, reader), problems)
        except Fault as fault:
            failures.append(fault)
        is_stopped = bool(failures) or problems.has_errors
        try:
            left = self._compare(
                self._read_back(reader, not is_stopped), arrived, CappedProblems() if is_stopped else problems
            )
            progress = f"{len(arrived):,} of {plural(sum(map(len, self._plan.steps)), 'change')} arrived"
            progress += f", and {left:,} still {'waits' if left == 1 else 'wait'}, whole or in part"
            self._is_finished = not is_stopped
            self._is_outcome_final = all(fault.code == "rejected" for fault in failures)
        except Fault as fault:
            failures.append(fault)
            progress = "what has arrived is not known"
        report = self._report
        report.changes, report.summary = described(self._words, arrived)
        report.problems += [Problem(fault.code, fault.message) for fault in failures] + problems.all()
        report.problems += self._respelled.all()
        if not self._is_finished:
            report.problems.append(Problem("unfinished", f"the push did not finish: {progress}", hint=_AGAIN))
        if report.errors:  # a write that got no answer may still arrive
            is_untouched = not arrived and [fault.code for fault in failures] == ["rejected"]
            report.result = "failed" if is_untouched else "partial"

    def _send(self, matcher: IdMatcher, problems: CappedProblems) -> None:
        sender = Sender(self._api, self._copy, self._plan, self._reader.fetched, matcher)
        sender.send()
        if self._options.delete:
            check_moves(self._new_reader(), self._plan, self._words, problems)
        if self._options.delete and time.monotonic() - self._began > STALE_SECONDS:
            check_deletions(self._new_reader(), self._plan, self._words, self._last_pull, problems)
        if not problems.has_errors:
            sender.delete()

    def _compare(self, steps: Iterable[Step], arrived: Spool[Step], problems: CappedProblems) -> int:
        """Returns how many have not arrived whole."""
        left = 0
        for side, goal in steps:
            base = items.common_base(side, self._copy.default_status.id)
            for key in items.changed(side.base, base):
                if items.SPELLING + key in base:
                    self._respelled.add("respelled", partial(self._spelling, side, key), "warning")
            self._outcome.append(replace(side, base=base))
            if items.changed(side.base, base):
                arrived.append((side, base))
            # A tenant may drop a mapping with its resource.
            is_dropped_orphan = side.kind == MAPPING and not base and items.TARGET not in goal
            if (keys := items.changed(base, goal)) and not is_dropped_orphan:
                left += 1
                problems.add("differs", partial(self._differs, side, goal, keys), hint=_PREFER)
        return left

    def _read_back(self, reader: TenantReader, is_accepted: bool) -> Iterator[Step]:
        """Each step under the tenant's ids, with what the tenant holds now."""
        copy, matcher = self._copy, IdMatcher(self._copy, reader)
        matcher.match_all(
            TrackedItem(side.id, side.kind, {}, goal)
            for side, goal in chain(*self._plan.steps[:MAPPING])
            if not side.theirs
        )
        steps: Spool[Step] = items.spool(Step)
        touched: Spool[tuple[TrackedItem, list[str]]] = items.spool(tuple[TrackedItem, list[str]])
        for side, goal in self._plan:
            side.ours = items.translated(Item(side.id, side.kind, side.ours), copy.ids).fields
            side.id, _, goal = items.translated(Item(side.id, side.kind, goal), copy.ids)
            keys = items.changed(side.base, goal)
            if goal and side.kind < COMPLEX_RELATION and all(key[0] in items.ASPECTS for key in keys):
                reader.put([Item(side.id, side.kind, {items.NAME: goal[items.NAME]})])  # only its values need reading
            steps.append((side, goal))
            touched.append((replace(side, base=goal and side.base), keys))
        read_touched(reader, touched)
        for chunk in steps.chunks():
            found = reader.fetched.get([side.id for side, _ in chunk])
            for side, goal in chunk:
                side.sent = goal
                side.theirs = in_our_spelling(side, found[side.id].fields, is_accepted=is_accepted)
                yield side, goal

    def _differs(self, side: TrackedItem, goal: Fields, keys: list[str]) -> str:
        if goal and side.theirs:
            return f"after the push, {self._words.disagreement(replace(side, base={}, ours=goal), keys[0])}"
        return f"after the push, {self._words.subject(side)} is {'not' if goal else 'still'} on the tenant"

    def _spelling(self, side: TrackedItem, key: str) -> str:
        stored = listing(map(quote, side.theirs[items.SPELLING + key]))
        return f"{self._words.subject(side)}: the tenant stores {self._words.field(side.kind, key)} as {stored}"

    def save_outcome(self, store: Store) -> None:
        save_bases(store, chain(self._plan.settled, self._outcome))
        self._take_ids(store, chain(self._plan.settled, self._outcome))
        if self._is_finished or not self.has_steps:
            tracking.clear_sent(store)
        elif self._is_outcome_final:  # if the rest turns up there later, that is someone else's work
            tracking.clear_sent(store)
            tracking.add_sent(store, ((side.id, side.kind, items.encode(side.base)) for side in self._outcome))
        elif self._copy.ids:
            sent = [items.translated(Item(side.id, side.kind, goal), self._copy.ids) for side, goal in self._plan]
            tracking.clear_sent(store)
            tracking.add_sent(store, ((id, kind, items.encode(goal)) for id, kind, goal in sent))

    def _take_ids(self, store: Store, sides: Iterable[TrackedItem]) -> None:
        for chunk in chunked(self._copy.ids):
            rows = self._copy.store.pluck(Resource, "uuid", chunk, "pk uuid")
            mirroring.give_ids(store, Resource, {pk: self._copy.ids[id] for pk, id in rows})
        for some in chunked(side for side in sides if side.kind == MAPPING and side.row and side.theirs):
            ids = {side.row: side.theirs[items.MAPPING_ID] for side in some}
            others = {side.row: ids[side.row][0] for side in some if side.ours.get(items.MAPPING_ID) != ids[side.row]}
            mirroring.give_ids(store, Mapping, others)
