"""Creating and updating communities, domains, assets and complex relations."""

from msgspec.structs import replace

from importer.applier.context import Context
from importer.applier.merging.merger import Merger
from importer.applier.steps.complex_relations import Legs
from importer.applier.steps.idempotency import Repeatability
from importer.applier.steps.mappings import Mappings
from importer.applier.steps.names import Names
from importer.applier.steps.relations import Relations
from importer.applier.steps.updates import Updater
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, CONTAINER_KIND, noun
from importer.model import facts
from importer.report.problem import Fault
from importer.report.wording import article, listing, quote
from importer.resolvers.faults import Missing
from importer.resolvers.resources import is_loose
from importer.store.rows import Resource

_NO_LEGS: dict[int, set[int]] = {}


class Resources:
    """A command either raises a `Fault` and has changed nothing, or is applied whole."""

    def __init__(
        self, context: Context, merger: Merger, repeatability: Repeatability, mappings: Mappings, relations: Relations
    ) -> None:
        self._context, self._resolver = context, context.resolver
        self._merger, self._repeatability = merger, repeatability
        self._mappings, self._relations = mappings, relations
        self._default_status = context.model.default_status
        self.names = Names(context, merger, repeatability)
        self.legs = Legs(context, merger, repeatability)
        self._updater = Updater(context, merger, self.names)

    def apply(self, command: ResourceCommand) -> None:
        context, kind, subject = self._context, command.kind, command.subject
        parent = legs = None
        if command.container is not None:
            parent = self._resolver.container(kind, command.container, "")
        if kind == COMPLEX_RELATION:
            found, legs = self.legs.resolve(command)
            scope = None
        elif subject.pair is None and subject.id is None:
            found, scope = self._by_name(command, parent)
        else:
            found, scope = self._by_key(command, parent)
        name, home = command.name or subject.name or "", parent.pk if parent else scope or 0

        if found is None:
            resource, before = self._create(command, parent, scope), None
        else:
            if subject.pair is not None:
                self._mappings.make_room(subject.pair, found)
            if found.pk in self._merger.needs_preparing:
                self._merger.prepare(found, command, name)
                command, parent = self._with_name_and_place(command, parent, scope)
            resource, before = found, self._updater.update(found, command, parent)
        pk = resource.pk
        stated_legs = _NO_LEGS if legs is None else self.legs.apply(resource, command, legs)
        if legs is None and command.packed_links:
            self._relations.defer(resource, command)
        if subject.pair is not None:
            self._mappings.link(subject.pair, resource)
        if (subject.container is None or subject.pair or subject.id) and is_loose(kind, subject):
            self._repeatability.resolve_again(command, pk)

        self._merger.record(resource, before, command, name, home, stated_legs)
        context.repeats.note(pk, command.keys, command.number)
        self._updater.previous[kind] = pk
        context.outcome.listed[kind].add(pk)
        if context.dependencies is not None and pk >= context.first_pk and (command.type or kind == COMMUNITY):
            context.dependencies.gives(command.number, pk)

    def _with_name_and_place(
        self, command: ResourceCommand, parent: Resource | None, scope: int | None
    ) -> tuple[ResourceCommand, Resource | None]:
        """Through an alias, a name may find what has another. The merge policy then decides which one stays."""
        if command.subject.pair or command.subject.id:
            return command, parent
        return replace(command, name=command.subject.name), parent or (self._resolver.get(scope) if scope else None)

    def _by_name(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        kind, name = command.kind, command.subject.name
        assert name is not None
        if command.name is not None and command.name != name:
            raise _self_change(kind, "renamed", "/name")
        scope = self._resolver.scope(kind, command.subject.container, "/identifier")
        found = self._resolver.named(kind, name, scope, "/identifier")
        if parent is not None and kind != COMMUNITY:
            if (scope or (found and found.scope)) not in (None, parent.pk):
                raise _self_change(kind, "moved", f"/{CONTAINER_FIELD[kind]}")
            scope = parent.pk
        return found, scope

    def _by_key(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        """By id or pair. A new pair adopts the resource that has its name."""
        kind, subject = command.kind, command.subject
        trail = len(self._resolver.trail)
        found = self._resolver.find(kind, subject, "/identifier")
        if found is not None and subject.name:
            home = subject.container and self._resolver.peek(CONTAINER_KIND[kind], subject.container)
            if subject.pair or subject.id == found.uuid:  # it no longer depends on its name
                self._resolver.retrace(trail)
            return found, home.pk if home else None
        if found is not None:
            return found, None
        if subject.pair is not None and self._context.outcome.superseded:
            self._mappings.refuse_superseded(subject.pair)
        scope = (
            parent.pk if parent and kind != COMMUNITY else self._resolver.scope(kind, subject.container, "/identifier")
        )
        name = command.name or subject.name
        if not name or scope is None:
            return None, scope
        holder = self._context.cache.by_name[name, scope]
        if subject.id is None:
            return self._resolver.aliased(name, scope) or holder, scope
        if holder is not None:
            raise self.names.taken(holder, "/name")
        return None, scope

    def _create(self, command: ResourceCommand, parent: Resource | None, scope: int | None) -> Resource:
        kind, subject = command.kind, command.subject
        name = command.name or subject.name or ""
        is_complete = (
            command.type
            if kind == COMPLEX_RELATION
            else name and scope is not None and (command.type or kind == COMMUNITY)
        )
        if not is_complete or command.action == "UPDATE":
            if self._resolver.assume is None:
                raise self._not_creatable(command, name, scope)
            resource = self._resolver.assume(kind, subject, scope)
            self._context.outcome.assumed_subjects.add(resource.pk)
            self._updater.update(resource, command, parent)
            return resource
        store, cache = self._context.store, self._context.cache
        pk = next(store.pks)
        stated = command.facts
        resource = Resource(
            pk,
            subject.id or store.new_uuid(pk),
            kind,
            parent.pk if parent else scope or 0,
            scope or 0,
            name,
            None,
            (command.display_name or name) if kind == ASSET else "",
            command.type,
            (command.status or self._default_status) if kind == ASSET else 0,
            facts.encode(facts.decode(stated)) if "[]" in stated else stated,
            store.job,
        )
        cache.add(resource)
        if name:
            cache.give_name(resource)
        if subject.id:
            cache.by_id[subject.id] = resource
        elif not subject.pair:
            self._resolver.trail.append(pk)
        return resource

    def _not_creatable(self, command: ResourceCommand, name: str, scope: int | None) -> Missing:
        kind = command.kind
        if command.action == "UPDATE":
            advice = "UPDATE never creates"
        elif kind == COMPLEX_RELATION:
            advice = 'to create it, give "complexRelationType"'
        else:
            needs = {
                "name": name,
                CONTAINER_FIELD[kind]: scope is not None,
                "type": command.type or kind == COMMUNITY,
            }
            advice = f"to create it, give {listing(quote(field) for field, given in needs.items() if not given)}"
        missing = self._resolver.missing(kind, command.subject, "/identifier", advice)
        missing.is_subject = True
        return missing

    def stand_in(self, kind: int | None, ref: Ref, scope: int | None) -> Resource:
        """A resource of no known type for one that is taken as given."""
        context = self._context
        pk = next(context.store.pks)
        uuid, name = ref.id or context.store.new_uuid(pk), ref.name or ""
        # With no known container, it gets a scope of its own.
        resource = Resource(
            pk,
            uuid,
            ASSET if kind is None else kind,
            scope or 0,
            0 if kind == COMMUNITY else scope or -pk,
            name,
            None,
            "",
            0,
            0,
            facts.EMPTY,
            0,
        )
        context.cache.add(resource)
        context.cache.by_id[uuid] = resource
        if name:
            context.cache.give_name(resource)
        if ref.pair:
            self._mappings.link(ref.pair, resource)
        context.outcome.assumed[pk] = (kind, ref)
        return resource


def _self_change(kind: int, verb: str, path: str) -> Fault:
    message = (
        f"{article(noun(kind))} that is identified by its name cannot be {verb}; identify it by id or external pair"
    )
    return Fault("conflict", message, path)
