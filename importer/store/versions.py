"""The before and after of each row that a job changed."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import compress
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.store import tables
from importer.store.rows import Mapping, ModelEntry, Relation, Resource, Row
from importer.store.store import Store
from importer.store.tables import VERSIONS

REFERENCES: list[tuple[type[Any], str]] = [
    (Resource, "pk"),
    (Relation, "source"),
    (Relation, "target"),
    (Mapping, "resource"),
]
"""The columns that make a row part of a resource's history."""
_ANY_REPLACED = sa.select(*(sa.exists().where(past.c.until == sa.bindparam("job")) for _, past in VERSIONS.values()))
_entry = VERSIONS[ModelEntry].current
_MODEL_VERSION = sa.select(
    sa.select(sa.func.count()).select_from(_entry).scalar_subquery(),
    sa.select(tables.job.c.uuid)
    .filter_by(number=sa.select(sa.func.max(_entry.c.job)).scalar_subquery())
    .scalar_subquery(),
)


def replaced_by(store: Store, row: type[Row], job: int) -> BitMap64:
    """The rows that a job updated or removed."""
    past = VERSIONS[row].past
    return store.keys([sa.select(past.c.pk).where(past.c.until == job)])


def types_replaced_by(store: Store, job: int) -> list[type[Any]]:
    """The types of row of which a job updated or removed any, in one query."""
    return list(compress(VERSIONS, store.connection.execute(_ANY_REPLACED, {"job": job}).one()))


def replaced_only(store: Store, job: int, author: int) -> bool:
    """Whether `author` wrote each resource, relation and mapping that a job updated or removed."""
    pasts = (VERSIONS[row].past for row in (Resource, Relation, Mapping))
    others = (sa.exists().where(past.c.until == job, past.c.job != author) for past in pasts)
    return not any(store.connection.execute(sa.select(*others)).one())


def written_by(store: Store, row: type[Row], job: int, **equal: int) -> BitMap64:
    """The rows that a job added or updated."""
    return store.keys(sa.select(table.c.pk).filter_by(job=job, **equal) for table in VERSIONS[row])


def superseded(store: Store, row: type[Row], job: int) -> BitMap64:
    """The rows that a job wrote, and a later one updated or removed."""
    past = VERSIONS[row].past
    return store.keys([sa.select(past.c.pk).where(past.c.job == job)])


def before_and_after(store: Store, row: type[Row], job: int, pks: list[int]) -> list[tuple[Row | None, Row | None]]:
    past = store.find_past(row, "pk", pks)
    before = {version.pk: version for version, until in past if until == job}
    versions = [*store.find(row, "pk", pks), *(version for version, _ in past)]
    after = {version.pk: version for version in versions if version.job == job}
    return [(before.get(pk), after.get(pk)) for pk in pks]


def written_since(store: Store, row: type[Row], job: int) -> BitMap64:
    """The rows whose current version a later job wrote."""
    current = VERSIONS[row].current
    return store.keys([sa.select(current.c.pk).where(current.c.job > job)])


def changed_between(store: Store, row: type[Row], first_job: int, last_job: int) -> BitMap64:
    """The rows that these jobs added, updated or removed. The last must be the latest."""
    current, past = VERSIONS[row]
    numbers = current.c.job, past.c.until
    return store.keys(sa.select(one.table.c.pk).where(one.between(first_job, last_job)) for one in numbers)


def has_changes(store: Store, job: int, *rows: type) -> bool:
    """Whether a job changed a row of one of these types or, if none is given, of any."""
    return any(store.connection.scalar(sa.select(changed_by(job, row))) for row in rows or VERSIONS)


def had_rows(store: Store, row: type) -> bool:
    """Whether the table had any before the running job, which may have removed them since."""
    return any(store.connection.execute(_any_older(row), {"pk": store.first_pk, "job": store.job}).one())


@cache
def _any_older(row: type) -> sa.Select[*tuple[Any, ...]]:
    current, past = VERSIONS[row]
    is_older, is_replaced = current.c.pk < sa.bindparam("pk"), past.c.until == sa.bindparam("job")
    return sa.select(sa.exists().where(is_older), sa.exists().where(is_replaced))


