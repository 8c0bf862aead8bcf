"""Debezium change events."""

import base64

import pytest

from importer.feeds.plugin.discovery import open_source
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


BYTES = UNAVAILABLE.encode()
FORMS = {
    "text[]": [UNAVAILABLE],
    "bytea": base64.b64encode(BYTES).decode(),
    "bytea as hex": BYTES.hex(),
    "bytea[]": [base64.b64encode(BYTES).decode()],
    "int[], bigint[] and date[]": list(BYTES),
    "numeric(9,2)[]": [base64.b64encode((100 * byte).to_bytes(2)).decode() for byte in BYTES],
    "numeric[]": [{"scale": 0, "value": base64.b64encode(bytes([byte])).decode()} for byte in BYTES],
    "uuid[]": ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
    "hstore": {UNAVAILABLE: UNAVAILABLE},
    "hstore as json": f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}',
    "geometry": {"wkb": "AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==", "srid": 4326},
    "point": {"x": -99999999.0, "y": -99999999.0, "wkb": None},
}


@pytest.mark.parametrize(
    ("form", "settings"), [*((one, {}) for one in FORMS.values()), ([63, 63], {"placeholder": "??"})]
)
def test_every_form_of_the_placeholder_means_as_it_was(lite, folder, form, settings):
    child = target("member", ["@"], {"name": "{@}"}, each="members")
    feed = folder.feed(target(set={"tags": "{members}"}, targets=[child, COLUMNS]), source=CDC | settings)
    ok(folder.run(lite, feed, [event("c", after=table(1, "x", members=["a", "b"]))]))
    dates = {"fields": [{"field": "after", "fields": [{"field": "members", "items": {"name": "a.Date"}}]}]}
    ok(folder.run(lite, feed, [{"schema": dates, "payload": event("u", after=table(1, name="new", members=form))}]))
    assert (names(lite), show(lite, "new")["tags"]) == (["a", "b", "new"], ["a", "b"])


@pytest.mark.parametrize("row_key", ["id", "order_id", "orderId", "pk"])
def test_a_default_beside_the_primary_key_deletes_nothing(lite, folder, row_key):
    feed = folder.feed(target(key=["rank"]), source=CDC)
    ok(folder.run(lite, feed, [event("c", after={row_key: n, "rank": n + 4, "name": f"t{n}"}) for n in (1, 2)]))
    report = folder.run(lite, feed, [event("d", before={row_key: 2, "rank": 5, "name": ""})])
    assert ("REPLICA IDENTITY FULL" in messages(report), names(lite)) == (True, ["t1", "t2"])


def test_a_change_of_key_gives_no_warning(lite, folder):
    feed = folder.feed(target(set={"attributes.Note": "{big}"}), source=CDC)
    ok(folder.run(lite, feed, [event("c", after=table(1, big="long"))]))
    events = [event("d", before={"id": 1}), event("c", after=table(2, big=UNAVAILABLE))]
    assert not ok(folder.run(lite, feed, events)).problems


def apply(catalog, folder, feed, events, together):
    for some in [[one for part in events for one in part]] if together else events:
        ok(folder.run(catalog, feed, some))
    assert changes(ok(catalog.feeds.run(feed))) == {}


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "condition", [{"where": "contains(big, 'in')"}, {"where": "big != 'out'"}, {"deleteWhen": "big != 'in'"}]
)
def test_a_condition_on_an_unavailable_value_is_as_it_was(lite, folder, together, condition):
    fields = {"attributes.Note": "{big || 'none'}"}
    feed = folder.feed(target(set=fields, targets=[COLUMNS], **condition), source=CDC)
    rows = [event("c", after=table(1, big="in")), event("c", after=table(2, big="out"))]
    updates = [event("u", after=table(n, "a", name=f"new{n}", big=UNAVAILABLE)) for n in (1, 2)]
    apply(lite, folder, feed, [rows, updates], together)
    assert (names(lite), values(show(lite, "new1"), "Note")) == (["new1", "new1.a"], ["in"])


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("name", ["t1", "renamed"])
def test_a_change_of_key_keeps_an_unavailable_value(catalog, folder, together, name):
    feed = folder.feed(target(set={"attributes.Note": "{big}"}, targets=[COLUMNS]), source=CDC)
    moves = [
        step
        for old, new in ((1, 2), (2, 3))
        for step in (
            event("d", {"id": old}),
            None,
            event("c", after=table(new, name=name, big=UNAVAILABLE, columns=[UNAVAILABLE])),
        )
    ]
    apply(catalog, folder, feed, [[event("c", after=table(1, "a", big="long"))], moves], together)
    assert names(catalog) == [name, f"{name if together else 't1'}.a"]
    assert values(catalog.show(external=("S", "table:3")), "Note") == ["long"]
    ok(folder.run(catalog, feed, [event("d", {"id": 3})]))
    assert names(catalog) == []


