"""What all endpoints share: paths, JSON in and out, and paging."""

import base64
import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_origin
from urllib.parse import unquote

import msgspec
from fastapi import Depends, Query, Request, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, WithJsonSchema
from starlette.types import ASGIApp, Receive, Scope, Send

from importer.errors import UsageError
from importer.filters import MatchMode
from importer.paging import Page, Window
from importer.readers.json_values import UNSTORABLE
from importer.report.wording import quote
from importer.service.auth import Caller, Writer
from importer.service.bodies import allow_body
from importer.service.errors import Refusal, unportable, unsupported
from importer.service.settings import MEGABYTE

T = TypeVar("T")
Shape = dict[str, Any]

PAGE = 1000
_LONGEST_PAGE = 20_000
_INT32 = 2**31 - 1


class RestPaths:
    """Middleware for the slashes in a path.

    A `%2F` stays inside its segment, for `Segment` to decode: an id may hold a slash. A slash at the end is dropped,
    since curl and httpx would not follow a redirect.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith("/rest/"):
            segments = map(unquote, scope["raw_path"].removesuffix(b"/").split(b"/"))
            scope["path"] = "/".join(segment.replace("%", "%25").replace("/", "%2F") for segment in segments)
        await self._app(scope, receive, send)


def storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise UsageError("it holds a character that no name can")
    return text


def _uuid(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise ValueError(f"{quote(text)} is not a UUID") from None


def _split_commas(values: list[str]) -> list[str]:
    return [one for value in values for one in value.split(",")]


Text = Annotated[str, Field(max_length=2000), AfterValidator(storable)]
Segment = Annotated[str, AfterValidator(unquote), AfterValidator(storable)]
Id = Annotated[str, AfterValidator(_uuid), WithJsonSchema({"type": "string", "format": "uuid"})]
Several = Annotated[list[T], Field(max_length=PAGE), BeforeValidator(_split_commas)]
SortOrder = Literal["ASC", "DESC"]


def reply(content: object, status: int = 200) -> Response:
    """FastAPI's own encoding would hold the GIL ten times as long."""
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def present(**fields: Any) -> Shape:
    """Collibra leaves out what is null."""
    return {name: value for name, value in fields.items() if value is not None}


def json_body(shape: Any, megabytes: int = 1) -> Callable[[Request], Awaitable[Any]]:
    """A dependency. Unlike a declared body, it is read only after the dependencies before it have checked the key."""

    async def read(request: Request) -> Any:
        allow_body(request, megabytes * MEGABYTE)
        try:
            text = (await request.body()).decode("utf-8-sig") or "{}"
            body = msgspec.json.decode(text, type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refusal(400, "bad-request", f"the JSON body is not as expected: {error}") from None
        takes_array = request.scope["path"].endswith(("/bulk", "/removalJobs"))
        if takes_array and not isinstance(body, list) and request.app.state.service.settings.strict:
            raise unportable("Collibra takes a bare array as this request's body")
        return body

    return read


def refuse_parameters(request: Request) -> None:
    for name in request.query_params:
        raise unsupported(f"the parameter {quote(name)} of this endpoint")


async def _without_parameters(request: Request, caller: Writer) -> Caller:
    refuse_parameters(request)
    return caller


PlainWriter = Annotated[Caller, Depends(_without_parameters)]
"""For a write that takes no parameters, so that one such as `simulation` is not thought to be honoured."""


def takes(schema: Shape, media_type: str = "application/json") -> Shape:
    """The `openapi_extra` of a route that reads its body itself."""
    return {"requestBody": {"content": {media_type: {"schema": schema}}}}


def schema_of(struct: type[msgspec.Struct]) -> Shape:
    schema: Shape = msgspec.json.schema(struct)["$defs"][struct.__name__]
    return schema


class Paging(BaseModel):
    """A list's query parameters. Others are ignored, so declare all that Collibra publishes."""

    offset: int = Field(0, ge=0, le=_INT32)
    limit: int = Field(0, ge=0, le=_INT32, description=f"0 means {PAGE}.")
    countLimit: int = Field(-1, ge=-1, le=_INT32, description="How far to count: -1 to the end, 0 not at all.")

    @property
    def size(self) -> int:
        return self.limit or PAGE

    def page(self, total: int, results: Sequence[object]) -> Response:
        total = total if self.countLimit < 0 else min(total, self.countLimit) if self.countLimit else -1
        return reply({"total": total, "offset": self.offset, "limit": self.size, "results": results})

    def slice(self, items: Sequence[T], shape: Callable[[T], Shape]) -> Response:
        """One page of a list that is short enough to be made whole."""
        return self.page(len(items), list(map(shape, items[self.offset : self.offset + self.size])))


def listed(parameters: type[Paging]) -> Any:
    """A dependency that gives a list's parameters. Of one that is repeated, FastAPI would keep only the last value."""
    fields = parameters.model_fields.items()
    single = [field.alias or name for name, field in fields if get_origin(field.annotation) is not list]

    async def read(request: Request, query: Annotated[parameters, Query()]) -> Paging:  # type: ignore[valid-type]
        for name in single:
            if len(set(request.query_params.getlist(name))) > 1:
                raise UsageError(f"the parameter {quote(name)} takes one value, and is given several")
        wanted: Paging = query
        if wanted.limit > PAGE and request.app.state.service.settings.strict:
            raise unportable(f"Collibra takes a limit of at most {PAGE:,}; page with offset or cursor")
        return wanted

    return Depends(read)


class CursorPaging(Paging):
    """The parameters of a list that may be long, and so takes a cursor too."""

    cursor: str | None = Field(None, description="Empty for the first page, then the answer's nextCursor.")

    def window(self, order: SortOrder = "ASC") -> Window:
        size = min(self.size, _LONGEST_PAGE)
        if self.cursor is None:
            return Window(self.offset, size, self.countLimit, None, order == "DESC")
        if self.offset:
            raise UsageError("give an offset or a cursor, not both")
        return Window(0, size, 0, _decode_cursor(self.cursor) if self.cursor else None, order == "DESC")

    def answer(self, found: Page[T], shape: Callable[[T], Shape]) -> Response:
        if found.cursor and self.size > _LONGEST_PAGE:  # a page that is cut short would look like the last
            raise Refusal(400, "limit", f"a page holds at most {_LONGEST_PAGE:,} results; lower the limit, and page")
        results = list(map(shape, found.items))
        if self.cursor is None:
            return self.page(found.total, results)
        cursor = found.cursor and base64.urlsafe_b64encode(msgspec.json.encode(found.cursor)).decode().rstrip("=")
        return reply(present(total=-1, offset=-1, limit=self.size, results=results, nextCursor=cursor))


def _decode_cursor(cursor: str) -> list[str | int]:
    key = list[Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")] | Annotated[int, msgspec.Meta(ge=-1, le=2**62)]]
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor + "=="), type=key)
    except (ValueError, msgspec.DecodeError):
        raise UsageError("this cursor is not the nextCursor of an earlier answer") from None


class Named(BaseModel):
    name: Text | None = None
    nameMatchMode: MatchMode = "ANYWHERE"

    def matches(self, name: str) -> bool:
        """Only EXACT minds the letter case."""
        if not self.name:
            return True
        if self.nameMatchMode == "EXACT":
            return name == self.name
        tests: dict[str, Callable[[str, str], bool]] = {"START": str.startswith, "END": str.endswith}
        return tests.get(self.nameMatchMode, str.__contains__)(name.lower(), self.name.lower())
