"""Guessing which new asset is a missing one under another name, such as a renamed column."""

from collections import defaultdict
from collections.abc import Iterator

from pyroaring import BitMap64

from importer.kinds import ASSET
from importer.ownership.state import State
from importer.report.wording import nearest
from importer.store import jobs, queries
from importer.store.rows import Mark, Relation, Resource
from importer.store.store import Store

_Family = tuple[int, int, int, int, int]
"""An asset type and a domain; then a relation type and its source and target, with 0 for the asset itself."""

_MOST_COMPARED = 200


def likely_successor(store: Store, asset: Resource, keepers: list[State]) -> Resource | None:
    """Of an asset that syncs keep as missing: among those that came in the cycle in which it went, or since."""
    marks = store.find(Mark, "pk", [asset.pk])
    for state in keepers:
        last_listed = jobs.last_cycle_before(store, state.name, marks[0].job) if marks else 0
        newcomers = queries.created_beside(store, asset, max(last_listed, asset.created_in)) & state.author.lists
        gone_too = {mark.pk for mark in store.scan(Mark, job=marks[0].job)} if marks else state.absent
        if found := successors(store, BitMap64(gone_too) & state.absent, newcomers).get(asset.pk):
            return found
    return None


def successors(store: Store, missing: BitMap64, newcomers: BitMap64) -> dict[int, Resource]:
    """Siblings have the same type and domain, and are related alike to the same asset, or to none."""
    gone: defaultdict[_Family, list[Resource]] = defaultdict(list)
    for family, asset in _families(store, missing if newcomers else BitMap64()):
        gone[family].append(asset)
    added: defaultdict[_Family, dict[str, Resource]] = defaultdict(dict)
    for family, asset in _families(store, newcomers if gone else BitMap64()):
        if family in gone and len(added[family]) <= _MOST_COMPARED:
            added[family][asset.name] = asset
    found: dict[int, Resource] = {}
    # The smallest family is the best evidence, so it comes last and wins.
    for family, new in sorted(added.items(), key=lambda item: -len(item[1])):
        if max(len(new), len(gone[family])) <= _MOST_COMPARED:
            old = {asset.name: asset.pk for asset in gone[family]}
            found |= {old[was]: new[now] for was, now in _pairs(list(old), list(new))}
    return found


def _pairs(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """Pairs a single old name with a single new one; otherwise, names that are each other's nearest."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    return [(was, now) for was in old for now in nearest(was, new, most=1) if nearest(now, old, most=1) == [was]]


def _families(store: Store, pks: BitMap64) -> Iterator[tuple[_Family, Resource]]:
    for chunk in store.each(Resource, pks):
        assets = {asset.pk: asset for asset in chunk if asset.kind == ASSET}
        links = [(one.source, one.type, 0, one.target, one.job) for one in store.find(Relation, "source", assets)]
        links += [(one.target, one.type, one.source, 0, one.job) for one in store.find(Relation, "target", assets)]
        for pk, type, source, target, _ in links:
            yield (assets[pk].type, assets[pk].parent, type, source, target), assets[pk]
        # Only relations created with the asset count here, not those that a steward added later.
        children = {pk for pk, *_, job in links if job == assets[pk].created_in}
        yield from (((one.type, one.parent, 0, 0, 0), one) for one in assets.values() if one.pk not in children)
