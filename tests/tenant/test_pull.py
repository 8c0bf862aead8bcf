import httpx
import pytest

from importer import UsageError
from tests.support import (
    BASE,
    asset,
    changes,
    codes,
    community,
    domain,
    external,
    names,
    ok,
    pair,
    ref,
    relations,
    show,
    values,
)
from tests.tenant.support import (
    ADMIN,
    EVERY_KIND,
    EVERYONE,
    MODEL,
    contents,
    edit,
    flow,
    id_of,
    messages,
    part_of,
    tables,
    text,
    waiting,
)


def test_a_pull_brings_every_kind_under_the_tenants_ids(tenant, catalog):
    ok(tenant.catalog.load_model(MODEL))
    tenant.run(*EVERY_KIND)
    preview = ok(catalog.pull(tenant.url, dry_run=True))
    assert catalog.jobs() == []
    report = ok(catalog.pull(tenant.url, expect=preview.plan))
    assert list(catalog.export(ids=True)) == list(tenant.catalog.export(ids=True))
    assert list(catalog.mappings()) == list(tenant.catalog.mappings())
    assert "C > D > orders" in [change.name for change in report.changes]
    assert (len(catalog.jobs()), waiting(catalog), tenant.proxy.writes) == (1, {}, [])
    again = ok(catalog.pull())
    assert (changes(again), again.model) == ({}, {})


def test_lists_are_read_by_the_page(tenant, lite, short_pages, monkeypatch):
    """Also from a release without cursors. Only the model's lists keep their long pages, to be quick."""

    def interfere(request):
        if request.path.endswith(("Types", "statuses", "roles")):
            request.target = request.target.replace("limit=3", "limit=1000")
        elif request.path.endswith("/attributes"):
            request.target = request.target.replace("&cursor=", "")

    tenant.proxy.interfere = interfere
    tenant.run(*tables(30, tags=["pii"], responsibilities={"Owner": [ADMIN]}, **text("x")))
    ok(lite.pull(tenant.url))
    assert tenant.agrees_with(lite)
    assert not [
        one
        for one in tenant.proxy.requests
        if "assetId" in one.query or (one.path.count("/") > 3 and "assets" in one.path)
    ]


def test_model_only_brings_no_contents(tenant, lite):
    tenant.cloned(lite, EVERY_KIND, model_only=True)
    assert names(lite) == []
    assert "Regions" in [entry["name"] for entry in lite.dump_model()["attributeTypes"]]
    ok(lite.pull())
    assert tenant.agrees_with(lite)


def test_a_relation_that_leaves_the_communities_is_kept(tenant, lite):
    far = ref("far", "X", "Other")
    elsewhere = [
        community("Other"),
        domain("X", "Other"),
        *(asset(n) | {"identifier": ref(n, "X", "Other")} for n in ("far", "idle")),
    ]
    tenant.cloned(lite, [*BASE, *elsewhere, asset("c", "Column", **part_of(far))], communities=["C"])
    assert (sorted(names(lite)), relations(lite), lite.status()["communities"]) == (["c", "far"], [("c", "far")], ["C"])
    tenant.run(edit(tenant.catalog, "c", domain=far["domain"]))
    assert changes(ok(lite.pull())) == {"Asset": {"updated": 1}}  # moved out, and not deleted
    assert relations(lite) == [("c", "far")]
    ok(lite.pull(communities=[]))
    assert tenant.agrees_with(lite)
    assert 'did you mean "Other"' in messages(lite.pull(communities=["Otter"]))


def test_changes_on_both_sides_merge_by_field(tenant, catalog):
    tenant.cloned(catalog, tables(1, tags=["old", "both"]))
    ok(catalog.run([asset("t0", tags=["both", "ours"], **text("ours"))]))
    tenant.run(asset("t0", tags=["old", "both", "theirs"], status={"name": "Accepted"}))
    ok(catalog.pull())
    merged = show(catalog, "t0")
    assert (values(merged, "Description"), merged["status"]["name"]) == (["ours"], "Accepted")
    assert merged["tags"] == ["both", "ours", "theirs"]
    [change] = catalog.status()["changes"]
    assert change["fields"].keys() == {"attributes.Description", "tags"}


@pytest.mark.parametrize(("prefer", "kept"), [("tenant", "theirs"), ("local", "ours")])
def test_a_field_changed_on_both_sides_stops_the_pull(tenant, lite, prefer, kept):
    tenant.cloned(lite, tables(1, **text("base")))
    ok(lite.run([asset("t0", **text("ours"))]))
    lite.update_search_index()
    tenant.run(asset("t0", **text("theirs")), asset("new"))
    refused = lite.pull()
    assert (refused.exit_code, names(lite)) == (3, ["t0"])
    assert messages(refused) == (
        'asset "C > D > t0": attributes.Description is "ours" here and "theirs" on the tenant, and was "base"'
    )
    assert [warning.code for warning in ok(lite.pull(prefer=prefer)).warnings] == ["replaced"]
    assert [one["name"] for word in (kept, "new") for one in lite.find(word)] == ["t0", "new"]
    ok(lite.push())
    assert values(show(lite, "t0"), "Description") == [kept]
    assert tenant.agrees_with(lite)


