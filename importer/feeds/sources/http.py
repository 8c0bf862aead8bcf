"""HTTP for sources: credentials, retries and limits. No request leaves the origin that it was meant for."""

import base64
import logging
import re
import threading
import time
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import httpx
import tenacity

from importer.feeds.expressions import Data
from importer.feeds.secrets import Secrets
from importer.feeds.sources.reader import MAX_DOCUMENT_BYTES, UNREACHABLE, parse_json
from importer.log import log
from importer.report.problem import Fault
from importer.report.wording import plural, quote

_TRANSIENT = {408, 420, 425, 429, 500, 502, 503, 504}
_LONGEST_WAIT = 600  # seconds
_MOST_REDIRECTS = 5
_FIRST_WAIT = 0.5
_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^"<])*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;,]*)')
_trusted = cache(httpx.create_ssl_context)  # loading the certificates takes longer than most requests

# httpx logs each URL, and a query may hold a secret.
_is_ours = ContextVar("is_ours", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _is_ours.get())

NO_CONTENT = object()


@dataclass(frozen=True)
class Request:
    url: httpx.URL
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    json: Data | None = None
    form: Data | None = None
    kept: tuple[str, ...] = ()
    """The secret query parameters, which go along to every page."""


class Response(NamedTuple):
    url: httpx.URL
    content: bytes | None
    """None for 204 No Content."""
    next_link: str | None = None

    def document(self) -> Any:
        if self.content is None:
            return NO_CONTENT
        if self.content.lstrip()[:1] == b"<":
            raise Fault(UNREACHABLE, "the answer is HTML or XML, not JSON; is it a login page?")
        return parse_json(self.content.removeprefix(b"\xef\xbb\xbf"))


class _Transient(Fault):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(UNREACHABLE, message)
        self.wait = wait


class _Unauthorized(Fault):
    pass


