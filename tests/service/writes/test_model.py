"""Types and statuses."""

import uuid

from importer import Catalog
from importer.editing.model_entries import AddStatus, ChangeStatus
from importer.editing.model_removals import RemoveEntry
from importer.model.entry import STATUSES
from tests.service.helpers import ABSENT, TABLE, refused, succeeded
from tests.service.writes.support import NOTE
from tests.support import ok


def test_types_read_back_as_they_were_written(core, tmp_path):
    id = str(uuid.uuid4())
    given = {"id": id, "name": core.name, "publicId": core.name, "description": "d", "ratingEnabled": True}
    added = core.post("/assetTypes", given | {"parentId": TABLE, "symbolType": "NONE", "color": "#112233"})
    assert given.items() <= added.items()
    assert (added["parent"]["id"], added["symbolData"]) == (TABLE, {"symbolType": "NONE", "color": "#112233"})
    changed = core.patch(f"/assetTypes/{id}", name=f"{core.name} 2")
    assert changed == added | {"name": f"{core.name} 2"} == core.get(f"/assetTypes/{id}")

    copy = Catalog(tmp_path / "copy.db")
    ok(copy.load_model(core.catalog.dump_model()))
    assert copy.dump_model() == core.catalog.dump_model()
    core.undo()
    assert core.get(f"/assetTypes/{id}") == added


def test_a_wrong_type_is_refused(lite_core):
    core = lite_core
    parent, child = str(uuid.uuid4()), f"{core.name} child"
    bodies = [{"id": parent, "name": core.name, "parentId": TABLE}, {"name": child, "parentId": parent}]
    child_id = core.post("/assetTypes/bulk", bodies)[1]["id"]
    link = {"sourceTypeId": parent, "targetTypeId": TABLE, "role": "r", "coRole": "c"}
    link_id = core.post("/relationTypes", link)["id"]
    core.post("/relations", sourceId=core.table("a", child_id), targetId=core.table("b"), typeId=link_id)
    choice = core.post("/attributeTypes", name=core.name, kind="SINGLE_VALUE_LIST", allowedValues=["x"])["id"]
    core.post("/attributes", assetId=core.assets()["a"]["id"], typeId=choice, value="x")
    for status, method, path, body, words in (
        (400, "POST", "/assetTypes", {"name": "Table"}, "already exists"),
        (400, "POST", "/assetTypes", {"name": "n", "id": parent}, "$.id"),
        (400, "POST", "/assetTypes", {"name": "n", "publicId": "Table"}, "$.publicId"),
        (404, "POST", "/assetTypes", {"name": "n", "parentId": ABSENT}, "$.parentId"),
        (400, "POST", "/statuses/bulk", [{"name": core.name}] * 2, "$[1].name"),
        (400, "POST", "/relationTypes", link, "already exists"),
        (400, "POST", "/attributeTypes", {"name": "n"}, "kind"),
        (400, "PATCH", f"/attributeTypes/{choice}", {"kind": "STRING"}, "kind"),
        (400, "PATCH", f"/attributeTypes/{choice}", {"allowedValues": ["y"]}, "has a value"),
        (400, "PATCH", f"/assetTypes/{parent}", {"name": child}, "already exists"),
        (400, "PATCH", f"/assetTypes/{parent}", {"parentId": child_id}, "own supertype"),
        (400, "PATCH", f"/assetTypes/{child_id}", {"parentId": TABLE}, "no longer fit"),
        (400, "DELETE", f"/assetTypes/{parent}", {}, "uses it"),
        (400, "DELETE", f"/assetTypes/{child_id}", {}, 'asset "a" uses it'),
        (400, "DELETE", f"/relationTypes/{link_id}", {}, "uses it"),
        (400, "DELETE", f"/attributeTypes/{choice}", {}, "uses it"),
        (400, "DELETE", f"/attributeTypes/{NOTE}", {}, "built in"),
    ):
        assert words in core.refuses(status, method, path, body), (path, body)
    core.delete(f"/domains/{core.domain}")
    core.delete(f"/relationTypes/{link_id}")
    core.delete("/assetTypes/bulk", [parent, child_id])
    assert core.is_gone(f"/assetTypes/{parent}")


