"""Pull and push in the service's pages, and the scope that they need."""

import httpx
import pytest

from importer.service.app import create_app
from importer.service.service import Service
from importer.service.testing import running_server
from tests.feeds.support import Folder, table
from tests.service.web.conftest import browser  # noqa: F401  (a fixture)
from tests.service.web.test_browser import SCRIPT, expect, is_sound, press
from tests.service.web.test_crawl import COMMAND_LINE
from tests.service.web.visitor import Operator, in_a_thread
from tests.support import BASE, asset, ok, remove
from tests.tenant.support import text, waiting
from tests.tenant.test_feeds import failing, names

EARLIER_SCOPES = ("catalog:write", "model:write", "feeds:write")


@pytest.fixture
def site(tenant, tmp_path):
    """A service whose catalog has pulled the assets a and b."""
    service = Service(str(tmp_path / "copy.db"))
    tenant.cloned(service.catalog, [*BASE, asset("a", **text("old")), asset("b")])
    with in_a_thread(create_app(service)) as address:
        yield service, address
    service.disconnect()


@pytest.fixture
def catalog(site):
    return site[0].catalog


@pytest.fixture
def pusher(site, tenant):
    """No page that it sees may show the tenant's secret, or speak of the command line."""

    def check(response):
        response.read()
        assert tenant.server.password not in response.text
        assert not COMMAND_LINE.search(response.text)

    with Operator(*site, *EARLIER_SCOPES, "tenant:write") as operator:
        operator.http.event_hooks["response"].append(check)
        yield operator


def preview(visitor, button="Push…"):
    return visitor.press(visitor.open("/tenant"), button)


def test_what_waits_is_previewed_and_pushed_and_deletions_only_by_their_own_choice(tenant, catalog, pusher):
    assert "Nothing waits" in pusher.follow(pusher.home, "Tenant").text
    ok(catalog.run([asset("a", **text("new")), remove(asset("b"))]))
    page = pusher.open("/tenant")
    assert (page.changes, tenant.url in page.text) == ([("updated", "a"), ("removed", "b")], True)
    assert tenant.proxy.requests == []

    shown = preview(pusher)
    assert (shown.changes, tenant.proxy.writes) == ([("updated", "a")], [])
    assert "is deleted here, and stays on the tenant" in shown.text
    pushed = pusher.press(shown, "Push")
    assert ("1 change sent to the tenant" in pushed.text, "Undo…" in pushed.buttons) == (True, False)
    assert pushed.changes == pusher.follow(pushed, "Updated 1").changes == [("updated", "a")]
    assert pusher.press(shown, "Push").address == pushed.address  # a second click sends nothing
    assert names(tenant.catalog) == ["a", "b"]

    deleting = pusher.press(pushed, "Preview with deletions")
    assert ("cannot be undone" in deleting.text, "Push" in deleting.buttons) == (True, False)
    pusher.press(deleting, "Push and delete")
    assert tenant.agrees_with(catalog)
    assert {"Pull from the tenant", "Push to the tenant"} <= pusher.open("/jobs").links.keys()


def test_a_push_is_held_to_its_preview(tenant, catalog, pusher):
    ok(catalog.run([asset("c")]))
    shown = preview(pusher)
    ok(catalog.run([asset("unseen")]))
    refused = pusher.press(shown, "Push")
    assert ("Not pushed: its preview no longer holds" in refused.text, tenant.proxy.writes) == (True, [])
    assert "Push" not in pusher.open(shown.address).buttons
    assert pusher.press(refused, "Preview again").changes == [("added", "c"), ("added", "unseen")]


@pytest.mark.parametrize(("choice", "value"), [("Take the tenant’s…", "theirs"), ("Keep this catalog’s…", "ours")])
def test_a_conflict_is_explained_and_has_a_way_on(tenant, catalog, pusher, choice, value):
    ok(catalog.run([asset("a", **text("ours"))]))
    shown = preview(pusher)
    tenant.run(asset("a", **text("theirs")))
    refused = pusher.press(shown, "Push")
    assert '"ours" here and "theirs" on the tenant' in refused.text
    pulled = pusher.press(pusher.press(pusher.press(refused, "Pull…"), choice), "Apply")
    assert ("Undo…" in pulled.buttons) == (value == "theirs")
    pusher.press(preview(pusher), "Push")
    assert tenant.catalog.show(community="C", domain="D", asset="a")["attributes"] == text(value)["attributes"]
    assert tenant.agrees_with(catalog)


def test_a_push_that_stops_says_so_and_the_next_finishes_it(tenant, catalog, pusher):
    ok(catalog.run([asset("a", **text("new"), tags=["x"])]))
    tenant.proxy.interfere = lambda request: httpx.Response(503) if request.what.startswith("POST /assets") else None
    stopped = pusher.press(preview(pusher), "Push")
    assert "The push did not finish" in stopped.text
    assert "A push has not finished" in pusher.open("/tenant").text
    tenant.proxy.interfere = lambda request: None
    pusher.press(pusher.press(stopped, "Push…"), "Push")
    assert tenant.agrees_with(catalog)


