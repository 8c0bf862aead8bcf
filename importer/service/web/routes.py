"""All pages, and their style sheet, script and icon."""

from pathlib import PurePath

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from importer.service import errors
from importer.service.web import (
    activity,
    imports,
    jobs,
    lineage,
    orphans,
    previews,
    resources,
    search,
    sessions,
    stewardship,
    syncs,
    tenant,
)
from importer.service.web.pages import STATIC, error_page, page_router, secured
from importer.service.web.visits import login_of

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

MODULES = (sessions, search, resources, lineage, activity, imports, jobs, previews, syncs, stewardship, orphans, tenant)

router = page_router()
for _module in MODULES:
    router.include_router(_module.router)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    """Pages add a digest of these files to their addresses, so a browser may keep them for good."""
    if name not in STATIC:
        raise errors.not_found("file", name)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(STATIC[name], headers=headers, media_type=_MEDIA_TYPES.get(PurePath(name).suffix))


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.add_exception_handler(HTTPException, _answer_unrouted)


def _answer_unrouted(request: Request, error: Exception) -> Response:
    """An address that no route has gets a page, unless it is one of the APIs' or a script's."""
    accepted, path = request.headers.get("accept", ""), request.scope["path"]
    wants_page = "text/html" in accepted or (request.method == "GET" and "json" not in accepted)
    if isinstance(error, errors.Refusal) or path.startswith(("/rest/", "/api/", "/graphql")) or not wants_page:
        return errors.answer(request, error)
    request.state.login = login_of(request, request.app.state.service)
    return secured(error_page(request, errors.not_found("page at", path)))
