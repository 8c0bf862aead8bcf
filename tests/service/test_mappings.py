import uuid

import pytest

from tests.service.helpers import ABSENT, outcome, refused, succeeded


@pytest.fixture
def ids(api):
    api.run(api.commands("a", "b", "c"))
    return {name: asset["id"] for name, asset in api.assets().items()}


def new(api, entity, resource, **fields):
    return {"externalSystemId": api.name, "externalEntityId": entity, "mappedResourceId": resource, **fields}


def listed(api, **filters):
    found = api.get("/mappings", externalSystemId=api.name, **filters)["results"]
    return {one["externalEntityId"]: one.get("mappedResource", {}).get("name") for one in found}


@pytest.mark.parametrize(
    "by", ["{id}", "externalSystem/{system}/externalEntity/x%2F1%25", "externalSystem/{system}/mappedResource/{a}"]
)
def test_one_mapping_by_each_of_its_keys(api, ids, by):
    response = api.http.post("/mappings", json=new(api, "x/1%", ids["a"], description="old", lastSyncDate=5))
    assert response.status_code == 201
    path = "/mappings/" + by.format(id=response.json()["id"], system=api.name, **ids)
    assert api.get(path) == response.json()
    assert api.http.head(path).status_code == 200
    changed = succeeded(api.http.patch(path, json={"externalEntityUrl": "https://example.com/1"}))
    assert (changed["description"], changed["externalEntityUrl"]) == ("old", "https://example.com/1")
    assert api.http.delete(path).status_code == 204
    for method in ("GET", "HEAD", "PATCH", "DELETE"):
        assert api.http.request(method, path).status_code == 404
    assert listed(api) == {}


def test_a_patch_may_change_the_key_that_it_goes_by(api, ids):
    id = succeeded(api.http.post("/mappings", json=new(api, "1", ids["a"])))["id"]
    system = f"/mappings/externalSystem/{api.name}"
    changed = [
        api.http.patch(f"{system}/externalEntity/1", json=new(api, "2", ids["a"])),
        api.http.patch(f"{system}/mappedResource/{ids['a']}", json={"mappedResourceId": ids["b"]}),
    ]
    assert ([succeeded(one)["id"] for one in changed], listed(api)) == ([id, id], {"2": "b"})
    refused(api.http.patch(f"/mappings/{id}", json={"id": ABSENT}), 400)


def test_a_new_mapping_gets_the_id_that_it_is_given(api, ids):
    id, other = str(uuid.uuid4()), str(uuid.uuid4())
    assert succeeded(api.http.post("/mappings", json=new(api, "1", ids["a"], id=id)))["id"] == id
    for taken in (new(api, "2", ids["b"], id=id), new(api, "1", ids["b"], id=other), new(api, "2", ids["a"], id=other)):
        refused(api.http.post("/mappings", json=taken), 400)
    assert listed(api) == {"1": "a"}
    api.http.delete(f"/assets/{ids['a']}")
    refused(api.http.post("/mappings", json=new(api, "2", ids["b"], id=id)), 400)


def test_bulk_writes_are_whole_or_nothing(api, ids):
    first, second = succeeded(api.http.post("/mappings/bulk", json=[new(api, "1", ids["a"]), new(api, "2", ids["b"])]))
    changes = [{"id": first["id"], "externalEntityId": "one"}, {"id": ABSENT, "description": "x"}]
    refused(api.http.patch("/mappings/bulk", json=changes), 404)
    assert listed(api) == {"1": "a", "2": "b"}
    succeeded(api.http.patch("/mappings/bulk", json=changes[:1]))
    succeeded(api.http.patch("/mappings/externalSystem/externalEntity/bulk", json=[new(api, "2", ids["c"])]))
    by_resource = {"externalSystemId": api.name, "mappedResourceId": ids["c"], "syncAction": "ADD"}
    succeeded(api.http.patch("/mappings/externalSystem/mappedResource/bulk", json=[by_resource]))
    assert listed(api, mappedResourceType="Asset") == {"one": "a", "2": "c"}
    assert (listed(api, syncAction="ADD"), listed(api, mappedResourceType="Domain")) == ({"2": "c"}, {})

    api.wait(succeeded(api.http.post("/mappings/removalJobs", json=[second["id"]]))["id"])
    assert listed(api) == {"one": "a"}
    job = api.wait(succeeded(api.http.post(f"/mappings/externalSystem/{api.name}/removalJobs"))["id"])
    assert (outcome(job), listed(api)) == (("COMPLETED", "SUCCESS"), {})


def test_what_is_refused_leaves_the_mappings_alone(api, ids):
    succeeded(api.http.post("/mappings", json=new(api, "1", ids["a"])))
    for body, cause in [
        (new(api, "1", ids["b"]), "exists already"),
        (new(api, "2", ids["a"]), "already mapped"),
        (new(api, "2", ABSENT), ABSENT),
        (new(api, "2", None), "needs mappedResourceId"),
        (new(api, "2", ids["b"], descripton="x"), "descripton"),
        (new(api, "2", ids["b"], syncAction="REMOVE"), "not supported"),
    ]:
        assert cause in refused(api.http.post("/mappings", json=body), 400)
    refused(api.http.post("/mappings/bulk", json=[new(api, "2", ids["b"]), new(api, "2", ids["c"])]), 400)
    assert listed(api) == {"1": "a"}


def test_a_mapping_outlives_its_resource_and_can_be_linked_again(api, ids):
    mapping = succeeded(api.http.post("/mappings", json=new(api, "1", ids["a"])))
    api.http.delete(f"/assets/{ids['a']}")
    assert listed(api) == {"1": None}
    assert succeeded(api.http.post("/mappings", json=new(api, "1", ids["b"])))["id"] == mapping["id"]
    assert listed(api) == {"1": "b"}
