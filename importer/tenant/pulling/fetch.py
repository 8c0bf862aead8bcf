"""The first half of a pull: reading all that the merge needs. It writes nothing to the catalog."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, MAPPING, RELATION, RESOURCE_KINDS
from importer.ownership.state import states
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote
from importer.spool import Spool, chunked, union
from importer.store.rows import Base
from importer.tenant import items
from importer.tenant.items import Fields, Item, TrackedItem
from importer.tenant.matching import IdMatcher
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy


def find_communities(containers: list[Item], keys: Sequence[str]) -> dict[str, str]:
    """The names, by id, of the communities that these names or ids mean."""
    names = {id: items.scalar(fields, items.NAME) for id, kind, fields in containers if kind == COMMUNITY}
    chosen = {}
    for key in keys:
        found = [id for id, name in names.items() if key == name or key.lower() == id]
        if not found:
            advice = did_you_mean(key, set(names.values()))
            raise Fault("not-found", f"the tenant shows this user no community {quote(key)}{advice}")
        if len(found) > 1:
            ids = listing(found, "or")
            raise Fault("ambiguous", f"the tenant has several communities {quote(key)}; give the id {ids}")
        chosen[found[0]] = names[found[0]]
    return chosen


class Fetch:
    """Reads the chosen communities, the assets that their relations lead to, and whatever else the catalog holds."""

    def __init__(self, copy: WorkingCopy, reader: TenantReader, on_step: Callable[[float], None]) -> None:
        self._copy, self._reader, self._fetched, self._on_step = copy, reader, reader.fetched, on_step
        self._unreachable: set[str] = set()
        """The resources that a fetched item refers to, and that the tenant did not give."""

    def run(self, containers: list[Item], communities: Collection[str]) -> None:
        """`containers` are all the tenant's communities and domains. No `communities` means all."""
        reader = self._reader
        if communities:
            self._find_contents(containers, communities)
        else:
            reader.put(containers)
            reader.list_all(ASSET, lambda asset: True)
        self._on_step(0.15)
        reader.find_links(self._assets())
        self._on_step(0.3)
        self._find_unlisted(*RESOURCE_KINDS)
        self._find_referred_to()
        self._find_mappings(everywhere=not communities)
        self._on_step(0.4)
        self._find_new_here()
        self._find_unlisted(MAPPING, RELATION)
        self._find_referred_to()
        assets = self._assets()
        reader.find_values({items.ATTRIBUTE: assets, items.TAG: assets, items.OWNER: reader.present.keys()})
        self._on_step(0.8)
        self._confirm_lost_values()
        self._keep_hidden()
        self._find_referred_to()
        self._settle_dangling()

    def _assets(self) -> set[str]:
        return {id for id, kind in self._reader.present.items() if kind == ASSET}

    def _find_contents(self, containers: list[Item], communities: Collection[str]) -> None:
        """Of the chosen communities, and also of what we may delete outside them, where stewards may work too."""
        deletable = dict(self._deletable())
        inside = _with_contents(containers, {*communities, *deletable})
        self._reader.put(inside)
        self._reader.find_contents(ASSET, {id for id, kind, _ in inside if kind == DOMAIN})
        assets = [id for id, kind in deletable.items() if kind == ASSET]
        self._reader.find(ASSET, assets, assets)

    def _deletable(self) -> Iterator[tuple[str, int]]:
        """The id and kind of each asset on the tenant that a sync owns, and of each item that is deleted here."""
        store = self._copy.store
        for rows in chunked(union(state.owned for state in states(store).values())):
            yield from ((id, kind) for id, kind in store.pluck(Base, "row", rows, "id kind") if kind == ASSET)
        for chunk in self._copy.changed():
            yield from ((item.id, item.kind) for item in chunk if item.base and not item.ours)

    def _find_mappings(self, *, everywhere: bool) -> None:
        present = self._reader.present
        self._reader.list_all(MAPPING, lambda one: everywhere or items.scalar(one.fields, items.TARGET) in present)
        # Any number may be of deleted resources, or of users and other kinds that we lack.
        self._find_referred_to(are_expected=False)

    def _find_unlisted(self, *kinds: int) -> None:
        """Ask for what we have pulled before, and no list has shown. It may have moved, or have been skipped."""
        unlisted = defaultdict[int, set[str]](set)
        for chunk in self._copy.bases():
            kind_of = {id: kind for id, kind, _ in chunk if kind in kinds}
            for id in self._fetched.unasked(kind_of):
                unlisted[kind_of[id]].add(id)
        for kind in kinds:
            self._reader.find(kind, unlisted[kind], unlisted[kind])

    def _find_new_here(self) -> None:
        """What is new here may be on the tenant too, in any community."""
        IdMatcher(self._copy, self._reader).match_all(item for chunk in self._copy.changed() for item in chunk)
        links: Spool[TrackedItem] = items.spool(TrackedItem)
        for chunk in self._copy.changed():
            for item in chunk:
                if item.kind in (MAPPING, RELATION) and not item.base:
                    links.append(item)
        for kind in (MAPPING, RELATION):
            self._reader.find(kind, (item.id for item in links if item.kind == kind))

    def _find_referred_to(self, *, are_expected: bool = True) -> None:
        """The resources that the fetched items refer to, and then their containers."""
        reader = self._reader
        while wanted := reader.referred_to:
            reader.referred_to = {}
            for kind in reversed(RESOURCE_KINDS):
                ids = [id for id, its_kind in wanted.items() if its_kind == kind]
                reader.find(kind, ids, ids if are_expected else ())
            self._unreachable.update(id for id in wanted if id not in reader.present)

    def _bases_and_theirs(self) -> Iterator[tuple[Item, Fields | None]]:
        return chain.from_iterable(map(self._fetched.beside, self._copy.bases()))

    def _confirm_lost_values(self) -> None:
        """A long list can skip values while people edit, so each resource that seems to have lost one is asked."""
        holders = defaultdict[str, set[str]](set)
        for base, theirs in self._bases_and_theirs():
            if theirs and base.kind < COMPLEX_RELATION and base.fields != theirs:
                for key, values in base.fields.items():
                    if key[0] in items.ASPECTS and len(theirs.get(key, ())) < len(values):
                        holders[key[0]].add(base.id)
        self._reader.find_values(holders, one_by_one=True)

    def _keep_hidden(self) -> None:
        """What we may no longer read stays as it was, with its relations and mappings; unless another has its name."""
        hidden = self._reader.hidden
        if not hidden:
            return
        missing = (base for base, theirs in self._bases_and_theirs() if not theirs)
        kept = [base for base in missing if hidden & {base.id, *items.references(base.fields)}]
        places = {id: items.place(kind, fields) for id, kind, fields in kept if kind < COMPLEX_RELATION}
        taken = self._fetched.at(places.values())
        self._reader.put([base for base in kept if places.get(base.id) not in taken])

    def _settle_dangling(self) -> None:
        """The catalog cannot hold an item without the resources that it refers to, so such an item is left out.

        A resource that we have pulled before has not been deleted, though. It stays as it was, if it can.
        """
        present = self._reader.present
        while self._unreachable - present.keys() and (dangling := self._dangling()):
            pulled = self._copy.unchanged([id for id, kind, _ in dangling if kind in RESOURCE_KINDS])
            for id, kind, fields in dangling:
                if kind != MAPPING:
                    self._reader.hidden |= {one for one in items.references(fields) if one not in present}
                base = pulled[id].base if id in pulled else {}
                kept = base if items.references(base) <= present.keys() else {}
                self._fetched.put([Item(id, kind, kept)])
                if not kept:
                    present.pop(id, None)

    def _dangling(self) -> list[Item]:
        present = self._reader.present.keys()
        return [one for chunk in self._fetched.chunks() for one in chunk if not items.references(one.fields) <= present]


def _with_contents(containers: list[Item], ids: set[str]) -> list[Item]:
    """The containers with these ids, and all below them."""
    inside = set(ids)
    while more := {id for id, _, fields in containers if id not in inside and items.references(fields) & inside}:
        inside |= more
    return [container for container in containers if container.id in inside]
