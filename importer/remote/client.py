"""An HTTP client with retries and limits. No request leaves the origin that it was meant for."""

import logging
import os
import re
import ssl
import time
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from typing import IO, Any, NamedTuple

import httpx
import socksio
import tenacity

from importer import log
from importer.errors import UNREACHABLE
from importer.readers.json_document import MAX_DOCUMENT_BYTES, parse_json
from importer.report.problem import Fault
from importer.report.wording import plural, quote

_TRANSIENT = {408, 420, 425, 429, 500, 502, 503, 504}
_ANSWERS = {200, 201, 203, 204, 206}
_LONGEST_REASON = 2**14
_LONGEST_WAIT = 600  # seconds
_MOST_REDIRECTS = 5
_FIRST_WAIT = 0.5
_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^"<])*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;,]*)')

# httpx logs each URL, and a query may hold a secret.
_is_ours = ContextVar("is_ours", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _is_ours.get())

NO_CONTENT = object()


@dataclass(frozen=True)
class Request:
    url: httpx.URL
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    json: Any = None
    form: dict[str, Any] | None = None
    kept: tuple[str, ...] = ()
    """The secret query parameters, which go along to every page."""
    files: dict[str, tuple[str, IO[bytes], str]] | None = None
    """Uploads, each with its name and type. They make `form` multipart."""
    is_repeatable: bool = True
    """If not, it is tried again only when it cannot have been carried out: after a 429, or with no connection."""
    most_bytes: int = MAX_DOCUMENT_BYTES
    """Of its answer."""


class Response(NamedTuple):
    url: httpx.URL
    content: bytes | None
    """None for 204 No Content."""
    status: int
    headers: dict[str, str]
    """By their names in lower case."""
    next_link: str | None

    def document(self) -> Any:
        if self.content is None:
            return NO_CONTENT
        if self.content.lstrip()[:1] == b"<":
            raise Fault(UNREACHABLE, "the answer is HTML or XML, not JSON; is it a login page?")
        return parse_json(self.content.removeprefix(b"\xef\xbb\xbf"))


class _Transient(Fault):
    def __init__(self, message: str, wait: float | None = None, *, may_be_done: bool = True) -> None:
        super().__init__(UNREACHABLE, message)
        self.wait, self.may_be_done = wait, may_be_done


class AnswerTooLarge(Fault):
    pass


class StatusError(Fault):
    """An answer whose status another try would not change."""

    def __init__(self, message: str, status: int, content: bytes) -> None:
        super().__init__(UNREACHABLE, message)
        self.status, self.content = status, content


