"""A catalog that the reader may not write. Root ignores file modes, so it reads as another user."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from importer import Catalog, CatalogError
from tests.store.released import dumps
from tests.support import BASE, asset, changes, names, ok, show, unavailable

NOBODY = 65534
OWNER = """
import sys; from importer import Catalog; from tests.support import asset
for line in sys.stdin:
    name, size = line.split()
    print(Catalog(sys.argv[1]).run([asset(name, attributes={"Note": [{"value": "x" * int(size)}]})]).ok, flush=True)
"""


@pytest.fixture
def file():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        catalog = Catalog(file := Path(folder, "a ?#%catalog.db"))
        ok(catalog.run([*BASE, asset("a")]))
        read_everything(catalog)  # another user may be unable to import what this needs
        yield file


@contextmanager
def read_only(file, folder_mode=0o555):
    is_root = os.geteuid() == 0
    file.parent.chmod(folder_mode)
    for one in file.parent.iterdir():
        one.chmod(0o444)
    if is_root:
        os.seteuid(NOBODY)
    try:
        yield Catalog(file)
    finally:
        if is_root:
            os.seteuid(0)
        file.parent.chmod(0o755)
        for one in file.parent.iterdir():
            one.chmod(0o644)


def read_everything(catalog):
    with tempfile.TemporaryFile() as table:
        catalog.export_table(table)
        table.seek(0)
        preview = ok(catalog.run([asset("new")], dry_run=True))
        reads = catalog.jobs(), catalog.syncs(), catalog.dump_model(), catalog.status(), list(catalog.mappings())
        return table.read(), list(catalog.export()), show(catalog, "a"), changes(preview), reads


@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_all_reads_work_and_leave_no_file(file, folder_mode):
    if folder_mode == 0o777 and os.geteuid():
        pytest.skip("it takes a second user")
    expected = read_everything(Catalog(file))
    with read_only(file, folder_mode) as catalog:
        assert read_everything(catalog) == expected
        with pytest.raises(CatalogError, match="read-only"):
            catalog.run([asset("b")])
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("beside", [["-wal"], ["-wal", "-shm"]])
def test_jobs_that_are_only_in_the_log_are_read(file, beside):
    copy = file.with_name("copy.db")
    with closing(sqlite3.connect(file)) as keeps_the_log:
        keeps_the_log.execute("PRAGMA schema_version")
        ok(Catalog(file).run([asset("b")]))
        for suffix in ("", *beside):
            shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
    with read_only(copy) as catalog:
        assert names(catalog) == ["a", "b"]
        assert not ok(catalog.run([asset("b")], dry_run=True)).has_changes


def test_an_earlier_format_is_read_and_left_as_it_is(file, tmp_path):
    old, scripts = file.with_name("old.db"), dumps.read("sqlite", tmp_path)["scripts"]
    dumps.load_sqlite(old, scripts)
    before = old.read_bytes()
    upgraded = Catalog(shutil.copy(old, tmp_path)).jobs()
    with read_only(old) as catalog:
        if not os.access(dumps.__file__, os.R_OK, effective_ids=True):
            pytest.skip("another user cannot read the migrations")
        assert catalog.jobs() == upgraded
    assert old.read_bytes() == before


def test_a_read_beside_the_owners_jobs_is_whole_or_fails(file):
    if os.geteuid():
        pytest.skip("it takes a second user")
    command = [sys.executable, "-c", OWNER, file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as owner:

        def job(name, size):
            print(name, size, file=owner.stdin)
            assert owner.stdout.readline() == "True\n"

        def read_around_job(name, size):
            with read_only(file) as catalog:
                commands = catalog.export()
                next(commands)
                job(name, size)
                return [command["identifier"]["name"] for command in commands]

        assert read_around_job("b", 1) == ["D", "a"]
        assert read_around_job("c", 2 * 10**7) == ["D", "a", "b"]  # through the log that the last job had to leave
        assert names(Catalog(file)) == ["a", "b", "c"]  # which the owner now removes
        with pytest.raises(CatalogError, match="changed it during this read"):
            read_around_job("d", 2 * 10**7)


def test_a_read_only_mount(file):
    script = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && "$@"'
    mounted = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", script, file.parent]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True, check=False).returncode:
        unavailable("a read-only mount needs unshare")
    export = [sys.executable, "-m", "importer", "--db", file, "export"]
    assert '"name": "a"' in subprocess.run([*mounted, *export], capture_output=True, text=True, check=True).stdout


def test_postgresql_reads_need_only_the_right_to_select(postgres_server):
    url = postgres_server.url(name := postgres_server.create())
    ok(Catalog(url).run([*BASE, asset("a")]))
    reader = Catalog(f"{url}&options=-crole%3Dpg_read_all_data%20-cdefault_transaction_read_only%3Don")
    assert (names(reader), show(reader, "a")["displayName"], len(reader.jobs())) == (["a"], "a", 1)
    postgres_server.drop(name)
