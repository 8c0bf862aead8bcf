"""What all pages share: the templates, the navigation, the security headers and the error page."""

import hashlib
import re
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from importer import log
from importer.paging import Window
from importer.service.errors import refusal_of
from importer.service.web import advice, formats, sync_settings

_HERE = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Under no-referrer our own forms would send `Origin: null`, and so count as another site's.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
PAGE_SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


class Section(NamedTuple):
    """An entry of the navigation. Keys without its scope do not see it."""

    label: str
    path: str
    scope: str


SECTIONS = [
    Section("Catalog", "/catalog", "catalog:read"),
    Section("Changes", "/changes", "catalog:read"),
    Section("Import", "/import", "catalog:write"),
    Section("Jobs", "/jobs", "catalog:read"),
    Section("Syncs", "/syncs", "catalog:read"),
    Section("Orphans", "/orphans", "catalog:read"),
    Section("Tenant", "/tenant", "tenant:read"),
]
STATIC = {path.name: path.read_bytes() for path in sorted((_HERE / "static").iterdir())}

_loader = jinja2.FileSystemLoader(_HERE / "templates")
templates = jinja2.Environment(
    loader=_loader,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(formats.FILTERS)
templates.globals |= {"setting_titles": sync_settings.TITLES, "setting_label": sync_settings.label}
templates.globals["table_options"] = advice.TABLE_OPTIONS
templates.globals["static_version"] = hashlib.sha256(b"".join(STATIC.values())).hexdigest()[:12]


def add_section(section: Section, template_folder: Path | None = None) -> None:
    """For pages that live in another package. Their templates may extend and import ours."""
    SECTIONS.append(section)
    if template_folder:
        _loader.searchpath.append(str(template_folder))


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """Besides `values`, a template sees `request`, `login`, `allows(scope)`, `sections` and `here(**parameters)`."""
    login = getattr(request.state, "login", None)

    def allows(scope: str) -> bool:
        return login is not None and login.key.allows(scope)

    def here(**changed: object) -> str:
        return address(request.url.path, **{**request.query_params, **changed})

    sections = [section for section in SECTIONS if allows(section.scope)]
    shared = {"request": request, "login": login, "allows": allows, "sections": sections, "here": here}
    return HTMLResponse(templates.get_template(template).render(shared | values).encode(errors="replace"), status)


def window(number: int, size: int = PAGE_SIZE) -> Window:
    """The part of a list that a page number means, which the `pager` macro links to."""
    return Window((number - 1) * size, size)


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def redirect(path: str, /, **parameters: object) -> Response:
    return RedirectResponse(address(path, **parameters), HTTPStatus.SEE_OTHER)


class EarlyResponse(Exception):
    """Raised by a dependency that has the page to answer with."""

    def __init__(self, response: Response) -> None:
        self.response = response


class PageRoute(APIRoute):
    """Adds the security headers, and answers an error with a page rather than with JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                response = await handle(request)
            except EarlyResponse as early:
                response = early.response
            except Exception as error:
                response = error_page(request, error)
            return secured(response)

        return handle_page


def secured(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def error_page(request: Request, error: Exception) -> Response:
    refusal = refusal_of(request, error)
    status = HTTPStatus(refusal.status_code)
    page = _page_of(request)
    if status == HTTPStatus.UNAUTHORIZED:
        return redirect("/sign-in", next=page if page != "/" else None)
    if status == HTTPStatus.INTERNAL_SERVER_ERROR:
        log.error("page_failed", path=request.url.path, exc_info=error)
    back = None if request.method == "GET" else page
    return render(request, "error.html", status, title=status.phrase, message=refusal.detail, back=back)


def _page_of(request: Request) -> str:
    """The page that was asked for, or that holds the form: a form posts to its page's address, or one step below."""
    path = quote(request.scope["path"])
    if request.method != "GET":
        path = "/" if path == "/sign-out" else path.rpartition("/")[0] or path
    return local(address(path, **request.query_params))


def local(path: str) -> str:
    """Never an address on another site, which `//host` and `/\\host` are to a browser."""
    return path if re.fullmatch(r"/[a-z][!-~]*", path) else "/"


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute, include_in_schema=False)
