"""Mappings: those that Mapping commands state, and those that an external pair in an identifier implies."""

from typing import Any

from importer.applier.merging.merger import Merger
from importer.applier.outcome import Outcome
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.workspace import Workspace
from importer.changes.change_set import ChangeSet
from importer.commands.command import MappingCommand
from importer.commands.reference import Ref, describe_pair
from importer.kinds import MAPPING
from importer.ownership.claims import TARGET, mapping_values
from importer.report.problem import Fault
from importer.resolvers.faults import Key, Pending, key_for_pair
from importer.resolvers.mappings import describe_mapping, find_mapping, in_system, target_of
from importer.store.rows import Mapping, Resource
from importer.store.store import Store

_STAMPS = ("last_sync_date", "sync_action")
"""These describe a job, so no merge policy protects them as someone's edit."""


class MappingApplier:
    def __init__(
        self, workspace: Workspace, outcome: Outcome, merger: Merger, idempotency: IdempotencyCheck, now: int
    ) -> None:
        self._store, self._resolver, self._writer = workspace.store, workspace.resolver, workspace.writer
        self._outcome, self._merger, self._idempotency, self._now = outcome, merger, idempotency, now
        self._cache, self._repeats, self._listed = workspace.resolver.cache, merger.repeats, outcome.listed[MAPPING]
        self._former_pairs: dict[int, tuple[str, str]] = {}
        self.half_moved: set[int] = set()
        """The commands whose mapping has given up its target or pair, and waits for the new one."""

    def make_room(self, pair: tuple[str, str], resource: Resource) -> None:
        """Raise unless the pair may point at the resource."""
        mapping = self._cache.by_pair[pair]
        if mapping is not None and mapping.resource == resource.pk:
            return
        rival = in_system(self._resolver, resource.pk, pair[1])
        if rival is None:
            return
        if not self._merger.is_abandoned(resource.pk, resource.kind) or self._is_in_use(rival):
            raise self._mapped_already(resource, rival, "/identifier/externalEntityId")
        # Recreated at its source under a new entity id: the new pair takes the resource over.
        self._supersede(rival, resource.pk)

    def _is_in_use(self, mapping: Mapping) -> bool:
        """An entity that a command states or refers to has not gone from its source."""
        self._idempotency.compact()
        return mapping.pk in self._listed or mapping.pk in self._idempotency.used

    def _supersede(self, mapping: Mapping, taken_over: int = 0) -> None:
        self._outcome.superseded[mapping.pk] = taken_over
        self._writer.move_mapping(mapping, (mapping.entity, mapping.system), None)

    def refuse_superseded(self, pair: tuple[str, str]) -> None:
        """An earlier file took this entity for gone, and gave its resource to another."""
        if (mapping := self._cache.by_pair[pair]) and mapping.pk in self._outcome.superseded:
            entity = describe_pair(pair)
            message = f"an earlier file gave the name of {entity} to a new entity; list the two in one file"
            raise Fault("conflict", message, "/identifier")

    def link(self, pair: tuple[str, str], resource: Resource) -> None:
        mapping = self._cache.by_pair[pair]
        if mapping is None:
            mapping = self._create(None, pair, resource.pk)
        elif mapping.resource is None:
            self._writer.move_mapping(mapping, pair, resource.pk)
        self._listed.add(mapping.pk)
        self._repeats.seen.add(mapping.pk)
        self._resolver.used.append(mapping.pk)

    def apply(self, command: MappingCommand) -> list[Key]:
        """Returns the pair that the command set free, if any."""
        target, found_by = target_of(self._resolver, command.target), target_of(self._resolver, command.found_by)
        mapping = find_mapping(self._resolver, command)
        had, freed = mapping_values(mapping) if mapping else set(), None
        if mapping is None:
            mapping = self._create_stated(command, target or found_by)
            if mapping is None:
                return []
        else:
            freed = self._move(mapping, command, target or found_by)

        fields: list[tuple[str, str, Any]] = [
            ("url", "externalEntityUrl", command.url),
            ("description", "description", command.description),
            ("last_sync_date", "lastSyncDate", command.last_sync_date),
            ("sync_action", "syncAction", command.action),
        ]
        given = [(key, field, value) for key, field, value in fields if value is not None]
        for key, field, value in given:
            stored = getattr(mapping, key)
            is_accepted = key in _STAMPS or self._merger.accepts_on_mapping(mapping, key, stored, value)
            if value != stored and is_accepted and self._repeats.prevails(mapping.pk, key, command.number, field):
                setattr(mapping, key, value)
                self._writer.mapping_changed(mapping)
        keys = [key for key, _, _ in given]
        keys += [key for key, value in ((TARGET, target), ("pair", command.new_entity or command.new_system)) if value]
        stated = {(key, value) for key, _, value in given if value and key not in _STAMPS}
        stated |= {(TARGET, str(one.pk)) for one in [target or found_by] if one}
        self._merger.record_mapping(mapping, had, stated, command.number)
        self._repeats.note(mapping.pk, " ".join(keys), command.number)
        if self._repeats.across_files:
            self._repeats.across_files.note(mapping.pk, target.pk if target else 0, command)
        self._listed.add(mapping.pk)
        self._outcome.mapping_commands.add(mapping.pk)
        self._idempotency.referred_to.update([one.pk for one in (target, found_by) if one])
        self._idempotency.resolve_again(command, mapping.pk)
        return [key_for_pair(freed)] if freed else []

    def _create_stated(self, command: MappingCommand, target: Resource | None) -> Mapping | None:
        system, entity = command.new_system or command.system, command.new_entity or command.entity
        if system and entity:
            self._refuse_rival(None, system, target, command)
            return self._create(command.id, (entity, system), target.pk if target else None)
        if self._resolver.make_stand_in is not None:
            self._outcome.assumed[next(self._store.pks)] = (MAPPING, Ref(id=command.id))
            return None
        message = 'no such mapping; to create it, give "externalSystemId" and "externalEntityId"'
        raise Pending("not-found", message, "/identifier")

    def _move(self, mapping: Mapping, command: MappingCommand, target: Resource | None) -> tuple[str, str] | None:
        prevails = self._repeats.prevails
        old = (mapping.entity, mapping.system)
        pair = (command.new_entity or mapping.entity, command.new_system or mapping.system)
        if pair != old and not prevails(mapping.pk, "pair", command.number, "externalEntityId"):
            pair = old
        field = command.target.path[1:] if command.target else "identifier"
        if target and target.pk != mapping.resource:
            is_accepted = self._merger.accepts_on_mapping(mapping, TARGET, mapping.resource, target.pk)
            target = target if is_accepted and prevails(mapping.pk, TARGET, command.number, field) else None
        resource = target.pk if target else mapping.resource
        if (pair, resource) == (old, mapping.resource):
            return None
        try:
            if pair != old and self._cache.by_pair[pair] is not None:
                fault = Pending("conflict", f"another mapping already has {describe_pair(pair)}", "/externalEntityId")
                raise fault.awaiting(key_for_pair(pair))
            self._refuse_rival(mapping, pair[1], self._resolver.get(resource) if resource else None, command)
        except Pending:
            if self._merger.has_all_commands and command.number not in self.half_moved:
                self._move_halfway(mapping, command, pair, resource)
            raise
        self._idempotency.before_move(mapping, command.number)
        self._writer.move_mapping(mapping, pair, resource)
        return self._former_pairs.pop(mapping.pk, old)

    def _move_halfway(
        self, mapping: Mapping, command: MappingCommand, pair: tuple[str, str], resource: int | None
    ) -> None:
        """Mappings that wait for each other give up what they hold, as names do, so that they can swap.

        A mapping keeps whatever its own command identifies it by.
        """
        old = (mapping.entity, mapping.system)
        keeps_pair = pair == old or command.entity or not command.new_entity
        keeps_target = resource == mapping.resource or command.found_by
        if not (keeps_pair and keeps_target):
            self.half_moved.add(command.number)
            self._former_pairs[mapping.pk] = old
            self._idempotency.before_move(mapping, command.number)
            meanwhile = old if keeps_pair else (mapping.uuid, mapping.system)
            self._writer.move_mapping(mapping, meanwhile, mapping.resource if keeps_target else None)

    def _refuse_rival(
        self, mapping: Mapping | None, system: str, target: Resource | None, command: MappingCommand
    ) -> None:
        rival = target and in_system(self._resolver, target.pk, system)
        if target and rival and rival is not mapping:
            if not self._merger.is_abandoned(rival.pk, MAPPING) or self._is_in_use(rival):
                raise self._mapped_already(target, rival, command.target.path if command.target else "/identifier")
            self._supersede(rival)

    def _mapped_already(self, resource: Resource, rival: Mapping, path: str) -> Fault:
        message = (
            f"{self._resolver.describe(resource)} is already mapped as {describe_mapping(rival)},"
            " and a system maps a resource only once"
        )
        return Pending("conflict", message, path).awaiting(key_for_pair((rival.entity, rival.system)))

    def _create(self, id: str | None, pair: tuple[str, str], resource: int | None) -> Mapping:
        pk, (entity, system) = next(self._store.pks), pair
        uuid = id or self._store.new_uuid(pk)
        mapping = Mapping(pk, uuid, system, entity, resource, last_sync_date=self._now, created_in=self._store.job)
        self._writer.add_mapping(mapping)
        if id:
            self._cache.mapping_by_id[id] = mapping
        return mapping


def stamp_changed(store: Store, outcome: Outcome, now: int) -> None:
    """Give the default date and action to the mappings that the job's commands have changed."""
    changes = ChangeSet.so_far(store)
    stated = changes.within({Mapping: changes.pks(Mapping, "updated") & outcome.listed[MAPPING]})
    for chunk in stated.chunks(Mapping):
        mappings = [change.row for change in chunk if not change.is_no_op]
        for mapping in mappings:
            if mapping.pk not in outcome.with_sync_date:
                mapping.last_sync_date = now
            if mapping.pk not in outcome.with_sync_action:
                mapping.sync_action = "UPDATE"
        store.replace(mappings)
