"""Request bodies: their size limit, and forms as scripts really send them.

FastAPI reads a declared `Form`, `File` or JSON body before it checks the key, so those are held to 1 MB. A route that
takes uploads declares `form: TheForm` after its caller instead.
"""

import re
from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from importer.report.wording import quote
from importer.service.auth import TheService
from importer.service.errors import Refusal
from importer.service.settings import MEGABYTE

_LIMIT = "importer.body_limit"
_MOST_PARTS = 100
_NOT_PAIRS = re.compile(rb"""--|[^=]*[{"']""")


class BodyLimit:
    """Middleware that refuses a body past its limit, before reading it if its length is declared."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = int(dict(scope.get("headers", ())).get(b"content-length", 0))
        limit = scope[_LIMIT] = [MEGABYTE]  # a list, since routers may copy the scope
        received = 0

        def check(size: int) -> None:
            if size > limit[0]:
                raise Refusal(413, "limit", f"this request is over the limit of {limit[0] / MEGABYTE:,.0f} MB")

        async def limited() -> Message:
            nonlocal received
            check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self._app(scope, limited, send)


def allow_body(request: Request, size: int) -> None:
    request.scope[_LIMIT][0] = size


@dataclass
class Part:
    name: str
    file_name: str
    """Empty if none was sent."""
    content_type: str
    content: IO[bytes] = field(default_factory=lambda: SpooledTemporaryFile(MEGABYTE // 4))  # noqa: SIM115
    size: int = 0

    def write(self, data: bytes) -> None:
        self.size += self.content.write(data)

    @property
    def text(self) -> str:
        if self.size > MEGABYTE:
            raise Refusal(413, "limit", f"the parameter {quote(self.name)} is over the limit of 1 MB")
        self.content.seek(0)
        try:
            return self.content.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Refusal(400, "bad-request", f"the parameter {quote(self.name)} is not UTF-8 text") from None


@dataclass
class Form:
    """A request's parameters, whether they came in the query string, URL-encoded, or as parts of any kind."""

    parts: list[Part] = field(default_factory=list)
    most_parts: int = _MOST_PARTS

    def text(self, name: str, default: str = "") -> str:
        """A blank counts as absent."""
        values = {part.text for part in self.parts if part.name == name and part.size}
        if len(values) > 1:
            raise Refusal(400, "bad-request", f"the parameter {quote(name)} is given twice, with different values")
        return values.pop() if values else default

    def files(self, name: str) -> list[Part]:
        """Keep one with `service.uploads.add(part.content, ...)`.

        An input with no file chosen counts as absent. So does a plain field beside an upload, which holds its path.
        """
        parts = [part for part in self.parts if part.name == name and (part.size or part.file_name)]
        return [part for part in parts if part.file_name] or parts

    def add(self, name: str, file_name: str = "", content_type: str = "") -> Part:
        if len(self.parts) >= self.most_parts:
            raise Refusal(413, "limit", f"this request has over {_MOST_PARTS} parameters")
        self.parts.append(Part(name, file_name, content_type or "application/octet-stream"))
        return self.parts[-1]

    def add_encoded(self, pairs: bytes) -> None:
        for name, value in parse_qsl(pairs.decode("latin-1"), keep_blank_values=True, encoding="latin-1"):
            self.add(name).write(value.encode("latin-1"))

    async def read(self, request: Request) -> None:
        self.add_encoded(request.scope["query_string"])
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind.lower() == b"multipart/form-data" and b"boundary" in options:
            await _read_multipart(request, options[b"boundary"], self)
            return
        allow_body(request, min(request.scope[_LIMIT][0], 4 * MEGABYTE))
        body = await request.body()
        # `curl -d` calls any body URL-encoded. JSON or multipart would pass for parameters that we do not know.
        if kind.lower() == b"application/x-www-form-urlencoded" and not _NOT_PAIRS.match(body):
            self.add_encoded(body)
        elif body.strip() not in (b"", b"{}"):
            raise Refusal(415, "bad-request", "send this as multipart/form-data, with a boundary in its Content-Type")

    def close(self) -> None:
        for part in self.parts:
            part.content.close()


async def _read_multipart(request: Request, boundary: bytes, form: Form) -> None:
    # Starlette's parser would hold a part with no file name in memory, as text, and accept a body that is cut short.
    header, headers = [b"", b""], dict[bytes, bytes]()
    is_whole = True

    def extend_header(index: int, data: bytes) -> None:
        header[index] += data

    def end_header() -> None:
        headers[header[0].lower()] = header[1]
        header[:] = b"", b""

    def begin_content() -> None:
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        texts = (options.get(b"name", b""), options.get(b"filename", b""), headers.get(b"content-type", b""))
        form.add(*(text.decode(errors="replace") for text in texts))
        headers.clear()

    def set_whole(value: bool) -> None:
        nonlocal is_whole
        is_whole = value

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": lambda: set_whole(False),
                "on_header_field": lambda data, start, end: extend_header(0, data[start:end]),
                "on_header_value": lambda data, start, end: extend_header(1, data[start:end]),
                "on_header_end": end_header,
                "on_headers_finished": begin_content,
                "on_part_data": lambda data, start, end: form.parts[-1].write(data[start:end]),
                "on_end": lambda: set_whole(True),
            },
        )
        async for chunk in request.stream():
            await run_in_threadpool(parser.write, chunk)
    except FormParserError as error:
        raise Refusal(400, "bad-request", f"the multipart body is malformed: {error}") from None
    if not is_whole:
        raise Refusal(400, "bad-request", "the multipart body ends before its closing boundary")


async def read_form(request: Request, service: TheService) -> AsyncIterator[Form]:
    allow_body(request, service.settings.max_upload)
    with closing(Form()) as form:
        await form.read(request)
        yield form


TheForm = Annotated[Form, Depends(read_form)]
