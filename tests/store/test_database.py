import socket
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from importer import Catalog, CatalogError
from importer.store import tables
from importer.store.database import dialect_for
from tests.support import (
    BASE,
    FIXTURES,
    asset,
    changes,
    cli,
    ok,
    write,
)


def test_the_migrations_build_the_schema_in_the_code(url):
    with dialect_for(url).engine.begin() as connection:
        tables.FORMAT.upgrade(connection)
        context = MigrationContext.configure(connection, opts={"version_table": tables.FORMAT.version.name})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.FORMAT.revision
        for table in tables.metadata.tables.values():  # rows are written by position
            stored = sa.inspect(connection).get_columns(table.name)
            assert [column["name"] for column in stored] == [column.name for column in table.c]


def test_reads_and_dry_runs_create_nothing(url, tmp_path):
    catalog = Catalog(url)
    assert changes(ok(catalog.validate(BASE))) == changes(ok(catalog.sync("s", BASE, batch=True, dry_run=True))) != {}
    assert (list(catalog.export()), catalog.jobs(), catalog.syncs(), list(catalog.mappings())) == ([], [], [], [])
    assert list(tmp_path.iterdir()) == []
    assert sa.inspect(dialect_for(url).engine).get_table_names() == []


def test_a_dry_run_leaves_the_file_as_it_was(lite, tmp_path):
    ok(lite.run(BASE))
    before = (tmp_path / "catalog.db").read_bytes()
    ok(lite.run([asset("a")], dry_run=True))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_newer_catalog_is_refused(url):
    ok(Catalog(url).run(BASE))
    with dialect_for(url).engine.begin() as connection:
        connection.execute(tables.FORMAT.version.update().values(version_num="9999"))
    for attempt in (lambda: Catalog(url).run(BASE), lambda: Catalog(url).jobs()):
        with pytest.raises(CatalogError, match="newer version"):
            attempt()


def test_a_file_that_is_no_catalog_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE customers (name)")
    for path in (tmp_path / "other.db", write(tmp_path / "commands.json", BASE)):
        before = path.read_bytes()
        result = cli("--db", path, "run", FIXTURES / "glossary.json")
        assert (result.returncode, path.read_bytes()) == (4, before)
        assert "is not a catalog" in result.stderr


@pytest.mark.parametrize(
    ("address", "exit_code"),
    [
        ("postgresql://me:hunter2@127.0.0.1:PORT/db", 4),
        ("postgresql://me@127.0.0.1:PORT/db?password=hunter2", 4),
        ("postgresql://me:x@hunter2@127.0.0.1:PORT/db", 2),
        ("postgresql://me:hunter2/db", 2),
        ("postgresql:/me:hunter2@127.0.0.1/db", 2),
        ("host=127.0.0.1 password=hunter2", 2),
        ("mysql://me:hunter2@127.0.0.1:PORT/db", 2),
    ],
)
def test_an_unreachable_database_gets_one_line_without_the_password(address, exit_code):
    with socket.socket() as closed:  # bound and not listening, so it refuses
        closed.bind(("127.0.0.1", 0))
        result = cli("--db", address.replace("PORT", str(closed.getsockname()[1])), "jobs")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (exit_code, "", 1)
    assert "hunter2" not in result.stderr


def test_an_interrupt_is_not_hidden_by_a_failing_clean_up(catalog):
    with pytest.raises(KeyboardInterrupt), catalog.database.write() as store:
        try:
            raise KeyboardInterrupt
        finally:
            store.connection.exec_driver_sql("SELECT * FROM nowhere")


def test_postgresql_gets_a_set_of_keys_as_a_constant(postgres_server):
    """Anything else is parsed again for each row of a scan, as on a table that has no statistics yet."""
    catalog = Catalog(postgres_server.url(postgres_server.create()))
    ok(catalog.run(BASE))
    with catalog.database.read() as store:
        query = sa.select(tables.resource.c.pk).where(store.dialect.among(tables.resource.c.type, [1, 2]))
        compiled = query.compile(store.connection)
        plan = store.connection.exec_driver_sql(f"EXPLAIN {compiled}", compiled.params).scalars().all()
    assert "ANY ('{1,2}'::bigint[])" in " ".join(plan)
