"""Running a file twice must change nothing, so no command may change what another one's identifier finds."""

from collections import defaultdict
from copy import copy

from pyroaring import BitMap64

from importer.applier.problems.collector import Problems
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand
from importer.commands.reference import Ref, describe, describe_pair
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.resolvers.faults import Missing
from importer.resolvers.lookahead import look_ahead
from importer.resolvers.mappings import find_mapping
from importer.spool import Spool
from importer.store.rows import Mapping, Resource

_AGAIN = "so the file would mean something else if it ran again"

_Reference = tuple[int | None, Ref, int]
"""A kind, an identifier, and what it found."""


class IdempotencyCheck:
    """Refuses to rename or move what `Resolver.used` shows in use, and resolves unstable identifiers again."""

    def __init__(self, workspace: Workspace, problems: Problems) -> None:
        self._resolver, self._writer, self._problems = workspace.resolver, workspace.writer, problems
        self.used = BitMap64()
        """The resources that commands found by their present name, and the mappings whose pair they followed."""
        self._renames: Spool[tuple[int, str, int, str, int]] = Spool(tuple[int, str, int, str, int])
        self._moves: Spool[tuple[int, Mapping]] = Spool(tuple[int, Mapping])
        self._subjects: Spool[tuple[Command, int]] = Spool(tuple[Command, int])
        self._mappings: Spool[tuple[Command, int]] = Spool(tuple[Command, int])
        self._references: Spool[tuple[_Reference, list[int]]] = Spool(tuple[_Reference, list[int]])
        self._recent: defaultdict[_Reference, list[int]] = defaultdict(list)
        """The chunk's unstable references, each with the commands that use it."""
        self._has_moved_mapping = False
        self.referred_to = BitMap64()
        """The resources that a relation, a leg or a Mapping command leads to."""

    def compact(self) -> None:
        """Move what the chunk has noted into the compact stores."""
        self.used.update(self._resolver.used)
        self._resolver.used.clear()
        for item in self._recent.items():
            self._references.append(item)
        self._recent.clear()

    def note_unstable(self, number: int) -> None:
        """Called when a command has been applied."""
        while self._resolver.unstable:
            self._recent[self._resolver.unstable.pop()].append(number)

    def before_rename(self, resource: Resource, number: int, path: str) -> None:
        if self._end_use(resource.pk):
            self._renames.append((number, path, resource.pk, resource.name, resource.scope))

    def before_move(self, mapping: Mapping, number: int) -> None:
        self._has_moved_mapping = True
        if self._end_use(mapping.pk):
            self._moves.append((number, copy(mapping)))

    def _end_use(self, pk: int) -> bool:
        """A row is about to change. Returns whether a command relied on it as it stands."""
        self.compact()
        was_used = pk in self.used
        self.used.discard(pk)
        return was_used

    def resolve_again(self, command: Command, subject: int) -> None:
        is_plain_mapping = isinstance(command, MappingCommand) and not command.found_by
        (self._mappings if is_plain_mapping else self._subjects).append((command, subject))

    def check(self) -> None:
        self.compact()
        self._check_renames()
        self._check_moves()
        self._check_references()
        self.check_subjects()

    def check_subjects(self) -> None:
        for spool in (self._subjects, self._mappings) if self._has_moved_mapping else (self._subjects,):
            for chunk in spool.chunks():
                look_ahead(self._resolver, [command for command, _ in chunk])
                for command, subject in chunk:
                    self._check_subject(command, subject)
                self._resolver.forget_used()
                self._writer.flush()

    def _check_renames(self) -> None:
        for chunk in self._renames.chunks():
            self._resolver.cache.by_pk.load(pk for _, _, pk, _, _ in chunk)
            for number, path, pk, name, scope in chunk:
                resource = self._resolver.get(pk)
                if (resource.name, resource.scope) != (name, scope):
                    message = (
                        f"another command finds this by its former name and place, as {quote(name)}, {_AGAIN};"
                        " identify it there by id or external pair, or by its new name"
                    )
                    self._problems.fail_late(number, Fault("conflict", message, path))
            self._writer.flush()

    def _check_moves(self) -> None:
        by_pair = self._resolver.cache.by_pair
        for chunk in self._moves.chunks():
            by_pair.load((old.entity, old.system) for _, old in chunk)
            for number, old in chunk:
                now = by_pair[old.entity, old.system]
                if now is None or now.resource != old.resource:
                    message = (
                        f"another command uses {describe_pair((old.entity, old.system))} before this one changes it,"
                        f" {_AGAIN}; change the mapping first, or in a file of its own"
                    )
                    self._problems.fail_late(number, Fault("conflict", message, "/identifier"))
            self._writer.flush()

    def _check_references(self) -> None:
        """One that now finds nothing is not reported here: the rename or move that caused it is."""
        for chunk in self._references.chunks():
            self._resolver.prefetch_all((kind, ref) for (kind, ref, _), _ in chunk)
            for (kind, ref, pk), numbers in chunk:
                try:
                    found = self._resolver.find(kind, ref, "")
                    effect = found and found.pk != pk and "it finds another"
                except Fault as fault:
                    effect = not isinstance(fault, Missing) and fault.message
                for number in numbers if effect else ():
                    message = f"other commands change what {describe(kind, ref)} means, {_AGAIN}: {effect}"
                    self._problems.fail_late(number, Fault("conflict", message, cause=message))
            self._resolver.forget_used()
            self._writer.flush()

    def _check_subject(self, command: Command, subject: int) -> None:
        try:
            resolver = self._resolver
            found = (
                find_mapping(resolver, command) if isinstance(command, MappingCommand) else resolver.subject_of(command)
            )
            if found is not None and found.pk == subject:
                return
            effect = "it finds another" if found else "it finds nothing"
        except Fault as fault:
            effect = "it finds nothing" if isinstance(fault, Missing) else fault.message
        if not self._problems.has_failed(command.number):
            message = f"other commands change what this one is identified by, {_AGAIN}: {effect}"
            self._problems.fail_late(command.number, Fault("conflict", message, "/identifier"))
