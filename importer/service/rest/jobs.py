"""Jobs, and the writes that answer only once their job has ended."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Response
from pydantic import Field
from pydantic.alias_generators import to_camel

from importer.model.entry import user_id
from importer.paging import Window
from importer.report.report import Report
from importer.service.auth import Caller, Reader, TheService, Writer
from importer.service.errors import Refusal, not_found
from importer.service.jobs import synchronous
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import Task
from importer.service.rest.wire import (
    Id,
    Named,
    Paging,
    Several,
    Shape,
    SortOrder,
    Text,
    json_body,
    listed,
    present,
    reply,
    schema_of,
    takes,
)
from importer.service.service import Service

router = APIRouter(prefix="/jobs", tags=["Jobs"])

# The job's state and result, and its summary's state.
OUTCOMES = {
    "waiting": ("WAITING", "NOT_SET", ""),
    "running": ("RUNNING", "NOT_SET", ""),
    "canceling": ("CANCELING", "NOT_SET", ""),
    "canceled": ("CANCELED", "ABORTED", "ABORTED"),
    "error": ("ERROR", "FAILURE", "FAILED"),
    "success": ("COMPLETED", "SUCCESS", "COMPLETED"),
    "partial": ("COMPLETED", "COMPLETED_WITH_ERROR", "COMPLETED_WITH_ERRORS"),
    "failed": ("ERROR", "FAILURE", "FAILED"),
    "refused": ("ERROR", "FAILURE", "FAILED"),
}
_NAMES = {"run": "Import", "sync": "Synchronization", "finalize": "Synchronization finalization"}
_TYPES = {"remove_communities": "REMOVECOMMUNITIES", "remove_domains": "REMOVEDOMAINS"}


def shape(job: QueuedJob) -> Shape:
    state, result, _ = OUTCOMES[job.result or job.state]
    verb, user = job.task.verb, user_id(job.actor)
    name = _NAMES.get(verb) or verb.replace("_", " ").capitalize()
    progress = f"{job.activity}: {job.progress.commands:,} commands" if job.activity else None
    return present(
        id=job.id,
        resourceType="Job",
        system=False,
        name=f"{name} batch" if job.task.options.get("batch") else name,
        type="IMPORT" if verb in _NAMES else _TYPES.get(verb, verb.upper().replace(" ", "_")),
        createdBy=user,
        createdOn=job.submitted,
        lastModifiedBy=user,
        lastModifiedOn=job.finished or job.started or job.submitted,
        userId=user,
        visibility=0,
        cancelable=job.is_cancelable,
        # Reading the last command is not yet the commit.
        progressPercentage=100.0 if job.state == "done" else round(min(job.progress.fraction, 0.99) * 100, 1),
        startDate=job.started,
        endDate=job.finished,
        state=state,
        result=result,
        message=job.message or progress,
    )


def existing(service: Service, id: str) -> QueuedJob:
    if job := service.jobs.get(id):
        return job
    raise not_found("job", id)


async def carry_out(service: Service, caller: Caller, task: Task, commands: Sequence[Any] | None = None) -> Report:
    """Does a job in its turn, and refuses the request unless it succeeded."""
    report = await synchronous.perform(service, caller.key.name, task, commands)
    if not report.ok:
        first = report.errors[0]
        # A problem with a command is about something that the request's body names, not about its subject.
        is_absent = first.code == "not-found" and first.command is None
        raise Refusal(404 if is_absent else 400, first.code, "; ".join(one.message for one in report.errors[:10]))
    return report


_SortField = Literal["CREATED_ON", "CREATED_BY", "START_DATE", "END_DATE", "NAME", "TYPE", "STATE", "RESULT"]


class JobQuery(Paging, Named):
    states: Several[Literal["WAITING", "RUNNING", "CANCELING", "COMPLETED", "CANCELED", "ERROR"]] = Field([])
    results: Several[Literal["NOT_SET", "SUCCESS", "COMPLETED_WITH_ERROR", "FAILURE", "ABORTED"]] = Field([])
    types: Several[Text] = Field([])
    createdBy: Id | None = None
    visible: bool = Field(True, description="Every job here is visible.")
    maxVisibility: int | None = Field(None, description="No effect, as in Collibra.")
    sortField: _SortField = "CREATED_ON"
    sortOrder: SortOrder = "DESC"

    def admits(self, job: QueuedJob) -> bool:
        shaped = shape(job)
        among: Shape = {"state": self.states, "result": self.results, "type": self.types}
        return (
            self.visible
            and self.matches(shaped["name"])
            and self.createdBy in (None, shaped["createdBy"])
            and all(shaped[field] in wanted for field, wanted in among.items() if wanted)
        )


@router.get("")
def find_jobs(service: TheService, caller: Reader, query: Annotated[JobQuery, listed(JobQuery)]) -> Response:
    is_filtered = query.name or query.states or query.results or query.types or query.createdBy or not query.visible
    where = query.admits if is_filtered else None
    if query.sortField != "CREATED_ON":
        field, shaped = to_camel(query.sortField.lower()), map(shape, service.jobs.latest(where=where).items)
        ordered = sorted(shaped, key=lambda job: job.get(field, math.inf), reverse=query.sortOrder == "DESC")
        return query.slice(ordered, dict)
    jobs = service.jobs.latest(Window(query.offset, query.size), where, oldest_first=query.sortOrder == "ASC")
    return query.page(jobs.total, list(map(shape, jobs.items)))


@router.get("/{id}")
def get_job(service: TheService, caller: Reader, id: Id) -> Response:
    return reply(shape(existing(service, id)))


class Cancellation(msgspec.Struct):
    message: Annotated[str, msgspec.Meta(max_length=1000)] | None = None


@router.post("/{id}/canceled", status_code=202, openapi_extra=takes(schema_of(Cancellation)))
def cancel_job(
    service: TheService, caller: Writer, id: Id, given: Annotated[Cancellation, Depends(json_body(Cancellation))]
) -> Response:
    job = existing(service, id)
    if job.is_finished and job.state != "canceled":
        raise Refusal(400, "finished", f"the job has ended already; `importer undo {id}` puts back what it changed")
    if job.state == "running" and not job.is_cancelable:
        raise Refusal(400, "conflict", "a push that has begun cannot be canceled")
    service.jobs.cancel(id, given.message or "")
    return reply(shape(existing(service, id)), 202)
