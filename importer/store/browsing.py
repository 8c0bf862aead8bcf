"""The queries behind the web pages. Each reads only the part of a list that is wanted."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.kinds import ASSET
from importer.store.dialect import driver
from importer.store.lookups import Window, subcommunities
from importer.store.rows import JobRecord, Mapping, Relation, Resource
from importer.store.store import Store
from importer.store.tables import VERSIONS, job, leg, mapping, relation, resource

_REPORT_HEAD = 4000  # characters; a summary takes under 1,000
_ACCENTS = "[\u0300-\u036f]"
_KNOWS_UNICODE = (
    "SELECT getdatabaseencoding() = 'UTF8' AND to_regprocedure('pg_catalog.normalize(text, text)') IS NOT NULL"
    " AND EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"
)
_MENTIONS: list[tuple[type, str]] = [
    (Resource, "pk"),
    (Relation, "source"),
    (Relation, "target"),
    (Mapping, "resource"),
]


class Outline(NamedTuple):
    job: JobRecord
    """Without its report, whose problems may run to megabytes."""
    summary: dict[str, dict[str, int]]


class Role(NamedTuple):
    """The relations of one type that have an asset at one end."""

    type: int
    is_source: bool
    size: int


class Narrowing(NamedTuple):
    """What a search asks of an asset besides its name or id."""

    types: Collection[int] | None = None
    status: int | None = None
    other_than: int | None = None


def alphabetical(text: str) -> str:
    """The key by which people expect names to be sorted and found: letter case and accents do not count."""
    return re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text)).lower()


def _alphabetical(store: Store, column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """The same key in SQL. Both databases fold ASCII by themselves, which is quick, and need help with the rest."""
    connection, folded = store.connection, sa.func.lower(column, type_=sa.Text)
    if connection.dialect.name == "sqlite":
        driver(connection).create_function("alphabetical", 1, alphabetical, deterministic=True)
        size, key = sa.func.length(sa.cast(column, sa.LargeBinary)), sa.func.alphabetical(column, type_=sa.Text)
        return sa.case((size == sa.func.length(column), folded), else_=key)
    if not connection.scalar(sa.text(_KNOWS_UNICODE)):
        return folded
    plain = sa.func.regexp_replace(sa.func.normalize(column, sa.literal_column("NFKD")), _ACCENTS, "", "g")
    lowered = sa.func.lower(plain.collate("und-x-icu"), type_=sa.Text).collate("C")
    return sa.case((sa.func.octet_length(column) == sa.func.length(column), folded), else_=lowered)


def resources(
    store: Store, kind: int, window: Window, *, name: str, parent: int | None, only: Narrowing
) -> tuple[list[Resource], int]:
    """By name. `name` is any part of a name, or of an asset's display name."""
    where = [resource.c.kind == kind, *_narrowed(store, only)]
    if parent is not None:
        where.append(resource.c.parent == parent)
    elif kind != ASSET:  # the few containers are found from the top, not among all the assets
        where.append(store.dialect.among(resource.c.parent, subcommunities(store, 0)))
    if name:
        columns = [resource.c.name, resource.c.display_name] if kind == ASSET else [resource.c.name]
        find = sa.func.instr if store.connection.dialect.name == "sqlite" else sa.func.strpos
        where.append(sa.or_(*(find(_alphabetical(store, column), alphabetical(name)) > 0 for column in columns)))
    return _by_name(store, sa.select(resource).where(*where), window)


def identified(store: Store, id: str, only: Narrowing, window: Window) -> tuple[list[Resource], int]:
    """The resource with this id, and those that any system knows by it."""
    own = sa.select(resource.c.pk).where(resource.c.uuid == id.lower())
    mapped = sa.select(mapping.c.resource).where(mapping.c.entity == id)
    query = sa.select(resource).where(resource.c.pk.in_(sa.union(own.correlate(None), mapped)), *_narrowed(store, only))
    return _by_name(store, query, window)


def among(store: Store, pks: Collection[int], window: Window) -> tuple[list[Resource], int]:
    return _by_name(store, sa.select(resource).where(store.dialect.among(resource.c.pk, pks)), window)


def _narrowed(store: Store, only: Narrowing) -> list[sa.ColumnElement[bool]]:
    where = [] if only.types is None else [store.dialect.among(resource.c.type, only.types)]
    where += [] if only.other_than is None else [resource.c.pk != only.other_than]
    return where if only.status is None else [*where, resource.c.status == only.status]


def _by_name(store: Store, query: sa.Select[*tuple[Any, ...]], window: Window) -> tuple[list[Resource], int]:
    rows, total = part_of(store, query, [_alphabetical(store, resource.c.name), resource.c.name, resource.c.pk], window)
    return [Resource(*row) for row in rows], total


def jobs(store: Store, window: Window, sync: str | None = None) -> tuple[list[Outline], int]:
    """Newest first, and how many there are."""
    return _outlines(store, window, sa.true() if sync is None else job.c.sync == sync)


def jobs_about(store: Store, pks: Collection[int], window: Window) -> tuple[list[Outline], int]:
    """Those that changed these resources, their relations or their mappings."""
    numbers = [
        sa.select(number).where(number.table.c[column].in_(pks))
        for row, column in _MENTIONS
        for number in _job_columns(row)
    ]
    return _outlines(store, window, job.c.number.in_(sa.union(*numbers)))


