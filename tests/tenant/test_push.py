import re
import uuid

import httpx
import pytest

from importer.sync import skipping
from importer.tenant.pushing import commands, push
from tests.cli.test_long_diffs import headings, on_terminal
from tests.lineage.support import SHOP, affected, derived, field_mapping, uses
from tests.support import (
    BASE,
    asset,
    changes,
    codes,
    community,
    domain,
    external,
    mapping,
    names,
    ok,
    pair,
    ref,
    relations,
    remove,
    show,
    values,
)
from tests.tenant.proxy import NO_ANSWER
from tests.tenant.support import (
    ADMIN,
    EVERY_KIND,
    EVERYONE,
    contents,
    edit,
    flow,
    id_of,
    messages,
    part_of,
    tables,
    text,
    waiting,
    without_chosen_ids,
)


def test_a_push_sends_every_kind_and_an_undo_takes_it_back(tenant, catalog):
    tenant.cloned(catalog, [])
    empty = contents(tenant.catalog)
    job = ok(catalog.run(EVERY_KIND))
    preview = ok(catalog.push(dry_run=True))
    assert (changes(preview), tenant.proxy.writes) == (changes(job), [])
    report = ok(catalog.push(expect=preview.plan))
    assert tenant.agrees_with(catalog)
    assert [one["id"] for one in catalog.mappings()] == [one["id"] for one in tenant.catalog.mappings()]
    assert list(report.changes) == list(preview.changes)
    assert catalog.status()["lastPush"]["summary"] == report.summary
    assert changes(ok(catalog.pull())) == {}
    assert "is a push" in messages(catalog.undo(report.job))
    ok(catalog.undo("last"))
    assert catalog.jobs(1)[0]["subject"] == job.job
    ok(catalog.push(delete=True, force=True))
    assert contents(tenant.catalog) == empty
    assert tenant.agrees_with(catalog)


def test_every_kind_of_change_arrives_and_is_taken_back(tenant, lite):
    tenant.cloned(lite, [*EVERY_KIND, asset("other")])
    before = contents(lite)
    attributes = {
        "Note": [],
        "Rows": [{"value": "1e-7"}],
        "Due": [{"value": "1969-07-20T20:17:40Z"}],
        "Regions": [{"values": ["APAC"]}],
    }
    by_id = {"identifier": {"id": lite.show(community="Sub")["id"]}}
    job = ok(
        lite.run(
            [
                community("New"),
                community("C", description="", parent={"name": "New"}, responsibilities={"Owner": [ADMIN]}),
                {"resourceType": "Community", **by_id, "name": "Renamed"},
                domain("D", description="New", type={"name": "Data Asset Domain"}),
                asset(
                    "orders", displayName="O", status={"name": "Obsolete"}, tags=["pii", "new"], attributes=attributes
                ),
                asset("id", "Column", **part_of("items")),
                edit(
                    lite,
                    "other",
                    name="moved",
                    domain={"id": lite.show(community="Sub", domain="E")["id"]},
                    type={"name": "Column"},
                ),
                flow("f1", ["id"], ["orders"], **text()),
                mapping(pair("t1"), description="", externalEntityUrl="https://x.test/2", asset=ref("items")),
            ]
        )
    )
    ok(lite.push())
    assert tenant.agrees_with(lite)
    ok(lite.undo(job.job))
    ok(lite.push(delete=True))
    assert contents(tenant.catalog) == before


def test_only_the_net_change_is_sent(tenant, lite):
    tenant.cloned(lite, tables(2, tags=["a"], **text("old")))
    ok(lite.run([asset("t0", **text("meanwhile")), asset("t1", **text("new")), asset("brief")]))
    ok(lite.run([asset("t0", **text("old")), remove(asset("brief"))]))
    [change] = ok(lite.push()).changes
    assert (change.name, change.fields) == (
        "C > D > t1",
        {"attributes.Description": {"before": ["old"], "after": ["new"]}},
    )
    [write] = tenant.proxy.writes
    attributes = {"00000000-0000-0000-0000-000000003114": [{"value": "new"}]}
    assert write.commands == [{"resourceType": "Asset", "identifier": {"id": change.id}, "attributes": attributes}]
    tenant.proxy.requests.clear()
    assert changes(ok(lite.push())) == {}
    assert tenant.proxy.requests == []


