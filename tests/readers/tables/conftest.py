import shutil
from itertools import count

import pytest

from importer import Catalog
from tests.support import BASE, ok


@pytest.fixture(scope="session")
def based_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("based") / "catalog.db"
    ok(Catalog(path).run(BASE))
    return path


@pytest.fixture
def based(based_file, tmp_path):
    """A SQLite catalog with domain D in community C."""
    return Catalog(shutil.copy(based_file, tmp_path / "based.db"))


@pytest.fixture
def new(tmp_path):
    """Gives empty SQLite catalogs."""
    numbers = count()
    return lambda: Catalog(tmp_path / f"new{next(numbers)}.db")