@pytest.mark.parametrize("prefer", ["tenant", "local"])
@pytest.mark.parametrize("deleter", ["tenant", "local"])
def test_a_deletion_conflicts_with_the_other_sides_work(tenant, lite, deleter, prefer):
    tenant.cloned(lite, [*BASE, external("t", "t"), asset("c", "Column", **part_of("t")), asset("idle")])
    deleting, working = (tenant.catalog, lite) if deleter == "tenant" else (lite, tenant.catalog)
    ok(deleting.delete(community="C", domain="D", recursive=True))
    ok(working.run([asset("new", "Column", **part_of("t")), flow("f", ["c"], ["new"])]))
    assert set(codes(lite.pull())) == {"conflict"}
    ok(lite.pull(prefer=prefer, force=True))
    ok(lite.push(delete=True, force=True))
    assert relations(lite) == ([] if prefer == deleter else [("c", "t"), ("new", "t")])
    assert names(lite) == ([] if prefer == deleter else ["c", "new", "t"])
    assert (names(tenant.catalog), relations(tenant.catalog), waiting(lite)) == (names(lite), relations(lite), {})


def test_what_cannot_both_hold_is_refused_by_name(tenant, lite):
    tenant.cloned(lite, [*tables(1), community("B")])
    ok(lite.run([edit(lite, "t0", name="taken"), community("B", parent={"name": "C"})]))
    tenant.run(community("C", parent={"name": "B"}))
    assert 'community "B" would be its own ancestor' in messages(lite.pull(prefer="tenant"))
    tenant.run(asset("taken"))
    assert 'two of asset "taken"' in messages(lite.pull(prefer="tenant"))


def test_a_catalog_with_contents_is_matched_by_id_pair_and_name(tenant, catalog):
    shared = {
        "resourceType": "Asset",
        "identifier": {"id": "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa"},
        "type": {"name": "Table"},
    }
    shared["domain"] = ref("")["domain"]
    ok(
        catalog.run(
            [
                *BASE,
                shared | {"name": "by id"},
                external("e", "by pair"),
                asset("by name", **text("ours")),
                asset("ours"),
            ]
        )
    )
    tenant.run(*BASE, shared | {"name": "id"}, external("e", "pair"), asset("by name", status={"name": "Accepted"}))
    assert len(catalog.pull(tenant.url).errors) == 2  # the two names
    ok(catalog.pull(tenant.url, prefer="tenant"))
    assert [id_of(catalog, name) == id_of(tenant.catalog, name) for name in ("id", "pair", "by name")] == [True] * 3
    assert waiting(catalog) == {"Asset": {"added": 1, "updated": 1}}
    ok(catalog.push())
    assert show(catalog, "by name")["status"]["name"] == "Accepted"
    assert tenant.agrees_with(catalog)


def test_a_stewards_work_on_the_tenant_is_other_peoples_work(tenant, lite):
    tenant.cloned(lite, BASE)
    ok(lite.sync("s", [asset("a", **text("source")), asset("b"), asset("c")]))
    ok(lite.push())
    tenant.run(asset("a", **text("edited")), asset("b", **text("note", of="Note")))
    ok(lite.pull())
    ok(lite.sync("s", [asset("a", **text("source"))]))
    assert (names(lite), values(show(lite, "a"), "Description")) == (["a", "b"], ["edited"])
    assert show(lite, "b")["status"]["name"] == "Obsolete"


def test_undoing_a_pull_sends_nothing_back(tenant, catalog):
    tenant.cloned(catalog, tables(2, **text("old")))
    ok(tenant.catalog.delete(id=id_of(catalog, "t1")))
    tenant.run(asset("t0", **text("new")), asset("added"))
    second = ok(catalog.pull())
    tenant.run(asset("c", "Column", **part_of("added")))
    ok(catalog.pull())
    ok(catalog.undo(second.job, force=True))  # takes the later pull's relation along
    assert (names(catalog), waiting(catalog)) == (["c", "t0", "t1"], {})
    ok(catalog.push(delete=True))
    assert tenant.proxy.writes == []
    catalog.prune_history(keep=0)
    ok(catalog.pull())
    assert tenant.agrees_with(catalog)


def test_undoing_the_first_pull_ends_the_tracking(tenant, lite):
    before = contents(lite)
    tenant.cloned(lite, EVERY_KIND)
    with pytest.raises(UsageError, match="working copy of"):
        lite.pull("http://127.0.0.1:1")
    ok(lite.undo("last"))
    assert (contents(lite), lite.status()["tenant"]) == (before, None)
    with pytest.raises(UsageError, match="tracks no tenant"):
        lite.push()


