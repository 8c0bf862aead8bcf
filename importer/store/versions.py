"""The before and after of each row that a job changed."""

from collections.abc import Iterator

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.spool import bitmap, chunked
from importer.store import tables
from importer.store.rows import Row
from importer.store.store import Store
from importer.store.tables import VERSIONS


def replaced_by(store: Store, row: type[Row], job: int) -> BitMap64:
    """The rows that a job updated or removed."""
    past = VERSIONS[row].past
    return _pks(store, sa.select(past.c.pk).where(past.c.until == job))


def written_by(store: Store, row: type[Row], job: int) -> BitMap64:
    """The rows that a job added or updated."""
    return _pks(store, *(sa.select(table.c.pk).where(table.c.job == job) for table in VERSIONS[row]))


def _pks(store: Store, *queries: sa.Select[int]) -> BitMap64:
    return bitmap(pk for query in queries for (pk,) in store.stream(query))


def changes(
    store: Store, row: type[Row], job: int, pks: BitMap64 | None = None
) -> Iterator[list[tuple[Row | None, Row | None]]]:
    """(before, after) for the rows in `pks`, or all that the job changed. It is safe to write between chunks."""
    if pks is None:
        pks = replaced_by(store, row, job) | written_by(store, row, job)
    for chunk in chunked(pks):
        past = store.find_past(row, "pk", chunk)
        before = {version.pk: version for version, until in past if until == job}
        versions = [*store.find(row, "pk", chunk), *(version for version, _ in past)]
        after = {version.pk: version for version in versions if version.job == job}
        yield [(before.get(pk), after.get(pk)) for pk in chunk]


def as_of(store: Store, row: type[Row], pks: set[int], job: int) -> dict[int, Row]:
    """The rows as a job left them; one that it removed, as it last was."""
    found = {pk: version for pk, version in store.get(row, pks).items() if version.job <= job}
    past = store.find_past(row, "pk", pks - found.keys())
    return found | {version.pk: version for version, _ in sorted(past, key=lambda p: p[1]) if version.job <= job}


def count_written(store: Store, table: sa.Table, **equal: int) -> int:
    """How many of a table's rows the running job has added or updated."""
    query = sa.select(sa.func.count()).select_from(table).filter_by(job=store.job, **equal)
    return store.connection.execute(query).scalar_one()


def prune(store: Store, last_job: int) -> int:
    """Drop the history of the jobs up to `last_job`, and say how many had any left."""
    for _, past in VERSIONS.values():
        store.connection.execute(past.delete().where(past.c.until <= last_job))
    job = tables.job
    return store.connection.execute(
        job.update().where(job.c.number <= last_job, ~job.c.pruned).values(pruned=True)
    ).rowcount


def all_past(store: Store, row: type[Row]) -> Iterator[Row]:
    """Every replaced version, oldest first."""
    past = VERSIONS[row].past
    return (row(*values[:-1]) for values in store.stream(sa.select(past).order_by(past.c.until)))
