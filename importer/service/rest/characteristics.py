"""What resources have: attributes, relations and responsibilities."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.model.entry import ATTRIBUTE_TYPES, RELATION_TYPES, ROLES, USER_GROUPS, USERS, Entry
from importer.model.model import Model
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.shapes import entries, has_all_users, of_types
from importer.service.rest.wire import CursorPaging, Id, Several, SortOrder, Text, listed, reply

router = APIRouter(tags=["Characteristics"], dependencies=[Depends(can_read)])


class AttributeQuery(CursorPaging):
    sortField: Literal["CREATED_BY", "CREATED_ON", "LAST_MODIFIED", "ID"] = "LAST_MODIFIED"
    sortOrder: SortOrder = "DESC"
    assetId: Id | None = None
    typeIds: Several[Id] = Field([])
    typeId: Several[Id] = Field([])
    typePublicIds: Several[Text] = Field([])


@router.get("/attributes")
def find_attributes(service: TheService, query: Annotated[AttributeQuery, listed(AttributeQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        chosen = of_types(snapshot.model, ATTRIBUTE_TYPES, query.typeIds + query.typeId, query.typePublicIds)
        types = snapshot.model.section(ATTRIBUTE_TYPES) if chosen is None else chosen
        window = query.window(query.sortOrder)
        found = snapshot.characteristics.attributes(types, window, query.sortField, asset=query.assetId)
    return query.answer(found, shapes.attribute)


@router.get("/attributes/{id}")
def get_attribute(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.attribute(required(snapshot.characteristics.attribute(id), "attribute", id)))


class ResponsibilityQuery(CursorPaging):
    sortField: Literal["CREATED_BY", "CREATED_ON", "LAST_MODIFIED", "ID", "NAME"] = "LAST_MODIFIED"
    sortOrder: SortOrder = "DESC"
    resourceIds: Several[Id] = Field([])
    ownerIds: Several[Id] = Field([])
    roleIds: Several[Id] = Field([])
    includeInherited: bool = True
    globalOnly: bool = False
    type: Literal["ALL", "GLOBAL", "RESOURCE"] = "ALL"
    excludeEmptyGroups: bool = False


@router.get("/responsibilities")
def find_responsibilities(
    service: TheService, query: Annotated[ResponsibilityQuery, listed(ResponsibilityQuery)]
) -> Response:
    is_global = query.globalOnly or query.type == "GLOBAL"  # every responsibility here is on a resource
    with service.catalog.snapshot() as snapshot:
        model = snapshot.model
        owners = _chosen(model, USERS, query.ownerIds) + [
            group
            for group in _chosen(model, USER_GROUPS, query.ownerIds)
            if has_all_users(group.id) or not query.excludeEmptyGroups
        ]
        found = snapshot.characteristics.responsibilities(
            _chosen(model, ROLES, query.roleIds),
            query.window(query.sortOrder),
            query.sortField,
            resources=[] if is_global else query.resourceIds or None,
            inherited=query.includeInherited,
            owners=owners if query.ownerIds or query.excludeEmptyGroups else None,
        )
    return query.answer(found, shapes.responsibility)


@router.get("/responsibilities/{id}")
def get_responsibility(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.responsibility(required(snapshot.characteristics.responsibility(id), "responsibility", id)))


def _chosen(model: Model, section: str, ids: list[str]) -> list[Entry]:
    return entries(model, section, ids) if ids else model.section(section)


class RelationQuery(CursorPaging):
    relationTypeId: Several[Id] = Field([])
    typePublicId: Several[Text] = Field([])
    sourceId: Id | None = None
    targetId: Id | None = None
    sourceTargetLogicalOperator: Literal["AND", "OR"] = "AND"


@router.get("/relations")
def find_relations(service: TheService, query: Annotated[RelationQuery, listed(RelationQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        found = snapshot.characteristics.relations(
            query.window(),
            types=of_types(snapshot.model, RELATION_TYPES, query.relationTypeId, query.typePublicId),
            source=query.sourceId,
            target=query.targetId,
            either=query.sourceTargetLogicalOperator == "OR",
        )
    return query.answer(found, shapes.relation)


@router.get("/relations/{id}")
def get_relation(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.relation(required(snapshot.characteristics.relation(id), "relation", id)))
