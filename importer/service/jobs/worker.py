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

from importer.errors import ImporterError
from importer.log import log
from importer.service.feeds.scheduler import Scheduler
from importer.service.jobs.queue import APPLICATION, WORKFLOW
from importer.service.jobs.runner import Runner
from importer.service.service import Service
from importer.service.state.database import now
from importer.service.state.tables import heartbeat

_BEAT_SECONDS = 2


def work(service: Service) -> NoReturn:
    """Runs jobs until standard input closes, as it does when the supervisor stops or dies."""
    leading = threading.Event()
    threading.Thread(target=_stop_with_supervisor, args=(service, leading), daemon=True).start()
    try:
        with service.database.lead() as check_lead:
            leading.set()
            try:
                scheduler = Scheduler(service)
                _launch(service)
                while True:
                    check_lead()
                    _beat(service)
                    scheduler.start_due()
                    service.sweep()
                    time.sleep(_BEAT_SECONDS)
            except Exception as error:
                _die(error)  # before the lock is let go
    except Exception as error:
        _die(error)


def _launch(service: Service) -> None:
    """Workflows and schedules are registered here."""

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # the runner counts attempts itself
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


def _beat(service: Service) -> None:
    with service.database.begin() as connection:
        connection.execute(heartbeat.delete())
        connection.execute(heartbeat.insert().values(seen=now()))


def _stop_with_supervisor(service: Service, leading: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    try:
        if leading.is_set():
            service.database.change(heartbeat.delete())
            for job in service.jobs.unfinished():  # being stopped is not the job's fault
                service.jobs.update(job.id, "running", attempts=0)
    finally:
        os._exit(0)


def _die(error: Exception) -> NoReturn:
    """At once: the database rolls back a running job, and the supervisor starts another worker."""
    log.error("worker_failed", reason=str(error), exc_info=not isinstance(error, ImporterError | OSError))
    os._exit(4)
