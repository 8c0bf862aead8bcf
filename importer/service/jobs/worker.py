"""The worker process.

A catalog has one writer, so one worker runs the queue and any others stand by. The one that takes over launches DBOS
under the same executor id, and DBOS gives it the job that its predecessor left unfinished, ahead of all that wait.
"""

import os
import sys
import threading
import time
from typing import NoReturn

from dbos import DBOS

from importer import log
from importer.errors import ImporterError
from importer.service.feeds.scheduler import Scheduler
from importer.service.jobs.queue import APPLICATION, CATALOG_QUEUE, FEED_QUEUE, WORKFLOW
from importer.service.jobs.runner import Runner
from importer.service.lineage import dispatch
from importer.service.service import Service

_ROUND_SECONDS = 2
_INDEXING_SECONDS = 5
_FEEDS_AT_ONCE = 8


def work(service: Service) -> NoReturn:
    """Runs jobs until standard input closes, as it does when the supervisor stops or dies."""
    leading = threading.Event()
    threading.Thread(target=_stop_with_supervisor, args=(service, leading), daemon=True).start()
    try:
        with service.worker_lock.hold() as check_lock:
            leading.set()
            try:
                scheduler = Scheduler(service)
                _launch(service)
                while True:
                    check_lock()
                    scheduler.start_due()
                    dispatch.start_due(service)
                    service.sweep()
                    if service.jobs.is_idle():
                        service.catalog.update_search_index(seconds=_INDEXING_SECONDS)
                    time.sleep(_ROUND_SECONDS)
            except Exception as error:
                _die(error)  # before the lock is let go
    except Exception as error:
        _die(error)


def _launch(service: Service) -> None:
    service.jobs.dbos.register_queue(CATALOG_QUEUE, global_concurrency=1, polling_interval_sec=0.05)
    service.jobs.dbos.register_queue(FEED_QUEUE, global_concurrency=_FEEDS_AT_ONCE, polling_interval_sec=0.2)

    # At a limit, DBOS would drop the job without running its last step, so the runner holds DBOS's count to ours.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def run_job(id: str) -> None:
        try:
            Runner(service, id).run()
        except Exception as error:
            _die(error)  # DBOS would go on to the next job

    DBOS(
        config={
            "name": APPLICATION,
            "system_database_engine": service.database.engine,
            "dbos_system_schema": service.database.schema or "dbos",
            # Both are fixed, so that any worker of any release takes up what another left.
            "application_version": "1",
            "executor_id": "leader",
            "log_level": "WARNING",
            "run_migrations": False,
        }
    )
    DBOS.launch()
    log.info("worker_leading", pid=os.getpid())


def _stop_with_supervisor(service: Service, leading: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    try:
        if leading.is_set():
            service.jobs.excuse_attempts()
    finally:
        os._exit(0)


def _die(error: Exception) -> NoReturn:
    """At once: the database rolls back a running job, and the supervisor starts another worker."""
    log.error("worker_failed", reason=str(error), exc_info=not isinstance(error, ImporterError | OSError))
    os._exit(4)
