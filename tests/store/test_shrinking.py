"""`prune` gives space back."""

import random
import shutil
from pathlib import Path

import sqlalchemy as sa

from importer import Catalog
from tests.support import BASE, asset, ok, show, values


def with_history(catalog):
    """Six versions of 1 MB, in values that do not compress."""
    chance = random.Random(1)
    for _ in range(6):
        notes = ({"Note": [{"value": chance.randbytes(25_000).hex()}]} for _ in range(20))
        ok(catalog.run([*BASE, *(asset(f"a{n}", attributes=note) for n, note in enumerate(notes))]))
    return catalog


def size(url):
    if "://" not in str(url):
        return sum(file.stat().st_size for file in Path(url).parent.iterdir())
    with Catalog(url).database.read() as store:
        tables = "pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"
        return store.connection.scalar(sa.text(f"SELECT sum(pg_total_relation_size(oid)) FROM {tables}"))


def test_the_space_comes_back_and_the_kept_job_can_be_undone(catalog, url):
    with_history(catalog)
    before, contents, last = size(url), list(catalog.export()), list(catalog.job("last").changes)
    assert (catalog.prune_history(keep=1, dry_run=True).freed, size(url)) == (0, before)
    freed = catalog.prune_history(keep=1).freed
    assert min(freed, before - size(url)) > 3_500_000
    assert (list(catalog.export()), list(catalog.job("last").changes)) == (contents, last)
    ok(catalog.undo("last"))
    assert values(show(catalog, "a0"), "Note") == last[0].fields["attributes.Note"]["before"]


def test_a_reader_keeps_its_snapshot(catalog, url):
    last, before = list(with_history(catalog).job("last").changes), size(url)
    with catalog.snapshot() as snapshot:
        job = snapshot.history.require("last")
        catalog.prune_history(keep=0)
        assert list(snapshot.history.report(job, with_changes=True).changes) == last
    catalog.prune_history(keep=0)
    assert size(url) < before - 4_500_000


def test_a_disk_without_room_is_not_filled(lite, monkeypatch):
    with_history(lite)
    with monkeypatch.context() as patch:
        usage = shutil.disk_usage(".")._replace(free=10**6)
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        pruned = lite.prune_history(keep=0)
    assert (pruned, pruned.freed) == (6, 0)
    assert lite.prune_history(keep=0).freed > 4_500_000
