"""Sessions, OAuth tokens, and what the server says of itself and of the caller."""

from contextlib import closing
from importlib.metadata import version
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from importer.model.model import Model
from importer.service import auth
from importer.service.auth import AnyCaller, Caller, TheService
from importer.service.bodies import Form
from importer.service.rest import entry_shapes
from importer.service.rest.wire import Several, Shape, json_body, present, reply, schema_of, takes
from importer.service.state.logins import LIFETIME

router = APIRouter(tags=["Sessions"])
oauth = APIRouter(tags=["Sessions"])

# Scripts branch on it. This is the last release whose imports are atomic by default, as ours are.
_COLLIBRA_VERSION = {"major": 2026, "minor": 6, "fullVersion": "2026.06.0", "displayVersion": "2026.06"}
_NO_STORE = {"Cache-Control": "no-store"}


class Credentials(msgspec.Struct):
    username: str
    password: str


@router.post("/auth/sessions", openapi_extra=takes(schema_of(Credentials)))
def log_in(
    request: Request,
    response: Response,
    service: TheService,
    given: Annotated[Credentials, Depends(json_body(Credentials))],
) -> Shape:
    key = service.keys.check(given.password, name=given.username)
    if key is None:
        raise auth.unauthorized("the user name is a key's name and the password its secret, and no key has these")
    response.headers.update(_NO_STORE)
    return {"csrfToken": auth.sign_in(request, response, service, key).csrf_token}


@router.get("/auth/sessions/current")
def get_session(
    caller: AnyCaller, include: Annotated[Several[Literal["csrfToken", "user"]] | None, Query()] = None
) -> Response:
    fields = present(csrfToken=caller.login and caller.login.csrf_token, user=_user(caller))
    return reply({name: value for name, value in fields.items() if name in (include or fields)})


@router.delete("/auth/sessions/current", status_code=204)
def log_out(response: Response, service: TheService, caller: AnyCaller) -> None:
    auth.sign_out(response, service, caller)


@router.get("/users/current")
def get_current_user(caller: AnyCaller) -> Response:
    return reply(_user(caller))


def _user(caller: Caller) -> Shape:
    return entry_shapes.shape(Model(), entry_shapes.actor_as_user(caller.key.name))


@router.get("/application/info")
def get_application_info(request: Request, caller: AnyCaller) -> Response:
    full = version("catalog-importer")
    major, minor = map(int, full.split(".")[:2])
    ours = {
        "name": "importer",
        "version": {"major": major, "minor": minor, "fullVersion": full, "displayVersion": full},
    }
    base = str(request.base_url).rstrip("/")
    return reply({"baseUrl": base, "version": _COLLIBRA_VERSION, "buildNumber": "importer", "solutions": [ours]})


_GRANT = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("grant_type", "client_id", "client_secret")},
}


@oauth.post("/rest/oauth/v2/token", openapi_extra=takes(_GRANT, "application/x-www-form-urlencoded"))
async def issue_token(request: Request, service: TheService) -> Response:
    """The client credentials grant. Its errors are those of RFC 6749, which OAuth libraries read."""
    with closing(Form()) as form:
        await form.read(request)
        grant, name, secret = map(form.text, ("grant_type", "client_id", "client_secret"))
    if not secret:
        name, secret = auth.basic_credentials(request) or ("", "")
    key = await run_in_threadpool(service.keys.check, secret, name)
    if key is None:
        response = reply({"error": "invalid_client", "error_description": "no key has this name and secret"}, 401)
    elif grant != "client_credentials":
        response = reply({"error": "unsupported_grant_type", "error_description": "use client_credentials"}, 400)
    else:
        login = await run_in_threadpool(service.logins.open, key)
        seconds = int(LIFETIME.total_seconds())
        response = reply({"access_token": login.token, "token_type": "Bearer", "expires_in": seconds})
    response.headers.update(_NO_STORE)
    return response
