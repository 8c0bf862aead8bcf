"""Attributes, relations, complex relations, responsibilities and tags."""

import json
import random
from collections import Counter

import pytest

from importer import Catalog
from importer.model.entry import user_id
from tests.service.helpers import DESCRIPTION
from tests.service.writes.support import ADMIN, EVERYONE, FACT_TYPE, HEAD, NOTE, OWNER, TAIL, legs
from tests.support import BASE, PART_OF, community, ok, remove
from tests.support import asset as asset_command


def note(core, asset, value):
    return core.post("/attributes", assetId=asset, typeId=NOTE, value=value)["id"]


def test_an_attribute_keeps_its_id_through_changes_and_undo(core):
    ok(core.catalog.run([core.asset("a", attributes={"Note": ["imported"]})]))
    asset = core.assets()["a"]["id"]
    [id] = core.attributes(asset)
    for value in ("second", "third"):
        assert core.patch(f"/attributes/{id}", value=value)["id"] == id
    core.undo()
    assert core.attributes(asset) == {id: "second"}
    core.undo()  # the undo
    assert core.get(f"/attributes/{id}")["value"] == "third"
    with Catalog(core.server.db).snapshot() as of_another_process:
        assert of_another_process.characteristics.attribute(id).value == "third"

    again = note(core, asset, "imported")
    assert core.attributes(asset) == {id: "third", again: "imported"}
    core.delete(f"/attributes/{id}")
    assert core.attributes(asset) == {again: "imported"}
    core.undo()
    core.delete(f"/assets/{asset}")
    core.undo()
    assert core.attributes(asset) == {id: "third", again: "imported"}


def test_attribute_ids_hold_under_any_series_of_writes(lite_core):
    core, chance = lite_core, random.Random(1)
    asset, expected = core.table("a"), {}
    for _ in range(60):
        before, free = dict(expected), sorted(set("abcde") - set(expected.values()))
        step = chance.choice(
            ["add"] * bool(free) + ["change"] * bool(free and expected) * 3 + ["remove"] * bool(expected)
        )
        id = chance.choice(sorted(expected)) if expected else None
        if step == "add":
            id = note(core, asset, value := chance.choice(free))
            assert id not in expected
            expected[id] = value
        elif step == "change":
            expected[id] = core.patch(f"/attributes/{id}", value=chance.choice(free))["value"]
        else:
            core.delete(f"/attributes/{id}")
            del expected[id]
        if chance.random() < 0.2:
            core.undo()
            expected = before
        assert core.attributes(asset) == expected


def test_equal_values_are_refused_and_a_bulk_may_swap_them(core):
    asset = core.table("a")
    bodies = [{"assetId": asset, "typeId": NOTE, "value": value} for value in "yx"]
    y, x = (one["id"] for one in core.post("/attributes/bulk", bodies))
    assert "already exists" in core.refuses(400, "POST", "/attributes", bodies[0])
    assert "already exists" in core.refuses(400, "PATCH", f"/attributes/{x}", value="y")
    core.patch("/attributes/bulk", [{"id": x, "value": "y"}, {"id": y, "value": "x"}])
    assert core.attributes(asset) == {x: "y", y: "x"}

    kept = {one["value"]: one["id"] for one in core.put(f"/assets/{asset}/attributes", typeId=NOTE, values=["x", "z"])}
    assert (kept.keys(), kept["x"]) == ({"x", "z"}, y)
    core.delete("/attributes/bulk", [y, y])
    assert core.attributes(asset) == {kept["z"]: "z"}
    assert core.put(f"/assets/{asset}/attributes", typeId=NOTE, values=[""]) == []


