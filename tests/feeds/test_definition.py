"""A wrong feed file is reported by line, before any request."""

from datetime import UTC, datetime, timedelta

import pytest

from importer.feeds.definition.document import YamlDocument
from importer.feeds.definition.schedule import Schedule
from tests.support import names, ok

FEED = """\
feed: f
system: S
source:
  type: rest
  url: URL
  auth: {bearer: {env: FEED_TOKEN}}
sync: {mode: mirror}
commands:
  - {resourceType: Community, identifier: {name: C}}
  - {resourceType: Domain, identifier: {name: D, community: {name: C}}, type: {name: Glossary}}
targets:
  - name: table
    key: [id]
    set:
      name: "{name}"
      type.name: Table
      domain: {name: D, community: {name: C}}
      attributes.Description: "{notes}"
"""


@pytest.fixture
def run(lite, server, tmp_path, monkeypatch):
    monkeypatch.setenv("FEED_TOKEN", "t0ken-t0ken")
    server.answer = lambda request: [{"id": 1, "name": "a", "notes": None}]

    def run(text, encoding="utf-8"):
        (tmp_path / "f.yaml").write_bytes(text.replace("URL", server.url).encode(encoding))
        return lite.feeds.run(tmp_path / "f.yaml")

    return run


@pytest.mark.parametrize(
    ("right", "wrong", "line", "words"),
    [
        ("system: S", "sistem: S", 2, 'did you mean "system"'),
        ("system: S", "system: S\nsystem: T", 3, "repeated"),
        ("system: S", "system: " + "S" * 37, 2, "limit is 36"),
        ("system: S", "system: !env S", 2, '"!env" is not supported'),
        ("system: S", "system: !!int S", 2, 'is no "!!int"'),
        ("system: S", "system: S\n<<: [a]", 3, "merges a mapping"),
        ("system: S", "system: S\n---\na: b", 4, "one YAML document"),
        ("type: rest", "type: rset", 4, 'did you mean "rest"'),
        ("url: URL", "url: ftp://x", 5, "no http or https URL"),
        ("url: URL", "url: URL?api_key=hunter2", 5, "never written"),
        ("url: URL", "url: URL\n  headers: {X-Api-Key: hunter2}", 6, "never written"),
        ("url: URL", "url: URL\n  paging: {type: token}", 6, '"path" and "param"'),
        ("url: URL", "url: URL\n  children: {c: {url: '//{host}/x'}}", 6, "same origin"),
        ("{env: FEED_TOKEN}", "hunter2", 6, "never written"),
        ("bearer: {env: FEED_TOKEN}", "basic: 'me:hunter2'", 6, "never written"),
        ("FEED_TOKEN", "FEED_UNSET", 6, '"FEED_UNSET" is not set'),
        ("mode: mirror", "mode: mirror, cursor: at", 7, "cannot have a cursor"),
        ("mode: mirror", "cron: '61 * * * *'", 7, "no cron schedule"),
        ("mode: mirror", "timezone: Europe/Brusels", 7, '"Europe/Brussels"'),
        ("mode: mirror", "onMissing: 'status:Obsolet'", 7, '"Obsolete"'),
        ("name: Glossary", "name: Glosary", 10, '"Glossary"'),
        ("    key: [id]\n", "\tkey: [id]\n", 13, "not tabs"),
        ("key: [id]", "key: id", 13, "a list of columns"),
        ("key: [id]", "key: [id]\n    where: n > 1", 14, "a number as `1`"),
        ('"{name}"', "{name}", 15, "needs quotes"),
        ('"{name}"', "{schema}.{name}", 15, "needs quotes"),
        ('"{name}"', '"{name"', 15, "not closed"),
        ('"{name}"', '"{lenght(name)}"', 15, '"length"'),
        ('"{name}"', "\"{ref('tabel', id)}\"", 15, 'did you mean "table"'),
        ('"{name}"', "\"{ref('table', id, id)}\"", 15, "has 1 part"),
        ("type.name: Table", "type.name: Tabel", 16, '"Table"'),
        ("type.name: Table", "type.name: Table\n      type: {name: Column}", 17, "set twice"),
        ("attributes.Description", "attributes.Descripton", 18, '"Description"'),
        ("attributes.Description", "atributes.Description", 18, '"attributes"'),
        ("attributes.Description", "identifier.name", 18, '"key" makes its identifier'),
    ],
)
def test_a_mistake_is_named_by_line(run, server, right, wrong, line, words):
    [problem] = run(FEED.replace(right, wrong)).errors
    assert (problem.file[-6:], problem.line) == ("f.yaml", line)
    assert words in problem.message
    assert "hunter2" not in problem.message
    assert not server.requests


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(run, lite, encoding):
    ok(run(FEED.replace("\n", "\r\n"), encoding))
    assert names(lite) == ["a"]


def test_scalars_stay_as_they_were_typed():
    document = YamlDocument("a: &x {k: [NO, 007, 1.10, 12:30, 2026-01-31, 5, 1.5, true, ~]}\nb: {<<: *x}", "f")
    assert document.data["b"] == {"k": ["NO", "007", "1.10", "12:30", "2026-01-31", 5, 1.5, True, None]}


def test_merges_and_tags():
    text = "a: &a {x: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {<<: [*a, *b], z: 3}\nd: {'<<': *a}"
    assert [YamlDocument(text, "f").data[name] for name in "cd"] == [{"x": 1, "y": 2, "z": 3}, {"<<": {"x": 1}}]
    tagged = "[!!str 123, !!str true, !!str , !!int '7', !!float '1.10', !!bool yes, !!null '']"
    assert YamlDocument(tagged, "f").data == ["123", "true", "", 7, 1.1, True, None]


def test_aliases_cannot_multiply_a_file_without_end(run):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 30)}]\n" for n in range(9))
    assert run("a0: &a0 x\n" + levels).errors[0].code == "limit"
    assert run("a: &a [*a]").errors[0].code == "limit"


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 30 2 * * *", "15 30 2 * * *"])
@pytest.mark.parametrize("first_day", ["2026-03-28", "2026-10-24"])
def test_a_nightly_tick_comes_once_across_a_daylight_saving_change(first_day, cron):
    schedule = Schedule(cron, "Europe/Brussels")
    start = datetime.fromisoformat(first_day).replace(tzinfo=UTC)
    moments = [start + timedelta(minutes=10 * n) for n in range(1, 3 * 24 * 6)]
    ticks = {schedule.last_between(start, moment) for moment in moments} - {None}
    assert sorted(tick.day for tick in ticks) == [start.day + n for n in range(3)]


def test_after_downtime_only_the_last_tick_is_due():
    start, end = datetime(2020, 1, 1, tzinfo=UTC), datetime(2026, 5, 4, 12, 7, tzinfo=UTC)
    assert Schedule("*/5 * * * *", "UTC").last_between(start, end) == end.replace(minute=5)
    assert Schedule("*/20 * * * * *", "UTC").last_between(start, end.replace(second=45)) == end.replace(second=40)
    assert Schedule("0 0 1 1 *", "UTC").last_between(end - timedelta(days=9), end) is None
