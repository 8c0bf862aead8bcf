"""The verbs pull, push and status."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from heapq import nsmallest
from itertools import islice
from typing import Any, get_args

from importer.changes.change_set import ChangeSet
from importer.clock import now
from importer.errors import CatalogError, InputError, UsageError
from importer.jobs.job import CatalogJobs, Job, JobRequest
from importer.jobs.runner import replay
from importer.kinds import KIND_NAMES
from importer.model.builtin import stored_model
from importer.report.change import Change
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.progress import OnProgress, Progress
from importer.report.report import Report, empty_summary
from importer.report.wording import quote
from importer.store import jobs, tracking
from importer.store.store import Store
from importer.sync.policy import DEFAULT_MAX_SHARE, Policy
from importer.tenant import items
from importer.tenant.describing import Describer, action_of
from importer.tenant.pulling.merge import Prefer
from importer.tenant.pulling.pull import Pull, PullOptions, communities_of
from importer.tenant.pushing.plan import Step, waiting
from importer.tenant.pushing.push import Push, PushOptions, changes_of
from importer.tenant.remote.api import Api, tenant_url
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.working_copy import WorkingCopy
from importer.views.plan import listed_changes


class TenantVerbs:
    """Connects, takes the locks and records the job. `Pull` and `Push` do the work."""

    def __init__(self, catalog: CatalogJobs, on_progress: OnProgress) -> None:
        self._catalog, self._database, self._on_progress = catalog, catalog.database, on_progress
        self._progress = Progress("", 0, 0.0)

    def pull(
        self,
        request: JobRequest,
        url: str | None,
        communities: Sequence[str] | None,
        model_only: bool,
        prefer: Prefer | None,
        force: bool,
        max_share: float | None,
    ) -> Report:
        if prefer not in (None, *get_args(Prefer)):
            raise UsageError(f'prefer is "tenant" or "local", not {quote(prefer)}')
        communities = [communities] if isinstance(communities, str) else communities
        options = PullOptions(communities, model_only, prefer, force, _share(max_share))
        with ExitStack() as cleanup:
            api = self._connect(url, request, cleanup)
            request = replace(request, subject=f"{api.url} (the model)" if model_only else api.url)
            pull = Pull(api, cleanup.enter_context(closing(FetchedItems())), options)
            try:
                with self._database.read() as store:
                    if done := replay(store, request):
                        return done
                    pull.read(store, self._advance)
            except Fault as fault:
                problem = fault.problem()

                def fail(job: Job) -> None:
                    raise InputError(problem)

                return self._catalog.perform(request, fail)
            report = self._catalog.perform(request, pull.apply)
        if report.is_kept and not request.dry_run:
            report.changes = _ChangesOfJob(self._catalog, report.job)
        return report

    def push(
        self,
        request: JobRequest,
        delete: bool,
        force: bool,
        max_share: float | None,
        objections: Callable[[Store], list[Problem]] = lambda store: [],
    ) -> Report:
        """`objections` sees the very snapshot that is about to be sent, and may refuse it."""
        options = PushOptions(delete, force, _share(max_share))
        report = Report(request.id, dry_run=request.dry_run, changes=[])
        with ExitStack() as cleanup:
            api = self._connect(None, request, cleanup)
            request = replace(request, subject=api.url)
            started, store = now(), cleanup.enter_context(self._database.read())
            if done := replay(store, request):
                return done
            push = Push(api, store, options, report, cleanup)
            try:
                push.prepare()
            except Fault as fault:
                report.result, report.problems = "failed", [fault.problem()]
            if report.ok and push.has_steps and (reasons := objections(store)):
                report.result, report.problems = "refused", report.problems + reasons
            if report.ok and (request.dry_run or request.expect is not None):
                push.list_changes()
                _hold_to_plan(report, request.expect)
            if request.dry_run:
                if report.is_possible:
                    push.find_impact()
                return report
            report.plan, is_approved = None, report.ok
            if is_approved and push.has_steps:
                self._begin(push, request)
                cleanup.enter_context(_after_first_write())
                self._advance(0.3)
                push.send()

            def record(job: Job) -> None:
                job.started = started
                if is_approved:
                    push.save_outcome(job.store)
                job.report.result, job.report.problems, job.summary = report.result, report.problems, report.summary

            self._catalog.perform(replace(request, expect=None), record)
            if is_approved and not report.is_kept:  # the tenant has refused it all, so nothing is on its way
                with self._database.write() as store:
                    tracking.clear_sent(store)
        return report

    def _begin(self, push: Push, request: JobRequest) -> None:
        """Store what is about to be sent. That replaces what an unfinished push has stored, so it is settled first."""
        if push.is_resuming:
            settling = self._catalog.request("push", f"{request.subject} (what had arrived)", False, None)
            self._catalog.perform(settling, lambda job: push.save_resumed(job.store))
        with self._database.write(on_wait=lambda: self._announce("waiting for another job", 0)) as store:
            push.save_intent(store)

    def status(self, limit: int | None) -> dict[str, Any]:
        with self._database.read() as store:
            tenant, copy = tracking.tenant(store), WorkingCopy(store, stored_model(store))
            candidates = waiting(copy) if tenant else ()

            def steps() -> Iterator[Step]:
                return (Step(item, item.ours) for item in candidates if items.changed(item.base, item.ours))

            summary, ranks = empty_summary(), array("Q")
            for step in steps():
                counts, action = summary[KIND_NAMES[step.item.kind]], action_of(step.item.base, step.goal)
                counts[action] += 1
                ranks.append(counts[action])
            # The first of each kind, so that a thousand additions cannot hide a removal.
            chosen = set(nsmallest(len(ranks) if limit is None else limit, range(len(ranks)), key=ranks.__getitem__))
            some = (step for index, step in enumerate(steps()) if index in chosen)
            changes, _ = changes_of(islice(some, len(chosen)), Describer(copy, copy.model))
            pull, push = (jobs.last_kept(store, verb=verb) for verb in ("pull", "push"))
            return {
                "tenant": tenant and tenant.url,
                "communities": sorted(communities_of(tenant).values()),
                "lastPull": pull and pull.to_dict(),
                "lastPush": push and push.to_dict(),
                "unfinished": bool(tenant) and tracking.has_sent(store),
                "waiting": summary,
                "changes": [change.to_dict() for change in changes],
            }

    def _connect(self, url: str | None, request: JobRequest, cleanup: ExitStack) -> Api:
        """Also waits for any other pull or push of this catalog, which would read or send the same things."""
        api = cleanup.enter_context(closing(Api(self._address(url))))
        api.on_progress = self._announce
        if not request.dry_run:
            cleanup.enter_context(self._database.turn(lambda: self._announce("waiting for another pull or push", 0)))
            self._address(api.url if url else None)  # again: the pull that we waited for may have been the first
        return api

    def _address(self, given: str | None) -> str:
        """The tenant's URL. One that is given must be the one that the catalog tracks, if it tracks any."""
        url = None if given is None else tenant_url(given)
        with self._database.read() as store:
            tracked = tracking.tenant(store)
        if tracked and url not in (None, tracked.url):
            raise UsageError(f"this catalog is the working copy of {tracked.url}; give another tenant its own catalog")
        if tracked is None and url is None:
            raise UsageError("this catalog tracks no tenant yet; start with `importer pull URL`")
        return tracked.url if tracked else str(url)

    def _announce(self, stage: str, more: int) -> None:
        self._progress = Progress(stage, self._progress.commands + more, self._progress.fraction)
        self._on_progress(self._progress)

    def _advance(self, fraction: float) -> None:
        self._progress = self._progress._replace(fraction=fraction)


