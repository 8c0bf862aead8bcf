"""From a preview to the job that it shows. The pages change nothing that they have not previewed."""

import threading
from dataclasses import dataclass

from fastapi import Response

from importer.report.report import Report
from importer.service.errors import Refusal, not_found
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import File, Task
from importer.service.service import Service
from importer.service.web.pages import page_router, redirect
from importer.service.web.visits import Visit, Writing

router = page_router()

_NOT_PREVIEWED = ("feed", "end_spoiled_cycle")
"""A feed's previews have a queue and pages of their own, and ending a cycle changes no resource."""
_OF_FILES = ("run", "sync")
_IN_VAIN = ("canceled", "error", "failed", "refused")

_applying = threading.Lock()  # so that a double click gives one job


def scopes_for(service: Service, task: Task) -> list[str]:
    """A table may add attribute types, and an undo needs the scope of whatever else it would put back."""
    scopes = ["catalog:write"] + ["model:write"] * any("new_attributes" in file.options for file in task.files)
    if task.verb == "undo":
        with service.catalog.snapshot() as snapshot:
            if target := snapshot.history.get(task.arguments[0]):
                scopes += ["model:write"] * any(snapshot.history.model_changes(target).values())
                scopes += ["feeds:write"] * snapshot.history.changed_feeds(target)
    return scopes


def can_be_previewed(task: Task) -> bool:
    """A batch that never arrived is a job too, but has no file."""
    return task.verb not in _NOT_PREVIEWED and bool(task.files or task.verb not in _OF_FILES)


def can_run_again(service: Service, job: QueuedJob) -> bool:
    """Whether it came to nothing, and the service still has its task."""
    return _was_in_vain(job) and can_be_previewed(job.task) and service.jobs.submitted(job.id) is not None


def _was_in_vain(job: QueuedJob) -> bool:
    return (job.result or job.state) in _IN_VAIN


def overrides(task: Task, report: Report | None) -> dict[str, bool]:
    """The option that gets a job past what stopped it, if there is one."""
    if report is None:
        return {}
    for remedy in ("force", "recursive"):
        if report.is_remedied_by(remedy) and not task.options.get(remedy):
            return {remedy: True}
    if report.result == "failed" and task.verb in _OF_FILES and not task.options.get("continue_on_error"):
        are_of_commands = all(error.command and error.code != "syntax" for error in report.errors)
        return {"continue_on_error": True} if are_of_commands else {}
    return {}


@dataclass(frozen=True)
class Standing:
    """What has happened since a preview."""

    approved: Task
    applied: QueuedJob | None
    overtaken: QueuedJob | None
    """The last try to apply it, if that found that the preview no longer holds."""
    has_files: bool

    @property
    def can_be_applied(self) -> bool:
        """A preview from before there were plans has none to hold its job to."""
        return "expect" in self.approved.options and self.has_files and not self.applied and not self.overtaken


def standing(service: Service, preview: QueuedJob, report: Report | None) -> Standing:
    approved = preview.task.approved(report.plan if report else None)
    tries = service.jobs.submitted_after(preview.id, approved)
    applied = next((job for job in tries if not _was_in_vain(job)), None)
    overtaken = next((job for job in tries[:1] if job.was_overtaken), None)
    return Standing(approved, applied, overtaken, are_kept(service, approved.files))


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
        now = standing(visit.service, preview, visit.service.jobs.report(preview.id))
        if now.can_be_applied:
            return visit.submit(now.approved)
        return redirect(f"/jobs/{(now.applied or preview).id}")  # which says why


@router.post("/jobs/{id}/again")
def preview_again(visit: Writing, id: str) -> Response:
    """Of a preview, or of a job that came to nothing."""
    job = visit.job(id)
    if not can_run_again(visit.service, job):
        job = find(visit, job.id)
    visit.require(*scopes_for(visit.service, job.task))
    if not are_kept(visit.service, job.task.files):
        return redirect(f"/jobs/{job.id}")  # which says so
    added = overrides(job.task, visit.service.jobs.report(job.id)) if visit.form.text("override") else {}
    return visit.submit(job.task.previewed(**added))
