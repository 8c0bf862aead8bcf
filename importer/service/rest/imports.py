"""Imports and synchronizations. Each POST answers with its job at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from importer.service.auth import Caller, Reader, TheService, Writer
from importer.service.bodies import Form, TheForm
from importer.service.errors import Refusal, refusal_of
from importer.service.jobs.task import Task
from importer.service.rest import jobs, parameters, strict
from importer.service.rest.parameters import (
    Format,
    applying,
    counting,
    described,
    finalizing,
    flag,
    input_file,
    syncing,
)
from importer.service.rest.wire import Paging, PlainWriter, Segment, listed, reply
from importer.service.service import Service
from importer.sync.policy import check_id

router = APIRouter(prefix="/import", tags=["Import"])

ARRIVAL_PATIENCE_SECONDS = 60


async def _sync_id(caller: Writer, id: Segment) -> str:
    check_id(id)
    return id


SyncId = Annotated[str, Depends(_sync_id)]


def _submit(service: Service, caller: Caller, task: Task) -> Response:
    return reply(jobs.shape(service.jobs.submit(caller.key.name, task)))


def _submit_file(service: Service, caller: Caller, form: Form, format: Format, task: Task) -> Response:
    settings = service.settings
    if settings.strict:
        strict.check_import(form, task, format)
    modes = {"strict": settings.strict, "assume_existing": settings.assume_existing}
    task.options |= {mode: True for mode, is_on in modes.items() if is_on}
    task.files = [input_file(service, form, format, task)]
    return _submit(service, caller, task)


def _lose_batch(service: Service, caller: Caller, sync: str, reason: str) -> None:
    """Many scripts finalize without having read a batch's answer, and what it listed must not then be removed."""
    task = Task("sync", [sync], {"batch": True})
    service.jobs.submit(caller.key.name, task, failure=f"The batch was not accepted: {reason}")


async def _receiving_batch(request: Request, service: TheService, caller: Writer, sync: SyncId) -> AsyncIterator[None]:
    arrival = await run_in_threadpool(service.arrivals.begin, sync)
    try:
        yield
    except Exception as error:
        if not getattr(request.state, "is_simulation", False):
            await run_in_threadpool(_lose_batch, service, caller, sync, refusal_of(request, error).detail)
        await run_in_threadpool(service.arrivals.end, arrival)
        raise
    # Not in a `finally`: an arrival that is neither queued nor known to be lost has to stay.
    await run_in_threadpool(service.arrivals.end, arrival)


async def _await_batches(service: Service, caller: Caller, sync: str) -> None:
    """Let the batches that began before this request into the queue first."""
    deadline = time.monotonic() + ARRIVAL_PATIENCE_SECONDS
    earlier = await run_in_threadpool(service.arrivals.of, sync)
    while earlier and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        earlier &= await run_in_threadpool(service.arrivals.of, sync)
    for arrival in earlier:  # its server may have died
        await run_in_threadpool(_lose_batch, service, caller, sync, "it had not arrived in full by the finalization")
        await run_in_threadpool(service.arrivals.end, arrival)


def _add_routes(format: Format) -> None:
    @router.post(f"/{format}-job", openapi_extra=described(format))
    def run(service: TheService, caller: Writer, form: TheForm) -> Response:
        task = parameters.task(form, "run", [], applying(form))
        return _submit_file(service, caller, form, format, task)

    @router.post(f"/synchronize/{{id}}/{format}-job", openapi_extra=described(format, syncs=True, finalizes=True))
    def synchronize(service: TheService, caller: Writer, sync: SyncId, form: TheForm) -> Response:
        task = parameters.task(form, "sync", [sync], syncing(form) | finalizing(form))
        return _submit_file(service, caller, form, format, task)

    @router.post(
        f"/synchronize/{{id}}/batch/{format}-job",
        dependencies=[Depends(_receiving_batch, scope="function")],
        openapi_extra=described(format, syncs=True),
    )
    def batch(request: Request, service: TheService, caller: Writer, sync: SyncId, form: TheForm) -> Response:
        request.state.is_simulation = flag(form, "simulation")
        task = parameters.task(form, "sync", [sync], syncing(form) | {"batch": True})
        return _submit_file(service, caller, form, format, task)


for _format in get_args(Format):
    _add_routes(_format)


@router.post("/synchronize/{id}/finalize/job", openapi_extra=described(None, finalizes=True))
async def finalize(service: TheService, caller: Writer, sync: SyncId, form: TheForm) -> Response:
    task = parameters.task(form, "finalize", [sync], finalizing(form) | counting(form))
    if service.settings.strict:
        strict.check_import(form, task, None)
    if service.settings.assume_existing:
        task.options["assume_existing"] = True
    if not task.dry_run:
        await _await_batches(service, caller, sync)
    return await run_in_threadpool(_submit, service, caller, task)


def _syncs(service: Service) -> list[str]:
    with service.catalog.snapshot() as snapshot:
        return snapshot.syncs.names()


@router.get("/synchronize")
def find_synchronizations(service: TheService, caller: Reader, query: Annotated[Paging, listed(Paging)]) -> Response:
    return query.slice(_syncs(service), lambda name: {"synchronizationId": name})


@router.get("/synchronize/exists/{id}")
def synchronization_exists(service: TheService, caller: Reader, id: Segment) -> bool:
    return id in _syncs(service)


@router.delete("/synchronize/{id}/evict", status_code=204)
def evict(sync: SyncId) -> None:
    """There is no cache to evict: every synchronization compares its commands with the catalog."""


@router.delete("/synchronize/{id}", status_code=204)
async def forget(service: TheService, caller: PlainWriter, sync: SyncId) -> None:
    """Stops tracking it, and touches no resource. As in Collibra, an unknown id is no error."""
    try:
        await jobs.carry_out(service, caller, Task("forget", [sync]))
    except Refusal as refusal:
        if refusal.status_code != 404:
            raise
