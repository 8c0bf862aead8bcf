"""The connection to a tenant: signing in, reading lists a few requests at a time, writing, and awaiting jobs."""

import ipaddress
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import httpx
import msgspec

from importer.errors import UNREACHABLE, UsageError
from importer.remote import auth
from importer.remote.client import AnswerTooLarge, Client, Request, StatusError, web_url
from importer.remote.secrets import Secrets
from importer.report.problem import Fault
from importer.report.wording import printable
from importer.spool import CHUNK_BYTES, chunked
from importer.tenant.remote import answers

T = TypeVar("T")

REJECTED = "rejected"
"""The code of a write that the tenant has refused, and that will therefore never arrive."""
PAGE = 1000
PAGE_BYTES = CHUNK_BYTES
"""A larger page is asked for again, with fewer entries."""
TIMEOUT_SECONDS = 120.0
RETRIES = 4
_AT_ONCE = 4
_PREFIX = "/rest/2.0"
_WITH_CURSORS = {"/communities", "/domains", "/assets", "/attributes", "/relations", "/complexRelations"}
_UNFINISHED = ["WAITING", "RUNNING", "CANCELING"]
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS, _LONGEST_JOB_HOURS = 0.1, 10, 6
_JOB_APPEARS_SECONDS = 10  # Collibra's own poller allows a new job this long to be found
_VARIABLES = "COLLIBRA_USER and COLLIBRA_PASSWORD, COLLIBRA_CLIENT_ID and COLLIBRA_CLIENT_SECRET, or COLLIBRA_TOKEN"
# NUL and half of a surrogate pair, which no catalog can store. The other escapes are matched to be passed over.
_MAY_BE_UNSTORABLE = re.compile(rb"\\u(?:0000|d[89a-f])", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(u0000|ud[89a-f]..)|.)", re.IGNORECASE)


def tenant_url(text: str) -> str:
    """In the form that is stored. The text is never quoted, since it may hold a password."""
    try:
        url = web_url(text.strip())
    except Fault:
        raise UsageError("a tenant's address is a URL such as https://acme.collibra.com") from None
    if url.userinfo or url.query or url.fragment:
        raise UsageError(f"a tenant's address holds no user, password or query; sign in with {_VARIABLES}")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise UsageError("plain HTTP would show the credentials to the network; use https://")
    return str(url).rstrip("/").removesuffix(_PREFIX)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credentials(url: str, secrets: Secrets) -> auth.Grant | auth.SignIn:
    ways = [("USER", "PASSWORD"), ("CLIENT_ID", "CLIENT_SECRET"), ("TOKEN",)]
    given = [way for way in ways if any(os.environ.get(f"COLLIBRA_{name}", "").strip() for name in way)]
    if len(given) != 1:
        raise UsageError(f"to sign in to the tenant, set {'only one of these: ' if given else ''}{_VARIABLES}")

    def variable(name: str, *, is_public: bool = False) -> Any:
        try:
            return secrets.reveal({"env": f"COLLIBRA_{name}"}, is_public=is_public)
        except Fault as fault:
            raise UsageError(fault.message) from None

    if "USER" in given[0]:
        return auth.basic(variable("USER", is_public=True), variable("PASSWORD"), secrets)
    if "CLIENT_ID" in given[0]:
        id, secret = variable("CLIENT_ID", is_public=True), variable("CLIENT_SECRET")
        return auth.oauth(httpx.URL(f"{url}/rest/oauth/v2/token"), id, secret, secrets, {}, in_body=True)
    return auth.bearer(variable("TOKEN"))


@dataclass(frozen=True)
class Query(Generic[T]):
    """Something to read, and what to do with each page of it."""

    path: str
    shape: type[T]
    take: Callable[[list[T]], object]
    parameters: dict[str, Any] = field(default_factory=dict)
    is_paged: bool = True
    on_status: dict[int, Callable[[], object]] = field(default_factory=dict)
    """The error statuses that are an answer."""
    previous: list[T] = field(default_factory=list)
    """The page before this one."""
    size: int | None = None
    """How many entries to ask for, if not a whole `PAGE`."""


class _Page(NamedTuple):
    results: list[Any]
    following: Query[Any] | None = None


