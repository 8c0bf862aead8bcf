"""Complex relations."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.filters import ResourceFilter
from importer.kinds import COMPLEX_RELATION
from importer.model.entry import COMPLEX_RELATION_TYPES, Entry, stable_id
from importer.model.model import Model
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.entry_shapes import shape as entry_shape
from importer.service.rest.wire import CursorPaging, Id, Several, Shape, Text, listed, present, reply
from importer.snapshot.values import ComplexRelationView, ResourceView

router = APIRouter(prefix="/complexRelations", tags=["Resources"], dependencies=[Depends(can_read)])


def shape(model: Model, view: ComplexRelationView) -> Shape:
    holder = view.resource

    def leg(type: Entry, asset: ResourceView) -> Shape:
        return present(
            **shapes.identity(stable_id("legs", holder.id, type.id, asset.id), "ComplexRelationLeg"),
            **shapes.audit(holder.audit),
            role=type.name,
            coRole=type.corole or "",
            asset=shapes.reference(asset),
            assetReference=shapes.reference(asset) | {"displayName": asset.display_name},
            assetType=asset.type and shapes.entry_reference(asset.type),
        )

    return present(
        **shapes.identity(holder.id, "ComplexRelation"),
        **shapes.audit(holder.audit),
        type=holder.type and entry_shape(model, holder.type),
        legs=[leg(type, asset) for type, asset in view.legs],
        attributes=list(map(shapes.attribute, view.attributes)),
    )


class ComplexRelationQuery(CursorPaging):
    assetId: Id | None = None
    typeId: Several[Id] = Field([])
    typePublicIds: Several[Text] = Field([])


@router.get("")
def find_complex_relations(
    service: TheService, query: Annotated[ComplexRelationQuery, listed(ComplexRelationQuery)]
) -> Response:
    with service.catalog.snapshot() as snapshot:
        chosen = shapes.of_types(snapshot.model, COMPLEX_RELATION_TYPES, query.typeId, query.typePublicIds)
        types = None if chosen is None else [entry.pk for entry in chosen]
        wanted = ResourceFilter(COMPLEX_RELATION, types=types, has_leg=query.assetId)
        page = snapshot.resources.find(wanted, query.window(), "CREATED_ON")
        found = snapshot.characteristics.complex_relations([holder.id for holder in page.items])
        return query.answer(page.with_items(found), partial(shape, snapshot.model))


@router.get("/{id}")
def get_complex_relation(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        found = next(iter(snapshot.characteristics.complex_relations([id])), None)
        return reply(shape(snapshot.model, required(found, "complex relation", id)))
