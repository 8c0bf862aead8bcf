import random
import sys
from contextlib import ExitStack
from functools import cache

import pytest

from tests.stress.program import Program
from tests.stress.scenarios import USUAL, PostgreSQLDatabases, SQLiteFiles, scenario
from tests.stress.size import SEED


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    return SQLiteFiles(tmp_path_factory.mktemp("catalogs"))


@pytest.fixture(scope="session")
def postgresql(postgres_server):
    return PostgreSQLDatabases(postgres_server)


@pytest.fixture(params=["sqlite", "postgresql"])
def databases(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def scenarios(tmp_path_factory):
    """Gives the scenario of a verb, which is built once."""
    built = cache(lambda databases, verb, size: scenario(databases, tmp_path_factory.mktemp(verb), verb, size))
    return lambda databases, verb, size=USUAL: built(databases, verb, size)


@pytest.fixture
def launch(tmp_path):
    """Starts the program, and ends it if the test does not."""
    if sys.platform != "linux":
        pytest.skip("stray processes are found through /proc")
    with ExitStack() as stack:

        def start(url, *arguments, **options):
            program = Program(tmp_path, url, *arguments, **options)
            stack.callback(program.clean_up)
            return program

        yield start


@pytest.fixture
def chance(request):
    return random.Random(f"{SEED} {request.node.name}")
