"""The lists that a job leaves to be read, such as its problems or a dry run's changes."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from importer.paging import ALL, Page, Window
from importer.service.state.database import StateDatabase
from importer.service.state.tables import output
from importer.spool import chunked_by_size

T = TypeVar("T")

_SLICE = 1000


class Outputs:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def write(self, job: str, **lists: Iterable[Any]) -> None:
        self.delete(job)  # what an attempt that was cut short has left
        rows = (row for name, items in lists.items() for row in _slices(name, items))
        for some in chunked_by_size(rows, lambda row: len(row["items"]), 10):
            with self._database.begin() as connection:
                connection.execute(output.insert().values(job=job), some)

    def read(self, job: str, name: str, item: type[T], window: Window = ALL) -> Page[T]:
        offset, limit = window.offset, window.limit
        [(total,)] = self._database.rows(sa.select(sa.func.max(output.c.stop)).filter_by(job=job, name=name))
        slices = self._database.rows(
            sa.select(output.c.start, output.c["items"])
            .filter_by(job=job, name=name)
            .where(output.c.stop > offset, output.c.start < offset + limit)
            .order_by(output.c.start)
        )
        decode = msgspec.json.Decoder(list[item]).decode  # type: ignore[valid-type]
        items = [one for _, data in slices for one in decode(data)]
        return Page(items[offset - slices[0].start :][:limit] if slices else [], total or 0, window)

    def delete(self, job: str) -> None:
        self._database.change(output.delete().filter_by(job=job))


def _slices(name: str, items: Iterable[Any]) -> Iterator[dict[str, Any]]:
    stop = 0
    for part in chunked_by_size(map(msgspec.json.encode, items), len, _SLICE):
        start, stop = stop, stop + len(part)
        yield {"name": name, "start": start, "stop": stop, "items": b"[%b]" % b",".join(part)}
