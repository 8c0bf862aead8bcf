"""Merging three ways: what the author stated last time, what it states now, and what the catalog has."""

from collections import defaultdict
from functools import partial

from pyroaring import BitMap64

from importer.applier.merging.claim_tracker import ClaimTracker
from importer.applier.merging.lists import ListMerge
from importer.applier.merging.merger import Merger
from importer.applier.operations import marks
from importer.applier.options import ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.commands.resource import CONTAINER, NAME
from importer.model import facts
from importer.ownership.claims import UNKNOWN, Values, defaults_of, keys_in, under
from importer.ownership.work import OthersWork, unmarked
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote
from importer.resolvers.cache import Index
from importer.resolvers.mappings import describe_mapping
from importer.spool import union
from importer.store.rows import Mapping, Mark, Resource

_LONGEST_STEM = 235  # of a temporary name, so that it fits a domain's limit


class ThreeWayMerger(Merger):
    """Someone else's value gives way only to one that is new from the author, and under `keep` not even then."""

    def __init__(self, policy: ThreeWay, workspace: Workspace, problems: Problems, outcome: Outcome) -> None:
        super().__init__(policy, problems)
        self.replaces_legs, self.records_ends = True, policy.records_ends
        self._policy, self._workspace, self._problems, self._outcome = policy, workspace, problems, outcome
        self._cache = workspace.resolver.cache
        self.claims: ClaimTracker = ClaimTracker(policy, workspace, outcome)
        self._work = OthersWork(workspace.store, workspace.model, policy.author, policy.peers)
        self._marked = marks.marked(workspace.store)
        self._marks: Index[int, Mark | None] = Index(partial(workspace.store.get, Mark))
        self._returned: list[int] = []
        """Assets that were marked as missing, and are listed again."""
        self._aliased = BitMap64(outcome.aliases.values())
        self._edit_kept: defaultdict[str, BitMap64] = defaultdict(BitMap64)
        """By key, the resources on which the file's values have left an edit in place."""
        self.needs_preparing = self._marked | self._aliased

    def look_ahead(self, *, mappings: bool) -> None:
        self.claims.load(self._cache.by_pk)
        if mappings:
            self.claims.load(self._cache.mappings)
        if self._marked:
            self._marks.load(self._marked & BitMap64(self._cache.by_pk.keys()))

    def prepare(self, resource: Resource, command: ResourceCommand, name: str) -> None:
        if resource.pk in self._aliased and name:
            self._refuse_second_name(resource, command, name)
        if resource.pk in self._marked and (mark := self._marks[resource.pk]):
            self._marked.remove(resource.pk)
            self._returned.append(resource.pk)
            resource.status = unmarked(resource, mark).status
            self._workspace.writer.changed(resource)

    def _refuse_second_name(self, resource: Resource, command: ResourceCommand, name: str) -> None:
        """A resource with an alias has two names. A source that uses both may mean two different things."""
        subject = command.subject
        mapping = subject.pair and self._cache.by_pair[subject.pair]
        if subject.id == resource.uuid or (mapping and mapping.resource) or self.claims.is_first(resource):
            return
        if others := under(NAME, self.claims.claimed(resource.pk).stated) - {name}:
            message = (
                f"{quote(min(others))} and {quote(name)} both mean {self._workspace.resolver.describe(resource)},"
                " since someone renamed it; give that a name which the source does not use"
            )
            raise Fault("conflict", message, "/identifier")

    def accepts(self, resource: Resource, key: str, stored: object, given: object) -> bool:
        if not given or (not stored and key != CONTAINER):
            return bool(given)
        precedence = self.claims.precedence(resource.pk)
        if key in precedence.reserved or self._policy.edits == "repair":
            return key not in precedence.reserved
        claimed = self.claims.claimed(resource.pk)
        if not stored and key not in keys_in(claimed.said):  # otherwise, someone has made it a root community
            return True
        defaults = defaults_of(resource, self._workspace.model, claimed.said)
        # To state the default is nothing new from an author that has left the field out so far.
        is_new = (claimed.said | defaults).isdisjoint({(key, str(given)), (key, UNKNOWN)})
        is_new &= bool(str(given).strip()) and not self._deleted(key, under(key, claimed.said))
        is_new &= key not in precedence.inherited or key in keys_in(claimed.said)
        ours = self.claims.ours_alone(resource.pk, claimed) | defaults
        return (key, str(stored)) in ours or (self._policy.edits == "newest" and is_new)

    def adds(self, key: str) -> bool:
        return key[0] != facts.ATTRIBUTE or self._adds_attributes

    def merged(self, resource: Resource, key: str, stored: list[str], given: list[str], *, adds: bool) -> list[str]:
        pk, is_leg = resource.pk, key[0] == facts.LEG
        is_pooled = pk in self.repeats.stated(key)
        if not given and not is_pooled:  # an empty list leaves an edit, so a later command must weigh it again
            self._edit_kept[key].add(pk)
        if not stored or key == facts.TAGS or not (given or is_leg) or (is_pooled and pk not in self._edit_kept[key]):
            return given + stored
        precedence = self.claims.precedence(pk)
        if key in precedence.reserved:
            return stored
        has_no_edit = not is_pooled and not is_leg and (given == stored or self.claims.has_only_our_facts(resource))
        if has_no_edit or self._policy.edits == "repair":
            self._edit_kept[key].discard(pk)
            return given + stored if adds else given
        claimed = self.claims.claimed(pk)
        stated, present = set(given) | (under(key, claimed.stated) if is_pooled else set()), set(stored)
        ours, taken_away = under(key, self.claims.ours_alone(pk, claimed)), under(key, claimed.standing) - present
        deleted = self._deleted(key, taken_away)
        was_replaced = bool(taken_away - deleted) or (is_leg and self._overfills(key, (present - ours) | stated))
        merge = ListMerge(stated, under(key, claimed.said), present, ours, was_replaced)
        is_new = bool(merge.new_values) and (key not in precedence.inherited or bool(merge.said))
        if merge.edit and stated and (adds or deleted or not is_new or self._policy.edits == "keep"):
            self._edit_kept[key].add(pk)
            return list(merge.with_edit_kept(adds=adds))
        self._edit_kept[key].discard(pk)
        return list(merge.as_stated(adds=adds))

    def _deleted(self, key: str, values: set[str]) -> set[str]:
        """The values that refer to a deleted resource. The source recreates it, which must not count as a new value."""
        if key != CONTAINER and key[0] != facts.LEG:
            return set()
        return {value for value in values if value != UNKNOWN and self._cache.by_pk[int(value)] is None}

    def _overfills(self, leg: str, assets: set[str]) -> bool:
        most = self._workspace.model[facts.entry_of(leg)].max
        return most is not None and len(assets) > most

    def flush(self) -> None:
        super().flush()
        self.claims.flush()
        self._workspace.store.delete(Mark, self._returned)
        self._returned = []
        self._marks.clear()

    def accepts_on_mapping(self, mapping: Mapping, key: str, stored: object, given: object) -> bool:
        claimed = self.claims.claimed(mapping.pk)
        if not stored or (key, str(stored)) in claimed.owned or self._policy.edits == "repair":
            return True
        return self._policy.edits == "newest" and bool(given) and (key, str(given)) not in claimed.said

    def record_mapping(self, mapping: Mapping, had: Values, given: Values, number: int) -> None:
        if replaced := self.claims.record_mapping(mapping, had, given):
            fields = listing(sorted(keys_in(replaced)))
            message = f"the source's new value replaces someone else's {fields} of {describe_mapping(mapping)}"
            self._problems.warn(Problem("replaced", message, "warning", command=number, cause="replaced mapping"))

    def spared(self, resources: BitMap64) -> BitMap64:
        if self._policy.purges:
            return resources & union(peer.lists for peer in self._policy.peers)
        return self._work.resources_with_work(resources)

    def spared_mappings(self, mappings: BitMap64) -> BitMap64:
        return BitMap64() if self._policy.purges else self._work.mappings(mappings)

    def is_abandoned(self, pk: int, kind: int) -> bool:
        if not self.has_all_commands or pk in self._outcome.listed[kind]:
            return False
        # A command that is skipped may be the one that still lists it.
        skips_commands = self._workspace.options.continue_on_error and self._problems.failures.failed
        return pk in self._policy.replaceable and not skips_commands

    def displace(self, pk: int, kind: int, problem: Problem) -> bool:
        if not (self._policy.is_last and self._policy.deletes_unlisted and self.is_abandoned(pk, kind)):
            return False
        problem.file = self._problems.failures.file
        self._outcome.displaced[pk] = problem
        return True

    def temporary_name(self, resource: Resource) -> str | None:
        if self._policy.is_last or not (
            self._policy.deletes_unlisted and self.is_abandoned(resource.pk, resource.kind)
        ):
            return None
        name = f"{resource.name[:_LONGEST_STEM]} (replaced {resource.uuid[-8:]})"
        return name if self.claims.own_new_name(resource, name) else None
