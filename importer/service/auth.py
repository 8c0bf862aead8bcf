"""Who is calling, and what they may do.

@router.post("/things")
def add(service: TheService, caller: Writer): ...     # or Reader, or Annotated[Caller, Depends(Needs("feeds:read"))]
"""

import base64
import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response

from importer.report.wording import listing, quote
from importer.service.errors import Refusal
from importer.service.service import Service
from importer.service.state.keys import Key
from importer.service.state.logins import Login

COOKIE = "JSESSIONID"


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(service_of)]


@dataclass(frozen=True)
class Caller:
    key: Key
    login: Login | None = None
    """The session or OAuth token, if the caller showed one rather than the key itself."""

    def require(self, *scopes: str) -> None:
        for scope in scopes:
            if not self.key.allows(scope):
                raise Refusal(403, "forbidden", f"the key {quote(self.key.name)} lacks the scope {scope}")

    def check_csrf(self, token: str) -> None:
        """For the pages' forms, which carry `login.csrf_token`. Scripts send none, so the API does not ask."""
        if not self.login or not secrets.compare_digest(token.encode(errors="replace"), self.login.csrf_token.encode()):
            raise Refusal(403, "forbidden", "this form is out of date; load the page again")


def is_from_another_site(request: Request) -> bool:
    """Browsers say so in headers that no page can set; scripts send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers.get("host", "").lower()


def basic_credentials(request: Request) -> tuple[str, str] | None:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    try:
        name, _, secret = base64.b64decode(value).decode().partition(":")
    except ValueError:
        return None
    return (name, secret) if scheme.lower() == "basic" else None


def identify(request: Request, service: TheService) -> Caller | None:
    """The caller, if any. An `Authorization` header that means nothing gives way to the cookie."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if key := service.keys.check(token.strip()):
            return Caller(key)
        if login := service.logins.find(token.strip()):
            return Caller(login.key, login)
    # A browser adds a cookie, or Basic credentials that it remembers, to any page's requests.
    if is_from_another_site(request):
        return None
    if (basic := basic_credentials(request)) and (key := service.keys.check(basic[1], name=basic[0])):
        return Caller(key)
    if COOKIE in request.cookies and (login := service.logins.find(request.cookies[COOKIE])):
        return Caller(login.key, login)
    return None


def unauthorized(message: str) -> Refusal:
    return Refusal(401, "unauthorized", message, {"WWW-Authenticate": 'Basic realm="importer", charset="UTF-8"'})


class Needs:
    """A dependency that gives the `Caller`: 401 without a key, and 403 unless it has one of the scopes, if any."""

    def __init__(self, *scopes: str) -> None:
        self.scopes = scopes

    def __call__(self, request: Request, service: TheService) -> Caller:
        caller = identify(request, service)
        if caller is None:
            if is_from_another_site(request):
                raise Refusal(401, "unauthorized", "a request from another site needs a bearer token")
            raise unauthorized(
                "no valid key: send its secret as a bearer token, or its name and secret as user name and password"
            )
        if self.scopes and not any(map(caller.key.allows, self.scopes)):
            message = f"the key {quote(caller.key.name)} lacks the scope {listing(self.scopes, 'or')}"
            raise Refusal(403, "forbidden", message)
        return caller


any_key, can_read, can_write = Needs(), Needs("catalog:read"), Needs("catalog:write")
AnyCaller = Annotated[Caller, Depends(any_key)]
Reader = Annotated[Caller, Depends(can_read)]
Writer = Annotated[Caller, Depends(can_write)]


def sign_in(request: Request, response: Response, service: Service, key: Key) -> Login:
    """Ends the caller's open session, and sets the cookie of a new one. Get `key` from `service.keys.check`."""
    if is_from_another_site(request):
        raise Refusal(403, "forbidden", "another site cannot sign you in")
    if COOKIE in request.cookies:
        service.logins.close(request.cookies[COOKIE])
    login = service.logins.open(key)
    response.set_cookie(COOKIE, login.token, httponly=True, samesite="strict", secure=request.url.scheme == "https")
    return login


def sign_out(response: Response, service: Service, caller: Caller) -> None:
    if caller.login:
        service.logins.close(caller.login.token)
    response.delete_cookie(COOKIE)
