"""All of Collibra's endpoints that we have."""

from fastapi import APIRouter

from importer.service.rest import (
    characteristics,
    complex_relations,
    files,
    imports,
    jobs,
    mappings,
    model,
    resources,
    results,
    sessions,
    tags,
)
from importer.service.rest.writes import routes as writes

router = APIRouter()
router.include_router(sessions.oauth)
# Sessions come before the model, so that "current" is not taken for a user's id.
for module in (
    sessions,
    imports,
    results,
    files,
    jobs,
    mappings,
    resources,
    characteristics,
    complex_relations,
    tags,
    model,
    writes,
):
    router.include_router(module.router, prefix="/rest/2.0")
