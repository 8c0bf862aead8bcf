"""What the endpoints under `/api/v1` share: scopes, pages, and errors as problem details (RFC 9457)."""

from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from importer.errors import UNREACHABLE, ImporterError, InputError
from importer.feeds.feeds import Feeds
from importer.report.problem import Problem
from importer.report.wording import printable, quote
from importer.service.auth import Caller, Needs, TheService
from importer.service.errors import Refusal, refusal_of
from importer.service.feeds.runs import require_scope_to_push

can_read, can_write = Needs("feeds:read"), Needs("feeds:write")
FeedWriter = Annotated[Caller, Depends(can_write)]

_STATUSES = {"not-found": 404, "conflict": 409, "guard": 409, UNREACHABLE: 502}


def _to_read(caller: Annotated[Caller, Depends(can_read)], service: TheService) -> Feeds:
    return service.catalog.feeds


def _to_write(caller: FeedWriter, service: TheService) -> Feeds:
    return service.catalog.acting_as(caller.key.name).feeds


def _to_steer(request: Request, caller: FeedWriter, service: TheService) -> Feeds:
    require_scope_to_push(service, caller, request.path_params.get("name"))
    return _to_write(caller, service)


ToRead = Annotated[Feeds, Depends(_to_read)]
ToWrite = Annotated[Feeds, Depends(_to_write)]
ToSteer = Annotated[Feeds, Depends(_to_steer)]
"""For a change to what a feed writes."""


class StrictBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PageParameters:
    def __init__(
        self, offset: Annotated[int, Query(ge=0, le=10**9)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> None:
        self.offset, self.limit = offset, limit

    def of(self, items: Sequence[Any]) -> dict[str, Any]:
        results = items[self.offset : self.offset + self.limit]
        return {"total": len(items), "offset": self.offset, "limit": self.limit, "results": results}


PageRequest = Annotated[PageParameters, Depends()]


class ProblemRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                self._refuse_unknown_parameters(request)
                return await handle(request)
            except (HTTPException, RequestValidationError, ImporterError, OSError) as error:
                return _details(request, error)

        return handle_or_explain

    def _refuse_unknown_parameters(self, request: Request) -> None:
        """A write that ignored `?dryRun=true` would run for real."""
        known = {parameter.alias for parameter in self.dependant.query_params}
        for name in request.query_params.keys() - known if request.method != "GET" else ():
            raise Refusal(400, "bad-request", f"no query parameter {quote(name)} here; options go in the JSON body")


def _details(request: Request, error: Exception) -> Response:
    problems: list[Problem] = error.problems if isinstance(error, InputError) else []
    if problems:
        # One with a file is about the feed or its source, and not about what the request names.
        first = problems[0]
        status = 422 if first.file and first.code != UNREACHABLE else _STATUSES.get(first.code, 400)
        refusal = Refusal(status, first.code, first.message)
    else:
        refusal = refusal_of(request, error)
    body = {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status_code).phrase,
        "status": refusal.status_code,
        "detail": refusal.detail,
        "instance": printable(request.url.path),
        "code": refusal.code,
    }
    more = {"problems": [problem.to_dict() | {"message": printable(problem.message)} for problem in problems[:100]]}
    return JSONResponse(body | more, refusal.status_code, refusal.headers, "application/problem+json")
