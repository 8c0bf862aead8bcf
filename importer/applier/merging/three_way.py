"""Merging three ways: what the author stated last time, what it states now, and what the catalog has."""

from collections import defaultdict
from collections.abc import Collection

from pyroaring import BitMap64

from importer.applier.context import Context
from importer.applier.merging.claim_tracker import ClaimBook
from importer.applier.merging.lists import Sides
from importer.applier.merging.merger import Merger
from importer.applier.operations import marks
from importer.applier.options import ThreeWay
from importer.commands.command import ResourceCommand
from importer.commands.resource import CONTAINER, NAME
from importer.model import facts
from importer.ownership.claims import UNKNOWN, Values, defaults_of, keys_in, under
from importer.ownership.work import OthersWork, unmarked
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote
from importer.resolvers.cache import Index
from importer.resolvers.mappings import describe_mapping
from importer.store.rows import Mapping, Mark, Resource

_LONGEST_PARKED = 235  # so that a domain's name still fits


class ThreeWayMerger(Merger):
    """Someone else's value gives way only to one that is new from the author, and under `keep` not even then."""

    def __init__(self, context: Context, policy: ThreeWay) -> None:
        super().__init__(context, replaces_relations=False, replaces_legs=True)
        self._policy = policy
        self._book = ClaimBook(context, policy)
        self._work = OthersWork(context.store, context.model, policy.author, policy.peers)
        self._marked = marks.marked(context.store)
        self._marks: Index[int, Mark | None] = Index(self._fetch_marks)
        self._returned: list[int] = []
        self._aliased = BitMap64(context.resolver.aliases.values())
        self._yielded: defaultdict[str, BitMap64] = defaultdict(BitMap64)
        """By key, the resources on which the file's values have left an edit in place."""
        self.needs_preparing = self._marked | self._aliased
        self.record = self._book.record  # type: ignore[method-assign]  # one call fewer for each command

    def _fetch_marks(self, pks: Collection[int]) -> dict[int, Mark | None]:
        return dict.fromkeys(pks) | self._context.store.get(Mark, pks)

    def look_ahead(self, *, mappings: bool) -> None:
        self._book.look_ahead()
        if mappings:
            self._book.load(self._context.cache.mappings)
        if self._marked:
            self._marks.load(self._marked & BitMap64(self._context.cache.by_pk.keys()))

    def prepare(self, resource: Resource, command: ResourceCommand, name: str) -> None:
        if resource.pk in self._aliased and name:
            self._refuse_second_name(resource, command, name)
        if resource.pk in self._marked and (mark := self._marks[resource.pk]):
            self._marked.remove(resource.pk)
            self._returned.append(resource.pk)
            resource.status = unmarked(resource, mark).status
            self._context.cache.changed(resource)

    def _refuse_second_name(self, resource: Resource, command: ResourceCommand, name: str) -> None:
        """With its alias, a resource answers to two names, and the source may mean two things by them."""
        subject, cache = command.subject, self._context.cache
        mapping = subject.pair and cache.by_pair[subject.pair]
        if subject.id == resource.uuid or (mapping and mapping.resource) or self._book.is_first(resource):
            return
        if others := under(NAME, self._book.claimed(resource.pk).stated) - {name}:
            message = (
                f"{quote(min(others))} and {quote(name)} both mean {self._context.resolver.describe(resource)},"
                " since someone renamed it; give that a name which the source does not use"
            )
            raise Fault("conflict", message, "/identifier")

    def accepts(self, resource: Resource, key: str, stored: object, given: object) -> bool:
        if not given or not stored or self._policy.edits == "repair":
            return bool(given)
        claimed = self._book.claimed(resource.pk)
        defaults = defaults_of(resource, self._context.model, claimed.said)
        # The author's silence has meant the default all along.
        is_news = (claimed.said | defaults).isdisjoint({(key, str(given)), (key, UNKNOWN)})
        is_news &= bool(str(given).strip()) and not self._deleted(key, under(key, claimed.said))
        ours = self._book.ours_alone(resource.pk, claimed) | defaults
        return (key, str(stored)) in ours or (self._policy.edits == "newest" and is_news)

    def adds(self, key: str) -> bool:
        return key[0] != facts.ATTRIBUTE or self._policy.attributes == "add"

    def merged(self, resource: Resource, key: str, stored: list[str], given: list[str], *, adds: bool) -> list[str]:
        pk, is_leg = resource.pk, key[0] == facts.LEG
        is_pooled = pk in self._context.repeats.stated(key)
        if not given and not is_pooled:  # it says nothing, so a later command's values are still to be weighed
            self._yielded[key].add(pk)
        if not stored or key == facts.TAGS or not (given or is_leg) or (is_pooled and pk not in self._yielded[key]):
            return given + stored
        has_no_edit = not is_pooled and not is_leg and (given == stored or self._book.has_only_our_facts(resource))
        if has_no_edit or self._policy.edits == "repair":
            self._yielded[key].discard(pk)
            return given + stored if adds else given
        claimed = self._book.claimed(pk)
        stated, present = set(given) | (under(key, claimed.stated) if is_pooled else set()), set(stored)
        ours, taken_away = under(key, self._book.ours_alone(pk, claimed)), under(key, claimed.standing) - present
        deleted = self._deleted(key, taken_away)
        was_replaced = bool(taken_away - deleted) or (is_leg and self._overfills(key, (present - ours) | stated))
        sides = Sides(stated, under(key, claimed.said), present, ours, was_replaced)
        if sides.edit and stated and (adds or deleted or not sides.news or self._policy.edits == "keep"):
            self._yielded[key].add(pk)
            return list(sides.with_edit_kept(adds=adds))
        self._yielded[key].discard(pk)
        return list(sides.as_stated(adds=adds))

    def _deleted(self, key: str, values: set[str]) -> set[str]:
        """Those that stand for a resource which is gone. The source makes it anew, and that is no news."""
        if key != CONTAINER and key[0] != facts.LEG:
            return set()
        return {value for value in values if value != UNKNOWN and self._context.cache.by_pk[int(value)] is None}

    def _overfills(self, leg: str, assets: set[str]) -> bool:
        most = self._context.model[facts.entry_of(leg)].max
        return most is not None and len(assets) > most

    def flush(self) -> None:
        self._book.flush()
        self._context.store.delete(Mark, self._returned)
        self._returned = []
        self._marks.clear()

    def accepts_on_mapping(self, mapping: Mapping, key: str, stored: object, given: object) -> bool:
        claimed = self._book.claimed(mapping.pk)
        if not stored or (key, str(stored)) in claimed.owned or self._policy.edits == "repair":
            return True
        return self._policy.edits == "newest" and bool(given) and (key, str(given)) not in claimed.said

    def record_mapping(self, mapping: Mapping, had: Values, given: Values, number: int) -> None:
        if replaced := self._book.record_mapping(mapping, had, given):
            fields = listing(sorted(keys_in(replaced)))
            message = f"the source's new value replaces someone else's {fields} of {describe_mapping(mapping)}"
            self._context.warn(Problem("replaced", message, "warning", command=number, cause="replaced mapping"))

    def spared(self, resources: BitMap64) -> BitMap64:
        if self._policy.purges:
            return resources & BitMap64.union(BitMap64(), *(peer.lists for peer in self._policy.peers))
        return self._work.carriers(resources)

    def spared_mappings(self, mappings: BitMap64) -> BitMap64:
        return BitMap64() if self._policy.purges else self._work.mappings(mappings)

    def park(self, holder: Resource) -> str | None:
        if (
            self._policy.is_last
            or not self._policy.deletes_unlisted
            or not self._context.is_abandoned(holder.pk, holder.kind)
        ):
            return None
        name = f"{holder.name[:_LONGEST_PARKED]} (replaced {holder.uuid[-8:]})"
        return name if self._book.own_new_name(holder, name) else None
