"""Feeds under a real server and real workers."""

import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from importer import Catalog
from importer.service.feeds import pages, runs
from importer.service.feeds.scheduler import Scheduler, tick_id
from importer.service.jobs.runner import Runner
from importer.service.service import Service
from importer.service.state.database import StateDatabase
from importer.service.state.keys import SCOPES, Keys
from importer.service.testing import running_server
from tests.feeds.support import table
from tests.service.web.visitor import Visitor
from tests.support import names, ok, show, values

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def service():
    with running_server() as running:
        yield running


@pytest.fixture
def api(service):
    with service.client(base_url=f"{service.url}/api/v1") as client:
        yield client


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def ended(api, started):
    assert started.status_code == 202, started.text
    path = started.headers["Location"].removeprefix("/api/v1")
    return until(lambda: api.get(path).json()["report"])


def refused(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def add(service, folder, name, records=(), **settings):
    folder.records(records)
    service.catalog.feeds.add(folder.feed(name=name, system=name, **settings))


def test_mapping_and_running(service, api, folder):
    add(service, folder, "mapped", [table(1, a="one", **{"b/c": "two"})])
    assert api.get("/feeds/mapped/columns?offset=3&limit=1").json()["results"][0]["name"] == "a"
    assert api.patch("/feeds/mapped/columns/b%2Fc", json={"target": "Note"}).json()["target"] == "Note"
    columns = api.put("/feeds/mapped/mapping", json=[{"column": "a", "target": "Scope"}]).json()
    assert {column["name"]: column["target"] for column in columns if column["target"]} == {"a": "Scope"}
    assert api.get("/feeds/mapped/preview").json()["records"][0]["commands"][0]["attributes"].keys() == {"Scope"}
    assert ended(api, api.post("/feeds/mapped/runs", json={"dryRun": True}))["dryRun"]
    assert ended(api, api.post("/feeds/mapped/runs"))["summary"]["Asset"]["added"] == 1
    assert values(show(service.catalog, "t1"), "Scope") == ["one"]
    assert [run["actor"] for run in api.get("/feeds/mapped/runs").json()["results"]] == ["test"]
    assert api.patch("/feeds/mapped/columns/a", json={"target": None}).json()["target"] is None

    metrics = api.get(f"{service.url}/metrics").text
    assert 0 <= float(re.search(r'last_success_age_seconds\{feed="mapped"\} (.*)', metrics)[1]) < 90
    assert 'did you mean "mapped"' in refused(api.get("/feeds/maped"), 404)
    assert "feed file says" in refused(api.patch("/feeds/mapped/columns/a", json={"key": True}), 409)
    refused(api.put("/feeds/mapped/mapping", json={"a": 1}), 400)
    refused(api.get("/feeds/%00"), 400)
    refused(api.put("/feeds/mapped", json={"source": {}}), 404)
    refused(api.get("/feeds/mapped.yaml/preview"), 404)
    (folder.path / "records.jsonl").unlink()
    assert str(folder.path) not in refused(api.get("/feeds/mapped/preview"), 502) + api.get("/feeds").text


def test_defaults_collide_and_travel(api, lite):
    assert api.post("/target-columns", json={"name": "Tier", "kind": "numeric"}).status_code == 201
    refused(api.post("/target-columns", json={"name": "tier"}), 409)
    refused(api.post("/target-columns", json={"name": "x", "kind": "odd"}), 400)
    assert "Tier" in [one["name"] for one in api.get("/target-columns?name=tie").json()["results"]]
    default = {"sourceType": "csv", "column": "tier", "target": "Tier"}
    first = api.post("/defaults", json=default).json()
    refused(api.post("/defaults", json=default | {"target": "Note"}), 409)
    second = api.post("/defaults", json=default | {"column": "other", "target": "Note"}).json()
    refused(api.patch(f"/defaults/{second['id']}", json={"column": "tier"}), 409)
    assert api.get("/defaults?target=Tier").json()["results"] == [first]

    export = api.get("/export").json()
    ok(lite.feeds.load(export))
    assert [one["target"] for one in lite.feeds.defaults()] == ["Tier", "Note"]
    api.patch(f"/defaults/{first['id']}", json={"key": True}).raise_for_status()
    refused(api.post("/import", json=export), 409)
    api.delete(f"/defaults/{first['id']}").raise_for_status()
    assert api.post("/import", json=export).json()["model"]["defaults"]["added"] == 1


def test_a_read_key_gets_403_on_every_write(service, api):
    keys = {
        scope: service.create_key(scope.replace(":", "-"), scope)
        for scope in ("feeds:read", "feeds:write", "catalog:write")
    }
    paths = api.get(f"{service.url}/openapi.json").json()["paths"]
    of_feeds = (path for path in paths if re.match("/api/v1/(?!lineage)", path))
    routes = [(method, path[7:]) for path in of_feeds for method in paths[path]]
    assert len(routes) > 20
    for method, path in routes:

        def answer(scope, method=method, path=path):
            headers = {"Authorization": f"Bearer {keys.get(scope)}"}
            return api.request(method, re.sub(r"\{\w+\}", "0", path), headers=headers, auth=None)

        refused(answer(None), 401)
        refused(answer("catalog:write"), 403)
        assert (answer("feeds:read").status_code == 403) == (method != "get"), (method, path)
        changes_the_model = method == "post" and path in ("/import", "/target-columns")
        assert (answer("feeds:write").status_code == 403) == changes_the_model, (method, path)


def test_feeds_read_side_by_side_and_hold_no_lock_meanwhile(service, api, folder, server):
    for name in ("left", "right"):
        add(service, folder, name, source=server.source(timeout=90))
    released = threading.Event()
    server.requests.clear()
    server.answer = lambda request: released.wait(90) and []
    started = [api.post(f"/feeds/{name}/runs") for name in ("left", "right")]
    try:
        until(lambda: len(server.requests) == 2)
        refused(api.post("/feeds/left/runs"), 409)
        ok(service.catalog.run([]))
    finally:
        released.set()
    assert [ended(api, one)["result"] for one in started] == ["success", "success"]


def test_the_pages(service, folder):
    add(service, folder, "paged", [table(7, old=1)], cron="0 2 1 1 *")
    folder.records([table(7, name=SCRIPT, **{SCRIPT: 1}), table(None)])
    with service.client(base_url=service.url, auth=None, follow_redirects=True) as browser:
        assert browser.get("/feeds").url.path == "/sign-in"
        browser.post("/sign-in", data={"name": service.username, "secret": service.password})
        form = {"csrf": re.search(r'name="csrf" value="(.*?)"', browser.get("/feeds").text)[1]}
        assert browser.post("/feeds/paged/run").status_code == 403
        browser.post("/feeds/paged/run", data=form).raise_for_status()
        until(lambda: service.catalog.feeds.describe("paged")["failures"])
        browser.post("/feeds/paged/map", data=form | {"column": SCRIPT, "target": "Note"}).raise_for_status()
        browser.post("/feeds/paged/schedule", data=form | {"paused": "1"}).raise_for_status()
        listed, one, preview = (browser.get(f"/feeds{path}").text for path in ("", "/paged", "/paged/preview"))
    assert all(words in listed for words in ("1 failure", "1 new", "1 gone", "Paused"))
    assert all(words in one for words in ("is null or empty", "by mapping", "Resume"))
    assert all(words in preview for words in ("&lt;script&gt;", "table:7", "is null or empty"))
    assert SCRIPT not in listed + one + preview


def test_every_page_wants_a_session_its_scope_and_its_token(service):
    routes = [(*route.methods, re.sub(r"\{\w+\}", "0", route.path)) for route in pages.router.routes]
    assert len(routes) > 5
    for scope in SCOPES:
        with Visitor(service, scope) as visitor:
            for method, path in routes:
                page = visitor.open(path) if method == "GET" else visitor.post(path)
                is_allowed = scope == "feeds:write" or (scope, method) == ("feeds:read", "GET")
                assert (page.status == 403 and "lacks the scope" in page.text) != is_allowed, (scope, path)
                assert method == "GET" or visitor.post(path, csrf="").status == 403
    with Visitor(service) as revoked, service.client(base_url=service.url, auth=None) as stranger:
        Keys(StateDatabase(service.db)).revoke(revoked.name)
        for http, (method, path) in product([revoked.http, stranger], routes):
            assert http.request(method, path, data={"csrf": revoked.csrf}, follow_redirects=True).url.path == "/sign-in"


def test_a_key_with_only_feeds_scopes_can_see_its_dry_run(service, folder):
    add(service, folder, "tried", [table(11), table(12)])
    with Visitor(service, "feeds:write") as visitor:
        address = visitor.press(visitor.open("/feeds/tried"), "Dry run").address
        page = until(lambda: "Nothing was changed" in (page := visitor.open(address)).text and page)
        assert "Asset 2 0 0" in page.text
        assert not [link for link in page.links.values() if link.startswith("/jobs")]
        assert visitor.open(address.replace("tried", "other")).status == 404


def settled(visitor, page):
    return until(lambda: 'id="live"' not in (fresh := visitor.open(page.address)).html and fresh)


def test_the_pages_name_the_columns_that_a_database_gained_and_lost(service, tmp_path):
    feeds, feed = service.catalog.feeds, tmp_path / "shop.yaml"
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE people (id integer, fax text)")
        feed.write_text(feeds.init(f"sqlite:///{tmp_path / 'shop.db'}", name="shop"))
        feeds.add(feed)
        ok(feeds.run("shop"))
        database.executescript("ALTER TABLE people DROP fax; ALTER TABLE people ADD mail text")
    ok(feeds.run("shop"))
    ok(feeds.run("shop"))
    with Visitor(service, "feeds:read", "catalog:read") as steward, Visitor(service, "feeds:read") as operator:
        for address in ("/feeds", "/feeds/shop"):
            assert "Added main.people.mail Removed main.people.fax" in steward.open(address).text
            assert "Added 1 resource Removed 1 resource" in operator.open(address).text
        assert "Source columns" not in steward.open("/feeds/shop").text


def test_failures_are_dated_from_the_first_and_every_run_is_listed(service, folder):
    feeds = service.catalog.feeds
    add(service, folder, "failing", [table(21)])
    jobs = [ok(feeds.run("failing")).job]
    assert feeds.describe("failing")["failingSince"] is None
    jobs += [folder.run(service.catalog, "failing", [table(None)]).job for _ in range(11)]
    first_failure = feeds.runs("failing")[-2]["finished"]
    with Visitor(service, "feeds:read") as visitor:
        since = re.search(r'11 failures since <time datetime="(.*?)"', visitor.open("/feeds").html)[1]
        assert datetime.fromisoformat(since) == datetime.fromisoformat(first_failure)
        links = [href for page in visitor.walk(visitor.open("/feeds/failing")) for href in page.hrefs]
        assert [href for href in links if "/runs/" in href] == [f"/feeds/failing/runs/{job}" for job in jobs[::-1]]
        assert "is null or empty" in visitor.open(f"/feeds/failing/runs/{jobs[1][:8]}").text


def test_a_refused_run_is_forced_after_a_preview(service, folder):
    add(service, folder, "emptied", [table(n) for n in range(30, 45)], mode="mirror")
    ok(service.catalog.feeds.run("emptied"))
    refused = folder.run(service.catalog, "emptied", [table(30)])
    with Visitor(service, "feeds:write", "catalog:read") as visitor:
        assert "Preview with force" in visitor.open(f"/jobs/{refused.job}").buttons
        preview = settled(visitor, visitor.press(visitor.open("/feeds/emptied"), "Preview with force"))
        assert ("Asset 0 0 14" in preview.text, "t44" in names(service.catalog)) == (True, True)
        done = settled(visitor, visitor.press(preview, "Run with force"))
        assert ("Asset 0 0 14" in done.text, "t44" in names(service.catalog)) == (True, False)
        assert not [
            label for page in (done, visitor.open(preview.address)) for label in page.buttons if "force" in label
        ]


def test_a_dry_run_is_applied_only_while_the_source_gives_its_changes(service, folder):
    add(service, folder, "approved", [table(70)])
    with Visitor(service, "feeds:write", "catalog:read") as visitor:
        preview = settled(visitor, visitor.press(visitor.open("/feeds/approved"), "Dry run"))
        folder.records([table(70), table(71)])
        warned = settled(visitor, visitor.press(preview, "Apply"))
        assert ("has changed since the preview" in warned.text, "t70" in names(service.catalog)) == (True, False)
        for page in (warned, visitor.open(preview.address), visitor.open("/feeds/approved")):
            assert not {"Apply", "Preview with force"} & page.buttons.keys()
            assert "checksum" not in page.text
        again = settled(visitor, visitor.press(warned, "Preview again"))
        done = settled(visitor, visitor.press(visitor.follow(again, "Every change and problem"), "Apply"))
        assert {"t70", "t71"} <= set(names(service.catalog))
        assert visitor.press(again, "Apply").address == done.address
        ok(service.catalog.undo(done.address.rpartition("/")[2]))
        assert all("Undone" in visitor.open(address).text for address in ("/feeds", "/feeds/approved", done.address))


def test_a_dry_run_outlasts_a_source_that_is_down(service, folder):
    add(service, folder, "flaky", [table(80)])
    with Visitor(service, "feeds:write") as visitor:
        preview = settled(visitor, visitor.press(visitor.open("/feeds/flaky"), "Dry run"))
        (folder.path / "records.jsonl").unlink()
        failed = settled(visitor, visitor.press(preview, "Apply"))
        assert ("records.jsonl" in failed.text, "has changed" in failed.text) == (True, False)
        folder.records([table(80)])
        settled(visitor, visitor.press(visitor.open(preview.address), "Apply"))
        assert "t80" in names(service.catalog)


def test_a_run_that_misses_its_plan_is_no_failure(catalog, folder, server):
    feed = folder.feed(webhook=server.url)
    ok(folder.run(catalog, feed, []))
    plan = folder.run(catalog, feed, [table(1)], dry_run=True).plan
    assert folder.run(catalog, feed, [table(2)], expect=plan).result == "refused"
    assert (catalog.feeds.describe("f")["failures"], server.requests) == (0, [])
    assert folder.run(catalog, feed, [table(None)], expect=plan).result == "failed"
    described = catalog.feeds.describe("f")
    assert (described["failures"], described["failingSince"]) == (1, described["lastRun"]["finished"])
    assert len(server.requests) == 1


def test_run_now_during_a_run_shows_that_run(service, folder, server):
    add(service, folder, "slow", source=server.source(timeout=90))
    released = threading.Event()
    server.answer = lambda request: released.wait(90) and [table(50)]
    with Visitor(service, "feeds:write") as visitor:
        try:
            second = visitor.press(visitor.press(visitor.open("/feeds/slow"), "Run now"), "Run now")
        finally:
            released.set()
        assert (second.status, "no second one was started" in second.text) == (200, True)
        settled(visitor, second)
    assert len(service.catalog.feeds.runs("slow")) == 1


def test_a_mistyped_attribute_type_comes_back_in_its_form(service, folder):
    add(service, folder, "typed", [table(60, remark="r")])
    with Visitor(service, "feeds:write") as visitor:
        page = visitor.press(visitor.open("/feeds/typed"), "Map column", column="remark", target="Notte")
        assert (page.status, 'did you mean "Note"' in page.text) == (400, True)
        assert page.buttons["Map column"][1]["target"] == "Notte"
        assert "remark text Note by mapping" in visitor.press(page, "Map column", target="Note").text


def test_ticks_never_overlap_and_one_is_caught_up(url, folder):
    service = Service(url)
    folder.records([table(1)])
    service.catalog.feeds.add(folder.feed(cron="0 * * * *"))
    start = datetime.now(UTC)

    def waiting_after(hours):
        for _ in range(2):  # as after a restart, or a change of leader
            Scheduler(service).start_due(start + timedelta(hours=hours))
        return service.jobs.unfinished()

    def finish(job):
        Runner(service, job.id).run()
        service.jobs.dbos.delete_workflows([job.id])

    [first] = waiting_after(1)
    assert waiting_after(9) == [first]
    assert runs.submit(service, "someone", "f") is None
    finish(first)
    [second] = waiting_after(9)
    finish(second)
    assert waiting_after(9) == []
    service.catalog.feeds.pause("f")
    assert waiting_after(20) == []
    assert [run["result"] for run in service.catalog.feeds.runs("f")] == ["success", "success"]
    service.database.engine.dispose()


def test_with_two_workers_a_feed_runs_once_per_tick(url, folder, server):
    period, reads = 3, []
    server.answer = lambda request: reads.append(time.time()) or [table(1)]
    Catalog(url).feeds.add(folder.feed(source=server.source(), cron=f"*/{period} * * * * *"), sampled=False)
    command = [sys.executable, "-m", "importer", "worker"]
    workers = [subprocess.Popen(command, env=os.environ | {"IMPORTER_DB": url}) for _ in range(2)]
    try:
        until(lambda: len(Catalog(url).feeds.runs("f")) >= 2)
        Catalog(url).feeds.pause("f")
        service = Service(url)
        until(lambda: not service.jobs.unfinished() and len(service.jobs.latest().items) == len(reads))
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()
    ticks = {
        tick_id("f", datetime.fromtimestamp(second, UTC))
        for second in range(int(reads[0]) - 60, int(reads[-1]) + 1)
        if second % period == 0
    }
    done = Catalog(url).feeds.runs("f")
    assert {run["job"] for run in done} <= ticks
    assert [run["result"] for run in done] == ["success"] * len(reads)
    service.database.engine.dispose()