@pytest.mark.parametrize("change", ["values", "everything", "new", "deleted"])
def test_ten_changes_in_a_large_tenant_take_under_100_requests(tenant, lite, change):
    """The lists claim the lengths that they have with 200,000 assets."""

    def columns(numbers, table="t", **fields):
        return [external(f"c{n}", type="Column", **part_of(table), **text("old") | fields) for n in numbers]

    source = [*BASE, asset("t"), asset("u"), *columns(range(10, 40))]
    tenant.cloned(lite, [])
    ok(lite.sync("s", [*source, *columns(range(10))]))
    ok(lite.push())
    changed = {
        "values": columns(range(10), **text("new")),
        "everything": columns(
            range(10), status={"name": "Accepted"}, tags=["a"], responsibilities={"Owner": [ADMIN]}, **text("new")
        ),
        "new": columns([*range(10), *range(40, 50)]),
        "deleted": [],
    }
    ok(lite.sync("s", [*source, *changed[change]]))

    def interfere(request):
        if request.what in (
            "GET /assets",
            "GET /attributes",
            "GET /relations",
            "GET /mappings",
            "GET /responsibilities",
        ):
            assert request.query.keys() - {"limit", "cursor", "includeInherited"} or request.query["limit"] == ["1"], (
                "a whole list"
            )
            return request.edited(lambda page: page.update(total=200_000)) if request.query["limit"] == ["1"] else None

    tenant.proxy.interfere = interfere
    tenant.proxy.requests.clear()
    assert sum(changes(ok(lite.push(delete=True)))["Asset"].values()) == 10
    assert len(tenant.proxy.requests) < 100
    assert tenant.agrees_with(lite)


def test_a_push_refuses_each_field_that_the_tenant_has_changed(tenant, lite):
    tenant.cloned(lite, tables(4, **text("base")))
    ok(
        lite.run(
            [
                asset("t0", displayName="Ours", **text("ours")),
                asset("t1", **text("ours")),
                edit(lite, "t2", name="taken"),
            ]
        )
    )
    ok(lite.run([asset("c", "Column", **part_of("t3"))]))
    tenant.run(asset("t0", displayName="Theirs", **text()), remove(asset("t1")), asset("taken"), remove(asset("t3")))
    report = lite.push()
    assert (report.exit_code, tenant.proxy.writes) == (3, [])
    assert sorted(re.sub(r" \(.*", "", messages(report)).splitlines()) == [
        'asset "C > D > t0": attributes.Description is "ours" here and nothing on the tenant, and was "base"',
        'asset "C > D > t0": displayName is "Ours" here and "Theirs" on the tenant, and was "t0"',
        'asset "C > D > t1" was deleted on the tenant',
        'relation "c [is part of] t3" needs "C > D > t3", which is not on the tenant',
        'the name of asset "C > D > taken" is taken on the tenant, by another',
    ]


def test_what_the_tenant_has_besides_survives(tenant, lite):
    tenant.cloned(lite, [*tables(3), asset("c", "Column", tags=["old"], **part_of("t0"))])
    ok(
        lite.run(
            [asset("c", "Column", tags=["ours"], responsibilities={"Owner": [ADMIN]}, **part_of("t1"), **text("same"))]
        )
    )
    theirs = {"tags": ["old", "theirs"], "responsibilities": {"Owner": [EVERYONE]}, "displayName": "C"}
    tenant.run(asset("c", "Column", **theirs, **part_of("t0", "t2"), **text("same")))
    ok(lite.push())
    found = show(tenant.catalog, "c")
    assert (found["tags"], len(found["responsibilities"]["Owner"]), found["displayName"]) == (
        ["ours", "theirs"],
        2,
        "C",
    )
    assert relations(tenant.catalog) == [("c", "t1"), ("c", "t2")]
    assert not [one for write in tenant.proxy.writes for one in write.commands if "attributes" in one]


