"""REST sources, against a real server."""

import base64
import json
import logging
import time

import pytest

from importer import Catalog
from tests.feeds.support import COLUMNS, Folder, messages, serving, table, target
from tests.support import changes, names, ok

ROWS = [table(n) for n in range(1, 131)]
SECRET = "s3cret/+value"


def capped(request, rows=ROWS):
    """Gives 50 at most, in whichever way it is asked."""
    query = request.query | json.loads(request.body or "{}")
    start = int(query.get("offset") or query.get("after") or query.get("at") or (int(query.get("page", 1)) - 1) * 50)
    following = start + 50 if start + 50 < len(rows) else None
    link = following and f"/tables?at={following}"
    body = {"items": rows[start : start + 50], "total": len(rows), "more": bool(link), "next": link, "mark": following}
    return 200, body | {"pages": 3}, {"Link": f'<{link}>; rel="next"'} if link else {}


@pytest.mark.parametrize(
    "settings",
    [
        {"paging": {"type": "offset", "limit": 100}},
        {"paging": {"type": "offset", "limit": 100, "total": "total"}},
        {"paging": {"type": "offset", "limit": 100}, "body": {"filter": "x"}},
        {"paging": {"type": "offset", "total": "pages"}},
        {"paging": {"type": "offset", "total": "length(items)"}},
        {"paging": {"type": "page", "limit": 100}},
        {"paging": {"type": "page", "hasMore": "more"}},
        {"paging": {"type": "token", "path": "mark", "param": "at"}},
        {"paging": {"type": "next", "path": "next"}},
        {"paging": {"type": "link"}},
        {"paging": {"type": "link", "total": "length(items)"}},
        {"paging": {"type": "after"}},
    ],
)
def test_a_server_that_caps_its_pages_loses_no_record(mirrored, folder, server, settings):
    server.answer = capped
    report = ok(mirrored.feeds.run(folder.feed(source=server.source(**settings), mode="mirror"), dry_run=True))
    assert (report.summary["Asset"]["unchanged"], changes(report)) == (130, {})
    assert len(server.requests) <= 5


def on_page_3(answer):
    return lambda request: answer(request) if request.query.get("offset") == "100" else capped(request)


def from_page_zero(request):
    return ROWS[int(request.query.get("page", 0)) * 50 :][:50]


OFFSET = {"paging": {"type": "offset"}}
TOTAL = {"paging": {"type": "offset", "total": "total"}}


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    """A catalog that mirrors `ROWS`. No test that shares it may change its resources."""
    folder = Folder(tmp_path_factory.mktemp("mirrored"))
    catalog = Catalog(folder.path / "catalog.db")
    ok(folder.run(catalog, folder.feed(mode="mirror"), ROWS))
    return catalog


