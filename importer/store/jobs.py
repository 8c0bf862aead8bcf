"""The job table."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from importer.store.rows import JobRecord
from importer.store.store import Store
from importer.store.tables import job


def next_number(store: Store) -> int:
    return (store.connection.scalar(sa.select(sa.func.max(job.c.number))) or 0) + 1


def add(store: Store, row: JobRecord) -> None:
    store.connection.execute(job.insert().values(asdict(row)))


def replace(store: Store, row: JobRecord) -> None:
    store.connection.execute(job.update().where(job.c.number == row.number).values(asdict(row)))


def undos(store: Store) -> list[tuple[str, str]]:
    """Each undo that succeeded, with the job that it undid; newest first."""
    query = sa.select(job.c.uuid, job.c.subject).filter_by(verb="undo", result="success")
    return [(undo, undone) for undo, undone in store.connection.execute(query.order_by(job.c.number.desc()))]


def syncs_of(store: Store, numbers: Collection[int]) -> dict[int, str | None]:
    return dict(store.dialect.lookup(store.connection, job, "t.number, t.sync", ["number"], numbers))


def latest(store: Store, limit: int | None = None, offset: int = 0, **equal: Any) -> list[JobRecord]:
    """Jobs with these column values, newest first."""
    return _jobs(store, sa.select(job).filter_by(**equal).limit(limit).offset(offset))


def starting_with(store: Store, prefix: str) -> list[JobRecord]:
    return _jobs(store, sa.select(job).where(job.c.uuid >= prefix, job.c.uuid < prefix + "~").limit(10))


def numbered(store: Store, numbers: Collection[int]) -> list[JobRecord]:
    return _jobs(store, sa.select(job).where(store.dialect.among(job.c.number, numbers)))


def last_before(store: Store, moment: int) -> int:
    """The number of the last job that finished before `moment`, or 0."""
    return store.connection.scalar(sa.select(sa.func.max(job.c.number)).where(job.c.finished < moment)) or 0


def _jobs(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[JobRecord]:
    return [JobRecord(*values) for values in store.connection.execute(query.order_by(job.c.number.desc()))]
