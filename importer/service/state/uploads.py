"""Uploaded files, in the database, so that every server and worker reaches them."""

import os
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import IO

import sqlalchemy as sa

from importer.clock import now
from importer.errors import InputError
from importer.readers.origin import Origin
from importer.report.problem import Problem
from importer.report.wording import printable
from importer.service.state.database import StateDatabase
from importer.service.state.tables import upload, upload_part

_PART = 2 * 2**20  # bytes; each is a transaction of its own, so that no other writer waits for long


@dataclass(frozen=True)
class Upload:
    id: str
    name: str
    content_type: str
    size: int
    expires: int


class Uploads:
    def __init__(self, database: StateDatabase, keep_hours: float) -> None:
        self._database = database
        self._lifetime = int(keep_hours * 3_600_000)

    def add(self, content: IO[bytes], name: str, content_type: str = "application/octet-stream") -> Upload:
        """Stores a seekable file from its start. It blocks, so an `async` route calls it in a thread."""
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        added = Upload(str(uuid.uuid4()), printable(name)[:255], printable(content_type), size, now() + self._lifetime)
        # The row comes first, so that the parts of an upload that breaks off are swept too.
        self._database.change(upload.insert().values(vars(added)))
        for number, data in enumerate(iter(lambda: content.read(_PART), b"")):
            with self._database.begin() as connection:
                connection.execute(upload_part.insert(), {"upload": added.id, "number": number, "data": data})
        return added

    def get(self, id: str) -> Upload | None:
        """None once it is deleted or has expired."""
        query = sa.select(upload).where(upload.c.id == printable(id), upload.c.expires > now())
        return next((Upload(**row._mapping) for row in self._database.rows(query)), None)

    def read(self, id: str) -> Iterator[bytes]:
        """The content, also of a deleted upload that a job still needs. It never ends short without raising."""
        gone = InputError(Problem("unreadable", f"the upload {id} has been deleted; upload the file again"))
        if not (found := self._database.rows(sa.select(upload.c.size).filter_by(id=id))):
            raise gone
        left, numbers = found[0].size, count()
        while left:
            parts = self._database.rows(sa.select(upload_part.c.data).filter_by(upload=id, number=next(numbers)))
            if not parts:
                raise gone
            left -= len(parts[0].data)
            yield parts[0].data

    def origin(self, id: str, name: str) -> Origin:
        """A copy of the content, for a reader."""
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.read(id))
            return Origin.of_temporary(copy, name)

    def delete(self, id: str) -> None:
        """The content goes at the next `sweep` that finds no job needing it."""
        self._database.change(upload.update().where(upload.c.id == id).values(expires=0))

    def total_size(self) -> int:
        return int(self._database.rows(sa.select(sa.func.sum(upload.c.size)))[0][0] or 0)

    def sweep(self, find_needed: Callable[[], Collection[str]]) -> None:
        expired = self._database.rows(sa.select(upload.c.id, upload.c.size).where(upload.c.expires <= now()))
        needed = find_needed()  # asked last, since a script may submit a job and delete its file at any moment
        for id, size in expired:
            if id not in needed:
                for number in reversed(range(size // _PART + 1)):
                    self._database.change(upload_part.delete().filter_by(upload=id, number=number))
                self._database.change(upload.delete().where(upload.c.id == id))
