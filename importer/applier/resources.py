"""Creating and updating communities, domains, assets and complex relations."""

from importer.applier.complex_relations import Legs
from importer.applier.context import Context
from importer.applier.mappings import Mappings
from importer.applier.names import Names
from importer.applier.options import Statement
from importer.applier.relations import Relations
from importer.applier.updates import Updater
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, noun
from importer.model import facts
from importer.report.problem import Fault
from importer.report.wording import article, listing, quote
from importer.resolvers.faults import Missing
from importer.store.rows import Resource


class Resources:
    """A command either raises a `Fault` and has changed nothing, or is applied whole."""

    def __init__(self, context: Context, mappings: Mappings, relations: Relations) -> None:
        self._context = context
        self._resolver = context.resolver
        self._mappings = mappings
        self._relations = relations
        self._default_status = context.model.default_status
        self.names = Names(context)
        self.legs = Legs(context)
        self._updater = Updater(context, self.names)
        self.statements: list[Statement] = []
        """For the sync's tracker, since the last flush."""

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
        if found is not None and subject.pair is not None:
            self._mappings.make_room(subject.pair, found)

        if found is None:
            resource, before = self._create(command, parent, scope), facts.EMPTY
        else:
            resource, before = found, found.facts
            self._updater.update(resource, command, parent)
        pk = resource.pk
        if legs is not None:
            self.legs.apply(resource, command, legs)
        elif command.packed_links:
            self._relations.defer(resource, command)
        if subject.pair is not None:
            self._mappings.link(subject.pair, resource)

        context.repeats.note(pk, command.keys, command.number)
        self._updater.previous[kind] = pk
        listed = context.ledger.listed[kind]
        if context.options.tracker is not None:
            self.statements.append((resource, command.facts, before, pk not in listed))
        listed.add(pk)
        if context.dependencies is not None and pk >= context.first_pk and (command.type or kind == COMMUNITY):
            context.dependencies.gives(command.number, pk)

    def _by_name(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        kind, name = command.kind, command.subject.name
        assert name is not None
        if command.name is not None and command.name != name:
            raise _self_change(kind, "renamed", "/name")
        scope = self._resolver.scope(kind, command.subject.container, "/identifier")
        found = self._resolver.named(kind, name, scope, "/identifier")
        if parent is not None and kind != COMMUNITY:
            if (found.scope if found else scope) not in (None, parent.pk):
                raise _self_change(kind, "moved", f"/{CONTAINER_FIELD[kind]}")
            scope = parent.pk
        return found, scope

    def _by_key(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        """By id or pair. A new pair adopts the resource that has its name."""
        kind, subject = command.kind, command.subject
        found = self._resolver.find(kind, subject, "/identifier")
        if found is not None:
            return found, None
        if subject.pair is not None and self._context.ledger.superseded:
            self._mappings.refuse_superseded(subject.pair)
        scope = (
            parent.pk if parent and kind != COMMUNITY else self._resolver.scope(kind, subject.container, "/identifier")
        )
        name = command.name or subject.name
        holder = self._context.cache.by_name[name, scope] if name and scope is not None else None
        if holder is not None and subject.id is not None:
            raise self.names.taken(holder, "/name")
        return holder, scope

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
            self._context.ledger.assumed_subjects.add(resource.pk)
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
        context.ledger.assumed[pk] = (kind, ref)
        return resource


def _self_change(kind: int, verb: str, path: str) -> Fault:
    message = (
        f"{article(noun(kind))} that is identified by its name cannot be {verb}; identify it by id or external pair"
    )
    return Fault("conflict", message, path)
