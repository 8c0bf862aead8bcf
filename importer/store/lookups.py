"""Filtered and sorted lists of the catalog's content, a page at a time."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import starmap
from typing import Any, NamedTuple

import sqlalchemy as sa

from importer.filters import ResourceFilter, SortField
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN
from importer.paging import Page, Window
from importer.store import matching
from importer.store.rows import Mapping, MissingBatch, Relation, Resource, Sync
from importer.store.store import Store
from importer.store.tables import VERSIONS, job, leg, mapping, relation, resource

Condition = sa.ColumnElement[bool]

_CREATOR = sa.select(job.c.actor).where(job.c.number == resource.c.created_in).scalar_subquery()
_SORT_KEYS: dict[SortField, list[sa.ColumnElement[Any]]] = {
    "NAME": [resource.c.name_key, resource.c.scope],
    "DISPLAY_NAME": [resource.c.display_name, resource.c.pk],
    "ID": [resource.c.uuid],
    "CREATED_BY": [sa.func.coalesce(_CREATOR, ""), resource.c.pk],
    "CREATED_ON": [resource.c.created_in, resource.c.pk],
    "LAST_MODIFIED": [resource.c.job, resource.c.pk],
}
_AS_INDEXED: list[sa.ColumnElement[Any]] = [resource.c.job, resource.c.kind, resource.c.pk]


class Fact(NamedTuple):
    resource: Resource
    key: str
    value: str


def resources(store: Store, wanted: ResourceFilter, window: Window, sort: SortField) -> Page[Resource]:
    query = sa.select(resource).where(condition(store, wanted))
    if sort == "ALPHABETICAL":
        return _alphabetically(store, query, window)
    if sort == "NAME" and (wanted.kind != ASSET or (wanted.name and wanted.mode == "EXACT")):
        # The same order, without tempting the planner to its index.
        return store.page(Resource, query, [resource.c.name, resource.c.scope], window)
    return store.page(Resource, query, _SORT_KEYS[sort], window)


def by_name(store: Store, wanted: ResourceFilter) -> Iterator[Resource]:
    """All of them, in alphabetical order."""
    order = *matching.alphabetical_keys(store, resource.c.name), resource.c.pk
    return store.stream_rows(Resource, sa.select(resource).where(condition(store, wanted)).order_by(*order))


def meeting(store: Store, pks: Collection[int], wanted: Condition) -> Iterator[Resource]:
    """Those of some resources that meet a condition, in `pk` order."""
    # Wrapped in a function, the condition cannot tempt the planner to one of its own indexes.
    query = sa.select(resource).where(store.dialect.among(resource.c.pk, pks), sa.func.coalesce(wanted, sa.false()))
    return store.stream_rows(Resource, query.order_by(resource.c.pk))


def condition(store: Store, wanted: ResourceFilter) -> Condition:
    kind, name = wanted.kind, wanted.name
    exact_name = name if wanted.mode == "EXACT" else None
    parents = parents_allowed(store, wanted)
    if kind in (COMMUNITY, DOMAIN) and parents is None and not exact_name:
        parents = _subcommunities(store, [0])  # the few containers are found from the top, not among all the assets
    where = [
        *_among(store, resource.c.parent, parents),
        *_among(store, resource.c.type, wanted.types),
        *_among(store, resource.c.status, wanted.statuses),
    ]
    if exact_name:
        where += _among(store, resource.c.pk, matching.named(store, exact_name, kind))
    elif kind is not None:
        where.append(resource.c.kind == kind)
    names = [resource.c.name, resource.c.display_name] if kind == ASSET else [resource.c.name]
    if name and not exact_name:
        where.append(sa.or_(*(matching.matches(store, column, name, wanted.mode) for column in names)))
    where += (matching.lacks(key) for key in wanted.lacks)
    if wanted.owned:
        where.append(matching.is_owned(store, wanted.owned))
    if wanted.not_owned:
        where.append(~matching.is_owned(store, wanted.not_owned))
    if wanted.tags:
        where.append(matching.has_tag(store, wanted.tags))
    if wanted.known_as is not None:
        own = sa.select(resource.c.pk).where(resource.c.uuid == wanted.known_as.lower()).correlate(None)
        where.append(resource.c.pk.in_(own.union(sa.select(mapping.c.resource).filter_by(entity=wanted.known_as))))
    if wanted.other_than:
        where.append(resource.c.uuid != wanted.other_than)
    if wanted.has_parent:
        where.append(resource.c.parent != 0)
    if wanted.has_leg:
        holding = sa.select(leg.c.holder).where(leg.c.asset.in_(pks_of(store, wanted.has_leg)))
        where.append(resource.c.pk.in_(holding))
    if kind == COMPLEX_RELATION:  # which has no container, so the index finds these without reading the assets
        where.append(resource.c.parent == 0)
    return sa.and_(sa.true(), *where)


def parents_allowed(store: Store, wanted: ResourceFilter) -> set[int] | None:
    """The containers that a filter allows; None for any."""
    allowed = []
    if wanted.parent is not None:
        allowed.append(pks_of(store, wanted.parent) if wanted.parent else {0})
    if wanted.within is not None:
        communities = _subcommunities(store, pks_of(store, wanted.within))
        allowed.append(_children(store, DOMAIN, communities) if wanted.kind == ASSET else communities)
    return set.intersection(*allowed) if allowed else None


def pks_of(store: Store, *ids: str) -> set[int]:
    return {pk for (pk,) in store.pluck(Resource, "uuid", ids, "pk")}


def containers(store: Store) -> Iterator[Resource]:
    """All communities and domains, each after the one that holds it."""
    level = [0]
    while level:
        query = sa.select(resource).where(resource.c.kind + 0 <= DOMAIN, *_among(store, resource.c.parent, level))
        rows = list(starmap(Resource, store.connection.execute(query)))
        yield from rows
        level = [row.pk for row in rows if row.kind == COMMUNITY]


def _subcommunities(store: Store, roots: Collection[int]) -> set[int]:
    """These communities, or 0 for the top, and all below them."""
    found, level = set(roots), roots
    while level := _children(store, COMMUNITY, level):
        found |= level
    return found


def _children(store: Store, kind: int, parents: Collection[int]) -> set[int]:
    query = sa.select(resource.c.pk).where(resource.c.kind == kind, *_among(store, resource.c.parent, parents))
    return set(store.connection.scalars(query))


def among(store: Store, pks: Collection[int], window: Window) -> Page[Resource]:
    return _alphabetically(store, sa.select(resource).where(*_among(store, resource.c.pk, pks)), window)


def sizes(store: Store, containers: Collection[int]) -> dict[int, int]:
    """How many resources each holds directly, if any."""
    query = sa.select(resource.c.parent, sa.func.count()).where(resource.c.parent.in_(containers))
    return dict(store.connection.execute(query.group_by(resource.c.parent)).all())


def relation_types(store: Store, asset: int, *, is_source: bool) -> list[int]:
    end = relation.c.source if is_source else relation.c.target
    return list(store.connection.scalars(sa.select(relation.c.type).where(end == asset).distinct()))


def related(store: Store, asset: int, type: int, window: Window, *, is_source: bool) -> Page[Resource]:
    """The assets at the other end of its relations of one type."""
    near, far = (relation.c.source, relation.c.target) if is_source else (relation.c.target, relation.c.source)
    query = sa.select(resource).join(relation, far == resource.c.pk).where(near == asset, relation.c.type == type)
    return _alphabetically(store, query, window)


def holders(store: Store, asset: int, window: Window) -> Page[Resource]:
    """The complex relations that have an asset as a leg."""
    query = sa.select(resource).join(leg, leg.c.holder == resource.c.pk).where(leg.c.asset == asset)
    return store.page(Resource, query, [leg.c.holder], window)


def _alphabetically(store: Store, query: sa.Select[*tuple[Any, ...]], window: Window) -> Page[Resource]:
    return store.page(Resource, query, [*matching.alphabetical_keys(store, resource.c.name), resource.c.pk], window)


def facts(
    store: Store,
    window: Window,
    sort: SortField,
    keys: Collection[str],
    *,
    kinds: Collection[int],
    holders: Collection[int] | None = None,
    values: Collection[str] | None = None,
    once: Collection[str] = (),
) -> Page[Fact]:
    """Each value under these keys of the resources' facts; of the keys in `once`, only the first."""
    if store.is_sqlite:
        lists = sa.func.json_each(resource.c.facts).table_valued("key", "value")
        items = sa.func.json_each(lists.c.value).table_valued("key", "value")
        position = items.c.key + 1
    else:
        lists = sa.func.json_each(sa.cast(resource.c.facts, sa.JSON)).table_valued("key", "value")
        items = sa.func.json_array_elements_text(lists.c.value).table_valued("value", with_ordinality="n")
        items = items.render_derived()
        position = items.c.n
    key, position = sa.type_coerce(lists.c.key, sa.Text), sa.type_coerce(position, sa.Integer)
    query = (
        sa.select(resource, key, items.c.value)
        .select_from(resource.join(lists, sa.true()).join(items, sa.true()))
        .where(
            resource.c.kind.in_(kinds),
            *_among(store, resource.c.pk, holders),
            key.in_(keys),
            key.not_in(once) | (position == 1),
            sa.true() if values is None else items.c.value.in_(values),
        )
    )
    by_resource = _AS_INDEXED if sort == "LAST_MODIFIED" else _SORT_KEYS[sort]

    def page(*where: sa.ColumnElement[bool]) -> Page[Fact]:
        sort_keys = [*by_resource, key, position]
        return store.page(lambda *row: Fact(Resource(*row[:-2]), *row[-2:]), query.where(*where), sort_keys, window)

    # Sorting unpacks every resource, which takes 0.6 s at 200,000. So a cursor first tries those that come next.
    if by_resource is _AS_INDEXED and holders is None and not (window.offset or window.count_limit):
        after = window.after and window.after[: len(by_resource)]
        of_kinds = sa.select(resource.c.pk).where(resource.c.kind.in_(kinds))
        for size in (window.limit + 1, 16 * window.limit):
            nearby = store.page(int, of_kinds, by_resource, replace(window, limit=size, after=after))
            # The last page may have ended within a resource. One that has changed since has moved in the order.
            last = store.pluck(Resource, "pk", after[-1:], "job kind pk") if after else []
            begun = [row[-1] for row in last if list(row) == list(after or ())]
            found = page(*_among(store, resource.c.pk, [*begun, *nearby.items]))
            if found.cursor or not nearby.cursor:
                return found
    return page()


