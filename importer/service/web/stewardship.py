"""Settling what a sync has left for people to decide: merging, deleting, and taking the source's value."""

from fastapi import Response

from importer.filters import ResourceFilter
from importer.kinds import ASSET
from importer.service.errors import not_found
from importer.service.jobs.task import Task
from importer.service.rest.wire import Text
from importer.service.web.pages import PageNumber, page_router, window
from importer.service.web.resources import to_history
from importer.service.web.visits import Writing
from importer.sync.policy import check_id

router = page_router()

_CANDIDATES = 20


@router.get("/catalog/{id}/merge")
def pick_successor(visit: Writing, id: Text, q: Text = "", page: PageNumber = 1) -> Response:
    """Without a search, it lists the assets of the same type and domain."""
    with visit.snapshot(q) as snapshot:
        old = snapshot.resources.get(id)
        if old is None:
            return to_history(snapshot, id, "asset")
        if old.kind != ASSET or not (old.parent and old.type):
            raise not_found("asset", id)
        alike = ResourceFilter(ASSET, parent=old.parent.id, types=[old.type.pk], other_than=old.id)
        wanted = ResourceFilter(ASSET, other_than=old.id) if q.strip() else alike
        candidates = snapshot.search.page(q, wanted, window(page, _CANDIDATES))
        likely = snapshot.syncs.likely_successor(id)
    return visit.render("merge.html", it=old, suggested=[likely] if likely else [], candidates=candidates, q=q)


@router.post("/catalog/{id}/merge")
def preview_merge(visit: Writing, id: Text) -> Response:
    return visit.submit(Task("merge", [id, visit.form.text("into")], dry_run=True))


@router.post("/catalog/{id}/delete")
def preview_delete(visit: Writing, id: Text) -> Response:
    return visit.submit(Task("delete", options={"id": id}, dry_run=True))


@router.post("/catalog/{id}/revert")
def preview_revert(visit: Writing, id: Text) -> Response:
    check_id(sync := visit.form.text("sync"))
    return visit.submit(Task("revert_edits", [sync, id], {"field": visit.form.text("field") or None}, dry_run=True))
