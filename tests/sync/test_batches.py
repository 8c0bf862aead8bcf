"""A lost batch takes nothing with it."""

import pytest

from importer import Catalog, UsageError
from tests.support import BASE, changes, cli, external, names, ok, write
from tests.sync.support import listing

PARTS = [listing(range(start, start + 25)) for start in range(0, 100, 25)]
JOB = "11111111-2222-4333-8444-555555555555"


def send(catalog, parts):
    return [ok(catalog.sync("s", part, batch=True)) for part in parts]


@pytest.fixture
def cycled(catalog):
    send(catalog, PARTS)
    ok(catalog.finalize("s"))
    return catalog


def stopped_while_it_waits(catalog, url, tmp_path):
    def stop(progress):
        raise KeyboardInterrupt

    with catalog.database.write(), pytest.raises(KeyboardInterrupt):
        Catalog(url, on_progress=stop).sync("s", PARTS[1], batch=True)


def mistyped(catalog, url, tmp_path):
    assert cli("--db", url, "sync", "s", write(tmp_path / "a.json", PARTS[1]), "--bacth").returncode == 2


def hidden_by_a_retry(catalog, url, tmp_path):
    send(catalog, PARTS[:1])


def undone(catalog, url, tmp_path):
    send(catalog, PARTS[1:2])
    ok(catalog.undo("last"))


@pytest.mark.parametrize("lose", [stopped_while_it_waits, mistyped, undone, hidden_by_a_retry, lambda *_: None])
def test_a_cycle_that_lacks_a_batch_is_refused_and_the_next_recovers(cycled, url, tmp_path, lose):
    send(cycled, PARTS[:1])
    lose(cycled, url, tmp_path)
    send(cycled, PARTS[2:])
    report = cycled.finalize("s")
    assert (report.exit_code, len(names(cycled))) == (3, 100)
    assert "3 batches where its last cycle had 4, and lacks most of what batch 2" in report.errors[-1].message
    send(cycled, [*PARTS[:3], PARTS[3][:-1]])
    assert changes(ok(cycled.finalize("s")))["Asset"] == {"removed": 1}


@pytest.mark.parametrize("position", [0, 1, 3])
def test_an_undone_batch_is_missed_without_a_last_cycle_unless_it_is_sent_again(catalog, position):
    ok(catalog.sync("s", listing(range(100))))
    ok(catalog.undo(send(catalog, PARTS)[position].job))
    assert "batch undone" in catalog.finalize("s", dry_run=True).errors[0].message
    send(catalog, [PARTS[position]])
    assert changes(ok(catalog.finalize("s"))) == {}


def test_fewer_batches_that_list_the_same_are_fine(cycled):
    send(cycled, [listing(range(50)), listing(range(50, 95))])
    assert changes(ok(cycled.finalize("s")))["Asset"] == {"removed": 5}


def test_what_every_batch_repeats_does_not_hide_a_lost_one(catalog):
    parts = [listing([*range(50), *range(start, start + 10)]) for start in (50, 60, 70)]
    send(catalog, parts)
    ok(catalog.finalize("s"))
    send(catalog, parts[:2])
    assert catalog.finalize("s").result == "refused"


def test_the_number_of_batches_can_be_stated(catalog, url):
    ok(catalog.sync("s", listing(range(100))))
    send(catalog, PARTS[:3])
    refused = cli("--db", url, "finalize", "s", "--batches", 4, "--force")
    assert (refused.returncode, "has had 3 batches, not 4" in refused.stdout, len(names(catalog))) == (3, True, 100)
    send(catalog, PARTS)
    ok(catalog.finalize("s", batches=4))
    send(catalog, PARTS[:3])
    assert catalog.finalize("s").result == "refused"
    assert changes(ok(catalog.finalize("s", batches=3)))["Asset"] == {"removed": 25}


def test_force_carries_a_refused_cycle_out_under_its_own_settings(cycled):
    send(cycled, PARTS[:1])
    assert cycled.finalize("s", on_missing="status:Obsolete").result == "refused"
    assert cycled.syncs()[0]["settings"]["onMissing"] == "remove"
    assert changes(ok(cycled.finalize("s", force=True))) == {"Asset": {"updated": 75}}


def test_a_batch_under_the_id_of_another_is_lost_and_spoils_its_cycle(catalog):
    for _ in range(2):
        ok(catalog.sync("s", PARTS[0], batch=True, job_id=JOB))
    assert catalog.syncs()[0]["openCycle"] == {"batches": 1, "listed": 25 + len(BASE), "spoiled": False}
    with pytest.raises(UsageError):
        catalog.sync("s", PARTS[1], batch=True, job_id=JOB)
    assert catalog.finalize("s").result == "refused"


def test_a_batch_that_is_sent_twice_does_not_make_up_the_stated_number(cycled):
    send(cycled, [PARTS[0], PARTS[1], PARTS[1], PARTS[2]])
    assert cycled.finalize("s", batches=4).result == "refused"
    send(cycled, [*PARTS, PARTS[1]])
    ok(cycled.finalize("s", batches=4))


@pytest.mark.parametrize("option", ["--adpot", "--keep-spaces"])  # unknown, and not for a JSON file
def test_a_mistyped_option_beside_batch_spoils_even_the_first_cycle(catalog, url, tmp_path, option):
    ok(catalog.sync("s", listing(range(100))))
    send(catalog, PARTS[:3])
    assert cli("--db", url, "sync", "s", write(tmp_path / "a.json", PARTS[3]), "--batch", option).returncode == 2
    assert "did not succeed" in catalog.finalize("s").errors[0].message


def test_a_batch_from_the_command_line_leaves_its_cycle_whole(lite, tmp_path):
    file = write(tmp_path / "a.json", PARTS[0])
    assert cli("--db", tmp_path / "catalog.db", "sync", "s", file, "--batch").returncode == 0
    assert lite.syncs()[0]["openCycle"]["spoiled"] is False


@pytest.mark.parametrize("rest", [[], [external("1", "b")]])
def test_a_batch_can_take_the_name_of_an_asset_that_goes_or_that_a_later_one_renames(catalog, rest):
    ok(catalog.sync("s", [*BASE, external("1", "a"), external("2", "b")]))
    send(catalog, [[*BASE, external("2", "a")], rest])
    ok(catalog.finalize("s"))
    assert (names(catalog), catalog.show(external=("S", "2"))["identifier"]["name"]) == (
        ["a", "b"][: 1 + len(rest)],
        "a",
    )
