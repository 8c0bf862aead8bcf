"""From records to commands."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from importer.feeds.expressions.keys import entity_id
from tests.feeds.support import COLUMNS, messages, table, target
from tests.support import HOME, PART_OF, changes, names, ok, relations, show, values


def command(catalog, folder, record, fields, **options):
    folder.records([{"id": 1, "name": "a", **record}])
    [shown] = catalog.feeds.preview(folder.feed(target(set=fields, **options)))["records"]
    return shown["commands"][0]


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("{x}", 5, [5]),
        ("{x}", False, [False]),
        ("{x}", ["a", None, "", "b"], ["a", "b"]),
        ("{x}", {"b": 1, "a": [2]}, ['{"a":[2],"b":1}']),
        ("{x}", None, []),
        ("{x}", [], []),
        ("{x}", "{name}", ["{name}"]),
        ("{{{x}}} and {name}", True, ["{true} and a"]),
        ("n: {x}", None, []),
        ("{x || '}'}", None, ["}"]),
        ("{ {k: x} }", 1, ['{"k":1}']),
        ("{split(x, ';')}", "p; q", ["p", "q"]),
        ("{length(x)}", None, []),
        ("{if(x, 'on', 'off')}", "false", ["off"]),
        (["{x}", "fixed", {"value": "{name}"}], 2, [2, "fixed", "a"]),
    ],
)
def test_placeholders(lite, folder, template, value, expected):
    assert values(command(lite, folder, {"x": value}, {"attributes.Note": template}), "Note") == expected


def test_any_field_can_come_from_a_column(lite, folder):
    fields = {"name": "{id}", "type.name": "{Asset Kind}", "status.name": "{state}", "tags": "{labels}"}
    fields["responsibilities.Owner"] = {"user.userName": "{owner}"}
    record = {"Asset Kind": "Column", "state": None, "labels": ["x", 1.5], "owner": "Admin"}
    assert command(lite, folder, record, fields) == {
        "resourceType": "Asset",
        "identifier": {"externalSystemId": "S", "externalEntityId": "table:1"},
        "name": "1",
        "type": {"name": "Column"},
        "domain": HOME,
        "tags": ["x", "1.5"],
        "responsibilities": {"Owner": [{"user": {"userName": "Admin"}}]},
    }


_KEYS = st.lists(st.text(":%3Aa\x00", min_size=1) | st.text("ab", min_size=254, max_size=256), min_size=1, max_size=3)


@given(st.lists(_KEYS.map(tuple), min_size=20, unique=True))
def test_different_keys_give_different_ids_that_fit(keys):
    keys = {*keys, ("a:a", "a"), ("a", "a:a"), ("a%3Aa", "a"), ("a" * 300,), ("a" * 301,)}
    ids = {entity_id("t", key) for key in keys}
    assert len(ids) == len(keys)
    assert all(len(id) <= 255 and "\x00" not in id for id in ids)


def test_one_record_feeds_many_targets(catalog, folder):
    schema = target("schema", ["schema"], {"name": "{schema}", "type.name": "Schema"})
    main = target(
        set={"relations.SchemaContainsTable:SOURCE": "{ref('schema', schema)}"},
        where="kind != 'temp'",
        targets=[COLUMNS],
    )
    records = [table(1, "a", schema="s", kind="t"), table(2, schema="s"), table(3, "x", schema="s", kind="temp")]
    feed = folder.feed(schema, main)
    ok(folder.run(catalog, feed, records))
    assert relations(catalog) == [("s", "t1"), ("s", "t2"), ("t1.a", "t1")]
    assert catalog.show(external=("S", "column:1:a"))["identifier"]["name"] == "t1.a"
    assert changes(ok(catalog.feeds.run(feed))) == {}


def test_each_takes_plain_values_and_ref_takes_arrays(lite, folder):
    child = target("column", ["@"], {"name": "{@}", "type.name": "Column"}, each="columns")
    parent = target(set={f"relations.{PART_OF}:SOURCE": "{ref('column', columns)}"}, targets=[child])
    ok(folder.run(lite, folder.feed(parent), [{"id": 1, "name": "t", "columns": ["a", "b"]}]))
    assert relations(lite) == [("a", "t"), ("b", "t")]


def test_bad_records_are_named_by_line_target_and_key(lite, folder):
    records = [
        table(1, rows=1),
        table(1, rows=1),
        table(None),
        table(1, rows=2),
        table("a:b", rows="many"),
        table(6, name="nul\x00"),
        table([7]),
    ]
    report = folder.run(lite, folder.feed(target(set={"attributes.Row Count": "{rows}"})), records)
    assert sorted((problem.line, problem.message) for problem in report.errors) == [
        (3, 'line 3, target "table": the key "id" is null or empty'),
        (4, 'line 4, target "table", key "1": line 1 has this key too, with different content'),
        (5, 'line 5, target "table", key "a:b": "Row Count" takes a number, not "many"'),
        (6, 'line 6, target "table", key "6": text cannot hold a NUL character'),
        (7, 'line 7, target "table": a key is text or a number, not a list or an object'),
    ]
    assert {problem.file for problem in report.errors} == {"records.jsonl"}
    assert names(lite) == []


def test_a_large_read_is_checked_in_a_child_process_and_still_placed(lite, folder, monkeypatch):
    monkeypatch.setattr("importer.commands.pipeline.WORTH_A_PROCESS", 0)
    records = [table(n % 6000, rows=1) for n in range(7000)] + [table("x", rows="many")]
    report = folder.run(lite, folder.feed(target(set={"attributes.Row Count": "{rows}"})), records)
    assert [problem.line for problem in report.errors] == [7001]


def test_a_path_that_no_record_has(lite, folder):
    records = [table(1, owner=None), table(2, owner={"mail": "m"})]
    fields = {"attributes.Note": "{owner.mial}"}
    report = folder.run(lite, folder.feed(target(set=fields)), records)
    assert 'no record has "owner.mial"; did you mean "owner.mail"?' in messages(report)
    assert (report.result, report.errors[0].file[-6:]) == ("failed", "f.yaml")
    assert 'no record has "knd"' in messages(folder.run(lite, folder.feed(target(where="knd == 'x'")), records))
    ok(folder.run(lite, folder.feed(target(set=fields, optional=["owner.mial"])), records))
    ok(folder.run(lite, folder.feed(target(set={"attributes.Note": "{owner.mail}"})), records[:1]))


def test_auto_maps_what_set_leaves_alone(lite, folder):
    record = table(1, description="auto", Note="n", Definition="d", Purpose="p", odd=1)
    fields = {"attributes.Description": "{Note}"}
    report = ok(folder.run(lite, folder.feed(target(set=fields, auto=True, exclude=["Purpose", "columns"])), [record]))
    assert show(lite, "t1")["attributes"] == {"Description": [{"value": "n"}], "Definition": [{"value": "d"}]}
    assert 'no attribute type for "odd";' in messages(report)
