"""Pulls from a tenant that differs from our own server, or from the catalog's idea of it."""

import json

import httpx
import pytest

from tests.support import BASE, asset, changes, codes, community, domain, external, ok, ref, relations, show, values
from tests.tenant.support import (
    ADMIN,
    EVERY_KIND,
    EVERYONE,
    FROM,
    MODEL,
    TO,
    edit,
    flow,
    id_of,
    messages,
    part_of,
    tables,
    text,
    waiting,
)

OTHER_ID = "99999999-9999-4999-8999-999999999999"


def editing(tenant, edits):
    """`edits` has, for a request such as "GET /assets", what to do to each entry of its answer."""

    def interfere(request):
        change = edits.get(request.what)
        return change and request.edited(lambda page: list(map(change, page["results"])))

    tenant.proxy.interfere = interfere


def test_our_own_types_take_the_tenants_ids_and_their_contents_are_matched(tenant, lite):
    def under_other_ids(document):
        return json.loads(json.dumps(document).replace("-1111-4", "-3333-4").replace("-2222-4", "-3333-4"))

    legs = {FROM: [ref("a")], TO: [ref("b")]}
    by_legs = {"resourceType": "Complex Relation", "identifier": {"relations": legs}}
    commands = [
        *BASE,
        asset("a", **text("1", of="Rows")),
        asset("b"),
        by_legs | {"complexRelationType": {"name": "Flow"}},
    ]
    model = under_other_ids(MODEL)
    model["attributeTypes"][0]["id"] = OTHER_ID
    ok(tenant.catalog.load_model(model))
    tenant.run(*under_other_ids(commands))
    ok(lite.load_model(MODEL))
    ok(lite.run(commands))
    ok(lite.pull(tenant.url))
    assert tenant.agrees_with(lite)


def test_a_type_that_is_made_anew_does_not_get_the_old_ones_values(tenant, lite):
    tenant.cloned(lite, tables(1, **text("7", of="Rows")))
    ok(lite.run([asset("t0", tags=["ours"])]))
    tenant.run(asset("t0", **text(of="Rows")))
    editing(tenant, {"GET /attributeTypes": lambda one: one["name"] == "Rows" and one.update(id=OTHER_ID)})
    ok(lite.pull())
    assert [list(change["fields"]) for change in lite.status()["changes"]] == [["tags"]]


def test_entries_that_no_list_shows_are_read_from_their_references(tenant, lite):
    tenant.cloned(lite, EVERY_KIND)
    model = lite.dump_model()

    def interfere(request):
        if request.what in ("GET /users", "GET /userGroups", "GET /roles"):
            return httpx.Response(403)
        if request.what in ("GET /attributeTypes", "GET /relationTypes", "GET /assetTypes"):
            return httpx.Response(200, json={"total": 0, "results": []})
        return None

    tenant.proxy.interfere = interfere
    tenant.run(asset("items", responsibilities={"Owner": [ADMIN, EVERYONE]}, **text("2026-02-01", of="Due")))
    report = ok(lite.pull())
    assert "this user may not list the tenant's users" in messages(report)
    assert lite.dump_model() == model
    assert tenant.agrees_with(lite)


def test_a_group_is_known_by_its_id(tenant, lite):
    editing(tenant, {"GET /responsibilities": lambda one: one.update(owner={"id": one["owner"]["id"]})})
    tenant.cloned(lite, tables(1, responsibilities={"Owner": [ADMIN, EVERYONE]}))
    assert tenant.agrees_with(lite)


def test_numbers_keep_their_digits(tenant, lite):
    numbers = ["-0.5", "0.0000001", "0.1", "12345678901234567890123", "9007199254740993"]
    tenant.cloned(lite, tables(1, **text(*numbers, of="Rows")))
    assert values(show(lite, "t0"), "Rows") == numbers


def test_mappings_of_kinds_that_we_lack_cost_no_request_each(tenant, lite):
    def of_a_user(one):
        if one["externalEntityId"] != "e0":
            one["mappedResource"] = {"id": one["id"], "resourceType": "User"}

    editing(tenant, {"GET /mappings": of_a_user})
    tenant.run(*BASE, *(external(f"e{n}") for n in range(30)))
    assert ok(lite.pull(tenant.url)).warnings == []
    assert [one["externalEntityId"] for one in lite.mappings()] == ["e0"]
    assert [one for one in tenant.proxy.requests if one.what.startswith("GET /assets/")] == []


@pytest.mark.parametrize("status", [403, 404])
def test_what_leads_to_an_asset_that_we_may_not_see_is_reported(tenant, lite, status):
    far = ref("far", "X", "Other")
    elsewhere = [community("Other"), domain("X", "Other"), asset("far") | {"identifier": far}]
    tenant.cloned(lite, [*tables(2), *elsewhere, flow("f", ["t0"], ["t1"])], communities=["C"])
    tenant.run(asset("c", "Column", **part_of(far)), flow("f", ["t0"], [], relations={TO: [ref("t1"), far]}))
    secret = tenant.catalog.show(community="Other", domain="X", asset="far")["id"]
    tenant.proxy.interfere = lambda request: httpx.Response(status) if secret in request.path else None
    report = ok(lite.pull())
    assert (changes(report), waiting(lite)) == ({"Asset": {"added": 1}}, {})  # the complex relation stays
    assert messages(report) == f"1 resource could not be read, such as {secret}"


