"""The changes of many jobs at once, each with the place where it happened. They are counted and paged in SQL."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import sqlalchemy as sa

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN
from importer.paging import Page, Window
from importer.report.change import Action
from importer.store.dialect import driver
from importer.store.rows import Mapping, ModelEntry, Relation, Resource
from importer.store.store import Store
from importer.store.tables import VERSIONS

ROWS: tuple[type[Any], ...] = (Resource, Relation, Mapping, ModelEntry)
_FIRST_LEG = r'"L[0-9]+":\["([0-9]+)"'

Column = sa.ColumnElement[Any]


class Touch(NamedTuple):
    """One job's change to one row."""

    job: int
    row: int
    """Its type, as an index of `ROWS`."""
    pk: int
    action: Action
    place: int | None = None
    """An asset's domain, or a domain or community itself; 0 for none. None if it was not looked up."""


class Touches:
    """Those of some `jobs`. With `places`, only those that are in one of them, lead to one, or have left one."""

    def __init__(self, store: Store, jobs: Collection[int], places: Collection[int] | None) -> None:
        self._store, self._jobs = store, jobs
        if store.is_sqlite:
            driver(store.connection).create_function("first_leg", 1, _first_leg, deterministic=True)
        every = sa.union_all(*(part for row in ROWS for part in self._parts(row))).subquery()
        place = sa.func.coalesce(every.c.place, every.c.other, 0).label("place")
        self._query = sa.select(every.c.job, every.c.row, every.c.pk, every.c.action, place)
        if places is not None:
            among = store.dialect.among
            self._query = self._query.where(among(every.c.place, places) | among(every.c.other, places))
        self._order: list[Column] = [-every.c.job, every.c.row, every.c.pk]

    def all(self) -> Iterator[Touch]:
        """The newest job first."""
        return starmap(Touch, self._store.stream(self._query.order_by(*self._order)))

    def page(self, window: Window) -> Page[Touch]:
        """Without their places, which PostgreSQL would look up for the rows of all pages."""
        query = self._query.with_only_columns(*self._query.selected_columns[:-1])
        return self._store.page(Touch, query, self._order, window)

    def counts(self, by: str) -> Iterator[tuple[int, Action, int]]:
        """For each "job" or "place", and each action."""
        touch = self._query.subquery().c
        keys = touch[by], touch.action
        return self._store.stream(sa.select(*keys, sa.func.count()).group_by(*keys))

    def _parts(self, row: type[Any]) -> Iterator[sa.Select[*tuple[Any, ...]]]:
        current, past = VERSIONS[row]
        among, index = self._store.dialect.among, sa.literal(ROWS.index(row), sa.Integer).label("row")
        for table in (current.alias(), past.alias()):
            before = past.alias()
            replaced = (before.c.until == table.c.job) & (before.c.pk == table.c.pk)
            action = sa.case((before.c.pk.is_(None), "added"), else_="updated").label("action")
            places = self._places(row, table, before, table.c.job)
            written = sa.select(table.c.job, index, table.c.pk, action, *places).outerjoin_from(table, before, replaced)
            yield written.where(among(table.c.job, self._jobs))
        gone = past.alias()
        # The `+ 0` keeps the planner off the job's index, where one job may have a million rows.
        successors = (sa.exists().where(t.c.pk == gone.c.pk, t.c.job + 0 == gone.c.until) for t in (current, past))
        places = self._places(row, gone, gone, gone.c.until)
        removed = sa.select(gone.c.until, index, gone.c.pk, sa.literal("removed"), *places)
        yield removed.where(among(gone.c.until, self._jobs), *(~exists for exists in successors))

    def _places(
        self, row: type[Any], version: sa.FromClause, before: sa.FromClause, job: Column
    ) -> tuple[Column, Column]:
        """Where a change counts, and another place that it concerns."""
        if row is Resource:
            one, other = self._of_resource(version, job), _of_named(before)
        elif row is Relation:
            one, other = _of_pk(version.c.source, job), _of_pk(version.c.target, job)
        elif row is Mapping:
            of_any_kind = partial(self._of_resource, job=job)
            one, other = (_of_pk(its.c.resource, job, of_any_kind) for its in (version, before))
        else:
            one = other = sa.cast(sa.null(), sa.BigInteger)
        return one.label("place"), other.label("other")

    def _of_resource(self, version: sa.FromClause, job: Column) -> Column:
        facts = version.c.facts
        leg = sa.func.first_leg(facts) if self._store.is_sqlite else sa.func.substring(facts, _FIRST_LEG)
        is_complex = version.c.kind == COMPLEX_RELATION
        return sa.case((is_complex, _of_pk(sa.cast(leg, sa.BigInteger), job)), else_=_of_named(version))


def _of_named(version: sa.FromClause) -> Column:
    return sa.case((version.c.kind == ASSET, version.c.parent), (version.c.kind <= DOMAIN, version.c.pk))


def _of_pk(pk: Column, job: Column, place: Callable[[sa.FromClause], Column] = _of_named) -> Column:
    """The place of a resource as a job left it or, if the job removed it, as it last was."""
    current, past = (table.alias() for table in VERSIONS[Resource])
    now, then = (
        sa.select(place(table)).where(table.c.pk == pk, table.c.job + 0 <= job).correlate_except(table)
        for table in (current, past)
    )
    return sa.func.coalesce(now.scalar_subquery(), then.order_by((past.c.until + 0).desc()).limit(1).scalar_subquery())


def _first_leg(facts: str) -> str | None:
    found = re.search(_FIRST_LEG, facts)
    return found and found[1]


def former_containers(store: Store, first_job: int) -> Iterator[Resource]:
    """The versions of communities and domains that this job and later ones replaced, oldest first."""
    past = VERSIONS[Resource].past
    query = sa.select(past).where(past.c.until >= first_job, past.c.kind.in_((COMMUNITY, DOMAIN)))
    return (Resource(*values[:-1]) for values in store.stream(query.order_by(past.c.until)))
