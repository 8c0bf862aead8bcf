"""The endpoints, and the edit that each stands for."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from importer.editing import (
    attributes,
    complex_relations,
    model_entries,
    model_removals,
    relations,
    resources,
    responsibilities,
    tags,
)
from importer.editing.edit import Edit
from importer.errors import UsageError
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN
from importer.model.entry import ASSET_TYPES, ATTRIBUTE_TYPES, DOMAIN_TYPES, RELATION_TYPES, STATUSES
from importer.service.auth import Caller, Needs, TheService
from importer.service.errors import Refusal
from importer.service.jobs.task import Task
from importer.service.rest import jobs, strict
from importer.service.rest.wire import Id, PlainWriter, Shape, json_body, refuse_parameters, reply, takes
from importer.service.rest.writes import bodies
from importer.service.rest.writes.answers import answer
from importer.service.service import Service

router = APIRouter(tags=["Core writes"])

_MEGABYTES = 16
_IDS = {"type": "array", "items": {"type": "string", "format": "uuid"}}
_MODEL_EDITS = (model_entries.ChangeEntry, model_removals.RemoveEntry)
# Collibra's own codes, where they are on record: scripts tell a duplicate from other errors by them.
_ALREADY_EXISTS: dict[type[Edit], str] = {
    **dict.fromkeys((resources.AddAsset, resources.ChangeAsset), "termAlreadyExists"),
    **dict.fromkeys((model_entries.AddAssetType, model_entries.ChangeAssetType), "conceptTypeAlreadyExists"),
    **dict.fromkeys((model_entries.AddDomainType, model_entries.ChangeDomainType), "conceptTypeAlreadyExists"),
}
_Body = Annotated[Any, Depends(json_body(Any, _MEGABYTES))]


async def _model_writer(request: Request, caller: Annotated[Caller, Depends(Needs("model:write"))]) -> Caller:
    refuse_parameters(request)
    return caller


async def _id_in_url(id: Id) -> Shape:
    return {"id": id}


async def _nothing() -> Shape:
    return {}


def _writer(form: type[Edit]) -> Any:
    return Annotated[Caller, Depends(_model_writer)] if issubclass(form, _MODEL_EDITS) else PlainWriter


async def _carry_out(service: Service, caller: Caller, edits: Sequence[Edit]) -> str:
    """Returns the job's id."""
    if service.settings.strict:
        strict.check_edits(edits)
    task = Task(
        "edit", [type(edits[0]).__name__], {"assume_existing": True} if service.settings.assume_existing else {}
    )
    try:
        return (await jobs.carry_out(service, caller, task, msgspec.to_builtins(edits))).job
    except Refusal as refusal:
        if refusal.code == "already-exists":
            refusal.code = _ALREADY_EXISTS.get(type(edits[0]), refusal.code)
        raise


def _single(method: str, path: str, form: type[Edit], status: int, *, answers: str = "one", **fixed: Any) -> None:
    """Adds the route for one edit. It `answers` with "one" item, a "list" or "nothing". `fixed` presets fields."""
    settled = {*fixed, *["id"] * ("{id}" in path)}
    schema = bodies.schema(form, settled)
    in_url: Any = Annotated[Shape, Depends(_id_in_url if "id" in settled else _nothing)]
    in_body: Any = _Body if schema["properties"] else Annotated[Shape, Depends(_nothing)]
    writer, id_field = _writer(form), "assetId" if path.startswith("/assets/{id}/") else "id"

    async def write(service: TheService, caller: writer, given: in_url, body: in_body) -> Response:  # type: ignore[valid-type]
        edits = [bodies.one_edit(form, body, fixed | given, id_field)]
        if service.settings.strict:
            strict.check_body(form, body)
        job = await _carry_out(service, caller, edits)
        if answers == "nothing":
            return Response(status_code=status)
        shapes = await run_in_threadpool(answer, service.catalog, job, edits)
        return reply(shapes if answers == "list" else shapes[0], status)

    described = takes(schema) if schema["properties"] else None
    router.add_api_route(path, write, methods=[method], status_code=status, openapi_extra=described)


def _bulk(method: str, collection: str, form: type[Edit], status: int) -> None:
    writer = _writer(form)

    async def write_all(service: TheService, caller: writer, body: _Body) -> Response:  # type: ignore[valid-type]
        if not (edits := await run_in_threadpool(bodies.several_edits, form, body, collection)):
            return reply([], status)
        job = await _carry_out(service, caller, edits)
        return reply(await run_in_threadpool(answer, service.catalog, job, edits), status)

    described = takes({"type": "array", "items": bodies.schema(form, set())})
    router.add_api_route(
        f"/{collection}/bulk", write_all, methods=[method], status_code=status, openapi_extra=described
    )


