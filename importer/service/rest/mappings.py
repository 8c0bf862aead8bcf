"""Mappings. A write becomes Mapping commands in a job, so it is checked, recorded and undone like any other."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec
from fastapi import APIRouter, Depends, Response
from fastapi.concurrency import run_in_threadpool

from importer.errors import UsageError
from importer.kinds import KIND_NAMES
from importer.service.auth import Caller, Reader, TheService
from importer.service.errors import unsupported
from importer.service.jobs.synchronous import with_commands
from importer.service.jobs.task import Task
from importer.service.rest import jobs, shapes
from importer.service.rest.wire import (
    CursorPaging,
    Id,
    PlainWriter,
    Segment,
    Shape,
    Text,
    json_body,
    listed,
    present,
    reply,
    schema_of,
    takes,
)
from importer.service.service import Service

router = APIRouter(prefix="/mappings", tags=["Mappings"])

_BULK_MEGABYTES = 16
_Key = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]


class Fields(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    id: UUID | None = None
    external_system_id: _Key | None = None
    external_entity_id: _Key | None = None
    mapped_resource_id: UUID | None = None
    external_entity_url: str | None = None
    description: str | None = None
    last_sync_date: int | None = None
    sync_action: Literal["ADD", "UPDATE", "REMOVE"] | None = None
    mapped_resource_type: str | None = None
    """Sent by collibra-connector. The id says all."""

    def command(self, identifier: Shape) -> Shape:
        if self.sync_action == "REMOVE":
            raise unsupported("syncAction REMOVE as a mapping's label (DELETE removes a mapping)")
        fields = present(**msgspec.to_builtins(self))
        fields = present(dgcId=fields.pop("mappedResourceId", None), **fields)
        id = fields.pop("id", None)
        if id and id != identifier.get("id", id):
            raise unsupported("changing a mapping's id")
        fields.pop("mappedResourceType", None)
        changes = {name: value for name, value in fields.items() if value != identifier.get(name)}
        return {"resourceType": "Mapping", "identifier": identifier, **changes}

    def identifier(self, *names: str) -> Shape:
        given = msgspec.to_builtins(self)
        if missing := [name for name in names if given[name] is None]:
            raise UsageError(f"each mapping in this request needs {missing[0]}")
        return {"dgcId" if name == "mappedResourceId" else name: given[name] for name in names}


class Wrapped(msgspec.Struct):
    """How collibra-connector sends an array."""

    mappings: list[Fields]


class WrappedIds(msgspec.Struct, rename="camel"):
    mapping_ids: list[UUID]


One = Annotated[Fields, Depends(json_body(Fields))]
Many = Annotated[list[Fields] | Wrapped, Depends(json_body(list[Fields] | Wrapped, _BULK_MEGABYTES))]
_TAKES_ONE = takes(schema_of(Fields))
_TAKES_MANY = takes({"type": "array", "items": schema_of(Fields)})


def _unwrapped(body: list[Fields] | Wrapped) -> list[Fields]:
    return body.mappings if isinstance(body, Wrapped) else body


def _found(service: Service, identifiers: Sequence[Shape]) -> list[Shape]:
    with service.catalog.snapshot() as snapshot:
        return list(map(shapes.mapping, snapshot.mappings.identified(identifiers)))


async def _write(service: Service, caller: Caller, expected: str, commands: Sequence[Shape]) -> list[Shape]:
    await jobs.carry_out(service, caller, Task("edit_mappings", [expected]), commands)
    staying = [_new_identifier(command) for command in commands if command.get("syncAction") != "REMOVE"]
    return await run_in_threadpool(_found, service, staying)


def _new_identifier(command: Shape) -> Shape:
    """A command may change what identifies its mapping."""
    return {name: command.get(name, value) for name, value in command["identifier"].items()}


def _removal(identifier: Shape) -> Shape:
    return {"resourceType": "Mapping", "identifier": identifier, "syncAction": "REMOVE"}


def _addition(fields: Fields) -> Shape:
    fields.identifier("externalSystemId", "externalEntityId", "mappedResourceId")  # all three are required
    keys = ["id"] if fields.id else ["externalSystemId", "externalEntityId"]
    return fields.command(fields.identifier(*keys))


class MappingQuery(CursorPaging):
    externalSystemId: Text | None = None
    externalEntityId: Text | None = None
    mappedResourceId: Id | None = None
    mappedResourceType: Literal["Asset", "Domain", "Community"] | None = None
    syncAction: Literal["ADD", "UPDATE", "REMOVE"] | None = None


@router.get("")
def find_mappings(
    service: TheService, caller: Reader, query: Annotated[MappingQuery, listed(MappingQuery)]
) -> Response:
    kind = KIND_NAMES.index(query.mappedResourceType) if query.mappedResourceType else None
    equal = {"system": query.externalSystemId, "entity": query.externalEntityId, "sync_action": query.syncAction}
    with service.catalog.snapshot() as snapshot:
        found = snapshot.mappings.find(query.window(), kind=kind, resource=query.mappedResourceId, **equal)
    return query.answer(found, shapes.mapping)


@router.post("", status_code=201, openapi_extra=_TAKES_ONE)
async def add_mapping(service: TheService, caller: PlainWriter, body: One) -> Response:
    return reply((await _write(service, caller, "new", [_addition(body)]))[0], 201)


@router.post("/bulk", status_code=201, openapi_extra=_TAKES_MANY)
async def add_mappings(service: TheService, caller: PlainWriter, body: Many) -> Response:
    return reply(await _write(service, caller, "new", list(map(_addition, _unwrapped(body)))), 201)


@router.post("/removalJobs", openapi_extra=takes({"type": "array", "items": {"type": "string", "format": "uuid"}}))
def remove_mappings_in_job(
    service: TheService,
    caller: PlainWriter,
    body: Annotated[list[UUID] | WrappedIds, Depends(json_body(list[UUID] | WrappedIds, _BULK_MEGABYTES))],
) -> Response:
    ids = body.mapping_ids if isinstance(body, WrappedIds) else body
    task = with_commands(service, Task("edit_mappings", ["any"]), [_removal({"id": str(id)}) for id in ids])
    return reply(jobs.shape(service.jobs.submit(caller.key.name, task)))


@router.post("/externalSystem/{system}/removalJobs")
def remove_system_in_job(service: TheService, caller: PlainWriter, system: Segment) -> Response:
    return reply(jobs.shape(service.jobs.submit(caller.key.name, Task("remove_mappings", [system]))))


def _add_bulk_route(path: str, *identifying: str) -> None:
    @router.patch(path, openapi_extra=_TAKES_MANY)
    async def change_mappings(service: TheService, caller: PlainWriter, body: Many) -> Response:
        commands = [fields.command(fields.identifier(*identifying)) for fields in _unwrapped(body)]
        return reply(await _write(service, caller, "present", commands))


def _add_routes(path: str, identify: Callable[..., Awaitable[Shape]]) -> None:
    identified: Any = Depends(identify)

    @router.get(path)
    @router.head(path)
    def get_mapping(service: TheService, caller: Reader, identifier: Shape = identified) -> Response:
        return reply(_found(service, [identifier])[0])

    @router.patch(path, openapi_extra=_TAKES_ONE)
    async def change_mapping(
        service: TheService, caller: PlainWriter, body: One, identifier: Shape = identified
    ) -> Response:
        return reply((await _write(service, caller, "present", [body.command(identifier)]))[0])

    @router.delete(path, status_code=204)
    async def remove_mapping(service: TheService, caller: PlainWriter, identifier: Shape = identified) -> None:
        await _write(service, caller, "present", [_removal(identifier)])


async def _by_id(id: Id) -> Shape:
    return {"id": id}


async def _by_entity(system: Segment, entity: Segment) -> Shape:
    return {"externalSystemId": system, "externalEntityId": entity}


async def _by_resource(system: Segment, id: Id) -> Shape:
    return {"externalSystemId": system, "dgcId": id}


_add_bulk_route("/bulk", "id")
_add_bulk_route("/externalSystem/externalEntity/bulk", "externalSystemId", "externalEntityId")
_add_bulk_route("/externalSystem/mappedResource/bulk", "externalSystemId", "mappedResourceId")
_add_routes("/{id}", _by_id)
_add_routes("/externalSystem/{system}/externalEntity/{entity:path}", _by_entity)
_add_routes("/externalSystem/{system}/mappedResource/{id}", _by_resource)
