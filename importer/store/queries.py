"""The unpaged reads that jobs and exports need, mostly as sets of keys."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.kinds import ASSET, COMMUNITY
from importer.spool import bitmap, chunked
from importer.store.rows import Claim, Mapping, Resource, Versioned
from importer.store.store import Store
from importer.store.tables import VERSIONS, leg, mapping, relation, resource

_COUNTED_AT_ONCE = 20_000


def in_name_order(store: Store, kind: int) -> Iterator[Resource]:
    """The resources of a kind by name path, then id."""
    parent, grandparent = resource.alias(), resource.alias()
    path = [
        sa.func.coalesce(grandparent.c.name, ""),
        sa.func.coalesce(parent.c.name, ""),
        sa.func.coalesce(parent.c.uuid, ""),
    ]
    query = (
        sa.select(resource)
        .outerjoin(parent, parent.c.pk == resource.c.parent)
        .outerjoin(grandparent, grandparent.c.pk == parent.c.scope)
        .where(resource.c.kind == kind)
        .order_by(*([] if kind == COMMUNITY else path), resource.c.name, resource.c.uuid)
    )
    return store.stream_rows(Resource, query)


def mappings_in_order(store: Store, system: str | None = None, orphaned: bool = False) -> Iterator[Mapping]:
    query = sa.select(mapping).order_by(mapping.c.system, mapping.c.entity)
    if system is not None:
        query = query.where(mapping.c.system == system)
    if orphaned:
        query = query.where(mapping.c.resource.is_(None))
    return store.stream_rows(Mapping, query)


def names(store: Store, kind: int, parent: int | None, limit: int) -> list[str]:
    """Some names of a kind, within a parent if one is given."""
    query = sa.select(resource.c.name).where(resource.c.kind == kind).limit(limit)
    return list(store.connection.scalars(query if parent is None else query.where(resource.c.parent == parent)))


def entities(store: Store, system: str, limit: int) -> list[str]:
    return list(store.connection.scalars(sa.select(mapping.c.entity).where(mapping.c.system == system).limit(limit)))


def children(store: Store, parents: BitMap64) -> BitMap64:
    return _matching(store, resource.c.pk, resource.c.parent, parents)


def created_beside(store: Store, asset: Resource, after: int) -> BitMap64:
    """The assets of the same type and domain that jobs later than `after` added."""
    alike = sa.select(resource.c.pk).filter_by(kind=ASSET, parent=asset.parent, type=asset.type)
    return BitMap64(store.connection.scalars(alike.where(resource.c.created_in > after)))


def occupied(store: Store, containers: BitMap64, leaving: BitMap64) -> Counter[int]:
    """How many children each container keeps, once those that are `leaving` have gone."""
    kept: Counter[int] = Counter()
    for chunk in chunked(containers):
        query = sa.select(resource.c.pk, resource.c.parent).where(store.dialect.among(resource.c.parent, chunk))
        kept.update(parent for pk, parent in store.stream(query) if pk not in leaving)
    return kept


def holders_of(store: Store, assets: BitMap64) -> BitMap64:
    """The complex relations that have one of these assets as a leg."""
    return _matching(store, leg.c.holder, leg.c.asset, assets)


def leg_rows(store: Store, assets: Collection[int]) -> list[tuple[int, int]]:
    """(asset, complex relation)"""
    return store.dialect.lookup(store.connection, leg, "t.asset, t.holder", ["asset"], assets)


def index_legs(store: Store, assets_by_holder: dict[int, set[int]]) -> None:
    for chunk in chunked(assets_by_holder):
        store.connection.execute(leg.delete().where(store.dialect.among(leg.c.holder, chunk)))
        store.dialect.insert(store.connection, leg, [(asset, pk) for pk in chunk for asset in assets_by_holder[pk]])


def mappings_of(store: Store, resources: BitMap64) -> BitMap64:
    return _matching(store, mapping.c.pk, mapping.c.resource, resources)


def relations_of(store: Store, assets: BitMap64) -> BitMap64:
    return _matching(store, relation.c.pk, relation.c.source, assets) | _matching(
        store, relation.c.pk, relation.c.target, assets
    )


def _matching(
    store: Store, wanted: sa.Column[int], column: sa.Column[int], pks: BitMap64, *more: sa.ColumnElement[bool]
) -> BitMap64:
    # Streamed: one key can have any number of rows.
    queries = (sa.select(wanted).where(store.dialect.among(column, chunk), *more) for chunk in chunked(pks))
    return store.keys(queries)


def with_descendants(store: Store, roots: BitMap64) -> BitMap64:
    found, level = BitMap64(roots), roots
    while inner := children(store, level) - found:
        found |= inner
        level = _matching(store, resource.c.pk, resource.c.parent, level, resource.c.kind + 0 < ASSET) & inner
    return found


def with_fact(store: Store, key: str) -> BitMap64:
    """The resources that may have values under a key of their facts."""
    query = sa.select(resource.c.pk).where(resource.c.facts.contains(f'"{key}":['))
    return store.keys([query])


def existing(store: Store, row: type[Versioned], pks: BitMap64) -> BitMap64:
    return bitmap(pk for chunk in chunked(pks) for (pk,) in store.pluck(row, "pk", chunk, "pk"))


def count_by(store: Store, row: type[Versioned], pks: BitMap64, *columns: str) -> Counter[Any]:
    """How many of these rows have each tuple of values."""
    table, counts = VERSIONS[row].current, Counter[Any]()

    def count(where: sa.ColumnElement[bool]) -> Counter[Any]:
        query = sa.select(*table.c[columns], sa.func.count()).where(where).group_by(*columns)
        return Counter({tuple(values): number for *values, number in store.connection.execute(query)})

    for chunk in chunked(pks, _COUNTED_AT_ONCE):
        store.on_chunk()
        low, high = chunk[0], chunk[-1]
        if high - low < 1.5 * len(chunk):  # a range is read several times as fast as its keys one by one
            gaps = list(BitMap64(range(low, high + 1)) - pks)
            counts += count(table.c.pk.between(low, high)) - count(store.dialect.among(table.c.pk, gaps))
        else:
            counts += count(store.dialect.among(table.c.pk, chunk))
    return counts


def claims_between(store: Store, low: int, high: int, *, unsettled: bool = False) -> BitMap64:
    """Claims by `pk`; if `unsettled`, only those that hold more than what is stated."""
    claim = VERSIONS[Claim].current
    query = sa.select(claim.c.pk).where(claim.c.pk >= low, claim.c.pk < high)
    if unsettled:
        query = query.where((claim.c.owned != "") | (claim.c.earlier != ""))
    return store.keys([query])
