import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import duckdb
import psycopg
import pytest

from importer import Catalog
from tests import mariadb
from tests.feeds.support import Folder, serving
from tests.support import unavailable


@pytest.fixture(scope="session")
def empty_catalog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    with Catalog(folder / "catalog.db").database.write():
        pass
    return folder


@pytest.fixture
def lite(empty_catalog, tmp_path):
    """Copying a catalog is quicker than creating one."""
    shutil.copytree(empty_catalog, tmp_path, dirs_exist_ok=True)
    return Catalog(tmp_path / "catalog.db")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def mariadb_server():
    if mariadb.binary() is None:
        unavailable("MariaDB is not installed")
    with mariadb.running() as running:
        yield running


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("importer.remote.client._FIRST_WAIT", 0.001)


class Source(NamedTuple):
    url: str
    execute: Callable
    schema: str


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop #1.db")) as connection:
        yield Source(f"sqlite:///{tmp_path / 'shop #1.db'}", connection.executescript, "main")


@pytest.fixture
def postgresql(postgres_server):
    name = postgres_server.create()
    with psycopg.connect(postgres_server.url(name), autocommit=True) as connection:
        yield Source(postgres_server.url(name), connection.execute, "public")
    postgres_server.drop(name)


@pytest.fixture
def mysql(mariadb_server):
    name = mariadb_server.create()
    return Source(mariadb_server.url(name), lambda script: mariadb_server.execute(script, name), name)


@pytest.fixture
def duck(tmp_path):
    def execute(script):
        with duckdb.connect(tmp_path / "shop.duckdb") as connection:
            connection.execute(script)

    return Source(f"duckdb:///{tmp_path / 'shop.duckdb'}", execute, "main")


@pytest.fixture(params=["sqlite", "postgresql", "mysql", "duck"])
def database(request):
    return request.getfixturevalue(request.param)
