"""Reading the history: jobs, their changes, and what happened to one resource."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.errors import InputError
from importer.report.hint import Hint
from importer.report.problem import Problem
from importer.report.record import JobRecord
from importer.report.report import Report
from importer.report.wording import listing, quote
from importer.resolvers.selector import Selector, require_storable
from importer.store import jobs, versions
from importer.store.rows import Resource
from importer.store.store import Store
from importer.views.diff import described, model_with_past
from importer.views.plan import listed_changes

_SHORTEST_PREFIX = 4


def find_job(store: Store, key: str) -> JobRecord:
    """By its id, the start of its id, or `last`."""
    require_storable(key)
    if key == "last":
        found = jobs.latest(store, 1)
    else:
        found = jobs.starting_with(store, key.lower()) if len(key) >= _SHORTEST_PREFIX else []
    if not found:
        hint = Hint("list-jobs", "`importer jobs` lists them")
        raise InputError(Problem("not-found", f"no job {quote(key)}", hint=hint))
    if len(found) > 1:
        raise InputError(Problem("ambiguous", f"{quote(key)} starts the ids {listing(job.uuid for job in found)}"))
    return found[0]


def describe_job(job: JobRecord) -> dict[str, Any]:
    return {
        "job": job.uuid,
        "verb": job.verb,
        "subject": job.subject,
        "sync": job.sync,
        "actor": job.actor,
        "started": timestamp(job.started),
        "finished": timestamp(job.finished),
        "result": job.result,
        "commands": job.commands,
        "summary": job.summary,
        "errors": job.errors,
        "pruned": job.pruned,
    }


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def report_of(store: Store, job: JobRecord, *, with_changes: bool = True) -> Report:
    report = jobs.report(store, job)
    if with_changes and not job.pruned:
        changes = ChangeSet(store, job.number)
        report.changes, plan = listed_changes(changes, job.started)
        report.plan = plan if report.is_kept else None
    return report


def undone_by(store: Store) -> dict[str, str]:
    """Each job that stands undone, with the undo. An undo that is undone itself does not count."""
    undone: dict[str, str] = {}
    for undo, job in jobs.undos(store):
        if undo not in undone:
            undone.setdefault(job, undo)
    return undone


def history_of(store: Store, selector: Selector) -> list[dict[str, Any]]:
    """The jobs that changed a resource, its relations or its mappings, oldest first. An id finds a deleted one too."""
    deleted = store.find_past(Resource, "uuid", [str(selector.id).lower()]) if selector.id else []
    try:
        pks = {selector.find(store).pk}
    except InputError:
        if not deleted:
            raise
        pks = set()
    pks |= {version.pk for version, _ in deleted}

    touched: defaultdict[int, defaultdict[type, BitMap64]] = defaultdict(lambda: defaultdict(BitMap64))
    for row, column in versions.REFERENCES:
        for version in store.find(row, column, pks):
            touched[version.job][row].add(version.pk)
        for version, until in store.find_past(row, column, pks):
            touched[version.job][row].add(version.pk)
            touched[until][row].add(version.pk)
    model = model_with_past(store)
    return [
        {key: value for key, value in describe_job(job).items() if key not in ("commands", "summary", "errors")}
        | {
            "changes": []
            if job.pruned
            else [change.to_dict() for change in described(ChangeSet(store, job.number, touched[job.number]), model)]
        }
        for job in reversed(jobs.numbered(store, touched))
    ]
