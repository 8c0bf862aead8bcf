"""`/api/v1`. A source is set only from the command line, so nothing here shows or changes one."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import Field

from importer.errors import InputError
from importer.feeds.feeds import MOST_PREVIEWED
from importer.feeds.manage.columns import ColumnEdit
from importer.report.wording import quote
from importer.service.auth import Needs, TheService
from importer.service.errors import Refusal
from importer.service.feeds import runs
from importer.service.feeds.wire import FeedWriter, PageRequest, ProblemRoute, StrictBody, ToRead, ToSteer, ToWrite
from importer.service.jobs.job import QueuedJob
from importer.service.service import Service

router = APIRouter(prefix="/api/v1", tags=["Feeds"], route_class=ProblemRoute)

Json = dict[str, Any]
_CHANGES_THE_MODEL = [Depends(Needs("model:write"))]
_RUNS_LISTED = 1000


class ColumnChange(StrictBody):
    target: str | None = Field(None, description="An attribute type's name or id. Null unmaps the column.")
    key: bool | None = None
    setDefault: bool = False


class ColumnAssignment(StrictBody):
    column: str
    target: str | None = None
    key: bool | None = None


class NewDefault(StrictBody):
    sourceType: str
    column: str
    target: str
    key: bool = False


class DefaultChange(StrictBody):
    sourceType: str = ""
    column: str = ""
    target: str = ""
    key: bool = False


class RunRequest(StrictBody):
    dryRun: bool = False
    force: bool = False
    expect: str | None = None


@router.get("/feeds")
def list_feeds(feeds: ToRead, page: PageRequest) -> Json:
    return page.of(feeds.all())


@router.get("/feeds/{name}")
def get_feed(feeds: ToRead, name: str) -> Json:
    return feeds.describe(name)


@router.post("/feeds/{name}/pause")
def pause_feed(feeds: ToWrite, name: str) -> Json:
    feeds.pause(name)
    return feeds.describe(name)


@router.post("/feeds/{name}/resume")
def resume_feed(feeds: ToSteer, name: str) -> Json:
    feeds.resume(name)
    return feeds.describe(name)


@router.get("/feeds/{name}/preview")
def preview_feed(feeds: ToRead, name: str, limit: Annotated[int, Query(ge=1, le=MOST_PREVIEWED)] = 5) -> Json:
    return feeds.preview(feeds.stored(name), limit)


@router.post("/feeds/{name}/runs", status_code=202)
def run_feed(
    caller: FeedWriter, service: TheService, name: str, response: Response, body: RunRequest | None = None
) -> Json:
    """409 while the feed has a run that is not over."""
    body = body or RunRequest()
    feed = service.catalog.feeds.stored(name).name
    if not body.dryRun:
        runs.require_scope_to_push(service, caller, feed)
    job = runs.submit(service, caller.key.name, feed, force=body.force, dry_run=body.dryRun, expect=body.expect)
    if job is None:
        raise Refusal(409, "conflict", f"feed {quote(name)} has a run that is not over")
    response.headers["Location"] = f"{router.prefix}/runs/{job.id}"
    return _run(service, job)


@router.get("/feeds/{name}/runs")
def list_runs(feeds: ToRead, name: str, page: PageRequest) -> Json:
    """The last 1,000 that have ended, newest first."""
    return page.of(feeds.runs(name, _RUNS_LISTED))


@router.get("/runs/{id}")
def get_run(feeds: ToRead, service: TheService, id: str) -> Json:
    """With its report, once its state is "done"."""
    return _run(service, runs.require(service, id))


def _run(service: Service, job: QueuedJob) -> Json:
    report = service.jobs.report(job.id) if job.state == "done" else None
    described = {"id": job.id, "feed": job.task.arguments[0], "state": job.state, "message": job.message}
    return described | {"report": report and report.to_dict()}


@router.get("/columns")
def list_all_columns(feeds: ToRead, page: PageRequest) -> Json:
    return page.of([{"feed": feed["name"], **column} for feed in feeds.all() for column in feeds.columns(feed["name"])])


@router.get("/feeds/{name}/columns")
def list_columns(feeds: ToRead, name: str, page: PageRequest) -> Json:
    return page.of(feeds.columns(name))


@router.patch("/feeds/{name}/columns/{column:path}")
def map_column(feeds: ToSteer, name: str, column: str, body: ColumnChange) -> Json:
    target = body.target or "" if "target" in body.model_fields_set else None
    columns = feeds.map(name, [ColumnEdit(column, target, body.key)], as_default=body.setDefault)
    return next(one for one in columns if one["name"] == column)


@router.put("/feeds/{name}/mapping")
def replace_mapping(feeds: ToSteer, name: str, body: list[ColumnAssignment]) -> list[Json]:
    """Unmaps the columns that it leaves out. Key marks change only where they are given."""
    return feeds.map(name, [ColumnEdit(one.column, one.target or "", one.key) for one in body], replace=True)


@router.get("/defaults")
def list_defaults(
    feeds: ToRead,
    page: PageRequest,
    target: str | None = None,
    sourceType: str | None = None,
    column: str | None = None,
    key: bool | None = None,
) -> Json:
    found = feeds.defaults(target=target, source_type=sourceType, column=column)
    return page.of([one for one in found if key in (None, one["key"])])


@router.post("/defaults", status_code=201)
def add_default(feeds: ToSteer, body: NewDefault) -> Json:
    """409 if the source type has a default for this column already."""
    return feeds.add_default(body.sourceType, body.column, body.target, key=body.key)


@router.get("/defaults/{id}")
def get_default(feeds: ToRead, id: int) -> Json:
    return feeds.default(id)


@router.patch("/defaults/{id}")
def change_default(feeds: ToSteer, id: int, body: DefaultChange) -> Json:
    return feeds.change_default(id, body.model_dump(exclude_unset=True))


@router.delete("/defaults/{id}", status_code=204)
def remove_default(feeds: ToSteer, id: int) -> None:
    feeds.remove_default(id)


@router.get("/target-columns")
def list_target_columns(feeds: ToRead, page: PageRequest, name: str = "") -> Json:
    """The attribute types whose name holds `name`."""
    return page.of(feeds.target_columns(name))


@router.post("/target-columns", status_code=201, dependencies=_CHANGES_THE_MODEL)
def add_target_column(
    feeds: ToWrite, body: Annotated[Json, Body(examples=[{"name": "Tier", "kind": "numeric"}])]
) -> Json:
    """An attribute type, as in a model file. Needs model:write too."""
    return feeds.add_target_column(body)


@router.get("/export")
def export_defaults(feeds: ToRead) -> Json:
    return feeds.export()


@router.post("/import", dependencies=_CHANGES_THE_MODEL)
def import_defaults(feeds: ToSteer, body: Annotated[Json, Body()], force: bool = False) -> Json:
    """Merges in an export. 409 if a default collides, unless `force`. Needs model:write too."""
    report = feeds.load(body, force=force)
    if not report.ok:
        raise InputError(*report.errors)
    return report.to_dict()


@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
def no_such_endpoint(feeds: ToRead, request: Request) -> None:
    raise Refusal(
        404, "unsupported", f"there is no endpoint {request.method} {request.url.path}; /openapi.json lists them"
    )
