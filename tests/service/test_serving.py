"""The `serve` command, and the fixture that users get."""

import os
import subprocess
import sys

from importer.service.service import Service
from tests.service.helpers import until
from tests.support import FIXTURES, cli


def test_a_first_start_tells_how_to_get_a_key_and_stops_cleanly(tmp_path):
    db = tmp_path / "a b%20?#.db"
    command = [sys.executable, "-m", "importer", "--db", db, "serve"]
    with subprocess.Popen(
        command, env=os.environ | {"IMPORTER_PORT": "0"}, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            listening, *advice = (server.stderr.readline() for _ in range(3))
            assert listening.startswith("Listening on http://127.0.0.1:")
            assert "importer keys create" in advice[1]
            second = cli("--db", db, "serve", "--port", listening.rpartition(":")[2].strip())
            assert (second.returncode, "cannot listen" in second.stderr) == (4, True)
            lock = Service(db).worker_lock
            until(lock.is_held)
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait(), lock.is_held()) == ("", 0, False)
    assert all(path.name.startswith(db.name) for path in tmp_path.iterdir())


def test_it_stops_on_a_signal_that_comes_as_it_says_that_it_listens(tmp_path):
    """From a finalizer, which would swallow an exception."""
    program = """
import click, signal
from importer.cli.main import main

class Sender:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

click.echo = lambda *_, **__: Sender()
main()
"""
    command = [sys.executable, "-c", program, "--db", tmp_path / "a.db", "serve", "--port", "0", "--no-worker"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_fixture_gives_a_server_of_its_own_whatever_is_around_it(request, monkeypatch, tmp_path):
    (tmp_path / "importer.py").write_text("raise SystemExit('a script of the same name')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IMPORTER_NO_WORKER", "1")
    importer_server = request.getfixturevalue("importer_server")
    with importer_server.client() as client:
        job = client.post("/import/json-job", files={"file": (FIXTURES / "glossary.json").read_bytes()}).json()
    assert importer_server.wait(job["id"])["result"] == "SUCCESS"
    assert importer_server.catalog.jobs()[0]["job"] == job["id"]