def test_a_pull_that_fails_at_any_request_changes_nothing(tenant, lite):
    tenant.cloned(lite, EVERY_KIND)
    ok(tenant.catalog.delete(id=id_of(lite, "id")))
    before = contents(lite)
    ok(lite.pull(dry_run=True))
    for what in {request.what for request in tenant.proxy.requests}:
        tenant.proxy.interfere = lambda request, at=what: httpx.Response(503) if request.what == at else None
        assert codes(lite.pull()) == ["unreachable"], what
    assert contents(lite) == before


def test_a_pull_that_sees_half_of_each_list_removes_nothing(tenant, lite):
    columns = [
        external(
            f"c{n}",
            type="Column",
            tags=["pii"],
            responsibilities={"Owner": [EVERYONE]},
            **text("a", "b"),
            **part_of("items"),
        )
        for n in range(22)
    ]
    tenant.cloned(lite, [*EVERY_KIND, *columns])

    def halve(page):
        page["results"] = page["results"][: len(page["results"]) // 2]
        page["total"] = len(page["results"])

    narrow = {"assetId", "sourceId", "resourceIds", "externalEntityId"}
    lists = {
        f"GET /{name}"
        for name in [
            "communities",
            "domains",
            "assets",
            "attributes",
            "relations",
            "complexRelations",
            "mappings",
            "tags",
        ]
    }
    tenant.proxy.interfere = lambda one: (
        one.edited(halve) if one.what in lists and not narrow & one.query.keys() else None
    )
    assert changes(ok(lite.pull(force=True))) == {}
    assert tenant.agrees_with(lite)


@pytest.mark.parametrize("status", [403, 404])
def test_a_pull_that_may_see_only_half_the_tenant_removes_nothing(tenant, lite, status):
    tenant.cloned(lite, [*tables(24, **text("x")), external("c", type="Column", **part_of("t0"))])
    hidden = {id_of(lite, f"t{n}") for n in range(12)}

    def hide(page):
        page["results"] = [one for one in page["results"] if not any(id in str(one) for id in hidden)]

    def interfere(request):
        if any(id in request.path for id in hidden):
            return httpx.Response(status)
        return request.edited(hide) if "limit" in request.query else None

    tenant.proxy.interfere = interfere
    report = lite.pull()
    assert tenant.agrees_with(lite)
    if status == 403:
        assert [warning.code for warning in ok(report).warnings] == ["hidden"]
    else:
        assert (report.exit_code, codes(report)) == (3, ["guard"])
        assert "the pull would remove 12 of " in messages(report)
        assert changes(ok(lite.pull(force=True))) == {"Asset": {"removed": 12}, "Relation": {"removed": 1}}
        assert waiting(lite) == {}


def test_a_pull_copes_with_what_an_import_here_would_refuse(tenant, lite):
    ok(tenant.catalog.load_model(MODEL))
    tenant.run(*EVERY_KIND)
    stranger = {"id": "99999999-9999-4999-8999-999999999999", "resourceType": "User"}

    def odd_types(page):
        for entry in page["results"]:
            if entry["name"] == "Rows":
                entry |= dict.fromkeys(["resourceType", "resourceDiscriminator", "attributeTypeDiscriminator"], "Novel")
            entry["name"] = "Due" if entry["name"] == "Checked" else entry["name"]

    def odd_values(page):
        for one in page["results"]:
            one["value"] = {"gold": "withdrawn", "one": "o\0ne\ud800 \\u0000"}.get(str(one["value"]), one["value"])

    edits = {
        "GET /attributeTypes": odd_types,
        "GET /attributes": odd_values,
        "GET /responsibilities": lambda page: [one.update(owner=stranger) for one in page["results"]],
        "GET /relations": lambda page: [
            one.update(source=one["target"], target=one["source"]) for one in page["results"]
        ],
    }
    tenant.proxy.interfere = lambda request: request.edited(edits[request.what]) if request.what in edits else None
    ok(lite.pull(tenant.url))
    orders = show(lite, "orders")
    assert (values(orders, "Tier"), values(orders, "Rows")) == (["withdrawn"], ["12.5"])
    assert values(orders, "Note") == ["o\ufffdne\ufffd \\u0000", "two"]
    assert len([name for name in orders["attributes"] if name.startswith("Due (")]) == 2
    assert (orders["responsibilities"], relations(lite)) == (
        {"Owner": [{"user": {"id": stranger["id"]}}]},
        [("orders", "id")],
    )
    assert codes(lite.run([asset("items", **text("true", of="Due"))])) == ["ambiguous"]
    again = ok(lite.pull())
    assert (changes(again), again.model, waiting(lite)) == ({}, {}, {})


def test_a_resource_that_each_side_maps_as_another_entity(tenant, lite):
    tenant.cloned(lite, tables(1))
    for catalog, entity in ((lite, "ours"), (tenant.catalog, "theirs")):
        ok(catalog.run([{"resourceType": "Mapping", "identifier": pair(entity), "asset": ref("t0")}]))
    assert 'system "S" maps "C > D > t0" as another entity' in messages(lite.pull())
    ok(lite.pull(prefer="local"))
    ok(lite.push())
    assert [one["externalEntityId"] for one in tenant.catalog.mappings()] == ["ours"]
