"""All pages, and their style sheet, script and icon."""

from pathlib import PurePath

from fastapi import Response

from importer.service.errors import not_found
from importer.service.web import imports, jobs, orphans, previews, resources, search, sessions, syncs
from importer.service.web.pages import STATIC, page_router

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

MODULES = (sessions, search, resources, imports, jobs, previews, syncs, orphans)

router = page_router()
for _module in MODULES:
    router.include_router(_module.router)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    """Pages add a digest of these files to their addresses, so a browser may keep them for good."""
    if name not in STATIC:
        raise not_found("file", name)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(STATIC[name], headers=headers, media_type=_MEDIA_TYPES.get(PurePath(name).suffix))
