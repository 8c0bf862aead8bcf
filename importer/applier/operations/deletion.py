"""Deleting resources. Every way to remove one ends here, so every way keeps its mappings."""

from collections import Counter
from collections.abc import Sequence

from pyroaring import BitMap64

from importer.applier.operations.rewriting import replace_resources
from importer.errors import InputError
from importer.kinds import ASSET
from importer.model import facts
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.report.hint import Hint
from importer.report.problem import Fault
from importer.report.wording import plural
from importer.resolvers.cache import Cache
from importer.resolvers.resources import Resolver
from importer.spool import chunked
from importer.store import queries
from importer.store.rows import Mapping, Mark, Relation, Resource
from importer.store.store import Store


def not_empty(store: Store, pks: BitMap64) -> Counter[int]:
    """The containers among `pks` that cannot be deleted along with the rest, each with how many children stay."""
    parents = {
        pk: parent
        for chunk in chunked(pks)
        for pk, kind, parent in store.pluck(Resource, "pk", chunk, "pk kind parent")
        if kind < ASSET
    }
    kept = queries.occupied(store, BitMap64(parents), pks)
    staying = list(kept)
    while staying:
        if (parent := parents[staying.pop()]) in parents:
            if parent not in kept:
                staying.append(parent)
            kept[parent] += 1
    return kept


def delete(store: Store, model: Model, pks: BitMap64) -> None:
    """Delete resources with their relations, and the complex relations that this leaves short of a leg."""
    pks = pks | _shorten_legs(store, model, pks)
    store.delete(Relation, queries.relations_of(store, pks))
    for mappings in store.each(Mapping, queries.mappings_of(store, pks)):
        for mapping in mappings:
            mapping.resource = None
        store.replace(mappings)
    for chunk in chunked(pks):
        queries.index_legs(store, {pk: set() for pk in chunk})
    store.delete(Mark, pks)
    store.delete(Resource, pks)


def delete_relations(store: Store, pks: BitMap64) -> None:
    store.delete(Relation, pks)


def delete_mappings(store: Store, pks: BitMap64) -> None:
    store.delete(Mapping, pks)


def delete_stand_ins(store: Store, stand_ins: BitMap64, stated_mappings: BitMap64) -> None:
    """Drop the placeholders of a validation, so that its summary counts only what the files add."""
    store.delete(Mapping, queries.mappings_of(store, stand_ins) - stated_mappings)
    store.delete(Resource, stand_ins)


def _shorten_legs(store: Store, model: Model, gone: BitMap64) -> BitMap64:
    """Take assets out of the legs that hold them; return the complex relations that cannot do without them."""
    broken = BitMap64()
    for holders in store.each(Resource, queries.holders_of(store, gone) - gone):
        for holder in holders:
            stored = facts.decode(holder.facts)
            for leg, assets in facts.legs_in(stored).items():
                left = stored[f"{facts.LEG}{leg}"] = [str(asset) for asset in assets if asset not in gone]
                if len(left) < min(model[leg].min, len(assets)):
                    broken.add(holder.pk)
            holder.facts = facts.encode(stored)
            if not facts.assets_in(holder.facts):
                broken.add(holder.pk)
        replace_resources(store, [holder for holder in holders if holder.pk not in broken])
    return broken


def delete_requested(store: Store, model: Model, resources: Sequence[Resource], *, recursive: bool) -> None:
    """The `delete` verb."""
    describe = Resolver(Cache(store)).describe
    pks = BitMap64(resource.pk for resource in resources)
    if recursive:
        pks = queries.with_descendants(store, pks)
    if built_ins := store.find(Resource, "pk", [seed.pk for seed in builtins().resources if seed.pk in pks]):
        raise InputError(built_in(describe(built_ins[0])).problem())
    kept = Counter[int]() if recursive else not_empty(store, pks)
    for resource in filter(lambda resource: kept[resource.pk], resources):
        hint = Hint("recursive", "--recursive deletes its contents too")
        raise InputError(still_holds(describe(resource), kept[resource.pk], hint).problem())
    delete(store, model, pks)


def still_holds(name: str, count: int, hint: Hint | None = None) -> Fault:
    advice = "" if hint else "; remove its contents too"
    return Fault("not-empty", f"{name} still holds {plural(count, 'resource')}{advice}", "/identifier", hint=hint)


def built_in(name: str) -> Fault:
    return Fault("conflict", f"{name} is built in, and cannot be removed", "/identifier")
