import gc
import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from importer import Catalog
from tests import postgres
from tests.support import unavailable

# Seeded and quick; HYPOTHESIS_PROFILE=thorough searches further.
settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def postgres_server():
    if postgres.binaries() is None:
        unavailable("PostgreSQL is not installed")
    with postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_url(request, tmp_path):
    """Gives the addresses of catalogs that do not exist yet. A test that uses it runs on both databases."""
    numbers = count()
    if request.param == "sqlite":
        yield lambda: str(tmp_path / f"catalog{next(numbers)}.db")
        return
    server = request.getfixturevalue("postgres_server")
    name = server.create()

    def new_schema():
        import psycopg

        schema = f"s{next(numbers)}"
        with psycopg.connect(server.url(name), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return f"{server.url(name)}&options=-csearch_path%3D{schema}"

    yield new_schema
    server.drop(name)


@pytest.fixture
def url(new_url):
    return new_url()


@pytest.fixture
def catalog(url):
    """An empty catalog, on each database in turn. It is pooled, since new connections are slow."""
    catalog = Catalog(url, pooled=True)
    yield catalog
    catalog.disconnect()


@pytest.fixture
def lite(tmp_path):
    """An empty SQLite catalog, for tests that the database makes no difference to."""
    return Catalog(tmp_path / "catalog.db")


def pytest_configure():
    gc.set_threshold(25_000)  # as the command line does


def pytest_collection_finish():
    """Each job builds a model, and the garbage collections that this sets off need not walk every loaded module."""
    gc.freeze()