def any_written_since(store: Store, job: int, *rows: type) -> bool:
    """Whether a later job wrote a current row of one of these types."""
    later = (sa.exists().where(VERSIONS[row].current.c.job > job) for row in rows)
    return any(store.connection.execute(sa.select(*later)).one())


def changed_by(job: int | sa.Column[int], row: type) -> sa.ColumnElement[bool]:
    return sa.or_(*(sa.exists().where(column == job) for column in _job_columns(row)))


def jobs_about(resources: Collection[int]) -> sa.CompoundSelect[Any]:
    """The numbers of the jobs that changed these resources, their relations or their mappings."""
    numbers = ((number, number.table.c[column]) for row, column in REFERENCES for number in _job_columns(row))
    return sa.union(*(sa.select(number).where(reference.in_(resources)) for number, reference in numbers))


def rows_about(store: Store, resources: Collection[int], job: int, most: int) -> dict[type, BitMap64]:
    """What one of `jobs_about` changed there: up to `most` rows for each of the `REFERENCES`."""
    found = {row: BitMap64() for row, _ in REFERENCES}
    for row, column in REFERENCES:
        for number in _job_columns(row):
            table = number.table
            # `+ 0` keeps the planner off the job's index: a job is large far more often than an asset is a hub.
            query = sa.select(table.c.pk).where(table.c[column].in_(resources), number + 0 == job)
            found[row].update(store.connection.scalars(query.order_by(table.c.pk + 0).limit(most)))
    return found


def _job_columns(row: type) -> list[sa.Column[int]]:
    current, past = VERSIONS[row]
    return [current.c.job, past.c.job, past.c.until]


def as_of(store: Store, row: type[Row], pks: set[int], job: int) -> dict[int, Row]:
    """The rows as a job left them; one that it removed, as it last was."""
    found = {pk: version for pk, version in store.get(row, pks).items() if version.job <= job}
    past = store.find_past(row, "pk", pks - found.keys())
    return found | {version.pk: version for version, _ in sorted(past, key=lambda p: p[1]) if version.job <= job}


def count_added(store: Store, row: type[Row], job: int, *columns: str) -> Iterator[Any]:
    """The distinct values of some columns among the rows that a job added, each with a count."""
    for query in _added(row, job, columns):
        yield from store.stream(query.group_by(*query.selected_columns).add_columns(sa.func.count()))


def added(store: Store, row: type[Row], job: int, *columns: str) -> Iterator[Any]:
    for query in _added(row, job, columns):
        yield from store.stream(query)


def _added(row: type[Row], job: int, columns: Iterable[str]) -> Iterator[sa.Select[*tuple[Any, ...]]]:
    replaced = VERSIONS[row].past.alias()
    for table in VERSIONS[row]:
        had_before = sa.exists().where(replaced.c.until == job, replaced.c.pk == table.c.pk)
        yield sa.select(*(table.c[name] for name in columns)).where(table.c.job == job, ~had_before)


def count_written(store: Store, row: type, job: int, **equal: int) -> int:
    """How many rows a job added or updated."""
    return sum(store.connection.execute(_counts(row, "job", *equal), {"job": job, **equal}).one())


def count_replaced_resources(store: Store, job: int) -> dict[int, int]:
    """By kind, how many resources a job updated or removed."""
    past = VERSIONS[Resource].past
    query = sa.select(past.c.kind, sa.func.count()).filter_by(until=job).group_by(past.c.kind)
    return dict(store.connection.execute(query).all())


@cache  # building it takes longer than running it for a small job
def _counts(row: type, *columns: str) -> sa.Select[*tuple[Any, ...]]:
    equal = {column: sa.bindparam(column, type_=sa.BigInteger) for column in columns}
    counts = (sa.select(sa.func.count()).select_from(table).filter_by(**equal) for table in VERSIONS[row])
    return sa.select(*(count.scalar_subquery() for count in counts))


def model_version(store: Store) -> tuple[int, str | None]:
    """Differs whenever the committed model does: a job that writes no entry can only make them fewer."""
    count, last_job = store.connection.execute(_MODEL_VERSION).one()
    return count, last_job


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
