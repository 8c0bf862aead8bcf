"""Source types from other packages."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from importer import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.definition.schema import _checker
from importer.feeds.plugin.discovery import source_type
from tests.feeds.support import COLUMNS, messages, table, target
from tests.support import ROOT, changes, names, ok

PAGE = (ROOT / "docs" / "feeds-plugins.md").read_text(encoding="utf-8")
ONE_RECORD = "def records(self): yield {'id': 1, 'name': 'a'}"


@pytest.fixture(autouse=True)
def forgotten_types():
    yield
    source_type.cache_clear()
    _checker.cache_clear()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The manual's package, built and installed into a folder of its own."""
    folder = tmp_path_factory.mktemp("example")
    (folder / "importer-markdown").mkdir()
    for name, text in re.findall(r"`(importer-markdown/\S+)`:\n\n```\w+\n(.*?)```", PAGE, flags=re.DOTALL):
        (folder / name).write_text(text, encoding="utf-8")
    install = ["pip", "install", "-q", "--no-deps", "--target", "site", "./importer-markdown"]
    subprocess.run([sys.executable, "-m", *install], cwd=folder, check=True)
    return folder / "site"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a distribution on the path, whose class `Mine` has these lines."""
    modules = []

    def install(*lines, type="mine", top=""):
        modules.append(module := f"plugin{len(modules)}")
        site = tmp_path / f"site-{module}"
        (info := site / f"{module}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[importer.sources]\n{type} = {module}:Mine\n")
        body = "".join(f"    {line}\n" for line in lines)
        (site / f"{module}.py").write_text(
            f"from importer.feeds.plugin import *\n{top}\nclass Mine(FeedSource):\n{body}"
        )
        monkeypatch.syspath_prepend(site)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def test_the_manuals_example_from_the_command_line(example, lite, tmp_path):
    script = re.search(r"```sh\n(mkdir terms.*?)```", PAGE, flags=re.DOTALL)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(example), "PATH": path, "IMPORTER_DB": str(tmp_path / "catalog.db")}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment, text=True)
    assert "The share of customers who leave." in printed
    assert names(lite) == ["Churn"]


def test_the_manuals_example_keeps_a_glossary_in_step(example, lite, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(example)
    (terms := tmp_path / "terms").mkdir()
    for name in ("Churn", "Lead", "Order", "Price"):
        (terms / f"{name}.md").write_text(f"# {name}\n\nAbout it.")
    (feed := tmp_path / "terms.yaml").write_text(lite.feeds.init(str(terms)))
    ok(lite.feeds.run(feed))
    assert changes(ok(lite.feeds.run(feed))) == {}
    (terms / "Lead.md").unlink()
    ok(lite.feeds.run(feed))
    (terms / "Order.md").write_text("No heading")
    assert "Order.md does not start with a heading" in messages(lite.feeds.run(feed))
    assert names(lite) == ["Churn", "Order", "Price"]

    assert lite.feeds.add_default("markdown", "text", "Note")["sourceType"] == "markdown"
    jsonschema.validate(yaml.safe_load(feed.read_text()), lite.feeds.schema())
    feed.write_text(feed.read_text().replace("  path:", "  patern: x\n  path:"))
    [problem] = lite.feeds.run(feed).errors
    assert (problem.line, 'did you mean "pattern"' in problem.message) == (5, True)


def test_the_published_schema_is_that_of_the_built_in_types(lite):
    published = json.loads((ROOT / "jsonschema" / "feed.schema.json").read_text(encoding="utf-8"))
    assert lite.feeds.schema() == published, "write `importer feed schema` to jsonschema/feed.schema.json"


@pytest.mark.parametrize(
    ("line", "top", "words"),
    [
        (ONE_RECORD, "import a_missing_library", "ModuleNotFoundError"),
        (ONE_RECORD, "def (", "SyntaxError"),
        (ONE_RECORD, "raise SystemExit('no licence')", "no licence"),
        (ONE_RECORD, "FeedSource = object", "no subclass of FeedSource"),
        ("pass", "", "with a records() method"),
        ("records = list; schema = {'required': 7}", "", "is not of type"),
        ("records = list; schema = {'properties': {'a': {'$ref': '#/$defs/nothing'}}}", "", "nothing"),
    ],
)
def test_a_broken_plugin_fails_only_its_own_feeds(install, lite, folder, line, top, words):
    install(line, top=top)
    [problem] = lite.feeds.run(folder.feed(source={"type": "mine"})).errors
    assert (problem.code, problem.line) == ("plugin", 4)
    assert words in problem.message and "plugin0 (plugin0:Mine)" in problem.message
    ok(folder.run(lite, folder.feed(), [table(1)]))
    printed = lite.feeds.init(str(folder.path / "records.jsonl"))
    assert yaml.safe_load(printed)["source"]["type"] == "jsonl" and words in printed
    assert words in lite.feeds.schema()["$comment"]


@pytest.mark.parametrize(("type", "other"), [("mine", "plugin0"), ("csv", "catalog-importer")])
def test_a_type_that_is_named_twice(install, lite, folder, type, other):
    install(ONE_RECORD)
    install(ONE_RECORD, type=type)
    source_type.cache_clear()
    _checker.cache_clear()
    [problem] = lite.feeds.run(folder.feed(source={"type": type})).errors
    assert all(words in problem.message for words in (other, "plugin1", "uninstall all but one"))
    ok(folder.run(lite, folder.feed(), [table(1)]))


def test_a_feed_loads_no_other_type(install, lite, folder):
    install(ONE_RECORD)
    ok(folder.run(lite, folder.feed(), [table(1)]))
    assert "plugin0" not in sys.modules


def test_a_stored_feed_whose_plugin_has_gone(install, lite, folder):
    install(ONE_RECORD)
    lite.feeds.add(folder.feed(source={"type": "mine"}))
    sys.path.pop(0)
    source_type.cache_clear()
    _checker.cache_clear()
    assert 'no source type "mine" is installed' in messages(lite.feeds.run("f"))
    assert [feed["sourceType"] for feed in lite.feeds.all()] == ["mine"]
    ok(lite.feeds.remove("f"))


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("def records(self): yield self.one; int(self.secrets.reveal(self.settings['t']))", "plugin", "'***' (at plug"),
        ("def records(self): import json; yield json.loads('?')", "plugin", "(at plug"),
        ("def __init__(self, settings, folder): int('hunter2')", "plugin", "ValueError"),
        ("def records(self): yield self.one; open('/no/such/file')", "unreachable", "No such file"),
        ("def records(self): yield self.one | {'at': {1}}", "plugin", 'column "at" has a set'),
        ("def records(self): yield self.one; self.remember(at={1})", "plugin", "not JSON serializable"),
    ],
)
def test_a_read_that_crashes_changes_nothing(install, lite, folder, monkeypatch, line, code, words):
    monkeypatch.setenv("T", "hunter2")
    schema = "schema = {'properties': {'t': {'$ref': '#/$defs/secret'}}}"
    install("one = {'id': 1, 'name': 'a'}", schema, ONE_RECORD, line)
    [problem] = lite.feeds.run(folder.feed(source={"type": "mine", "t": {"env": "T"}})).errors
    assert (problem.code, names(lite)) == (code, [])
    assert words in problem.message and "hunter2" not in problem.message


def test_init_asks_a_plugin_before_the_general_types_and_survives_its_crash(install, lite, folder):
    install(ONE_RECORD, "recognize = classmethod(lambda cls, address: 1 / 0)", type="crashing")
    install(ONE_RECORD, "recognize = classmethod(lambda cls, a: Draft({}) if a.json_lines else None)")
    folder.records([table(1)])
    printed = lite.feeds.init(str(folder.path / "records.jsonl"))
    assert yaml.safe_load(printed)["source"] == {"type": "mine"} and "ZeroDivisionError" in printed
    with pytest.raises(InputError, match=r"(?s)cannot read.*ZeroDivisionError"):
        lite.feeds.init(str(folder.path / "absent"))


def test_what_a_source_remembers_commits_with_its_run(install, lite, folder):
    install(
        "def records(self):",
        "    self.remember(runs=self.remembered.get('runs', 0) + 1)",
        "    yield {'id': 1, 'name': f'after {self.remembered.get(\"runs\")}', 'at': 5}",
    )
    feed = folder.feed(source={"type": "mine"}, cursor="at")
    ok(lite.feeds.run(feed))
    ok(lite.feeds.run(feed, dry_run=True))
    second = ok(lite.feeds.run(folder.feed(target(set={"tags": "new"}), source={"type": "mine"}, cursor="at")))
    assert names(lite) == ["after 1"]
    ok(lite.undo(second.job))
    ok(lite.feeds.run(feed))
    assert names(lite) == ["after 1"]
    ok(lite.feeds.reset("f"))
    ok(lite.feeds.run(feed))
    assert names(lite) == ["after None"]


def test_in_a_stream_the_last_event_of_a_key_wins(install, lite, folder):
    events = [table(1, "old"), table(2), table(1, "new"), {"id": 2, "gone": True}]
    install("is_stream = True", f"def records(self): return {events}")
    targets = target(targets=[COLUMNS], deleteWhen="gone")
    ok(lite.feeds.run(folder.feed(targets, source={"type": "mine"})))
    assert names(lite) == ["t1", "t1.new"]
    assert "use upsert" in messages(lite.feeds.run(folder.feed(source={"type": "mine"}, name="g", mode="mirror")))


def test_a_plugins_definitions_do_not_replace_those_of_others(install, lite, folder):
    own = {"properties": {"n": {"$ref": "#/$defs/paging"}}, "$defs": {"paging": {"type": "integer"}, "sync": False}}
    install(ONE_RECORD, f"schema = {own}")
    ok(lite.feeds.run(feed := folder.feed(source={"type": "mine", "n": 1})))
    accepts, written = jsonschema.Draft202012Validator(lite.feeds.schema()).is_valid, yaml.safe_load(feed.read_text())
    assert accepts(written) and not accepts(written | {"source": {"type": "mine", "n": {"type": "link"}}})
    assert accepts(written | {"source": {"type": "rest", "url": "http://x", "paging": {"type": "link"}}})


STANDARD = (
    "@classmethod",
    "def standard_targets(cls, domain):",
    "    return [{'name': 'table', 'key': ['id'], 'set': {'name': '{name}', 'type.name': 'Table', 'domain': domain}}]",
    "@classmethod",
    "def recognize(cls, address): return Draft({}, 'mine')",
)


def test_a_domain_stands_for_the_standard_targets(lite, tmp_path, install):
    install(ONE_RECORD, *STANDARD)
    short, long = (yaml.safe_load(lite.feeds.init("anything", targets=spelled)) for spelled in (False, True))
    assert (short.keys() - long.keys(), long.keys() - short.keys()) == ({"domain"}, {"targets"})

    short["domain"]["name"] = short["commands"][1]["identifier"]["name"] = "{braces}"
    short["targets"] = [target("twin", set={"name": "{name}2", "domain": {**short["domain"], "name": "{{braces}}"}})]
    (feed := tmp_path / "feed.yaml").write_text(yaml.safe_dump(short))
    ok(lite.feeds.run(feed))
    assert names(lite) == ["a", "a2"]


def test_a_type_without_standard_targets_needs_targets(lite, tmp_path):
    start = "feed: f\nsystem: S\nsource: {type: jsonl, path: a}\n"
    for rest, message in (("", '"targets"'), ("domain: {name: D, community: {name: C}}", "no standard targets")):
        (feed := tmp_path / "feed.yaml").write_text(start + rest)
        assert message in messages(lite.feeds.run(feed))


def test_a_feed_overrides_the_sync_defaults_of_its_type(folder, install):
    install(ONE_RECORD, "sync_defaults = {'mode': 'mirror', 'edits': 'keep'}")
    feed = Definition.read(folder.feed(source={"type": "mine"}, edits="repair"))
    assert (feed.mode, feed.edits) == ("mirror", "repair")
