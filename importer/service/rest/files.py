"""Files that are uploaded first and imported by id."""

from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from importer.errors import UsageError
from importer.service.auth import Reader, TheService, Writer
from importer.service.bodies import TheForm
from importer.service.errors import required
from importer.service.rest.wire import Id, Shape, reply, takes
from importer.service.service import Service
from importer.service.state.uploads import Upload

router = APIRouter(prefix="/files", tags=["Files"])

FILE = {"type": "string", "format": "binary"}


def _shape(upload: Upload) -> Shape:
    return {
        "id": upload.id,
        "resourceType": "BaseDataType",  # Collibra's OpenAPI file has a file's description be a resource
        "name": upload.name,
        "contentType": upload.content_type,
        "size": upload.size,
        "extension": PurePosixPath(upload.name).suffix[1:],
    }


def stored(service: Service, id: str) -> Upload:
    return required(service.uploads.get(id), "file", id)


@router.post(
    "", status_code=201, openapi_extra=takes({"type": "object", "properties": {"file": FILE}}, "multipart/form-data")
)
def add_files(service: TheService, caller: Writer, form: TheForm) -> Response:
    parts = form.files("file") + form.files("files")
    if not parts:
        raise UsageError('send the content as a part named "file"')
    name = form.text("fileName") if len(parts) == 1 else ""
    added = [service.uploads.add(part.content, name or part.file_name or "file", part.content_type) for part in parts]
    return reply(list(map(_shape, added)), 201)


@router.get("/{id}")
def get_file(service: TheService, caller: Reader, id: Id) -> Response:
    """Always as a download of plain bytes, so that a browser never runs what someone uploaded."""
    upload = stored(service, id)
    headers = {
        "Content-Length": str(upload.size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(upload.name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(service.uploads.read(id), headers=headers, media_type="application/octet-stream")


@router.get("/{id}/info")
def get_file_info(service: TheService, caller: Reader, id: Id) -> Response:
    return reply(_shape(stored(service, id)))


@router.delete("/{id}", status_code=204)
def delete_file(service: TheService, caller: Writer, id: Id) -> None:
    """A job that was submitted with it still reads it."""
    service.uploads.delete(stored(service, id).id)