def origin_of(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def web_url(text: str, where: str = "") -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        if (url := httpx.URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise Fault("bad-value", "this is no http or https URL", where)


def with_parameters(url: httpx.URL, parameters: Any) -> httpx.URL:
    try:
        return url.copy_merge_params(parameters) if parameters else url
    except httpx.InvalidURL as error:
        raise Fault("bad-value", f"the URL cannot be made: {error}") from None


def follow(base: httpx.URL, link: str, what: str) -> httpx.URL:
    """Where a server's link leads."""
    try:
        url = base.join(link)
    except (httpx.InvalidURL, ValueError):
        raise Fault("bad-value", f"{what} is no URL") from None
    if origin_of(url) != origin_of(base):
        there = quote(f"{url.scheme}://{url.netloc.decode()}")
        raise Fault(UNREACHABLE, f"{what} leads away from the feed's origin, to {there}, and is not followed")
    return url


class Client:
    """Threads may share it."""

    def __init__(self, timeout: float = 30, retries: int = 4) -> None:
        self._timeout, self._retries = timeout, retries
        headers = {"Accept": "application/json", "User-Agent": "importer"}
        self._client = httpx.Client(timeout=timeout, headers=headers, verify=_trusted())

    def close(self) -> None:
        self._client.close()

    def send(self, request: Request) -> Response:
        def wait(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
            return float(min(_FIRST_WAIT * 2 ** (state.attempt_number - 1), 30) if asked is None else asked)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=wait,
            before_sleep=lambda state: log.info("request_retried", attempt=state.attempt_number, wait=wait(state)),
            reraise=True,
        )
        token = _is_ours.set(True)
        try:
            return retrying(self._attempt, request)
        except _Transient as fault:
            raise Fault(UNREACHABLE, f"{fault.message}, in {plural(self._retries + 1, 'attempt')}") from None
        finally:
            _is_ours.reset(token)

    def _attempt(self, request: Request) -> Response:
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                with self._client.stream(
                    request.method, request.url, headers=request.headers, json=request.json, data=request.form
                ) as response:
                    if not response.has_redirect_location:
                        _check_status(response)
                        content = None if response.status_code == 204 else self._content(response)
                        return Response(request.url, content, _next_link(response))
                    request = replace(request, url=follow(request.url, response.headers["Location"], "a redirect"))
                    if response.status_code == 303:
                        request = Request(request.url, headers=request.headers)
        except httpx.TimeoutException:
            raise _Transient(f"the server did not answer within {self._timeout:g} s") from None
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):  # their text would quote the header
            raise Fault("bad-value", "the URL or a header holds characters that HTTP does not allow") from None
        except httpx.RequestError as error:
            raise _Transient(f"the request failed: {error or type(error).__name__}") from None
        raise Fault(UNREACHABLE, f"the server redirects more than {_MOST_REDIRECTS} times")

    def _content(self, response: httpx.Response) -> bytes:
        content, deadline = bytearray(), time.monotonic() + 10 * self._timeout
        for part in response.iter_bytes():
            content += part
            if len(content) > MAX_DOCUMENT_BYTES:
                raise Fault("limit", f"the answer is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
            if time.monotonic() > deadline:
                raise _Transient(f"the answer did not end within {10 * self._timeout:g} s")
        return bytes(content)


def _next_link(response: httpx.Response) -> str | None:
    """httpx's own `links` loses one whose URL holds ";", or whose other parameters hold "="."""
    for url, parameters in _LINK.findall(response.headers.get("Link", "")):
        for name, value in _LINK_PARAMETER.findall(parameters):
            if name.lower() == "rel" and "next" in value.strip("\"'").lower().split():
                return str(url).strip()
    return None


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    message = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status in _TRANSIENT:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        if wait is not None and wait > _LONGEST_WAIT:
            raise Fault(UNREACHABLE, f"{message}, and asks to wait {wait:,.0f} s, over the limit of {_LONGEST_WAIT}")
        raise _Transient(message, wait)
    if status in (401, 403):
        raise _Unauthorized(UNREACHABLE, f'{message}; check "auth"')
    if not response.is_success:
        raise Fault(UNREACHABLE, message)


def _retry_after(header: str) -> float | None:
    """Seconds, a Unix time or an HTTP date."""
    with suppress(ValueError):
        if header.replace(".", "", 1).isdecimal():
            return max(float(header) - time.time() * (float(header) > 1e9), 0)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return None


class Credentials:
    """A source's `auth`."""

    def __init__(self, auth: Data, secrets: Secrets) -> None:
        self._secrets, self._headers = secrets, {}
        self._token_request: Request | None = None
        self._lock = threading.Lock()
        if "bearer" in auth:
            self._headers = {"Authorization": f"Bearer {secrets.reveal(auth['bearer'])}"}
        elif basic := auth.get("basic"):
            self._headers = self._basic(
                secrets.reveal(basic["username"], is_public=True), secrets.reveal(basic["password"])
            )
        elif header := auth.get("header"):
            self._headers = {
                header["name"]: f"{header.get('prefix', '').strip()} {secrets.reveal(header['value'])}".strip()
            }
        elif oauth := auth.get("oauth"):
            id, secret = secrets.reveal(oauth["clientId"], is_public=True), secrets.reveal(oauth["clientSecret"])
            form = {"grant_type": "client_credentials", **oauth.get("params", {})}
            form |= {"scope": oauth["scope"]} if "scope" in oauth else {}
            in_body = oauth.get("credentials") == "body"
            self._token_request = Request(
                web_url(oauth["tokenUrl"], "/source/auth/oauth/tokenUrl"),
                "POST",
                {} if in_body else self._basic(quote_plus(id), quote_plus(secret)),  # RFC 6749, 2.3.1
                form=form | {"client_id": id, "client_secret": secret} if in_body else form,
            )

    def send(self, client: Client, request: Request) -> Response:
        headers = self._headers or self._renewed(client, self._headers)
        try:
            return client.send(replace(request, headers=request.headers | headers))
        except _Unauthorized:
            if self._token_request is None:
                raise
        # A token can expire in the middle of a long read.
        return client.send(replace(request, headers=request.headers | self._renewed(client, headers)))

    def _renewed(self, client: Client, stale: dict[str, str]) -> dict[str, str]:
        with self._lock:
            if self._token_request and self._headers == stale:
                try:
                    answer = client.send(self._token_request).document()
                    if not isinstance(answer, dict) or not isinstance(answer.get("access_token"), str):
                        raise Fault(UNREACHABLE, 'the answer has no "access_token"')
                except Fault as fault:
                    raise Fault(UNREACHABLE, f"asking for an OAuth token: {fault.message}") from None
                self._secrets.keep(answer["access_token"])
                self._headers = {"Authorization": f"Bearer {answer['access_token']}"}
            return self._headers

    def _basic(self, user: str, password: str) -> dict[str, str]:
        encoded = base64.b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
        self._secrets.keep(encoded)
        return {"Authorization": f"Basic {encoded}"}