def tag_counts(store: Store) -> Counter[str]:
    """How many assets have each tag that is in use."""
    return _count_tags(store, resource)


def tag_counts_after(store: Store, counts: Counter[str], first_job: int, last_job: int) -> Counter[str]:
    """The `counts` from before these jobs, brought up to date by their changes alone. The last must be the latest."""
    past = VERSIONS[Resource].past
    written = _count_tags(store, resource, resource.c.job.between(first_job, last_job))
    return (
        counts
        + written
        - _count_tags(store, past, past.c.until.between(first_job, last_job), past.c.job + 0 < first_job)
    )


def _count_tags(store: Store, table: sa.Table, *where: sa.ColumnElement[bool]) -> Counter[str]:
    tags = matching.tags_of_resource(store, table)
    query = sa.select(tags.c.value, sa.func.count()).select_from(table.join(tags, sa.true()))
    query = query.where(table.c.facts.contains('"tags":['), *where).group_by(tags.c.value)
    return Counter(dict(store.connection.execute(query).all()))


def relations(
    store: Store, window: Window, *, types: Collection[int] | None, source: str | None, target: str | None, either: bool
) -> Page[Relation]:
    given = (relation.c.source, source), (relation.c.target, target)
    ends = [column.in_(pks_of(store, id)) for column, id in given if id]
    where = [sa.or_(*ends)] if either and ends else ends
    query = sa.select(relation).where(*where, sa.true() if types is None else relation.c.type.in_(types))
    return store.page(Relation, query, [relation.c.pk], window)


