"""400 values of 1 MB, through a tenant and back. `tests/store/test_large_values.py` has the local jobs."""

import sys
from itertools import chain

from benchmarks.generate import write_json
from benchmarks.processes import measure
from importer import Catalog
from tests.stress.size import full_only
from tests.support import BASE, asset, ok, show, values
from tests.tenant.conftest import tenant, tenant_server  # noqa: F401
from tests.tenant.support import text

pytestmark = full_only

COUNT = 400


def note(letter, number):
    return f"{letter}{number:03}" * 250_000


def test_a_pull_and_a_push_hold_few_at_a_time(tenant, tmp_path):  # noqa: F811
    def large(letter):
        assets = (asset(f"a{n}", **text(note(letter, n), of="Note")) for n in range(COUNT))
        return write_json(tmp_path / "large.json", chain(BASE, assets))

    def megabytes(*arguments):
        cost, _ = measure([sys.executable, "-m", "importer", "--db", tmp_path / "copy.db", *arguments])
        print(arguments[0], cost)
        return cost.megabytes

    ok(tenant.catalog.run(large("a")))
    assert megabytes("pull", tenant.server.url) < 200
    copy = Catalog(tmp_path / "copy.db")
    assert all(values(show(copy, f"a{n}"), "Note") == [note("a", n)] for n in range(COUNT))
    ok(copy.run(large("b")))
    assert megabytes("push") < 300
    assert all(values(show(tenant.catalog, f"a{n}"), "Note") == [note("b", n)] for n in range(COUNT))
