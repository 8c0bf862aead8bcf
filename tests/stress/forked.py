"""The real program, forked from a process that has its modules loaded. That saves the start-up, most of a short job."""

import multiprocessing
import os
import signal
import sys
import time

from importer.cli.main import main
from importer.tenant.remote import api
from tests.stress.program import PATIENCE

_OURS = ["importer.catalog", "importer.commands.checker", "importer.tenant.verbs"]
_THEIRS = ["alembic.command", "psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "httpcore"]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, *_OURS, *_THEIRS])


def _main(started, arguments, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["importer", *map(str, arguments)]
    api._FIRST_POLL_SECONDS = 0.04  # or most kills of a push would find it asleep
    started.send(True)
    main()


def run(folder, url, arguments, kill_after=PATIENCE):
    """Whether `kill -9` ended it, and the seconds that it ran. Otherwise it has succeeded."""
    output, environment = folder / "output", dict(os.environ)
    receiver, sender = _context.Pipe(duplex=False)
    process = _context.Process(target=_main, args=(sender, ["--db", url, *arguments], environment, output))
    with receiver:
        with sender:
            process.start()
        receiver.recv()
    started = time.monotonic()
    process.join(kill_after)
    seconds = time.monotonic() - started
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), output.read_text()
    assert "Traceback" not in output.read_text()
    return process.exitcode != 0, seconds
