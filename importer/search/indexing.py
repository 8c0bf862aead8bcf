"""Bringing the index up to date. No job does that, and no search depends on it: what it lacks is read directly."""

import math
import time
from itertools import islice

from pyroaring import BitMap64

from importer import log
from importer.errors import CatalogError
from importer.kinds import COMPLEX_RELATION
from importer.model.builtin import ModelCache
from importer.report.progress import OnProgress, Progress
from importer.search import tokens
from importer.search.descriptions import Descriptions
from importer.store import search_index
from importer.store.database import Database
from importer.store.rows import Resource
from importer.store.search_index import Backlog
from importer.store.store import Store
from importer.store.tables import FORMAT

_BATCH = 2000  # a job that arrives meanwhile waits for one of these


def backlog_of(store: Store, descriptions: Descriptions) -> Backlog:
    """An index that was made in another way, as before a description became rich text, lacks everything."""
    return search_index.backlog(store, recipe=f"{tokens.VERSION} {FORMAT.revision} {descriptions.is_rich}")


def catch_up(database: Database, models: ModelCache, on_progress: OnProgress, seconds: float = math.inf) -> None:
    """It stops when the `seconds` are up, when a job has the write lock, or if the catalog cannot be written."""
    try:
        with database.read() as store:
            total = len(backlog_of(store, Descriptions(models.committed(store))).pks)
        if not total or not _can_write(database):
            return
        deadline = time.monotonic() + seconds
        while (left := _index_a_batch(database, models)) and time.monotonic() < deadline:
            done = max(total - left, 0)
            on_progress(Progress("indexing for search", done, done / total))
    except CatalogError as error:
        log.info("search_index_not_updated", reason=str(error))


def _can_write(database: Database) -> bool:
    with database.write_if_free() as store:
        return store is not None and search_index.prepare_for_writing(store)


def _index_a_batch(database: Database, models: ModelCache) -> int:
    """How many resources are left; 0 also if it has to give way. The work is done before the lock is taken."""
    with database.read() as store:
        descriptions = Descriptions(models.committed(store))
        stored, backlog = search_index.stored_backlog(store), backlog_of(store, descriptions)
        batch = BitMap64(islice(backlog.pks, _BATCH))
        rows = (row for row in store.rows(Resource, batch) if row.kind != COMPLEX_RELATION)
        entries = {row.pk: tokens.of_resource(row, descriptions) for row in rows}
    with database.write_if_free() as store:
        if store is None or search_index.stored_backlog(store) != stored:  # another process is at it
            return 0
        left = backlog.pks - batch
        search_index.replace(store, list(batch), entries)
        search_index.save(store, backlog._replace(pks=left))
        return len(left)