NUMBERED = [event("c", after=table(id, number=number, state="live")) for id, number in ((1, 0), (3, 7), (4, 1))]
PADDED = {"id": 3, "name": "", "number": 0, "state": ""}
WHOLE = {"id": 1, "name": "t1", "number": 0, "state": "live"}
DEFAULTS = {"fields": [{"field": "before", "fields": [{"field": "state", "default": "draft"}]}]}
LIVE = {"where": "state == 'live'"}


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("fields", "source", "line", "gone"),
    [
        ({"key": ["number"]}, {}, event("d", PADDED), None),
        ({"key": ["number"]}, {}, PADDED | {"__deleted": "true"}, None),
        ({"key": ["number"]}, {}, event("d", PADDED | {"number": 1}), None),
        ({"key": ["number"]}, {}, event("d", PADDED | {"number": None}), None),
        ({"key": ["number"]}, {}, event("u", PADDED, table(3, number=7, state="live")), None),
        ({"key": ["number"]}, {"key": ["id"]}, event("d", PADDED), None),
        ({"key": ["id", "number"]}, {}, event("d", PADDED), None),
        ({}, {}, event("d"), None),
        ({"key": ["number"]}, {}, event("d", table(3, number=7)), "t3"),
        ({"key": ["number"]}, {"replicaIdentity": "full"}, event("d", WHOLE), "t1"),
        ({"key": ["number"]}, {}, event("d", WHOLE) | {"source": {"connector": "mysql"}}, "t1"),
        (LIVE, {}, event("d", PADDED), "t3"),
        (LIVE, {}, event("d", PADDED | {"state": "draft"}), None),
        (LIVE, {}, {"schema": DEFAULTS, "payload": event("d", PADDED | {"state": "draft"})}, "t3"),
        (LIVE, {"key": ["id"]}, event("d", PADDED | {"state": "draft"}), "t3"),
        (LIVE, {}, event("d", PADDED | {"id": 9, "state": "draft"}), ""),
        (LIVE, {"key": ["state", "id"]}, event("d", PADDED | {"state": "another tenant"}), ""),
    ],
)
def test_the_right_row_is_deleted_or_the_run_fails(lite, folder, together, fields, source, line, gone):
    feed = folder.feed(target(**fields), source=CDC | source)
    ok(folder.run(lite, feed, NUMBERED))
    report = folder.run(lite, feed, [*NUMBERED * together, line])
    assert "REPLICA IDENTITY FULL" in messages(report) if gone is None else report.ok
    assert set(names(lite)) == {"t1", "t3", "t4"} - {gone}


def test_a_row_whose_id_is_zero_can_be_deleted(lite, folder):
    ok(folder.run(lite, feed := folder.feed(source=CDC), [event("c", after=table(0))]))
    ok(folder.run(lite, feed, [event("d", {"id": 0, "name": ""})]))
    assert names(lite) == []


@pytest.mark.parametrize("tombstone", [None, {"schema": None, "payload": None}])
def test_a_tombstone_that_follows_no_delete(lite, folder, tombstone):
    feed = folder.feed(source=CDC)
    [problem] = folder.run(lite, feed, [table(1), table(2, __deleted="true"), None, table(3), tombstone]).errors
    assert (problem.line, "delete.tombstone.handling.mode" in problem.message) == (5, True)
    ok(folder.run(lite, feed, [event("d", {"id": 1}), event("c", after=table(2)), tombstone]))


