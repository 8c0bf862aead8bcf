"""Runs of feeds are jobs like any other, in a queue of their own, so that slow sources are read side by side."""

import sqlalchemy as sa
from dbos import error as dbos_error

from importer.service.auth import Caller
from importer.service.errors import not_found
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import Task
from importer.service.service import Service

VERB = "feed"


def submit(
    service: Service,
    actor: str,
    feed: str,
    *,
    dry_run: bool = False,
    id: str | None = None,
    force: bool = False,
    expect: str | None = None,
) -> QueuedJob | None:
    """None if the feed has a run that is not over, or there is a job with this `id` already."""
    options = {"force": force} | ({} if expect is None else {"expect": expect})
    try:
        return service.jobs.submit(actor, Task(VERB, [feed], options, dry_run=dry_run), id=id)
    except (dbos_error.DBOSQueueDeduplicatedError, sa.exc.IntegrityError):
        return None


def require_scope_to_push(service: Service, caller: Caller, feed: str | None = None) -> None:
    """Whoever runs or maps a feed that pushes decides what the tenant gets. Defaults, with no `feed`, steer all."""
    if any(one["push"] and feed in (None, one["name"]) for one in service.catalog.feeds.all()):
        caller.require("tenant:write")


def require(service: Service, id: str) -> QueuedJob:
    found = service.jobs.get(id)
    if found is None or found.task.verb != VERB:
        raise not_found("run", id)
    return found


def unfinished(service: Service) -> dict[str, QueuedJob]:
    """By feed."""
    return {one.task.feed: one for one in service.jobs.unfinished() if one.task.feed}