def test_what_a_sync_relies_on_is_in_use(core):
    type = core.post("/attributeTypes", name=core.name, kind="STRING")["id"]
    status = core.post("/statuses", name=core.name)["id"]
    ok(core.catalog.sync(core.name, [core.asset("a", attributes={core.name: ["x"]})], on_missing=f"status:{core.name}"))
    core.put(f"/assets/{core.assets()['a']['id']}/attributes", typeId=type, values=[])
    for path in (f"/attributeTypes/{type}", f"/statuses/{status}"):
        assert "sync" in core.refuses(400, "DELETE", path)
    ok(core.catalog.sync(core.name, [core.asset("a")], on_missing="remove"))
    core.delete(f"/attributeTypes/{type}")
    core.delete(f"/statuses/{status}")
    ok(core.catalog.sync(core.name, [core.asset("a")]))


def test_an_undo_neither_doubles_a_name_nor_brings_back_what_lacks_its_type(core):
    type = core.post("/assetTypes", name=core.name)["id"]
    core.delete(f"/assets/{core.table('a', type)}")
    asset_removal = core.last_job()["job"]
    core.delete(f"/assetTypes/{type}")
    type_removal = core.last_job()["job"]
    assert [change.fields["type"]["before"] for change in core.catalog.job(asset_removal).changes] == [core.name]
    assert "would lack" in core.catalog.undo(asset_removal, force=True).errors[0].message
    namesake = core.post("/assetTypes", name=core.name)["id"]
    assert "taken the place" in core.catalog.undo(type_removal, force=True).errors[0].message
    core.delete(f"/assetTypes/{namesake}")
    ok(core.catalog.undo(type_removal))
    ok(core.catalog.undo(asset_removal))
    assert core.assets()["a"]["type"]["id"] == type


def test_the_model_and_the_contents_have_a_scope_each(lite_core):
    core = lite_core
    for scope, allowed, forbidden in (("model", "statuses", "communities"), ("catalog", "communities", "statuses")):
        name = f"{core.name}-{scope}"
        with core.server.client(auth=(name, core.server.create_key(name, f"{scope}:write"))) as client:
            assert succeeded(client.post(f"/{allowed}", json={"name": name}))["name"] == name
            refused(client.post(f"/{forbidden}", json={"name": name}), 403)


def test_every_change_of_the_model_reaches_those_who_have_read_it(catalog):
    def statuses():
        with catalog.snapshot() as snapshot:
            return {entry.name for entry in snapshot.model.section(STATUSES)} & {"a", "b", "c"}

    other, (a, b) = catalog.acting_as("someone else"), (AddStatus(name=name) for name in "ab")
    assert statuses() == set()
    for edit, options, expected in (
        (a, {"dry_run": True}, ""),
        (a, {}, "a"),
        (b, {}, "ab"),
        (RemoveEntry(id=a.id, section=STATUSES), {}, "b"),
        (ChangeStatus(id=b.id, name="c"), {}, "c"),
    ):
        ok(other.edit([edit], **options))
        assert statuses() == set(expected)
    assert not other.edit([a, a]).ok
    assert statuses() == {"c"}
    ok(other.undo("last"))
    assert statuses() == {"b"}


def test_a_script_can_tell_a_duplicate_by_its_error_code(lite_core):
    core, table = lite_core, lite_core.table("t")
    note = {"assetId": table, "typeId": NOTE, "value": "a"}
    core.post("/attributes", note)
    type = core.post("/assetTypes", name=core.name)["id"]
    other = core.table("other", type)
    for method, path, body, code in [
        ("POST", "/assets", core.table_body("t"), "termAlreadyExists"),
        ("POST", "/assets/bulk", [core.table_body("new", id=table)], "termAlreadyExists"),
        ("PATCH", f"/assets/{other}", {"name": "t"}, "termAlreadyExists"),
        ("POST", "/assetTypes", {"name": "Table"}, "conceptTypeAlreadyExists"),
        ("POST", "/domainTypes", {"name": "Glossary"}, "conceptTypeAlreadyExists"),
        ("POST", "/communities", {"name": core.name}, "already-exists"),
        ("POST", "/attributes", note, "already-exists"),
        ("POST", "/assets/bulk", [core.table_body("new")] * 2, "conflict"),
        ("DELETE", f"/assetTypes/{type}", {}, "in-use"),
    ]:
        error = core.send(method, path, body).json()
        assert (error["statusCode"], error["errorCode"], error["properties"]) == (400, code, {})
