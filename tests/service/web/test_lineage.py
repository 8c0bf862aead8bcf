"""The lineage graph, its downloads, and what a preview's page says lies downstream."""

import re

import pytest
from playwright.sync_api import expect

from importer.service.app import create_app
from importer.service.service import Service
from importer.service.web import graph, lineage
from tests.lineage.support import SHOP, uses
from tests.service.web.visitor import Operator, in_a_thread
from tests.support import BASE, asset, ok, remove

SCRIPT = "<script>alert(1)</script>\"'><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    service = Service(str(tmp_path_factory.mktemp("lineage") / "catalog.db"))
    loop = [uses("a", "c"), uses("b", "a"), uses("c", "b", "c"), uses(SCRIPT, "a", "b")]
    wide = [uses("hub"), *(uses(f"n{n}", f"n{n // 10}" if n > 9 else "hub") for n in range(1, 500))]
    ok(service.catalog.run([*BASE, *SHOP, uses("audit", "raw"), uses("alone"), *loop, *wide]))
    with in_a_thread(create_app(service)) as address, Operator(service, address) as visitor:
        yield visitor
    service.disconnect()


def path_of(visitor, name):
    return f"/catalog/{visitor.server.catalog.show(name)['id']}"


def drawn(page):
    return re.findall(r'<a class="asset" [^>]* title="(.*?) \(', page.html)


def test_an_assets_page_draws_its_nearest_lineage(visitor):
    page = visitor.open(path_of(visitor, "orders"))
    assert drawn(page) == drawn(visitor.follow(page, "Explore and download")) == ["raw", "orders", "revenue"]
    page = visitor.open(path_of(visitor, "hub"))
    assert (len(drawn(page)), page.links["+1"]) == (9, f"{path_of(visitor, 'hub')}/lineage")
    assert len(drawn(visitor.follow(page, "These are the nearest. See it all"))) == 500
    page = visitor.open(path_of(visitor, "alone"))
    assert drawn(page) == []
    assert "Nothing is known to lie upstream or downstream" in visitor.follow(page, "Lineage").text


def test_a_columns_pages_name_what_may_filter_on_it(visitor):
    path = path_of(visitor, "raw.note")
    for page in (visitor.open(path), visitor.open(f"{path}/lineage"), visitor.drop([remove(asset("raw.note"))])):
        assert "May filter or join on it: orders Table" in page.text


def test_it_narrows_down_to_paths(visitor):
    path = f"{path_of(visitor, 'raw')}/lineage"
    assert drawn(visitor.open(f"{path}?q=ORDÉR&direction=&depth=")) == ["raw", "orders", "revenue"]
    assert drawn(visitor.follow(visitor.open(path), "Report 1")) == ["raw", "orders", "revenue"]
    assert drawn(visitor.open(f"{path}?depth=1")) == ["raw", "audit", "orders"]
    assert "No asset in this lineage matches" in visitor.open(f"{path}?q=zzz").text
    assert [visitor.open(f"{path}?{wrong}").status for wrong in ("depth=0", "direction=up", "format=x")] == [400] * 3
    assert visitor.open(f"/catalog/{visitor.server.catalog.show(domain='D')['id']}/lineage").status == 404


def test_a_page_says_what_it_leaves_out_and_a_download_has_it_all(visitor, monkeypatch):
    monkeypatch.setattr(lineage, "MOST_WALKED", 100)
    monkeypatch.setattr(lineage, "MOST_DRAWN", 20)
    monkeypatch.setattr(graph, "MOST_WIRES", 15)
    page = visitor.open(f"{path_of(visitor, 'hub')}/lineage")
    assert len(drawn(page)) == 21
    for words in ("only at the nearest 100 assets", "the nearest 20 of 100 assets", "5 more arrows not drawn"):
        assert words in page.text
    files = {label: visitor.http.get(page.links[label]) for label in ("CSV", "JSON", "Mermaid")}
    assert files["JSON"].json() == visitor.server.catalog.lineage("hub").to_dict()
    assert (len(files["CSV"].text.splitlines()), files["Mermaid"].text.count("-->")) == (500, 499)
    assert all(file.headers["content-disposition"].startswith("attachment") for file in files.values())


def test_only_a_wire_that_closes_a_cycle_runs_backwards(visitor):
    found = graph.drawn(visitor.server.catalog.lineage("a", direction="downstream"))
    names = {box.key: box.asset.name for column in found.columns for box in column if box}
    assert {(names[one.source], names[one.target]) for one in found.wires if one.is_back} == {("c", "a"), ("c", "c")}
    assert (len(found.columns), len(found.wires)) == (3, 6)


def test_a_previews_page_links_to_what_lies_downstream(visitor):
    page = visitor.drop([remove(asset("raw"))])
    assert "Downstream of what is removed raw Table affects 3 assets" in page.text
    assert page.links["revenue"] == path_of(visitor, "revenue")
    assert drawn(visitor.follow(page, "See the graph")) == ["raw", "audit", "orders", "revenue"]


def test_in_a_browser_wires_meet_their_boxes_and_keys_follow_them(visitor, browser):
    with browser.new_context(base_url=visitor.server.url, viewport={"width": 390, "height": 800}) as context:
        context.request.post("/sign-in", form={"name": visitor.name, "secret": visitor.secret})
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(visitor.server.url) or faults.append(request.url))
        for name in ("a", "hub"):
            page.goto(f"{path_of(visitor, name)}/lineage")
            assert page.evaluate(_WIDEST_GAP) < 1.5
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            expect(page.get_by_text(SCRIPT).first if name == "a" else page.locator(".start")).to_be_visible()

        page.get_by_role("link", name="Table 500").focus()
        for key in ("Tab", "ArrowRight", "ArrowDown", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator(":focus .label")).to_have_text("n20")
        expect(page.locator(".box.lit")).to_have_count(13)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".box")).to_have_count(13)
        assert faults == []


_WIDEST_GAP = """() => Math.max(...[...document.querySelectorAll(".graph path")].flatMap((wire) =>
  [["source", 0, "right"], ["target", wire.getTotalLength(), "left"]].map(([end, length, side]) => {
    const point = wire.getPointAtLength(length).matrixTransform(wire.getScreenCTM());
    const box = document.querySelector(`[data-node=${wire.dataset[end]}]`).getBoundingClientRect();
    return Math.hypot(point.x - box[side], point.y - (box.top + box.bottom) / 2);
  })))"""
