"""Authenticating requests, with fixed credentials or with a token that is renewed when it expires."""

import base64
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote_plus

import httpx

from importer.errors import UNREACHABLE
from importer.readers.json_document import parse_json
from importer.remote.client import Client, Request, Response, StatusError, with_parameters
from importer.remote.secrets import Secrets
from importer.report.problem import Fault
from importer.report.wording import quote


class Grant(NamedTuple):
    """What is added to each request."""

    headers: dict[str, str]
    params: dict[str, str]

    def added_to(self, request: Request) -> Request:
        return replace(request, url=with_parameters(request.url, self.params), headers=request.headers | self.headers)


SignIn = Callable[[Client], Grant]


class Authenticator:
    """Given a way to sign in, it does so at the first request, and again after a 401 or 403. Threads may share it."""

    def __init__(self, credentials: Grant | SignIn) -> None:
        self._grant = credentials if isinstance(credentials, Grant) else None
        self._sign_in = None if isinstance(credentials, Grant) else credentials
        self._lock = threading.Lock()

    def send(self, client: Client, request: Request) -> Response:
        grant = self._grant or self._renewed(client, None)
        try:
            return client.send(grant.added_to(request))
        except StatusError as error:
            if self._sign_in is None or error.status not in (401, 403):
                raise
        return client.send(self._renewed(client, grant).added_to(request))

    def _renewed(self, client: Client, stale: Grant | None) -> Grant:
        with self._lock:
            if self._sign_in and self._grant is stale:
                self._grant = self._sign_in(client)
            assert self._grant is not None
            return self._grant


def bearer(token: str) -> Grant:
    return Grant({"Authorization": f"Bearer {token}"}, {})


def basic(user: str, password: str, secrets: Secrets) -> Grant:
    encoded = base64.b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
    secrets.keep(encoded)
    return Grant({"Authorization": f"Basic {encoded}"}, {})


def oauth(
    token_url: httpx.URL, id: str, secret: str, secrets: Secrets, form: dict[str, str], *, in_body: bool = False
) -> SignIn:
    """The client credentials grant. `form` has further fields of the token request, such as its scope."""
    form = {"grant_type": "client_credentials", **form}
    if in_body:
        request = Request(token_url, "POST", form=form | {"client_id": id, "client_secret": secret})
    else:  # RFC 6749, 2.3.1
        request = basic(quote_plus(id), quote_plus(secret), secrets).added_to(Request(token_url, "POST", form=form))

    def sign_in(client: Client) -> Grant:
        with signing_in("asking for an OAuth token", secrets):
            response = client.send(request)
            answer = response.document()
            if not isinstance(answer, dict) or not isinstance(answer.get("access_token"), str):
                raise StatusError('the answer has no "access_token"', response.status, response.content or b"")
        secrets.keep(answer["access_token"])
        return bearer(answer["access_token"])

    return sign_in


@contextmanager
def signing_in(doing: str, secrets: Secrets) -> Iterator[None]:
    """Adds to a fault what was being done, and the server's own reason (RFC 6749, 5.2)."""
    try:
        yield
    except Fault as fault:
        reasons = []
        with suppress(Fault):
            if isinstance(fault, StatusError) and isinstance(body := parse_json(fault.content), dict):
                reasons = [body[name] for name in ("error", "error_description") if isinstance(body.get(name), str)]
        said = f" (it says {', '.join(quote(secrets.hide(reason)) for reason in reasons)})" if reasons else ""
        raise Fault(UNREACHABLE, f"{doing}: {fault.message}{said}") from None
