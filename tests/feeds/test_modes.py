"""Upsert and mirror: what each withdraws, and what it never does."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from importer import Catalog
from importer.feeds.run.run import FeedRun
from tests.feeds.support import COLUMNS, Folder, messages, table, target
from tests.support import asset, changes, codes, names, ok, relations, show, values

NOTED = {"attributes.Note": "{note}", "tags": "{tags}"}
GROUPS = "DataAssetGroupsDataAsset"


def status(catalog, name):
    return show(catalog, name)["status"]["name"]


def test_upsert_withdraws_only_from_the_records_that_it_reads(catalog, folder):
    feed = folder.feed(target(set=NOTED, targets=[COLUMNS], optional=["note"]))
    ok(folder.run(catalog, feed, [table(n, "a", "b", note="n", tags=["x", "y"]) for n in (1, 2)]))
    ok(catalog.run([asset("t1", attributes={"Definition": ["mine"]}, tags=["x", "y", "steward"])]))
    report = ok(folder.run(catalog, feed, [table(1, "a", tags=["x"])]))
    assert names(catalog) == ["t1", "t1.a", "t2", "t2.a", "t2.b"]
    assert (show(catalog, "t1")["attributes"].keys(), show(catalog, "t1")["tags"]) == ({"Definition"}, ["steward", "x"])
    assert values(show(catalog, "t2"), "Note") == ["n"]
    assert changes(ok(folder.run(catalog, feed, []))) == {}

    ok(catalog.undo(report.job))
    assert "t1.b" in names(catalog)
    ok(folder.run(catalog, feed, [table(1, "a", tags=["x"])]))
    assert "t1.b" not in names(catalog)


def test_upsert_withdraws_a_relation_only_when_no_end_states_it(catalog, folder):
    ends = {f"relations.{GROUPS}:TARGET": "{ref('table', down)}", f"relations.{GROUPS}:SOURCE": "{ref('table', up)}"}
    feed = folder.feed(target(set=ends, optional=["up", "down"]))
    ok(folder.run(catalog, feed, [table(1, down=[2, 3]), table(2, up=[1]), table(3)]))
    ok(folder.run(catalog, feed, [table(3), table(2)]))
    assert relations(catalog) == [("t1", "t2"), ("t1", "t3")]
    ok(folder.run(catalog, feed, [table(3, up=[1])]))
    ok(folder.run(catalog, feed, [table(1)]))
    assert relations(catalog) == [("t1", "t3")]


_SOME = st.lists(st.sampled_from("abc"), unique=True)
_CHANGES = st.dictionaries(st.integers(1, 3), st.none() | st.tuples(_SOME, _SOME, _SOME), min_size=1)


@settings(max_examples=max(settings().max_examples // 3, 1))
@given(st.lists(_CHANGES, min_size=3, max_size=5))
def test_upserts_of_the_changes_end_where_a_mirror_of_the_whole_does(nights):
    def contents(catalog):
        return [command for command in catalog.export() if command["resourceType"] != "Mapping"]

    shared = target("shared", ["@"], {"name": "{@}"}, each="uses")
    fields = {"tags": "{tags}", f"relations.{GROUPS}:TARGET": "{ref('shared', uses)}"}
    main = target(set=fields, targets=[COLUMNS, shared], deleteWhen="gone")
    with tempfile.TemporaryDirectory() as path:
        folder, whole = Folder(Path(path)), {}
        upserted, mirrored = (Catalog(folder.path / name) for name in ("u.db", "m.db"))
        for night in nights:
            records = {
                id: table(id, *lists[0], tags=lists[1], uses=lists[2]) if lists else {"id": id, "gone": True}
                for id, lists in night.items()
            }
            whole |= records
            ok(folder.run(upserted, folder.feed(main), records.values(), force=True))
        ok(folder.run(mirrored, folder.feed(main, mode="mirror"), whole.values(), force=True))
        assert contents(upserted) == contents(mirrored)


def test_a_shared_child_stays_while_any_record_gives_it(lite, folder):
    child = target("column", ["name"], {"type.name": "Column"}, each="columns")
    feed = folder.feed(target(targets=[child], deleteWhen="gone"))
    ok(folder.run(lite, feed, [table(1, "shared"), table(2, "shared"), table(3, "shared")]))
    ok(folder.run(lite, feed, [table(1), {"id": 2, "gone": True}]))
    assert names(lite) == ["shared", "t1", "t3"]
    ok(folder.run(lite, feed, [table(3)]))
    assert names(lite) == ["t1", "t3"]


@pytest.mark.parametrize("mode", ["upsert", "mirror"])
def test_a_delete_needs_only_its_key_and_follows_each_targets_on_missing(catalog, folder, mode):
    main = target(targets=[COLUMNS | {"onMissing": "remove"}], deleteWhen="gone", where="kind == 'table'")
    feed = folder.feed(main, mode=mode, onMissing="status:Obsolete")
    both = [table(1, "a", kind="table", gone="false"), table(2, "a", kind="table", gone=0)]
    ok(folder.run(catalog, feed, both))
    deletes = [{"id": 1, "gone": "true"}, {"id": 2, "kind": "view", "gone": True}, {"id": 9, "gone": 1}, both[1]]
    ok(folder.run(catalog, feed, deletes))
    assert (names(catalog), status(catalog, "t1"), status(catalog, "t2")) == (
        ["t1", "t2", "t2.a"],
        "Obsolete",
        "Candidate",
    )
    assert changes(ok(catalog.feeds.run(feed))) == {}
    ok(folder.run(catalog, feed, both))
    assert (status(catalog, "t1"), len(relations(catalog))) == ("Candidate", 2)


def test_a_null_that_was_exported_as_text_deletes_nothing(lite, folder):
    records = [table(n, deleted_at=text) for n, text in enumerate(["NULL", "\\N", "None", "NaT", "0.0", "2026-01-01"])]
    ok(folder.run(lite, folder.feed(target(deleteWhen="deleted_at")), records))
    assert names(lite) == ["t0", "t1", "t2", "t3", "t4"]


def test_a_filter_that_no_record_passes_is_reported(lite, folder):
    feed = folder.feed(target(where="active == `1`"))
    assert "holds for no record" in messages(ok(folder.run(lite, feed, [table(1, active="1")])))
    assert not ok(folder.run(lite, feed, [table(1, active=1), table(2, active=0)])).problems


def test_upsert_guards_dropped_children_but_believes_deletes(lite, folder):
    feed = folder.feed(target(targets=[COLUMNS], deleteWhen="gone"))
    ok(folder.run(lite, feed, [table(n, "a") for n in range(20)]))
    assert folder.run(lite, feed, [table(n) for n in range(20)]).result == "refused"
    ok(folder.run(lite, feed, [{"id": n, "gone": True} for n in range(20)]))
    assert names(lite) == []


def test_upsert_does_not_take_over_the_name_of_a_record_that_it_has_not_read(lite, folder):
    feed = folder.feed()
    ok(folder.run(lite, feed, [table(1)]))
    assert codes(folder.run(lite, feed, [table(2, name="t1")])) == ["conflict"]


def test_mirror_withdraws_what_is_absent_within_the_guard(catalog, folder):
    feed = folder.feed(mode="mirror")
    ok(folder.run(catalog, feed, [table(n) for n in range(20)]))
    assert changes(ok(folder.run(catalog, feed, [table(n) for n in range(18)])))["Asset"] == {"removed": 2}
    assert folder.run(catalog, feed, []).result == "refused"
    assert folder.run(catalog, feed, [table(0), table(None)], force=True).result == "failed"
    assert folder.run(catalog, feed, [table(0)]).result == "refused"
    ok(catalog.feeds.run(feed, force=True, dry_run=True))
    assert len(names(catalog)) == 18
    ok(catalog.feeds.run(feed, force=True))
    assert names(catalog) == ["t0"]


@pytest.mark.parametrize(
    ("targets", "change"),
    [([], {"mode": "mirror"}), ([], {"system": "T"}), ([target(key=["name"])], {}), ([target("other")], {})],
)
def test_a_changed_identity_is_refused_until_reset(lite, folder, targets, change):
    ok(folder.run(lite, folder.feed(), [table(1)]))
    id, changed = show(lite, "t1")["id"], folder.feed(*targets, **change)
    report = lite.feeds.run(changed, force=True)
    assert (report.result, "feed reset f" in str(report.errors[0])) == ("refused", True)
    ok(lite.feeds.reset("f"))
    ok(lite.feeds.run(changed))
    assert (names(lite), show(lite, "t1")["id"]) == (["t1"], id)


def test_a_run_is_refused_if_another_committed_since_its_read_began(catalog, folder, monkeypatch):
    feed, read = folder.feed(mode="mirror"), FeedRun.read
    ok(folder.run(catalog, feed, [table(1)]))

    def overtaken(run, on_count):
        read(run, on_count)
        monkeypatch.setattr(FeedRun, "read", read)
        ok(folder.run(catalog, feed, [table(1), table(2)]))  # and so the first holds no lock while it reads

    monkeypatch.setattr(FeedRun, "read", overtaken)
    assert catalog.feeds.run(feed).result == "refused"
    assert names(catalog) == ["t1", "t2"]


def test_a_dry_run_and_a_preview_create_no_catalog(folder):
    lite = Catalog(folder.path / "catalog.db")
    report = ok(folder.run(lite, folder.feed(), [table(1)], dry_run=True))
    assert changes(report)["Asset"] == {"added": 1}
    assert lite.feeds.preview(folder.feed())["records"]
    assert not (folder.path / "catalog.db").exists()
