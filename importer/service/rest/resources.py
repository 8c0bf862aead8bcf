"""Assets, domains and communities."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.kinds import ASSET, COMMUNITY, DOMAIN, noun
from importer.model import facts
from importer.model.entry import ASSET_TYPES, DOMAIN_TYPES, STATUSES, stable_id
from importer.model.model import Model
from importer.service.auth import TheService, can_read
from importer.service.jobs.task import Task
from importer.service.rest.jobs import carry_out
from importer.service.rest.shapes import View, viewing
from importer.service.rest.wire import (
    PAGE,
    CursorPaging,
    Id,
    Named,
    PlainWriter,
    Several,
    SortOrder,
    Text,
    listed,
    reply,
)
from importer.store import lookups

router = APIRouter(tags=["Resources"])
reads = [Depends(can_read)]

ORDERS: dict[str, lookups.Order] = {
    "NAME": "name",
    "DISPLAY_NAME": "display_name",
    "ID": "id",
    "CREATED_ON": "created",
    "LAST_MODIFIED": "modified",
}


class ResourceQuery(CursorPaging, Named):
    excludeMeta: bool = Field(True, description="No effect: the catalog holds no meta resources.")
    sortField: Literal["NAME", "DISPLAY_NAME", "ID", "CREATED_ON", "LAST_MODIFIED"] = "NAME"
    sortOrder: SortOrder = "ASC"

    def find(self, view: View, kind: int, **filters: list[int] | list[str] | None) -> Response:
        window, order = self.window(self.sortOrder), ORDERS[self.sortField]
        found = lookups.resources(view.store, kind, window, order, name=self.name, mode=self.nameMatchMode, **filters)  # type: ignore[arg-type]
        return self.answer(found, view.resources(found.items))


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
    with viewing(service) as view:
        domains = types = statuses = None
        if query.communityId:
            communities = lookups.subcommunities(view.store, view.resource_pk(COMMUNITY, query.communityId))
            domains = lookups.children(view.store, DOMAIN, communities)
        if query.domainId:
            domain = view.resource_pk(DOMAIN, query.domainId)
            domains = [domain] if domains is None or domain in domains else []
        if (ids := query.typeIds + query.typeId) or query.typePublicIds:
            public = [entry for id in query.typePublicIds for entry in view.model.spelled(ASSET_TYPES, "public", id)]
            types = [entry.pk for entry in view.entries(ASSET_TYPES, ids) + public]
            types = _with_subtypes(view.model, types) if query.typeInheritance else types
        if ids := query.statusIds + query.statusId:
            statuses = [entry.pk for entry in view.entries(STATUSES, ids)]
        return query.find(view, ASSET, parents=domains, types=types, statuses=statuses, tags=query.tagNames)


def _with_subtypes(model: Model, types: list[int]) -> list[int]:
    found, entries = set(types), model.section(ASSET_TYPES)
    while more := {entry.pk for entry in entries if entry.parent in found} - found:
        found |= more
    return list(found)


class DomainQuery(ResourceQuery):
    communityId: Id | None = None
    includeSubCommunities: bool = False
    typeId: Id | None = None


@router.get("/domains", dependencies=reads)
def find_domains(service: TheService, query: Annotated[DomainQuery, listed(DomainQuery)]) -> Response:
    with viewing(service) as view:
        communities = None
        if query.communityId:
            community = view.resource_pk(COMMUNITY, query.communityId)
            communities = lookups.subcommunities(view.store, community) if query.includeSubCommunities else [community]
        types = [entry.pk for entry in view.entries(DOMAIN_TYPES, [query.typeId])] if query.typeId else None
        return query.find(view, DOMAIN, parents=communities, types=types)


class CommunityQuery(ResourceQuery):
    parentId: Id | None = None


@router.get("/communities", dependencies=reads)
def find_communities(service: TheService, query: Annotated[CommunityQuery, listed(CommunityQuery)]) -> Response:
    with viewing(service) as view:
        parents = [view.resource_pk(COMMUNITY, query.parentId)] if query.parentId else None
        return query.find(view, COMMUNITY, parents=parents)


@router.get("/assets/{id}/tags", dependencies=reads)
def get_tags(service: TheService, id: Id) -> Response:
    with viewing(service) as view:
        tags = facts.decode(view.resource(ASSET, id).facts).get(facts.TAGS, [])
        return reply([{"id": stable_id(facts.TAGS, tag), "resourceType": "Tag", "name": tag} for tag in tags])


def _add_routes(path: str, kind: int) -> None:
    @router.get(path, name=f"get_{noun(kind)}", dependencies=reads)
    def get(service: TheService, id: Id) -> Response:
        with viewing(service) as view:
            return reply(view.resources([view.resource(kind, id)])[0])

    @router.delete(path, name=f"delete_{noun(kind)}", status_code=204)
    async def delete(service: TheService, caller: PlainWriter, id: Id) -> None:
        """With its contents. It is a job, which can be undone."""
        await carry_out(service, caller, Task("delete_resource", [kind, id]))


_add_routes("/assets/{id}", ASSET)
_add_routes("/domains/{id}", DOMAIN)
_add_routes("/communities/{id}", COMMUNITY)
