"""Keeping a worker process alive, so that imports never run under the HTTP process's GIL."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from importer import log

_RESTART_SECONDS = 1
_STOP_SECONDS = 5


@contextmanager
def supervised_worker(url: str, global_options: Sequence[str] = ()) -> Iterator[None]:
    """The worker is started again whenever it dies, and ends with the block or with this process."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "importer", *global_options, "worker", "--supervised"],
                stdin=subprocess.PIPE,
                env=os.environ | {"IMPORTER_DB": url},  # not an argument: it may hold a password
                process_group=0,  # Ctrl-C is for this process to handle
            ) as child:
                while child.poll() is None and not stopping.wait(0.2):
                    pass
                try:
                    child.communicate(timeout=_STOP_SECONDS)
                except subprocess.TimeoutExpired:
                    child.kill()
            if not stopping.wait(_RESTART_SECONDS):
                log.warning("worker_restarting", status=child.returncode)

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
