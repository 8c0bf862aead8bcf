import re

import httpx
import pytest
from fastapi.routing import APIRoute

from importer.service.state.database import StateDatabase
from importer.service.state.keys import Keys
from importer.service.web import routes
from tests.feeds.support import Folder, table, target
from tests.service.helpers import ABSENT
from tests.service.web.visitor import Page, Reader, Visitor
from tests.support import ok

OPEN = {"/sign-in", "/static/{name}"}
FOR_ANY_KEY = {"/", "/sign-out"}
LEAD_TO_WRITES = {"/import", f"/jobs/{ABSENT}/cancel", "/syncs/end", f"/catalog/{ABSENT}/merge"}


def all_routes():
    """(method, path with an id that nothing has)"""
    routers = [routes.router, *(module.router for module in routes.MODULES)]
    found = {(*route.methods, route.path) for one in routers for route in one.routes if isinstance(route, APIRoute)}
    assert len(found) > 20
    return sorted((method, re.sub(r"\{\w+\}", ABSENT, path)) for method, path in found if path not in OPEN)


@pytest.fixture
def stranger(site):
    with httpx.Client(base_url=site.url, follow_redirects=True, trust_env=False) as http:
        yield Reader(http)


def test_every_page_sends_those_without_a_session_to_sign_in(site, stranger, visitor):
    def are_all_turned_away(http, **options):
        return {http.request(method, path, **options).url.path for method, path in all_routes()} == {"/sign-in"}

    assert are_all_turned_away(stranger.http)
    assert are_all_turned_away(visitor.http, headers={"Sec-Fetch-Site": "cross-site"}, data={"csrf": visitor.csrf})
    assert visitor.open("/jobs").address == "/jobs"
    Keys(StateDatabase(site.db)).revoke(visitor.name)
    assert are_all_turned_away(visitor.http, data={"csrf": visitor.csrf})


@pytest.mark.parametrize("scope", ["catalog:read", "model:write", "feeds:write"])
def test_every_page_wants_its_scope(site, scope):
    with Visitor(site, scope) as visitor:
        for method, path in all_routes():
            if path not in FOR_ANY_KEY:
                page = visitor.open(path) if method == "GET" else visitor.post(path)
                is_allowed = scope == "catalog:read" and method == "GET" and path not in {*LEAD_TO_WRITES, "/tenant"}
                assert (page.status == 403 and "lacks the scope" in page.text) != is_allowed, (method, path)


def test_every_form_wants_the_token_of_its_own_session(site):
    with Visitor(site, "catalog:write", "tenant:write") as visitor, Visitor(site) as other:
        for path in (path for method, path in all_routes() if method == "POST"):
            for token in ("", other.csrf):
                page = visitor.post(path, csrf=token)
                assert (page.status, "out of date" in page.text) == (403, True), path


def test_a_reader_is_offered_nothing_that_writes(site, visitor):
    preview = visitor.drop(visitor.commands("a"), mode="sync", sync=visitor.name)
    with Visitor(site, "catalog:read") as reader:
        pages = [reader.open(preview.address)]
        pages += [reader.open(address) for address in (visitor.press(preview, "Apply").address, "/syncs", "/jobs")]
    assert {button for page in pages for button in page.buttons} == {"Sign out"}
    assert not [link for page in pages for link in page.links.values() if link.startswith("/import")]


def test_undoing_a_change_of_the_model_needs_that_scope(site, visitor):
    job = site.catalog.load_model({"statuses": [{"name": visitor.name}]}).job
    assert "Undo…" not in visitor.open(f"/jobs/{job}").buttons
    assert "lacks the scope model:write" in visitor.post(f"/jobs/{job}/undo").text
    with Visitor(site, "catalog:write", "model:write") as modeller:
        preview = modeller.press(modeller.open(f"/jobs/{job}"), "Undo…")
        assert visitor.post(f"{preview.address}/apply").status == 403
        modeller.press(preview, "Apply the undo")
    assert visitor.name not in str(site.catalog.dump_model())


