"""The lock that makes one worker the leader. It ends with its holder, however that ends."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from importer.service.state.database import StateDatabase

# By default the server would keep the lock of a machine that has vanished for two hours.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class FileLock:
    def __init__(self, database: StateDatabase) -> None:
        self._path = Path(f"{database.path}-lock")

    @contextmanager
    def hold(self) -> Iterator[Callable[[], object]]:
        """Waits for the lock. Gives a check that raises once it is lost, which a file's never is."""
        with self._path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield lambda: None

    def is_held(self) -> bool:
        with self._path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


class AdvisoryLock:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database
        self._key = sa.func.hashtext("worker"), sa.func.hashtext(database.schema)

    @contextmanager
    def hold(self) -> Iterator[Callable[[], object]]:
        with self._database.translating_errors(), self._database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(_KEEPALIVES)
            connection.detach()
            # A waiting statement would hold back vacuum.
            while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(*self._key))):
                time.sleep(0.25)
            yield lambda: connection.execute(sa.select(1))

    def is_held(self) -> bool:
        [(is_free,)] = self._database.rows(sa.select(sa.func.pg_try_advisory_xact_lock_shared(*self._key)))
        return not is_free