def mappings(
    store: Store, window: Window, kind: int | None = None, *, alphabetically: bool = False, **equal: str | int | None
) -> Page[Mapping]:
    """Those with these column values and, if a `kind` is given, a resource of that kind. By default, oldest first."""
    query = sa.select(mapping).filter_by(**equal)
    if kind is not None:
        query = query.join(resource, resource.c.pk == mapping.c.resource).where(resource.c.kind == kind)
    keys = matching.alphabetical_keys(store, mapping.c.system, mapping.c.entity) if alphabetically else [mapping.c.pk]
    return store.page(Mapping, query, keys, window)


def orphans_by_system(store: Store) -> dict[str, int]:
    query = sa.select(mapping.c.system, sa.func.count()).filter_by(resource=None).group_by(mapping.c.system)
    order = matching.alphabetical_keys(store, mapping.c.system)
    return dict(store.connection.execute(query.order_by(*order)).all())


def sync_names(store: Store) -> list[str]:
    names = sa.union(sa.select(VERSIONS[Sync].current.c.name), sa.select(VERSIONS[MissingBatch].current.c.sync))
    return sorted(store.connection.scalars(names))


def _among(store: Store, column: sa.ColumnElement[int], pks: Collection[int] | None) -> list[Condition]:
    return [] if pks is None else [store.dialect.among(column, pks)]
