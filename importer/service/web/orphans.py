"""The mappings that lead to no resource."""

from itertools import islice

from fastapi import Response

from importer.service.jobs.task import Task
from importer.service.rest.wire import Text, storable
from importer.service.web.pages import PageNumber, page_router, window
from importer.service.web.visits import Reading, Writing

router = page_router()

_MOST_SYSTEMS = 200


@router.get("/orphans")
def list_orphans(visit: Reading, system: Text = "", page: PageNumber = 1) -> Response:
    with visit.snapshot() as snapshot:
        orphans = snapshot.mappings.orphans(window(page), system=system or None)
        counts = snapshot.mappings.orphans_by_system()
    systems = dict(islice(counts.items(), _MOST_SYSTEMS)) | ({system: orphans.total} if system else {})
    return visit.render("orphans.html", orphans=orphans, system=system, systems=systems, total=sum(counts.values()))


@router.post("/orphans/prune")
def preview_pruning(visit: Writing) -> Response:
    return visit.submit(Task("prune_mappings", [storable(visit.form.text("system")) or None], dry_run=True))
