"""`/api/v1/lineage`, where OpenLineage's clients send their events."""

import gzip
import io
import zlib
from codecs import BOM_UTF8
from typing import Annotated, Any, get_args

import msgspec
from fastapi import APIRouter, Depends, Request

from importer.errors import faults_as_errors
from importer.readers.json_document import parse_json
from importer.readers.lineage_events import EventType, event_of
from importer.report.record import timestamp
from importer.report.wording import quote
from importer.service.auth import Caller, Needs, TheService
from importer.service.bodies import allow_body
from importer.service.errors import Refusal
from importer.service.feeds.wire import PageRequest, ProblemRoute, can_read, can_write
from importer.service.service import Service
from importer.service.settings import MEGABYTE

router = APIRouter(prefix="/api/v1/lineage", tags=["OpenLineage"], route_class=ProblemRoute)

MOST_BYTES = 16 * MEGABYTE
Sender = Annotated[Caller, Depends(Needs("lineage:write", "catalog:write"))]


async def _read_body(request: Request, caller: Sender) -> bytes:
    allow_body(request, MOST_BYTES)
    return await request.body()


def _decode_body(request: Request, body: Annotated[bytes, Depends(_read_body)]) -> Any:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("gzip", "identity"):
        raise Refusal(415, "bad-request", f"the Content-Encoding is gzip or none, not {quote(encoding)}")
    if encoding == "gzip":
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise Refusal(400, "bad-request", f"the body is not whole gzip data: {error}") from None
        if len(body) > MOST_BYTES:
            raise Refusal(413, "limit", f"unpacked, this request is over the limit of {MOST_BYTES // MEGABYTE} MB")
    with faults_as_errors():
        return parse_json(body.removeprefix(BOM_UTF8))


JsonBody = Annotated[Any, Depends(_decode_body)]

_TEXT = {"type": "string"}
_NAMED = {"type": "object", "required": ["namespace", "name"], "properties": {"namespace": _TEXT, "name": _TEXT}}
_EVENT = {
    "description": "A RunEvent, JobEvent or DatasetEvent: https://openlineage.io/spec/2-0-2/OpenLineage.json",
    "type": "object",
    "required": ["eventTime"],
    "properties": {
        "eventTime": {"type": "string", "format": "date-time"},
        "eventType": {"enum": list(get_args(EventType))},
        "run": {"type": "object", "required": ["runId"], "properties": {"runId": _TEXT}},
        "job": _NAMED,
        "inputs": {"type": "array", "items": _NAMED},
        "outputs": {"type": "array", "items": _NAMED},
        "dataset": _NAMED,
    },
}


def _taking(schema: dict[str, Any]) -> dict[str, Any]:
    """Declared by hand, since FastAPI would read a declared body before the key is checked, and not unpack it."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


@router.post("/", include_in_schema=False)
@router.post("", openapi_extra=_taking(_EVENT))
def post_lineage_event(caller: Sender, service: TheService, body: JsonBody) -> dict[str, int]:
    """The event is stored before the answer, and a job applies it within seconds. The body may be gzipped."""
    if isinstance(body, list):
        raise Refusal(400, "schema", f"$: this is an array; send several events to {router.prefix}/batch")
    return _accept(caller, service, {"$": body})


@router.post("/batch", openapi_extra=_taking({"type": "array", "items": _EVENT}))
def post_lineage_events(caller: Sender, service: TheService, body: JsonBody) -> dict[str, int]:
    """If one event is wrong, none is accepted."""
    if not isinstance(body, list):
        raise Refusal(400, "schema", "$: expected an array of events")
    return _accept(caller, service, {f"$[{index}]": event for index, event in enumerate(body)})


def _accept(caller: Caller, service: Service, by_path: dict[str, Any]) -> dict[str, int]:
    with faults_as_errors():
        events = [msgspec.json.encode(event_of(event, path)) for path, event in by_path.items()]
    service.lineage_inbox.add(caller.key.name, events)
    return {"accepted": len(events)}


@router.get("/failing", dependencies=[Depends(can_read)])
def list_failing_events(service: TheService, page: PageRequest) -> dict[str, Any]:
    """The accepted events that could not be applied yet, oldest first."""
    results = [
        {
            "key": row.actor,
            "received": timestamp(row.received),
            "failures": row.failures,
            "nextTry": timestamp(row.due),
            "problem": row.problem,
            "event": msgspec.json.decode(row.event),
        }
        for row in service.lineage_inbox.failing(page.offset, page.limit)
    ]
    total = service.lineage_inbox.counts()["failing"]
    return {"total": total, "offset": page.offset, "limit": page.limit, "results": results}


@router.post("/failing/retry", status_code=204, dependencies=[Depends(can_write)])
def retry_failing_events(service: TheService) -> None:
    """Without waiting for their next try."""
    service.lineage_inbox.retry_failing()


@router.delete("/failing", dependencies=[Depends(can_write)])
def discard_failing_events(service: TheService) -> dict[str, int]:
    return {"discarded": service.lineage_inbox.discard_failing()}
