"""The legs of complex relations."""

from importer.applier.context import Context
from importer.applier.merging.merger import Merger
from importer.applier.steps.idempotency import Repeatability
from importer.applier.type_fit import leg_faults
from importer.commands.command import ResourceCommand
from importer.kinds import COMPLEX_RELATION
from importer.model import facts
from importer.report.problem import Fault
from importer.resolvers.resources import Legs as LegSets
from importer.spool import Spool
from importer.store.rows import Resource


class Legs:
    def __init__(self, context: Context, merger: Merger, repeatability: Repeatability) -> None:
        self._context, self._merger, self._repeatability = context, merger, repeatability
        self._to_check: Spool[tuple[int, int]] = Spool(tuple[int, int])

    def resolve(self, command: ResourceCommand) -> tuple[Resource | None, tuple[LegSets, LegSets]]:
        """The subject, the legs that its identifier lists, and those that the body lists."""
        resolver, subject = self._context.resolver, command.subject
        identifying = resolver.legs(subject.legs, "/relations" if command.exact_legs else "/identifier/relations")
        listed = resolver.legs(command.links, "/relations")
        if command.exact_legs:
            return resolver.by_legs(identifying, "/relations", exactly=True), (identifying, listed)
        return resolver.find(COMPLEX_RELATION, subject, "/identifier"), (identifying, listed)

    def apply(self, resource: Resource, command: ResourceCommand, legs: tuple[LegSets, LegSets]) -> LegSets:
        """Returns all the legs that the command states."""
        context = self._context
        identifying, listed = legs
        stated = {leg: identifying.get(leg, set()) | listed.get(leg, set()) for leg in identifying | listed}
        stored = facts.decode(resource.facts)
        for leg, assets in stated.items():
            key = f"{facts.LEG}{leg}"
            adds = not ((leg in listed or command.exact_legs) and self._merger.replaces_legs)
            stored[key] = self._merger.merged(resource, key, stored.get(key, []), [*map(str, assets)], adds=adds)
            context.repeats.stated(key).add(resource.pk)
            self._repeatability.referred_to.update(assets)
        before, resource.facts = resource.facts, facts.encode(stored)
        if resource.facts != before:
            context.cache.changed(resource)
            context.cache.legs_changed(resource)
        if resource.facts != before or (resource.pk >= context.first_pk and resource.pk not in context.repeats.seen):
            self._to_check.append((command.number, resource.pk))
        return stated

    def check(self) -> None:
        """At the file's end, since repeats pool their legs and an asset's type may still change."""
        context, cache = self._context, self._context.cache
        for chunk in self._to_check.chunks():
            cache.by_pk.load(pk for _, pk in chunk)
            cache.by_pk.load(asset for _, pk in chunk for asset in facts.assets_in(context.resolver.get(pk).facts))
            for number, pk in chunk:
                resource = context.resolver.get(pk)
                assets = {asset: context.resolver.get(asset) for asset in facts.assets_in(resource.facts)}
                for message in leg_faults(context.model, resource, assets):
                    context.fail_late(number, Fault("bad-value", message, "/relations", cause=f"{pk} {message}"))
            cache.flush()
