"""Debezium change events."""

import pytest

from tests.feeds.support import COLUMNS, messages, table, target
from tests.support import asset, changes, names, ok, show, values

CDC = {"type": "cdc", "path": "records.jsonl"}
UNAVAILABLE = "__debezium_unavailable_value"


def event(op, before=None, after=None, of="tables"):
    return {"op": op, "before": before, "after": after, "ts_ms": 2, "source": {"table": of, "ts_ms": 1}}


def test_replaying_a_file_changes_nothing(catalog, folder):
    main = target(set={"attributes.Note": "{_cdc.op} at {_cdc.time}"}, where="name != ''", targets=[COLUMNS])
    feed = folder.feed(main, source=CDC)
    ok(folder.run(catalog, feed, [event("r", after=table(n, "a")) for n in (1, 2, 3, 4)]))
    ok(catalog.run([asset("t3", attributes={"Definition": ["mine"]})]))
    events = [
        event("u", after=table(1, "a", "b")),
        {"schema": {}, "payload": event("u", after=table(1, "c"))},
        event("d", before={"id": 2, "name": ""}),
        None,
        {"schema": None, "payload": None},
        *(event("d", before={"id": 3}), None, event("c", after=table(33, "a", name="t3"))),
        event("u", before=table(4, "a"), after=table(44, "a")),
        *(event("c", after=table(5, "a")), event("d", before={"id": 5})),
        {"op": "t", "source": {}},
    ]
    ok(folder.run(catalog, feed, events))
    assert names(catalog) == ["t1", "t1.c", "t3", "t3.a", "t44", "t44.a"]
    assert values(show(catalog, "t1"), "Note") == ["u at 1"]
    assert values(catalog.show(external=("S", "table:33")), "Definition") == ["mine"]
    before = list(catalog.export())
    assert changes(ok(catalog.feeds.run(feed))) == {}
    assert list(catalog.export()) == before


@pytest.mark.parametrize("together", [True, False])
def test_a_value_that_the_stream_leaves_out_is_kept(lite, folder, together):
    main = target(set={"attributes.Note": "{big}", "attributes.Purpose": "{small}"}, targets=[COLUMNS], auto=True)
    feed = folder.feed(main, source=CDC)
    first = event("c", after=table(1, "a", big="long", small="s", Scope="wide"))
    update = event("u", after=table(1, big=UNAVAILABLE, small=None, Scope=UNAVAILABLE, columns=UNAVAILABLE))
    for events in [[first, update, update]] if together else [[first], [update], [update]]:
        ok(folder.run(lite, feed, events))
    assert show(lite, "t1")["attributes"] == {"Note": [{"value": "long"}], "Scope": [{"value": "wide"}]}
    assert names(lite) == ["t1", "t1.a"]


def test_a_truncate_is_reported(lite, folder):
    events = [event("c", after=table(1)), event("t"), event("t"), {"__op": "t", "__table": "other"}, event("m")]
    report = ok(folder.run(lite, folder.feed(source=CDC), events))
    assert [(problem.code, problem.line) for problem in report.problems] == [("skipped", 2), ("skipped", 4)]
    assert ('table "tables" was truncated' in messages(report), names(lite)) == (True, ["t1"])


def test_a_delete_spares_what_the_row_shares_with_others(lite, folder):
    targets = [target("schema", ["schema"], {"name": "{schema}", "type.name": "Schema"}), target()]
    rows = [table(n, schema="s") for n in (1, 2)]
    ok(folder.run(lite, folder.feed(*targets, source=CDC), [event("c", after=row) for row in rows]))
    assert 'give the source a "key"' in messages(
        folder.run(lite, folder.feed(*targets, source=CDC), [event("d", rows[0])])
    )
    ok(lite.feeds.run(folder.feed(*targets, source=CDC | {"key": ["id"]})))
    assert names(lite) == ["s", "t2"]


def test_a_stream_of_several_tables(lite, folder):
    feed = folder.feed(*(target(of, where=f"_cdc.source.table == '{of}'") for of in "ab"), source=CDC)
    ok(folder.run(lite, feed, [event("c", after=table(1, name=of), of=of) for of in "ab"]))
    ok(folder.run(lite, feed, [event("d", {"id": 1}, of="a"), event("d", {"x": 1}, of="other")]))
    assert names(lite) == ["b"]
    assert 'the key "id" is null' in messages(folder.run(lite, feed, [event("d", {"x": 1}, of="b")]))


def test_flattened_rows_and_logical_types(lite, folder):
    fields = [
        {"field": "day", "name": "io.debezium.time.Date"},
        {"field": "mean", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
        {"field": "any", "name": "io.debezium.data.VariableScaleDecimal"},
    ]
    schema = {"fields": [{"field": "after", "fields": fields}]}
    events = [
        {
            "schema": schema,
            "payload": event("c", after=table(1, day=20454, mean="BNI=", any={"scale": 1, "value": "BNI="})),
        },
        table(2, __deleted="false"),
        table(3),
        table(3, __deleted="true"),
    ]
    fields = {"attributes.Last Review Date": "{day}", "attributes.Mean": "{mean}", "attributes.Note": "{any}"}
    feed = folder.feed(target(set=fields), source=CDC)
    ok(folder.run(lite, feed, events))
    assert (names(lite), values(show(lite, "t1"), "Note")) == (["t1", "t2"], ["123.4"])
    assert [str(values(show(lite, "t1"), name)[0]) for name in ("Last Review Date", "Mean")] == ["2026-01-01", "12.34"]
