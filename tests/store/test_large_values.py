"""Chunks are bounded by bytes. Here a chunk holds a few values of 200 kB, as it holds a few of 1 MB by default."""

import io
import tracemalloc

import pytest

from importer import Catalog, CatalogError, spool
from importer.commands import checker
from importer.resolvers import cache
from importer.store import store
from importer.views.tables.answers import json_text
from tests.support import BASE, PART_OF, asset, changes, external, ok, ref, write

COUNT, SIZE = 40, 200_000


@pytest.fixture
def small_chunks(monkeypatch):
    for module in (spool, checker, store):
        monkeypatch.setattr(module, "CHUNK_BYTES", 3 * SIZE)
    monkeypatch.setattr(cache, "_MOST_BYTES", 3 * SIZE)


def large(letter):
    notes = ({"Note": [{"value": f"{letter}{n:03}" * (SIZE // 4)}]} for n in range(COUNT))
    return [*BASE, *(external(f"a{n}", attributes=note) for n, note in enumerate(notes))]


def test_no_job_or_read_holds_all_values(lite, small_chunks, tmp_path, monkeypatch):
    monkeypatch.setattr("importer.commands.pipeline.WORTH_A_PROCESS", 10**9)
    first, second = write(tmp_path / "first.json", large("a")), write(tmp_path / "second.json", large("b"))
    small = [external(f"a{n}", tags=["x"]) for n in range(COUNT)]
    hub = [asset("hub", "Column", relations={f"{PART_OF}:TARGET": [ref(f"a{n}") for n in range(COUNT)]})]
    updated = {"Asset": {"updated": COUNT}}

    def to_table():
        with (tmp_path / "export.csv").open("wb") as file:
            lite.export_table(file)

    steps = [
        (lambda: changes(ok(lite.sync("s", first)))["Asset"], {"added": COUNT}),
        (lambda: changes(ok(lite.sync("s", first))), {}),
        (lambda: changes(ok(lite.run(small, dry_run=True))), updated),
        (lambda: changes(ok(lite.run(hub)))["Relation"], {"added": COUNT}),
        (lambda: sum(text.count('"Note"') for text in json_text(lite.export())), COUNT),
        (to_table, None),
        (lambda: [len(list(lite.find(text))) for text in (None, "a")], [COUNT + 1, COUNT]),
        (lambda: changes(ok(lite.sync("s", second, continue_on_error=True)))["Asset"], updated["Asset"]),
        (lambda: sum("attributes.Note" in change.fields for change in lite.job("last").changes), COUNT),
        (lambda: changes(ok(lite.undo("last")))["Asset"], updated["Asset"]),
        (lambda: changes(ok(lite.sync("s", [*BASE, *small], force=True)))["Asset"], updated["Asset"]),
    ]
    ok(lite.run(BASE))
    lite.export_table(io.BytesIO())  # so that the modules are loaded
    for number, (step, expected) in enumerate(steps):
        tracemalloc.start()
        try:
            assert step() == expected, number
            assert tracemalloc.get_traced_memory()[1] < COUNT * SIZE, number
        finally:
            tracemalloc.stop()


def test_the_size_of_a_chunk_changes_no_result(new_url, request):
    def story(catalog):
        waiting = [external(f"a{n}", f"a{(n + 1) % 6}", tags=["moved"]) for n in range(6)]
        jobs = [catalog.sync("s", large("a")[:8]), catalog.run(waiting), catalog.sync("s", large("b")[:7])]
        jobs.append(catalog.undo("last"))
        return [changes(ok(job)) for job in jobs], [one | {"lastSyncDate": 0} for one in catalog.export()]

    expected = story(Catalog(new_url()))
    request.getfixturevalue("small_chunks")
    assert story(Catalog(new_url())) == expected


def test_running_out_of_memory_changes_nothing(lite):
    def exhaust(progress):
        if progress.stage == "committing":
            bytearray(2**62)

    with pytest.raises(CatalogError, match="not enough memory"):
        lite.acting_as("me", exhaust).run(BASE)
    assert (list(lite.export()), lite.jobs()) == ([], [])


@pytest.mark.parametrize("chunk_size", [1, 7, 40])
def test_a_spool_gives_back_items_of_any_size(small_chunks, chunk_size):
    items = ["x" * (SIZE if n % 50 > 45 else n) for n in range(120)]
    kept = spool.Spool(str, chunk_size)
    for item in items:
        kept.append(item)
    assert (list(kept), len(kept)) == (items, len(items))
    assert max(map(len, kept.chunks())) == chunk_size
