"""Stored feeds, their columns, mappings and defaults."""

import json
import logging

import pytest
from click.testing import CliRunner

from importer import Catalog
from importer.cli.main import cli
from importer.errors import InputError
from importer.feeds.manage.columns import ColumnEdit
from tests.feeds.support import COLUMNS, table, target
from tests.support import codes, names, ok, show

RECORD = table(1, a="1", b="two", Purpose="p", owner={"mail": "m"}, columns=[{"name": "c", "type": "int"}])


def attributes(catalog, name="t1"):
    ok(catalog.feeds.run("f"))
    return {key: [item["value"] for item in items] for key, items in show(catalog, name).get("attributes", {}).items()}


def add(catalog, folder, *targets):
    folder.records([RECORD])
    catalog.feeds.add(folder.feed(*targets))
    return catalog.feeds


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return caught.value.problems[0].code


def test_columns_are_tracked(catalog, folder):
    feeds = add(catalog, folder, target(set={"attributes.Note": "{b}"}))
    columns = {column["name"]: column for column in feeds.columns("f")}
    assert (columns["id"]["key"], columns["a"]["type"], columns["columns.type"]["type"]) == (True, "integer", "text")
    assert columns["b"]["set"] == ["table.attributes.Note"]
    renamed = {name: value for name, value in RECORD.items() if name != "b"} | {"c": 1}
    assert folder.run(catalog, "f", [renamed]).result == "failed"
    assert [feeds.describe("f")[field] for field in ("newColumns", "goneColumns", "failures")] == [["c"], ["b"], 1]
    ok(folder.run(catalog, "f", [RECORD | renamed]))
    assert (feeds.describe("f")["newColumns"], feeds.describe("f")["goneColumns"]) == (["b", "c"], [])


def test_bulk_assignment_unmaps_what_it_omits(catalog, folder):
    feeds = add(catalog, folder, target(auto=True, targets=[COLUMNS]))
    feeds.map(
        "f",
        [ColumnEdit("a", "Note"), ColumnEdit("owner.mail", "Scope"), ColumnEdit("columns.type", "Technical Data Type")],
    )
    assert attributes(catalog) == {"Note": ["1"], "Scope": ["m"], "Purpose": ["p"]}
    assert attributes(catalog, "t1.c") == {"Technical Data Type": ["int"]}
    assert refusal(feeds.map, "f", [ColumnEdit("b", "Note"), ColumnEdit("nope", "Note")], replace=True) == "not-found"
    assert attributes(catalog).keys() == {"Note", "Scope", "Purpose"}
    feeds.map("f", [ColumnEdit("b", "Definition")], replace=True)
    assert attributes(catalog) == {"Definition": ["two"]}


def test_a_mapped_column_that_has_gone_fails_the_run(lite, folder):
    feeds = add(lite, folder, target(targets=[COLUMNS]))
    feeds.map("f", [ColumnEdit("a", "Note"), ColumnEdit("columns.type", "Note")])
    [problem] = folder.run(lite, "f", [table(1, A=1)]).errors
    assert 'mapped column "a"; did you mean "A"?' in problem.message
    feeds.map("f", [ColumnEdit("a", "")])
    ok(feeds.run("f"))


def test_set_comes_before_mappings_defaults_and_auto(lite, folder):
    schema = target("schema", ["b"], {"name": "{b}", "type.name": "Schema"})
    feeds = add(lite, folder, schema, target(auto=True, set={"attributes.Note": "fixed"}))
    feeds.add_default("jsonl", "a", "Note")
    feeds.add_default("csv", "b", "Scope")
    feeds.add_default("jsonl", "Purpose", "Definition")
    assert (attributes(lite), attributes(lite, "two")) == ({"Note": ["fixed"], "Definition": ["p"]}, {})
    feeds.map("f", [ColumnEdit("b", "Definition")])
    assert attributes(lite)["Definition"] == ["two"]
    assert refusal(feeds.map, "f", [ColumnEdit("b", "Note")]) == "conflict"
    assert refusal(feeds.map, "f", [ColumnEdit("columns.type", "Scope")]) == "conflict"


