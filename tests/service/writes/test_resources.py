"""Communities, domains and assets, and what holds for every write."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from importer.editing.resources import ChangeAsset
from importer.service.rest.writes.answers import answer
from tests.service.helpers import ABSENT, ACCEPTED, COLUMN, DESCRIPTION, TABLE, outcome, refused
from tests.service.writes.support import ADMIN, DICTIONARY, FACT_TYPE, NOTE, OWNER, ROWS, legs
from tests.support import PART_OF, ok

BUILT_IN_COMMUNITY = "00000000-0000-0000-0001-000100000001"


def test_an_asset_is_added_renamed_moved_retyped_and_undone(core):
    id = str(uuid.uuid4())
    added = core.post("/assets", core.table_body("a", id=id.upper(), excludedFromAutoHyperlinking=True))
    assert (added["id"], added["displayName"], added["excludedFromAutoHyperlinking"]) == (id, "a", True)
    assert core.get(f"/assets/{id}") == added
    assert [core.last_job()[field] for field in ("verb", "subject", "actor")] == ["add", f"asset {id}", "test"]

    other = core.post("/domains", name="E", communityId=core.community, typePublicId="PhysicalDataDictionary")["id"]
    changed = core.patch(
        f"/assets/{id}", name="b", domainId=other, typeId=COLUMN, statusId=ACCEPTED, excludedFromAutoHyperlinking=False
    )
    assert [changed[field]["id"] for field in ("domain", "type", "status")] == [other, COLUMN, ACCEPTED]
    assert (changed["name"], changed["displayName"], changed["excludedFromAutoHyperlinking"]) == ("b", "a", False)
    assert core.catalog.history(id=id)[-1]["changes"][0]["fields"]["name"] == {"before": "a", "after": "b"}

    core.undo()
    restored = core.get(f"/assets/{id}")
    assert restored == added | {field: restored[field] for field in ("lastModifiedBy", "lastModifiedOn")}


def test_communities_nest_move_and_detach(core):
    outer, inner = str(uuid.uuid4()), f"{core.name} inner"
    bodies = [{"id": outer, "name": f"{core.name} outer", "description": "x"}, {"name": inner, "parentId": outer}]
    id = core.post("/communities/bulk", bodies)[1]["id"]
    assert "own ancestor" in core.refuses(400, "PATCH", f"/communities/{outer}", parentId=id)
    assert core.patch(f"/communities/{id}", parentId=core.community)["parent"]["id"] == core.community
    assert "description" not in core.patch(f"/communities/{outer}", description="")
    assert "parent" not in core.post(f"/communities/{id}/root")
    core.undo()
    assert core.get(f"/communities/{id}")["parent"]["id"] == core.community


def test_a_bulk_is_one_job_and_answers_in_its_order(core):
    names = [f"t{number}" for number in range(30, 0, -1)]
    added = core.post("/assets/bulk", [core.table_body(name) for name in names])
    assert [one["name"] for one in added] == names
    assert (core.last_job()["subject"], core.last_job()["summary"]["Asset"]["added"]) == ("30 assets", 30)
    first, second = added[:2]
    swapped = core.patch("/assets/bulk", [{"id": first["id"], "name": "t29"}, {"id": second["id"], "name": "t30"}])
    assert [one["name"] for one in swapped] == ["t29", "t30"]
    core.delete("/assets/bulk", [one["id"] for one in added[1:]])
    assert list(core.assets()) == ["t29"]
    core.undo()
    assert len(core.assets()) == 30
    assert core.post("/assets/bulk", []) == []


def test_a_bulk_with_one_wrong_item_changes_nothing(core):
    id = core.table("a")
    good = core.table_body("b")
    for status, method, body, place in (
        (400, "POST", [good, core.table_body("a")], "$[1].name"),
        (400, "POST", [good, good], "$[1].name"),
        (400, "POST", [good | {"id": ABSENT}, core.table_body("c", id=ABSENT)], "$[1].id"),
        (404, "POST", [good, core.table_body("c", ABSENT)], "$[1].typeId"),
        (400, "POST", [good, {"name": "c"}], "$[1]"),
        (404, "PATCH", [{"id": id, "name": "b"}, {"id": ABSENT, "name": "c"}], "$[1]"),
        (400, "PATCH", [{"id": id, "name": "b"}, {"id": id, "name": "c"}], "$[1].id"),
        (404, "DELETE", [id, ABSENT], "$[1]"),
        (404, "DELETE", [id, core.domain], "$[1]"),
        (400, "DELETE", [id, "a"], "$[1]"),
    ):
        assert f"`{place}`" in core.refuses(status, method, "/assets/bulk", body)


def test_a_wrong_body_is_refused_with_the_fields_name(lite_core):
    core = lite_core
    table, column = core.table("t"), core.column("c")
    core.relate(column, table)
    core.post("/responsibilities", roleId=OWNER, ownerId=ADMIN, resourceId=table)
    body, relation = core.table_body("new"), {"sourceId": column, "targetId": table, "typeId": PART_OF}
    attribute = {"assetId": table, "typeId": ROWS}
    duty = {"roleId": OWNER, "ownerId": ADMIN, "resourceId": table}
    for status, method, path, fields, name in (
        (400, "POST", "/assets", body | {"name": None}, "name"),
        (400, "POST", "/assets", body | {"name": ""}, "name"),
        (400, "POST", "/assets", body | {"name": "a\0"}, "name"),
        (400, "POST", "/assets", body | {"name": "a" * 2001}, "name"),
        (400, "POST", "/assets", body | {"name": "t"}, "name"),
        (400, "POST", "/assets", body | {"id": table}, "id"),
        (400, "POST", "/assets", body | {"id": core.domain}, "id"),
        (400, "POST", "/assets", body | {"id": "00000000-0000-0000-1234-123456789012"}, "id"),
        (400, "POST", "/assets", body | {"domainId": "D"}, "domainId"),
        (404, "POST", "/assets", body | {"domainId": core.community}, "domainId"),
        (400, "POST", "/assets", body | {"typeId": None}, "typeId"),
        (400, "POST", "/assets", body | {"typePublicId": "Column"}, "typePublicId"),
        (404, "POST", "/assets", body | {"statusId": TABLE}, "statusId"),
        (400, "POST", "/assets", body | {"description": "lost"}, "description"),
        (400, "PATCH", f"/assets/{table}", {"nmae": "u"}, "nmae"),
        (400, "PATCH", f"/assets/{table}", {"id": column}, "id"),
        (400, "PATCH", f"/assets/{table}", {"name": "c"}, "name"),
        (400, "PATCH", f"/assets/{table}", {"typeId": COLUMN}, "typeId"),
        (400, "POST", "/communities", {"name": core.name}, "name"),
        (404, "POST", "/communities", {"name": "n", "parentId": ABSENT}, "parentId"),
        (400, "POST", "/domains", {"name": "D", "communityId": core.community, "typeId": DICTIONARY}, "name"),
        (400, "POST", "/attributes", attribute, "value"),
        (400, "POST", "/attributes", attribute | {"value": 1.5}, "value"),
        (400, "POST", "/attributes", attribute | {"value": ""}, "value"),
        (400, "POST", "/attributes", attribute | {"value": [1]}, "value"),
        (400, "POST", "/attributes", attribute | {"value": {}}, "value"),
        (404, "POST", "/attributes", attribute | {"value": 1, "assetId": core.domain}, "assetId"),
        (400, "PUT", f"/assets/{table}/attributes", {"typeId": ROWS, "values": ["x"]}, "values"),
        (400, "POST", "/relations", relation, "targetId"),
        (400, "POST", "/relations", relation | {"sourceId": table}, "typeId"),
        (404, "POST", "/relations", relation | {"sourceId": ABSENT}, "sourceId"),
        (400, "PUT", f"/assets/{table}/relations", {"typeId": PART_OF, "relatedAssetIds": []}, "relationDirection"),
        (400, "POST", "/responsibilities", duty, "ownerId"),
        (400, "POST", "/responsibilities", duty | {"resourceType": "Domain"}, "resourceType"),
        (404, "POST", "/responsibilities", duty | {"ownerId": ABSENT}, "ownerId"),
        (400, "POST", "/responsibilities", duty | {"resourceId": None}, "resourceId"),
        (400, "PUT", f"/assets/{table}/tags", {}, "tagNames"),
        (400, "POST", f"/assets/{table}/tags", {"tagNames": [""]}, "tagNames[0]"),
        (
            400,
            "POST",
            "/complexRelations",
            {"complexRelationTypeId": FACT_TYPE, "legs": legs(table, column)[1:]},
            "legs",
        ),
        (404, "POST", "/complexRelations", {"typeId": FACT_TYPE, "legs": legs(table, ABSENT)}, "legs[1].assetId"),
    ):
        assert f"{name}`" in core.refuses(status, method, path, fields), (path, fields)
    for content in (b"[]", b"{", b"null", b'{"name": "\\ud800"}', b"\xff", b"[" * 100_000):
        refused(core.http.post("/assets", content=content), 400)
    assert "simulation" in core.refuses(400, "POST", "/assets?simulation=true", body)


@pytest.mark.parametrize(
    "collection",
    ["assets", "domains", "communities", "attributes", "relations", "complexRelations", "tags", "statuses"],
)
def test_what_is_absent_is_neither_created_nor_deleted(lite_core, collection):
    body = {"attributes": {"value": "x"}, "relations": {}, "complexRelations": {}}.get(collection, {"name": "x"})
    assert ABSENT in lite_core.refuses(404, "PATCH", f"/{collection}/{ABSENT}", body)
    assert ABSENT in lite_core.refuses(404, "DELETE", f"/{collection}/{ABSENT}")


def test_removal_jobs_take_the_contents_or_nothing(core):
    asset = core.table("a")
    for ids in ([core.community, ABSENT], [core.community, BUILT_IN_COMMUNITY]):
        assert outcome(core.wait(core.post("/communities/removalJobs", ids)["id"])) == ("ERROR", "FAILURE")
    assert not core.is_gone(f"/assets/{asset}")
    job = core.wait(core.post("/domains/removalJobs", [core.domain])["id"])
    assert (job["result"], core.is_gone(f"/assets/{asset}")) == ("SUCCESS", True)
    ok(core.catalog.undo(job["id"]))
    assert not core.is_gone(f"/assets/{asset}")
    job = core.wait(core.post("/communities/removalJobs", [core.community])["id"])
    assert (job["type"], job["result"], core.is_gone(f"/assets/{asset}")) == ("REMOVECOMMUNITIES", "SUCCESS", True)


def test_writes_at_the_same_time_lose_nothing(core):
    id = core.table("a")

    def write(number):
        core.post(f"/assets/{id}/tags", tagNames=[f"{core.name}{number}"])
        assert core.post("/attributes", assetId=id, typeId=NOTE, value=f"n{number}")["value"] == f"n{number}"
        assert core.patch(f"/assets/{id}", displayName=f"d{number}")["displayName"] == f"d{number}"
        return core.send("POST", "/assets", core.table_body("wanted by all")).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(write, range(6))) == [201, *[400] * 5]
    assert (len(core.get(f"/assets/{id}/tags")), len(core.attributes(id))) == (6, 6)


def test_an_answer_shows_what_its_own_job_wrote(core):
    id = core.table("a")
    edits = [ChangeAsset(id=uuid.UUID(id), name="b")]
    job = ok(core.catalog.edit(edits)).job
    then = core.get(f"/assets/{id}")
    core.patch(f"/assets/{id}", name="c", excludedFromAutoHyperlinking=True)
    core.delete(f"/communities/{core.community}")
    assert answer(core.catalog, job, edits) == [then]


def test_a_sync_takes_writes_for_peoples_work(core):
    def table(name):
        return core.asset(name, attributes={"Description": ["from the source"]})

    names = ["renamed", "described", "noted", "tagged", "owned", "related", "moved to", "untouched", "t"]
    column = core.asset("c", "Column", relations={f"{PART_OF}:TARGET": [core.ref("t")]})
    source = [*map(table, names), column]
    ok(core.catalog.sync(core.name, source))
    ids = {name: asset["id"] for name, asset in core.assets().items()}
    core.patch(f"/assets/{ids['renamed']}", displayName="Better")
    [description] = core.attributes(ids["described"])
    core.patch(f"/attributes/{description}", value="by hand")
    core.post("/attributes", assetId=ids["noted"], typeId=DESCRIPTION, value="by hand")
    core.post(f"/assets/{ids['tagged']}/tags", tagNames=["pii"])
    core.put(f"/assets/{ids['owned']}/responsibilities", roleId=OWNER, ownerIds=[ADMIN])
    core.relate(ids["c"], ids["related"])
    [relation] = core.get("/relations", targetId=ids["t"])["results"]
    core.patch(f"/relations/{relation['id']}", targetId=ids["moved to"])

    ok(core.catalog.sync(core.name, source))
    assert core.attributes(ids["described"]) == {description: "by hand"}
    ok(core.catalog.sync(core.name, [table("t"), column], force=True))
    assert core.assets().keys() == ids.keys() - {"untouched"}
    assert core.get(f"/relations/{relation['id']}")["target"]["name"] == "moved to"


def test_a_detached_community_stays_so_under_its_sync(lite_core):
    core = lite_core
    source = [{"resourceType": "Community", "identifier": {"name": f"{core.name} in"}, "parent": {"name": core.name}}]
    ok(core.catalog.sync(core.name, source))
    [inner] = core.get("/communities", parentId=core.community)["results"]
    core.post(f"/communities/{inner['id']}/root")
    ok(core.catalog.sync(core.name, source))
    assert "parent" not in core.get(f"/communities/{inner['id']}")


def test_a_write_that_goes_through_the_queue_gives_the_same_answer(lite_core):
    """A body over a megabyte is left to the worker."""
    core, text = lite_core, "é" * 2**20
    asset = core.table("a")
    bodies = [{"assetId": asset, "typeId": type, "value": value} for type, value in ((NOTE, text), (DESCRIPTION, 1.0))]
    added = core.post("/attributes/bulk", bodies)
    assert [one["value"] for one in added] == [text, "1.0"]
    assert "`$[0].value`" in core.refuses(400, "POST", "/attributes/bulk", bodies)


def test_a_path_may_end_in_a_slash(lite_core):
    id = lite_core.post("/assets/", lite_core.table_body("t"))["id"]
    assert lite_core.get("/assets/", domainId=lite_core.domain)["results"] == [lite_core.get(f"/assets/{id}/")]


def test_a_bad_id_is_quoted(lite_core):
    assert refused(lite_core.http.get("/assets?domainId="), 400) == 'domainId: "" is not a UUID'
    assert refused(lite_core.http.delete("/assets/None"), 400) == 'id: "None" is not a UUID'
