import subprocess
import sys
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from importer import CatalogError
from importer.service.state import tables
from importer.service.state.database import StateDatabase
from importer.service.state.keys import Keys
from importer.service.state.tables import FORMAT
from tests.store.released import dumps


@contextmanager
def opened(url):
    database = StateDatabase(url)
    try:
        yield database
    finally:
        database.engine.dispose()


def is_ours(name, kind, parents):
    """DBOS's tables stand beside them."""
    return kind != "table" or name.startswith("service_")


@pytest.mark.parametrize("origin", ["new", "released"])
def test_the_migrations_build_the_tables_in_the_code(url, origin, tmp_path):
    if origin == "released" and "://" in str(url):
        dumps.load_postgres(url, dumps.read("postgresql", tmp_path)["scripts"])
    elif origin == "released":
        dumps.load_sqlite(url, dumps.read("sqlite", tmp_path)["scripts"])
    with opened(url) as database, database.begin() as connection:
        if database.schema:
            connection.exec_driver_sql(f"SET LOCAL search_path = {database.schema}")
            connection.dialect.default_schema_name = database.schema
        context = MigrationContext.configure(
            connection, opts={"version_table": FORMAT.version.name, "include_name": is_ours}
        )
        assert compare_metadata(context, tables.metadata) == []
        assert connection.scalar(sa.select(FORMAT.version)) == FORMAT.revision


def test_a_newer_format_is_refused(url):
    with opened(url) as database:
        database.change(FORMAT.version.update().values(version_num="9999"))
    with pytest.raises(CatalogError, match=r"the service's database beside .* newer version .* upgrade importer"):
        StateDatabase(url)


def test_several_processes_start_at_once(url):
    program = (
        "import sys; from importer.service.state.database import StateDatabase as State;"
        " from importer.service.state.keys import Keys; print(flush=True); input();"
        " Keys(State(sys.argv[1])).create(sys.argv[2], ['catalog:read'])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", program, url, name], bufsize=0, **pipes) for name in "abc"]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]
    with opened(url) as database:
        assert sorted(key.name for key in Keys(database).all()) == ["a", "b", "c"]
