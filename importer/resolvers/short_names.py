"""The one asset that a person means by a name, without saying where it is."""

from collections.abc import Collection, Iterator
from itertools import islice

import sqlalchemy as sa

from importer.errors import InputError
from importer.kinds import ASSET
from importer.paging import alphabetical
from importer.report.problem import Problem
from importer.report.wording import nearest, quote, suggesting
from importer.store import matching, queries
from importer.store.rows import Resource, name_key
from importer.store.store import Store
from importer.store.tables import resource

_MOST_LISTED = 10
_MOST_COMPARED = 20_000


def asset_called(store: Store, name: str, domains: Collection[int] | None, place: str = "") -> Resource:
    """By its full name or else by its display name or dotted tail, first as typed and then in any letter case."""
    found = with_full_name(store, name, domains)
    if not found:
        alike = [row for row in _with_short_name(store, name) if domains is None or row.parent in domains]
        found = [row for row in alike if row.display_name == name or row.name.endswith(f".{name}")] or alike
    if not found:
        near = nearest(name, queries.names(store, ASSET, None, _MOST_COMPARED))
        raise InputError(Problem("not-found", f"no asset {quote(name)}{place}{suggesting(near)}", suggestions=near))
    if len(found) > 1:
        raise InputError(Problem("ambiguous", _choices(store, name, found)))
    return found[0]


def with_full_name(store: Store, name: str, domains: Collection[int] | None = None) -> list[Resource]:
    rows = store.find(Resource, "name_key", [name_key(name)])
    return [row for row in rows if row.kind == ASSET and (domains is None or row.parent in domains)]


def _with_short_name(store: Store, name: str) -> Iterator[Resource]:
    either = (matching.resembles(store, column, name) for column in (resource.c.name, resource.c.display_name))
    for values in store.stream(sa.select(resource).where(resource.c.kind == ASSET, sa.or_(*either))):
        row, key = Resource(*values), alphabetical(name)
        if alphabetical(row.display_name) == key or f".{alphabetical(row.name)}".endswith(f".{key}"):
            yield row


def _choices(store: Store, name: str, found: list[Resource]) -> str:
    listed = list(islice(sorted(found, key=lambda row: (row.name, row.pk)), _MOST_LISTED))
    domains = store.get(Resource, {row.parent for row in listed})
    lines = [f"{quote(row.name)} in domain {quote(domains[row.parent].name)} ({row.uuid})" for row in listed]
    if len(found) > len(listed):
        lines.append(f"and {len(found) - len(listed):,} more, which `importer find` lists")
    advice = "give more of its name, its domain, or its id"
    return "\n  ".join([f"{len(found):,} assets are called {quote(name)}; {advice}:", *lines])
