"""What a command does to a resource that exists: absent fields keep their value, and the others are merged."""

from copy import copy
from typing import Any

from pyroaring import BitMap64

from importer.applier.merging.merger import Merger
from importer.applier.problems.collector import Problems
from importer.applier.steps.names import Names
from importer.applier.type_fit import misfits_around
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.commands.resource import CONTAINER, DISPLAY_NAME, NAME, STATUS, TYPE
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, RELATION, RESOURCE_KINDS
from importer.model import facts
from importer.report.problem import Fault, Problem, portability
from importer.store.rows import Relation, Resource


class Updater:
    def __init__(self, workspace: Workspace, problems: Problems, merger: Merger, names: Names) -> None:
        self._workspace, self._problems, self._merger, self._names = workspace, problems, merger, names
        self._seen = merger.repeats.seen
        self.retyped: dict[int, int] = {}
        """The assets whose type changed, each with the command that changed it."""
        self.previous = [0 for _ in RESOURCE_KINDS]
        """By kind, what the last command was about."""

    def update(self, resource: Resource, command: ResourceCommand, parent: Resource | None) -> Resource:
        """Returns a copy of the resource as it was; or the resource itself, if it is as the command says."""
        if (
            command.facts == resource.facts
            and command.type == resource.type
            and command.display_name in (None, resource.display_name)
            and command.status in (0, resource.status)
            and command.name in (None, resource.name)
            and (parent is None or parent.pk == resource.parent)
            and resource.pk not in self._seen
        ):
            return resource
        before = copy(resource)
        if self._update_fields(resource, command, parent) | self._update_facts(resource, command):
            self._workspace.writer.changed(resource)
        self._warn_if_not_adjacent(before, command)
        return before

    def check_changed_types(self) -> None:
        """At the file's end: an asset's relations and legs must fit its new type."""
        store, stale = self._workspace.store, BitMap64()
        for misfit in misfits_around(store, self._workspace.model, BitMap64(self.retyped)):
            numbers = sorted(self.retyped[pk] for pk in misfit.assets if pk in self.retyped)
            fault = Fault("conflict", f"with this type, {misfit.message}", "/type")
            # What a sync stated for the old type is about to be withdrawn, and must not block the new one.
            if misfit.kind == RELATION and self._merger.is_abandoned(misfit.pk, RELATION):
                stale.add(misfit.pk)
            elif not self._merger.displace(misfit.pk, misfit.kind, fault.problem(numbers[0])):
                for number in numbers:
                    if not self._problems.has_failed(number):
                        self._problems.fail_late(number, fault)
        store.delete(Relation, stale)

    def _update_fields(self, resource: Resource, command: ResourceCommand, parent: Resource | None) -> bool:
        number = command.number
        container_field = CONTAINER_FIELD.get(resource.kind, "")
        if resource.kind == COMPLEX_RELATION:
            if resource.type and command.type not in (0, resource.type):
                message = "a complex relation keeps the type that it was created with"
                self._problems.warn(
                    Problem("ignored", message, "warning", command=number, path="/complexRelationType", cause="type")
                )
            return False
        fields: list[tuple[str, str, Any, Any]] = [
            (NAME, "name", resource.name, command.name),
            (CONTAINER, container_field, resource.parent, parent and parent.pk),
            (DISPLAY_NAME, "displayName", resource.display_name, command.display_name),
            (TYPE, "type", resource.type, command.type),
            (STATUS, "status", resource.status, command.status),
        ]
        new = {
            key: given
            for key, field, stored, given in fields
            if given and given != stored and self._replaces(resource, key, stored, given, number, field)
        }
        if parent and CONTAINER in new and resource.kind == COMMUNITY:
            self._names.refuse_cycle(resource, parent)
        if NAME in new or CONTAINER in new:
            path = "/name" if NAME in new else f"/{container_field}"
            self._names.place(resource, new.get(NAME, resource.name), new.get(CONTAINER, resource.parent), number, path)
        if TYPE in new and resource.kind == ASSET:
            self.retyped[resource.pk] = number
            self._workspace.writer.redefined.add(resource.pk)
        resource.display_name = new.get(DISPLAY_NAME, resource.display_name)
        resource.type = new.get(TYPE, resource.type)
        resource.status = new.get(STATUS, resource.status)
        return bool(new)

    def _update_facts(self, resource: Resource, command: ResourceCommand) -> bool:
        if not command.blanks and command.facts in (facts.EMPTY, resource.facts):
            return False
        stored = facts.decode(resource.facts)
        for key, path in command.blanks:
            if key in stored:
                message = "this blank states nothing, while Collibra may erase the stored value; write [] to clear it"
                self._problems.warn(portability("blank", message, command.number, path))
        for key, values in facts.decode(command.facts).items():
            old = stored.get(key, [])
            if key not in facts.SINGLE:
                stored[key] = self._merger.merged(resource, key, old, values, adds=self._merger.adds(key))
            elif values != old and self._replaces(resource, key, "".join(old), "".join(values), command.number, key):
                stored[key] = values
        before, resource.facts = resource.facts, facts.encode(stored)
        return resource.facts != before

    def _replaces(self, resource: Resource, key: str, stored: object, given: object, number: int, field: str) -> bool:
        is_accepted = self._merger.accepts(resource, key, stored, given)
        return is_accepted and self._merger.repeats.prevails(resource.pk, key, number, field)

    def _warn_if_not_adjacent(self, resource: Resource, command: ResourceCommand) -> None:
        if (
            not self._merger.repeats.is_repeat(resource.pk, command.number)
            or self.previous[resource.kind] == resource.pk
        ):
            return
        if command.packed_links or command.facts not in (facts.EMPTY, resource.facts):
            message = (
                "an earlier command is about this resource too; we pool them, while Collibra pools only neighbours"
            )
            self._problems.warn(portability("scattered", message, command.number, "/identifier"))
