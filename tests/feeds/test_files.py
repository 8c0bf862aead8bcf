"""File sources, and `feed init` on files and APIs."""

import json
import tracemalloc

import pytest
import yaml

from importer.errors import InputError
from importer.feeds.expressions.expression import Expression, as_record
from importer.feeds.plugin.discovery import open_source
from tests.feeds.support import COLUMNS, messages, table, target
from tests.feeds.test_rest import ROWS, capped, from_page_zero
from tests.support import changes, names, ok, relations


@pytest.mark.parametrize(
    ("type", "content"),
    [
        ("jsonl", '{"id": 1, "name": "é"}\r\n\r\n'.encode("utf-16")),
        ("jsonl", '{"id": 2, "name": "a"}\r{"id": 1, "name": "é"}'.encode()),
        ("json", '\ufeff\n[{"id": 1, "name": "é"}]'.encode()),
        ("json", b'{"count": 1, "items": [{"id": 1, "name": "\\u00e9"}]}'),
        ("json", '{"items": [{"id": 1, "name": "é"}]}'.encode("utf-16")),
        ("yaml", "\ufeff- id: 1\r\n  name: é\r\n".encode()),
        ("csv", "\ufeffid;name\r\n1;é\r\n\r\n".encode()),
    ],
)
def test_files_as_people_save_them(lite, folder, type, content):
    (folder.path / "data").write_bytes(content)
    ok(lite.feeds.run(folder.feed(source={"type": type, "path": "data"})))
    assert lite.show(external=("S", "table:1"))["identifier"]["name"] == "é"