def origin_of(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def web_url(text: str, where: str = "", base: httpx.URL | None = None) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        if (url := base.join(text) if base else httpx.URL(text)).scheme in ("http", "https") and url.host:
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
        raise Fault(UNREACHABLE, f"{what} leads away from its origin, to {there}, and is not followed")
    return url


class Client:
    """Raises `Fault` for whatever goes wrong. Threads may share it."""

    def __init__(
        self,
        timeout: float = 30,
        retries: int = 4,
        *,
        needs_answers: bool = True,
        auth_advice: str = "",
        uses_proxies: bool = True,
    ) -> None:
        """Unless it `needs_answers`, any 2xx status will do. `auth_advice` ends the message of a 401 or 403."""
        self._auth_advice = auth_advice
        self._timeout, self._retries, self._needs_answers = timeout, retries, needs_answers
        headers = {"Accept": "application/json", "User-Agent": "importer"}
        trusted = _trusted(os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None)
        try:
            self._client = httpx.Client(timeout=timeout, headers=headers, verify=trusted, trust_env=uses_proxies)
        except (ValueError, httpx.InvalidURL):  # their text would quote the proxy's password
            message = (
                "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY take an http, https or socks5 URL, and NO_PROXY takes hosts"
            )
            raise Fault(UNREACHABLE, f"a proxy setting is wrong: {message}") from None

    def close(self) -> None:
        self._client.close()

    def send(self, request: Request) -> Response:
        def wait(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
            return float(min(_FIRST_WAIT * 2 ** (state.attempt_number - 1), 30) if asked is None else asked)

        def may_retry(error: BaseException) -> bool:
            return isinstance(error, _Transient) and (request.is_repeatable or not error.may_be_done)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_retry),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=wait,
            before_sleep=lambda state: log.info("request_retried", attempt=state.attempt_number, wait=wait(state)),
            reraise=True,
        )
        token = _is_ours.set(True)
        try:
            return retrying(self._attempt, request)
        except _Transient as fault:
            attempts = f", in {plural(self._retries + 1, 'attempt')}" if may_retry(fault) else ""
            raise Fault(UNREACHABLE, fault.message + attempts) from None
        finally:
            _is_ours.reset(token)

    def _attempt(self, request: Request) -> Response:
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                with self._client.stream(
                    request.method,
                    request.url,
                    headers=request.headers,
                    json=request.json,
                    data=request.form,
                    files=request.files,
                ) as response:
                    if not response.has_redirect_location:
                        _check_status(response, self._auth_advice, needs_answer=self._needs_answers)
                        content = None if response.status_code == 204 else self._content(response, request.most_bytes)
                        status, headers = response.status_code, dict(response.headers)
                        return Response(request.url, content, status, headers, _next_link(response))
                    request = replace(request, url=follow(request.url, response.headers["Location"], "a redirect"))
                    if response.status_code == 303:
                        request = Request(request.url, headers=request.headers)
        except httpx.TimeoutException:
            raise _Transient(f"the server did not answer within {self._timeout:g} s") from None
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):  # their text would quote the header
            raise Fault("bad-value", "the URL or a header holds characters that HTTP does not allow") from None
        except socksio.SOCKSError:
            raise Fault(UNREACHABLE, "the proxy does not answer as a SOCKS 5 proxy would") from None
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "for a private certificate authority, set SSL_CERT_FILE"
                raise Fault(UNREACHABLE, f"the server's certificate is not trusted: {error}; {advice}") from None
            message = f"the request failed: {str(error).rstrip('.') or type(error).__name__}"
            raise _Transient(message, may_be_done=not isinstance(error, httpx.ConnectError)) from None
        raise Fault(UNREACHABLE, f"the server redirects more than {_MOST_REDIRECTS} times")

    def _content(self, response: httpx.Response, most_bytes: int) -> bytes:
        content, deadline = bytearray(), time.monotonic() + 10 * self._timeout
        for part in response.iter_bytes():
            content += part
            if len(content) > most_bytes:
                raise AnswerTooLarge("limit", f"the answer is larger than the limit of {most_bytes >> 20} MB")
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


def _check_status(response: httpx.Response, auth_advice: str, *, needs_answer: bool) -> None:
    status, wait = response.status_code, _retry_after(response.headers.get("Retry-After", ""))
    message = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    # 202 says that the answer is not ready. Some servers limit the rate with a 403.
    if status in _TRANSIENT or (status == 202 and needs_answer) or (status == 403 and wait is not None):
        if wait is not None and wait > _LONGEST_WAIT:
            raise Fault(UNREACHABLE, f"{message}, and asks to wait {wait:,.0f} s, over the limit of {_LONGEST_WAIT}")
        raise _Transient(message, wait, may_be_done=status != 429)
    if status not in _ANSWERS and (needs_answer or not response.is_success):
        content = b""
        with suppress(httpx.HTTPError):
            content = next(response.iter_bytes(_LONGEST_REASON), b"")
        raise StatusError(message + auth_advice * (status in (401, 403)), status, content)


def _retry_after(header: str) -> float | None:
    """Seconds, a Unix time or an HTTP date, which is in GMT even where it does not say so."""
    with suppress(ValueError, OverflowError):
        if header.replace(".", "", 1).isdecimal():
            return max(float(header) - time.time() * (float(header) > 1e9), 0)
        moment = parsedate_to_datetime(header)
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), 0)
    return None


@cache  # loading the certificates takes longer than most requests
def _trusted(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=file, capath=folder) if file or folder else httpx.create_ssl_context()
    except OSError as error:
        raise Fault(UNREACHABLE, f"cannot read the certificates in SSL_CERT_FILE: {error.strerror}") from None
