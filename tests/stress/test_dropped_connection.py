"""PostgreSQL goes away in the middle of a job."""

import select
import socket
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import pytest

from importer import Catalog
from importer.errors import CatalogError
from tests.stress.scenarios import VERBS
from tests.stress.size import sized
from tests.support import ok

SOCKET = ".s.PGSQL.5432"


@contextmanager
def relay(url, server, is_last):
    """The address of a relay to the server. It hangs up on a client after passing on the piece that `is_last`."""

    def carry(client):
        with client, socket.socket(socket.AF_UNIX) as upstream, suppress(ConnectionError):
            upstream.connect(f"{server.folder}/{SOCKET}")
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(2**16):
                (upstream if source is client else client).sendall(data)
                if source is client and is_last(data):
                    return

    def accept():
        with suppress(OSError):  # the listener is shut down
            while True:
                threading.Thread(target=carry, args=[listener.accept()[0]], daemon=True).start()

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        listener = stack.enter_context(socket.create_server(f"{folder}/{SOCKET}", family=socket.AF_UNIX))
        stack.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=accept, daemon=True).start()
        yield url.replace(server.folder, folder)


def assert_ends_truthfully(program, scenario, url):
    if program.finish() == 0:
        assert scenario.outcome(url) == "after"
    else:
        message = program.assert_one_error()
        assert scenario.outcome(url) == "before" or "changed nothing" not in message


@pytest.mark.parametrize("verb", sized(["sync"], VERBS))
def test_the_connection_is_cut(scenarios, postgresql, verb, launch, chance):
    scenario, pieces = scenarios(postgresql, verb), count()
    with scenario.catalog() as url, relay(url, postgresql.server, lambda _: next(pieces) < 0) as relayed:
        launch(relayed, *scenario.arguments).assert_succeeds()
    for last in chance.sample(range(next(pieces)), sized(2, 20)):
        passed = count()
        with scenario.catalog() as url, relay(url, postgresql.server, lambda _: next(passed) >= last) as relayed:  # noqa: B023
            assert_ends_truthfully(launch(relayed, *scenario.arguments), scenario, url)


@pytest.mark.parametrize("verb", sized(["sync"], VERBS))
def test_the_server_ends_the_session(scenarios, postgresql, verb, launch, chance):
    scenario = scenarios(postgresql, verb)
    for _ in range(sized(1, 8)):
        with scenario.catalog() as url:
            program = launch(url, *scenario.arguments).await_job()
            time.sleep(scenario.job_seconds * chance.uniform(0, 0.8))
            postgresql.server.execute(
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{postgresql.name(url)}'"
            )
            assert_ends_truthfully(program, scenario, url)


def test_a_job_whose_commit_went_unanswered_is_not_done_twice(scenarios, postgresql):
    scenario, job_id, is_recorded = scenarios(postgresql, "sync"), str(uuid.uuid4()), False

    def is_the_commit(data):
        nonlocal is_recorded
        is_recorded |= b"INSERT INTO importer_job" in data
        return is_recorded and b"COMMIT" in data

    with scenario.catalog() as url:
        with relay(url, postgresql.server, is_the_commit) as relayed, pytest.raises(CatalogError) as failure:
            Catalog(relayed).sync(*scenario.arguments[1:], job_id=job_id)
        assert "changed nothing" not in str(failure.value)
        assert ok(Catalog(url).sync(*scenario.arguments[1:], job_id=job_id)).summary["Asset"]["removed"]
        assert scenario.outcome(url) == "after"