def test_names_and_mappings_can_change_hands(tenant, lite):
    tenant.cloned(lite, [*BASE, domain("E"), external("a"), external("b"), asset("c")])
    domains = [lite.show(community="C", domain=name)["id"] for name in "DE"]
    ok(lite.run([mapping(pair("a"), asset=ref("b")), mapping(pair("b"), asset=ref("a"))]))
    ok(lite.run([edit(lite, "a", name="b"), edit(lite, "b", name="a"), edit(lite, "c", name="d")]))
    ok(lite.run([asset("c")]))
    ok(
        lite.run(
            {"resourceType": "Domain", "identifier": {"id": id}, "name": name}
            for id, name in zip(domains, "ED", strict=True)
        )
    )
    ok(lite.push())
    assert tenant.agrees_with(lite)


def test_a_resource_that_the_tenant_maps_as_another_entity_is_a_conflict(tenant, lite):
    tenant.cloned(lite, [*tables(2), external("a")])
    ok(lite.run([mapping(pair("a"), asset=ref("t0")), mapping(pair("new"), asset=ref("t1"))]))
    tenant.run(mapping(pair("x"), asset=ref("t0")), mapping(pair("y"), asset=ref("t1")))
    report = lite.push()
    assert (report.exit_code, codes(report), tenant.proxy.writes) == (3, ["conflict"] * 2, [])
    assert 'mapping "S new" is for "C > D > t1", which that system maps as "y" on the tenant' in messages(report)


def test_deletions_are_held_back_with_what_would_go_with_them(tenant, lite):
    tenant.cloned(lite, EVERY_KIND)
    before = contents(tenant.catalog)
    ok(lite.delete(id=id_of(lite, "orders")))
    report = ok(lite.push())
    assert [(one.code, one.message) for one in report.warnings] == [
        ("held", 'asset "C > D > orders" is deleted here, and stays on the tenant')
    ]
    assert (contents(tenant.catalog), tenant.proxy.requests) == (before, [])
    ok(lite.pull())
    assert "orders" not in names(lite)
    ok(lite.push(delete=True))
    assert tenant.agrees_with(lite)


def test_what_is_made_again_takes_the_place_of_a_held_deletion(tenant, lite):
    source = [*BASE, external("t"), external("c", type="Column", **part_of("t"))]
    tenant.cloned(lite, [])
    ok(lite.sync("s", source))
    ok(lite.push())
    ok(lite.sync("s", source[:3]))
    ok(lite.push())
    ok(lite.sync("s", source))
    tenant.proxy.requests.clear()
    assert (ok(lite.push(delete=True)).problems, tenant.proxy.writes) == ([], [])
    assert tenant.agrees_with(lite)


GAINS = {
    "attributes.Note changed": [asset("t0", **text("mine", of="Note"))],
    "tags changed": [asset("t1", tags=["mine"])],
    "responsibilities.Owner changed": [domain("D", responsibilities={"Owner": [ADMIN]})],
    'gained asset "C > D > new"': [asset("new")],
    "gained relation": [domain("E"), asset("c", "Column", "E", **part_of("t0"))],
    "gained complex relation": [flow("f", ["t0"], ["t0"])],
    "gained mapping": [mapping(pair("e"), asset=ref("t0"))],
    "gained comments": [],
}


@pytest.mark.parametrize(("answer", "exit_code"), [("a comment", 3), (503, 1)])
def test_one_resource_without_comments_does_not_clear_the_others(tenant, lite, answer, exit_code):
    tenant.cloned(lite, tables(2))
    first, second = sorted(id_of(lite, name) for name in ("t0", "t1"))
    comments = {"total": 1, "results": [{"baseResource": {"id": second}, "createdOn": 2**50}]}

    def interfere(request):
        if request.what == "GET /comments":
            if request.query["baseResourceId"] == [first]:
                return httpx.Response(404)
            return httpx.Response(503) if answer == 503 else httpx.Response(200, json=comments)

    tenant.proxy.interfere = interfere
    for id in (first, second):
        ok(lite.delete(id=id))
    assert (lite.push(delete=True).exit_code, tenant.proxy.writes) == (exit_code, [])


