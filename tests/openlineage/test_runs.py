"""Which runs count, and what they withdraw."""

import random

import sqlalchemy as sa

from importer import Catalog
from importer.feeds.run.run import FeedRun
from importer.feeds.sources.openlineage import history
from importer.store.rows import Memo
from importer.store.tables import VERSIONS
from tests.openlineage.events import EventFeed, assets, dataset, event, lineage, run
from tests.support import changes, ok

OLD = run("load", 1, [dataset("a", "x y")], [dataset("out", "x y", {"x": "a.x", "y": "a.y"})])
NEW = run("load", 2, [dataset("b", "x")], [dataset("out", "x", {"x": "b.x"})])
OF_OLD = {"a > load", "load > out", "a.x > out.x", "a.y > out.y"}
OF_NEW = {"b > load", "load > out", "b.x > out.x"}


def test_the_latest_run_wins_and_can_be_undone(catalog, tmp_path):
    feed = EventFeed(catalog, tmp_path)
    feed(*OLD)
    assert lineage(catalog) == OF_OLD
    newer = feed(*NEW)
    assert lineage(catalog) == OF_NEW
    assert assets(catalog, "Column") == ["s.a.x", "s.a.y", "s.b.x", "s.out.x"]
    assert changes(feed(*OLD)) == changes(feed(*NEW)) == {}

    ok(catalog.undo(newer.job))
    assert lineage(catalog) == OF_OLD
    feed(*run("load", 1, ["c"], ["out"], run="late", time="2026-03-01T01:45:00Z"))  # newer than all but the undone one
    assert lineage(catalog) == {"c > load", "load > out"}


def test_instants_are_compared_and_not_their_texts(lite, feed):
    feed(event("COMPLETE", "j", 1, ["new"], time="2026-03-01T05:00:00.123456789-05:00"))
    feed(event("COMPLETE", "j", 2, ["old"], time="2026-03-01T11:00:00+02:00"))
    feed(event("COMPLETE", "j", 3, ["naive"], time="2026-03-01T10:00:00"))
    assert lineage(lite) == {"new > j"}


def test_a_date_in_the_future_outranks_no_other_run(lite, feed):
    def dated(year, input):
        return event("COMPLETE", "j", year, [input], time=f"{year}-01-01T00:00:00Z")

    [warning] = feed(dated(9999, "later"), dated(2999, "sooner")).problems
    assert ('"j" is dated in the future' in warning.message, lineage(lite)) == (True, {"later > j"})
    feed(dated(2020, "real"))
    feed(dated(9999, "later"))
    assert lineage(lite) == {"real > j"}


def test_a_complete_after_a_failure_counts_only_if_the_run_started_again(lite, feed):
    def at(minute, type):
        return event(type, "load", 2, ["b"], ["out"], time=f"2026-03-01T02:0{minute}:00Z")

    feed(*OLD, at(1, "FAIL"))
    assert changes(feed(at(3, "COMPLETE"))) == changes(feed(at(0, "START"))) == {}
    feed(at(2, "START"))
    assert lineage(lite) == {"b > load", "load > out"}


def test_what_has_not_completed_withdraws_nothing(lite, feed):
    feed(*OLD)
    failed = [*run("load", 2, ["b"], [dataset("out", "z")], "FAIL"), *run("load", 3, ["b"], end="ABORT")]
    unfinished = [*run("load", 4, ["b"], ["c"], "RUNNING"), *run("other", 4, ["d"], end="OTHER")]
    assert changes(feed(*failed, *unfinished)) == changes(feed()) == {}
    feed(*run("other", 5, ["out"]))  # without the first job, and without a schema
    assert lineage(lite) == OF_OLD | {"out > other"}


def test_an_end_that_comes_first_keeps_the_inputs_until_the_start_is_known(lite, feed):
    feed(*run("j", 1, ["a"], ["out"]))
    start, end = run("j", 2, ["b"], ["out"])
    assert changes(feed(end)) == {}
    feed(start)
    assert lineage(lite) == {"b > j", "j > out"}
    feed(*run("j", 3, [], ["out"]))
    assert (lineage(lite), assets(lite, "Table")) == ({"j > out"}, ["s.a", "s.b", "s.out"])


def test_a_run_that_names_no_dataset_withdraws_nothing(lite, feed):
    feed(*OLD)
    assert changes(feed(*run("load", 2))) == {}
    assert lineage(lite) == OF_OLD


