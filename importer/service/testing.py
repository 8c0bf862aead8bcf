"""A throwaway server for tests. As a pytest plugin, this gives the fixture `importer_server`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:  # pytest loads this module in every run, so it imports little
    import httpx

    from importer.catalog import Catalog

_START_SECONDS = 120
# In a developer's shell, these are about their real server.
_SERVE_VARIABLES = [
    f"IMPORTER_{name}"
    for name in "HOST PORT MAX_UPLOAD KEEP_UPLOADS NO_WORKER STRICT ASSUME_EXISTING TLS_CERT TLS_KEY".split()  # noqa: SIM905
]


@dataclass
class Server:
    url: str
    """Such as http://127.0.0.1:49152, without /rest/2.0."""
    db: str
    process: "subprocess.Popen[bytes]"
    log: Path
    username: str
    password: str
    """The secret of a key with every scope; also a bearer token."""
    certificate: str | None = None
    """The file that was given as `--tls-cert`, which `client` trusts."""

    @property
    def auth(self) -> tuple[str, str]:
        return self.username, self.password

    @property
    def catalog(self) -> "Catalog":
        """To prepare the server's catalog, and to check it."""
        from importer.catalog import Catalog

        return Catalog(self.db)

    def create_key(self, name: str, *scopes: str) -> str:
        return _create_key(self.db, name, *scopes)

    def client(self, **options: Any) -> "httpx.Client":
        """An HTTP client for /rest/2.0 that shows the key."""
        import ssl

        import httpx

        defaults: dict[str, Any] = {"base_url": f"{self.url}/rest/2.0", "auth": self.auth, "timeout": 60}
        # It trusts this server alone. Loading the public certificates takes longer than most requests.
        defaults["verify"] = context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.certificate:
            context.load_verify_locations(self.certificate)
            context.check_hostname = False  # it is our own process, whatever names the certificate has
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return httpx.Client(**defaults | options, trust_env=False)

    def wait(self, job: str, timeout: float = 60) -> dict[str, Any]:
        """A job, once it has ended."""
        deadline = time.monotonic() + timeout
        with self.client() as client:
            while time.monotonic() < deadline:
                found: dict[str, Any] = client.get(f"/jobs/{job}").raise_for_status().json()
                if found["state"] in ("COMPLETED", "CANCELED", "ERROR"):
                    return found
                time.sleep(0.02)
        raise TimeoutError(f"job {job} has not ended:\n{self.log.read_text()}")


def _create_key(db: str, name: str, *scopes: str) -> str:
    from importer.service.state.database import StateDatabase
    from importer.service.state.keys import Keys

    database = StateDatabase(db)
    try:
        return Keys(database).create(name, scopes)
    finally:
        database.engine.dispose()


@contextmanager
def running_server(
    db: str | os.PathLike[str] | None = None,
    *options: str,
    key: str = "test",
    assume_existing: bool = False,
    strict: bool = False,
) -> Iterator[Server]:
    """`importer serve` with these options on a free loopback port, over `db` or a new catalog, and a new `key`."""
    options += ("--assume-existing",) * assume_existing + ("--strict",) * strict
    certificate = next((value for option, value in pairwise(options) if option == "--tls-cert"), None)
    inherited = {name: value for name, value in os.environ.items() if name not in _SERVE_VARIABLES}
    with tempfile.TemporaryDirectory(prefix="importer-") as folder:
        db, log = os.fspath(db or Path(folder, "catalog.db")), Path(folder, "server.log")
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "importer", "serve", "--port", "0", *options],  # -P: not ./importer.py
                env=inherited | {"IMPORTER_DB": db},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            secret = _create_key(db, key, "catalog:write", "model:write", "feeds:write", "tenant:write")
            yield Server(_address(process, log), db, process, log, key, secret, certificate)
        finally:
            process.terminate()
            process.wait()


def _address(process: "subprocess.Popen[bytes]", log: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        address, is_whole, _ = log.read_text().partition("Listening on ")[2].partition("\n")
        if is_whole:
            return address
        time.sleep(0.02)
    raise RuntimeError(f"importer serve did not start:\n{log.read_text()}")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "importer_server(*options, assume_existing, strict): how to start that fixture")


@pytest.fixture
def importer_server(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A running server with an empty catalog, for this test alone. The mark of the same name gives it options."""
    mark = request.node.get_closest_marker("importer_server")
    with running_server(None, *(mark.args if mark else ()), **(mark.kwargs if mark else {})) as server:
        yield server
