"""The legs of complex relations."""

from importer.applier.merging.merger import Merger
from importer.applier.problems.collector import Problems
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.type_fit import leg_faults
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.model import facts
from importer.report.problem import Fault
from importer.resolvers.resources import Legs
from importer.spool import Spool
from importer.store.rows import Resource


class ComplexRelations:
    def __init__(self, workspace: Workspace, problems: Problems, merger: Merger, idempotency: IdempotencyCheck) -> None:
        self._workspace, self._resolver = workspace, workspace.resolver
        self._problems, self._merger, self._idempotency = problems, merger, idempotency
        self._to_check: Spool[tuple[int, int]] = Spool(tuple[int, int])

    def resolve(self, command: ResourceCommand) -> tuple[Resource | None, Legs]:
        """The subject, and the legs that the command states in its identifier and its body."""
        path = "/relations" if command.exact_legs else "/identifier/relations"
        identifying, listed = (
            self._resolver.legs(command.subject.legs, path),
            self._resolver.legs(command.links, "/relations"),
        )
        stated = {leg: identifying.get(leg, set()) | listed.get(leg, set()) for leg in identifying | listed}
        if command.exact_legs:
            return self._resolver.by_legs(identifying, path, exactly=True), stated
        return self._resolver.subject_of(command), stated

    def apply(self, resource: Resource, command: ResourceCommand, stated: Legs) -> None:
        merger, stored = self._merger, facts.decode(resource.facts)
        in_body = {link.type for link in command.links}
        for leg, assets in stated.items():
            key = f"{facts.LEG}{leg}"
            adds = not ((leg in in_body or command.exact_legs) and merger.replaces_legs)
            stored[key] = merger.merged(resource, key, stored.get(key, []), [*map(str, assets)], adds=adds)
            merger.repeats.stated(key).add(resource.pk)
            self._idempotency.referred_to.update(assets)
        before, resource.facts = resource.facts, facts.encode(stored)
        if resource.facts != before:
            self._workspace.writer.legs_changed(resource)
        is_new = resource.pk >= self._workspace.first_pk and resource.pk not in merger.repeats.seen
        if resource.facts != before or is_new:
            self._to_check.append((command.number, resource.pk))

    def check(self) -> None:
        """At the file's end, since repeats pool their legs and an asset's type may still change."""
        resolver, cache = self._resolver, self._resolver.cache
        for chunk in self._to_check.chunks():
            cache.by_pk.load(pk for _, pk in chunk)
            cache.by_pk.load(asset for _, pk in chunk for asset in facts.assets_in(resolver.get(pk).facts))
            for number, pk in chunk:
                resource = resolver.get(pk)
                assets = {asset: resolver.get(asset) for asset in facts.assets_in(resource.facts)}
                for message in leg_faults(self._workspace.model, resource, assets):
                    self._problems.fail_late(number, Fault("bad-value", message, "/relations", cause=f"{pk} {message}"))
            self._workspace.writer.flush()