def test_a_marked_column_is_the_key_and_then_stays_so(lite, folder):
    feeds = add(lite, folder, target(key=None))
    assert 'needs a "key"' in feeds.run("f").errors[0].message
    feeds.map("f", [ColumnEdit("a", "Note", is_key=True)], as_default=True)
    ok(feeds.run("f"))
    assert [mapping["externalEntityId"] for mapping in lite.mappings()] == ["table:1"]
    assert refusal(feeds.map, "f", [ColumnEdit("b", is_key=True)]) == "guard"
    feeds.map("f", [], replace=True)
    ok(feeds.run("f"))
    ok(feeds.run(folder.feed(target(key=None), name="g", system="T")))  # by the default's mark


def test_defaults_collide_and_are_listed_by_target(catalog):
    feeds = catalog.feeds
    first, second = feeds.add_default("csv", "a", "note"), feeds.add_default("csv", "b", "Scope", key=True)
    assert refusal(feeds.add_default, "csv", "a", "Scope") == "conflict"
    assert refusal(feeds.change_default, second["id"], {"column": "a"}) == "conflict"
    assert feeds.defaults(target="Note") == [first]
    feeds.remove_default(first["id"])
    assert feeds.defaults() == [second]


def test_export_then_import_carries_defaults_to_a_new_catalog(new_url, folder):
    old, new = Catalog(new_url()), Catalog(new_url())
    old.feeds.add_target_column({"name": "Tier", "kind": "numeric"})
    old.feeds.add_default("jsonl", "a", "Tier")
    export = json.loads(json.dumps(old.feeds.export()))
    assert ok(new.feeds.load(export)).model["defaults"] == {"added": 1, "updated": 0}
    assert not ok(new.feeds.load(export)).model
    add(new, folder)
    assert attributes(new) == {"Tier": ["1"]}
    export["defaults"][0]["target"] = "Note"
    assert codes(new.feeds.load(export)) == ["conflict"]
    ok(new.feeds.load(export, force=True))
    assert attributes(new) == {"Note": ["1"]}


def test_the_verbs_on_the_command_line(lite, folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(logging.getLogger("importer"), "handlers", [])

    def feed(*arguments, code=0):
        done = CliRunner().invoke(cli, ["--db", "catalog.db", "feed", *arguments], catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output

    folder.records([RECORD])
    folder.feed(cron="0 2 * * *")
    assert '-> {"resourceType": "Asset"' in feed("preview", "f.yaml")
    assert "will run it at" in feed("add", "f.yaml")
    assert "Note" in feed("map", "f", "b=Note", "--default")
    assert json.loads(feed("run", "f", "--json"))["summary"]["Asset"]["added"] == 1
    assert json.loads(feed("defaults", "--json"))[0]["column"] == "b"
    assert "owner.mail" in feed("columns", "f")
    (folder.path / "export.json").write_text(feed("export"))
    feed("defaults", "remove", str(lite.feeds.defaults()[0]["id"]))
    assert "defaults" in feed("import", "export.json")
    assert "has a default already" in feed("defaults", "add", "jsonl", "b", "Scope", code=1)
    assert "not what" in feed("import", "f.yaml", code=1)
    feed("pause", "f")
    assert "paused" in feed("list")
    assert "will run it at" in feed("resume", "f")
    folder.feed(mode="mirror")
    assert "feed reset f" in feed("add", "f.yaml", code=3)
    (folder.path / "records.jsonl").unlink()
    assert "no such file" in feed("run", "f", code=4)
    feed("reset", "f")
    feed("add", "f.yaml", "--no-sample")
    feed("remove", "f")
    assert (lite.feeds.all(), names(lite)) == ([], ["t1"])