@pytest.mark.parametrize(
    ("settings", "answer", "words"),
    [
        (OFFSET, on_page_3(lambda r: (500, {}, {})), "page 3: the server answered 500 Internal Server Error, in 2"),
        (OFFSET, on_page_3(lambda r: (404, [], {})), "page 3: the server answered 404"),
        (OFFSET, on_page_3(lambda r: (429, [], {"Retry-After": 86400})), "asks to wait 86,400 s"),
        (OFFSET, on_page_3(lambda r: b"<!doctype html><form>"), "login page"),
        (OFFSET, on_page_3(lambda r: b'{"items": [{"id": 1'), "page 3: this is not JSON"),
        (OFFSET, on_page_3(lambda r: (200, b"[]", {"Content-Length": 99})), "the request failed"),
        (OFFSET, on_page_3(lambda r: (302, b"", {"Location": r.target})), "redirects more than"),
        (OFFSET | {"timeout": 0.4, "retries": 0}, on_page_3(lambda r: time.sleep(1)), "did not answer within"),
        (OFFSET | {"records": "items"}, on_page_3(lambda r: {"error": "x"}), 'page 3: there are no records at "items"'),
        (OFFSET, on_page_3(lambda r: ROWS[:50]), "repeats page 1"),
        (TOTAL, on_page_3(lambda r: []), "after 100 of 130"),
        (
            {"paging": {"type": "offset", "hasMore": "more"}},
            on_page_3(lambda r: {"more": True, "items": []}),
            "is more",
        ),
        (OFFSET, on_page_3(lambda r: {"message": "busy", "details": []}), 'other answers have records at "items"'),
        (OFFSET, on_page_3(lambda r: {"items": [], "error": "timeout"}), 'reports a failure under "error"'),
        (TOTAL, lambda r: capped(r, ROWS if r.query["offset"] == "0" else ROWS[1:]), "total fell from 130 to 129"),
        (TOTAL, lambda r: capped(r, ROWS if r.query["offset"] == "0" else ROWS[::-1]), "only 80 of 130"),
        (OFFSET, lambda r: [row | {"read": time.time_ns()} for row in ROWS[:50]], "ignores the paging"),
        (OFFSET | {"records": "items[?id > `50`]"}, capped, "counts a page's records"),
        ({"paging": {"type": "page"}}, from_page_zero, 'give "start": 0'),
        ({}, lambda r: {"items": ROWS[:50], "meta": {"total_count": 130}}, 'by "meta.total_count"'),
        ({}, lambda r: {"items": ROWS[:50], "_links": {"next": {"href": "?p=2"}}}, 'by "_links.next.href"'),
        ({"children": {"c": {"url": "c", "params": {"of": "{di}"}}}}, lambda r: ROWS, 'needs a value at "di"'),
        ({"paging": {"type": "offset", "offsetParam": "skip"}}, capped, "ignores the paging"),
        ({"paging": {"type": "offset", "hasMore": "mroe"}}, capped, 'no flag at "mroe"'),
        ({"paging": {"type": "next", "path": "nxt"}}, capped, 'no next page at "nxt"'),
        ({"paging": {"type": "next", "path": "n"}}, lambda r: {"a": [table(time.time_ns())], "n": "?p=1"}, "loop"),
        ({}, capped, 'give "paging"'),
        ({"paging": {"type": "after"}}, lambda r: [table("x" * 70_000, name="t")], "URL cannot be made"),
        ({"paging": {"type": "after", "increment": 1}}, lambda r: [table("--1")], "has no number"),
        (
            OFFSET | {"children": {"columns": {"url": "tables/{id}/c"}}},
            lambda r: capped(r) if r.path == "/tables" else (503, [], {}) if "/3/" in r.path else [],
            'page 1, record 3, child "columns": the server answered 503',
        ),
    ],
)
def test_a_read_that_fails_withdraws_nothing(mirrored, folder, server, settings, answer, words):
    server.answer, failures = answer, mirrored.feeds.describe("f")["failures"]
    report = mirrored.feeds.run(folder.feed(source=server.source(**settings), mode="mirror"), force=True)
    assert (report.result, len(names(mirrored))) == ("failed", 130)
    assert words in messages(report)
    assert mirrored.feeds.describe("f")["failures"] == failures + 1


def test_a_record_that_is_added_during_the_read_does_not_fail_it(mirrored, folder, server):
    server.answer = lambda r: capped(r, ROWS if r.query["offset"] == "0" else [table(0), *ROWS])
    assert changes(ok(mirrored.feeds.run(folder.feed(source=server.source(**TOTAL), mode="mirror")))) == {}


@pytest.mark.parametrize(
    "link", ['<?p=a;b>; rel="next"', '<?p=0>; rel=prev, <?p=a;b>; title="x=y; rel=last, <z>"; REL = "last next"']
)
def test_every_spelling_of_a_link_is_followed(lite, folder, server, link):
    server.answer = lambda r: [table(2)] if r.query == {"p": "a;b"} else (200, [table(1)], {"Link": link})
    assert len(lite.feeds.preview(folder.feed(source=server.source(paging={"type": "link"})))["records"]) == 2


def test_no_content_is_no_records(mirrored, folder, server):
    server.answer = lambda r: capped(r) if int(r.query["offset"]) < 130 else (204, b"", {})
    feed = folder.feed(source=server.source(records="items", **OFFSET), mode="mirror")
    assert changes(ok(mirrored.feeds.run(feed, dry_run=True))) == {}


def test_retries_honour_retry_after(lite, folder, server):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, {}, {"Retry-After": "0.3"}) if len(times) == 1 else [table(1)]

    server.answer = answer
    ok(lite.feeds.run(folder.feed(source=server.source())))
    assert times[1] - times[0] >= 0.3


def test_children_have_their_own_paging_and_values_stay_values(lite, folder, server):
    def answer(request):
        if request.path == "/api/tables":
            return [] if request.query["offset"] != "0" else [{"id": "a/../b?x=1#", "name": "t"}]
        return [{"name": "c"}]

    server.answer = answer
    children = {"columns": {"url": "tables/{id}/columns", "params": {"of": "{id}"}}}
    source = server.source("/api/tables", children=children, **OFFSET)
    ok(lite.feeds.run(folder.feed(target(targets=[COLUMNS]), source=source)))
    assert names(lite) == ["t", "t.c"]
    child = server.requests[1]
    assert (child.path, child.query) == ("/api/tables/a%2F..%2Fb%3Fx%3D1%23/columns", {"of": "a/../b?x=1#"})


