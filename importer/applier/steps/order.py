"""Collibra's rules on the order of a file's commands, which only a strict job checks."""

from array import array

from importer.applier.problems.collector import Problems
from importer.applier.workspace import Workspace
from importer.commands.command import MappingCommand, ResourceCommand
from importer.kinds import COMMUNITY, CONTAINER_FIELD
from importer.report.problem import portability
from importer.resolvers.resources import Legs
from importer.store.rows import Resource


class OrderCheck:
    def __init__(self, workspace: Workspace, problems: Problems) -> None:
        self._first_pk, self._resolver, self._problems = workspace.first_pk, workspace.resolver, problems
        self._creators = array("I")
        """By `pk` from the file's first, the command that created the resource."""
        self._forward: dict[tuple[int, int, int], int] = {}
        """The relations that so far only a command before their other end has stated, each with that command."""

    def note_resource(self, command: ResourceCommand, resource: Resource, legs: Legs | None, *, is_new: bool) -> None:
        number, kind = command.number, command.kind
        if is_new and resource.pk >= self._first_pk:
            index = resource.pk - self._first_pk
            self._creators.extend([0] * (index + 1 - len(self._creators)))
            self._creators[index] = number
        self.needs(number, resource.pk, "/identifier")
        if kind == COMMUNITY:
            if command.container and self._creator(resource.parent, number):
                message = "this file creates the parent too; Collibra needs it to come from an earlier request"
                self._problems.warn(portability("new parent", message, number, "/parent"))
        elif command.container or command.subject.container:
            path = f"{'' if command.container else '/identifier'}/{CONTAINER_FIELD[kind]}"
            self.needs(number, resource.parent, path)
        for assets in (legs or {}).values():
            for asset in assets:
                self.needs(number, asset, "/relations" if command.packed_links else "/identifier")

    def note_mapping(self, command: MappingCommand) -> None:
        for target in filter(None, (command.found_by, command.target)):
            if resource := self._resolver.peek(target.kind, target.ref):
                self.needs(command.number, resource.pk, target.path)

    def note_relation(self, number: int, relation: tuple[int, int, int], other_end: int) -> None:
        """A relation that both its ends state has no right order. Collibra's own tutorial imports one, so it passes."""
        if self._creator(other_end, number) > number:
            self._forward.setdefault(relation, number)
        else:
            self._forward.pop(relation, None)

    def end_relations(self) -> None:
        for number in self._forward.values():
            self._warn(number, "/relations")
        self._forward.clear()

    def needs(self, number: int, pk: int, path: str) -> None:
        if self._creator(pk, number) > number:
            self._warn(number, path)

    def _warn(self, number: int, path: str) -> None:
        message = "this needs what a later command creates; Collibra needs that command to come first"
        self._problems.warn(portability("order", message, number, path))

    def _creator(self, pk: int, asking: int) -> int:
        """0 unless it is in the same file as the command that is `asking`: a folder's files have no order."""
        index, file_of = pk - self._first_pk, self._problems.failures.file_of
        creator = self._creators[index] if 0 <= index < len(self._creators) else 0
        return creator if file_of is None or file_of(creator) == file_of(asking) else 0