@pytest.mark.parametrize(
    ("type", "content", "words"),
    [
        ("jsonl", b'{"id": 1, "name": "a"}\n{"id": 2, "na', "data:2: error: this is not JSON"),
        ("jsonl", b'[{"id": 1}]', "type is json"),
        ("jsonl", b'[\n{"id": 1}]', "type is json"),
        ("jsonl", b'{"id": 1, "name": "\xe9"}', "not valid UTF-8"),
        ("jsonl", b'{"id": "\\ud800"}', "data:1: error: this is not JSON"),
        ("jsonl", b'{"a":' * 100_000, "nesting is deeper"),
        ("json", b'[{"id": 1, "name": "a"},\n{"id": NaN}]', "data:2: error: this is not JSON: it has NaN"),
        ("json", b'[{"id": 1, "name": "a"},', "truncated"),
        ("json", b'{"a": [],\n"b": [,]}', "data:2: error"),
        ("json", b'{"a": [], "b": []}', 'the arrays "a" and "b"'),
        ("json", b"", "it is empty"),
        ("json", b'{"a": [{"id": 1, "name": "a"}], "b": 1', "truncated"),
        ("json", b'{"a": [{"id": 1, "name": "a"}]}\n{"a": []}', "data:2: error"),
        ("json", b'{"a": [], "a": []}', '"a" is repeated'),
        ("json", b'{"a": 1}', "no array"),
        ("json", b'{"a": [1,\n NaN]}', "data:2: error: this is not JSON: it has NaN"),
        ("json", b'{"a": ["\xe9"]}', "not valid UTF-8"),
        ("json", b'{"a": [' + b"9" * 5000 + b"]}", "more digits"),
        ("json", b'{"a": [1e999]}', "out of range"),
        ("json", b'{"a": [1e99999999999999999999]}', "out of range"),
        ("json", b'{"a":' + b"[" * 100_000, "nesting is deeper"),
        ("yaml", b"- id: 1\n\tname: a", "not tabs"),
        ("yaml", b"- id: 1\n  id: 2", 'data:2:3: error: the key "id" is repeated'),
        ("yaml", b"- a\n- \x01", "data:2: error: this is not YAML"),
        ("yaml", b"- !include other.yaml", '"!include" is not supported'),
        ("yaml", "a:\n  - id:\xa01".encode(), "data:2:5: error: a no-break space"),
        ("json", b'{"a": [{"id": 1,\n}]}', "data:2: error: this is not JSON: it has a trailing comma"),
        ("json", b'{"a": [1, ]}', "trailing comma"),
        ("yaml", b"# nothing", "the file is empty"),
        ("yaml", b"[" * 100_000, "nesting"),
        ("json", '{"é": 1, /* all */ "a": []}'.encode(), "it has a comment"),
        ("csv", b"id,name\n,a\n", 'data:2: error: row 2, target "table": the key "id" is null'),
        ("csv", b"ids,name\n1,a\n", 'did you mean "ids"'),
        ("cdc", b'{"op": "x", "after": {}}', '"op" is r, c, u'),
        ("cdc", b'[\n{"op": "c"}]', "one whole event on each line"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file(lite, folder, type, content, words):
    (folder.path / "data").write_bytes(content)
    report = lite.feeds.run(folder.feed(source={"type": type, "path": "data"}))
    assert (report.result, names(lite)) == ("failed", [])
    assert words in messages(report)


def read(folder, type, content, **settings):
    (folder.path / "data").write_text(content, encoding="utf-8")
    return [record.data for record in open_source({"type": type, "path": "data", **settings}, folder.path).read()]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("importer.feeds.sources.documents.json_stream._CHUNK", 17)
    monkeypatch.setattr("importer.feeds.sources.documents.json_stream.MAX_DOCUMENT_BYTES", 1000)


WIDE = {
    "a.b": {"item": [table(0)]},
    "a": {"b": [table(n, big=2**70, x=1.5, text="\\ud800 \U0001f600") for n in range(40)]},
    "groups": [{"tables": ROWS[:40]}, {"tables": table(41)}, {}, 7, [{"tables": [table(42)]}], {"tables": [[1], None]}],
    "nodes": {f"n{n}": table(n, "c") for n in range(40)},
    "one": table(1),
    "none": [],
}


@pytest.mark.parametrize(
    "records",
    [
        *("a.b", '"a.b".item', "a.b[?id > `5`]", "a.b[*].{id: id}", "a | b | [?id > `5`]", "one", "none"),
        *("groups[].tables[]", "groups[*].tables[]", "groups[0].tables", "groups[0].tables[].name"),
        *("nodes.*", "values(nodes)", "entries(nodes)", "entries(nodes)[?key != 'n1']", "nodes.*.columns[]"),
    ],
)
def test_a_nested_file_past_the_limit_streams_and_gives_what_the_whole_would(folder, small_chunks, records):
    whole = Expression(records).value(WIDE)
    expected = list(map(as_record, whole)) if isinstance(whole, list) else [whole]
    assert read(folder, "json", json.dumps(WIDE), records=records) == expected


@pytest.mark.parametrize("records", ["@", "sort_by(a.b, &id)", "a.b[:3]", "groups[?tables].tables[]"])
def test_what_must_be_held_at_once_has_a_limit(folder, small_chunks, records):
    with pytest.raises(InputError, match="larger than the limit"):
        read(folder, "json", json.dumps(WIDE), records=records)


@pytest.mark.parametrize("shift", range(17))
def test_a_mistake_is_found_wherever_a_chunk_ends(folder, small_chunks, shift):
    for mistake in ('"\\ud800"', '"\\\\\\udc00"', "NaN", "1 2"):
        with pytest.raises(InputError) as caught:
            read(folder, "json", " " * shift + f'{{"a": [\n"\\ud83d\\ude00",\n{mistake},\n"and some more"]}}')
        assert caught.value.problems[0].line == 3


def test_memory_does_not_grow_with_a_nested_file(folder):
    def peak(count):
        (folder.path / "data").write_text(json.dumps({"d": {"items": [table(1, note="x" * 2000)] * count}}))
        tracemalloc.start()
        records = open_source({"type": "json", "path": "data", "records": "d.items"}, folder.path).read()
        assert sum(1 for _ in records) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5000) < 1.5 * peak(500)


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("- {id: 007, on: NO, n: 5}", {}, [{"id": "007", "on": "NO", "n": 5}]),
        ("version: 2\nmodels: [{id: 1}]", {}, [{"id": 1}]),
        ("id: 1\ntags: [a]\n---\nid: 2\n---\n", {}, [{"id": 1, "tags": ["a"]}, {"id": 2}]),
        ("a: [{id: 1}]\n---\na: [{id: 2}]", {"records": "a"}, [{"id": 1}, {"id": 2}]),
        ("a: &a {x: 1}\nb: {<<: *a}", {"records": "entries(@)[1:]"}, [{"key": "b", "value": {"x": 1}}]),
    ],
)
def test_yaml(folder, content, settings, expected):
    assert read(folder, "yaml", content, **settings) == expected


