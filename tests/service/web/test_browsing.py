"""The pages that only read, on both databases."""

import re
import threading

import httpx
import pytest
import uvicorn

from importer.service.app import create_app
from importer.service.server import listen
from importer.service.service import Service
from importer.store import browsing
from importer.store.lookups import Window
from importer.store.rows import ModelEntry
from tests.service.web.visitor import Reader
from tests.support import BASE, FIXTURES, asset, column, community, external, ok, remove, show


@pytest.fixture
def reader(url):
    """Of a server in a thread: with no worker, it starts in a moment."""
    service, (listener, address) = Service(url), listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(create_app(service), log_config=None))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    with httpx.Client(base_url=address, follow_redirects=True, timeout=60, trust_env=False) as http:
        reader = Reader(http)
        reader.sign_in("reader", service.keys.create("reader", ["catalog:read"]))
        yield reader
    server.should_exit = True
    thread.join()
    service.database.engine.dispose()


def listed(page):
    return re.findall(r'<th scope="row">\s*(?:<a [^>]*>)?([^<]*)', page.html)


def test_browsing_searching_and_history(catalog, reader):
    first = ok(catalog.sync("nightly", FIXTURES / "warehouse.json"))
    ok(catalog.sync("nightly", FIXTURES / "warehouse-next-night.json"))
    page = reader.open("/")
    for link in ("Data Platform", "Warehouse", "sales.orders"):
        page = reader.follow(page, link)
    assert "Row Count 913002" in page.text
    assert "Mappings DWH sales.orders" in page.text
    assert "is part of sales Schema" in page.text
    history = reader.follow(page, "History")
    assert history.changes[:2] == [
        ("updated", "sales.orders"),
        ("added", "sales.orders.currency [is part of] sales.orders"),
    ]
    assert "was 912345 → now 913002" in history.text

    key = reader.follow(reader.follow(page, "Warehouse"), "sales.orders.fk_customer")
    [holder] = [link for link in key.links if " of " in link]
    assert "sales.customers.id" in reader.follow(key, holder).links

    assert listed(reader.open("/catalog?q=+CUSTOMERS.")) == ["sales.customers.email", "sales.customers.id"]
    assert listed(reader.open("/catalog?q=ware")) == ["Warehouse"]
    assert listed(reader.open("/catalog?q=Account")) == ["sales.customers"]
    assert listed(reader.open(f"/catalog?q={page.address.split('/')[2].upper()}")) == ["sales.orders"]
    assert listed(reader.open("/catalog?type=Table&status=Candidate")) == ["sales.customers", "sales.orders"]
    assert len(listed(reader.open("/catalog?type=Asset"))) == 10
    assert listed(reader.open("/catalog?status=Accepted")) == []

    deleted = reader.follow(reader.open("/orphans"), "sales.customers.fax")
    assert ("Deleted" in deleted.text, deleted.changes[0]) == (True, ("removed", "sales.customers.fax"))
    assert reader.open(deleted.address.removesuffix("/history")).address == deleted.address
    assert "3 added2 updated2 removed" in reader.open("/jobs?sync=nightly").text
    assert "10 assets" in reader.open("/syncs").text

    catalog.prune_history(keep=0)
    assert "pruned" in reader.open(history.address).text
    assert "pruned" in reader.open(f"/jobs/{first.job}?only=added").text
    assert "unknown" in reader.open("/orphans").text


def test_no_page_grows_with_the_catalog(catalog, reader):
    names = [f"c{n:03}" for n in range(120)]
    hub = asset("hub", tags=names, attributes={"Note": [*names, "a" * 500_000]})
    nested = [community(name, parent={"name": parent}) for parent, name in zip(["C", *names], names, strict=False)]
    gone = [external(f"e{name}") for name in names]
    job = ok(catalog.run([*BASE, *nested, hub, *(column(name, "hub") for name in names), *gone])).job
    ok(catalog.run(map(remove, gone)))
    for n in range(12):
        ok(catalog.run([asset("hub", displayName=f"v{n}")]))
    failed = catalog.run([asset(name, attributes={"Row Count": [name + "\ud800\0"]}) for name in names]).job

    page = reader.open(f"/catalog/{show(catalog, 'hub')['id']}")
    relations, domain = reader.follow(page, "See all 120"), reader.follow(page, "D")
    history, orphans = reader.follow(page, "History"), reader.open("/orphans")
    assert [name for part in reader.walk(relations) for name in listed(part)] == names
    assert [name for part in reader.walk(domain) for name in listed(part)] == [*names, "hub"]
    assert [name for part in reader.walk(orphans) for name in listed(part)] == [f"e{name}" for name in names]
    assert [len(part.changes) for part in reader.walk(history)] == [10, 2 + 10]
    assert len(listed(reader.open("/jobs"))) == 15
    deepest = reader.open(f"/catalog/{catalog.show(community=names[-1])['id']}")
    assert [link for link in deepest.links if link in names] == names[-7:-1]
    for one in (
        page,
        history,
        reader.follow(history, "Next"),
        reader.open(f"/jobs/{job}?page=3"),
        reader.open(f"/jobs/{failed}"),
    ):
        assert one.status == 200
        assert len(one.html) < 100_000, one.address


def test_what_a_preview_asks_of_the_history(catalog):
    model = ok(catalog.load_model({"statuses": [{"name": "Parked"}]})).job
    kept = ok(catalog.run(BASE)).job
    assert not catalog.run([asset("a", "Tabel")]).ok
    with catalog.database.read() as store:
        outlines, _ = browsing.jobs_since(store, 0, Window())
        assert [(job.uuid, summary["Domain"]["added"]) for job, summary in outlines] == [(kept, 1), (model, 0)]
        assert [browsing.has_changed(store, ModelEntry, job.number) for job, _ in outlines] == [False, True]
        assert browsing.jobs_since(store, outlines[0].job.finished, Window()) == ([], 0)
