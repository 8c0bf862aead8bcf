"""What is skipped, and what ends a receipt. Each job is also held against the same job without skipping."""

import json
import shutil
from functools import partial

import pytest
import sqlalchemy as sa

from importer.applier.options import Options
from importer.commands import pipeline
from importer.readers import fingerprints
from importer.receipts import lapses
from importer.store.tables import receipt_page
from importer.sync import skipping
from tests.properties.twin import Twin
from tests.properties.world import USES
from tests.support import (
    BASE,
    HOME,
    PART_OF,
    asset,
    changes,
    column,
    community,
    domain,
    external,
    mapping,
    ok,
    pair,
    ref,
    remove,
    show,
    write,
)


def note(*texts):
    return {"attributes": {"Note": [{"value": text} for text in texts]}}


def uses(*targets):
    return {"relations": {f"{USES}:TARGET": list(targets)}}


TABLE, KEYED = asset("t", **note("Orders")), external("k", tags=[])
FILE = [
    *BASE,
    TABLE,
    column("c1", "t"),
    column("c2", "t"),
    KEYED,
    asset("by pair", **uses(pair("k"))),
    asset("by name", **uses(ref("foreign", "E", "Other"))),
    asset("blank", **note("")),
]
ALL = 7


def sync(*files, name="s", **options):
    return lambda catalog: catalog.sync(name, *files or [FILE], **options)


def run(*commands):
    return lambda catalog: ok(catalog.run(commands))


def edit(name, within=("C", "D"), /, **fields):
    def job(catalog):
        place = dict(zip(("community", "domain", "asset"), (*within, name), strict=False))
        kind = list(place)[-1].title()
        ok(catalog.run([{"resourceType": kind, "identifier": {"id": catalog.show(**place)["id"]}, **fields}]))

    return job


def instead(old, *new):
    return [one for command in FILE for one in (new if command is old else [command])]


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    twin = Twin(tmp_path_factory.mktemp("receipts") / "catalog.db")
    foreign = asset("foreign") | {"identifier": ref("foreign", "E", "Other")}
    ok(
        twin.catalog.run(
            [community("Other"), domain("E", "Other"), foreign, mapping(pair("f"), asset=foreign["identifier"])]
        )
    )
    ok(twin.do(sync()))
    return twin.path


@pytest.fixture
def twin(synced, tmp_path):
    return Twin(shutil.copy(synced, tmp_path / "catalog.db") and tmp_path / "catalog.db")


# What happens between two syncs of the same file, and how many commands are then not skipped.
BY_DAY = {
    "nothing": ([], 0),
    "a table's value": ([edit("t", **note("Mine"))], 1),
    "a value deleted": ([edit("t", **note())], 1),
    "the domain's description": ([edit("D", ["C"], description="Ours")], 0),
    "other assets and domains": ([run(asset("new"), domain("New"))], 0),
    "a column deleted": ([run(remove(asset("c1")))], 1),
    "a table deleted": ([run(remove(TABLE))], 3),
    "a relation deleted": ([edit("c1", relations={f"{PART_OF}:TARGET": []})], 1),
    "a table renamed": ([edit("t", name="mine")], 3),
    "a target renamed": ([edit("foreign", ["Other", "E"], name="mine")], 1),
    "a target moved": ([edit("foreign", ["Other", "E"], domain=HOME)], 1),
    "a target retyped": ([edit("k", type={"name": "Column"})], 2),
    "a target's domain renamed": ([edit("E", ["Other"], name="Mine")], 1),
    "a target's community renamed": ([edit("Other", [], name="Mine")], 1),
    "the domain renamed": ([edit("D", ["C"], name="Mine")], ALL),
    "the community renamed": ([edit("C", [], name="Mine")], ALL),
    "a mapping deleted": ([run(remove(mapping(pair("k"))))], 2),
    "a mapping re-pointed": ([run(mapping(pair("k"), asset=ref("blank")))], 3),
    "a blank filled in": ([edit("blank", **note("Mine")), sync()], 1),
    "another sync's claim": ([sync([TABLE], name="other")], 1),
    "another sync leaves": ([sync([TABLE, KEYED], name="other"), sync(), sync([KEYED], name="other")], 1),
    "marked as missing": ([sync(instead(FILE[-1]), on_missing="status:Obsolete")], 1),
    "a change undone": ([sync(instead(TABLE, asset("t"))), lambda catalog: ok(catalog.undo("last"))], 1),
    "the sync undone": ([lambda catalog: ok(catalog.undo("last"))], ALL),
    "a merge": ([lambda catalog: ok(catalog.merge(*(show(catalog, name)["id"] for name in ("c1", "c2"))))], 1),
    "a deletion pruned": ([run(remove(asset("c1"))), lambda catalog: catalog.prune_history(keep=0)], ALL),
    "only the sync pruned": ([lambda catalog: catalog.prune_history(keep=0)], 0),
    "the model": ([lambda catalog: ok(catalog.load_model({"statuses": [{"name": "Shelved for now"}]}))], ALL),
    "forgotten": ([lambda catalog: ok(catalog.forget("s"))], ALL),
    "an edit that has been seen": ([edit("t", **note("Mine")), sync()], 0),
    "a domain's new name that has been seen": ([edit("D", ["C"], name="Mine"), sync()], 0),
    "an edit, and then repair": ([edit("t", **note("Mine")), sync(), sync([TABLE], batch=True, edits="repair")], ALL),
}


