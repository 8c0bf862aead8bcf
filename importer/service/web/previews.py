"""From a preview to the job that it shows. The pages change nothing that they have not previewed."""

import threading
from dataclasses import dataclass

from fastapi import Response
from msgspec.structs import replace

from importer.service.errors import Refusal, not_found
from importer.service.jobs.job import Job
from importer.service.jobs.task import Task
from importer.service.service import Service
from importer.service.web.headings import Heading
from importer.service.web.pages import page_router, redirect
from importer.service.web.visits import SignedIn, Visit
from importer.store import browsing, jobs, rows

router = page_router()

SCOPES = dict.fromkeys(("run", "sync", "finalize", "forget", "undo", "prune_mappings"), "catalog:write")
"""The verbs whose previews can be applied here, and the scope that each needs."""
_ALSO_UNDONE = {rows.ModelEntry: "model:write", rows.FeedState: "feeds:write"}

_applying = threading.Lock()  # so that a double click gives one job


def scopes_for(service: Service, task: Task) -> list[str]:
    """An undo also needs the scope of whatever else it would put back."""
    scopes = [SCOPES[task.verb]]
    if task.verb == "undo":
        with service.catalog.database.read() as store:
            for target in jobs.latest(store, uuid=task.arguments[0]):
                scopes += [s for row, s in _ALSO_UNDONE.items() if browsing.has_changed(store, row, target.number)]
    return scopes


def overrides(task: Task, result: str | None) -> dict[str, bool]:
    """The option that might get a preview past what stopped it."""
    if result == "refused" and task.verb in ("sync", "finalize", "undo") and not task.options.get("force"):
        return {"force": True}
    if result == "failed" and task.verb in ("run", "sync") and not task.options.get("continue_on_error"):
        return {"continue_on_error": True}
    return {}


@dataclass(frozen=True)
class Standing:
    """What has happened since a preview."""

    applied: Job | None
    overtaken_by: str
    """The latest job that has changed the catalog since, or is about to; empty if there is none."""
    has_files: bool


def standing(service: Service, preview: Job) -> Standing:
    task = replace(preview.task, dry_run=False)
    later = (job for job in service.jobs.latest(limit=200).items if job.submitted >= preview.submitted)
    applied = next((job for job in later if job.task == task and job.state not in ("canceled", "error")), None)
    # The queue is read first: a job that ends between the two reads is then in the history.
    others = [job.id for job in reversed(service.jobs.unfinished()) if not job.task.dry_run]
    with service.catalog.database.read() as store:
        ended = browsing.jobs_since(store, preview.started or preview.submitted)
    others += [job.uuid for job, summary in ended if Heading.of_history(job, summary).totals or job.verb != "run"]
    return Standing(applied, next(iter(others), ""), all(service.uploads.get(file.upload) for file in task.files))


def find(visit: Visit, id: str) -> Job:
    """A preview that the visitor may act on."""
    job = visit.service.jobs.get(id)
    if job is None or not job.task.dry_run or job.task.verb not in SCOPES:
        raise not_found("preview", id)
    visit.require(*scopes_for(visit.service, job.task))
    return job


@router.post("/jobs/{id}/apply")
def apply(visit: SignedIn, id: str) -> Response:
    preview = find(visit, id)
    if preview.result not in ("success", "partial"):
        raise Refusal(409, "conflict", "only a preview that has succeeded can be applied")
    with _applying:
        now = standing(visit.service, preview)
        if now.applied:
            return redirect(f"/jobs/{now.applied.id}")
        # The form says which job its page warned of. Of any other, the visitor has yet to be told.
        if not now.has_files or now.overtaken_by != visit.form.text("despite"):
            return redirect(f"/jobs/{preview.id}")
        return visit.submit(replace(preview.task, dry_run=False))


@router.post("/jobs/{id}/again")
def preview_again(visit: SignedIn, id: str) -> Response:
    preview = find(visit, id)
    added = overrides(preview.task, preview.result) if visit.form.text("override") else {}
    return visit.submit(replace(preview.task, options=preview.task.options | added))
