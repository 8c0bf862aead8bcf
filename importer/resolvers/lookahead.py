"""Loading what a chunk of commands will ask for, in a few queries instead of one for each command."""

from collections import defaultdict
from collections.abc import Sequence

from importer.commands.command import Command, MappingCommand, ResourceCommand
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMPLEX_RELATION, CONTAINER_KIND
from importer.report.problem import Fault
from importer.resolvers.resources import Resolver


def look_ahead(resolver: Resolver, commands: Sequence[Command]) -> None:
    refs: defaultdict[int | None, list[Ref]] = defaultdict(list)
    keyed: list[ResourceCommand] = []
    mappings: list[MappingCommand] = []
    last_container, used = None, len(resolver.used)
    for command in commands:
        if isinstance(command, MappingCommand):
            mappings.append(command)
            for target in (command.found_by, command.target):
                if target:
                    refs[target.kind].append(target.ref)
            continue
        subject, kind = command.subject, command.kind
        refs[kind].append(subject)
        if subject.pair or subject.id:
            keyed.append(command)
        if command.container is not None and (command.container, kind) != last_container:
            last_container = (command.container, kind)
            refs[CONTAINER_KIND[kind]].append(command.container)
        elif kind == COMPLEX_RELATION:
            refs[ASSET] += [ref for link in command.links for ref in link.targets if ref]
    for some_kind, of_kind in refs.items():
        resolver.prefetch(some_kind, of_kind)
    with resolver.without_stand_ins():
        _load_names(resolver, keyed)
    _load_mappings(resolver, mappings)
    resolver.forget_used(used)


def _load_names(resolver: Resolver, commands: list[ResourceCommand]) -> None:
    """The names that commands by id or pair will take, and the mappings of resources that they may adopt."""
    cache = resolver.cache
    wanted, adoptable, unmapped = [], [], []
    for command in commands:
        subject, kind = command.subject, command.kind
        mapping = cache.by_pair[subject.pair] if subject.pair else None
        found = cache.by_pk[mapping.resource] if mapping and mapping.resource else None
        is_new_pair = subject.pair and not found
        if not found and (subject.id or subject.name or subject.legs):
            found = resolver.peek(kind, subject)
            if found and is_new_pair:
                unmapped.append(found.pk)
        name = command.name or (found.name if found else subject.name)
        container = command.container or (None if found else subject.container)
        try:
            scope = found.scope if found and not container else resolver.scope(kind, container, "")
        except Fault:
            continue
        if name and scope is not None and not (found and found.name == name and found.scope == scope):
            wanted.append((name, scope))
            if is_new_pair:
                adoptable.append((name, scope))
    cache.by_name.load(wanted)
    cache.mappings_of.load([*unmapped, *(namesake.pk for key in adoptable if (namesake := cache.by_name[key]))])


def _load_mappings(resolver: Resolver, commands: list[MappingCommand]) -> None:
    cache = resolver.cache
    cache.mapping_by_id.load(command.id for command in commands if command.id)
    cache.by_pair.load((c.entity, c.system) for c in commands if c.entity and c.system)
    targets = [[resolver.peek(t.kind, t.ref) for t in (c.found_by, c.target) if t] for c in commands]
    cache.mappings_of.load(resource.pk for resources in targets for resource in resources if resource)
    new_pairs, current_targets = [], []
    for command, resources in zip(commands, targets, strict=True):
        candidates = [
            cache.mapping_by_id[command.id] if command.id else None,
            cache.by_pair[command.entity, command.system] if command.entity and command.system else None,
            *(mapping for resource in resources if resource for mapping in cache.mappings_of[resource.pk]),
        ]
        keys = [(command.entity, command.system), *((m.entity, m.system) for m in candidates if m)]
        new_pairs += [(command.new_entity or entity, command.new_system or system) for entity, system in keys]
        current_targets += [mapping.resource for mapping in candidates if mapping and mapping.resource]
    cache.by_pair.load((entity, system) for entity, system in new_pairs if entity and system)
    cache.mappings_of.load(current_targets)
