"""An import's summary and errors."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from importer.model.model import Model
from importer.paging import Page, Window
from importer.report.report import Count
from importer.service.auth import TheService, can_read
from importer.service.errors import Refusal
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.results import explain
from importer.service.rest import jobs
from importer.service.rest.wire import Id, Paging, Shape, listed, present, reply
from importer.service.service import Service

router = APIRouter(prefix="/import/results", tags=["Import"], dependencies=[Depends(can_read)])


def _finished(service: Service, id: str) -> QueuedJob:
    job = jobs.existing(service, id)
    if not job.is_finished:
        raise Refusal(400, "unfinished", f"job {id} has not ended yet")
    return job


def _has_outputs(service: Service, job: QueuedJob) -> bool:
    """One that is old, or was not run by the service, has only what the catalog's history says."""
    return bool(service.jobs.outputs.read(job.id, "report", dict, Window(limit=0)).total)


def _errors(service: Service, job: QueuedJob, window: Window) -> Page[dict[str, Any]]:
    if job.state == "done" and _has_outputs(service, job):
        return service.jobs.outputs.read(job.id, "errors", dict, window)
    if job.state == "done" and (report := service.jobs.report(job.id)):
        errors = explain(report.errors, [], Model())[0]
    else:
        errors = [{"errorType": "RUNTIME", "errorMessage": job.message}] if job.state == "error" else []
    return window.of(errors)


def _error_count(service: Service, job: QueuedJob) -> int:
    """With those that `/errors` only counts."""
    report = service.jobs.report(job.id) if job.state == "done" else None
    return report.error_count if report else int(job.state == "error")


def _counts(service: Service, job: QueuedJob) -> list[Count]:
    if not _has_outputs(service, job) and (recorded := service.jobs.recorded(job.id)):
        if recorded.pruned:
            raise Refusal(404, "not-found", f"the history of job {job.id} has been pruned")
        with service.catalog.snapshot() as snapshot:
            return snapshot.history.tally(recorded)
    return service.jobs.outputs.read(job.id, "counts", Count).items


def _counters(counts: Iterable[Count]) -> dict[str, int]:
    counters = dict.fromkeys(("added", "updated", "removed", "failed"), 0)
    for count in counts:
        counters[count.counter] += count.number
    return counters


def _summarize(resource_type: str, counts: list[Count]) -> Shape:
    categories = sorted({(count.category_name, count.category_id) for count in counts if count.category_id})
    subcategories = [
        {"category": {"id": id, "name": name}, "counters": _counters(one for one in counts if one.category_id == id)}
        for name, id in categories
    ]
    return {"resourceType": resource_type, "counters": _counters(counts), "subcategories": subcategories}


@router.get("/{id}/summary")
def get_summary(service: TheService, id: Id) -> Response:
    job = _finished(service, id)
    by_type = defaultdict(list)
    for count in _counts(service, job):
        by_type[count.resource_type].append(count)
    return reply(
        {
            "importJobState": jobs.OUTCOMES[job.result or job.state][2],
            "errorsCount": _error_count(service, job),
            "resourceTypes": [_summarize(*item) for item in sorted(by_type.items())],
        }
    )


@router.get("/{id}/errors")
def find_errors(service: TheService, id: Id, query: Annotated[Paging, listed(Paging)]) -> Response:
    errors = _errors(service, _finished(service, id), Window(query.offset, query.size))
    return query.page(errors.total, [present(**error) for error in errors.items])
