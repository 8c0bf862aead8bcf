"""Refusals, and Collibra's error body."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import TypeVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from importer import log
from importer.errors import ImporterError, InputError, UsageError
from importer.report.wording import printable, quote

T = TypeVar("T")

_LEFT_OUT = {
    "/rest/2.0/assignments": "assignments, so any asset may have any attribute or status, in any domain",
    "/rest/2.0/search": "search; find assets by name with GET /rest/2.0/assets?name=",
    "/rest/2.0/outputModule": "the Output Module; read lists such as /rest/2.0/assets, or use `importer export`",
    "/rest/2.0/workflow": "workflows",
    "/graphql": "GraphQL; read lists such as /rest/2.0/assets",
}


class Refusal(HTTPException):
    """Answered with Collibra's error body, unless a route or its router catches it first."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, printable(message), headers)
        self.code = code


def not_found(noun: str, key: object) -> Refusal:
    return Refusal(404, "not-found", f"no {noun} {quote(key)}")


def required(found: T | None, noun: str, key: object) -> T:
    if found is None:
        raise not_found(noun, key)
    return found


def unsupported(what: str) -> Refusal:
    return Refusal(400, "unsupported", f"{what} is not supported by this server")


def unportable(reason: str) -> Refusal:
    return Refusal(400, "portability", f"{reason} (this server runs with --strict)")


def refusal_of(request: Request, error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=404 | 405):
            left_out = (what for start, what in _LEFT_OUT.items() if request.url.path.startswith(start))
            reason = next((f"it leaves out {what}" for what in left_out), "/openapi.json lists them")
            message = f"this server has no endpoint {request.method} {request.url.path}; {reason}"
            return Refusal(error.status_code, "unsupported", message, error.headers)
        case HTTPException():
            return Refusal(error.status_code, "bad-request", error.detail, error.headers)
        case RequestValidationError():
            faults = (
                f"{'.'.join(map(str, one['loc'][1:] or one['loc']))}: {one['msg'].removeprefix('Value error, ')}"
                for one in error.errors()[:10]
            )
            return Refusal(400, "bad-request", "; ".join(faults))
        case InputError(problems=[first, *_]):
            return Refusal(404 if first.code == "not-found" else 400, first.code, first.message)
        case UsageError():
            return Refusal(400, "bad-request", str(error))
        case ClientDisconnect():
            return Refusal(400, "bad-request", "the request broke off")
        case ImporterError() | OSError() | PoolTimeout():
            # The reason names hosts and paths, and the caller may have shown no key yet.
            log.error("request_failed", reason=str(error))
            return Refusal(503, "unavailable", "the server cannot use its database or disk; its log says why")
    return Refusal(500, "internal", "an internal error; the server's log has the details")


def answer(request: Request, error: Exception) -> JSONResponse:
    refusal = refusal_of(request, error)
    body = {
        "statusCode": refusal.status_code,
        "errorCode": refusal.code,
        "titleMessage": HTTPStatus(refusal.status_code).phrase,
        "userMessage": refusal.detail,
        "properties": {},
    }
    return JSONResponse(body, refusal.status_code, refusal.headers)


def install(app: FastAPI) -> None:
    for kind in (
        HTTPException,
        RequestValidationError,
        ImporterError,
        ClientDisconnect,
        OSError,
        PoolTimeout,
        Exception,
    ):
        app.add_exception_handler(kind, answer)
