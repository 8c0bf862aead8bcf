"""Each kind of key follows every link and submits every form as it stands, and meets no bare error and no flag."""

import re
from collections import deque
from urllib.parse import urldefrag, urlencode, urljoin, urlsplit

import pytest
from fastapi.routing import APIRoute

from importer.service.feeds import pages as feed_pages
from importer.service.service import Service
from importer.service.state.keys import SCOPES
from importer.service.testing import running_server
from importer.service.web import routes
from tests.feeds.support import Folder, table
from tests.service.helpers import until
from tests.service.web.visitor import Page, Visitor
from tests.support import BASE, FIXTURES, asset, column, external, ok, remove

EVERY_SCOPE = ("catalog:write", "model:write", "feeds:write")
KEYS = [  # those that can change least come first
    *((scope,) for scope in SCOPES if scope.endswith(":read")),
    ("catalog:read", "feeds:read"),
    *((scope,) for scope in reversed(EVERY_SCOPE)),
    EVERY_SCOPE,
]
ID = re.compile("[0-9a-f]{8}-[-0-9a-f]{27}")
COMMAND_LINE = re.compile(r"--[a-z]{3}|`importer ")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Of its own, since the crawler applies and undoes all that it finds."""
    with running_server() as site:
        fill(site, Folder(tmp_path_factory.mktemp("feeds")))
        yield site


def fill(site, folder):
    """With something in each state that a page can show."""
    catalog, many = site.catalog, [f"t{n}" for n in range(12)]
    ok(catalog.load_model({"statuses": [{"name": "Parked"}]}))
    ok(catalog.sync("nightly", FIXTURES / "warehouse.json"))
    ok(catalog.sync("nightly", FIXTURES / "warehouse-next-night.json"))
    ok(catalog.run([*BASE, asset("hub"), *(column(f"c{n}", "hub") for n in range(11)), external("e")]))
    ok(catalog.run([remove(external("e"))]))
    ok(catalog.sync("open", [asset("o")], batch=True))
    ok(catalog.sync("stewarded", [asset("amt"), asset("edited", displayName="Theirs")]))
    ok(catalog.run([asset("amt", tags=["mine"]), asset("edited", displayName="Mine")]))
    ok(catalog.sync("stewarded", [asset("amount"), asset("edited", displayName="Theirs")]))
    catalog.spoil("spoiled/?#")
    assert not catalog.undo("nothing").ok
    folder.records([table(n, name=f"fed {n}") for n in range(12)])
    catalog.feeds.add(folder.feed(name="stored", mode="mirror", cron="0 2 29 2 *"))
    ok(catalog.feeds.run("stored"))
    assert folder.run(catalog, "stored", []).result == "refused"
    ok(folder.run(catalog, folder.feed(name="filed", system="F"), [table(1, name="filed")]))
    folder.records([])
    with Visitor(site) as visitor:
        ok(catalog.sync("guarded", list(map(asset, many))))
        visitor.drop(BASE, mode="sync", sync="guarded")
        visitor.drop([asset("wrong", "Tabel")])
        visitor.drop([asset("unknown", "Qqqqq")])
        visitor.drop([asset("right")])


class Crawler:
    """Jobs lead to more jobs without end, so of jobs that are alike it visits one. Likewise of assets."""

    def __init__(self, visitor, service):
        self.visitor, self.requests, self._service, self._seen = visitor, set(), service, set()
        self._links, self._forms, self._likenesses = deque(), deque(), {}

    def crawl(self, start):
        self._read(start, "the start")
        while self._links or self._forms:  # links first, since forms change what there is to see
            method, address, fields, origin = (self._links or self._forms).popleft()
            self.requests.add((method.upper(), urlsplit(address).path))
            if method == "post":
                page = Page(self.visitor.http.post(address, data=fields))
            else:
                page = self.visitor.open(f"{address}?{urlencode(fields)}" if fields else address)
            self._read(page, f"{method} {address} from {origin}")
            if method == "post" and 'id="live"' in page.html:
                self._read(self._ended(page), page.address)

    def _ended(self, page):
        until(lambda: not self._service.jobs.unfinished())
        return self.visitor.open(page.address)

    def _read(self, page, how):
        if page.status == 200 and page.headers.get("content-disposition", "").startswith("attachment"):
            return
        assert page.headers["content-type"].startswith("text/html"), how
        is_form_with_a_message = page.status == 400 and 'role="alert"' in page.html and len(page.forms) > 1
        assert page.status == 200 or is_form_with_a_message, f"{how}: {page.text}"
        assert not COMMAND_LINE.search(page.text), f"{how}: {page.text}"
        for method, target, fields in [*(("get", href, {}) for href in page.hrefs), *page.forms]:
            address = urldefrag(urljoin(page.address, target)).url
            if address.startswith("/") and address != "/sign-out":
                key = method, ID.sub(self._likeness, _without_combinations(address)), str(fields)
                if key not in self._seen:
                    self._seen.add(key)
                    (self._forms if method == "post" else self._links).append((method, address, fields, page.address))

    def _likeness(self, match):
        if (id := match[0]) in self._likenesses:
            return self._likenesses[id]
        job = self._service.jobs.get(id)
        likeness = f"{job.task.verb} {job.task.dry_run} {job.task.options} {job.result}" if job else self._of_asset(id)
        if job is None or job.is_finished:
            self._likenesses[id] = likeness
        return likeness

    def _of_asset(self, id):
        """Those of one type and status are alike if their names differ only from a number or a dot on."""
        with self._service.catalog.snapshot() as snapshot:
            found = snapshot.resources.get(id)
        if found and found.is_asset:
            return f"{found.type.pk} {found.status.pk} {re.split('[.0-9]', found.name)[0]}"
        return id


def _without_combinations(address):
    """The Changes page combines every domain with every actor and view. One address stands for each last choice."""
    path, _, query = address.partition("?")
    last = query.rpartition("&")[2]
    return f"{path}?{last if last.startswith('by=') else last.partition('=')[0]}" if path == "/changes" else address


def all_routes():
    routers = [feed_pages.router, *(module.router for module in routes.MODULES)]
    return [route for router in routers for route in router.routes if isinstance(route, APIRoute)]


def test_no_link_or_form_leads_to_a_bare_error(site):
    service, requests = Service(site.db), set()
    for scopes in KEYS:
        with Visitor(site, *scopes) as visitor:
            crawler = Crawler(visitor, service)
            crawler.crawl(visitor.home)
            requests |= crawler.requests
            assert visitor.press(visitor.home, "Sign out").address == "/sign-in"
    service.disconnect()
    missed = {
        route.path
        for route in all_routes()
        if not any(method in route.methods and route.path_regex.match(path) for method, path in requests)
    }
    missed -= {"/tenant/pull", "/tenant/push"}  # this catalog tracks no tenant, so no page may offer them
    assert missed <= {"/sign-in", "/sign-out", "/jobs/{id}/cancel"}  # a job may end before its page is read