@pytest.mark.parametrize("case", BY_DAY)
def test_a_receipt_lapses_with_what_its_command_relies_on(twin, case):
    jobs, applied = BY_DAY[case]
    for job in jobs:
        twin.do(job)
    twin.compare(sync())
    assert ALL - twin.skipped == applied


RENAMED_TARGET = {"resourceType": "Asset", "identifier": pair("f"), "name": "renamed"}
UNRELATED = asset("x", **note("1")), asset("x", **note("2"))
# The next night's files, how many commands are skipped in the end, and whether that takes a second try.
BY_NIGHT = {
    "in another order": ([FILE[::-1]], ALL, 0),
    "in two files": ([FILE[:4], FILE[4:]], ALL, 0),
    "a table's value": ([instead(TABLE, asset("t", **note("New")))], 6, 0),
    "a column dropped": ([instead(FILE[3])], 6, 0),
    "a table dropped that is referred to": ([instead(TABLE)], 6, 0),
    "an entity dropped that is referred to": ([instead(KEYED)], 6, 0),
    "a mistake": ([[*FILE[:4], column("c3", "nowhere"), 17, *FILE[4:]]], ALL, 0),
    "repeats around a skipped command": ([instead(TABLE, UNRELATED[0], TABLE, UNRELATED[1])], ALL, 0),
    "a new entity under a listed name": ([[*FILE, external("k2", "k")]], ALL, 0),
    "a new entity in place of one that is referred to": ([instead(KEYED, external("k2", "k"))], 5, 1),
    "a command twice": ([[*FILE, TABLE]], 6, 1),
    "a value before": ([[asset("t", **note("More")), *FILE]], 6, 1),
    "a value after": ([[*FILE, asset("t", **note("More"))]], 6, 1),
    "the same values in an earlier file": ([[asset("t")], FILE], 6, 1),
    "a target renamed": ([[*FILE, RENAMED_TARGET]], 6, 1),
    "a target renamed and back": ([[RENAMED_TARGET], FILE, [RENAMED_TARGET | {"name": "foreign"}]], 6, 1),
    "a table retyped": ([instead(TABLE, asset("t", "Schema"))], 4, 1),
    "a mapping moved": ([[mapping(pair("k"), externalEntityId="k2"), *FILE]], 5, 1),
    "a listed asset removed": ([[*FILE, remove(asset("c1"))]], 6, 1),
    "a table removed by an earlier file": ([[remove(TABLE)], FILE], 4, 1),
}


@pytest.mark.parametrize("case", BY_NIGHT)
def test_other_commands_of_the_job_have_their_effect_on_a_skipped_one(twin, case):
    files, skipped, retries = BY_NIGHT[case]
    twin.compare(sync(*files))
    assert (twin.skipped, twin.retries) == (skipped, retries)
    twin.compare(sync())


def test_a_warning_moves_on_to_a_command_that_was_checked_in_silence(twin):
    first, second = asset("a", "table"), asset("b", "table")
    for _ in range(2):
        twin.compare(sync([first, *FILE, second]))
    assert twin.skipped == ALL + 1
    [warning] = twin.compare(sync([*FILE, second])).warnings
    assert warning.command == len(FILE) + 1


@pytest.mark.parametrize("identifier", [{"name": "t", "domain": {"name": "D"}}, ref("k") | pair("k")])
def test_an_identifier_that_may_come_to_mean_more_gets_no_receipt(twin, identifier):
    commands = [asset("first", **uses(identifier)), *FILE, asset("user", **uses(identifier))]
    commands += [
        asset("new")
        | {"identifier": identifier | {"name": "new"} | (pair("new") if "externalEntityId" in identifier else {})}
    ]
    for _ in range(3):
        ok(twin.do(sync(commands)))
    assert twin.skipped == ALL


def test_an_alias_that_hides_a_target_ends_the_receipt(twin):
    """The sync calls its own asset by the target's name, and a steward's name for it prevails."""
    moved = external("k", "foreign") | {"domain": {"name": "E", "community": {"name": "Other"}}}
    twin.do(edit("k", name="mine"))
    for _ in range(2):
        twin.do(sync(edits="keep"))
    assert changes(twin.compare(sync(instead(KEYED, moved))))["Relation"] == {"added": 1, "removed": 1}
    twin.compare(sync(instead(KEYED, moved)))
    twin.compare(sync())


