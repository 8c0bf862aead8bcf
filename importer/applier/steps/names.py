"""Renames and moves. A resource whose new name is taken lets go of its old one and waits, so names can swap."""

from importer.applier.context import Context
from importer.applier.merging.merger import Merger
from importer.applier.problems.dependencies import Dependencies
from importer.applier.steps.idempotency import Repeatability
from importer.kinds import COMMUNITY
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.resolvers.cache import NameKey
from importer.resolvers.faults import Pending
from importer.store.rows import Resource


class Names:
    def __init__(self, context: Context, merger: Merger, repeatability: Repeatability) -> None:
        self._context, self._merger, self._repeatability = context, merger, repeatability
        self._cache = context.cache
        self._queues: dict[NameKey, dict[int, tuple[int, str]]] = {}
        """For each name that is waited for: the resources that wait, each with its command and field."""

    def refuse_cycle(self, community: Resource, parent: Resource) -> None:
        ancestor = parent
        while ancestor is not community:
            if not ancestor.parent:
                return
            ancestor = self._context.resolver.get(ancestor.parent)
        message = f"community {quote(community.name)} would be its own ancestor, under {quote(parent.name)}"
        raise Pending("conflict", message, "/parent")

    def place(self, resource: Resource, name: str, parent: int, number: int, path: str) -> None:
        scope = 0 if resource.kind == COMMUNITY else parent or resource.scope
        resource.parent = parent
        if (name, scope) == (resource.name, resource.scope):
            return
        self._repeatability.before_rename(resource, number, path)
        if dependencies := self._context.dependencies:
            dependencies.gives(number, Dependencies.vacancy(resource.name, resource.scope))
            dependencies.needs(number, Dependencies.vacancy(name, scope))
        self._release(resource)
        resource.name, resource.scope = name, scope
        if not name:  # a stand-in that is known only by its id
            return
        if self._cache.by_name[name, scope] is None:
            self._cache.give_name(resource)
        else:
            self._queues.setdefault((name, scope), {})[resource.pk] = (number, path)

    def _release(self, resource: Resource) -> None:
        key = (resource.name, resource.scope)
        queue = self._queues.get(key, {})
        if resource.name_key is None:
            queue.pop(resource.pk, None)
        else:
            self._cache.take_name(resource)
            if queue:
                heir = self._context.resolver.get(next(iter(queue)))
                del queue[heir.pk]
                self._cache.give_name(heir)
                self._cache.changed(heir)
        if not queue:
            self._queues.pop(key, None)

    def settle(self) -> None:
        """Fail the renames whose name never came free."""
        context = self._context
        self._cache.by_name.load(self._queues)
        for key, queue in list(self._queues.items()):
            holder = self._cache.by_name[key]
            assert holder is not None
            number, path = next(iter(queue.values()))
            if context.displace(holder.pk, holder.kind, self.taken(holder, path).problem(number)):
                self._release(holder)
            elif parked := self._merger.park(holder):
                self.place(holder, parked, holder.parent, number, path)
            for number, path in queue.values():
                context.fail_late(number, self.taken(holder, path))

    def taken(self, holder: Resource, path: str) -> Fault:
        owner = self._context.resolver.describe(holder)
        return Pending("conflict", f"this name is taken by {owner}; rename that, or remove it in an earlier file", path)