def test_stewards_work_on_what_we_pushed_outside_the_communities_is_pulled(tenant, lite):
    """Otherwise a push would refuse the deletion for work that no pull brings."""
    tenant.cloned(lite, [community("Chosen")], communities=["Chosen"])
    ok(lite.sync("s", tables(2)))
    ok(lite.run([domain("E")]))
    ok(lite.push())
    tenant.run(asset("c", "Column", **part_of("t0")), asset("note", domain="E"))
    ok(lite.pull())
    ok(lite.sync("s", [*BASE, asset("t1")]))
    assert (show(lite, "t0")["status"]["name"], relations(lite)) == ("Obsolete", [("c", "t0")])
    ok(lite.delete(community="C", domain="E"))
    assert codes(lite.pull()) == ["conflict"]
    ok(lite.pull(prefer="tenant"))
    ok(lite.push(delete=True))
    assert tenant.agrees_with(lite)


def test_a_sync_and_stewards_come_to_rest(tenant, lite):
    def night():
        ok(lite.pull())
        ok(lite.sync("s", source))
        return changes(ok(lite.push(delete=True)))

    source, there = [*tables(4, **text("source")), asset("c", "Column", **part_of("t0"))], tenant.catalog
    tenant.cloned(lite, [])
    night()
    ok(there.delete(id=id_of(there, "t3")))
    moved = edit(there, "t1", domain=ref("", "E")["domain"])
    tenant.run(domain("E"), edit(there, "t0", name="renamed"), moved, asset("t2", **text("better")))
    assert (night(), night()) == ({"Asset": {"added": 1}}, {})
    assert (relations(there), values(show(there, "t2"), "Description")) == ([("c", "renamed")], ["better"])


def test_a_pushed_job_is_taken_back_after_the_pull_between_is_undone(tenant, catalog):
    tenant.cloned(catalog, tables(1, **text("old")))
    job = ok(catalog.run([asset("t0", **text("ours"))]))
    tenant.run(asset("t0", status={"name": "Accepted"}))
    pull = ok(catalog.pull())
    ok(catalog.push())
    ok(catalog.undo(pull.job))
    assert waiting(catalog) == {}
    ok(catalog.undo(job.job))
    ok(catalog.push())
    there = show(tenant.catalog, "t0")
    assert (values(there, "Description"), there["status"]["name"]) == (["old"], "Accepted")


def test_undoing_an_older_pull_does_not_make_a_later_ones_changes_wait(tenant, lite):
    tenant.cloned(lite, tables(1, **text("old")))
    for side in (lite, tenant.catalog):
        ok(side.run([asset("t0", **text("agreed"))]))
    older = ok(lite.pull())
    tenant.run(asset("t0", **text("later")))
    ok(lite.pull())
    ok(lite.undo(older.job))
    assert tenant.agrees_with(lite)


def test_a_hidden_asset_gives_way_to_one_that_has_taken_its_name(tenant, lite):
    tenant.cloned(lite, [*BASE, asset("t"), asset("c", "Column", **part_of("t"))])
    hidden = id_of(lite, "t")
    ok(tenant.catalog.delete(id=hidden))
    tenant.run(asset("t"))
    tenant.proxy.interfere = lambda request: httpx.Response(403) if hidden in request.path else None
    ok(lite.pull())
    assert tenant.agrees_with(lite)


def test_a_chosen_community_that_is_gone_is_reported(tenant, lite):
    tenant.cloned(lite, [community("C")], communities=["C"])
    ok(tenant.catalog.delete(community="C"))
    assert messages(ok(lite.pull())) == 'the tenant no longer shows this user the chosen community "C"'


def test_an_attribute_type_may_name_its_kind_in_any_of_three_fields(tenant, lite):
    generic = {"attributeTypeDiscriminator": None, "resourceDiscriminator": "AttributeType"}
    editing(tenant, {"GET /attributeTypes": lambda one: one.update(generic)})
    tenant.cloned(lite, tables(1, **text("2026-01-31", of="Due")))
    assert values(show(lite, "t0"), "Due") == ["2026-01-31"]


def test_short_pages_without_a_total_are_read_to_the_end(tenant, lite):
    def cut_short(page):
        page.update(total=-1, results=page["results"][:2])

    lists = ("GET /mappings", "GET /responsibilities")
    tenant.proxy.interfere = lambda request: request.edited(cut_short) if request.what in lists else None
    tenant.cloned(lite, [*BASE, *(external(f"e{n}", responsibilities={"Owner": [ADMIN]}) for n in range(5))])
    assert tenant.agrees_with(lite)


def test_a_forced_undo_of_a_pull_leaves_no_deletion_to_push(tenant, lite):
    tenant.cloned(lite, tables(1))
    tenant.run(community("New"), asset("t0", **text("edited")))
    older = ok(lite.pull())
    tenant.run(community("C", parent={"name": "New"}))
    ok(lite.pull())
    ok(lite.undo(older.job, force=True))  # restores t0, and then takes it along with New
    assert waiting(lite) == {}


def test_a_pull_that_is_undone_twice_leaves_what_was_pulled_again(tenant, lite):
    tenant.cloned(lite, BASE)
    tenant.run(asset("t"))
    first = ok(lite.pull())
    ok(lite.undo(first.job))
    ok(lite.pull())
    ok(lite.undo(first.job, force=True))
    assert tenant.agrees_with(lite)
