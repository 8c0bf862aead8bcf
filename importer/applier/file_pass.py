"""One pass over one file: its steps, and what each is handed. The applier calls the public methods in order."""

from collections.abc import Callable, Iterable, Iterator

from pyroaring import BitMap64

from importer.applier.merging.disagreements import Disagreements
from importer.applier.merging.merger import Merger
from importer.applier.merging.three_way import ThreeWayMerger
from importer.applier.options import ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.steps.complex_relations import ComplexRelations
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.steps.mappings import MappingApplier
from importer.applier.steps.names import Names
from importer.applier.steps.order import OrderCheck
from importer.applier.steps.receipts import Issuer, Unchanged
from importer.applier.steps.relations import Relations
from importer.applier.steps.removals import Removals
from importer.applier.steps.subjects import Subjects
from importer.applier.steps.updates import Updater
from importer.applier.steps.waiting import Waiting
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand, ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, CONTAINER_KIND
from importer.report.problem import Fault, pointer
from importer.resolvers.faults import Key, Missing, Pending, key_for_name, keys_of
from importer.resolvers.lookahead import look_ahead
from importer.resolvers.resources import is_unstable
from importer.spool import Spool
from importer.store.store import TooLarge


class FilePass:
    def __init__(
        self,
        workspace: Workspace,
        problems: Problems,
        outcome: Outcome,
        unchanged: Unchanged | None,
        now: int,
        on_stage: Callable[[str], None],
    ) -> None:
        self._workspace, self._problems, self._outcome, self._on_stage = workspace, problems, outcome, on_stage
        self._resolver, self._writer = workspace.resolver, workspace.writer
        self._skipped = BitMap64(problems.failures.failed)
        """The commands that failed in an earlier pass."""
        self._newly_failed: Spool[Command] = Spool(Command)
        self._waiting = Waiting(workspace.options.chunk_size, self._attempt, self._waiting_chunk)

        policy = workspace.options.merge
        self._merger = merger = (
            ThreeWayMerger(policy, workspace, problems, outcome)
            if isinstance(policy, ThreeWay)
            else Merger(policy, problems)
        )
        if file_of := problems.failures.file_of:
            merger.repeats.across_files = Disagreements(workspace, problems, file_of, merger.adds)
        self._awaits_renames = file_of is not None
        """While a folder is being read, nothing is created by name alone in a container from before."""
        self._idempotency = idempotency = IdempotencyCheck(workspace, problems)
        self._names = Names(workspace, problems, merger, idempotency)
        self._legs = ComplexRelations(workspace, problems, merger, idempotency)
        self._updater = Updater(workspace, problems, merger, self._names)
        self._mappings = MappingApplier(workspace, outcome, merger, idempotency, now)
        self._subjects = Subjects(workspace, outcome, self._mappings, self._updater)
        self._order = OrderCheck(workspace, problems) if workspace.options.strict else None
        self._unchanged, self._unchanged_passed = unchanged, 0
        self._issuer = None
        if unchanged and merger.claims:
            self._issuer = Issuer(unchanged.receipts, workspace, problems, outcome, merger.claims)
        self._relations = Relations(workspace, problems, outcome, merger, idempotency, self._order, self._issuer)
        self._removals = Removals(workspace, problems, outcome, merger, idempotency)

    def apply(self, commands: list[Command]) -> None:
        """One chunk. Relations, removals and commands that have to wait are put aside until the file ends."""
        unchanged = self._unchanged.numbers if self._unchanged and self._unchanged.numbers else None
        for command in self._chunk(commands):
            if unchanged is not None:
                self._pass_unchanged(unchanged.rank(command.number))
            if self._skipped and command.number in self._skipped:
                self._set_aside(command, is_new=False)
            elif command.failed:
                self._set_aside(command)
            elif command.action == "REMOVE":
                self._removals.commands.append(command)
            else:
                try:
                    self._attempt(command)
                except Pending:
                    self._waiting.add(command)
                    self._merger.repeats.out_of_order = True

    def list_unchanged(self) -> None:
        if self._unchanged and self._unchanged.assets:
            self._pass_unchanged(len(self._unchanged.numbers))
            self._unchanged.list_in(self._outcome, self._merger, self._idempotency)

    def apply_waiting_commands(self) -> None:
        """First as they are, and then with the last resorts: takeovers, swaps of mappings, and stand-ins."""
        self._awaits_renames = False
        self._waiting.retry()
        self._merger.has_all_commands = True
        if self._workspace.options.assume_existing:
            self._resolver.make_stand_in = self._subjects.stand_in
        self._waiting.retry()
        self._waiting.give_up(self._fail)

    def compare_files(self) -> None:
        if self._merger.repeats.across_files:
            self._merger.repeats.across_files.report()

    def settle_names_and_legs(self) -> None:
        self._names.settle()
        self._merger.flush()
        self._resolver.cache.outlines_only = True
        self._legs.check()

    def attach_relations(self) -> None:
        if self._unchanged:
            self._idempotency.used |= self._unchanged.used_by_relations
        self._relations.attach(lambda: self._on_stage("relations"), types_changed=bool(self._updater.retyped))
        self._resolver.make_stand_in = None

    def check_references(self) -> None:
        if not self._problems.needs_another_pass:
            self._idempotency.check()
        if not self._workspace.options.assume_existing:
            self._check_references_of_failed()
        self._writer.flush()

    def apply_removals(self) -> None:
        self._removals.apply()

    def check_changed_types(self) -> None:
        self._updater.check_changed_types()

    def complete_outcome(self) -> None:
        outcome, stated = self._outcome, self._merger.repeats.stated
        outcome.used |= self._idempotency.used
        outcome.referred_to |= self._idempotency.referred_to
        outcome.with_sync_date |= stated("last_sync_date")
        outcome.with_sync_action |= stated("sync_action")

    def _pass_unchanged(self, count: int) -> None:
        """So many skipped commands lie behind. Two commands with one of those between them are not neighbours."""
        if count > self._unchanged_passed:
            self._unchanged_passed, self._updater.previous[ASSET] = count, 0

    def _chunk(self, commands: list[Command]) -> Iterator[Command]:
        """Yields the commands, between loading what they need and writing what they changed."""
        for part in self._workspace.store.fitting(commands, self._look_ahead, len(commands)):
            self._resolver.unstable = []
            yield from part
            self._resolver.unstable = self._resolver.trace = None
            self._idempotency.compact()
            self._writer.flush()
            self._merger.flush()
            if self._issuer is not None:
                self._issuer.flush()

    def _look_ahead(self, commands: list[Command]) -> list[Command]:
        used = len(self._resolver.used)
        try:
            look_ahead(self._resolver, commands)
            self._merger.look_ahead(mappings=MappingCommand in map(type, commands))
        except TooLarge:
            self._resolver.forget_used(used)
            self._writer.flush()
            self._resolver.cache.trim(always=True)
            self._merger.flush()
            raise
        return commands

    def _waiting_chunk(self, commands: list[Command]) -> Iterator[Command]:
        self._on_stage("commands that waited")
        return self._chunk(commands)

    def _attempt(self, command: Command) -> Iterable[Key]:
        """Apply or fail a command, or raise `Pending`. Returns the keys that waiting commands can now find or take."""
        resolver, used = self._resolver, len(self._resolver.used)
        try:
            keys = (
                self._apply_resource(command) if isinstance(command, ResourceCommand) else self._mappings.apply(command)
            )
        except Fault as fault:
            resolver.forget_used(used)
            resolver.unstable = []
            if isinstance(fault, Pending):
                raise
            self._fail(command, fault)
            return ()
        if resolver.unstable:
            self._idempotency.note_unstable(command.number)
        if self._order is not None and isinstance(command, MappingCommand):
            self._order.note_mapping(command)
        return keys

    def _apply_resource(self, command: ResourceCommand) -> Iterable[Key]:
        """It either raises a `Fault` and has changed nothing, or is applied whole."""
        kind, subject, subjects, merger = command.kind, command.subject, self._subjects, self._merger
        parent = legs = None
        trace = self._resolver.trace = []
        if command.container is not None:
            parent = self._resolver.container(kind, command.container, "")
        if kind == COMPLEX_RELATION:
            (found, legs), scope = self._legs.resolve(command), None
        elif subject.pair is None and subject.id is None:
            found, scope = subjects.by_name(command, parent)
        else:
            found, scope = subjects.by_key(command, parent)
        name, container = command.name or subject.name or "", parent.pk if parent else scope or 0

        if found is None:
            if self._awaits_renames and not (subject.pair or subject.id) and 0 < container < self._workspace.first_pk:
                raise Pending("conflict", "another file may yet give this name to a resource that exists")
            resource, before = subjects.create(command, parent, scope), None
        else:
            if subject.pair is not None:
                self._mappings.make_room(subject.pair, found)
            if found.pk in merger.needs_preparing:
                merger.prepare(found, command, name)
                command, parent = subjects.with_name_and_place(command, parent, scope)
            resource, before = found, self._updater.update(found, command, parent)
        pk = resource.pk
        if legs is not None:
            self._legs.apply(resource, command, legs)
        elif command.packed_links:
            self._relations.defer(resource, command)
        if subject.pair is not None:
            self._mappings.link(subject.pair, resource)

        if is_unstable(kind, subject):
            self._idempotency.resolve_again(command, pk)
        if merger.claims is not None:
            merger.claims.record(resource, before, command, name, container, legs)
        if self._order is not None:
            is_new = found is None and pk not in self._outcome.assumed_subjects
            self._order.note_resource(command, resource, legs, is_new=is_new)
        merger.repeats.note(pk, command.keys, command.number)
        if merger.repeats.across_files:
            merger.repeats.across_files.note(pk, parent.pk if parent else 0, command)
        if self._issuer is not None and kind == ASSET:
            self._issuer.note(command, resource, before, trace)
        self._updater.previous[kind] = pk
        self._outcome.listed[kind].add(pk)
        dependencies = self._problems.dependencies
        if dependencies is not None and pk >= self._workspace.first_pk and (command.type or kind == COMMUNITY):
            dependencies.gives(command.number, pk)
        return (*keys_of(kind, subject, 0), key_for_name(kind, command.name or "", 0)) if kind == COMMUNITY else ()

    def _fail(self, command: Command, fault: Fault) -> None:
        is_late = command.number in self._mappings.half_moved
        (self._problems.fail_late if is_late else self._problems.fail)(command.number, fault)
        self._set_aside(command, would_create=not (isinstance(fault, Missing) and fault.is_subject))

    def _set_aside(self, command: Command, *, is_new: bool = True, would_create: bool = True) -> None:
        """Keep a failed command, to blame its dependents on it and to check its other references."""
        if command.action != "REMOVE":
            if would_create:
                self._problems.failures.unapplied.append(command)
            if is_new:
                self._newly_failed.append(command)

    def _check_references_of_failed(self) -> None:
        """A command may have more than one mistake, and one run is to report them all."""
        resolver = self._resolver
        for commands in self._newly_failed.chunks():
            used = len(resolver.used)
            references = [(command.number, *reference) for command in commands for reference in _references(command)]
            resolver.prefetch_all((kind, ref) for _, kind, ref, _ in references)
            for number, kind, ref, path in references:
                try:
                    resolver.require(kind, ref, path)
                except Fault as fault:
                    if isinstance(fault, Missing):
                        self._problems.fail(number, fault)
            resolver.forget_used(used)
            self._writer.flush()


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