def test_a_resource_that_has_gained_anything_is_not_deleted(tenant, lite):
    tenant.cloned(lite, tables(2))
    comments = [{"baseResource": {"id": id_of(lite, name)}, "createdOn": at} for name, at in (("t0", 2**50), ("t1", 1))]
    answer = httpx.Response(200, json={"results": comments, "total": 2})
    tenant.proxy.interfere = lambda request: answer if request.what == "GET /comments" else None
    ok(lite.delete(community="C", domain="D", recursive=True))
    tenant.run(*(command for some in GAINS.values() for command in some))
    report = lite.push(delete=True, force=True)
    assert (report.exit_code, tenant.proxy.writes, len(report.errors)) == (3, [], len(GAINS))
    assert [gain for gain in GAINS if gain not in messages(report)] == []


def test_a_long_push_checks_its_deletions_again(tenant, lite, monkeypatch):
    monkeypatch.setattr(push, "STALE_SECONDS", 0)
    tenant.cloned(lite, tables(2))
    ok(lite.run([remove(asset("t0")), edit(lite, "t1", **text("new"))]))
    tenant.proxy.interfere = lambda request: request.commands and tenant.run(asset("t0", tags=["late"])) and None
    report = lite.push(delete=True)
    assert (codes(report), names(tenant.catalog)) == (["conflict", "unfinished"], ["t0", "t1"])
    assert changes(report) == {"Asset": {"updated": 1}}


def test_a_domain_is_not_deleted_while_what_was_moved_is_still_in_it(tenant, lite):
    tenant.cloned(lite, [*BASE, domain("E"), external("a"), external("b")])
    old, new = (lite.show(community="C", domain=name)["id"] for name in "DE")
    ok(lite.run([edit(lite, "a", domain={"id": new})]))
    ok(lite.run([remove(mapping(pair("b")))]))
    ok(lite.delete(id=old, recursive=True))
    tenant.proxy.interfere = storing({new: old})
    report = lite.push(delete=True)
    assert (codes(report), names(tenant.catalog)) == (["differs", "unfinished"], ["a", "b"])
    assert len(list(tenant.catalog.mappings())) == 2
    tenant.proxy.interfere = lambda request: None
    ok(lite.push(delete=True))
    assert tenant.agrees_with(lite)


def test_a_column_that_a_steward_has_annotated_outlives_the_source_until_it_is_merged(tenant, lite):
    tenant.cloned(lite, BASE)
    ok(lite.sync("s", [external("old")]))
    ok(lite.push())
    tenant.run(asset("old", **text("mine", of="Note")))
    ok(lite.sync("s", [external("new")], force=True))
    assert (lite.push(delete=True).exit_code, lite.pull().exit_code) == (3, 3)
    ok(lite.pull(prefer="tenant"))
    job = ok(lite.merge(id_of(lite, "old"), id_of(lite, "new")))
    ok(lite.push(delete=True))
    assert (names(tenant.catalog), values(show(tenant.catalog, "new"), "Note")) == (["new"], ["mine"])
    ok(lite.undo(job.job))
    lite.prune_history(keep=1)
    ok(lite.push())
    assert values(show(tenant.catalog, "old"), "Note") == ["mine"]
    assert tenant.agrees_with(lite)


def test_the_guard_weighs_deletions(tenant, lite):
    tenant.cloned(lite, tables(24))
    ok(lite.run(remove(asset(f"t{n}")) for n in range(12)))
    report = lite.push(delete=True)
    assert (report.exit_code, codes(report), tenant.proxy.writes) == (3, ["guard"], [])
    assert changes(ok(lite.push(delete=True, max_share=50))) == {"Asset": {"removed": 12}}


