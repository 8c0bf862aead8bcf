"""Reading all that a pull needs, before it takes the write lock."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, MAPPING, RELATION, RESOURCE_KINDS
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote
from importer.spool import Spool
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy


def chosen_among(containers: list[Item], keys: Sequence[str]) -> dict[str, str]:
    """The names, by id, of the communities that these names or ids mean."""
    names = {id: items.scalar(fields, items.NAME) for id, kind, fields in containers if kind == COMMUNITY}
    chosen = {}
    for key in keys:
        found = [id for id, name in names.items() if key == name or key.lower() == id]
        if not found:
            advice = did_you_mean(key, set(names.values()))
            raise Fault("not-found", f"the tenant shows this user no community {quote(key)}{advice}")
        if found[1:]:
            raise Fault(
                "ambiguous", f"the tenant has several communities {quote(key)}; give the id {listing(found, 'or')}"
            )
        chosen[found[0]] = names[found[0]]
    return chosen


class Fetch:
    """Finds the chosen communities' contents, what their relations lead to, and all that the catalog has besides."""

    def __init__(self, copy: WorkingCopy, reader: TenantReader, on_step: Callable[[float], None]) -> None:
        self._copy, self._reader, self._fetched, self._on_step = copy, reader, reader.fetched, on_step
        self._unreachable: set[str] = set()

    def run(self, containers: list[Item], communities: Collection[str]) -> None:
        """No `communities` means all."""
        reader = self._reader
        inside = _within(containers, communities) if communities else containers
        reader.put(inside)
        if communities:
            reader.find_contents(ASSET, {id for id, kind, _ in inside if kind == DOMAIN})
        else:
            reader.list_all(ASSET, lambda asset: True)
        self._on_step(0.15)
        reader.find_links(self._present(ASSET))
        self._on_step(0.3)
        self._find_tracked(*RESOURCE_KINDS)
        self._find_referred_to()
        reader.list_all(
            MAPPING, lambda one: not communities or items.scalar(one.fields, items.TARGET) in reader.present
        )
        self._on_step(0.4)
        self._find_ours()
        self._find_tracked(MAPPING, RELATION)
        self._find_referred_to()
        assets = self._present(ASSET)
        reader.find_values({items.ATTRIBUTE: assets, items.TAG: assets, items.OWNER: reader.present.keys()})
        self._on_step(0.8)
        self._confirm_lost_values()
        self._keep_hidden()
        self._find_referred_to()
        self._drop_dangling()

    def _present(self, kind: int) -> set[str]:
        return {id for id, its_kind in self._reader.present.items() if its_kind == kind}

    def _find_tracked(self, *kinds: int) -> None:
        """What no list has shown may have moved out of the communities, or the list may be incomplete."""
        missing = defaultdict[int, set[str]](set)
        for chunk in self._copy.bases():
            kind_of = {id: kind for id, kind, _ in chunk if kind in kinds}
            for id in self._fetched.unasked(kind_of):
                missing[kind_of[id]].add(id)
        for kind in kinds:
            self._reader.find(kind, missing[kind], missing[kind])

    def _find_ours(self) -> None:
        """What is new here may be on the tenant too, anywhere."""
        IdMatcher(self._copy, self._reader).match_all(side for chunk in self._copy.changed() for side in chunk)
        links: Spool[TrackedItem] = items.spool(TrackedItem)
        for chunk in self._copy.changed():
            for side in chunk:
                if side.kind in (MAPPING, RELATION) and not side.base:
                    links.append(side)
        for kind in (MAPPING, RELATION):
            self._reader.find(kind, (side.id for side in links if side.kind == kind))

    def _find_referred_to(self) -> None:
        reader = self._reader
        while wanted := reader.referred_to:
            reader.referred_to = {}
            for kind in reversed(RESOURCE_KINDS):
                ids = [id for id, its_kind in wanted.items() if its_kind == kind]
                reader.find(kind, ids, ids)
            self._unreachable.update(id for id in wanted if id not in reader.present)

    def _with_bases(self) -> Iterator[tuple[Item, Item]]:
        for chunk in self._copy.bases():
            found = self._fetched.get([base.id for base in chunk])
            yield from ((base, found[base.id]) for base in chunk)

    def _confirm_lost_values(self) -> None:
        """A long list can skip values while people edit, so each resource that seems to have lost one is asked."""
        holders = defaultdict[str, set[str]](set)
        for base, theirs in self._with_bases():
            if theirs.fields and base.kind < COMPLEX_RELATION and base.fields != theirs.fields:
                for key, values in base.fields.items():
                    if key[0] in items.ASPECTS and len(theirs.fields.get(key, ())) < len(values):
                        holders[key[0]].add(base.id)
        self._reader.find_values(holders, one_by_one=True)

    def _keep_hidden(self) -> None:
        """What we may no longer read stays as it was, with its relations and mappings."""
        hidden = self._reader.hidden
        pairs = self._with_bases() if hidden else ()
        self._reader.put(
            [base for base, theirs in pairs if not theirs.fields and hidden & {base.id, *items.references(base.fields)}]
        )

    def _drop_dangling(self) -> None:
        """An item cannot be held without the resources that it needs."""
        present = self._reader.present
        while dangling := [
            Item(id, kind, {})
            for chunk in (self._fetched.chunks() if self._unreachable - present.keys() else ())
            for id, kind, fields in chunk
            if not items.references(fields) <= present.keys()
        ]:
            self._fetched.put(dangling)
            for id, _, _ in dangling:
                present.pop(id, None)


def _within(containers: list[Item], communities: Collection[str]) -> list[Item]:
    inside = set(communities)
    while more := {id for id, _, fields in containers if id not in inside and items.references(fields) & inside}:
        inside |= more
    return [container for container in containers if container.id in inside]
