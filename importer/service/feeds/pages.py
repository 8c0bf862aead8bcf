"""The feeds' web pages."""

import json
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Response

from importer.errors import InputError
from importer.feeds.columns import Edit
from importer.report.problem import Problem
from importer.service.errors import not_found
from importer.service.feeds import runs
from importer.service.web.pages import Section, add_section, page_router, redirect, templates
from importer.service.web.paging import Paged, PageNumber, window
from importer.service.web.visits import Admit, Visit

Reading = Annotated[Visit, Depends(Admit("feeds:read"))]
Writing = Annotated[Visit, Depends(Admit("feeds:write"))]

router = page_router()
add_section(Section("Feeds", "/feeds", "feeds:read"), Path(__file__).parent / "templates")
templates.filters["indented_json"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)


@router.get("/feeds")
def feeds_page(visit: Reading, page: PageNumber = 1) -> Response:
    feeds = Paged.of(visit.service.catalog.feeds.all(), window(page))
    return visit.render("feeds.html", feeds=feeds, running=runs.unfinished(visit.service))


@router.get("/feeds/{name}")
def feed_page(visit: Reading, name: str, page: PageNumber = 1) -> Response:
    feeds = visit.service.catalog.feeds
    running = runs.unfinished(visit.service).get(name)  # first, so that a run that ends meanwhile is not missed
    return visit.render(
        "feed.html",
        feed=feeds.describe(name),
        running=running,
        is_live=running is not None,
        runs=feeds.runs(name, 10),
        columns=Paged.of(feeds.columns(name), window(page)),
        attribute_types=[item["name"] for item in feeds.target_columns()],
    )


@router.get("/feeds/{name}/preview")
def preview_page(visit: Reading, name: str, limit: Annotated[int, Query(ge=1, le=100)] = 5) -> Response:
    feeds = visit.service.catalog.feeds
    feed = feeds.describe(name)
    try:
        shown = feeds.preview(feeds.stored(name), limit)
        records, problems = shown["records"], [Problem(**problem) for problem in shown["problems"]]
    except InputError as error:
        records, problems = [], error.problems
    return visit.render("feed_preview.html", feed=feed, records=records, problems=problems)


@router.post("/feeds/{name}/run")
def run_feed_by_form(visit: Writing, name: str) -> Response:
    dry_run = bool(visit.form.text("dry_run"))
    job = runs.start(visit.service, visit.caller.key.name, name, dry_run=dry_run)
    return redirect(f"/feeds/{name}/runs/{job.id}" if dry_run else f"/feeds/{name}")


@router.get("/feeds/{name}/runs/{id}")
def run_page(visit: Reading, name: str, id: str) -> Response:
    """A run's counts and problems. Its changes show the catalog's contents, so they are on the job's page."""
    job = runs.require(visit.service, id)
    if job.task.arguments != [name]:
        raise not_found("run", id)
    report = visit.service.jobs.report(job.id) if job.state == "done" else None
    feed = visit.service.catalog.feeds.describe(name)
    return visit.render("feed_run.html", feed=feed, job=job, report=report, is_live=not job.is_finished)


@router.post("/feeds/{name}/schedule")
def schedule_feed_by_form(visit: Writing, name: str) -> Response:
    feeds = visit.service.catalog.feeds
    (feeds.pause if visit.form.text("paused") else feeds.resume)(name)
    return redirect(f"/feeds/{name}")


@router.post("/feeds/{name}/map")
def map_column_by_form(visit: Writing, name: str) -> Response:
    edit = Edit(visit.form.text("column"), visit.form.text("target").strip())
    visit.service.catalog.feeds.map(name, [edit], as_default=bool(visit.form.text("default")))
    return redirect(f"/feeds/{name}")
