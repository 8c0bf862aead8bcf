"""The one object that routes and workers work with."""

import asyncio
import logging
import os

from importer.catalog import Catalog
from importer.clock import now
from importer.service.jobs.queue import Queue
from importer.service.settings import Settings
from importer.service.state.arrivals import Arrivals
from importer.service.state.column_choices import ColumnChoices
from importer.service.state.database import StateDatabase
from importer.service.state.keys import Keys
from importer.service.state.lineage_inbox import LineageInbox
from importer.service.state.logins import Logins
from importer.service.state.uploads import Uploads
from importer.service.state.worker_lock import AdvisoryLock, FileLock

_KEEP_JOBS_MS = 30 * 86_400_000


class Service:
    """Threads share it. Its methods block, so call them from `def` routes, which FastAPI runs in threads.

    Use `catalog` to read only. A write goes through `jobs.submit` or `jobs.synchronous.perform`, which keep the order
    of jobs, and keep large work out of the HTTP process.
    """

    def __init__(self, url: str | os.PathLike[str], settings: Settings | None = None) -> None:
        """Creates or upgrades the catalog and the service's own database."""
        logging.getLogger("dbos").setLevel(logging.WARNING)
        self.url = os.fspath(url)
        self.settings = settings or Settings()
        self.catalog = Catalog(url, pooled=True)
        self.catalog.prepare_for_lookups()
        self.database = StateDatabase(url)
        self.keys = Keys(self.database)
        self.logins = Logins(self.database)
        self.uploads = Uploads(self.database, self.settings.keep_uploads_hours)
        self.column_choices = ColumnChoices(self.database)
        self.arrivals = Arrivals(self.database)
        self.lineage_inbox = LineageInbox(self.database)
        self.worker_lock = (FileLock if self.database.path else AdvisoryLock)(self.database)
        self.jobs = Queue(self.database, self.catalog)
        self.write_turn = asyncio.Lock()

    def disconnect(self) -> None:
        """Close idle connections. The service stays usable."""
        self.database.engine.dispose()
        self.catalog.disconnect()

    def sweep(self) -> None:
        """Delete what has expired."""
        self.logins.sweep()
        self.uploads.sweep(lambda: {file.upload for job in self.jobs.unfinished() for file in job.task.files})
        self.jobs.sweep(finished_before=now() - _KEEP_JOBS_MS)
