"""The syncs, each one's page, previews of finalizing or forgetting one, and ending a spoiled cycle."""

import re
from typing import Literal

from fastapi import Response

from importer.errors import UsageError
from importer.paging import alphabetical
from importer.report.wording import quote
from importer.service.jobs.task import Task
from importer.service.rest.wire import Text
from importer.service.web import sync_settings
from importer.service.web.headings import OUTCOMES
from importer.service.web.pages import PageNumber, page_router, window
from importer.service.web.visits import Reading, Visit, Writing
from importer.sync.policy import check_id

router = page_router()


@router.get("/syncs")
def list_syncs(visit: Reading, page: PageNumber = 1) -> Response:
    with visit.snapshot() as snapshot:
        syncs, choices = snapshot.syncs.all(), sync_settings.choices(snapshot.model)
    syncs.sort(key=lambda sync: alphabetical(sync["id"]))
    return visit.render("syncs.html", syncs=window(page, 20).of(syncs), choices=choices, badges=OUTCOMES)


@router.get("/syncs/details")
def show_sync(visit: Reading, sync: Text, show: Literal["kept", "edits"] = "kept", page: PageNumber = 1) -> Response:
    """The name is no part of the path, since it may be any text. Finding edits reads all that the sync lists."""
    with visit.snapshot() as snapshot:
        lines = (snapshot.syncs.kept if show == "kept" else snapshot.syncs.edits)(sync, window(page))
        described, choices = snapshot.syncs.describe(sync), sync_settings.choices(snapshot.model)
    return visit.render("sync.html", sync=described, show=show, lines=lines, choices=choices, badges=OUTCOMES)


@router.post("/syncs/finalize")
def preview_finalize(visit: Writing) -> Response:
    options = sync_settings.options(lambda setting: visit.form.text(setting) if setting == "on_missing" else None)
    if batches := visit.form.text("batches").strip():
        if not re.fullmatch("0*[1-9][0-9]{0,8}", batches):
            raise UsageError(f"the number of batches is a whole number from 1, not {quote(batches)}")
        options["batches"] = int(batches)
    return visit.submit(Task("finalize", [_named(visit)], options, dry_run=True))


@router.get("/syncs/end")
def confirm_ending(visit: Writing, sync: Text) -> Response:
    return visit.render("sync_end.html", sync=sync)


@router.post("/syncs/end")
def end_spoiled_cycle(visit: Writing) -> Response:
    return visit.submit(Task("end_spoiled_cycle", [_named(visit)]))


@router.post("/syncs/forget")
def preview_forget(visit: Writing) -> Response:
    return visit.submit(Task("forget", [_named(visit)], dry_run=True))


def _named(visit: Visit) -> str:
    check_id(sync := visit.form.text("sync"))
    return sync