def _bulk_removal(collection: str, form: Any, status: int, **fixed: Any) -> None:
    writer = _writer(form)

    @router.delete(f"/{collection}/bulk", status_code=status, openapi_extra=takes(_IDS))
    async def remove_all(service: TheService, caller: writer, body: _Body) -> Response:  # type: ignore[valid-type]
        if ids := bodies.listed_ids(body):
            await _carry_out(service, caller, [form(id=id, **fixed) for id in ids])
        return Response(status_code=status)


def _removal_job(collection: str) -> None:
    @router.post(f"/{collection}/removalJobs", openapi_extra=takes(_IDS))
    def remove_in_job(
        service: TheService, caller: PlainWriter, body: Annotated[Any, Depends(json_body(Any))]
    ) -> Response:
        """Removes them with their contents. If one of them cannot be removed, the job fails and removes none."""
        if not (ids := bodies.listed_ids(body)):
            raise UsageError("the body lists no id")
        return reply(
            jobs.shape(service.jobs.submit(caller.key.name, Task(f"remove_{collection}", list(map(str, ids)))))
        )


def _collection(
    name: str, add: type[Edit] | None, change: type[Edit] | None, remove: type[Edit], *, bulk: bool = True, **fixed: Any
) -> None:
    """Adds a collection's routes. Bulks come first, so that "bulk" is not taken for an id."""
    removed = 200 if name == STATUSES else 204  # as Collibra publishes it
    for method, path, form, status in (("POST", f"/{name}", add, 201), ("PATCH", f"/{name}/{{id}}", change, 200)):
        if form and bulk:
            _bulk(method, name, form, status)
        if form:
            _single(method, path, form, status)
    if name != "complexRelations":
        _bulk_removal(name, remove, removed, **fixed)
    _single("DELETE", f"/{name}/{{id}}", remove, removed, answers="nothing", **fixed)


_collection("communities", resources.AddCommunity, resources.ChangeCommunity, resources.RemoveResource, kind=COMMUNITY)
_collection("domains", resources.AddDomain, resources.ChangeDomain, resources.RemoveResource, kind=DOMAIN)
_collection("assets", resources.AddAsset, resources.ChangeAsset, resources.RemoveResource, kind=ASSET)
_collection("attributes", attributes.AddAttribute, attributes.ChangeAttribute, attributes.RemoveAttribute)
_collection("relations", relations.AddRelation, relations.ChangeRelation, relations.RemoveRelation)
_collection("responsibilities", responsibilities.AddResponsibility, None, responsibilities.RemoveResponsibility)
_collection("tags", None, tags.RenameTag, tags.RemoveTag, bulk=False)
_collection(
    "complexRelations",
    complex_relations.AddComplexRelation,
    complex_relations.ChangeComplexRelation,
    resources.RemoveResource,
    bulk=False,
    kind=COMPLEX_RELATION,
)
for _section, _add, _change in (
    (ASSET_TYPES, model_entries.AddAssetType, model_entries.ChangeAssetType),
    (DOMAIN_TYPES, model_entries.AddDomainType, model_entries.ChangeDomainType),
    (ATTRIBUTE_TYPES, model_entries.AddAttributeType, model_entries.ChangeAttributeType),
    (RELATION_TYPES, model_entries.AddRelationType, model_entries.ChangeRelationType),
    (STATUSES, model_entries.AddStatus, model_entries.ChangeStatus),
):
    _collection(_section, _add, _change, model_removals.RemoveEntry, section=_section)

_removal_job("communities")
_removal_job("domains")
_single("POST", "/communities/{id}/root", resources.DetachCommunity, 200)
_single("PUT", "/assets/{id}/attributes", attributes.SetAttributes, 200, answers="list")
_single("PUT", "/assets/{id}/relations", relations.SetRelations, 200, answers="list")
_single("PUT", "/assets/{id}/responsibilities", responsibilities.SetResponsibilities, 200, answers="list")
_single("PUT", "/assets/{id}/tags", tags.SetTags, 200, answers="list")
_single("POST", "/assets/{id}/tags", tags.AddTags, 201, answers="list")
_single("DELETE", "/assets/{id}/tags", tags.RemoveTags, 204, answers="nothing")
_single("POST", "/tags/merge", tags.MergeTags, 204, answers="nothing")
