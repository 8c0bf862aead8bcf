"""File sources, and `feed init` on files and APIs."""

import json

import pytest
import yaml

from tests.feeds.support import messages, table
from tests.feeds.test_rest import ROWS, capped, from_page_zero
from tests.support import changes, names, ok, relations


@pytest.mark.parametrize(
    ("type", "content"),
    [
        ("jsonl", '{"id": 1, "name": "é"}\r\n\r\n'.encode("utf-16")),
        ("jsonl", '{"id": 2, "name": "a"}\r{"id": 1, "name": "é"}'.encode()),
        ("json", '\ufeff\n[{"id": 1, "name": "é"}]'.encode()),
        ("json", b'{"count": 1, "items": [{"id": 1, "name": "\\u00e9"}]}'),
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
        ("json", '{"é": 1, /* all */ "a": []}'.encode(), "it has a comment"),
        ("csv", b"id,name\n,a\n", 'data:2: error: row 2, target "table": the key "id" is null'),
        ("csv", b"ID,name\n1,a\n", 'did you mean "ID"'),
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


def test_a_json_file_past_the_limit_streams_if_it_is_an_array_and_is_otherwise_refused(lite, folder, monkeypatch):
    monkeypatch.setattr("importer.feeds.sources.files.MAX_DOCUMENT_BYTES", 1000)
    feed = folder.feed(source={"type": "json", "path": "data"})
    (folder.path / "data").write_text(json.dumps({"items": ROWS}))
    assert [problem.code for problem in lite.feeds.run(feed).errors] == ["limit"]
    (folder.path / "data").write_text(json.dumps(ROWS))
    assert changes(ok(lite.feeds.run(feed)))["Asset"] == {"added": 130}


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
    folder.records([{"op": "c", "after": table(1)}, {"op": "u", "after": table(1, name="b")}, None])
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