class Api:
    """A tenant's REST API. Paths are those below /rest/2.0. It raises `Fault` for whatever goes wrong."""

    def __init__(self, url: str) -> None:
        self.url, self._secrets = url, Secrets()
        self._authenticator = auth.Authenticator(_credentials(url, self._secrets))
        self._client = Client(
            TIMEOUT_SECONDS,
            RETRIES,
            needs_answers=False,
            auth_advice="; check the COLLIBRA_ variables, and this user's permissions",
            uses_proxies=not _is_loopback(httpx.URL(url).host),
        )
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._totals: dict[str, int] = {}
        self.on_progress: Callable[[str, int], None] = lambda doing, count: None
        """Called with what is being done, and how many more things have been read."""

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def get(self, path: str, shape: Any, parameters: dict[str, Any] | None = None) -> Any:
        return self._send(self._reading(path, parameters), shape)

    def _reading(self, path: str, parameters: dict[str, Any] | None) -> Request:
        return Request(httpx.URL(self.url + _PREFIX + path, params=parameters or None))

    def pages(self, path: str, **parameters: Any) -> int:
        """How many requests a whole list takes."""
        key = f"{path} {parameters}"
        if key not in self._totals:
            self._totals[key] = self.get(path, answers.Page[Any], parameters | {"limit": 1}).total or 0
        return self._totals[key] // PAGE + 1

    def read(self, queries: Iterable[Query[Any]]) -> None:
        """Each `take` runs in the caller's thread, while the next pages are on their way."""
        waiting = iter(queries)
        running: deque[tuple[Query[Any], Future[_Page]]] = deque()
        while True:
            for query in islice(waiting, _AT_ONCE - len(running)):
                running.append((query, self._pool.submit(self._page, query)))
            if not running:
                return
            query, future = running.popleft()
            try:
                results, following = future.result()
            except StatusError as error:
                if error.status not in query.on_status:
                    raise
                query.on_status[error.status]()
                continue
            if following:
                running.append((following, self._pool.submit(self._page, following)))
            query.take(results)
            self.on_progress(f"reading {query.path.split('/')[1]}", len(results))

    def _page(self, query: Query[T]) -> _Page:
        shape: Any = query.shape
        if not query.is_paged:
            found = self.get(query.path, shape | list[shape])
            return _Page(found if isinstance(found, list) else [found])
        asked = query.size or PAGE
        parameters = {"limit": asked, **query.parameters}
        if query.path in _WITH_CURSORS and "offset" not in parameters:
            parameters.setdefault("cursor", "")
        request = self._reading(query.path, parameters)
        try:
            content = self._content(replace(request, most_bytes=PAGE_BYTES) if asked > 1 else request)
        except AnswerTooLarge:
            if asked == 1:
                raise
            return self._page(replace(query, size=max(asked // 8, 1)))
        page = self._decoded(request, content, answers.Page[shape])
        if page.results and page.results == query.previous:
            raise Fault(UNREACHABLE, f"GET {query.path}: the tenant gives the same page again")
        offset = parameters.get("offset", 0) + len(page.results)
        # A total may be missing or too small, so a full page is never taken for the last.
        size = page.limit if page.limit and 0 < page.limit < asked else asked
        has_more = offset < (page.total or 0) or len(page.results) >= size
        if "cursor" not in parameters and (page.total or 0) <= 0:  # uncounted, so only an empty page is the last
            has_more = True
        if page.next_cursor:
            if page.next_cursor == parameters.get("cursor"):
                raise Fault(UNREACHABLE, f"GET {query.path}: the tenant gives the same cursor again")
            step = {"cursor": page.next_cursor}
        elif page.results and has_more and not parameters.get("cursor"):  # older releases have no cursors
            step = {"offset": offset}
        else:
            return _Page(page.results)
        fitting = len(page.results) * PAGE_BYTES // (2 * len(content)) if query.size else PAGE
        following = replace(query, parameters=query.parameters | step, on_status={}, previous=page.results)
        return _Page(page.results, replace(following, size=max(fitting, 1) if fitting < PAGE else None))

    def write(self, method: str, path: str, body: Any = None) -> None:
        self._write(Request(httpx.URL(self.url + _PREFIX + path), method, json=body), Any)

    def remove_each(self, paths: Iterable[str]) -> None:
        """What is gone already is as good as removed."""

        def remove(path: str) -> None:
            with tolerating(404):
                self._send(Request(httpx.URL(self.url + _PREFIX + path), "DELETE"), Any)

        for chunk in chunked(paths, _AT_ONCE):
            self._announce_write(chunk[0])
            list(self._pool.map(remove, chunk))

    def run_job(self, path: str, ids: list[str]) -> None:
        self._await_success(self._write(Request(httpx.URL(self.url + _PREFIX + path), "POST", json=ids), answers.Job))

    def run_import(self, commands: bytes, **options: str) -> None:
        """As one transaction. From 2026.07 a tenant continues after an error, unless it is told not to."""
        name = "importer-push.json"
        form = {"fileName": name, "continueOnError": "false", "deleteFile": "true", **options}
        url = httpx.URL(f"{self.url}{_PREFIX}/import/json-job")
        with BytesIO(commands) as file:  # httpx leaves its request to the garbage collector, which seldom runs
            job = self._write(
                Request(url, "POST", form=form, files={"file": (name, file, "application/json")}), answers.Job
            )
        self._await_success(job, is_import=True)

    def await_own_jobs(self) -> None:
        """A job of an unfinished push may still be running, and the answer that held its id may never have come."""
        mine, jobs = {}, list[answers.Job]()
        with tolerating(400, 403, 404):  # an OAuth client may be no user
            mine = {"createdBy": self.get("/users/current", answers.Reference).id}
        with tolerating(400, 403, 404, 405):  # older releases do not list jobs, and a user may not be allowed to
            self.read([Query("/jobs", answers.Job, jobs.extend, {"states": _UNFINISHED, **mine})])
        for job in jobs:
            self._await_end(job)

    def _await_success(self, job: answers.Job, *, is_import: bool = False) -> None:
        job = self._await_end(job)
        if job.result == "SUCCESS":  # the state COMPLETED covers skipped commands and aborted jobs too
            return
        reasons = []
        with suppress(Fault):
            if is_import:
                errors = self.get(f"/import/results/{job.id}/errors", answers.Page[answers.CommandError], {"limit": 10})
                reasons = [error.error_message for error in errors.results if error.error_message]
        said = "; ".join(reasons) or job.message or "it gives no reason"
        raise Fault(REJECTED, f"the tenant's job {job.id} ended as {job.result or job.state}: {self._safe(said)}")

    def _await_end(self, job: answers.Job) -> answers.Job:
        began, pause = time.monotonic(), _FIRST_POLL_SECONDS
        while job.state in _UNFINISHED or (job.state is None and job.result in (None, "NOT_SET")):
            if (waited := time.monotonic() - began) > _LONGEST_JOB_HOURS * 3600:
                raise Fault(UNREACHABLE, f"the tenant's job {job.id} has not ended in {_LONGEST_JOB_HOURS} hours")
            self.on_progress("waiting for the tenant's job", 0)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
            with tolerating(404) if waited < _JOB_APPEARS_SECONDS else nullcontext():
                job = self.get(f"/jobs/{job.id}", answers.Job)
        return job

    def _announce_write(self, path: str) -> None:
        self.on_progress(f"sending {path.split('/')[1]}", 0)

    def _write(self, request: Request, shape: Any) -> Any:
        self._announce_write(request.url.path.rpartition(_PREFIX)[2])
        # A PATCH only sets values, so it does no harm if it arrives twice.
        return self._send(replace(request, is_repeatable=request.method == "PATCH"), shape)

    def _send(self, request: Request, shape: Any) -> Any:
        return self._decoded(request, self._content(request), shape)

    def _content(self, request: Request) -> bytes:
        try:
            return self._authenticator.send(self._client, request).content or b"null"
        except StatusError as error:
            failure = StatusError(f"{_what(request)}: {error.message}{self._reason(error.content)}", error.status, b"")
            if request.method != "GET" and error.status != 401:
                failure.code = REJECTED
            raise failure from None
        except Fault as fault:
            kind = AnswerTooLarge if isinstance(fault, AnswerTooLarge) else Fault
            raise kind(UNREACHABLE, f"{_what(request)}: {self._safe(fault.message)}") from None

    def _decoded(self, request: Request, content: bytes, shape: Any) -> Any:
        if _MAY_BE_UNSTORABLE.search(content):
            content = _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], content)
        try:
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            reason = "is it a login page?" if content.lstrip()[:1] == b"<" else self._safe(str(error))
            message = f"{_what(request)}: the answer is not that of Collibra's REST API; {reason}"
            raise Fault(UNREACHABLE, message) from None

    def _reason(self, content: bytes) -> str:
        try:
            error = msgspec.json.decode(content, type=answers.Error)
        except (msgspec.DecodeError, UnicodeError):
            return ""
        said = error.user_message or error.title_message
        return f" (it says: {self._safe(said)})" if said else ""

    def _safe(self, text: str) -> str:
        """The tenant's own text, fit for a message: it may repeat a secret that it was sent."""
        return printable(self._secrets.hide(text))[:2000]


def _what(request: Request) -> str:
    return f"{request.method} {request.url.path.rpartition(_PREFIX)[2]}"


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Like `suppress`, for answers with these statuses."""
    try:
        yield
    except StatusError as error:
        if error.status not in statuses:
            raise
