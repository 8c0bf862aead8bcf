"""From a preview to the job that it shows. The pages change nothing that they have not previewed."""

import threading
from dataclasses import dataclass

from fastapi import Response

from importer.paging import Window
from importer.report.report import Report
from importer.service.errors import Refusal, not_found
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import TENANT_VERBS, File, Task
from importer.service.service import Service
from importer.service.web.pages import page_router, redirect
from importer.service.web.visits import Visit, Writing

router = page_router()

_NOT_PREVIEWED = ("feed", "end_spoiled_cycle", "edit", "lineage")
"""A feed's previews have a queue and pages of their own, ending a cycle changes no resource, an edit
belongs to the request that waited for it, and lineage events are tried again unasked."""
_OF_FILES = ("run", "sync")
_UNSUCCESSFUL = ("canceled", "error", "failed", "refused")

_applying = threading.Lock()  # so that a double click gives one job


def scopes_for(service: Service, task: Task) -> list[str]:
    """A table may add attribute types, and an undo needs the scope of whatever else it would put back."""
    needs = {"catalog:write": True, "model:write": any("new_attributes" in file.options for file in task.files)}
    needs["tenant:write"] = task.verb in TENANT_VERBS
    if task.verb == "undo":
        with service.catalog.snapshot() as snapshot:
            if target := snapshot.history.get(task.arguments[0]):
                needs["model:write"] = any(snapshot.history.model_changes(target).values())
                needs["feeds:write"] = snapshot.history.changed_feeds(target)
                has_tenant = bool(snapshot.history.find(Window(0, 1), verb="pull").items)
                may_restore_a_feed = needs["feeds:write"] and target.verb != "feed"  # which may be one that pushes
                needs["tenant:write"] = target.verb == "pull" or (has_tenant and may_restore_a_feed)
    return [scope for scope, is_needed in needs.items() if is_needed]


def can_be_previewed(task: Task) -> bool:
    """An import needs its files, which the job of a lost batch lacks."""
    return task.verb not in _NOT_PREVIEWED and bool(task.files or task.verb not in _OF_FILES)


def can_run_again(service: Service, job: QueuedJob) -> bool:
    """Whether it failed or was stopped, and the service still has its task."""
    return _was_unsuccessful(job) and can_be_previewed(job.task) and service.jobs.submitted(job.id) is not None


def _was_unsuccessful(job: QueuedJob) -> bool:
    return (job.result or job.state) in _UNSUCCESSFUL


def overrides(task: Task, report: Report | None) -> dict[str, bool]:
    """The option that gets a job past what stopped it, if there is one."""
    if report is None:
        return {}
    for remedy in ("force", "recursive"):
        if report.is_remedied_by(remedy) and not task.options.get(remedy):
            return {remedy: True}
    if report.result == "failed" and task.verb in _OF_FILES and not task.options.get("continue_on_error"):
        are_of_commands = all(one.command and one.code != "syntax" for one in report.errors if not one.unlisted)
        return {"continue_on_error": True} if are_of_commands else {}
    return {}


@dataclass(frozen=True)
class PreviewStatus:
    """Whether a preview has been applied, and whether it still can be."""

    approved: Task
    """The job that would make its changes."""
    applied: QueuedJob | None
    overtaken: QueuedJob | None
    """The last attempt to apply it, if that was refused because the catalog had changed."""
    has_files: bool

    @property
    def can_be_applied(self) -> bool:
        """A preview that an earlier release stored has no plan, so nothing would bind its job."""
        return "expect" in self.approved.options and self.has_files and not self.applied and not self.overtaken


def status(service: Service, preview: QueuedJob, report: Report | None) -> PreviewStatus:
    approved = preview.task.approved(report.plan if report else None)
    tries = service.jobs.submitted_after(preview.id, approved)
    applied = next((job for job in tries if not _was_unsuccessful(job)), None)
    overtaken = next((job for job in tries[:1] if job.was_overtaken), None)
    return PreviewStatus(approved, applied, overtaken, are_kept(service, approved.files))


def are_kept(service: Service, files: list[File]) -> bool:
    return all(service.uploads.get(file.upload) for file in files)


def find(visit: Visit, id: str) -> QueuedJob:
    """A preview that the visitor may act on."""
    job = visit.service.jobs.get(id)
    if job is None or not job.task.dry_run or not can_be_previewed(job.task):
        raise not_found("preview", id)
    visit.require(*scopes_for(visit.service, job.task))
    return job


@router.post("/jobs/{id}/apply")
def apply(visit: Writing, id: str) -> Response:
    preview = find(visit, id)
    if preview.result not in ("success", "partial"):
        raise Refusal(409, "conflict", "only a preview that has succeeded can be applied")
    with _applying:
        now = status(visit.service, preview, visit.service.jobs.report(preview.id))
        if now.can_be_applied:
            return visit.submit(now.approved)
        return redirect(f"/jobs/{(now.applied or preview).id}")  # which says why


@router.post("/jobs/{id}/again")
def preview_again(visit: Writing, id: str) -> Response:
    """Of a preview, or of a job that failed or was stopped."""
    job = visit.job(id)
    if not can_run_again(visit.service, job):
        job = find(visit, job.id)
    visit.require(*scopes_for(visit.service, job.task))
    if not are_kept(visit.service, job.task.files):
        return redirect(f"/jobs/{job.id}")  # which says so
    added = overrides(job.task, visit.service.jobs.report(job.id)) if visit.form.text("override") else {}
    return visit.submit(job.task.previewed(**added))
