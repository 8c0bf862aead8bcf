"""Reading a SQLite catalog whose file or folder this process may not write.

Even to read, SQLite's WAL mode needs two files beside the database. A reader must not create them if it cannot write
the catalog: they would be its own, and lock the catalog's owner out.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from importer.errors import CatalogError

Connect = Callable[[], sqlite3.Connection]

_PATIENCE = 60  # seconds
_CLOCK_TICK, _COARSE_CLOCK_TICK = 0.02, 2.0  # of a file's time, which some file systems keep in whole seconds


def is_read_only(path: Path) -> bool:
    file = path.resolve()
    may_write = partial(os.access, mode=os.W_OK, effective_ids=os.access in os.supports_effective_ids)
    return file.is_file() and not (may_write(file) and may_write(file.parent))


@contextmanager
def opened(path: Path, label: str) -> Iterator[Connect]:
    """A way to connect. The block raises at its end if a job has changed the file under it."""
    file = path.resolve()
    log, index = Path(f"{file}-wal"), Path(f"{file}-shm")
    with closing(_connect(file)) as pin:
        if not _pin_log(pin) or (log.exists() and index.exists()):
            yield partial(_join_others, file)
        elif not log.exists() or not log.stat().st_size:
            with _unchanged(label, file):
                if not log.exists() or not log.stat().st_size:
                    yield partial(_connect, file, "&immutable=1")
                else:  # a job has just begun
                    yield partial(_join_others, file)
        else:  # as a backup of a busy catalog may be: the log has committed jobs, and reading it needs an index
            with tempfile.TemporaryDirectory() as folder:
                with _unchanged(label, file, log):
                    for one in (file, log):
                        shutil.copyfile(one, Path(folder, one.name))
                yield partial(_connect, Path(folder, file.name))


def _connect(file: Path, options: str = "") -> sqlite3.Connection:
    address = f"{file.as_uri()}?mode=ro{options}"
    return sqlite3.connect(address, uri=True, isolation_level=None, timeout=_PATIENCE, check_same_thread=False)


def _pin_log(connection: sqlite3.Connection) -> bool:
    """Keep a shared lock, so that a job that ends leaves its log beside the file. Returns whether it is in WAL mode.

    In this locking mode no lock is released, and the exclusive one that WAL mode asks for fails on a read-only file.
    """
    try:
        connection.executescript("PRAGMA locking_mode=EXCLUSIVE; PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_LOCK:
            raise
        return True
    return False


def _join_others(file: Path) -> sqlite3.Connection:
    """SQLite's own locks protect this reader. It cannot rebuild the log's index, so it lets a new job do that."""
    connection, deadline = _connect(file, "&readonly_shm=1"), time.monotonic() + _PATIENCE
    while True:
        try:
            return connection.execute("PRAGMA schema_version").connection
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_RECOVERY or time.monotonic() > deadline:
                connection.close()
                raise
            time.sleep(0.01)


@contextmanager
def _unchanged(label: str, *files: Path) -> Iterator[None]:
    def state() -> list[tuple[int, int]]:
        return [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]

    before = state()
    for written, _ in before:  # a second write within the same tick would not show
        tick = _CLOCK_TICK if written % 10**9 else _COARSE_CLOCK_TICK
        if 0 <= (age := time.time() - written / 10**9) < tick:
            time.sleep(tick - age)
    try:
        yield
    except Exception:
        if state() == before:
            raise
    else:
        if state() == before:
            return
    raise CatalogError(f"{label} is read-only here, and a job changed it during this read; read it again") from None
