"""REMOVE commands, which come last in their file, and the `delete` verb."""

from functools import cached_property

from pyroaring import BitMap64

from importer.applier.context import Context
from importer.applier.merging.merger import Merger
from importer.applier.operations import deletion
from importer.applier.steps.idempotency import Repeatability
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
    def __init__(self, context: Context, merger: Merger, repeatability: Repeatability) -> None:
        self._context, self._merger, self._repeatability = context, merger, repeatability
        self.commands: Spool[Command] = Spool(Command, context.options.chunk_size)

    def apply(self) -> None:
        context = self._context
        resources, mappings = BitMap64(), BitMap64()
        containers: dict[int, list[int]] = {}
        for commands in self.commands.chunks():
            look_ahead(context.resolver, commands)
            for command in commands:
                try:
                    found = self._subject(command)
                except Missing:
                    continue  # its container is absent, and so is it
                except Fault as fault:
                    context.fail(command.number, fault)
                    continue
                if found is not None:
                    (mappings if isinstance(found, Mapping) else resources).add(found.pk)
                    if command.kind < ASSET:
                        containers.setdefault(found.pk, []).append(command.number)
            context.resolver.retrace(0)
            context.cache.flush()
        for pk, count in deletion.not_empty(context.store, resources).items():
            resources.remove(pk)
            for number in containers[pk]:
                context.fail(number, deletion.still_holds(context.resolver.describe(context.resolver.get(pk)), count))
        if spared := self._merger.spared_mappings(mappings):
            message = f"a REMOVE leaves {plural(len(spared), 'mapping')} that someone else made, edited or lists"
            context.warn(Problem("kept", message, "warning", cause="kept mappings"))
        deletion.delete_mappings(context.store, mappings - spared)
        leaving = resources - self._spare(resources)
        shortened = queries.holders_of(context.store, leaving) - leaving
        deletion.delete(context.store, context.model, leaving)
        context.cache.flush(forget=True)
        if shortened:
            self._repeatability.check_subjects()
            self._refuse_second_victims(shortened - resources)

    def _refuse_second_victims(self, shortened: BitMap64) -> None:
        """A complex relation that has lost an asset may now have the legs that a REMOVE goes by."""
        context = self._context
        for commands in self.commands.chunks():
            by_legs = [one for one in commands if isinstance(one, ResourceCommand) and one.subject.legs]
            look_ahead(context.resolver, by_legs)
            for command in by_legs:
                try:
                    is_hit = (found := self._resource(command)) is not None and found.pk in shortened
                except Fault as fault:
                    is_hit = fault.code == "ambiguous" and command.number not in context.failures.blame
                if is_hit:
                    message = "once the file's assets are removed, another complex relation has these legs; use its id"
                    context.fail_late(command.number, Fault("conflict", message, "/identifier"))
            context.resolver.retrace(0)
            context.cache.flush()

    def _spare(self, resources: BitMap64) -> BitMap64:
        """What the merge policy keeps, with the containers that it is in."""
        store, outcome = self._context.store, self._context.outcome
        spared = self._merger.spared(resources)
        if spared:
            spared.update(deletion.not_empty(store, resources - spared).keys())
        for chunk in store.each(Resource, spared):
            for resource in chunk:
                outcome.spared[resource.kind].add(resource.pk)
                outcome.listed[resource.kind].discard(resource.pk)
        return spared

    def _subject(self, command: Command) -> Resource | Mapping | None:
        resolver = self._context.resolver
        found = self._mapping(command) if isinstance(command, MappingCommand) else self._resource(command)
        if found is None:
            return None
        name = describe_pair((found.entity, found.system)) if isinstance(found, Mapping) else resolver.describe(found)
        if found.pk in self._context.repeats.seen:
            raise Fault("conflict", f"this file both states and removes {name}", "/syncAction")
        if self._is_needed(found):
            raise Fault("conflict", f"this file both refers to and removes {name}", "/syncAction")
        if isinstance(found, Resource) and not found.created_in and found.pk not in self._context.outcome.assumed:
            raise deletion.built_in(name)
        return found

    def _is_needed(self, found: Resource | Mapping) -> bool:
        """Without it, the file would fail if it ran again."""
        if isinstance(found, Mapping):
            return found.pk in self._repeatability.used
        return found.pk in self._repeatability.referred_to or found.pk in self._in_stated_legs

    @cached_property
    def _in_stated_legs(self) -> BitMap64:
        context = self._context
        stated = context.store.each(Resource, context.outcome.listed[COMPLEX_RELATION] & context.repeats.seen)
        return bitmap(asset for chunk in stated for holder in chunk for asset in facts.assets_in(holder.facts))

    def _mapping(self, command: MappingCommand) -> Mapping | None:
        """One that has another id is not meant, whatever its pair or target."""
        found = by_identifier(self._context.resolver, command)
        return found if found and command.id in (None, found.uuid) else None

    def _resource(self, command: ResourceCommand) -> Resource | None:
        resolver, subject = self._context.resolver, command.subject
        if command.exact_legs:
            return resolver.by_legs(resolver.legs(subject.legs, "/relations"), "/relations", exactly=True)
        found = resolver.find(command.kind, subject, "/identifier")
        # Found by its name, which is another's now: it has another id, or is another of that system's entities.
        if found and subject.id not in (None, found.uuid):
            return None
        if found and subject.pair and not subject.id:
            mapping = in_system(resolver, found.pk, subject.pair[1])
            return None if mapping and mapping.entity != subject.pair[0] else found
        return found