def test_values_of_every_kind_read_back(core):
    asset = core.table("a")
    for kind, first, second, shown in (
        ("NUMERIC", 1.5, "007", 7),
        ("BOOLEAN", True, "false", False),
        ("DATE", 1767225600000, "2026-01-02", 1767312000000),
        ("STRING", "<b>x</b>", 17, "17"),
        ("SINGLE_VALUE_LIST", "a", "B", "b"),
        ("MULTI_VALUE_LIST", ["a", "b"], "b", ["b"]),
    ):
        type = core.post("/attributeTypes", name=f"{core.name} {kind}", kind=kind, allowedValues=["a", "b"])["id"]
        added = core.post("/attributes", assetId=asset, typeId=type, value=first)
        changed = core.patch(f"/attributes/{added['id']}", value=second)
        assert (added["value"], changed["value"], changed["id"]) == (first, shown, added["id"])
    assert "already exists" in core.refuses(400, "POST", "/attributes", assetId=asset, typeId=type, value=["a"])
    [whole] = core.put(f"/assets/{asset}/attributes", typeId=type, values=[["a"], "b"])
    assert (whole["id"], whole["value"]) == (added["id"], ["a", "b"])


def test_a_relation_keeps_its_id_and_dates_when_its_ends_change(core):
    column, tables = core.column("c"), [core.table(name) for name in "tuv"]
    added = core.relate(column, tables[0], startingDate=5)
    path = f"/relations/{added['id']}"
    assert core.get(path) == added
    assert core.patch(path, endingDate=9)["endingDate"] == 9
    for table in (tables[1], tables[2], tables[0]):
        changed = core.patch(path, targetId=table)
        assert (changed["id"], changed["target"]["id"]) == (added["id"], table)
        assert (changed["startingDate"], changed["endingDate"]) == (5, 9)
        assert core.get("/relations", sourceId=column)["results"] == [changed] == [core.get(path)]
    core.undo()
    assert core.get(path)["target"]["id"] == tables[2]
    other = core.relate(column, tables[0])
    assert other["id"] != added["id"]
    assert "already exists" in core.refuses(400, "PATCH", path, targetId=tables[0])
    core.delete("/relations/bulk", [added["id"]])
    assert core.get("/relations", sourceId=column)["results"] == [other]


def test_a_set_of_relations_is_replaced_in_one_direction(core):
    table, columns = core.table("t"), [core.column(name) for name in "abc"]
    bodies = [{"sourceId": id, "targetId": table, "typeId": PART_OF} for id in columns[:2]]
    _, stays = core.post("/relations/bulk", bodies)
    body = {"typeId": PART_OF, "relationDirection": "TO_SOURCE"}
    now = core.put(f"/assets/{table}/relations", **body, relatedAssetIds=[*columns[1:], columns[1]])
    assert ([one["source"]["name"] for one in now], now[0]) == (["b", "c"], stays)
    body["relationDirection"] = "TO_TARGET"
    assert core.put(f"/assets/{table}/relations", **body, relatedAssetIds=[]) == []
    assert core.get("/relations", targetId=table)["results"] == now
    assert "relatedAssetIds[0]" in core.refuses(
        400, "PUT", f"/assets/{table}/relations", **body, relatedAssetIds=columns
    )


def test_a_complex_relation_changes_only_in_what_is_given(core):
    a, b, c = map(core.table, "abc")

    def seen(shape):
        return {leg["role"]: leg["asset"]["id"] for leg in shape["legs"]}, sorted(
            one["value"] for one in shape["attributes"]
        )

    attributes = {NOTE: [{"value": "note"}], DESCRIPTION: [{"value": "text"}]}
    added = core.post("/complexRelations", complexRelationTypeId=FACT_TYPE, legs=legs(a, b), attributes=attributes)
    path = f"/complexRelations/{added['id']}"
    assert seen(added) == ({"Head": a, "Tail": b}, ["note", "text"])
    assert core.post("/complexRelations", complexRelationTypeId=FACT_TYPE, legs=legs(a, b))["id"] != added["id"]
    [id] = [one["id"] for one in added["attributes"] if one["value"] == "note"]
    assert core.patch(f"/attributes/{id}", value="new")["id"] == id
    assert seen(core.patch(path, legs=legs(c, a))) == ({"Head": c, "Tail": a}, ["new", "text"])
    changed = core.patch(path, relations={TAIL: [{"id": b}]}, attributes={DESCRIPTION: []})
    assert seen(changed) == ({"Head": c, "Tail": b}, ["new"])
    assert core.get(path) == changed
    assert "at least 1" in core.refuses(400, "PATCH", path, relations={HEAD: []})
    core.delete(path)
    assert core.is_gone(path)
    core.undo()
    assert seen(core.get(path)) == seen(changed)