def test_a_push_that_has_begun_cannot_be_canceled(site, tenant, catalog, pusher):
    ok(catalog.run([asset("c")]))
    address, seen = pusher.start(preview(pusher), "Push").address, []

    def cancel(request):
        if request.what == "POST /import/json-job":
            seen.extend([pusher.open(address), pusher.post(f"{address}/cancel")])

    tenant.proxy.interfere = cancel
    assert "1 change sent" in pusher.settled(pusher.open(address)).text
    assert [("Sending the changes" in page.text, "Cancel…" in page.links) for page in seen] == [(True, False)] * 2


def test_a_worker_without_credentials_says_which_it_needs(catalog, pusher, monkeypatch):
    monkeypatch.delenv("COLLIBRA_USER")
    monkeypatch.delenv("COLLIBRA_PASSWORD")
    assert "Nothing was changed: to sign in to the tenant, set COLLIBRA_USER" in preview(pusher).text


def test_no_earlier_scope_reaches_the_tenant(site, tenant, catalog, pusher):
    [pull] = catalog.jobs(1)
    ok(catalog.run([asset("c")]))
    shown = preview(pusher)
    tenant.proxy.requests.clear()
    for scopes in (EARLIER_SCOPES, ("tenant:write",), ("tenant:read", "catalog:write")):
        with Operator(*site, *scopes) as other:
            forms = ["/tenant/push", "/tenant/pull", f"{shown.address}/apply", f"{shown.address}/again"]
            assert {other.post(path).status for path in [*forms, f"/jobs/{pull['job']}/undo"]} == {403}
            pages = [other.open(path) for path in ("/tenant", shown.address, f"/jobs/{pull['job']}")]
            assert {button for page in pages for button in page.buttons} == {"Sign out"}
            assert (pages[0].status == 403) == (scopes == EARLIER_SCOPES)
            assert bool(pages[0].changes) == ("tenant:read" in scopes)
    assert tenant.proxy.requests == []


def test_running_or_steering_a_feed_that_pushes_needs_the_scope(site, tenant, catalog, pusher, tmp_path):
    folder = Folder(tmp_path)
    folder.records([table(1, note="n")])
    catalog.feeds.add(folder.feed(push=True, cron="0 2 29 2 *"))
    default = {"sourceType": "jsonl", "column": "note", "target": "Note"}
    with Operator(*site, *EARLIER_SCOPES) as other:

        def call(method, path, body=None):
            headers = {"Authorization": f"Bearer {other.secret}"}
            return other.http.request(method, f"/api/v1{path}", json=body, headers=headers).status_code

        assert call("POST", "/feeds/f/pause") == 200
        refused = [
            call("POST", "/feeds/f/runs"),
            call("POST", "/feeds/f/resume"),
            call("PATCH", "/feeds/f/columns/note", {"target": "Note"}),
            call("PUT", "/feeds/f/mapping", []),
            call("POST", "/defaults", default),
            call("POST", "/import", {}),
        ]
        dry_run = other.press(other.open("/feeds/f"), "Dry run")
        forms = ["/feeds/f/run", "/feeds/f/schedule", "/feeds/f/map", f"{dry_run.address}/apply"]
        assert {*refused, *(other.post(path).status for path in forms)} == {403}
        assert (
            set(other.open("/feeds/f").buttons) == set(other.open(dry_run.address).buttons) == {"Sign out", "Dry run"}
        )
        assert tenant.proxy.requests == []

        tenant.proxy.interfere = failing("POST /import/json-job")
        pusher.press(pusher.open("/feeds/f"), "Run and push")
        for path in ("/feeds", "/feeds/f", "/jobs"):
            assert "Not pushed" in pusher.open(path).text
        assert other.post(f"/jobs/{catalog.feeds.remove('f').job}/undo").status == 403


def test_a_push_in_a_browser_on_a_phone_by_a_real_worker(tenant, lite, browser, tmp_path):  # noqa: F811
    tenant.cloned(lite, [*BASE, asset("gone")])
    ok(lite.run([asset(SCRIPT + "w" * 80), remove(asset("gone"))]))
    with (
        running_server(lite.database.dialect.label) as site,
        browser.new_context(base_url=site.url, viewport={"width": 340, "height": 700}) as context,
    ):
        page = context.new_page()
        page.goto("/tenant")
        page.get_by_label("Key name").fill(site.username)
        page.locator("[name=secret]").fill(site.password)
        for button, outcome in [
            ("Sign in", "2 changes wait to be pushed"),
            ("Push…", "This would make 1 change on the tenant"),
            ("Preview with deletions", "This would make 2 changes on the tenant"),
            ("Push and delete", "2 changes sent to the tenant"),
        ]:
            press(page, button)
            expect(page.get_by_role("heading", name=outcome)).to_be_visible()
            assert is_sound(page)
        assert tenant.server.password not in site.log.read_text()
    assert (names(tenant.catalog), waiting(lite)) == ([SCRIPT + "w" * 80], {})
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.db*"))
    assert (b"expect" in stored, tenant.server.password.encode() in stored) == (True, False)  # the tasks are there
