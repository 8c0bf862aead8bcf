"""Complex relations."""

from fastapi import APIRouter, Depends, Response

from importer.model.entry import Entry, stable_id
from importer.model.model import Model
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.model import shape as entry_shape
from importer.service.rest.wire import Id, Shape, present, reply
from importer.snapshot.values import ComplexRelationView, ResourceView

router = APIRouter(prefix="/complexRelations", tags=["Resources"], dependencies=[Depends(can_read)])


def shape(model: Model, view: ComplexRelationView) -> Shape:
    holder = view.resource

    def leg(type: Entry, asset: ResourceView) -> Shape:
        return present(
            id=stable_id("legs", holder.id, type.id, asset.id),
            resourceType="ComplexRelationLeg",
            role=type.name,
            asset=shapes.reference(asset),
            assetReference=shapes.reference(asset) | {"displayName": asset.display_name},
            assetType=asset.type and shapes.entry_reference(asset.type),
        )

    return present(
        id=holder.id,
        resourceType="ComplexRelation",
        **shapes.audit(holder.audit),
        type=holder.type and entry_shape(model, holder.type),
        legs=[leg(type, asset) for type, asset in view.legs],
        attributes=list(map(shapes.attribute, view.attributes)),
    )


@router.get("/{id}")
def get_complex_relation(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        found = next(iter(snapshot.characteristics.complex_relations([id])), None)
        return reply(shape(snapshot.model, required(found, "complex relation", id)))