def test_responsibilities_are_added_set_and_removed(core):
    asset = core.table("a")
    holders = [core.community, core.domain, asset]
    added = core.post(
        "/responsibilities/bulk", [{"roleId": OWNER, "ownerId": ADMIN, "resourceId": id} for id in holders]
    )
    assert [one["baseResource"]["id"] for one in added] == holders
    assert [core.get(f"/responsibilities/{one['id']}") for one in added] == added
    both = core.put(f"/assets/{asset}/responsibilities", roleId=OWNER, ownerIds=[EVERYONE, ADMIN])
    assert {one["owner"]["resourceType"] for one in both} == {"User", "UserGroup"}
    core.delete("/responsibilities/bulk", [one["id"] for one in added])
    assert [one["owner"]["id"] for one in core.get("/responsibilities", resourceIds=asset)["results"]] == [EVERYONE]
    core.refuses(404, "DELETE", f"/responsibilities/{added[0]['id']}")


def test_tags_are_set_renamed_merged_and_removed(core):
    a, b = core.table("a"), core.table("b")
    x, y, z = (f"{core.name} {name}" for name in "xyz")

    def tags(asset):
        return {tag["name"]: tag["id"] for tag in core.get(f"/assets/{asset}/tags")}

    core.put(f"/assets/{b}/tags", tagNames=[x])
    core.post(f"/assets/{a}/tags", tagNames=[x])
    ids = {tag["name"]: tag["id"] for tag in core.post(f"/assets/{a}/tags", tagNames=[x, y])}
    assert tags(a) == ids
    assert "already exists" in core.refuses(400, "PATCH", f"/tags/{ids[x]}", name=y)
    assert core.patch(f"/tags/{ids[x]}", name=z)["id"] == ids[x]
    assert tags(b) == {z: ids[x]}
    core.post(f"/assets/{b}/tags", tagNames=[x])
    assert len(set(tags(b).values())) == 2
    core.delete(f"/assets/{b}/tags", {"tagNames": [x, "never there"]})
    assert core.send("POST", "/tags/merge", fromId=ids[x], toId=ids[y]).status_code == 204
    assert tags(a) == tags(b) == {y: ids[y]}
    core.delete(f"/tags/{ids[y]}")
    assert tags(a) == tags(b) == {}
    core.undo()
    assert tags(b) == {y: ids[y]}


def test_the_counts_of_tags_follow_every_job(catalog):
    chance = random.Random(1)
    ok(catalog.run(BASE))
    for _ in range(25):
        for _ in range(chance.randrange(3)):
            one = asset_command(chance.choice("abcd"), tags=chance.sample("xyz", chance.randrange(3)))
            ok(catalog.run([remove(one) if chance.random() < 0.2 else one]))
        if chance.random() < 0.2:
            catalog.prune_history(keep=chance.randrange(2))
        elif chance.random() < 0.2:
            catalog.undo("last")
        with catalog.snapshot() as snapshot:
            counted = {tag.name: tag.assets for tag in snapshot.tags.all()}
        assert counted == Counter(tag for command in catalog.export() for tag in command.get("tags", ()))


