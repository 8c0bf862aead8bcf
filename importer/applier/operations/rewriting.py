"""Changing single resources without a command, for the other operations."""

from collections.abc import Iterable

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.applier.type_fit import misfit_legs, misfits_around
from importer.errors import InputError
from importer.kinds import COMMUNITY, COMPLEX_RELATION, noun
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import Values, with_values
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.store import queries, supplements
from importer.store.rows import Relation, Resource, name_key
from importer.store.store import Store


def rewrite(store: Store, model: Model, resource: Resource, values: Values) -> None:
    """Give a resource exactly these values, or raise if its name, container, relations or legs would not fit."""
    new = with_values(resource, values)
    if (new.name, new.scope) != (resource.name, resource.scope):
        require_free_name(store, new)
    if new.parent != resource.parent:
        _require_container(store, new)
    replace_resources(store, [new])
    pks = BitMap64([new.pk])
    for misfit in (*misfits_around(store, model, pks), *misfit_legs(store, model, pks)):
        raise InputError(Problem("conflict", misfit.message))


def require_free_name(store: Store, resource: Resource) -> None:
    if store.find(Resource, "name_key scope", [(name_key(resource.name), resource.scope)]):
        raise InputError(Problem("conflict", f"another {noun(resource.kind)} is called {quote(resource.name)}"))


def _require_container(store: Store, resource: Resource) -> None:
    if not store.find(Resource, "pk", [resource.parent]):
        raise InputError(Problem("not-found", f"the container of {quote(resource.name)} is gone"))
    if resource.kind == COMMUNITY and resource.parent in queries.with_descendants(store, BitMap64([resource.pk])):
        raise InputError(Problem("conflict", f"community {quote(resource.name)} would be its own ancestor"))


def copy_relations(store: Store, relations: Iterable[int], old: int, new: int) -> BitMap64:
    """Give `new` the relations that `old` has, but none between the two. Returns `new`'s, also those that it had."""
    copies = BitMap64()
    for chunk in store.each(Relation, relations):
        wanted = {
            (new if one.source == old else one.source, one.type, new if one.target == old else one.target): one.pk
            for one in chunk
            if new not in (one.source, one.target)
        }
        found = store.find(Relation, "source type target", wanted.keys())
        stored = {(one.source, one.type, one.target): one.pk for one in found}
        rows = [Relation(next(store.pks), *triple) for triple in sorted(wanted.keys() - stored.keys())]
        store.insert(rows)
        stored |= {(row.source, row.type, row.target): row.pk for row in rows}
        supplements.copy_dates(store, {pk: wanted[triple] for triple, pk in stored.items()})
        copies.update(stored.values())
    return copies


def with_leg_asset(holder: Resource, old: int, new: int) -> Resource:
    return replace(holder, facts=facts.from_pairs(swapped_in_legs(facts.pairs(facts.decode(holder.facts)), old, new)))


def swapped_in_legs(values: Values, old: int, new: int) -> Values:
    return {(key, str(new) if key[0] == facts.LEG and value == str(old) else value) for key, value in values}


def replace_resources(store: Store, resources: list[Resource]) -> None:
    """Also keeps the index of legs in step."""
    store.replace(resources)
    queries.index_legs(store, {one.pk: facts.assets_in(one.facts) for one in resources if one.kind == COMPLEX_RELATION})
