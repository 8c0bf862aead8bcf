"""A thousand times kill -9, during migrations, merges, prunes, pulls and pushes. The jobs are small, to be cheap."""

import os
from collections import Counter
from pathlib import Path

import pytest

from importer import Catalog
from tests.store.released import dumps
from tests.stress import forked
from tests.stress.contents import assert_sound, comparable, contents, differing
from tests.stress.scenarios import assert_takes_a_job
from tests.stress.size import full_only
from tests.support import BASE, asset, column, ok, remove, show
from tests.tenant import support as tenants
from tests.tenant.conftest import tenant, tenant_server  # noqa: F401
from tests.tenant.support import EVERY_KIND, text

pytestmark = full_only

KILLS = int(os.environ.get("IMPORTER_STRESS_KILLS", "100"))  # for each of five verbs, on each database


@pytest.fixture
def start(databases):
    """The catalog that each try gets a copy of."""
    with databases.new() as url:
        yield url


@pytest.fixture
def kill_repeatedly(databases, start, tmp_path, chance):
    def kill(arguments, outcome_of=None, reset=lambda: None):
        """`outcome_of` checks a catalog after a kill. By default, each row must be as before the job or as after it."""
        before = contents(start)
        with databases.new(start) as url:
            is_killed, seconds = forked.run(tmp_path, url, arguments)
            after = comparable(contents(url), before)
        assert not is_killed
        assert differing(before, after)

        def before_or_after(url):
            found = contents(url)
            is_after = comparable(found, before) == after
            assert is_after or not differing(found, before), differing(comparable(found, before), after)
            assert_takes_a_job(url)
            return "after" if is_after else "before"

        outcomes, late = Counter(), 0
        while outcomes.total() < KILLS:
            reset()
            with databases.new(start) as url:
                delay = seconds * chance.uniform(chance.choice([0, 0.6]), 1)
                is_killed, _ = forked.run(tmp_path, url, arguments, delay)
                databases.settle(url)
                outcome = (outcome_of or before_or_after)(url)
            # The range of moments follows the machine's load, so that it keeps reaching just past the job's end.
            seconds *= 1.02 if is_killed else 0.9
            if is_killed:
                outcomes[outcome] += 1
            else:
                assert outcome == "after"
                late += 1
        print(f"{outcomes.total()} kills: {dict(outcomes)}; {late} came too late")

    return kill


def test_a_killed_migration(start, kill_repeatedly, tmp_path):
    if "://" in start:
        dumps.load_postgres(start, dumps.read("postgresql", tmp_path)["scripts"])
    else:
        dumps.load_sqlite(start, dumps.read("sqlite", tmp_path)["scripts"])
        Path(f"{start}-service").unlink()
    kill_repeatedly(["jobs", "--json"])


def test_a_killed_merge(start, kill_repeatedly):
    catalog = Catalog(start)
    ok(catalog.sync("s", [*BASE, asset("old"), asset("new")]))
    ok(catalog.run([asset("old", tags=["mine"], **text("Mine.")), *(column(f"c{n}", "old") for n in range(200))]))
    kill_repeatedly(["merge", show(catalog, "old")["id"], show(catalog, "new")["id"], "--json"])


def test_a_killed_prune(start, kill_repeatedly, chance):
    for _ in range(6):
        ok(Catalog(start).run([*BASE, *(asset(f"a{n}", **text(chance.randbytes(2000).hex())) for n in range(50))]))
    kill_repeatedly(["prune", "--keep", "1"])


def change_much(catalog):
    added = (column(f"c{n}", "items", **text(f"Column {n}.")) for n in range(30))
    ok(catalog.run([asset("items", tags=["new"], **text("Changed.")), *added, remove(asset("spare"))]))


def test_a_killed_pull(start, kill_repeatedly, tenant):  # noqa: F811
    tenant.cloned(Catalog(start), [*EVERY_KIND, asset("spare")])
    change_much(tenant.catalog)
    kill_repeatedly(["pull", "--json"], reset=tenant.proxy.requests.clear)


def test_a_killed_push_is_finished_by_the_next(start, kill_repeatedly, tenant):  # noqa: F811
    change_much(tenant.cloned(Catalog(start), [*EVERY_KIND, asset("spare")]))
    there, ours, theirs = tenants.copy_of(tenant.server.db), *map(tenants.contents, (Catalog(start), tenant.catalog))

    def reset():
        tenant.restore(there)
        tenant.proxy.requests.clear()

    def finish(url):
        catalog = Catalog(url)
        assert tenants.contents(catalog) == ours
        outcome = "unfinished" if catalog.status()["unfinished"] else "before" if tenants.waiting(catalog) else "after"
        if outcome != "unfinished":
            assert tenants.contents(tenant.catalog) == (theirs if outcome == "before" else ours)
        ok(catalog.push(delete=True))
        assert (tenants.contents(tenant.catalog), catalog.status()["unfinished"]) == (ours, False)
        assert tenant.agrees_with(catalog)
        assert_sound(url)
        return outcome

    kill_repeatedly(["push", "--delete", "--json"], finish, reset)
