"""REMOVE commands, which come last in their file."""

from functools import cached_property

from pyroaring import BitMap64

from importer.applier.merging.merger import Merger
from importer.applier.operations import deletion
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand, ResourceCommand
from importer.commands.reference import describe_pair
from importer.kinds import ASSET, COMPLEX_RELATION
from importer.model import facts
from importer.report.problem import Fault, Problem
from importer.report.wording import plural
from importer.resolvers.faults import Missing
from importer.resolvers.lookahead import look_ahead
from importer.resolvers.mappings import by_identifier, in_system
from importer.spool import Spool, bitmap
from importer.store import queries
from importer.store.rows import Mapping, Resource


class Removals:
    def __init__(
        self, workspace: Workspace, problems: Problems, outcome: Outcome, merger: Merger, idempotency: IdempotencyCheck
    ) -> None:
        self._workspace, self._store, self._resolver = workspace, workspace.store, workspace.resolver
        self._problems, self._outcome, self._merger, self._idempotency = problems, outcome, merger, idempotency
        self.commands: Spool[Command] = Spool(Command, workspace.options.chunk_size)

    def apply(self) -> None:
        resources, mappings = BitMap64(), BitMap64()
        containers: dict[int, list[int]] = {}
        for commands in self.commands.chunks():
            look_ahead(self._resolver, commands)
            for command in commands:
                try:
                    found = self._subject(command)
                except Missing:
                    continue  # its container is absent, and so is it
                except Fault as fault:
                    self._problems.fail(command.number, fault)
                    continue
                if found is not None:
                    (mappings if isinstance(found, Mapping) else resources).add(found.pk)
                    if command.kind < ASSET:
                        containers.setdefault(found.pk, []).append(command.number)
            self._resolver.forget_used()
            self._workspace.writer.flush()
        if self._merger.repeats.across_files:
            self._merger.repeats.across_files.report_removals()
        for pk, count in deletion.not_empty(self._store, resources).items():
            resources.remove(pk)
            for number in containers[pk]:
                self._problems.fail(
                    number, deletion.still_holds(self._resolver.describe(self._resolver.get(pk)), count)
                )
        if spared := self._merger.spared_mappings(mappings):
            message = f"a REMOVE leaves {plural(len(spared), 'mapping')} that someone else made, edited or lists"
            self._problems.warn(Problem("kept", message, "warning", cause="kept mappings"))
        deletion.delete_mappings(self._store, mappings - spared)
        leaving = resources - self._spare(resources)
        shortened = queries.holders_of(self._store, leaving) - leaving
        deletion.delete(self._store, self._workspace.model, leaving)
        self._resolver.cache.trim(always=True)  # it still holds the deleted rows
        if shortened:
            self._idempotency.check_subjects()
            self._refuse_new_matches(shortened - resources)

    def _refuse_new_matches(self, shortened: BitMap64) -> None:
        """A complex relation that lost an asset may now match a REMOVE by legs, and a second run would delete it."""
        for commands in self.commands.chunks():
            by_legs = [one for one in commands if isinstance(one, ResourceCommand) and one.subject.legs]
            look_ahead(self._resolver, by_legs)
            for command in by_legs:
                try:
                    is_hit = (found := self._resource(command)) is not None and found.pk in shortened
                except Fault as fault:
                    is_hit = fault.code == "ambiguous" and not self._problems.has_failed(command.number)
                if is_hit:
                    message = "once the file's assets are removed, another complex relation has these legs; use its id"
                    self._problems.fail_late(command.number, Fault("conflict", message, "/identifier"))
            self._resolver.forget_used()
            self._workspace.writer.flush()

    def _spare(self, resources: BitMap64) -> BitMap64:
        """What the merge policy keeps, with the containers that it is in."""
        store, outcome = self._store, self._outcome
        spared = self._merger.spared(resources)
        if spared:
            spared.update(deletion.not_empty(store, resources - spared).keys())
        for resource in store.rows(Resource, spared):
            outcome.spared[resource.kind].add(resource.pk)
            outcome.listed[resource.kind].discard(resource.pk)
        return spared

    def _subject(self, command: Command) -> Resource | Mapping | None:
        resolver = self._resolver
        found = self._mapping(command) if isinstance(command, MappingCommand) else self._resource(command)
        if found is None:
            return None
        self._workspace.writer.redefined.add(found.pk)
        name = describe_pair((found.entity, found.system)) if isinstance(found, Mapping) else resolver.describe(found)
        repeats = self._merger.repeats
        if repeats.across_files and repeats.across_files.contests(command.number, found.pk, name):
            return None
        whole = "folder" if repeats.across_files else "file"
        if found.pk in repeats.seen:
            raise Fault("conflict", f"this {whole} both states and removes {name}", "/syncAction")
        if self._is_needed(found):
            raise Fault("conflict", f"this {whole} both refers to and removes {name}", "/syncAction")
        if isinstance(found, Resource) and not found.created_in and found.pk not in self._outcome.assumed:
            raise deletion.built_in(name)
        return found

    def _is_needed(self, found: Resource | Mapping) -> bool:
        """Whether another command of the file relies on it. If it went, a repeat of the file would fail."""
        if isinstance(found, Mapping):
            return found.pk in self._idempotency.used
        return found.pk in self._idempotency.referred_to or found.pk in self._in_stated_legs

    @cached_property
    def _in_stated_legs(self) -> BitMap64:
        stated = self._store.rows(Resource, self._outcome.listed[COMPLEX_RELATION] & self._merger.repeats.seen)
        return bitmap(asset for holder in stated for asset in facts.assets_in(holder.facts))

    def _mapping(self, command: MappingCommand) -> Mapping | None:
        """The mapping to remove. If the command gives an id, a match by pair or target must have that id too."""
        found = by_identifier(self._resolver, command)
        return found if found and command.id in (None, found.uuid) else None

    def _resource(self, command: ResourceCommand) -> Resource | None:
        resolver, subject = self._resolver, command.subject
        found = resolver.subject_of(command)
        # A match by name alone is not meant if it has another id, or is another entity of the same system.
        if found and subject.id not in (None, found.uuid):
            return None
        if found and subject.pair and not subject.id:
            mapping = in_system(resolver, found.pk, subject.pair[1])
            return None if mapping and mapping.entity != subject.pair[0] else found
        return found