def rows_about(store: Store, pks: Collection[int], number: int, most: int) -> dict[type, BitMap64]:
    """What one of `jobs_about` changed there: up to `most` rows of each type, for each way of being about them."""
    found = {row: BitMap64() for row, _ in _MENTIONS}
    for row, column in _MENTIONS:
        for changed_by in _job_columns(row):
            table = changed_by.table
            # `+ 0` keeps the planner off the job's index: a job is large far more often than an asset is a hub.
            query = sa.select(table.c.pk).where(table.c[column].in_(pks), changed_by + 0 == number)
            found[row].update(store.connection.scalars(query.order_by(table.c.pk + 0).limit(most)))
    return found


def _job_columns(row: type) -> list[sa.Column[int]]:
    current, past = VERSIONS[row]
    return [current.c.job, past.c.job, past.c.until]


def _outlines(store: Store, window: Window, where: sa.ColumnElement[bool]) -> tuple[list[Outline], int]:
    columns = [sa.func.substr(column, 1, _REPORT_HEAD) if column is job.c.report else column for column in job.c]
    rows, total = part_of(store, sa.select(*columns).where(where), [job.c.number.desc()], window)
    outlines = []
    for found in (JobRecord(*row) for row in rows):
        summary = json.JSONDecoder().raw_decode(found.report.partition('"summary":')[2].lstrip())[0]
        found.report = ""
        outlines.append(Outline(found, summary))
    return outlines, total


def has_changed(store: Store, row: type, number: int) -> bool:
    """Whether a job changed any row of a type."""
    return any(store.connection.scalar(sa.select(sa.exists().where(column == number))) for column in _job_columns(row))


def last_to_change_resources(store: Store, sync: str, verb: str) -> Outline | None:
    """The latest of these jobs that added, updated or removed a resource, as far as the history tells."""
    has_changed = sa.or_(*(sa.exists().where(column == job.c.number) for column in _job_columns(Resource)))
    query = sa.select(job.c.number).where(job.c.sync == sync, job.c.verb == verb, has_changed)
    number = store.connection.scalar(query.order_by(job.c.number.desc()).limit(1))
    return _outlines(store, Window(limit=1), job.c.number == number)[0][0] if number else None


def last_cycle_before(store: Store, sync: str, number: int) -> int:
    """The number of the job that ended a sync's last cycle before this job, or 0."""
    ends = job.c.verb.in_(("sync", "finalize", "feed")) & (job.c.result == "success")
    query = sa.select(sa.func.max(job.c.number)).where(job.c.sync == sync, job.c.number < number, ends)
    return store.connection.scalar(query) or 0


def created_beside(store: Store, asset: Resource, after: int) -> BitMap64:
    """The assets of the same type and domain that came after a job."""
    alike = sa.select(resource.c.pk).filter_by(kind=ASSET, parent=asset.parent, type=asset.type)
    return BitMap64(store.connection.scalars(alike.where(resource.c.created_in > after)))


def sizes(store: Store, containers: Collection[int]) -> dict[int, int]:
    """How many resources each holds directly, if any."""
    query = sa.select(resource.c.parent, sa.func.count()).where(resource.c.parent.in_(containers))
    return dict(store.connection.execute(query.group_by(resource.c.parent)).all())


def roles(store: Store, asset: int) -> list[Role]:
    return [
        Role(type, end is relation.c.source, count)
        for end in (relation.c.source, relation.c.target)
        for type, count in store.connection.execute(
            sa.select(relation.c.type, sa.func.count()).where(end == asset).group_by(relation.c.type)
        )
    ]


def related(store: Store, asset: int, role: Role, window: Window) -> list[Resource]:
    """The assets at the other end, by name."""
    near, far = (relation.c.source, relation.c.target) if role.is_source else (relation.c.target, relation.c.source)
    query = sa.select(resource).join(relation, far == resource.c.pk).where(near == asset, relation.c.type == role.type)
    return _by_name(store, query, window)[0]


def holders(store: Store, asset: int, window: Window) -> tuple[list[Resource], int]:
    """The complex relations that have an asset as a leg."""
    query = sa.select(resource).join(leg, leg.c.holder == resource.c.pk).where(leg.c.asset == asset)
    rows, total = part_of(store, query, [leg.c.holder], window)
    return [Resource(*row) for row in rows], total


def mappings(
    store: Store, window: Window, target: int | None, system: str | None = None, entity: str | None = None
) -> tuple[list[Mapping], int]:
    """A resource's or, for None, the orphans."""
    query = sa.select(mapping).where(mapping.c.resource == target, mapping.c.system == system if system else sa.true())
    order = [key for column in (mapping.c.system, mapping.c.entity) for key in (_alphabetical(store, column), column)]
    rows, total = part_of(store, query if entity is None else query.where(mapping.c.entity == entity), order, window)
    return [Mapping(*row) for row in rows], total


def count_orphans(store: Store) -> int:
    return store.connection.execute(sa.select(sa.func.count()).where(mapping.c.resource.is_(None))).scalar_one()


def orphans_by_system(store: Store, limit: int) -> dict[str, int]:
    query = sa.select(mapping.c.system, sa.func.count()).where(mapping.c.resource.is_(None)).group_by(mapping.c.system)
    order = _alphabetical(store, mapping.c.system), mapping.c.system
    return dict(store.connection.execute(query.order_by(*order).limit(limit)).all())


def part_of(
    store: Store, query: sa.Select[*tuple[Any, ...]], order: Sequence[sa.ColumnElement[Any]], window: Window
) -> tuple[Sequence[Any], int]:
    counting = query.with_only_columns(sa.func.count(), maintain_column_froms=True)
    rows = store.connection.execute(query.order_by(*order).offset(window.offset).limit(window.limit)).all()
    return rows, store.connection.execute(counting).scalar_one()
