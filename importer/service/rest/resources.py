"""Assets, domains and communities."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.filters import ResourceFilter
from importer.kinds import ASSET, COMMUNITY, DOMAIN, noun
from importer.model.entry import ASSET_TYPES, DOMAIN_TYPES, STATUSES
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.shapes import entries, of_types
from importer.service.rest.wire import (
    PAGE,
    CursorPaging,
    Id,
    Named,
    Several,
    SortOrder,
    Text,
    listed,
    reply,
)
from importer.snapshot.snapshot import Snapshot

router = APIRouter(tags=["Resources"])
reads = [Depends(can_read)]


class ResourceQuery(CursorPaging, Named):
    excludeMeta: bool = Field(True, description="No effect: the catalog holds no meta resources.")
    sortField: Literal["NAME", "DISPLAY_NAME", "ID", "CREATED_BY", "CREATED_ON", "LAST_MODIFIED"] = "NAME"
    sortOrder: SortOrder = "ASC"

    def find(self, snapshot: Snapshot, kind: int, **criteria: Any) -> Response:
        wanted = ResourceFilter(kind, self.name, self.nameMatchMode, **criteria)
        return self.answer(
            snapshot.resources.find(wanted, self.window(self.sortOrder), self.sortField), shapes.resource
        )


class AssetQuery(ResourceQuery):
    domainId: Id | None = None
    communityId: Id | None = None
    typeIds: Several[Id] = Field([])
    typeId: Several[Id] = Field([])
    typePublicIds: Several[Text] = Field([])
    typeInheritance: bool = True
    statusIds: Several[Id] = Field([])
    statusId: Several[Id] = Field([])
    tagNames: list[Text] = Field([], max_length=PAGE // 10)


@router.get("/assets", dependencies=reads)
def find_assets(service: TheService, query: Annotated[AssetQuery, listed(AssetQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        model, types, statuses = snapshot.model, None, None
        if (chosen := of_types(model, ASSET_TYPES, query.typeIds + query.typeId, query.typePublicIds)) is not None:
            types = {entry.pk for entry in chosen}
            types = model.with_subtypes(types) if query.typeInheritance else types
        if ids := query.statusIds + query.statusId:
            statuses = [entry.pk for entry in entries(model, STATUSES, ids)]
        place = {"parent": query.domainId, "within": query.communityId}
        return query.find(snapshot, ASSET, types=types, statuses=statuses, tags=query.tagNames, **place)


class DomainQuery(ResourceQuery):
    communityId: Id | None = None
    includeSubCommunities: bool = False
    typeId: Several[Id] = Field([])
    typePublicId: Several[Text] = Field([])


@router.get("/domains", dependencies=reads)
def find_domains(service: TheService, query: Annotated[DomainQuery, listed(DomainQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        place = {"within" if query.includeSubCommunities else "parent": query.communityId}
        chosen = of_types(snapshot.model, DOMAIN_TYPES, query.typeId, query.typePublicId)
        types = None if chosen is None else [entry.pk for entry in chosen]
        # A listed domain must name its community, and that of some built-in ones is not known.
        return query.find(snapshot, DOMAIN, types=types, has_parent=True, **place)


class CommunityQuery(ResourceQuery):
    parentId: Id | None = None


@router.get("/communities", dependencies=reads)
def find_communities(service: TheService, query: Annotated[CommunityQuery, listed(CommunityQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        return query.find(snapshot, COMMUNITY, parent=query.parentId)


def _add_routes(path: str, kind: int) -> None:
    @router.get(path, name=f"get_{noun(kind)}", dependencies=reads)
    def get(service: TheService, id: Id) -> Response:
        with service.catalog.snapshot() as snapshot:
            return reply(shapes.resource(required(snapshot.resources.get(id, kind), noun(kind), id)))


_add_routes("/assets/{id}", ASSET)
_add_routes("/domains/{id}", DOMAIN)
_add_routes("/communities/{id}", COMMUNITY)
