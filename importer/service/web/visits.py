"""Who may see a page or send a form.

@router.get("/things")
def things(visit: Reading): ...     # or Writing, or Annotated[Visit, Depends(Admit("feeds:read"))]
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from importer.report.wording import listing, quote
from importer.service import auth
from importer.service.auth import Caller, TheService
from importer.service.bodies import Form, Part, allow_body
from importer.service.errors import Refusal, required
from importer.service.jobs.job import QueuedJob
from importer.service.jobs.task import Task
from importer.service.service import Service
from importer.service.state.logins import Login
from importer.service.web.pages import EarlyResponse, redirect, render
from importer.snapshot.snapshot import Snapshot

MOST_FILES = 200
"""In one form. Each may hold a file descriptor, here and in the worker."""
MOST_COLUMNS = 300
"""In the step "Choose columns", whose form has two fields for each."""
_SHORTEST_JOB_ID = 4


@dataclass(frozen=True)
class Visit:
    request: Request
    service: Service
    caller: Caller
    form: Form
    """Of a POST, whose CSRF token has been checked."""

    def require(self, *scopes: str) -> None:
        self.caller.require(*scopes)

    def snapshot(self, search: str = "") -> AbstractContextManager[Snapshot]:
        """For a `search`, the index first catches up a little. After a large job, the worker does the rest."""
        if search.strip():
            self.service.catalog.update_search_index(seconds=1)
        return self.service.catalog.snapshot()

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return render(self.request, template, status, **values)

    def job(self, id: str) -> QueuedJob:
        """By its id or, as the pages show it, the start of its id."""
        queue, wanted = self.service.jobs, id.strip().lower()
        if found := queue.get(wanted):
            return found
        ids = queue.ids_starting_with(wanted) if len(wanted) >= _SHORTEST_JOB_ID else []
        if len(ids) > 1:
            raise Refusal(409, "ambiguous", f"{quote(id)} starts the ids of the jobs {listing(ids)}")
        return required(queue.get(ids[0]) if ids else None, "job", id)

    def submit(self, task: Task) -> Response:
        """Queue a job, and go to its page."""
        return redirect(f"/jobs/{self.service.jobs.submit(self.caller.key.name, task).id}")


def login_of(request: Request, service: Service) -> Login | None:
    """Only the cookie counts: Basic credentials that a browser remembers have no CSRF token, and no way to sign out."""
    token = request.cookies.get(auth.COOKIE)
    return service.logins.find(token) if token and not auth.is_from_another_site(request) else None


class _UploadForm(Form):
    """Its files have a limit of their own, and do not count as parameters."""

    def __init__(self) -> None:
        super().__init__()
        self._files = 0
        self.most_parts += 2 * MOST_COLUMNS

    def add(self, name: str, file_name: str = "", content_type: str = "") -> Part:
        if name == "file":
            self._files += 1
            self.most_parts += 1
            if self._files > MOST_FILES:
                raise Refusal(413, "limit", f"a job takes at most {MOST_FILES} files")
        return super().add(name, file_name, content_type)


class Admit:
    """A dependency that gives the `Visit`. It reads a form only once it knows the key and its scopes to be right."""

    def __init__(self, *scopes: str, too_large: Callable[[Visit, str], Response] | None = None) -> None:
        """A form that takes uploads has `too_large`, which answers one that is over a limit. It must change nothing."""
        self._scopes, self._too_large = scopes, too_large

    async def __call__(self, request: Request, service: TheService) -> AsyncIterator[Visit]:
        login = request.state.login = await run_in_threadpool(login_of, request, service)
        if login is None:
            raise auth.unauthorized("sign in first")
        visit = Visit(request, service, Caller(login.key, login), _UploadForm() if self._too_large else Form())
        visit.require(*self._scopes)
        with closing(visit.form):
            if request.method != "GET":
                await self._read_form(visit)
                visit.caller.check_csrf(visit.form.text("csrf"))
            yield visit

    async def _read_form(self, visit: Visit) -> None:
        if self._too_large:
            allow_body(visit.request, visit.service.settings.max_upload)
        try:
            await visit.form.read(visit.request)
        except Refusal as refusal:
            if self._too_large and refusal.code == "limit":
                raise EarlyResponse(await run_in_threadpool(self._too_large, visit, refusal.detail)) from None
            raise


SignedIn = Annotated[Visit, Depends(Admit())]
Reading = Annotated[Visit, Depends(Admit("catalog:read"))]
Writing = Annotated[Visit, Depends(Admit("catalog:write"))]
