import pytest

from importer.service.testing import running_server
from tests.service.helpers import Api


@pytest.fixture(scope="package")
def shared_server():
    """One for many tests, since starting takes seconds. Each keeps to a community of its own."""
    with running_server(None, "--max-upload", "8") as server:
        yield server


@pytest.fixture
def api(shared_server):
    with Api(shared_server) as api:
        yield api