@pytest.mark.parametrize("way", ["POST", "PUT", "json-job", "synchronize/{}/batch/json-job", "csv-job"])
def test_the_current_user_can_be_an_owner(lite_core, way):
    core, table = lite_core, lite_core.table("t")
    core.http.auth = (name := core.name, core.server.create_key(name, "catalog:write"))
    me, before = core.get("/users/current"), core.catalog.dump_model()
    owned = {"resourceType": "Asset", "identifier": {"id": table}}
    owned["responsibilities"] = {"Owner": [{"user": {"id": "${1}" if way == "csv-job" else me["id"]}}]}
    if way == "POST":
        core.post("/responsibilities", resourceId=table, roleId=OWNER, ownerId=me["id"])
    elif way == "PUT":
        core.put(f"/assets/{table}/responsibilities", roleId=OWNER, ownerIds=[me["id"]])
    elif way == "csv-job":
        assert core.run(me["id"].encode(), way, template=json.dumps([owned]))["result"] == "SUCCESS"
    else:
        assert core.run([owned], way.format(name), continueOnError="true")["result"] == "SUCCESS"
    [found] = core.get("/responsibilities", resourceIds=table)["results"]
    assert (found["owner"]["id"], found["owner"]["name"]) == (me["id"], name)
    assert core.get("/users", userId=me["id"])["results"] == [me]
    assert [job["result"] for job in core.catalog.jobs(2)] == ["success", "success"]  # the first try left no trace
    core.undo()
    assert core.catalog.dump_model() == before


def test_a_key_does_not_take_the_name_of_another_user(lite):
    def owned(name, **user):
        return [community(name, responsibilities={"Owner": [{"user": user}]})]

    ok(lite.acting_as("Admin", lambda progress: None).run([community("A")]))
    ok(lite.run(owned("B", id=user_id("Admin")), owned("C", userName="Admin")))
    assert {user["name"] for user in lite.dump_model()["users"]} >= {"Admin", "Admin (key)"}
    assert not lite.run(owned("D", id=user_id("nobody"))).ok


def test_a_body_may_repeat_what_it_cannot_change(lite_core):
    core, table, column = lite_core, lite_core.table("t"), lite_core.column("c")
    type = {"name": core.name, "kind": "STRING", "stringType": "RICH_TEXT"}
    note = {"assetId": table, "typeId": NOTE, "value": "a"}
    relation = {"sourceId": column, "targetId": table, "typeId": PART_OF}
    for path, body, change, others in [
        ("/attributeTypes", type, {"description": "d"}, {"kind": "DATE", "stringType": "PLAIN_TEXT"}),
        ("/attributes", note, {"value": "b"}, {"assetId": column, "typeId": DESCRIPTION}),
        ("/relations", relation, {"startingDate": 1}, {"typeId": HEAD}),
    ]:
        url = f"{path}/{core.post(path, body)['id']}"
        assert core.patch(url, body | change).items() >= change.items()
        for field, other in others.items():
            assert f"`$.{field}`" in core.refuses(400, "PATCH", url, body | {field: other})
    assert core.put(f"/assets/{table}/attributes", assetId=table, typeId=NOTE, values=["c"])[0]["value"] == "c"
    assert "`$.assetId`" in core.refuses(400, "POST", f"/assets/{table}/tags", assetId=column, tagNames=["x"])


def test_a_relations_dates_outlast_a_merge(core):
    def dates(table):
        found = core.get("/relations", targetId=table)["results"]
        return {one["source"]["name"]: (one.get("startingDate"), one.get("endingDate")) for one in found}

    old, new = core.table("old"), core.table("new")
    moved, undated, dated = map(core.column, ("moved", "undated", "dated"))
    for column in (moved, undated, dated):
        core.relate(column, old, startingDate=1, endingDate=2)
    core.relate(undated, new)
    core.relate(dated, new, startingDate=3)
    before = dates(old), dates(new)
    ok(core.catalog.merge(old, new))
    assert dates(new) == {"moved": (1, 2), "undated": (1, 2), "dated": (3, None)}
    core.undo()
    assert (dates(old), dates(new)) == before