def test_what_the_tenants_model_lacks_is_an_error_before_the_first_write(tenant, lite):
    tenant.cloned(lite, [])
    user = str(uuid.uuid4())
    ok(lite.load_model({"assetTypes": [{"name": "Topic"}], "users": [{"id": user, "name": "ann"}]}))
    ok(lite.run([*BASE, asset("a", "Topic", responsibilities={"Owner": [{"user": {"id": user}}]})]))
    report = lite.push()
    assert (report.exit_code, codes(report), tenant.proxy.writes) == (1, ["not-found"] * 2, [])
    assert 'no asset type "Topic"' in messages(report) and 'no user "ann"' in messages(report)
    ok(
        tenant.catalog.load_model(
            {"assetTypes": [{"id": str(uuid.uuid4()), "name": "Topic"}], "users": [{"id": user, "name": "ann"}]}
        )
    )
    ok(lite.pull(model_only=True))
    ok(lite.push())
    assert tenant.agrees_with(lite)


def test_a_push_is_held_to_its_preview(tenant, lite):
    tenant.cloned(lite, tables(1))
    ok(lite.run([asset("t0", **text("reviewed"))]))
    plan = ok(lite.push(dry_run=True)).plan
    ok(lite.run([asset("t0", **text("slipped in"))]))
    report = lite.push(expect=plan)
    assert (report.exit_code, codes(report), tenant.proxy.writes) == (3, ["plan"], [])
    ok(lite.undo("last"))
    id = str(uuid.uuid4())
    assert [ok(lite.push(expect=plan, job_id=id)).replayed for _ in range(2)] == [False, True]


def test_bulk_is_cut_into_jobs(tenant, lite, monkeypatch):
    monkeypatch.setattr(commands, "MOST_RESOURCES", 6)
    tenant.cloned(lite, BASE)
    ok(lite.run(tables(5, **text("x"))))
    ok(lite.push())
    assert [len(write.commands) for write in tenant.proxy.writes] == [3, 2]


def test_the_tenants_ids_are_taken_over(tenant, catalog):
    tenant.cloned(catalog, [])
    job = ok(catalog.run(EVERY_KIND))
    ours = id_of(catalog, "orders")
    tenant.proxy.interfere = without_chosen_ids
    ok(catalog.push())
    assert id_of(catalog, "orders") != ours
    assert tenant.agrees_with(catalog)
    ok(catalog.undo(job.job))
    ok(catalog.push(delete=True, force=True))
    assert names(tenant.catalog) == []


def test_a_sync_does_not_skip_a_command_whose_id_the_tenant_has_replaced(tenant, lite, monkeypatch):
    monkeypatch.setattr(skipping, "LEAST_BYTES", 0)
    tenant.cloned(lite, [])
    source = [*BASE, external("a") | {"identifier": {"id": str(uuid.uuid4())}}]
    ok(lite.sync("s", source))
    tenant.proxy.interfere = without_chosen_ids
    ok(lite.push())
    assert codes(lite.sync("s", source)) == ["conflict"]


def storing(spellings):
    def interfere(request):
        for ours, theirs in spellings.items():
            request.body = request.body.replace(f'"{ours}"'.encode(), f'"{theirs}"'.encode())

    return interfere


def test_a_value_in_the_tenants_spelling_is_neither_sent_again_nor_pulled_back(tenant, lite):
    def source(description):
        others = {"Rows": [{"value": "12345678901234567891"}], "Due": [{"value": "1970-01-02T00:00:01Z"}]}
        return [*BASE, asset("a", attributes=text(description)["attributes"] | others)]

    tenant.cloned(lite, [])
    tenant.proxy.interfere = storing(
        {
            "<i>R & D": "<i>R &amp; D</i>",
            "a<br>b": "a<br />b",
            "12345678901234567891": "1.2345678901234567E19",
            "86401000": "86400000",
        }
    )
    ok(lite.sync("s", source("<i>R & D")))
    report = ok(lite.push())
    assert [one.code for one in report.problems] == ["respelled"] * 3
    assert 'stores attributes.Description as "<i>R &amp; D</i>"' in messages(report)
    assert (changes(ok(lite.pull())), changes(ok(lite.sync("s", source("<i>R & D")))), waiting(lite)) == ({}, {}, {})

    ok(lite.sync("s", source("a<br>b")))
    assert len(ok(lite.push()).problems) == 1
    tenant.run(asset("a", **text("<b>a</b><br />b")))
    assert changes(ok(lite.pull())) == {"Asset": {"updated": 1}}
    ok(lite.delete(id=id_of(lite, "a")))
    assert changes(ok(lite.push(delete=True))) == {"Asset": {"removed": 1}}


