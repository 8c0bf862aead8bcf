"""Starting a job for the events that wait. There is one such job at a time, so a burst gathers behind it."""

import uuid

from importer.clock import now
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import LINEAGE, Task
from importer.service.service import Service


def start_due(service: Service, moment: int | None = None) -> QueuedJob | None:
    """Only the leading worker calls this."""
    inbox = service.lineage_inbox
    for id in inbox.claimants():
        job = service.jobs.submitted(id)
        if job is None:  # a worker died before it could submit the job
            inbox.release(inbox.claimed(id))
        elif job.is_finished:  # it was canceled, or broke off
            inbox.postpone(inbox.claimed(id), f"job {id}: {job.message}")
        else:
            return None
    id = str(uuid.uuid4())
    actor = inbox.claim(id, moment or now())
    return service.jobs.submit(actor, Task(LINEAGE), id=id) if actor else None
