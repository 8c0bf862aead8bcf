"""A page's whole answer as a file."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from fastapi import Response
from fastapi.responses import StreamingResponse

Format = Literal["csv", "json"]

_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "mmd": "text/plain"}


def download(name: str, extension: str, text: Iterator[str]) -> Response:
    """The first piece is made at once, so that a wrong question gets an error page and not half a file."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.{extension}"'}
    return StreamingResponse(chain([next(text)], text), headers=headers, media_type=_MEDIA_TYPES[extension])