def test_two_writers_keep_each_others_lineage(lite, feed):
    feed(*run("one", 1, ["a"], [dataset("out", "x y", {"x": "a.x", "y": "a.y"})]))
    feed(*run("two", 2, ["b"], [dataset("out", "x", {"x": "b.x a.x"})]))
    assert {edge for edge in lineage(lite) if "." in edge} == {"a.x > out.x", "a.y > out.y", "b.x > out.x"}
    feed(*run("one", 3, ["a"]))
    assert lineage(lite) == {"a > one", "a > two", "b > two", "two > out", "a.x > out.x", "b.x > out.x"}


def test_a_column_goes_only_on_evidence(lite, feed):
    feed(*run("write", 1, [], [dataset("t", "x y")]), *run("read", 2, [dataset("t", "x y z")]))
    feed(*run("write", 3, [], [dataset("t", "x y")]), *run("prune", 4, [dataset("t", "x")]))
    feed(*run("write", 5, [], [dataset("t", "")]), *run("read", 5, ["t"]))
    assert assets(lite, "Column") == ["s.t.x", "s.t.y", "s.t.z"]
    feed(*run("write", 6, [], [dataset("t", "x")]))
    assert assets(lite, "Column") == ["s.t.x", "s.t.z"]
    feed({"eventTime": "2026-03-02T00:00:00Z", "dataset": dataset("t", "w")})
    assert assets(lite, "Column") == ["s.t.w"]


def test_what_someone_deleted_blocks_no_later_run(lite, feed):
    feed(*OLD, *run("next", 2, ["out"], [dataset("far", "x", {"x": "out.x"})]))
    ok(lite.delete(asset="s.a.x", domain="shop"))
    ok(lite.delete(asset="load", domain="openlineage"))
    feed(*run("next", 3, ["out"], [dataset("far", "x", {"x": "out.x"})]))
    assert lineage(lite) == {"a.y > out.y", "out > next", "next > far", "out.x > far.x"}


def contents(catalog):
    return [command for command in catalog.export() if command["resourceType"] != "Mapping"]


def random_events(seed):
    rng, tables, events = random.Random(seed), ["a", "b", "c", "d"], []

    def some_dataset(traces):
        columns = " ".join(rng.sample("xyz", rng.randint(1, 3))) if rng.random() < 0.6 else None
        sources = {rng.choice("xy"): f"{rng.choice(tables)}.{rng.choice('xyz')}"} if traces else None
        return dataset(rng.choice(tables), columns, sources)

    for hour in range(1, 9):
        inputs = [some_dataset(False) for _ in range(rng.randint(0, 2))]
        outputs = [some_dataset(rng.random() < 0.7) for _ in range(rng.randint(0, 2))]
        events += run(rng.choice("JK"), hour, inputs, outputs, rng.choice(["COMPLETE"] * 4 + ["FAIL"]))
    return events


def test_neither_order_nor_portions_matter(lite, feed, tmp_path, seed=0):
    events = random_events(seed)
    feed(*events)
    other = Catalog(tmp_path / "other.db")
    random.Random(seed).shuffle(events)
    in_portions = EventFeed(other, tmp_path)
    for start in range(0, len(events), 3):
        in_portions(*events[start : start + 3])
    assert lineage(lite)
    assert contents(other) == contents(lite)


def test_what_is_stored_does_not_grow_with_the_runs(lite, feed, monkeypatch):
    monkeypatch.setattr(history, "MOST_OPEN_RUNS", 2)
    monkeypatch.setattr(history, "MOST_COMPLETED_RUNS", 2)
    sizes = []
    for first in range(0, 30, 10):
        hours = range(first, first + 10)
        feed(*(one for hour in hours for one in run("j", hour, ["a"], ["b"], ["COMPLETE", "FAIL"][hour % 2])))
        with lite.database.read() as store:
            sizes.append([store.connection.scalar(sa.select(sa.func.count()).select_from(t)) for t in VERSIONS[Memo]])
    assert sizes == [[9, 0]] * 3


def test_a_dry_run_remembers_nothing_and_a_reset_loses_nothing(lite, feed):
    feed(*NEW, dry_run=True)
    feed(*OLD, *run("also", 1, ["c"], [dataset("out", lineage={"x": "c.x"})]))
    of_the_other = {"c > also", "also > out", "c.x > out.x"}
    assert lineage(lite) == OF_OLD | of_the_other
    ok(lite.feeds.reset("openlineage"))
    feed(*NEW)
    assert lineage(lite) == OF_NEW | of_the_other


def test_an_undo_during_the_read_refuses_the_run(lite, feed, monkeypatch):
    feed(*OLD)
    newer, read = feed(*NEW), FeedRun.read
    monkeypatch.setattr(FeedRun, "read", lambda *given: (read(*given), ok(lite.undo(newer.job))))
    assert feed.attempt(*run("load", 3, ["c"])).result == "refused"
