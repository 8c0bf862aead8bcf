"""Finding the resource that a command is about, or creating it."""

from msgspec.structs import replace

from importer.applier.outcome import Outcome
from importer.applier.steps.mappings import MappingApplier
from importer.applier.steps.names import name_taken
from importer.applier.steps.updates import Updater
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, CONTAINER_KIND, noun
from importer.model import facts
from importer.report.problem import Fault
from importer.report.wording import article
from importer.resolvers.faults import Missing
from importer.store.rows import Resource


class Subjects:
    """`parent` is the container in a command's body. A `scope` is where its name belongs, if the command tells."""

    def __init__(self, workspace: Workspace, outcome: Outcome, mappings: MappingApplier, updater: Updater) -> None:
        self._store, self._resolver, self._writer = workspace.store, workspace.resolver, workspace.writer
        self._outcome, self._mappings, self._updater = outcome, mappings, updater
        self._default_status = workspace.model.default_status

    def with_name_and_place(
        self, command: ResourceCommand, parent: Resource | None, scope: int | None
    ) -> tuple[ResourceCommand, Resource | None]:
        """A resource found through an alias has another name or place. State ours, for the merge policy to weigh."""
        if command.subject.pair or command.subject.id:
            return command, parent
        return replace(command, name=command.subject.name), parent or (self._resolver.get(scope) if scope else None)

    def by_name(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        kind, name = command.kind, command.subject.name
        assert name is not None
        if command.name is not None and command.name != name:
            raise _needs_a_key(kind, "renamed", "/name")
        scope = self._resolver.scope(kind, command.subject.container, "/identifier")
        found = self._resolver.named(kind, name, scope, "/identifier")
        if parent is not None and kind != COMMUNITY:
            if (scope or (found and found.scope)) not in (None, parent.pk):
                raise _needs_a_key(kind, "moved", f"/{CONTAINER_FIELD[kind]}")
            scope = parent.pk
        return found, scope

    def by_key(self, command: ResourceCommand, parent: Resource | None) -> tuple[Resource | None, int | None]:
        """By id or pair. A new pair adopts the resource that has its name."""
        kind, subject = command.kind, command.subject
        used = len(self._resolver.used)
        found = self._resolver.find(kind, subject, "/identifier")
        if found is not None and subject.name:
            container = subject.container and self._resolver.peek(CONTAINER_KIND[kind], subject.container)
            if subject.pair or subject.id == found.uuid:  # it no longer depends on its name
                self._resolver.forget_used(used)
            return found, container.pk if container else None
        if found is not None:
            return found, None
        if subject.pair is not None and self._outcome.superseded:
            self._mappings.refuse_superseded(subject.pair)
        in_parent = parent.pk if parent and kind != COMMUNITY else None
        scope = in_parent or self._resolver.scope(kind, subject.container, "/identifier")
        name = command.name or subject.name
        if not name or scope is None:
            return None, scope
        namesake = self._resolver.cache.by_name[name, scope]
        if subject.id is None:
            return self._resolver.aliased(name, scope) or namesake, scope
        if namesake is not None:
            raise name_taken(self._resolver, namesake, "/name")
        return None, scope

    def create(self, command: ResourceCommand, parent: Resource | None, scope: int | None) -> Resource:
        kind, subject = command.kind, command.subject
        name = command.name or subject.name or ""
        has_place = kind == COMPLEX_RELATION or (name and scope is not None)
        is_complete = has_place and (command.type or kind == COMMUNITY)
        if not is_complete or command.action == "UPDATE":
            if self._resolver.make_stand_in is None:
                raise self._not_creatable(command, name, scope)
            resource = self._resolver.make_stand_in(kind, subject, scope)
            self._outcome.assumed_subjects.add(resource.pk)
            self._updater.update(resource, command, parent)
            return resource
        pk = next(self._store.pks)
        resource = Resource(
            pk,
            subject.id or self._store.new_uuid(pk),
            kind,
            parent=parent.pk if parent else scope or 0,
            scope=scope or 0,
            name=name,
            type=command.type,
            facts=facts.as_stored(command.facts),
            created_in=self._store.job,
        )
        if kind == ASSET:
            resource.display_name = command.display_name or name
            resource.status = command.status or self._default_status
        self._writer.add(resource)
        if subject.id:
            self._resolver.cache.by_id[subject.id] = resource
        elif not subject.pair:
            self._resolver.used.append(pk)
        return resource

    def _not_creatable(self, command: ResourceCommand, name: str, scope: int | None) -> Missing:
        kind = command.kind
        lacks: tuple[str, ...] = ()
        if command.action == "UPDATE":
            advice = "UPDATE never creates"
        elif kind == COMPLEX_RELATION:
            advice = 'to create it, give "complexRelationType"'
        else:
            needs = {"name": name, CONTAINER_FIELD[kind]: scope is not None, "type": command.type or kind == COMMUNITY}
            lacks = tuple(field for field, given in needs.items() if not given)
            advice = "to create it, give"  # the report goes on with `lacks`
        missing = self._resolver.missing(kind, command.subject, "/identifier", advice)
        missing.is_subject, missing.lacks = True, lacks
        return missing

    def stand_in(self, kind: int | None, ref: Ref, scope: int | None) -> Resource:
        """A placeholder of no type, for a resource that a validation assumes to exist."""
        pk = next(self._store.pks)
        uuid = ref.id or self._store.new_uuid(pk)
        own_scope = 0 if kind == COMMUNITY else scope or -pk  # with no known container, it clashes with no name
        resource = Resource(pk, uuid, ASSET if kind is None else kind, scope or 0, own_scope, ref.name or "")
        self._writer.add(resource)
        self._resolver.cache.by_id[uuid] = resource
        if ref.pair:
            self._mappings.link(ref.pair, resource)
        self._outcome.assumed[pk] = (kind, ref)
        return resource


def _needs_a_key(kind: int, verb: str, path: str) -> Fault:
    what = article(noun(kind))
    message = f"{what} that is identified by its name cannot be {verb}; identify it by id or external pair"
    return Fault("conflict", message, path)
