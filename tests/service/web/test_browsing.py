"""The pages that only read, on both databases."""

import re

import pytest

from importer import Catalog
from importer.paging import Window
from tests.support import BASE, FIXTURES, asset, column, community, domain, external, ok, pair, remove, show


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
    relations, home = reader.follow(page, "See all 120"), reader.follow(page, "D")
    history, orphans = reader.follow(page, "History"), reader.open("/orphans")
    assert [name for part in reader.walk(relations) for name in listed(part)] == names
    assert [name for part in reader.walk(home) for name in listed(part)] == [*names, "hub"]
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
    with catalog.snapshot() as snapshot:
        jobs = snapshot.history.find(Window()).items
        assert [(job.uuid, job.summary["Domain"]["added"]) for job in jobs] == [(kept, 1), (model, 0)]
        assert [any(snapshot.history.model_changes(job).values()) for job in jobs] == [False, True]


def test_lists_are_in_the_order_of_a_dictionary(catalog, reader):
    names = ["apple", "Banana", "éclair", "Edam", "Émile", "Zebra", "яблоко", "Ящик"]
    shuffled = sorted(names)
    gone = [external(name, f"gone {name}") for name in shuffled]
    containers = [*map(domain, shuffled), *(community(name, parent={"name": "C"}) for name in shuffled)]
    ok(catalog.run([*BASE, *containers, asset("hub", tags=shuffled), *(column(name, "hub") for name in shuffled)]))
    ok(catalog.run(gone, map(remove, gone)))
    for name in shuffled:
        ok(catalog.sync(name, BASE))

    def shown(page):
        return [name for name in listed(page) if name in names]

    hub = reader.open(f"/catalog/{show(catalog, 'hub')['id']}")
    assert shown(reader.follow(hub, "D")) == names
    assert shown(reader.follow(hub, "C")) == names * 2
    assert shown(reader.open("/catalog?type=Column")) == names
    assert shown(reader.open("/orphans")) == names
    assert [link for link in hub.links if link in names] == names
    assert f"Tags {' '.join(names)}" in hub.text
    assert re.findall("<h2><a .*?>(.*)</a></h2>", reader.open("/syncs").html) == names
    assert [listed(reader.open(f"/catalog?q={text}&kind=assets&type=Column")) for text in ("ECLA", "ЯБ")] == [
        ["éclair"],
        ["яблоко"],
    ]


def test_an_overview_says_who_last_changed_it(catalog, url, reader):
    ok(catalog.run([*BASE, asset("a")]))
    address = f"/catalog/{show(catalog, 'a')['id']}"
    for actor, command in [("ann", asset("a", tags=["x"])), ("bob", column("c", "a"))]:
        job = ok(Catalog(url, actor=actor).run([command])).job
        ok(Catalog(url, actor="other").run([asset(actor)]))
        page = reader.open(address)
        assert (f"Last changed by {actor}" in page.text, page.links["Import"]) == (True, f"/jobs/{job}")


def test_a_search_by_external_id_is_filtered_and_paged_and_finds_orphans(catalog, reader):
    def known_as_42(n, type):
        return external("42", f"a{n:02}", type) | {"identifier": pair("42", f"S{n:02}")}

    gone = [known_as_42(n, "Table") for n in range(20, 32)]
    ok(catalog.run([*BASE, *(known_as_42(n, "Table") for n in range(12)), known_as_42(12, "Column"), *gone]))
    ok(catalog.run(map(remove, gone)))
    page = reader.open("/catalog?q=42")
    assert all(words in page.text for words in ("With this id 13", "Orphans with this id 12"))
    assert listed(page) == [f"a{n:02}" for n in range(10)] + ["42"] * 10
    assert listed(reader.follow(page, "Next"))[:4] == ["a10", "a11", "a12", "42"]
    assert "a31" in reader.open("/catalog?q=42&orphans=2").links
    assert listed(reader.open("/catalog?q=42&type=Column")) == ["a12"]
    assert listed(reader.open("/catalog?q=42&status=Accepted")) == []


def test_the_orphan_of_a_recreated_table_leads_to_its_asset(catalog, reader):
    for entity in ("old", "new"):
        ok(catalog.sync("s", [*BASE, external(entity, "orders")]))
    address = f"/catalog/{show(catalog, 'orders')['id']}"
    assert reader.open("/orphans").links["orders"] == address
    ok(catalog.run([external("new", "renamed")]))
    assert reader.open("/orphans").links["renamed"] == address


def test_a_refused_undo_names_what_is_in_its_way(catalog, reader):
    ok(catalog.run([*BASE, asset("older"), asset("deleted")]))
    names = ["edited", "gone", "linked", "restored", "untouched"]
    job = ok(catalog.run([domain("New"), *map(asset, names), remove(asset("deleted"))])).job
    ok(catalog.run([asset("edited", tags=["x"]), remove(asset("gone")), asset("older", tags=["x"])]))
    ok(catalog.run([column("c", "linked"), asset("inside", domain="New"), asset("restored", tags=["x"])]))
    ok(catalog.run([asset("restored", tags=[])]))
    refused = catalog.undo(job)
    assert refused.result == "refused"
    page = reader.open(f"/jobs/{refused.job}")
    assert page.changes == [
        ("added", "inside"),
        ("added", "c [is part of] linked"),
        ("updated", "edited"),
        ("removed", "gone"),
    ]


@pytest.mark.parametrize("new_url", ["sqlite"], indirect=True)
def test_rich_text_without_tags_keeps_its_lines(catalog, reader):
    ok(catalog.run([*BASE, asset("a", attributes={"Description": ["x < 1\nan array&lt;int>"]})]))
    page = reader.http.get(f"/catalog/{show(catalog, 'a')['id']}")
    assert '<div class="rich text">x &lt; 1\nan array&lt;int&gt;</div>' in page.text
