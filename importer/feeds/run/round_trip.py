"""The run of a feed with `sync.push`: pull, apply and push. They are three jobs, and the feed's tells of all three."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec import structs

from importer.errors import InputError, UsageError
from importer.feeds.definition.definition import Definition
from importer.feeds.run.configuration import VERB, Configuration, definition_of
from importer.jobs.job import CatalogJobs, Job, JobRequest
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.progress import OnProgress
from importer.report.record import JobRecord
from importer.report.report import Report, change_count
from importer.report.wording import listing, plural, quote
from importer.store import feeds, jobs, tracking, versions
from importer.store.store import Store

_MOST_PROBLEMS = 20
"""Of a pull or push. Its own job has them all."""
_FIRST_PULL = Hint("first-pull", "start with `importer pull URL`")
_FORCED_PULL = Hint("pull", "`importer pull --force` removes them all the same")
_REVIEW = Hint("push", "review them with `importer push --dry-run`, then push or undo them")


def require_tenant(store: Store, feed: Definition) -> None:
    if tracking.tenant(store) is None:
        message = "this feed pushes, but the catalog tracks no tenant"
        feed.fail(Fault("not-found", message, "/sync/push", hint=_FIRST_PULL))


class RoundTrip:
    def __init__(self, catalog: CatalogJobs, feed: Definition, request: JobRequest, on_progress: OnProgress) -> None:
        from importer.tenant.verbs import TenantVerbs  # which other feeds do without

        self._catalog, self._feed, self._request = catalog, feed, request
        self._tenant = TenantVerbs(catalog, on_progress)

    def run(self, apply: Callable[[], Report], done: Report | None) -> Report:
        """`done` is the stored report of a run with this job id. That run may have been killed before its push."""
        report = done or self._pull_and(apply)
        is_over = any(problem.code in ("pushed", "unpushed") for problem in report.problems)
        return report if self._request.dry_run or is_over or not report.ok else self._push(report)

    def _pull_and(self, apply: Callable[[], Report]) -> Report:
        try:
            with self._catalog.database.read() as store:
                require_tenant(store, self._feed)
            if self._request.dry_run:
                return apply()
            pull = self._tenant.pull(self._catalog.request("pull", ""), None, None, False, None, False, None)
        except InputError as error:
            return self._stop(Report("", "failed", problems=error.problems))
        except UsageError as error:  # about the variables to sign in with
            return self._stop(Report("", "failed", problems=[Problem("secret", str(error))]))
        if pull.ok:
            return apply()
        why = Problem("unpulled", f"the source was not read, since {_ending('pull', pull)}")
        return self._stop(replace(pull, problems=[why, *_some_problems(pull)]))

    def _stop(self, outcome: Report) -> Report:
        """Record the run as one that got no further."""

        def work(job: Job) -> None:
            Configuration.load(job.store, self._feed).save(job.store)  # so that even its first run is listed
            job.checkpoint()
            job.report.result, job.report.problems = outcome.result, outcome.problems

        return self._catalog.perform(self._request, work)

    def _push(self, run: Report) -> Report:
        objections = partial(_unreviewed, feed=self._feed)
        try:
            push = self._tenant.push(self._catalog.request("push", ""), False, False, None, objections)
        except UsageError as error:
            return self._amend(run, _unpushed(str(error)))
        except BaseException:  # such as a cancel
            self._amend(run, _unpushed("its push was interrupted, and the next run finishes it"))
            raise
        if not push.ok:
            return self._amend(run, _unpushed(_ending("push", push)), *_some_problems(push))
        message = f"{plural(change_count(push.summary), 'change')} went to the tenant, as job {push.job}"
        return self._amend(run, Problem("pushed", message, "notice"), *_some_problems(push))

    def _amend(self, run: Report, *problems: Problem) -> Report:
        """The run's changes stand either way, so a failed push makes it partial."""
        run = replace(run, problems=[*run.problems, *problems], replayed=False)
        run.result = "partial" if run.errors else "success"
        with self._catalog.database.write() as store:
            jobs.amend(store, run)
        return run


def _unpushed(reason: str) -> Problem:
    return Problem("unpushed", f"the source was applied here, but {reason}")


def _ending(verb: str, report: Report) -> str:
    outcome = {"refused": "was refused", "partial": "did not finish"}.get(report.result, "failed")
    return f"the {verb} {outcome} (job {report.job})"


def _some_problems(report: Report) -> Iterator[Problem]:
    for problem in [*report.errors, *report.warnings][:_MOST_PROBLEMS]:
        is_forcible = problem.hint and problem.hint.remedy == "force"  # though not by forcing the feed
        yield structs.replace(problem, hint=_FORCED_PULL) if is_forcible else problem


def _unreviewed(store: Store, feed: Definition) -> list[Problem]:
    """A push sends all that waits. Nobody has agreed to send what jobs other than the pushing feeds have changed."""
    pushing = {feed.name}
    for row in feeds.all_feeds(store):
        with suppress(InputError):
            pushing |= {row.name} if definition_of(row).pushes else set()
    others = [
        f"{job.uuid} ({job.verb}, by {quote(job.actor)})"
        for job in _since_last_push(store)
        if change_count(job.summary)
        and job.verb not in ("pull", "push")
        and not (job.verb == VERB and job.sync in pushing)
    ]
    message = f"nothing was sent, since other jobs have made changes that would go too: {listing(others, most=5)}"
    return [Problem("unreviewed", message, hint=_REVIEW)] if others else []


def _since_last_push(store: Store) -> list[JobRecord]:
    """The jobs that its snapshot lacked, without those that have been undone since, and their undos."""
    tenant = tracking.tenant(store)
    push = jobs.last_kept(store, verb="push", subject=tenant and tenant.url)
    later = {job.uuid: job for job in jobs.kept_after(store, jobs.last_before(store, push.started + 1) if push else 0)}
    for id, undo in jobs.undone_by(store).items():
        # A forced undo may have taken back more, such as a steward's edit that was pulled in between.
        if id in later and not later[id].pruned and versions.replaced_only(store, later[undo].number, later[id].number):
            del later[id], later[undo]
    return list(later.values())
