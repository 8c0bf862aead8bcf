"""A Mapping command's identifier to exactly one mapping."""

from importer.commands.command import MappingCommand, MappingTarget
from importer.commands.reference import describe_pair
from importer.report.problem import Fault
from importer.report.wording import listing
from importer.resolvers.faults import Pending
from importer.resolvers.resources import Resolver
from importer.store.rows import Mapping, Resource


def target_of(resolver: Resolver, target: MappingTarget | None) -> Resource | None:
    return resolver.require(target.kind, target.ref, target.path) if target else None


def find_mapping(resolver: Resolver, command: MappingCommand) -> Mapping | None:
    mapping = by_identifier(resolver, command) or _by_new_key(resolver, command)
    found_by, target = target_of(resolver, command.found_by), target_of(resolver, command.target)
    if mapping and found_by and mapping.resource not in (None, found_by.pk, target and target.pk):
        current = resolver.describe(resolver.get(mapping.resource or 0))
        message = f"{describe_mapping(mapping)} maps {current}; to re-point it, identify it without a target"
        raise Pending("conflict", message, "/identifier")
    return mapping


def by_identifier(resolver: Resolver, command: MappingCommand) -> Mapping | None:
    cache = resolver.cache
    by_id = cache.mapping_by_id[command.id] if command.id else None
    by_pair = cache.by_pair[command.entity, command.system] if command.entity and command.system else None
    if by_id and by_pair and by_id is not by_pair:
        message = f"this identifier means two mappings: its id is that of {describe_mapping(by_id)}"
        raise Fault("conflict", message, "/identifier")
    if by_id or command.entity or not command.found_by:
        return by_id or by_pair
    return _by_target(resolver, command.found_by, command.system, command.new_system)


def _by_new_key(resolver: Resolver, command: MappingCommand) -> Mapping | None:
    """What a command that changes its own key finds when it is run again."""
    system, entity = command.new_system or command.system, command.new_entity or command.entity
    if system and entity:
        return resolver.cache.by_pair[entity, system]
    target = command.target or command.found_by
    found = _by_target(resolver, target, system, None) if target and not command.id else None
    return found if found and entity in (None, found.entity) else None


def _by_target(resolver: Resolver, target: MappingTarget, system: str | None, new_system: str | None) -> Mapping | None:
    resource = resolver.require(target.kind, target.ref, target.path)
    found = [mapping for mapping in resolver.cache.mappings_of[resource.pk] if system in (None, mapping.system)]
    if len(found) > 1:
        found = [mapping for mapping in found if mapping.system == new_system] or found
    if len(found) > 1:
        mappings = listing(sorted(map(describe_mapping, found)))
        message = f'{resolver.describe(resource)} is mapped as {mappings}; add "externalSystemId" to the identifier'
        raise Fault("ambiguous", message, "/identifier")
    return found[0] if found else None


def in_system(resolver: Resolver, resource: int, system: str) -> Mapping | None:
    """A system maps a resource at most once."""
    for mapping in resolver.cache.mappings_of[resource]:
        if mapping.system == system:
            return mapping
    return None


def describe_mapping(mapping: Mapping) -> str:
    return describe_pair((mapping.entity, mapping.system))
