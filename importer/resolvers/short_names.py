"""The one asset that a person means by a name, without saying where it is."""

from itertools import chain, islice

from importer.errors import InputError
from importer.filters import ResourceFilter
from importer.kinds import ASSET
from importer.model.builtin import stored_model
from importer.report.problem import Problem
from importer.report.wording import nearest, quote, suggesting
from importer.search.query import Rank
from importer.search.searcher import Searcher
from importer.store import lookups, queries
from importer.store.rows import Resource, name_key
from importer.store.store import Store

_MOST_LISTED = 10
_MOST_READ = 1000


def asset_called(store: Store, name: str, wanted: ResourceFilter, place: str = "") -> Resource:
    """By its full name or else by its display name or dotted tail, first as typed and then in any letter case."""
    found = with_full_name(store, name, wanted)
    if not found:
        searcher = Searcher(store, stored_model(store))
        found = _with_short_name(searcher, name, wanted)
        if not found:
            near = _near(store, searcher, name, wanted)
            message = f"no asset {quote(name)}{place}{suggesting(near)}"
            raise InputError(Problem("not-found", message, suggestions=near))
    if len(found) > 1:
        raise InputError(Problem("ambiguous", _choices(store, name, found)))
    return found[0]


def with_full_name(store: Store, name: str, wanted: ResourceFilter) -> list[Resource]:
    pks = [pk for (pk,) in store.pluck(Resource, "name_key", [name_key(name)], "pk")]
    return list(lookups.meeting(store, pks, lookups.condition(store, wanted)))


def _with_short_name(searcher: Searcher, name: str, wanted: ResourceFilter) -> list[Resource]:
    as_typed: list[Resource] = []
    alike: list[Resource] = []
    for row in searcher.matches(name, wanted, [Rank.FULL_NAME, Rank.SHORT_NAME]):
        group = as_typed if row.display_name == name or row.name.endswith(f".{name}") else alike
        if len(group) < _MOST_READ:
            group.append(row)
        elif group is as_typed:
            break
    return as_typed or alike


def _near(store: Store, searcher: Searcher, name: str, wanted: ResourceFilter) -> list[str]:
    """Most typos leave one half of a name whole, and the index finds that among any number of assets."""
    halves = [half for half in (name[: len(name) // 2], name[len(name) // 2 :]) if half.strip()]
    found = chain(*(islice(searcher.matches(half, wanted, list(Rank)[:-1]), _MOST_READ) for half in halves))
    names = [other for row in found for other in (row.name, row.display_name)]
    if wanted == ResourceFilter(ASSET):
        names += queries.names(store, ASSET, None, _MOST_READ)
    tails = (".".join(other.split(".")[-name.count(".") - 1 :]) for other in names)
    return nearest(name, {*names, *tails})


def _choices(store: Store, name: str, found: list[Resource]) -> str:
    listed = sorted(found, key=lambda row: (row.name, row.pk))[:_MOST_LISTED]
    domains = store.get(Resource, {row.parent for row in listed})
    lines = [f"{quote(row.name)} in domain {quote(domains[row.parent].name)} ({row.uuid})" for row in listed]
    if len(found) > len(listed):
        lines.append("and more, which `importer find` lists")
    count = f"{'at least ' * (len(found) == _MOST_READ)}{len(found):,}"
    advice = "give more of its name, its domain, or its id"
    return "\n  ".join([f"{count} assets are called {quote(name)}; {advice}:", *lines])
