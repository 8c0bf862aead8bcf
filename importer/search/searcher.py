"""A search's matches, best first. The work goes only as far as they are read, however common its words are."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from pyroaring import BitMap64

from importer.filters import ResourceFilter
from importer.kinds import ASSET
from importer.model import facts
from importer.model.model import Model
from importer.search import tokens
from importer.search.descriptions import Descriptions
from importer.search.indexing import backlog_of
from importer.search.query import Query, Rank
from importer.search.text import folded
from importer.spool import chunked, chunked_by_size
from importer.store import lookups, search_index
from importer.store.rows import Resource, size_of
from importer.store.search_index import AllOf, AnyOf, Tokens
from importer.store.store import Store

SORTED_TOGETHER = 500
"""Matches of one rank, in the order in which they were created. Sorting them all would mean reading them all."""
_MOST_ALTERNATIVES = 50
_FEW = 200


class Searcher:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._descriptions = store, Descriptions(model)
        self._backlog = backlog_of(store, self._descriptions)

    def matches(self, text: str, wanted: ResourceFilter, ranks: Sequence[Rank] = tuple(Rank)) -> Iterator[Resource]:
        query, condition = Query(text, self._descriptions), lookups.condition(self._store, wanted)
        narrowing, found = self._narrowing(wanted), BitMap64()

        def ranked(pks: Iterable[int]) -> Iterator[tuple[Resource, Rank | None]]:
            for chunk in chunked(pks, SORTED_TOGETHER):
                yield from ((row, query.rank(row)) for row in lookups.meeting(self._store, chunk, condition))

        few = self._all_if_few(query, narrowing) if Rank.DESCRIPTION in ranks else None
        known: defaultdict[Rank | None, BitMap64] = defaultdict(BitMap64)
        for row, its_rank in ranked(chain(self._backlog.pks, few or ())):
            known[its_rank].add(row.pk)
        for rank in ranks:
            indexed = self._candidates(AllOf([query.tokens(rank), *narrowing])) if few is None else ()
            candidates = (pk for pk in heapq.merge(indexed, known[rank]) if pk not in found)
            matching = (row for row, its_rank in ranked(candidates) if its_rank == rank)
            for rows in chunked_by_size(matching, size_of, SORTED_TOGETHER):
                found.update(row.pk for row in rows)
                yield from sorted(rows, key=lambda row: (folded(row.name), row.name))

    def _all_if_few(self, query: Query, narrowing: list[Tokens]) -> list[int] | None:
        """The candidates of all ranks. Common words that seldom meet take the index long, so it is asked only once."""
        if " " not in query.text:
            return None
        pks = list(islice(self._candidates(AllOf([query.tokens_of_any_rank(), *narrowing])), _FEW))
        return pks if len(pks) < _FEW else None

    def _candidates(self, asked: Tokens) -> Iterator[int]:
        if self._backlog.has_index:
            pks = search_index.candidates(self._store, AnyOf([asked, tokens.OVERFLOW]))
            yield from (pk for pk in pks if pk not in self._backlog.pks)

    def _narrowing(self, wanted: ResourceFilter) -> list[Tokens]:
        """As much of the filter as the index knows, so that a common word in a small domain is found quickly."""
        allowed = {
            "kind": None if wanted.kind in (None, ASSET) else [wanted.kind],
            "parent": lookups.parents_allowed(self._store, wanted),
            "type": wanted.types,
            "status": wanted.statuses,
            facts.TAGS: wanted.tags or None,
        }
        return [
            AnyOf([tokens.field(name, value) for value in values])
            for name, values in allowed.items()
            if values is not None and len(values) <= _MOST_ALTERNATIVES
        ]