class _ChangesOfJob:
    """Read from the history when they are asked for: a first pull has as many as the tenant has contents."""

    def __init__(self, catalog: CatalogJobs, job: str) -> None:
        self._catalog, self._job = catalog, job

    def __iter__(self) -> Iterator[Change]:
        with self._catalog.database.read() as store:
            [job] = jobs.latest(store, uuid=self._job)
            return iter(listed_changes(ChangeSet(store, job.number), job.started)[0])


@contextmanager
def _after_first_write() -> Iterator[None]:
    """A catalog's error says that its job has changed nothing, which is then no longer true of the tenant."""
    try:
        yield
    except (CatalogError, OSError) as error:
        message = "the push could not be recorded, and may have arrived; the next push finishes it"
        raise CatalogError(f"{message}: {error.__cause__ or error}") from error


def _share(given: float | None) -> float:
    Policy(max_share=given)  # raises for a share that is out of range
    return DEFAULT_MAX_SHARE if given is None else given


def _hold_to_plan(report: Report, expect: str | None) -> None:
    """Refuse a push whose changes are not those of the dry run that was approved."""
    if expect not in (None, report.plan):
        message = (
            f"the changes are not those of plan {expect}, since the catalog or the tenant has changed"
            f" (their checksum is {report.plan}); nothing was sent"
        )
        report.problems.append(
            Problem("plan", message, hint=Hint("preview-again", "make a new dry run, and review that"))
        )
        report.result, report.changes, report.summary, report.plan = "refused", [], empty_summary(), None
