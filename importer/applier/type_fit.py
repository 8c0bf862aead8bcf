"""Whether relations and legs fit the asset types that the model allows them. A *misfit* is one that does not."""

from collections.abc import Iterator
from typing import NamedTuple

from pyroaring import BitMap64

from importer.kinds import COMPLEX_RELATION, RELATION
from importer.model import facts
from importer.model.model import Model
from importer.model.outlines import get_outlines
from importer.report.wording import article, plural, quote
from importer.store import queries
from importer.store.rows import Relation, Resource
from importer.store.store import Store


class Misfit(NamedTuple):
    kind: int
    pk: int
    """Of the relation or complex relation."""
    assets: set[int]
    message: str


def misfits_around(store: Store, model: Model, assets: BitMap64) -> Iterator[Misfit]:
    yield from misfit_relations(store, model, queries.relations_of(store, assets))
    yield from misfit_legs(store, model, queries.holders_of(store, assets))


def misfit_relations(store: Store, model: Model, pks: BitMap64) -> Iterator[Misfit]:
    for relations in store.each(Relation, pks):
        ends = get_outlines(store, {pk for relation in relations for pk in (relation.source, relation.target)})
        for relation in relations:
            source, target = ends[relation.source], ends[relation.target]
            if message := misfit(model, source.type, relation.type, target.type):
                between = f"the relation from {quote(source.name)} to {quote(target.name)}"
                yield Misfit(RELATION, relation.pk, {source.pk, target.pk}, f"{between} would no longer fit: {message}")


def misfit_legs(store: Store, model: Model, pks: BitMap64) -> Iterator[Misfit]:
    for resources in store.each(Resource, pks):
        holders = [resource for resource in resources if resource.kind == COMPLEX_RELATION]
        assets = get_outlines(store, {pk for holder in holders for pk in facts.assets_in(holder.facts)})
        for holder in holders:
            for message in leg_faults(model, holder, assets):
                words = f"complex relation {holder.uuid} would no longer fit: {message}"
                yield Misfit(COMPLEX_RELATION, holder.pk, facts.assets_in(holder.facts), words)


def misfit(model: Model, source_type: int, type: int, target_type: int, *, advise: bool = False) -> str | None:
    """Why assets of these types cannot have such a relation."""
    entry = model[type]
    if model.fits(source_type, entry.source) and model.fits(target_type, entry.target):
        return None
    source, target = (article(model[pk].name) if pk else "an asset" for pk in (source_type, target_type))
    message = f"{quote(model.label(entry))} cannot go from {source} to {target}"
    if advise and model.fits(target_type, entry.source) and model.fits(source_type, entry.target):
        message += "; it fits reversed, so swap :TARGET and :SOURCE, which give the side of the listed assets"
    return message


def leg_faults(model: Model, resource: Resource, assets: dict[int, Resource]) -> list[str]:
    """How a complex relation's legs break the rules of its type."""
    if not resource.type:
        return []
    type_name = quote(model[resource.type].name)
    legs = facts.legs_in(facts.decode(resource.facts))
    faults = [
        f"{type_name} has no leg {quote(model[leg].name)}"
        for leg in legs
        if model[leg].parent not in (0, resource.type)
    ]
    for leg in model.legs(resource.type):
        held = legs.get(leg.pk, set())
        what = f"leg {quote(leg.name)} of {type_name} takes"
        if len(held) < leg.min:
            faults.append(f"{what} at least {plural(leg.min, 'asset')}, and has {len(held)}")
        if leg.max is not None and len(held) > leg.max:
            faults.append(f"{what} at most {plural(leg.max, 'asset')}, and has {len(held)}")
        faults += [
            f"{what} {article(model[leg.target].name)}, and {quote(asset.name)} is {article(model[asset.type].name)}"
            for asset in sorted((assets[pk] for pk in held), key=lambda asset: asset.name)
            if not model.fits(asset.type, leg.target)
        ]
    return faults
