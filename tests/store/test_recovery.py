"""A committed job is still there after a crash, also if it outgrew SQLite's cache and then took some work back."""

import shutil

import pytest

from benchmarks import generate
from importer import Catalog
from tests.stress.contents import assert_sound, contents
from tests.support import BASE, asset, column, ok

WAREHOUSE = list(generate.commands(generate.assets(3000, shuffled=True), external=True))
DANGLING = column("orphan", "no such table")


def failed(catalog):
    assert catalog.run([*WAREHOUSE, DANGLING]).result == "failed"


def applied_again_without_a_failure(catalog):
    assert catalog.run([*WAREHOUSE, DANGLING], continue_on_error=True).result == "partial"


def refused_by_the_guard(catalog):
    assert catalog.sync("old", WAREHOUSE).result == "refused"


def refused_by_its_plan(catalog):
    assert catalog.sync("new", WAREHOUSE, expect="0" * 32).result == "refused"


def tried_first(catalog):
    ok(catalog.run(WAREHOUSE, assume_existing=True))


@pytest.mark.parametrize(
    "job", [failed, applied_again_without_a_failure, refused_by_the_guard, refused_by_its_plan, tried_first]
)
def test_jobs_are_recovered_from_the_log(job, tmp_path, monkeypatch):
    monkeypatch.setattr("importer.store.sqlite._CACHE_KB", 400)
    path, crashed = tmp_path / "catalog.db", tmp_path / "crashed.db"
    catalog = Catalog(path, chunk_size=200)
    ok(catalog.sync("old", [*BASE, *(asset(f"a{number}") for number in range(100))]))
    with catalog.snapshot():  # a reader keeps the log from being written into the file
        job(catalog)
        ok(catalog.run([asset("later")]))
        for ending in ("", "-wal"):
            shutil.copy(f"{path}{ending}", f"{crashed}{ending}")

    assert len(Catalog(crashed).jobs()) == 3
    assert contents(str(crashed)) == contents(str(path))
    assert_sound(str(crashed))