def test_the_cursor_goes_into_the_request(lite, folder, server):
    server.answer = lambda request: [table(1, at="2026-01-01T10:00:00+01:00")]
    feed = folder.feed(source=server.source("/tables?all=1", params={"since": "{_cursor}"}), cursor="at")
    ok(lite.feeds.run(feed))
    assert changes(ok(lite.feeds.run(feed))) == {}
    assert [r.query for r in server.requests] == [{"all": "1"}, {"all": "1", "since": "2026-01-01T09:00:00+01:00"}]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"auth": {"bearer": {"env": "SECRET"}}}, f"Bearer {SECRET}"),
        (
            {"auth": {"basic": {"username": "u", "password": {"env": "SECRET"}}}},
            base64.b64encode(f"u:{SECRET}".encode()).decode(),
        ),
        ({"auth": {"header": {"name": "X-Key", "value": {"env": "SECRET"}, "prefix": "Token"}}}, f"Token {SECRET}"),
        ({"params": {"api_key": {"env": "SECRET"}}}, "api_key=s3cret%2F%2Bvalue"),
    ],
)
def test_a_secret_reaches_the_server_and_nothing_else(lite, folder, server, monkeypatch, caplog, settings, sent):
    monkeypatch.setenv("SECRET", SECRET + "\n")
    caplog.set_level(logging.DEBUG)

    def echo(request):
        return {
            "items": [table(len(request.query), echo=f"{request.target} {request.headers}")],
            "next": None if "p" in request.query else "?p=2",
        }

    server.answer = echo
    source = server.source(paging={"type": "next", "path": "next"}, **settings)
    feed = folder.feed(target(set={"attributes.Note": "{echo}"}), source=source)
    lite.feeds.add(feed)
    shown = [lite.feeds.preview("f"), ok(lite.feeds.run("f")).to_dict(), list(lite.export())]
    assert all(sent in f"{request.target} {request.headers}" for request in server.requests)
    server.answer = lambda request: (500, SECRET, {})
    shown += [lite.feeds.run("f").to_dict(), lite.feeds.all(), caplog.text]
    everything = str(shown).encode() + b"".join(path.read_bytes() for path in folder.path.glob("catalog.db*"))
    assert b"***" in everything
    assert b"s3cret" not in everything
    assert sent.encode() not in everything


@pytest.mark.parametrize("by", ["redirect", "next"])
def test_a_request_never_follows_a_link_to_another_origin(lite, folder, server, by):
    with serving() as other:
        server.answer = lambda r: (
            (302, b"", {"Location": other.url}) if by == "redirect" else {"a": [table(1)], "n": other.url}
        )
        report = lite.feeds.run(folder.feed(source=server.source(paging={"type": "next", "path": "n"})))
    assert "leads away from its origin" in messages(report)
    assert not other.requests


def test_an_oauth_token_is_renewed_when_it_expires(lite, folder, server, monkeypatch):
    monkeypatch.setenv("SECRET", "client-secret")
    tokens = []

    def answer(request):
        if request.path == "/token":
            assert request.body == b"grant_type=client_credentials&scope=read"
            assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:client-secret").decode()
            tokens.append(f"token-number-{len(tokens)}")
            return {"access_token": tokens[-1]}
        wanted = f"Bearer token-number-{int(request.query['offset'] != '0')}"
        return capped(request) if request.headers["Authorization"] == wanted else (401, {}, {})

    server.answer = answer
    oauth = {"tokenUrl": f"{server.url}/token", "clientId": "me", "clientSecret": {"env": "SECRET"}, "scope": "read"}
    ok(lite.feeds.run(folder.feed(source=server.source(auth={"oauth": oauth}, **OFFSET))))
    assert (len(names(lite)), len(tokens)) == (130, 2)


def test_the_webhook_hears_of_failures_only(lite, folder, server, monkeypatch):
    monkeypatch.setenv("HOOK", f"{server.url}/hook")
    feed = folder.feed(webhook={"env": "HOOK"})
    ok(folder.run(lite, feed, [table(1)]))
    folder.run(lite, feed, [table(None)], dry_run=True)
    report = lite.feeds.run(feed)
    [request] = server.requests
    sent = json.loads(request.body)
    assert (sent["feed"], sent["job"], sent["result"], sent["problems"][0]["line"]) == ("f", report.job, "failed", 1)
    server.answer = lambda request: (500, {}, {})
    assert lite.feeds.run(feed).result == "failed"
