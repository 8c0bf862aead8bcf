"""Keeping an author's claims up to date as its commands are applied."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from importer.applier.options import ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.commands.resource import CONTAINER, NAME, TYPE
from importer.model import facts
from importer.ownership.aliases import identity, stated_identity
from importer.ownership.claims import (
    Claimed,
    Values,
    defaults_of,
    fact_values,
    field_values,
    in_lists,
    keys_in,
    mapping_values,
    standing_claims,
    values_of,
)
from importer.ownership.precedence import Precedence, precedences
from importer.resolvers.aliases import Alias
from importer.resolvers.cache import Index
from importer.resolvers.resources import Legs
from importer.spool import union
from importer.store.rows import Claim, Mapping, Resource, same

_NO_PRECEDENCE = Precedence()


class ClaimTracker:
    """Claims are loaded for the resources in the resolver's cache, and written at the end of each chunk."""

    def __init__(self, policy: ThreeWay, workspace: Workspace, outcome: Outcome) -> None:
        self._policy, self._workspace, self._outcome = policy, workspace, outcome
        self._store, self._cache = workspace.store, workspace.resolver.cache
        self._base = policy.author.base
        self._claims: Index[int, Claim | None] = Index(partial(policy.author.claims, workspace.store))
        binding = [peer for peer in policy.peers if peer.precedence >= policy.author.precedence]
        self._of_peers: Index[int, list[Claimed]] = Index(partial(standing_claims, workspace.store, binding))
        ranked = [peer for peer in policy.peers if peer.precedence != policy.author.precedence]
        self._precedences: Index[int, Precedence] = Index(partial(precedences, workspace.store, policy.author, ranked))
        self._has_ranked_peers = bool(ranked)
        self._shared = union(peer.lists for peer in policy.peers)
        self._is_final = policy.is_last and not workspace.options.continue_on_error
        """Whether the job states all or nothing. The values that it replaces then need not be kept as `earlier`."""
        self._new: dict[int, Claim] = {}
        self._changed: dict[int, Claim] = {}

    def load(self, pks: Iterable[int]) -> None:
        self._claims.load(pks)

    def flush(self) -> None:
        self._store.insert(list(self._new.values()))
        self._store.replace(list(self._changed.values()))
        self._new, self._changed = {}, {}
        if not self._cache.by_pk:
            self._claims.clear()
            self._of_peers.clear()
            self._precedences.clear()

    def claimed(self, pk: int) -> Claimed:
        return Claimed.of(self._claims[pk])

    def is_new(self, pk: int) -> bool:
        """Whether the author had no claim on a resource before this chunk."""
        return pk in self._new

    def is_first(self, resource: Resource) -> bool:
        """Whether the command at hand is the first of its cycle about this resource."""
        return resource.pk not in self._outcome.listed[resource.kind] and (resource.pk not in self._policy.continued)

    def ours_alone(self, pk: int, claimed: Claimed) -> Values:
        """The values that the author may replace at will."""
        return (claimed.owned | self.precedence(pk).yielding).difference(*(peer.stated for peer in self._peers_of(pk)))

    def precedence(self, pk: int) -> Precedence:
        if not self._has_ranked_peers:
            return _NO_PRECEDENCE
        if pk not in self._precedences:
            self._precedences.load(self._cache.by_pk)
        return self._precedences[pk]

    def _peers_of(self, pk: int) -> list[Claimed]:
        if pk not in self._shared:
            return []
        if pk not in self._of_peers:
            self._of_peers.load(self._cache.by_pk)
        return self._of_peers[pk]

    def record(
        self,
        resource: Resource,
        before: Resource | None,
        command: ResourceCommand,
        name: str,
        parent: int,
        legs: Legs | None,
    ) -> None:
        """`name`, `parent` and `legs` are as stated. `before` is None for a new resource, or from `Updater.update`."""
        pk, display_name = resource.pk, command.display_name or ""
        if before is None:
            self._claims[pk] = self._new[pk] = Claim(
                self._base + pk, resource.facts, name, parent, display_name, command.type, command.status
            )
            return
        old = self._claims[pk]
        if (
            old is not None
            and not old.owned
            and old.name == name
            and old.parent == parent
            and old.display_name == display_name
            and old.type == command.type
            and old.status == command.status
        ):
            if before is resource and old.stated == command.facts:
                return
            if self._replaces_only_own_facts(resource, before, command):
                self._put(pk, replace(old, stated=command.facts))
                return
        given = fact_values(command.facts)
        given |= field_values(Claim(0, "", name, parent, display_name, command.type, command.status))
        given |= {(f"{facts.LEG}{leg}", str(asset)) for leg, assets in (legs or {}).items() for asset in assets}
        new = self._restated(Claimed.of(old), given, resource, before, command).row(self._base + pk)
        self._put(pk, new)
        self._note_alias(resource, old, new, by_key=bool(command.subject.pair or command.subject.id))

    def has_only_our_facts(self, resource: Resource) -> bool:
        claim = self._claims[resource.pk]
        return bool(claim and not claim.owned and claim.stated == resource.facts and resource.pk not in self._shared)

    def _replaces_only_own_facts(self, resource: Resource, before: Resource, command: ResourceCommand) -> bool:
        """The usual change, which needs no sets of values. Building them would take twice as long."""
        return (
            self._is_final
            and resource.facts == command.facts
            and self.has_only_our_facts(before)
            and resource == replace(before, facts=resource.facts)
            and self.is_first(resource)
            and resource.pk not in self._policy.unknown
        )

    def record_mapping(self, mapping: Mapping, had: Values, given: Values) -> Values:
        """Returns the values of others that were replaced. What is left out stays as it was stated."""
        pk, has = mapping.pk, mapping_values(mapping)
        if mapping.pk >= self._workspace.writer.unwritten_from:
            self._claims.setdefault(pk, None)
        claimed = self.claimed(pk)
        is_first = pk not in self._outcome.mapping_commands and pk not in self._policy.continued
        restated = {value for value in claimed.stated if is_first and value[0] in keys_in(given)}
        owned = (claimed.owned | (has - had) | (given if self._policy.adopts else set())) & has
        new = Claimed(given | (claimed.stated - restated), owned, restated if is_first else claimed.earlier)
        self._put(pk, new.row(self._base + pk))
        return had - has - claimed.owned

    def own_new_name(self, resource: Resource, name: str) -> bool:
        """Let the author own a new name in place of the present one. Returns False if that is someone else's."""
        claimed = self.claimed(resource.pk)
        if (NAME, resource.name) not in self.ours_alone(resource.pk, claimed):
            return False
        owned = claimed.owned - {(NAME, resource.name)} | {(NAME, name)}
        self._put(resource.pk, claimed._replace(owned=owned).row(self._base + resource.pk))
        return True

    def _put(self, pk: int, claim: Claim) -> None:
        if not same(old := self._claims[pk], claim):
            self._claims[pk] = (self._new if old is None or pk in self._new else self._changed)[pk] = claim

    def _restated(
        self, claimed: Claimed, given: Values, resource: Resource, before: Resource, command: ResourceCommand
    ) -> Claimed:
        pk, model = resource.pk, self._workspace.model
        had, has = values_of(before), values_of(resource)
        defaults = defaults_of(before, model, claimed.said)
        if had - has - defaults - self.ours_alone(pk, claimed):
            self._outcome.overruled.add(pk)
        # A default has to be owned once it is stated, or once a rename has left it behind.
        owned = claimed.owned | (has - had) | (defaults - defaults_of(resource, model, given))
        owned |= given & self.precedence(pk).yielding.union(*(peer.owned for peer in self._peers_of(pk)))
        owned |= self._taken_on_request(given, has, pk, command)
        # A value that an edit replaced stays owned: its absence reveals the edit, and an undo may bring it back.
        written = keys_in(has - had)
        edited_away = {value for value in claimed.standing - had if value[0] not in written} | in_lists(given - has)
        unknown = self._policy.unknown.get(pk, ())
        carried = {value for value in claimed.stated if value[0] in unknown or not self.is_first(resource)}
        return Claimed(given | carried, (owned & has) | edited_away, claimed.said)

    def _taken_on_request(self, given: Values, has: Values, pk: int, command: ResourceCommand) -> Values:
        """Other people's values that `adopts` or `repair` hand to the author."""
        policy, keys = self._policy, set()
        if policy.adopts and pk not in policy.author.owns:
            keys = {NAME, CONTAINER, TYPE}
        if policy.edits == "repair":
            # What `[]` clears is then owned and not stated, so it is withdrawn with the rest, under the guard.
            keys |= {
                key
                for key, values in facts.decode(command.facts).items()
                if not values and (key in facts.SINGLE or (key[0] == facts.ATTRIBUTE and policy.attributes != "add"))
            }
        return {value for value in has if value[0] in keys} | (given if policy.adopts else set())

    def _note_alias(self, resource: Resource, old: Claim | None, new: Claim, *, by_key: bool) -> None:
        aliases = self._outcome.aliases
        former, stated = stated_identity(resource, old), stated_identity(resource, new)
        if by_key and former and aliases.get(former) == resource.pk:
            self._before_realiasing(former, resource)
            del aliases[former]
        if stated == identity(resource):
            if stated in aliases:
                self._before_realiasing(stated, resource)
                del aliases[stated]
        elif stated and aliases.get(stated) != resource.pk:
            self._before_realiasing(stated, resource)
            aliases.add(stated, resource)

    def _before_realiasing(self, alias: Alias, resource: Resource) -> None:
        holder = self._cache.by_name[alias] if isinstance(alias, tuple) else None
        meanings = (self._outcome.aliases.get(alias), holder.pk if holder else None, resource.pk)
        self._workspace.writer.redefined.update(filter(None, meanings))
