"""The feeds' web pages."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Response

from importer.errors import InputError, UsageError
from importer.feeds.manage.columns import ColumnEdit
from importer.feeds.manage.registry import fixed_fields
from importer.paging import alphabetical
from importer.report.problem import Problem
from importer.service.errors import not_found, refusal_of
from importer.service.feeds import effects, runs
from importer.service.jobs.job import QueuedJob
from importer.service.web import advice, previews
from importer.service.web.jobs import heading_of, problems_of
from importer.service.web.pages import PageNumber, Section, add_section, page_router, redirect, templates, window
from importer.service.web.visits import Admit, Visit

Reading = Annotated[Visit, Depends(Admit("feeds:read"))]
Writing = Annotated[Visit, Depends(Admit("feeds:write"))]

router = page_router()
add_section(Section("Feeds", "/feeds", "feeds:read"), Path(__file__).with_name("templates"))
templates.filters["fixed_fields"] = fixed_fields

_RUNS = 10
_PROBLEMS = 50
_MAP_FIELDS = ("column", "target", "default")


@router.get("/feeds")
def feeds_page(visit: Reading, page: PageNumber = 1) -> Response:
    catalog, with_names = visit.service.catalog, visit.caller.key.allows("catalog:read")
    feeds = window(page).of(sorted(catalog.feeds.all(), key=lambda feed: alphabetical(feed["name"])))
    with catalog.snapshot() as snapshot:
        changes = [effects.last_change(snapshot, feed["name"], with_names=with_names) for feed in feeds.items]
        undone = snapshot.history.undone()
    running = runs.unfinished(visit.service)
    return visit.render("feeds.html", feeds=feeds, last_changes=changes, undone=undone, running=running)


@router.get("/feeds/{name}")
def feed_page(visit: Reading, name: str, page: PageNumber = 1, older: PageNumber = 1, busy: bool = False) -> Response:
    """`page` is of the columns, and `older` of the runs."""
    catalog, with_names = visit.service.catalog, visit.caller.key.allows("catalog:read")
    running = runs.unfinished(visit.service).get(name)  # first, so that a run that ends meanwhile is not missed
    feed = catalog.feeds.describe(name)
    with catalog.snapshot() as snapshot:
        ended = effects.runs(snapshot, name, window(older, _RUNS), with_names=with_names)
    return visit.render(
        "feed.html",
        feed=feed,
        running=running,
        is_live=running is not None,
        was_busy=busy,
        runs=ended,
        columns=window(page).of(catalog.feeds.columns(name)),
        attribute_types=_attribute_types(visit),
    )


def _attribute_types(visit: Visit) -> list[str]:
    return sorted((item["name"] for item in visit.service.catalog.feeds.target_columns()), key=alphabetical)


@router.get("/feeds/{name}/preview")
def preview_page(visit: Reading, name: str, limit: Annotated[int, Query(ge=1, le=100)] = 5) -> Response:
    feeds = visit.service.catalog.feeds
    feed = feeds.describe(name)
    try:
        shown = feeds.preview(feeds.stored(name), limit)
        records, problems = shown["records"], list(map(Problem.from_dict, shown["problems"]))
    except InputError as error:
        records, problems = [], error.problems
    return visit.render("feed_preview.html", feed=feed, records=records, problems=problems)


@router.post("/feeds/{name}/run")
def run_feed_by_form(visit: Writing, name: str) -> Response:
    dry_run, force = bool(visit.form.text("dry_run")), bool(visit.form.text("force"))
    feed = visit.service.catalog.feeds.stored(name)
    dry_run = dry_run or force  # only its preview's Apply runs with force
    if not dry_run:
        runs.require_scope_to_push(visit.service, visit.caller, name)
    job = runs.submit(visit.service, visit.caller.key.name, feed.name, force=force, dry_run=dry_run)
    if job is None:
        return redirect(f"/feeds/{name}", busy="yes")
    return redirect(f"/feeds/{name}/runs/{job.id}" if dry_run else f"/feeds/{name}")


@router.get("/feeds/{name}/runs/{id}")
def run_page(visit: Reading, name: str, id: str) -> Response:
    """A run's counts and problems. Its changes show the catalog's contents, so they are on the job's page."""
    service, job = visit.service, _run_of(visit, name, id)
    report = service.jobs.report(job.id) if job.state == "done" else None
    problems = problems_of(job, report)[:_PROBLEMS]
    with service.catalog.snapshot() as snapshot:
        mergeable = advice.mergeable(snapshot, problems)
    return visit.render(
        "feed_run.html",
        feed=service.catalog.feeds.describe(name),
        job=job,
        heading=heading_of(visit, job, report),
        report=report,
        problems=problems,
        mergeable=mergeable,
        preview=previews.status(service, job, report) if job.task.dry_run else None,
        is_live=not job.is_finished,
    )


@router.post("/feeds/{name}/runs/{id}/apply")
def apply_dry_run(visit: Writing, name: str, id: str) -> Response:
    """The run reads the source again, and is refused unless it makes the dry run's changes."""
    service, preview = visit.service, _run_of(visit, name, id)
    runs.require_scope_to_push(service, visit.caller, name)
    now = previews.status(service, preview, service.jobs.report(preview.id))
    if not preview.task.dry_run or not now.can_be_applied:
        return redirect(f"/feeds/{name}/runs/{(now.applied or preview).id}")  # which says why
    job = runs.submit(service, visit.caller.key.name, name, **now.approved.options)
    return redirect(f"/feeds/{name}/runs/{job.id}") if job else redirect(f"/feeds/{name}", busy="yes")


def _run_of(visit: Visit, name: str, id: str) -> QueuedJob:
    job = visit.job(id)
    if job.task.verb != runs.VERB or job.task.arguments[0] != name:
        raise not_found("run", id)
    return job


@router.post("/feeds/{name}/schedule")
def schedule_feed_by_form(visit: Writing, name: str) -> Response:
    feeds = visit.service.catalog.feeds
    if visit.form.text("paused"):
        feeds.pause(name)
    else:
        runs.require_scope_to_push(visit.service, visit.caller, name)
        feeds.resume(name)
    return redirect(f"/feeds/{name}")


@router.post("/feeds/{name}/map")
def map_column_by_form(visit: Writing, name: str) -> Response:
    feeds, typed = visit.service.catalog.feeds, {field: visit.form.text(field) for field in _MAP_FIELDS}
    feed = feeds.describe(name)
    runs.require_scope_to_push(visit.service, visit.caller, None if typed["default"] else name)
    try:
        feeds.map(name, [ColumnEdit(typed["column"], typed["target"].strip())], as_default=bool(typed["default"]))
    except (InputError, UsageError) as error:
        form = {"columns": feeds.columns(name), "attribute_types": _attribute_types(visit), "typed": typed}
        return visit.render("feed_map.html", 400, feed=feed, error=refusal_of(visit.request, error).detail, **form)
    return redirect(f"/feeds/{name}")
