"""A sync's cycle: one full sync, or batches and then a finalization. Each applies, withdraws, and asks the guard."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.applier.operations import marks, withdrawal
from importer.changes.change_set import ChangeSet
from importer.errors import InputError
from importer.jobs.job import Job
from importer.kinds import ASSET
from importer.ownership.state import FINALIZED, OPEN, REFUSED, UNDONE, State, SyncSettings, listed_by, states
from importer.ownership.work import OthersWork
from importer.report.hint import Hint
from importer.report.problem import Problem
from importer.report.wording import did_you_mean, listing, plural, quote
from importer.store import feeds, jobs, queries, receipts
from importer.store.rows import Resource, Sync
from importer.sync import guard, notices
from importer.sync.batches import Batches
from importer.sync.finalization import Finalization
from importer.sync.guard import Objection
from importer.sync.importing import SyncImport, SyncInput
from importer.sync.losses import Loss, Losses
from importer.sync.policy import Policy, missing_status


def unknown_sync(name: str, known: list[str]) -> InputError:
    return InputError(Problem("not-found", f"no sync {quote(name)}{did_you_mean(name, known)}"))


class Synchronization:
    def __init__(self, job: Job, name: str) -> None:
        self._job, self._store, self._name = job, job.store, name
        known = states(job.store)
        self._is_known = name in known
        self._state = known.pop(name) if name in known else State(next(job.store.pks), name, slot=job.store.job)
        self._peers = list(known.values())
        self._batches = Batches(job.store, name)
        self._last_time = self._state.settings
        self._held_before, self._absent_before = self._state.all_held, self._state.absent.copy()
        self._import = SyncImport(job, self._state, self._peers, self._batches)
        self._finalization: Finalization | None = None

    def full(self, given: SyncInput) -> None:
        """A whole cycle. It withdraws whatever it does not list, unless it is an upsert."""
        job, state, upsert = self._job, self._state, given.upsert
        self._apply_settings(given.policy, state.settings)
        self._batches.discard(FINALIZED)
        self._import.run(given, ends_cycle=True)
        if not job.is_kept:
            return
        listed, objections = self._import.listed, list[Objection]()
        if not job.report.ok:
            job.warn("spoiled", "since some commands failed, nothing was withdrawn")
        elif upsert:
            self._withdraw(listed, upsert.missing(self._store, state, job.outcome, listed))
        else:
            objections += self._object_if_empty(listed)
            self._withdraw(listed, state.all_held - listed)
        self._guard_and_save(given.policy, objections, excused=upsert.deleted if upsert else BitMap64())

    def batch(self, given: SyncInput) -> None:
        self._apply_settings(given.policy, self._state.settings)
        self._import.run(given, ends_cycle=False)
        if self._job.is_kept:
            self._batches.add(self._import.listed)
            self._guard_and_save(given.policy, [], excused=BitMap64())
        if self._job.report.ok:
            self._batches.confirm(self._job.request.id)

    def finalize(self, policy: Policy, expected_batches: int | None) -> None:
        job, state, batches = self._job, self._state, self._batches
        cycle = batches.with_status(OPEN)
        is_second_try = not cycle and (policy.force or expected_batches is not None)
        cycle = batches.with_status(REFUSED) if is_second_try else cycle
        self._apply_settings(policy, (is_second_try and state.refused_settings) or state.settings)
        missing, listed = batches.missing(), listed_by(cycle) - state.absent  # absent: named in a REMOVE since
        listings = [listed_by([batch]) for batch in cycle]
        different = guard.different_batches(listings)
        objections = list(self._object_if_empty(listed))
        if expected_batches != different:
            objections += self._object_to_gaps(listed, listings)
        self._close_cycle(is_spoiled=bool(missing))
        name = quote(self._name)
        if missing:
            lost = listing((one.batch for one in missing), most=3)
            job.refuse(f"sync {name} withdraws nothing, since batch {lost} did not succeed; the cycle has ended")
        elif not cycle:
            job.refuse(
                f"sync {name} has had no batch since its last finalization, so it lists nothing; nothing was withdrawn"
            )
        elif expected_batches not in (None, len(cycle), different):
            job.refuse(
                f"sync {name} has had {plural(len(cycle), 'batch')}, not {expected_batches:,}; nothing was withdrawn"
            )
        else:
            self._withdraw(listed, state.all_held - listed)
            batches.finalize()
            self._guard_and_save(policy, objections, excused=BitMap64())

    def end_spoiled_cycle(self) -> None:
        if not self._batches.missing():
            raise InputError(Problem("conflict", f"sync {quote(self._name)} has no spoiled cycle to end"))
        self.finalize(Policy(), None)

    def forget(self) -> None:
        if feeds.find_feed(self._store, self._name):
            self._job.refuse(
                f"sync {quote(self._name)} belongs to a feed, which could then never remove anything",
                hint=Hint("remove-feed", f"`importer feed remove {self._name}` comes first"),
            )
            return
        if not self._is_known and not self._batches.missing():
            raise unknown_sync(self._name, [peer.name for peer in self._peers])
        self._batches.discard(FINALIZED)
        author = self._state.author
        withdrawal.release_claims(self._store, author, author.claimed(self._store))
        self._store.delete(Sync, [self._state.pk])
        receipts.drop(self._store, self._state.pk)

    def _apply_settings(self, policy: Policy, last_time: SyncSettings) -> None:
        self._state.settings, self._state.refused_settings = policy.settings(last_time), None
        missing_status(self._state.settings.on_missing, self._job.model)  # a misspelt one fails before the work

    def _close_cycle(self, *, is_spoiled: bool) -> None:
        """However the finalization ends, the next batch begins a new cycle."""
        if is_spoiled:
            self._batches.discard()
        elif self._is_known and self._batches.with_status(OPEN):
            replace(self._state, settings=self._last_time, refused_settings=self._state.settings).save(self._store)
        self._batches.refuse()
        self._job.checkpoint()

    def _withdraw(self, listed: BitMap64, missing: BitMap64) -> None:
        self._job.announce("withdrawing")
        self._finalization = Finalization(self._job, self._state, self._peers, listed, missing)
        self._finalization.run()

    def _object_if_empty(self, listed: BitMap64) -> Iterator[Objection]:
        state = self._state
        if not listed:
            yield Objection("lists nothing")
        elif not listed.intersect(state.held[ASSET]):
            unmarked = (state.owned & state.held[ASSET]) - marks.marked(self._store)
            if owned := queries.existing(self._store, Resource, unmarked):
                yield Objection(f"lists no asset, and owns {len(owned):,}")

    def _object_to_gaps(self, listed: BitMap64, cycle: list[BitMap64]) -> Iterator[Objection]:
        if queries.existing(self._store, Resource, listed_by(self._batches.with_status(UNDONE)) - listed):
            yield Objection("has had a batch undone, and no other lists all that it did")
        last_cycle = [listed_by([batch]) for batch in self._batches.with_status(FINALIZED)]
        if gap := guard.lost_batch(listed, cycle, last_cycle):
            yield gap

    def _guard_and_save(self, policy: Policy, objections: list[Objection], *, excused: BitMap64) -> None:
        """Refuse the job if the guard objects. Otherwise report what was kept or replaced, and save the state."""
        job, state = self._job, self._state
        self._fail_unless_removed(job.outcome.displaced)
        prior = state.baseline if self._finalization else self._held_before
        if policy.force:
            state.peaks = []
        elif objections := objections + self._object_to_losses(prior, excused):
            for objection in objections:
                job.refuse(objection.refusal(self._name), hint=objection.hint)
            return
        self._add_notices(newcomers=(state.held[ASSET] - prior) - state.absent)
        if self._finalization:
            state.baseline, state.takeovers = state.all_held, []
        state.save(self._store)

    def _object_to_losses(self, prior: BitMap64, excused: BitMap64) -> list[Objection]:
        job, state = self._job, self._state
        losses = list(Losses(ChangeSet.so_far(self._store), job.model, state, prior, excused))
        forgotten = jobs.last_before(self._store, job.started - guard.DAYS_REMEMBERED * 86_400_000) if losses else 0
        # After explicit deletes the source is really smaller, so its earlier peaks no longer count.
        peaks = [] if excused else [peak for peak in state.peaks if peak.job > forgotten]
        if losses or excused:
            state.peaks = guard.with_peaks_of(losses, peaks, self._store.job)
        return list(guard.objections(chain(losses, self._repaired_edits()), peaks, state.settings.max_share))

    def _repaired_edits(self) -> Iterator[Loss]:
        """The first cycle under `repair` reverts all earlier edits at once, which the guard counts as a loss."""
        if self._is_known and self._state.settings.edits == "repair" and self._last_time.edits != "repair":
            held = len(self._state.resources)
            yield Loss("edits", "undo the edits on", "resources", len(self._job.outcome.overruled), held, held)

    def _add_notices(self, newcomers: BitMap64) -> None:
        job, author, peers = self._job, self._state.author, [peer.author for peer in self._peers]
        notices.warn_replaced(job, author, peers)
        staying = self._finalization.staying if self._finalization else {}
        staying.setdefault(notices.LISTED_ELSEWHERE, BitMap64()).update(self._import.listed_elsewhere)
        spared = self._import.spared | (self._finalization.spared if self._finalization else BitMap64())
        notices.warn_spared(
            job, OthersWork(self._store, job.model, author, peers), spared, self._absent_before, newcomers
        )
        for reason, pks in staying.items():
            notices.warn_staying(job, reason, pks - spared)

    def _fail_unless_removed(self, displaced: dict[int, Problem]) -> None:
        if staying := self._store.get(Resource, displaced):
            for pk, resource in staying.items():
                if resource.kind == ASSET:
                    advice = f"or hand its work on with `importer merge {resource.uuid} NEW_ID`"
                    displaced[pk].hint = Hint("merge", advice, {"old": resource.uuid})
            raise InputError(*(displaced[pk] for pk in staying))