def test_a_value_that_is_only_like_the_old_one_has_not_arrived_by_that(tenant, lite):
    tenant.cloned(lite, tables(1, **text("x")))
    ok(lite.run([asset("t0", **text("<b>x"))]))
    tenant.proxy.interfere = lambda request: (request.commands and httpx.Response(503)) or None
    assert changes(lite.push()) == {}
    respell = storing({"<b>x": "<b>x</b>"})
    tenant.proxy.interfere = lambda request: (
        respell(request) or (request.commands and request.forward() and NO_ANSWER) or None
    )
    assert lite.push().result == "partial"
    ok(lite.push())
    assert (values(show(tenant.catalog, "t0"), "Description"), waiting(lite)) == (["<b>x</b>"], {})


def test_our_defaults_give_way_to_what_the_tenant_gives_a_new_asset(tenant, lite):
    tenant.cloned(lite, BASE)
    ok(lite.run([asset("a")]))

    def workflow(request):
        if request.what.startswith("GET /assets/") and names(tenant.catalog):
            tenant.run(asset("a", status={"name": "Accepted"}))

    tenant.proxy.interfere = workflow
    ok(lite.push())
    assert changes(ok(lite.pull())) == {"Asset": {"updated": 1}}
    assert tenant.agrees_with(lite)


def test_what_arrives_otherwise_is_reported(tenant, lite):
    tenant.cloned(lite, tables(1))
    ok(lite.run([asset("t0", displayName="T", **text("too long"))]))
    tenant.proxy.interfere = storing({"too long": "too l"})
    report = lite.push()
    assert (report.result, codes(report)) == ("partial", ["differs"])
    assert '"too long" here and "too l" on the tenant' in messages(report)
    ok(lite.pull(prefer="tenant"))
    assert tenant.agrees_with(lite)


def test_a_refused_preview_says_what_lies_downstream(tenant, lite):
    gone = [uses(f"gone{n}") for n in range(12)]
    tenant.cloned(lite, [*BASE, *gone, uses("report", "gone0", type="Report")])
    removal = ok(lite.run(map(remove, gone)))
    push = lite.push(delete=True, dry_run=True)
    ok(lite.undo(removal.job))
    ok(tenant.catalog.run(map(remove, gone)))
    for preview in (push, lite.pull(dry_run=True)):
        assert (preview.result, affected(preview)) == ("refused", {"gone0": ["report"]})
    assert id_of(lite, "gone0")


def test_the_preview_of_a_deletion_says_what_lies_downstream_on_the_tenant(tenant, lite):
    mapped = [uses("copy"), derived("copy.sum"), *field_mapping(["raw.note"], ["copy.sum"])]
    tenant.cloned(lite, [*BASE, *SHOP, *mapped])
    for name in ("raw", "raw.note"):
        ok(lite.delete(id=id_of(lite, name)))
    lite.prune_history(keep=0)
    assert ok(lite.push(dry_run=True)).impact is None
    preview = ok(lite.push(delete=True, force=True, dry_run=True))
    assert affected(preview) == {"raw": ["copy", "orders", "revenue"], "raw.note": ["copy.sum"]}
    assert {(one.asset.type, one.asset.domain) for one in preview.impact.removals} == {("Table", "D"), ("Column", "D")}
    ok(lite.push(delete=True, force=True, expect=preview.plan))


def test_status_lists_the_first_of_each_kind(lite, tenant, tmp_path):
    ok(lite.pull(tenant.url))
    ok(lite.run(tables(2)))
    ok(lite.push())
    ok(lite.run(tables(120)))
    ok(lite.delete(community="C", domain="D", asset="t0"))
    assert [change["action"] for change in lite.status(3)["changes"]].count("removed") == 1
    shown = headings(on_terminal(tmp_path / "catalog.db", "status"))
    assert (shown[0][:7], shown[-1]) == ("- Asset", "+ ... and 113 more Assets added")