def test_a_truncate_withdraws_its_tables_rows_under_the_guard(catalog, folder):
    targets = [target(of, where=f"_cdc.source.table == '{of}'") for of in "ab"]
    feed = folder.feed(targets[0] | {"targets": [COLUMNS]}, targets[1], source=CDC)
    rows = [event("r", after=table(n, "x"), of="a") for n in range(20)]
    ok(folder.run(catalog, feed, [*rows, event("r", after=table(1, name="b"), of="b")]))
    events = [event("c", after=table(30), of="a"), event("t", of="a"), rows[1], event("t", of="other")]
    assert folder.run(catalog, feed, events).result == "refused"
    ok(catalog.feeds.run(feed, force=True))
    assert names(catalog) == ["b", "t1", "t1.x"]
    assert changes(ok(catalog.feeds.run(feed))) == {}
    ok(folder.run(catalog, feed, [{"__op": "t", "__table": "b"}]))
    assert names(catalog) == ["t1", "t1.x"]


@pytest.mark.parametrize(
    ("fields", "events"),
    [({}, [event("c", after=table(1), of="a")]), ({"where": "contains(['a', 'b'], _cdc.source.table)"}, [])],
)
def test_a_truncate_cannot_tell_apart_the_tables_of_one_target(lite, folder, fields, events):
    report = folder.run(lite, folder.feed(target(**fields), source=CDC), [*events, event("t", of="b")])
    assert 'has rows of "a" too' in messages(report)


def test_what_is_about_no_row_is_skipped(lite, folder):
    lines = [
        {"ts_ms": 1},
        {"schema": {"name": "io.debezium.connector.common.Heartbeat"}, "payload": {"ts_ms": 1}},
        {"status": "BEGIN", "id": "571:531", "ts_ms": 1, "event_count": None, "data_collections": None},
        {"status": "END", "id": "571:532", "event_count": 2, "data_collections": [{"event_count": 2}]},
        {"source": {"table": "tables"}, "databaseName": "d", "ddl": "ALTER TABLE", "tableChanges": []},
        event("m"),
        table(1, status="END", ddl="CREATE", op="x", source="crm"),
    ]
    assert not ok(folder.run(lite, folder.feed(source=CDC), lines)).problems
    assert names(lite) == ["t1"]


@pytest.mark.parametrize("line", [event("c", after='{"_id": 1}'), event("d") | {"source": {"connector": "mongodb"}}])
def test_mongodb_is_refused_by_name(lite, folder, line):
    assert "MongoDB's change events" in messages(folder.run(lite, folder.feed(source=CDC), [line]))


@pytest.mark.parametrize("fields", [{"set": {"attributes.Last Review Date": '{"Last Review Date"}'}}, {"auto": True}])
def test_a_date_without_a_schema_is_not_guessed(lite, folder, fields):
    main, column = target(**fields), "Last Review Date"
    main["set"]["attributes.Last Sync Date"] = "{_cdc.time}"
    report = folder.run(lite, folder.feed(main, source=CDC), [event("c", after=table(1) | {column: 19783})])
    assert ["schemas.enable" in problem.message for problem in report.errors] == [True]
    ok(lite.feeds.run(folder.feed(main, source=CDC | {"types": {column: "Date"}})))
    assert values(show(lite, "t1"), column) == ["2024-03-01"]


DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


@pytest.mark.parametrize(
    ("field", "sent", "meant"),
    [
        ({"name": "io.debezium.time.Time"}, 45_296_000, "12:34:56"),
        ({"name": "io.debezium.time.MicroTime"}, -90_000_000_500, "-25:00:00.000500"),
        ({"name": "io.debezium.time.NanoTime"}, 10**9, "00:00:01"),
        ({"name": "io.debezium.time.MicroTimestamp"}, 9223372036825200000, None),
        ({"type": "array", "items": {"name": "io.debezium.time.Date"}}, [19783, None], ["2024-03-01", None]),
        ({"type": "array", "items": DECIMAL}, ["BNI=", "/w=="], ["12.34", "-0.01"]),
        ({"type": "struct", "fields": [{"field": "price", **DECIMAL}]}, {"price": "BNI="}, {"price": "12.34"}),
    ],
)
def test_a_schema_decodes_values(folder, field, sent, meant):
    folder.records([{"schema": {"fields": [{"field": "x", **field}]}, "payload": {"x": sent}}])
    assert [record.data["x"] for record in open_source(CDC, folder.path).read()] == [meant]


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
