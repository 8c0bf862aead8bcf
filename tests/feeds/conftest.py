import shutil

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
