"""The tenant's page. Only the command line names a tenant, since the worker's credentials go to that address."""

from typing import Annotated

import msgspec
from fastapi import Depends, Response

from importer.report.change import Change
from importer.report.report import change_count
from importer.service.jobs.task import TENANT_VERBS, Task
from importer.service.web.headings import Heading
from importer.service.web.pages import PAGE_SIZE, page_router
from importer.service.web.visits import Admit, Visit

Reading = Annotated[Visit, Depends(Admit("tenant:read"))]
Writing = Annotated[Visit, Depends(Admit("catalog:write", "tenant:write"))]

router = page_router()


@router.get("/tenant")
def show_tenant(visit: Reading) -> Response:
    """The changes are the catalog's contents, so a key without `catalog:read` sees only their counts."""
    running = [job for job in visit.service.jobs.unfinished() if job.task.verb in TENANT_VERBS]
    status = visit.service.catalog.status(PAGE_SIZE if visit.caller.key.allows("catalog:read") else 0)
    return visit.render(
        "tenant.html",
        status=status,
        total=change_count(status["waiting"]),
        changes=msgspec.convert(status["changes"], list[Change]),
        running=list(map(Heading.of_queue, running)),
        is_live=bool(running),
    )


@router.post("/tenant/pull")
def preview_pull(visit: Writing) -> Response:
    prefer = visit.form.text("prefer")
    return visit.submit(Task("pull", options={"prefer": prefer} if prefer in ("tenant", "local") else {}, dry_run=True))


@router.post("/tenant/push")
def preview_push(visit: Writing) -> Response:
    return visit.submit(Task("push", options={"delete": True} if visit.form.text("delete") else {}, dry_run=True))