def test_an_alias_that_gives_way_to_a_new_asset_ends_the_receipt(twin):
    renaming = {
        "resourceType": "Asset",
        "identifier": {"id": show(twin.catalog, "t")["id"]},
        "name": "theirs",
        "domain": HOME,
    }
    for job in (sync([renaming], name="other"), sync(), run(asset("t"))):
        twin.do(job)
    assert changes(twin.compare(sync()))["Relation"]["added"] == 2


def test_a_mapping_stays_while_a_skipped_command_refers_by_it(twin):
    user = asset("user", **uses(pair("m", "Other")))
    ok(twin.do(sync([*FILE, mapping(pair("m", "Other"), asset=ref("t")), user])))
    assert not changes(ok(twin.compare(sync([*FILE, user]))))
    assert twin.skipped == ALL + 1


def test_a_folder_names_both_files_that_disagree(twin, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    write(folder / "a.json", FILE)
    ok(twin.compare(sync(folder)))
    ok(twin.compare(sync(folder)))
    assert twin.skipped == ALL
    for command in (asset("t", **note("Other")), remove(asset("c1"))):
        write(folder / "b.json", [command])
        assert "a.json" in twin.compare(sync(folder)).errors[0].message


def test_batches_skip_what_the_last_cycle_sent_in_any_batch(twin):
    for batches, skipped in (((FILE[:5], FILE[5:]), [0, 0]), ((FILE[:4], FILE[4:], FILE[:3]), [2, 5, 0])):
        for batch, expected in zip(batches, skipped, strict=True):
            ok(twin.compare(sync(batch, batch=True)))
            assert twin.skipped == expected
        assert not changes(ok(twin.compare(lambda catalog: catalog.finalize("s"))))


def test_a_feed_skips_its_unchanged_records(twin, tmp_path):
    target = {"name": "t", "key": ["id"], "set": {"name": "{id}", "domain": HOME, "type.name": "Table"}}
    feed = {"feed": "f", "system": "f", "source": {"type": "jsonl", "path": "in.jsonl"}, "targets": [target]}
    (tmp_path / "feed.yaml").write_text(json.dumps(feed))
    for ids, skipped in (("123", 0), ("1234", 3)):
        (tmp_path / "in.jsonl").write_text("".join(f'{{"id": "{id}"}}\n' for id in ids))
        ok(twin.compare(lambda catalog: catalog.feeds.run(tmp_path / "feed.yaml")))
        assert twin.skipped == skipped


def test_another_release_skips_nothing(twin, monkeypatch):
    monkeypatch.setattr(lapses, "_program", lambda: "other code")
    twin.do(sync())
    assert not twin.skipped


def test_a_strict_sync_skips_nothing(twin):
    twin.do(sync(strict=True))
    assert not twin.skipped


def test_a_dry_run_skips_and_gives_the_same_plan(twin):
    assert twin.compare(sync(instead(FILE[3], asset("new")), dry_run=True)).plan
    assert twin.skipped == ALL - 1


def _pages(catalog):
    with catalog.database.read() as store:
        return store.connection.execute(sa.select(receipt_page)).all()


def test_receipts_take_no_more_space_with_time(twin):
    pages = _pages(twin.catalog)
    twin.do(sync())
    assert _pages(twin.catalog) == pages
    for night in range(4):
        twin.do(sync([command | {"indexes": {"night": night}} for command in FILE]))
    assert len(_pages(twin.catalog)) == len(pages)
    ok(twin.catalog.forget("s"))
    assert not _pages(twin.catalog)


def test_prune_drops_the_receipts_of_a_sync_that_was_undone(twin):
    ok(twin.catalog.undo("last"))
    twin.catalog.prune_history(keep=5)
    assert not _pages(twin.catalog)


def test_a_large_sync_skips_in_a_child_process_by_an_index_on_disk(catalog, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("importer.catalog.Options", partial(Options, receipts_in_memory=10))
    monkeypatch.setattr(fingerprints, "_BUCKETS_AT_A_TIME", 4)
    commands = [*BASE, TABLE, *(column(f"\N{SNOWMAN} {number}", "t") for number in range(600))]
    assert write(tmp_path / "large.json", commands).stat().st_size > skipping.LEAST_BYTES
    ok(catalog.sync("s", tmp_path / "large.json"))
    ok(catalog.run([remove(commands[100]), commands[200] | {"relations": {f"{PART_OF}:TARGET": []}}]))
    ok(catalog.sync("other", [commands[300]]))
    monkeypatch.setattr(pipeline, "WORTH_A_PROCESS", 0)
    with caplog.at_level("INFO", "importer"):
        report = ok(catalog.sync("s", write(tmp_path / "large.json", commands[:-1])))
    assert changes(report) == {"Asset": {"added": 1, "removed": 1}, "Relation": {"added": 2, "removed": 1}}
    assert [record.count for record in caplog.records if record.msg == "commands_skipped"] == [597]
