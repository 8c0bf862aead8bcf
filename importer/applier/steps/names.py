"""Renames and moves. A resource whose new name is taken lets go of its old one and waits, so names can swap."""

from importer.applier.merging.merger import Merger
from importer.applier.problems.collector import Problems
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.workspace import Workspace
from importer.kinds import COMMUNITY
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.resolvers.cache import NameKey
from importer.resolvers.faults import Pending
from importer.resolvers.resources import Resolver
from importer.store.rows import Resource


class Names:
    def __init__(self, workspace: Workspace, problems: Problems, merger: Merger, idempotency: IdempotencyCheck) -> None:
        self._resolver, self._writer, self._by_name = (
            workspace.resolver,
            workspace.writer,
            workspace.resolver.cache.by_name,
        )
        self._problems, self._merger, self._idempotency = problems, merger, idempotency
        self._queues: dict[NameKey, dict[int, tuple[int, str]]] = {}
        """For each name that is waited for: the resources that wait, each with its command and field."""

    def refuse_cycle(self, community: Resource, parent: Resource) -> None:
        ancestor = parent
        while ancestor is not community:
            if not ancestor.parent:
                return
            ancestor = self._resolver.get(ancestor.parent)
        message = f"community {quote(community.name)} would be its own ancestor, under {quote(parent.name)}"
        raise Pending("conflict", message, "/parent")

    def place(self, resource: Resource, name: str, parent: int, number: int, path: str) -> None:
        scope = 0 if resource.kind == COMMUNITY else parent or resource.scope
        resource.parent = parent
        if (name, scope) == (resource.name, resource.scope):
            return
        self._idempotency.before_rename(resource, number, path)
        if dependencies := self._problems.dependencies:
            dependencies.gives(number, dependencies.freed_name(resource.name, resource.scope))
            dependencies.needs(number, dependencies.freed_name(name, scope))
        self._release(resource)
        resource.name, resource.scope = name, scope
        if not name:  # a stand-in that is known only by its id
            return
        if self._by_name[name, scope] is None:
            self._writer.occupy_name(resource)
        else:
            self._queues.setdefault((name, scope), {})[resource.pk] = (number, path)

    def _release(self, resource: Resource) -> None:
        key = (resource.name, resource.scope)
        queue = self._queues.get(key, {})
        if resource.name_key is None:
            queue.pop(resource.pk, None)
        else:
            self._writer.vacate_name(resource)
            if queue:
                next_in_line = self._resolver.get(next(iter(queue)))
                del queue[next_in_line.pk]
                self._writer.occupy_name(next_in_line)
                self._writer.changed(next_in_line)
        if not queue:
            self._queues.pop(key, None)

    def settle(self) -> None:
        """Fail the renames whose name never came free, unless the merge policy moves its owner out of the way."""
        self._by_name.load(self._queues)
        for key, queue in list(self._queues.items()):
            namesake = self._by_name[key]
            assert namesake is not None
            number, path = next(iter(queue.values()))
            if self._merger.displace(
                namesake.pk, namesake.kind, name_taken(self._resolver, namesake, path).problem(number)
            ):
                self._release(namesake)
            elif temporary := self._merger.temporary_name(namesake):
                self.place(namesake, temporary, namesake.parent, number, path)
            for number, path in queue.values():
                self._problems.fail_late(number, name_taken(self._resolver, namesake, path))


def name_taken(resolver: Resolver, namesake: Resource, path: str) -> Fault:
    owner = resolver.describe(namesake)
    return Pending("conflict", f"this name is taken by {owner}; rename that, or remove it in an earlier file", path)
