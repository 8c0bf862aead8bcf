"""Finding the tenant's resource for one that is new here: by id, then by external pair, then by name or legs."""

from collections.abc import Iterable, Iterator

from importer.kinds import ASSET, COMMUNITY, CONTAINER_KIND, MAPPING, RESOURCE_KINDS
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy


class IdMatcher:
    """Adds what it finds to the working copy's `ids`."""

    def __init__(self, copy: WorkingCopy, reader: TenantReader) -> None:
        self._copy, self._reader = copy, reader

    def match_all(self, sides: Iterable[TrackedItem]) -> None:
        newcomers: list[Spool[Item]] = [items.spool(Item) for _ in RESOURCE_KINDS]
        withdrawn: list[Spool[Item]] = [items.spool(Item) for _ in RESOURCE_KINDS]
        pairs: dict[str, list[tuple[str, bool]]] = {}
        for side in sides:
            if side.kind == MAPPING and items.TARGET in side.ours and side.ours != side.base:
                pairs.setdefault(side.ours[items.TARGET][0], []).append((side.id, bool(side.base)))
            elif side.kind in RESOURCE_KINDS and not side.base:
                # An unfinished push may have made it under the name that it had then.
                for fields in filter(None, (side.sent, side.ours)):
                    (newcomers if side.ours else withdrawn)[side.kind].append(Item(side.id, side.kind, fields))
        for kind in RESOURCE_KINDS:
            self.match(kind, newcomers[kind], pairs)
            self.match(kind, withdrawn[kind], {})

    def match(self, kind: int, newcomers: Iterable[Item], pairs: dict[str, list[tuple[str, bool]]]) -> None:
        """`newcomers` is read several times. `pairs` has a resource's mappings, and whether the tenant had each."""
        reader, fetched = self._reader, self._reader.fetched

        def unmatched() -> Iterator[Item]:
            ids = self._copy.ids
            return (
                items.translated(one, ids) for one in newcomers if one.id not in reader.present and one.id not in ids
            )

        reader.find(kind, (item.id for item in unmatched()))
        mapped = [(item.id, *pair) for item in unmatched() for pair in pairs.get(item.id, ())]
        reader.find(MAPPING, (pair for _, pair, _ in mapped), (pair for _, pair, is_known in mapped if is_known))
        by_pair = []
        for chunk in chunked(mapped):
            found = fetched.get([pair for _, pair, _ in chunk])
            by_pair += [(id, targets) for id, pair, _ in chunk if (targets := found[pair].fields.get(items.TARGET))]
        targets = [target for _, (target,) in by_pair if reader.referred_to.get(target) == kind]
        reader.find(kind, targets, targets)
        self._link(kind, by_pair)

        if kind != COMMUNITY:
            needed = {id for item in unmatched() for id in items.references(item.fields)}
            reader.find(CONTAINER_KIND.get(kind, ASSET), needed, needed)
        reader.find_places(kind, (item.fields for item in unmatched()))
        by_place = []
        for some in chunked(unmatched()):
            places = [items.place(kind, item.fields) for item in some]
            holders = fetched.at(places)
            by_place += [(item.id, holders[at]) for item, at in zip(some, places, strict=True) if at in holders]
        self._link(kind, by_place)

    def _link(self, kind: int, candidates: list[tuple[str, list[str]]]) -> None:
        """Each of our resources gets its first candidate that is not another of ours."""
        ids = self._copy.ids
        taken = set(ids.values()) if candidates else set()
        for chunk in chunked(candidates):
            taken |= self._copy.holds({id for _, some in chunk for id in some})
            for ours, some in chunk:
                free = [id for id in some if id not in taken and self._reader.present.get(id) == kind]
                if free and ours not in ids:
                    ids[ours] = free[0]
                    taken.add(free[0])
