"""Batches that are still being uploaded, so that a finalization does not overtake one."""

import uuid

import sqlalchemy as sa

from importer.service.state.database import StateDatabase
from importer.service.state.tables import arrival


class Arrivals:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def begin(self, sync: str) -> str:
        id = str(uuid.uuid4())
        self._database.change(arrival.insert().values(id=id, sync=sync))
        return id

    def end(self, id: str) -> None:
        self._database.change(arrival.delete().where(arrival.c.id == id))

    def of(self, sync: str) -> set[str]:
        return {id for (id,) in self._database.rows(sa.select(arrival.c.id).where(arrival.c.sync == sync))}
