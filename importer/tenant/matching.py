"""Finding the tenant's resource for one that is new here: by id, then by external pair, then by name or legs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from importer.kinds import ASSET, COMMUNITY, CONTAINER_KIND, MAPPING, RESOURCE_KINDS
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy


class _Pair(NamedTuple):
    """A mapping that we have made for a resource, or moved to it."""

    mapping: str
    resource: str
    has_base: bool


class _Candidates(NamedTuple):
    """The id of one of our resources, and of those on the tenant that may be the same."""

    ours: str
    theirs: list[str]


class IdMatcher:
    """Adds each match to the working copy's `ids`."""

    def __init__(self, copy: WorkingCopy, reader: TenantReader) -> None:
        self._copy, self._reader = copy, reader

    def match_all(self, tracked: Iterable[TrackedItem]) -> None:
        new: list[Spool[Item]] = [items.spool(Item) for _ in RESOURCE_KINDS]
        # An unfinished push may have made these, and they have been deleted here since.
        withdrawn: list[Spool[Item]] = [items.spool(Item) for _ in RESOURCE_KINDS]
        pairs = defaultdict[str, list[_Pair]](list)
        for item in tracked:
            if item.kind == MAPPING and items.TARGET in item.ours and item.ours != item.base:
                resource = items.scalar(item.ours, items.TARGET)
                pairs[resource].append(_Pair(item.id, resource, has_base=bool(item.base)))
            elif item.kind in RESOURCE_KINDS and not item.base:
                # An unfinished push may have made it under the name that it had then.
                for fields in filter(None, (item.sent, item.ours)):
                    (new if item.ours else withdrawn)[item.kind].append(Item(item.id, item.kind, fields))
        for kind in RESOURCE_KINDS:
            self.match(kind, new[kind], pairs)
            self.match(kind, withdrawn[kind])

    def match(self, kind: int, resources: Spool[Item], pairs: Mapping[str, list[_Pair]] | None = None) -> None:
        """Their containers must have been matched before."""
        self._reader.find(kind, (item.id for item in self._unmatched(resources)))
        if pairs:
            self._match_by_pair(kind, [pair for item in self._unmatched(resources) for pair in pairs.get(item.id, ())])
        self._match_by_place(kind, resources)

    def _unmatched(self, resources: Iterable[Item]) -> Iterator[Item]:
        ids, present = self._copy.ids, self._reader.present
        return (items.translated(one, ids) for one in resources if one.id not in present and one.id not in ids)

    def _match_by_pair(self, kind: int, pairs: list[_Pair]) -> None:
        reader = self._reader
        reader.find(MAPPING, (one.mapping for one in pairs), expected=(one.mapping for one in pairs if one.has_base))
        candidates = []
        for chunk in chunked(pairs):
            found = reader.fetched.get([pair.mapping for pair in chunk])
            for pair in chunk:
                if target := found[pair.mapping].fields.get(items.TARGET):
                    candidates.append(_Candidates(pair.resource, target))
        unread = [id for one in candidates for id in one.theirs if reader.referred_to.get(id) == kind]
        reader.find(kind, unread, expected=unread)
        self._link(kind, candidates)

    def _match_by_place(self, kind: int, resources: Spool[Item]) -> None:
        reader = self._reader
        if kind != COMMUNITY:  # whose name is unique in the whole tenant
            needed = {id for item in self._unmatched(resources) for id in items.references(item.fields)}
            reader.find(CONTAINER_KIND.get(kind, ASSET), needed, expected=needed)
        reader.find_places(kind, (item.fields for item in self._unmatched(resources)))
        candidates = []
        for chunk in items.chunks(self._unmatched(resources)):
            places = [(item.id, items.place(kind, item.fields)) for item in chunk]
            holders = reader.fetched.at([place for _, place in places])
            candidates += [_Candidates(id, holders[place]) for id, place in places if place in holders]
        self._link(kind, candidates)

    def _link(self, kind: int, candidates: list[_Candidates]) -> None:
        """Each of our resources gets its first candidate that is not another of ours."""
        ids = self._copy.ids
        taken = set(ids.values()) if candidates else set()
        for chunk in chunked(candidates):
            taken |= self._copy.holds({id for one in chunk for id in one.theirs})
            for ours, theirs in chunk:
                free = [id for id in theirs if id not in taken and self._reader.present.get(id) == kind]
                if free and ours not in ids:
                    ids[ours] = free[0]
                    taken.add(free[0])
