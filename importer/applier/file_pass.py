"""One pass over one file: its commands in order, then what waited, then relations, then removals."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from pyroaring import BitMap64

from importer.applier.context import Context
from importer.applier.merging.merger import Merger
from importer.applier.merging.three_way import ThreeWayMerger
from importer.applier.options import ThreeWay
from importer.applier.steps.idempotency import Repeatability
from importer.applier.steps.mappings import Mappings
from importer.applier.steps.relations import Relations
from importer.applier.steps.removals import Removals
from importer.applier.steps.resources import Resources
from importer.applier.steps.waiting import Waiting
from importer.applier.type_fit import misfits_around
from importer.commands.command import Command, MappingCommand, ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, CONTAINER_FIELD, CONTAINER_KIND, RELATION
from importer.report.problem import Fault, pointer
from importer.resolvers.faults import Key, Missing, Pending, keys_of, name_key, pair_key
from importer.resolvers.lookahead import look_ahead
from importer.spool import Spool
from importer.store.rows import Relation


class FilePass:
    def __init__(self, context: Context, on_stage: Callable[[str], None]) -> None:
        self._context = context
        self._on_stage = on_stage
        self._merger = merger = _merger_for(context)
        self._repeatability = repeatability = Repeatability(context)
        self._mappings = Mappings(context, merger, repeatability)
        self._relations = Relations(context, repeatability, replaces=merger.replaces_relations)
        self._resources = Resources(context, merger, repeatability, self._mappings, self._relations)
        self._removals = Removals(context, merger, repeatability)
        self._waiting = Waiting(context)
        self._newly_failed: Spool[Command] = Spool(Command)

    def apply(self, commands: list[Command], skipped: BitMap64) -> None:
        """`skipped` are the commands that failed in an earlier pass."""
        resolver = self._context.resolver
        for command in self._in_turn(commands):
            if skipped and command.number in skipped:
                self._set_aside(command, is_new=False)
            elif command.failed:
                self._set_aside(command)
            elif command.action == "REMOVE":
                self._removals.commands.append(command)
            else:
                trail = len(resolver.trail)
                try:
                    if isinstance(command, ResourceCommand):
                        self._resources.apply(command)
                    else:
                        self._mappings.apply(command)
                except Fault as fault:
                    resolver.retrace(trail)
                    resolver.loose = []
                    if isinstance(fault, Pending):
                        self._waiting.add(command)
                    else:
                        self._fail(command, fault)
                else:
                    if resolver.loose:
                        self._repeatability.note_loose(command.number)

    def finish(self) -> None:
        context = self._context
        self._end_the_waiting()
        self._resources.names.settle()
        self._merger.flush()
        self._resources.legs.check()
        self._relations.attach(lambda: self._on_stage("relations"))
        context.resolver.assume = None
        if not self._is_void:
            self._repeatability.check()
        self._check_references_of_failed()
        context.cache.flush()

    @property
    def _is_void(self) -> bool:
        """The file will be applied again. What a failed command has done meanwhile must make no other one fail."""
        return self._context.options.continue_on_error and bool(self._context.failed_late)

    def remove(self) -> None:
        context = self._context
        if self._is_void:
            return
        self._removals.apply()
        self._check_new_types()
        stated, outcome = context.repeats.stated, context.outcome
        outcome.used |= self._repeatability.used
        outcome.referred_to |= self._repeatability.referred_to
        outcome.dated |= stated("last_sync_date")
        outcome.labelled |= stated("sync_action")

    def _check_new_types(self) -> None:
        context, stale = self._context, BitMap64()
        for misfit in misfits_around(context.store, context.model, BitMap64(context.retyped)):
            numbers = sorted(context.retyped[pk] for pk in misfit.assets if pk in context.retyped)
            fault = Fault("conflict", f"with this type, {misfit.message}", "/type")
            # What the author itself stated for the old type is on its way out, and must not hold it up.
            if misfit.kind == RELATION and context.is_abandoned(misfit.pk, RELATION):
                stale.add(misfit.pk)
            elif not context.displace(misfit.pk, misfit.kind, fault.problem(numbers[0])):
                for number in numbers:
                    if number not in context.failures.blame:
                        context.fail_late(number, fault)
        context.store.delete(Relation, stale)

    def _in_turn(self, commands: list[Command]) -> Iterator[Command]:
        look_ahead(self._context.resolver, commands)
        self._merger.look_ahead(mappings=MappingCommand in map(type, commands))
        self._context.resolver.loose = []
        yield from commands
        self._context.resolver.loose = None
        self._context.repeats.compact()
        self._repeatability.compact()
        self._context.cache.flush()
        self._merger.flush()

    def _end_the_waiting(self) -> None:
        context = self._context

        def in_turn(commands: list[Command]) -> Iterator[Command]:
            self._on_stage("commands that waited")
            return self._in_turn(commands)

        self._waiting.retry(self._attempt, in_turn)
        context.is_ending = True
        if context.options.assume_existing:
            context.resolver.assume = self._resources.stand_in
        self._waiting.retry(self._attempt, in_turn)
        for commands in self._waiting.take():
            for command in in_turn(commands):
                try:
                    self._attempt(command)
                except Pending as fault:
                    self._fail(command, fault)

    def _attempt(self, command: Command) -> Iterable[Key]:
        resolver = self._context.resolver
        trail, resolver.loose = len(resolver.trail), []
        try:
            if isinstance(command, MappingCommand):
                freed = self._mappings.apply(command)
                self._repeatability.note_loose(command.number)
                return [pair_key(freed)] if freed else ()
            self._resources.apply(command)
            self._repeatability.note_loose(command.number)
        except Fault as fault:
            resolver.retrace(trail)
            if isinstance(fault, Pending):
                raise
            self._fail(command, fault)
            return ()
        if command.kind != COMMUNITY:
            return ()
        return [*keys_of(COMMUNITY, command.subject, 0), name_key(COMMUNITY, command.name or "", 0)]

    def _fail(self, command: Command, fault: Fault) -> None:
        context = self._context
        (context.fail_late if command.number in self._mappings.let_go else context.fail)(command.number, fault)
        # One that only failed to find its subject would not have made it.
        self._set_aside(command, makes=not (isinstance(fault, Missing) and fault.is_subject))

    def _set_aside(self, command: Command, *, is_new: bool = True, makes: bool = True) -> None:
        if command.action != "REMOVE":
            if makes:
                self._context.failures.unapplied.append(command)
            if is_new:
                self._newly_failed.append(command)

    def _check_references_of_failed(self) -> None:
        """A command may have more than one mistake, and one run is to report them all."""
        context = self._context
        if context.options.assume_existing:
            return
        for commands in self._newly_failed.chunks():
            trail = len(context.resolver.trail)
            references = [(command.number, *reference) for command in commands for reference in _references(command)]
            for kind in {kind for _, kind, _, _ in references}:
                context.resolver.prefetch(kind, [ref for _, of_kind, ref, _ in references if of_kind == kind])
            for number, kind, ref, path in references:
                with suppress(Fault):
                    try:
                        context.resolver.require(kind, ref, path)
                    except Missing as missing:
                        context.fail(number, missing)
            context.resolver.retrace(trail)
            context.cache.flush()


def _merger_for(context: Context) -> Merger:
    policy = context.options.merge
    if isinstance(policy, ThreeWay):
        return ThreeWayMerger(context, policy)
    replaces = policy.relations == "replace"
    return Merger(context, replaces_relations=replaces, replaces_legs=replaces)


def _references(command: Command) -> Iterator[tuple[int | None, Ref, str]]:
    """What a command needs to exist, besides its subject."""
    if isinstance(command, MappingCommand):
        yield from ((target.kind, target.ref, target.path) for target in (command.found_by, command.target) if target)
        return
    subject = command.subject
    for container, path in ((subject.container, "/identifier"), (command.container, "")):
        if container and not (path and (subject.id or subject.pair)):
            yield CONTAINER_KIND[command.kind], container, f"{path}/{CONTAINER_FIELD[command.kind]}"
    for links, path in ((subject.legs, "" if command.exact_legs else "/identifier"), (command.links, "")):
        for link in links:
            for index, ref in enumerate(link.targets):
                if ref is not None:
                    yield ASSET, ref, path + pointer("relations", link.key, index)
