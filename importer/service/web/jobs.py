"""The list of jobs, and one job: its progress, problems and diff."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from fastapi import Response

from importer.errors import InputError
from importer.paging import Page, Window
from importer.report.change import Action, Change
from importer.report.ledger import count_of
from importer.report.problem import Problem
from importer.report.report import Report
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import TENANT_VERBS, Task
from importer.service.rest.wire import Text
from importer.service.web import advice, changes, previews, sync_settings
from importer.service.web.headings import Heading, of_history, up_to_date
from importer.service.web.pages import PageNumber, page_router, redirect, window
from importer.service.web.visits import Reading, Visit, Writing
from importer.snapshot.snapshot import Snapshot

router = page_router()

_SEVERITIES = ("error", "warning", "notice")
_MOST_UNFINISHED = 10
_PROBLEMS = 20


@router.get("/jobs")
def list_jobs(
    visit: Reading, show: Literal["history", "submitted"] = "history", sync: Text = "", page: PageNumber = 1
) -> Response:
    queue, part = visit.service.jobs, window(page)
    unfinished = queue.unfinished()
    with visit.snapshot() as snapshot:
        if show == "submitted":
            submitted = queue.latest(part)
            jobs = submitted.with_items(up_to_date(snapshot, map(Heading.of_queue, submitted.items)))
        else:
            jobs = of_history(snapshot, snapshot.history.find(part, **({"sync": sync} if sync else {})))
        under_way = up_to_date(snapshot, map(Heading.of_queue, unfinished[:_MOST_UNFINISHED]))
    return visit.render(
        "jobs.html",
        show=show,
        sync=sync,
        jobs=jobs,
        unfinished=list(zip(unfinished, under_way, strict=False)),
        behind=max(len(unfinished) - _MOST_UNFINISHED, 0),
        is_live=bool(unfinished),
    )


@router.get("/jobs/{id}")
def show_job(
    visit: Reading,
    id: str,
    only: Action | None = None,
    page: PageNumber = 1,
    problems: PageNumber = 1,
    later: PageNumber = 1,
    cancel: Literal["late"] | None = None,
) -> Response:
    service, job = visit.service, visit.job(id)
    if job.id != id:
        return redirect(f"/jobs/{job.id}", **visit.request.query_params)
    if not job.is_finished:
        ahead = next((n for n, other in enumerate(service.jobs.unfinished()) if other.id == job.id), 0)
        waiting = {"ahead": ahead, "has_worker": service.worker_lock.is_held()}
        return visit.render("job_running.html", job=job, heading=heading_of(visit, job, None), is_live=True, **waiting)

    report = service.jobs.report(job.id)
    heading = heading_of(visit, job, report)
    all_problems = problems_of(job, report)
    shown = window(problems, _PROBLEMS).of(all_problems)
    with visit.snapshot() as snapshot:
        recorded = snapshot.history.get(job.id)
        mergeable = advice.mergeable(snapshot, shown.items)
        is_tracked = heading.sync is not None and heading.sync in snapshot.syncs.names()
        is_refused_undo = (heading.verb, job.result) == ("undo", "refused")
        later_work = _obstacles(snapshot, heading.subject, window(later, _PROBLEMS)) if is_refused_undo else None
    is_idle_pull = heading.verb == "pull" and not heading.totals
    is_undoable = heading.record and heading.record.is_kept and not heading.undone_by and not is_idle_pull
    return visit.render(
        "tenant_job.html" if heading.verb in TENANT_VERBS else "job.html",
        job=job,
        heading=heading,
        is_preview=heading.is_preview,
        report=report,
        problems=shown,
        problem_count=count_of(all_problems),
        unlisted=[problem for problem in all_problems if problem.unlisted],
        mergeable=mergeable,
        is_tracked=is_tracked,
        diff=_diff(visit, heading, only, window(page)),
        only=only,
        feed=_feed_of(visit, heading),
        feed_preview=previews.status(service, job, report) if heading.verb == "feed" and heading.is_preview else None,
        later_work=later_work,
        is_cancel_late=job.canceled_too_late or (cancel is not None and job.state == "done"),
        is_pruned=bool(recorded and recorded.pruned),
        may_undo=is_undoable and _may(visit, Task("undo", [job.id])),
        **_next_steps(visit, job, report),
    )


def _diff(visit: Visit, job: Heading, only: Action | None, part: Window) -> Page[Change]:
    if only and job.record:
        with visit.snapshot() as snapshot:
            return snapshot.history.changes(job.record, part, only)
    if only and (job.is_preview or job.verb == "push"):
        return changes.of_preview(visit.service, job.id, only, job.totals.get(only, 0), part)
    return visit.service.jobs.changes(job.id, part)


class Obstacle(NamedTuple):
    job: Heading
    change: Change


def _obstacles(snapshot: Snapshot, target: str, part: Window) -> Page[Obstacle]:
    """What stands in the way of undoing the job with the id `target`."""
    job = snapshot.history.get(target)
    found = snapshot.history.in_way_of_undo(job, part) if job and not job.pruned else part.of([])
    return found.with_items(Obstacle(Heading.of_history(later), change) for later, change in found.items)


def heading_of(visit: Visit, job: QueuedJob, report: Report | None) -> Heading:
    service, recorded = visit.service, visit.service.jobs.recorded(job.id)
    heading = Heading.of_history(recorded) if recorded else Heading.of_queue(job)
    heading = replace(heading, summary=report.summary if report else None)
    if report and report.dry_run:
        heading = heading.with_model(changes.model_entries_of_preview(service, job.id, sum(heading.totals.values())))
    with service.catalog.snapshot() as snapshot:
        return up_to_date(snapshot, [heading])[0]


def problems_of(job: QueuedJob, report: Report | None) -> list[Problem]:
    """Errors first. None for a job that was refused because its preview was out of date: its page says that."""
    if report is None or (job.was_overtaken and report.is_remedied_by("preview-again")):
        return []
    return sorted(report.problems, key=lambda problem: _SEVERITIES.index(problem.severity))


def _next_steps(visit: Visit, job: QueuedJob, report: Report | None) -> dict[str, Any]:
    overrides = previews.overrides(job.task, report)
    if not job.task.dry_run or not previews.can_be_previewed(job.task):
        may_run_again = previews.can_run_again(visit.service, job) and _may(visit, job.task)
        has_files = previews.are_kept(visit.service, job.task.files)
        return {"preview": None, "may_run_again": may_run_again, "has_files": has_files, "overrides": overrides}
    preview = previews.status(visit.service, job, report)
    return {
        "preview": preview,
        "application": preview.applied and heading_of(visit, preview.applied, None),
        "settings": {} if preview.applied else sync_settings.of_task(visit.service, job.task),
        "may_apply": _may(visit, job.task),
        "overrides": overrides,
    }


def _feed_of(visit: Visit, heading: Heading) -> dict[str, Any] | None:
    """Of a feed's run, unless the feed has been removed since."""
    if heading.verb == "feed" and heading.sync:
        with suppress(InputError):
            return visit.service.catalog.feeds.describe(heading.sync)
    return None


def _may(visit: Visit, task: Task) -> bool:
    return all(map(visit.caller.key.allows, previews.scopes_for(visit.service, task)))


@router.get("/jobs/{id}/cancel")
def confirm_cancel(visit: Writing, id: str) -> Response:
    job = visit.job(id)
    if not job.is_cancelable:
        return _after_cancel(job)
    return visit.render("job_cancel.html", job=job, heading=heading_of(visit, job, None))


@router.post("/jobs/{id}/cancel")
def cancel(visit: Writing, id: str) -> Response:
    visit.service.jobs.cancel(visit.job(id).id, f"By {visit.caller.key.name}.")
    return _after_cancel(visit.job(id))


def _after_cancel(job: QueuedJob) -> Response:
    """A job that was done before the cancel has no record of it."""
    return redirect(f"/jobs/{job.id}", cancel="late" if job.state == "done" else None)


@router.post("/jobs/{id}/undo")
def preview_undo(visit: Writing, id: str) -> Response:
    task = Task("undo", [visit.job(id).id], dry_run=True)
    visit.require(*previews.scopes_for(visit.service, task))
    return visit.submit(task)
