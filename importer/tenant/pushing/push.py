"""A push, from its plan to the new base.

It is not atomic, so it first stores what it is about to send. Whoever comes next finds out from the tenant how much of
that has arrived, and moves the base on by just that.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain

from importer.applier.operations import mirroring
from importer.kinds import KIND_NAMES, MAPPING, RESOURCE_KINDS
from importer.model.builtin import stored_model
from importer.report.change import Change
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.report import Report, Summary, empty_summary
from importer.report.wording import plural
from importer.spool import Spool, chunked
from importer.store import jobs, tracking
from importer.store.rows import Mapping, Resource
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.describing import Describer, action_of
from importer.tenant.guard import RemovalGuard
from importer.tenant.items import Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.problems import CappedProblems
from importer.tenant.pushing.checks import PushChecks
from importer.tenant.pushing.impact import impact_of_push
from importer.tenant.pushing.plan import PushPlan, Step
from importer.tenant.pushing.read_back import ReadBack
from importer.tenant.pushing.sender import Sender
from importer.tenant.remote import answers
from importer.tenant.remote.api import REJECTED, Api
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.remote.model import TenantModel
from importer.tenant.remote.parsing import AnswerParser
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy, save_bases
from importer.views.plan import checksum_of

STALE_SECONDS = 60
"""Deletions come last and cannot be undone, so a push that has taken longer checks them once more."""

_AGAIN = Hint("push", "push again to finish")
_FINAL_ERRORS = (REJECTED, "conflict", "differs")


@dataclass(frozen=True)
class PushOptions:
    delete: bool
    force: bool
    max_share: float


def changes_of(steps: Iterable[Step], describer: Describer) -> tuple[Spool[Change], Summary]:
    """The steps as a report lists and counts them."""
    changes: Spool[Change] = Spool(Change)
    summary = empty_summary()
    for chunk in items.chunks(steps):
        describer.load(fields for step in chunk for fields in (step.item.base, step.goal))
        for step in chunk:
            changes.append(describer.change(step.item, step.goal))
            summary[KIND_NAMES[step.item.kind]][action_of(step.item.base, step.goal)] += 1
    return changes, summary


class Push:
    """Fills in a report, in the order `prepare`, `save_intent`, `send`, `save_outcome`.

    It reads a snapshot, so a job that runs meanwhile neither waits nor is sent in part. Only the `save_` methods write
    to the catalog, each to the store that it is given.
    """

    def __init__(self, api: Api, snapshot: Store, options: PushOptions, report: Report, cleanup: ExitStack) -> None:
        self._api, self._options, self._report, self._cleanup = api, options, report, cleanup
        self._copy = WorkingCopy(snapshot, stored_model(snapshot))
        self._reader = self._new_reader()
        self._describer = Describer(self._copy, self._copy.model, self._reader.fetched)
        self._plan = PushPlan(self._copy, self._reader, self._describer, deletes=options.delete)
        self._began = time.monotonic()
        last_pull = jobs.last_kept(snapshot, verb="pull", subject=api.url)
        self._last_pull = last_pull.started if last_pull else 0
        self._outcome: Iterable[TrackedItem] = ()
        self._still_sent: Iterable[Item] = ()
        """What stays stored as sent after this push, for the next pull or push to look for."""
        self.is_resuming = tracking.has_sent(snapshot)

    @property
    def has_steps(self) -> bool:
        return len(self._plan) > 0

    def prepare(self) -> None:
        """Everything up to the first write. It is all that a dry run does."""
        plan, report = self._plan, self._report
        if self.is_resuming:
            self._api.await_own_jobs()
        plan.make()
        checks = PushChecks(plan, self._reader, self._describer, plan.problems)
        checks.check_model(self._api, self._copy.model)
        checks.check_mappings()
        checks.check_deletions(self._last_pull)
        if self.is_resuming:
            message = f"the last push did not finish; {plural(plan.resumed, 'change')} of it had arrived unrecorded"
            report.problems.append(Problem("resumed", message, "notice"))
        report.problems += plan.problems.all()
        if self._options.delete and not self._options.force and not plan.problems.has_errors:
            guard = RemovalGuard(self._copy, self._describer)
            for item in plan.removals(*RESOURCE_KINDS):
                guard.note(item.kind, before=item.base, after={})
            report.problems += guard.objections("the push", "delete", self._options.max_share)
        if report.errors:
            report.result = "failed" if any(error.code == "not-found" for error in report.errors) else "refused"

    def list_changes(self) -> None:
        """With the checksum for `--expect`. That leaves out new ids, so that it holds in another catalog too."""
        report = self._report
        report.changes, report.summary = changes_of(self._plan, self._describer)
        report.plan = checksum_of(
            (one.resource_type, one.action, one.name, one.fields, one.action != "added" and one.id)
            for one in report.changes
        )

    def find_impact(self) -> None:
        self._report.impact = impact_of_push(self._copy, self._plan)

    def send(self) -> None:
        """Make the writes until one fails, and then read back, to report what has arrived."""
        report, reader = self._report, self._new_reader()
        errors = self._write(reader)
        read_back = ReadBack(self._copy, reader, self._describer)
        try:
            read_back.run(self._plan, is_accepted=not errors)
            progress = f"{len(read_back.arrived):,} of {plural(len(self._plan), 'change')} arrived"
            progress += f", and {read_back.left:,} still {'waits' if read_back.left == 1 else 'wait'}, whole or in part"
        except Fault as fault:
            errors.append(Problem(fault.code, fault.message))
            progress = "what has arrived is not known"
        self._outcome = read_back.outcome
        report.changes, report.summary = changes_of(read_back.arrived, self._describer)
        report.problems += errors + read_back.problems.all()
        if errors:
            report.problems.append(Problem("unfinished", f"the push did not finish: {progress}", hint=_AGAIN))
        if any(error.code not in _FINAL_ERRORS for error in errors):  # a write that got no answer may still arrive
            self._still_sent = self._goals()
        elif errors:  # nothing is on its way, so if the rest turns up there later, that is someone else's work
            self._still_sent = (Item(item.id, item.kind, item.base) for item in read_back.outcome)
        if report.errors:
            is_untouched = not read_back.arrived and [error.code for error in errors] == [REJECTED]
            report.result = "failed" if is_untouched else "partial"

    def _write(self, reader: TenantReader) -> list[Problem]:
        """Returns the errors that stopped it, if any."""
        sender = Sender(self._api, self._copy, self._plan, self._reader.fetched, IdMatcher(self._copy, reader))
        problems = CappedProblems()
        try:
            sender.send_changes()
            if self._options.delete:
                checks = PushChecks(self._plan, self._new_reader(), self._describer, problems)
                if time.monotonic() - self._began > STALE_SECONDS:
                    checks.check_deletions(self._last_pull)
                checks.check_moves()
            if not problems.has_errors:
                sender.send_deletions()
        except Fault as fault:
            return [Problem(fault.code, fault.message), *problems.all()]
        return problems.all()

    def save_resumed(self, store: Store) -> None:
        """Move the base on to what the tenant has already, and so close the books on the unfinished push."""
        save_bases(store, self._planned_items())
        self._take_ids(store, self._planned_items())
        _save_sent(store, ())

    def save_intent(self, store: Store) -> None:
        self._take_ids(store, self._planned_items())
        _save_sent(store, self._goals())

    def save_outcome(self, store: Store) -> None:
        save_bases(store, chain(self._plan.settled, self._outcome))
        self._take_ids(store, chain(self._plan.settled, self._outcome))
        _save_sent(store, self._still_sent)

    def _take_ids(self, store: Store, tracked: Iterable[TrackedItem]) -> None:
        """Give our resources, and the mappings among `tracked`, the ids that they have on the tenant."""
        ids = self._copy.ids
        for chunk in chunked(ids):
            rows = self._copy.store.pluck(Resource, "uuid", chunk, "pk uuid")
            mirroring.give_ids(store, Resource, {pk: ids[id] for pk, id in rows})
        mappings = (item for item in tracked if item.kind == MAPPING and item.row and item.theirs)
        for some in chunked(one for one in mappings if one.ours.get(items.MAPPING_ID) != one.theirs[items.MAPPING_ID]):
            mirroring.give_ids(store, Mapping, {one.row: items.scalar(one.theirs, items.MAPPING_ID) for one in some})

    def _planned_items(self) -> Iterator[TrackedItem]:
        return chain(self._plan.settled, (step.item for step in self._plan))

    def _goals(self) -> Iterator[Item]:
        return (step.result(self._copy.ids) for step in self._plan)

    def _new_reader(self) -> TenantReader:
        """A reader remembers what it has read, so each look at the tenant after a write needs a new one."""
        model = TenantModel(self._copy.model.entries.values())
        parser = AnswerParser(model, answers.Reference(id=self._copy.default_status.id))
        return TenantReader(self._api, parser, self._cleanup.enter_context(closing(FetchedItems())))


def _save_sent(store: Store, sent: Iterable[Item]) -> None:
    tracking.clear_sent(store)
    tracking.add_sent(store, ((id, kind, items.encode(fields)) for id, kind, fields in sent))
