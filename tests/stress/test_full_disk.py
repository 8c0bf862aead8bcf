"""A disk that really fills: a small tmpfs, in a mount namespace that only the program under test sees."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from benchmarks import generate
from importer import Catalog
from tests import postgres
from tests.stress.contents import contents, differing, snapshot
from tests.stress.scenarios import USUAL, VERBS, PostgreSQLDatabases, assert_takes_a_job, two_nights
from tests.stress.size import both_databases_in_full, full_only, sized
from tests.support import FIXTURES, ROOT, ok, unavailable

NO_SPACE = "disk is full|disk I/O error|No space left|could not extend file"
IS_ROOT = os.geteuid() == 0
PRIVATELY = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"])]
# The working directory stays the real folder, under the mount: its files go in first, and come out afterwards.
ON_SMALL_DISK = """
folder=$1 size=$2; shift 2
cd "$folder" && mount -t tmpfs -o "size=$size,mode=700" small "$folder" && cp -R . "$folder" || exit 99
"$@"; code=$?
rm -rf ./* && cp -R "$folder/." . && exit $code
"""
SERVE = """
import os, sys, tests.postgres
with tests.postgres.running() as server:
    os.chown(sys.argv[1], os.stat(server.folder).st_uid, -1)
    print(server.folder, flush=True)
    sys.stdin.read()
"""


def small_disk(folder, size):
    """What to put before a command."""
    return [*PRIVATELY, "sh", "-c", ON_SMALL_DISK, "sh", str(folder), str(size)]


@pytest.fixture(autouse=True, scope="module")
def needs_namespaces(tmp_path_factory):
    trial = [*small_disk(tmp_path_factory.mktemp("disk"), 4096), "true"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True, check=False).returncode:
        unavailable("a small disk needs unshare and the right to make a mount namespace")


@pytest.mark.parametrize("verb", sized(["sync"], VERBS))
def test_sqlite_runs_out_of_space(scenarios, sqlite, verb, launch, chance):
    scenario = scenarios(sqlite, verb)
    for _ in range(sized(1, 8)):
        with scenario.catalog() as url:
            disk = small_disk(Path(url).parent, Path(url).stat().st_size + chance.randrange(4096, 1_000_000))
            launch(url, *scenario.arguments, wrapper=lambda _, disk=disk: disk).assert_one_error(NO_SPACE)
            assert scenario.outcome(url) == "before"


def test_any_amount_of_space_gives_a_true_answer(scenarios, sqlite, launch, chance):
    """With a little more, the commit fits and the checkpoint after it does not."""
    scenario = scenarios(sqlite, "sync")
    for _ in range(sized(1, 20)):
        with scenario.catalog() as url:
            disk = small_disk(Path(url).parent, int(Path(url).stat().st_size * chance.uniform(1.5, 3)))
            code = launch(url, *scenario.arguments, wrapper=lambda _, disk=disk: disk).finish()
            assert (code, scenario.outcome(url)) in [(0, "after"), (4, "before")]


def test_no_room_for_a_new_sqlite_catalog(sqlite, launch, chance):
    for _ in range(sized(1, 8)):
        with sqlite.new() as url:
            disk = small_disk(Path(url).parent, 4096 * int(2 ** chance.uniform(0, 6)))
            launch(url, "run", FIXTURES / "glossary.json", wrapper=lambda _, disk=disk: disk).assert_one_error(NO_SPACE)
            assert_takes_a_job(url)


@contextmanager
def server_with_small_tablespace(size):
    # PostgreSQL refuses to run as root, which the user namespace has made us.
    as_oneself = [] if IS_ROOT else ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        command = [
            *small_disk(folder, size),
            *as_oneself,
            "env",
            f"PYTHONPATH={ROOT}",
            sys.executable,
            "-c",
            SERVE,
            folder,
        ]
        process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        server = postgres.Server(process.stdout.readline().strip())
        assert server.folder
        server.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
        server.execute("ALTER ROLE importer SET default_tablespace = small")
        yield server


def test_postgresql_runs_out_of_space(launch, tmp_path):
    if postgres.binaries() is None:
        unavailable("PostgreSQL is not installed")
    file, _ = two_nights(tmp_path, USUAL)
    with server_with_small_tablespace(2_500_000) as server, PostgreSQLDatabases(server).new() as url:
        ok(Catalog(url).run(FIXTURES / "glossary.json"))
        before = contents(url)
        launch(url, "sync", "warehouse", file).assert_one_error(NO_SPACE)
        assert differing(contents(url), before) == []
        server.execute("ALTER ROLE importer RESET default_tablespace")
        with snapshot(url) as connection:  # make room, as an operator would
            for kind in ("TABLE", "INDEX"):
                connection.execute(f"ALTER {kind} ALL IN TABLESPACE small SET TABLESPACE pg_default")
            connection.execute("COMMIT")
        assert_takes_a_job(url)


@both_databases_in_full
def test_no_room_for_the_commands_that_wait(scenarios, databases, launch, tmp_path):
    scenario = scenarios(databases, "sync")
    domain_last = [*map(generate.command, generate.assets(USUAL, schema="new")), *generate.CONTAINERS]
    text = json.dumps(domain_last).replace('"Warehouse"', '"Lake"')
    (file := tmp_path / "waiting.json").write_text(text, encoding="utf-8")
    with scenario.catalog() as url:
        launch(url, "run", file, wrapper=lambda temporary: small_disk(temporary, 8192)).assert_one_error(NO_SPACE)
        assert scenario.outcome(url) == "before"


@both_databases_in_full
def test_no_room_for_standard_input(scenarios, databases, launch):
    scenario = scenarios(databases, "sync")
    with scenario.catalog() as url:
        program = launch(url, "sync", "warehouse", "-", wrapper=lambda temporary: small_disk(temporary, 8192))
        program.process.stdin.write(scenario.arguments[-1].read_bytes()[:50_000])
        program.assert_one_error(NO_SPACE)
        assert scenario.outcome(url) == "before"


@full_only
def test_a_prune_with_any_amount_of_space_loses_nothing(scenarios, sqlite, launch):
    scenario = scenarios(sqlite, "undo")
    for share in (1.02, 1.3, 1.6, 2, 4):
        with scenario.catalog() as url:
            disk = small_disk(Path(url).parent, int(Path(url).stat().st_size * share))
            code = launch(url, "prune", "--keep", "0", wrapper=lambda _, disk=disk: disk).finish()
            changed = differing(contents(url), scenario.before)
            assert (code, bool(changed)) in [(0, True), (4, False)]
            assert all(name == "job" or name.endswith("_past") for name in changed)
            assert_takes_a_job(url)
