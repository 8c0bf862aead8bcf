"""Finding assets by their text and their fields, and communities and domains by their text."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from importer.filters import Criteria, ResourceFilter
from importer.model import facts
from importer.paging import Page, Window
from importer.resolvers.selector import Selector, require_storable
from importer.search.criteria import assets_in, narrowed
from importer.search.descriptions import Descriptions
from importer.search.owners import Owners
from importer.search.searcher import Searcher
from importer.search.text import folded
from importer.snapshot.group import QueryGroup
from importer.snapshot.values import ResourceView
from importer.spool import chunked_by_size
from importer.store import lookups
from importer.store.rows import Resource, size_of
from importer.views.namer import Namer

MOST_COUNTED = 500
"""Matches of a text, unless a later page is wanted."""


class Search(QueryGroup):
    def filter(self, criteria: Criteria) -> ResourceFilter:
        """The assets that meet all but the text. Raises `InputError` for a name that the catalog does not have."""
        require_storable(*criteria.type, *criteria.status, *criteria.tag, *criteria.owner, *criteria.missing)
        place = None
        if criteria.community is not None or criteria.domain is not None:
            place = Selector(community=criteria.community, domain=criteria.domain).find(self._store)
        return narrowed(assets_in(place), criteria, self._model, self._owners)

    def page(self, text: str, wanted: ResourceFilter, window: Window) -> Page[ResourceView]:
        """The best matches first; without a text, by name."""
        if not _is_given(text):
            page = lookups.resources(self._store, wanted, window, "ALPHABETICAL")
            return page.with_items(self._resources(page.items))
        end = window.offset + window.limit
        most, shown, total = max(end + 1, MOST_COUNTED), [], 0
        for total, row in enumerate(islice(self._searcher.matches(text, wanted), most), 1):
            if window.offset < total <= end:
                shown.append(row)
        return Page(self._resources(shown), total, window, may_have_more=total == most)

    def records(self, text: str, wanted: ResourceFilter) -> Iterator[dict[str, Any]]:
        """All the assets of all pages, as plain values."""
        rows = self._searcher.matches(text, wanted) if _is_given(text) else lookups.by_name(self._store, wanted)
        namer = Namer(self._store, self._model)
        for chunk in chunked_by_size(rows, size_of, 250):
            namer.load(row.parent for row in chunk)
            yield from (self._record(row, namer) for row in chunk)

    def description(self, stored: facts.Facts) -> str:
        """The first that is not blank, as one line of plain text."""
        return next(filter(None, (" ".join(text.split()) for text in self._descriptions.of(stored))), "")

    def _record(self, row: Resource, namer: Namer) -> dict[str, Any]:
        stored, path = facts.decode(row.facts), namer.path(namer[row.parent])
        return {
            "id": row.uuid,
            "name": row.name,
            "displayName": row.display_name or row.name,
            "type": namer.entry(row.type),
            "status": namer.entry(row.status),
            "domain": path[-1],
            "community": path[-2] if len(path) > 1 else None,
            "description": self.description(stored) or None,
            "tags": stored.get(facts.TAGS, []),
            "owners": self._owners.names(row.parent, stored),
        }

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._store, self._model)

    @cached_property
    def _descriptions(self) -> Descriptions:
        return Descriptions(self._model)

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self._store, self._model)


def _is_given(text: str) -> bool:
    if text:
        require_storable(text)
    return bool(folded(text))
