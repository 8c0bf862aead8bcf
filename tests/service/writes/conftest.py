import pytest

from importer.service.testing import running_server
from tests.service.writes.support import Core


@pytest.fixture(scope="package")
def postgres_service(postgres_server):
    with running_server(postgres_server.url(postgres_server.create())) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def core(request):
    """A client with a community and a domain of its own, on each database in turn."""
    with Core(request.getfixturevalue("shared_server" if request.param == "sqlite" else "postgres_service")) as core:
        yield core


@pytest.fixture
def lite_core(shared_server):
    with Core(shared_server) as core:
        yield core
