"""One resource as people read it."""

from typing import Any

from importer.kinds import KIND_NAMES
from importer.model.model import Model
from importer.store import queries
from importer.store.rows import Mapping, Relation, Resource
from importer.store.store import Store
from importer.views.diff import resource_fields
from importer.views.namer import Namer, references_of


def details(store: Store, model: Model, resource: Resource) -> dict[str, Any]:
    def role(relation: Relation, outgoing: bool) -> str:
        entry = model[relation.type]
        return entry.name if outgoing else entry.corole or f"(reverse of) {entry.name}"

    related = [(role(relation, True), relation.target) for relation in store.find(Relation, "source", [resource.pk])]
    related += [(role(relation, False), relation.source) for relation in store.find(Relation, "target", [resource.pk])]
    related += [("is a leg of", holder) for _, holder in queries.leg_rows(store, [resource.pk])]
    namer = Namer(store, model)
    namer.load([*references_of(resource), *(pk for _, pk in related)])
    name, fields = resource_fields(namer, resource)
    relations = [{"role": role, "id": namer[pk].uuid, "name": namer.label(namer[pk])} for role, pk in related]
    mappings = sorted(store.find(Mapping, "resource", [resource.pk]), key=lambda mapping: mapping.system)
    return {
        "id": resource.uuid,
        "resourceType": KIND_NAMES[resource.kind],
        "name": name,
        "fields": fields,
        "relations": sorted(relations, key=lambda relation: (relation["role"], relation["name"])),
        "mappings": [{"externalSystemId": mapping.system, "externalEntityId": mapping.entity} for mapping in mappings],
    }
