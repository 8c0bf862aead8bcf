"""Tags."""

import base64
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from importer.errors import UsageError
from importer.kinds import ASSET
from importer.service.auth import TheService, can_read
from importer.service.errors import required
from importer.service.rest import shapes
from importer.service.rest.wire import Id, Named, Paging, Segment, listed, reply, storable

router = APIRouter(tags=["Characteristics"], dependencies=[Depends(can_read)])


class TagQuery(Paging, Named):
    pass


@router.get("/tags")
def find_tags(service: TheService, query: Annotated[TagQuery, listed(TagQuery)]) -> Response:
    with service.catalog.snapshot() as snapshot:
        return query.slice([tag for tag in snapshot.tags.all() if query.matches(tag.name)], shapes.tag)


@router.get("/assets/{id}/tags")
@router.get("/tags/asset/{id}")
def get_tags_of_asset(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        asset = required(snapshot.resources.get(id, ASSET), "asset", id)
        return reply(list(map(shapes.tag, snapshot.tags.of(asset))))


@router.get("/tags/exists/{name}")
def tag_exists(service: TheService, name: Segment, encoded: bool = False) -> bool:
    """An `encoded` name is in URL-safe Base64."""
    try:
        name = storable(base64.urlsafe_b64decode(name + "==").decode()) if encoded else name
    except ValueError:
        raise UsageError("with encoded=true, the tag's name is UTF-8 text in URL-safe Base64") from None
    with service.catalog.snapshot() as snapshot:
        return snapshot.tags.named([name])[0].assets > 0


@router.get("/tags/{id}")
def get_tag(service: TheService, id: Id) -> Response:
    with service.catalog.snapshot() as snapshot:
        return reply(shapes.tag(required(next((tag for tag in snapshot.tags.all() if tag.id == id), None), "tag", id)))
