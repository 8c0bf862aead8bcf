"""What resources have: attributes, relations and responsibilities."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.model.entry import ATTRIBUTE_TYPES, RELATION_TYPES, ROLES, USER_GROUPS, USERS, Entry
from importer.model.model import Model
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.shapes import entries
from importer.service.rest.wire import CursorPaging, Id, Several, SortOrder, listed, reply

router = APIRouter(tags=["Characteristics"], dependencies=[Depends(can_read)])


class FactQuery(CursorPaging):
    sortField: Literal["CREATED_ON", "LAST_MODIFIED", "ID"] = "LAST_MODIFIED"
    sortOrder: SortOrder = "DESC"


class AttributeQuery(FactQuery):
    assetId: Id | None = None
    typeIds: Several[Id] = Field([])


@router.get("/attributes")
def find_attributes(service: TheService, query: Annotated[AttributeQuery, listed(AttributeQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        types, window = _chosen(snapshot.model, ATTRIBUTE_TYPES, query.typeIds), query.window(query.sortOrder)
        found = snapshot.characteristics.attributes(types, window, query.sortField, asset=query.assetId)
    return query.answer(found, shapes.attribute)


@router.get("/attributes/{id}")
def get_attribute(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.attribute(required(snapshot.characteristics.attribute(id), "attribute", id)))


class ResponsibilityQuery(FactQuery):
    resourceIds: Several[Id] = Field([])
    ownerIds: Several[Id] = Field([])
    roleIds: Several[Id] = Field([])
    includeInherited: bool = True
    globalOnly: bool = False
    type: Literal["ALL", "GLOBAL", "RESOURCE"] = "ALL"
    excludeEmptyGroups: Literal["false", "False"] | None = None


@router.get("/responsibilities")
def find_responsibilities(
    service: TheService, query: Annotated[ResponsibilityQuery, listed(ResponsibilityQuery)]
) -> Response:
    is_global = query.globalOnly or query.type == "GLOBAL"  # every responsibility here is on a resource
    with service.catalog.snapshot() as snapshot:
        owners = entries(snapshot.model, USERS, query.ownerIds) + entries(snapshot.model, USER_GROUPS, query.ownerIds)
        found = snapshot.characteristics.responsibilities(
            _chosen(snapshot.model, ROLES, query.roleIds),
            query.window(query.sortOrder),
            query.sortField,
            resources=[] if is_global else query.resourceIds or None,
            inherited=query.includeInherited,
            owners=owners if query.ownerIds else None,
        )
    return query.answer(found, shapes.responsibility)


@router.get("/responsibilities/{id}")
def get_responsibility(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.responsibility(required(snapshot.characteristics.responsibility(id), "responsibility", id)))


def _chosen(model: Model, section: str, ids: list[str]) -> list[Entry]:
    return entries(model, section, ids) if ids else model.section(section)


class RelationQuery(CursorPaging):
    relationTypeId: Id | None = None
    sourceId: Id | None = None
    targetId: Id | None = None
    sourceTargetLogicalOperator: Literal["AND", "OR"] = "AND"


@router.get("/relations")
def find_relations(service: TheService, query: Annotated[RelationQuery, listed(RelationQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        found = snapshot.characteristics.relations(
            query.window(),
            types=entries(snapshot.model, RELATION_TYPES, [query.relationTypeId]) if query.relationTypeId else None,
            source=query.sourceId,
            target=query.targetId,
            either=query.sourceTargetLogicalOperator == "OR",
        )
    return query.answer(found, shapes.relation)


@router.get("/relations/{id}")
def get_relation(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.relation(required(snapshot.characteristics.relation(id), "relation", id)))