def test_each_goes_over_an_objects_entries(lite, folder):
    child = target("column", ["_parent.id", "key"], {"name": "{key}: {value.type}"}, each="entries(columns)")
    records = [table(1) | {"columns": {"a": {"type": "int"}, "b": {"type": "text"}}}, table(2) | {"columns": None}]
    ok(folder.run(lite, folder.feed(target(targets=[child])), records))
    assert names(lite) == ["a: int", "b: text", "t1", "t2"]


VERSIONS = [table(1, "old", at=10), table(2, at=1), table(1, "new", at=9), {"id": 2, "gone": True, "at": None}]


@pytest.mark.parametrize(("latest", "expected"), [(True, ["t1", "t1.new"]), ("at", ["t1", "t1.old", "t2"])])
@pytest.mark.parametrize("mode", ["upsert", "mirror"])
def test_the_latest_record_of_a_key_wins(lite, folder, mode, latest, expected):
    feed = folder.feed(target(targets=[COLUMNS], deleteWhen="gone"), mode=mode, latest=latest)
    ok(folder.run(lite, feed, VERSIONS[:2]))
    ok(folder.run(lite, feed, VERSIONS))
    assert names(lite) == expected
    assert changes(ok(lite.feeds.run(feed))) == {}


def test_the_latest_row_of_a_table_and_the_latest_element(lite, folder):
    (folder.path / "t.csv").write_text("id,name,at\n1,b,2026-02-01\n1,a,2026-01-01\n")
    ok(lite.feeds.run(folder.feed(source={"type": "csv", "path": "t.csv"}, latest="at")))
    feed = folder.feed(target("row", each="rows"), name="g", latest=True)
    ok(folder.run(lite, feed, [{"rows": [table(1), table(2)]}, {"rows": [table(1, name="c")]}]))
    assert names(lite) == ["b", "c", "t2"]


@pytest.mark.parametrize(("latest", "words"), [("ta", "no record has a value"), ("name", "no sure order")])
def test_the_latest_needs_an_order(lite, folder, latest, words):
    assert words in messages(folder.run(lite, folder.feed(latest=latest), VERSIONS[:3]))


def inferred(catalog, folder, source, **options):
    path = folder.path / "inferred.yaml"
    path.write_text(catalog.feeds.init(str(source), **options), encoding="utf-8")
    ok(catalog.feeds.run(path))
    assert changes(ok(catalog.feeds.run(path))) == {}
    return yaml.safe_load(path.read_text(encoding="utf-8"))


NESTED = [
    table(n, description="d", row_count="many", owner={"mail": "m"}, columns=[{"name": "a", "rules": [{"code": "x"}]}])
    for n in (1, 2)
]


@pytest.mark.parametrize(("depth", "assets"), [(1, 2), (2, 4), (3, 6)])
def test_init_infers_a_key_and_children_down_to_a_depth(lite, folder, depth, assets):
    (folder.path / "a b.json").write_text(json.dumps({"data": {"items": NESTED}, "errors": []}, indent=1))
    [root] = inferred(lite, folder, folder.path / "a b.json", depth=depth)["targets"]
    assert (root["key"], root["set"]["attributes.Description"]) == (["id"], "{description}")
    assert (len(names(lite)), len(relations(lite))) == (assets, assets - 2)


def test_init_on_a_table_with_no_single_key(lite, folder):
    (folder.path / "t.csv").write_text("Schema Name,Table Name,Größe\na,x,1\na,y,2\nb,x,3\nb,x,3\n", encoding="utf-8")
    [root] = inferred(lite, folder, folder.path / "t.csv")["targets"]
    assert (root["key"], names(lite)) == (['"Schema Name"', '"Table Name"'], ["a, x", "a, y", "b, x"])


