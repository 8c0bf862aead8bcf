"""The history of jobs, and their reports."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from importer.errors import InputError
from importer.paging import Page, Window
from importer.report.hint import Hint
from importer.report.problem import Problem
from importer.report.record import JobRecord
from importer.report.report import Report
from importer.report.wording import listing, quote
from importer.store import tables, versions
from importer.store.rows import Resource
from importer.store.store import Store
from importer.store.tables import job

_SHORTEST_PREFIX = 4


def next_number(store: Store) -> int:
    return _last_number(store) + 1


def add(store: Store, record: JobRecord, its_report: Report) -> None:
    store.connection.execute(job.insert().values(asdict(record)))
    store.connection.execute(tables.report.insert().values((record.number, json.dumps(its_report.to_dict()))))


def change_id(store: Store, record: JobRecord, id: str) -> None:
    text = json.dumps(replace(report(store, record), job=id).to_dict())
    store.connection.execute(job.update().filter_by(number=record.number).values(uuid=id))
    store.connection.execute(tables.report.update().filter_by(number=record.number).values(report=text))


def amend(store: Store, its_report: Report) -> None:
    """Give a recorded job the result and problems of what followed its commit."""
    [record] = latest(store, uuid=its_report.job)
    outcome = {"result": its_report.result, "errors": its_report.error_count}
    text = json.dumps(replace(its_report, replayed=False).to_dict())
    store.connection.execute(job.update().filter_by(number=record.number).values(outcome))
    store.connection.execute(tables.report.update().filter_by(number=record.number).values(report=text))


def report(store: Store, record: JobRecord) -> Report:
    """Without the job's changes, which are derived from the versioned rows."""
    query = sa.select(tables.report.c.report).filter_by(number=record.number)
    return Report.from_dict(json.loads(store.connection.execute(query).scalar_one()))


def find(store: Store, key: str) -> JobRecord:
    """By its id, the start of its id, or `last`."""
    if key == "last":
        found = latest(store, 1)
    else:
        found = starting_with(store, key.lower()) if len(key) >= _SHORTEST_PREFIX else []
    if not found:
        hint = Hint("list-jobs", "`importer jobs` lists them")
        raise InputError(Problem("not-found", f"no job {quote(key)}", hint=hint))
    if len(found) > 1:
        raise InputError(Problem("ambiguous", f"{quote(key)} starts the ids {listing(one.uuid for one in found)}"))
    return found[0]


def undone_by(store: Store) -> dict[str, str]:
    """Each job that stands undone, with the undo. An undo that is undone itself does not count."""
    query = sa.select(job.c.uuid, job.c.subject).filter_by(verb="undo", result="success")
    undone: dict[str, str] = {}
    for undo, target in store.connection.execute(query.order_by(job.c.number.desc())):
        if undo not in undone:
            undone.setdefault(target, undo)
    return undone


def syncs_of(store: Store, numbers: Collection[int]) -> dict[int, str | None]:
    return dict(store.dialect.lookup(store.connection, job, "t.number, t.sync", ["number"], numbers))


def authors(store: Store, numbers: Collection[int]) -> list[tuple[int, str, int]]:
    """Each job's number, its actor, and when it finished."""
    return store.dialect.lookup(store.connection, job, "t.number, t.actor, t.finished", ["number"], numbers)


def actors(store: Store) -> list[str]:
    return list(store.connection.scalars(sa.select(job.c.actor).distinct()))


def latest(store: Store, limit: int | None = None, **equal: Any) -> list[JobRecord]:
    """Jobs with these column values, newest first."""
    return _jobs(store, sa.select(job).filter_by(**equal).limit(limit))


def last_kept(store: Store, **equal: Any) -> JobRecord | None:
    query = sa.select(job).filter_by(**equal).where(job.c.result.in_(("success", "partial")))
    return next(iter(_jobs(store, query.limit(1))), None)


def kept_after(store: Store, number: int) -> list[JobRecord]:
    return _jobs(store, sa.select(job).where(job.c.number > number, job.c.result.in_(("success", "partial"))))


def kept_between(store: Store, since: int, until: int | None) -> list[JobRecord]:
    """By when they finished."""
    query = sa.select(job).where(job.c.finished >= since, job.c.result.in_(("success", "partial")))
    return _jobs(store, query if until is None else query.where(job.c.finished <= until))


def page(store: Store, window: Window, about: Collection[int] | None = None, **equal: Any) -> Page[JobRecord]:
    """Newest first. `about` keeps the jobs that changed these resources, their relations or their mappings."""
    query = sa.select(job).filter_by(**equal)
    if about is not None:
        query = query.where(job.c.number.in_(versions.jobs_about(about)))
    return store.page(JobRecord, query, [job.c.number], replace(window, descending=True))


def starting_with(store: Store, prefix: str) -> list[JobRecord]:
    return _jobs(store, sa.select(job).where(job.c.uuid >= prefix, job.c.uuid < prefix + "~").limit(10))


def numbered(store: Store, numbers: Collection[int]) -> list[JobRecord]:
    return _jobs(store, sa.select(job).where(store.dialect.among(job.c.number, numbers)))


def last_to_change_resources(store: Store, **equal: Any) -> JobRecord | None:
    """The latest of these jobs that added, updated or removed a resource, as far as the history tells."""
    query = sa.select(job).filter_by(**equal).where(versions.changed_by(job.c.number, Resource))
    return next(iter(_jobs(store, query.limit(1))), None)


def failures_after(store: Store, number: int, **equal: Any) -> tuple[int, int | None]:
    """How many later jobs there are, and when the first ended. One that only missed its plan does not count."""
    query = sa.select(sa.func.count(), sa.func.min(job.c.finished)).select_from(job).filter_by(**equal)
    count, first = store.connection.execute(query.where(job.c.number > number, ~job.c.missed_plan)).one()
    return count, first


def last_before(store: Store, moment: int) -> int:
    """The number of the last job that finished before `moment`, or 0."""
    return _last_number(store, job.c.finished < moment)


def last_cycle_before(store: Store, sync: str, number: int) -> int:
    """The number of the job that ended a sync's last cycle before this job, or 0."""
    ends = job.c.verb.in_(("sync", "finalize", "feed")) & (job.c.result == "success")
    ends |= (job.c.verb == "feed") & (job.c.result == "partial")  # applied whole, and not pushed
    return _last_number(store, job.c.sync == sync, job.c.number < number, ends)


def _last_number(store: Store, *where: sa.ColumnElement[bool]) -> int:
    return store.connection.scalar(sa.select(sa.func.max(job.c.number)).where(*where)) or 0


def _jobs(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[JobRecord]:
    return [JobRecord(*values) for values in store.connection.execute(query.order_by(job.c.number.desc()))]