def test_undoing_a_feeds_run_needs_that_scope(site, visitor, tmp_path):
    folder, home = Folder(tmp_path), {"name": "D", "community": {"name": visitor.name}}
    site.catalog.run(visitor.base)
    feed = folder.feed(target(set={"domain": home}), name=visitor.name, system=visitor.name)
    job = ok(folder.run(site.catalog, feed, [table(1)])).job
    assert "Undo…" not in visitor.open(f"/jobs/{job}").buttons
    assert "lacks the scope feeds:write" in visitor.post(f"/jobs/{job}/undo").text
    with Visitor(site, "catalog:write", "feeds:write") as feeder:
        preview = feeder.press(feeder.open(f"/jobs/{job}"), "Undo…")
        assert (visitor.post(f"{preview.address}/apply").status, visitor.assets()) == (403, ["t1"])
        feeder.press(preview, "Apply the undo")
    assert visitor.assets() == []


def test_bringing_a_removed_feed_back_needs_that_scope_too(site, visitor, tmp_path):
    site.catalog.feeds.add(Folder(tmp_path).feed(name=visitor.name), sampled=False)
    job = ok(site.catalog.feeds.remove(visitor.name)).job
    assert "lacks the scope feeds:write" in visitor.post(f"/jobs/{job}/undo").text


def test_signing_in_leads_to_the_page_that_was_wanted_and_signing_out_ends_it(site, stranger):
    wanted = stranger.open("/catalog?q=a+b").buttons["Sign in"][1]
    refused = stranger.sign_in(site.username, "wrong", next=wanted["next"])
    assert (refused.status, "No active key" in refused.text) == (403, True)
    page = stranger.sign_in(site.username, f" {site.password}\n", next=refused.buttons["Sign in"][1]["next"])
    assert page.address == "/catalog?q=a+b"
    cookies = dict(stranger.http.cookies)
    stranger.http.post("/sign-out", data=page.buttons["Sign out"][1])
    stranger.http.cookies = cookies
    assert stranger.open("/jobs").address == "/sign-in?next=%2Fjobs"


def test_signing_in_after_a_session_has_expired_leads_back_to_the_form(visitor):
    preview = visitor.drop(visitor.commands("a"))
    for page, button in [(visitor.follow(preview, "Change file or options"), "Preview"), (preview, "Apply")]:
        visitor.expire_session()
        turned_away = visitor.press(page, button)
        assert visitor.press(turned_away, "Sign in", name=visitor.name, secret=visitor.secret).address == page.address
    stale = visitor.press(preview, "Apply")  # as in another tab, with the old session's token
    assert (stale.status, visitor.assets()) == (403, [])
    signed_out = visitor.press(visitor.follow(stale, "Back to the page"), "Sign out")
    visitor.press(visitor.press(signed_out, "Sign in", name=visitor.name, secret=visitor.secret), "Apply")
    assert visitor.assets() == ["a"]


def test_a_script_that_mistypes_an_address_still_gets_json(visitor):
    http = visitor.http
    answers = [
        http.get("/rest/2.0/asets", headers={"Accept": "text/html"}),
        http.get("/assets", headers={"Accept": "application/json"}),
        http.post("/import/json-job"),
    ]
    assert [answer.json()["statusCode"] for answer in answers] == [404] * 3
    assert "Jobs" in visitor.open("/catalgo").links


@pytest.mark.parametrize("next", ["//a.invalid", "/\\a.invalid", "https://a.invalid", "/\t/a.invalid", "/a\r\nB: c"])
def test_signing_in_never_leads_to_another_site(site, stranger, next):
    fields = {"name": site.username, "secret": site.password, "next": next}
    assert stranger.http.post("/sign-in", data=fields, follow_redirects=False).headers["location"] == "/"


def test_another_site_cannot_sign_anyone_in(site, stranger):
    fields = {"name": site.username, "secret": site.password}
    assert stranger.http.post("/sign-in", data=fields, headers={"Origin": "https://a.invalid"}).status_code == 403
    assert not stranger.http.cookies


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/jobs?page=0", 400),
        (f"/jobs?page={10**30}", 400),
        ("/jobs?page=999999999", 200),
        ("/jobs?sync=%00", 400),
        ("/jobs/%00", 404),
        ("/catalog?q=%00", 400),
        ("/catalog?q=%5B*%25", 200),
        ("/catalog?type=Tabel", 404),
        ("/catalog/nothing", 404),
        ("/catalog/nothing/history", 404),
        ("/import?again=nothing", 404),
        ("/static/nothing.css", 404),
        ("/catalgo", 404),
        ("/jobs/a/b/c", 404),
        ("/syncs/forget", 404),
    ],
)
def test_an_odd_address_gets_a_page_under_the_policy(visitor, address, status):
    page = Page(visitor.http.get(address))
    assert (page.status, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in page.headers["content-security-policy"]