def test_init_on_change_events(lite, folder):
    folder.records([{"op": "c", "after": table(1)}, {"op": "u", "after": table(1, name="b")}])
    assert inferred(lite, folder, folder.path / "records.jsonl")["source"]["type"] == "cdc"
    assert names(lite) == ["b"]


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("link", capped),
        ("next", lambda request: capped(request)[1]),
        ("offset", lambda request: capped(request)[1]["items"]),
        ("page", lambda request: ROWS[(int(request.query.get("page", 1)) - 1) * 50 :][:50]),
        ("page", from_page_zero),
        ("offset", lambda request: {"total": 130, "a": ROWS[int(request.query.get("startAt", 0)) :][:50]}),
        (None, lambda request: ROWS),
    ],
)
def test_init_finds_how_an_api_pages(lite, folder, server, kind, answer):
    server.answer = answer
    feed = inferred(lite, folder, f"{server.url}/tables")
    assert (feed["source"].get("paging", {}).get("type"), len(names(lite))) == (kind, 130)


MODELS = {f"m{n}": {"name": f"model {n}", "description": "d"} for n in range(3)}


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("manifest.json", json.dumps({"meta": {"v": 1}, "nodes": MODELS, "docs": []}), {"records": "entries(nodes)"}),
        ("models.yml", yaml.safe_dump({"version": 2, "models": [*MODELS.values()]}), {"records": "models"}),
        ("models.yaml", yaml.safe_dump_all(MODELS.values()), {"type": "yaml"}),
        ("export.txt", "name;description\nmodel 0;d\nmodel 1;d\nmodel 2;d\n", {"type": "csv"}),
    ],
)
def test_init_on_other_shapes(lite, folder, name, content, source):
    (folder.path / name).write_text(content)
    feed = inferred(lite, folder, folder.path / name)
    assert source.items() <= feed["source"].items()
    assert "attributes.Description" in feed["targets"][0]["set"]
    assert names(lite) == ["model 0", "model 1", "model 2"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xml", b'<?xml version="1.0"?>\n<a>\n<b/>\n</a>', "HTML or XML"),
        ("a.csv", b"<!doctype html>\n<p>Sign in, please\n", "HTML or XML"),
        ("a.parquet", b"PAR1\x15\x04\x15\x00\na,b\n", "not text"),
        ("a.md", b"# Title\n\nSome words\nand more\n", "cannot tell what"),
        ("a.txt", b"Dear all, hello.\nHere it is, at last.\n", "cannot tell what"),
        ("a.sql", b"a,b\n1,2\n", "cannot tell what"),
        ("a.toml", b'[project]\nname = "a"\n', "not JSON"),
        ("a.json", b" ", "is empty"),
        ("a.json", b'```json\n[{"id": 1}]\n```', "a code fence"),
        ("a.jsonl", b'// all\n{"id": 1}\n', "a comment"),
        ("a.json", b'{"name": "a", "version": "1", "scripts": {"test": "x"}}', "no records here"),
        ("a.json", b"[1, 2]", "no records here"),
        ("a.json", b'[{"resourceType": "Community", "identifier": {"name": "a"}}]', "file of commands"),
        ("a.yaml", b"just: text", "no records here"),
    ],
)
def test_init_on_a_file_that_it_cannot_understand(lite, folder, name, content, words):
    (folder.path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        lite.feeds.init(str(folder.path / name))


def test_init_asks_which_of_several_sets_of_records(lite, folder):
    (folder.path / "a.json").write_text(json.dumps({"nodes": MODELS, "macros": MODELS | {"m": {"name": "m"}}}))
    with pytest.raises(InputError, match=r"--records: entries\(macros\) or entries\(nodes\)"):
        lite.feeds.init(str(folder.path / "a.json"))
    inferred(lite, folder, folder.path / "a.json", records="entries(nodes)")
    assert len(names(lite)) == 3
