"""Published clients, unmodified, create, change, read back and delete each kind of resource."""

import json

import collibra_core as cc
import pytest
from collibra_connector import CollibraConnector

from importer.service.testing import running_server
from tests.service.helpers import conform
from tests.service.test_clients import generated
from tests.service.writes.support import ADMIN, FACT_TYPE, HEAD, OWNER, TAIL, legs

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the clients' own

ASSET = "00000000-0000-0000-0000-000000031000"


def test_collibra_core(core):
    client, name, made = generated(cc, core.server), core.name, []

    def cycle(plural, noun, add, change, expected=None):
        """`add` gives a request's fields from a word that tells the three apart."""
        api = getattr(cc, f"{plural}Api")(client)
        one, many = noun_of(noun), noun_of(plural)
        add_request, change_request = getattr(cc, f"Add{noun}Request"), getattr(cc, f"Change{noun}Request")
        first = getattr(api, f"add_{one}")(body=add_request(**add(0)))
        others = getattr(api, f"add_{many}")(body=[add_request(**add(number)) for number in (1, 2)])
        ids = [added.id for added in (first, *others)]
        getattr(api, f"change_{one}")(ids[0], body=change_request(id=ids[0], **change(0)))
        changed = getattr(api, f"change_{many}")(body=[change_request(id=ids[n], **change(n)) for n in (1, 2)])
        assert [answer.id for answer in changed] == ids[1:]
        for number, id in enumerate(ids):
            read = getattr(api, f"get_{one}")(id)
            assert expected(read, number) if expected else change(number).items() <= read.to_dict().items()
        made.append((api, one, many, ids))
        return ids

    def described(number):
        return {"description": f"d{number}"}

    def named(**fields):
        return lambda number: {"name": f"{name} {number}", **fields}

    flags = {"symbol_type": "NONE", "display_name_enabled": True, "rating_enabled": False}
    asset_types = cycle("AssetTypes", "AssetType", named(parent_id=ASSET, **flags), described)
    domain_types = cycle("DomainTypes", "DomainType", named(), described)
    attribute_types = cycle("AttributeTypes", "AttributeType", named(kind="STRING"), described)
    statuses = cycle("Statuses", "Status", named(), described)
    ends = {"source_type_id": asset_types[0], "target_type_id": asset_types[0], "co_role": "c"}
    links = cycle("RelationTypes", "RelationType", lambda n: {"role": f"r{n}", **ends}, lambda n: {"co_role": "d"})
    communities = cycle("Communities", "Community", named(parent_id=core.community), described)
    domains = cycle("Domains", "Domain", named(community_id=communities[0], type_id=domain_types[0]), described)
    place = {"domain_id": domains[0], "type_id": asset_types[0], "status_id": statuses[0]}
    a, b, c = assets = cycle("Assets", "Asset", named(**place), lambda n: {"name": f"new {n}"})
    cycle(
        "Attributes",
        "Attribute",
        lambda n: {"asset_id": a, "type_id": attribute_types[0], "value": f"v{n}"},
        lambda n: {"value": f"w{n}"},
    )
    cycle(
        "Relations",
        "Relation",
        lambda n: {"source_id": assets[n], "target_id": a, "type_id": links[0]},
        lambda n: {"target_id": b},
        lambda read, n: (read.source.id, read.target.id) == (assets[n], b),
    )

    duties = cc.ResponsibilitiesApi(client)
    requests = [cc.AddResponsibilityRequest(role_id=OWNER, owner_id=ADMIN, resource_id=id) for id in assets]
    added = [duties.add_responsibility(body=requests[0]), *duties.add_responsibilities(body=requests[1:])]
    assert [duties.get_responsibility(duty.id).base_resource.id for duty in added] == assets
    made.append((duties, "responsibility", "responsibilities", [duty.id for duty in added]))

    complex = cc.ComplexRelationsApi(client)

    def leg_requests(head, tail):
        return [cc.ComplexRelationLegRequest(leg_type_id=leg, asset_id=id) for leg, id in ((HEAD, head), (TAIL, tail))]

    values = {attribute_types[1]: [cc.AttributeValue(value="v")]}
    request = cc.AddComplexRelationRequest(
        complex_relation_type_id=FACT_TYPE, legs=leg_requests(a, b), attributes=values
    )
    id = complex.add_complex_relation(body=request).id
    complex.change_complex_relation(id, body=cc.ChangeComplexRelationRequest(legs=leg_requests(a, c)))
    read = complex.get_complex_relation(id)
    assert ([leg.asset.id for leg in read.legs], read.attributes[0].value) == ([a, c], "v")
    complex.remove_complex_relation(id)
    assert core.is_gone(f"/complexRelations/{id}")

    sets, tags = cc.AssetsApi(client), cc.TagsApi(client)
    assert sets.set_asset_attributes(c, body=cc.SetAssetAttributesRequest(attribute_types[2], ["x"]))[0].value == "x"
    assert sets.set_asset_relations(c, body=cc.SetAssetRelationsRequest(links[1], [a], "TO_SOURCE"))[0].source.id == a
    assert (
        sets.set_asset_responsibilities(c, body=cc.SetAssetResponsibilitiesRequest(OWNER, [ADMIN]))[0].id == added[2].id
    )
    sets.set_tags_for_asset(a, body=cc.SetAssetTagsRequest([f"{name} {n}" for n in range(4)]))
    tag_ids = [tag.id for tag in sets.add_tags_to_asset(a, body=cc.AddAssetTagsRequest([f"{name} 4"]))]
    sets.remove_tags_from_asset(a, body=cc.RemoveAssetTagsRequest([f"{name} 4"]))
    tags.change_tag(tag_ids[0], body=cc.ChangeTagRequest(name))
    tags.merge_tags(body=cc.MergeTagsRequest(tag_ids[1], tag_ids[0]))
    tags.remove_tag(tag_ids[2])
    tags.remove_tags(body=tag_ids[3:4])
    assert [(tag.id, tag.name) for tag in sets.get_asset_tags(a)] == [(tag_ids[0], name)]

    assert cc.CommunitiesApi(client).change_to_root_community(communities[1]).parent is None
    for api, one, many, ids in reversed(made):
        getattr(api, f"remove_{one}")(ids[0])
        getattr(api, f"remove_{many}")(body=ids[1:])
        for id in ids:
            with pytest.raises(cc.rest.ApiException, match="404"):
                getattr(api, f"get_{one}")(id)
    for job in (
        cc.DomainsApi(client).remove_domains_in_job(body=[core.domain]),
        cc.CommunitiesApi(client).remove_communities_in_job(body=[core.community]),
    ):
        assert core.wait(job.id)["result"] == "SUCCESS"


def noun_of(name):
    """AssetType as asset_type."""
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:]


def test_collibra_connector(core):
    collibra, name, made = CollibraConnector(core.server.url, *core.server.auth), core.name, []

    def cycle(api, noun, added, **change):
        id = added["id"]
        assert getattr(api, f"change_{noun}")(id, **change) == getattr(api, f"get_{noun}")(id) != added
        made.append((api, noun, id))
        return id

    flags = {"symbol_type": "NONE", "display_name_enabled": True, "rating_enabled": False}
    types = collibra.asset_types
    type = cycle(types, "asset_type", types.add_asset_type(name=name, parent_id=ASSET, **flags), description="d")
    api = collibra.domain_type
    domain_type = cycle(api, "domain_type", api.add_domain_type(name), description="d")
    api = collibra.attribute_type
    attribute_type = cycle(api, "attribute_type", api.add_attribute_type(name, "STRING"), description="d")
    api = collibra.relation_type
    link = cycle(api, "relation_type", api.add_relation_type("r", "c", type, type), co_role="d")
    status = cycle(collibra.status, "status", collibra.status.add_status(name), description="d")
    [other] = collibra.status.add_statuses([{"name": f"{name} 2"}])
    assert collibra.status.change_statuses([{"id": other["id"], "description": "d"}])[0]["description"] == "d"

    api = collibra.community
    community = cycle(api, "community", api.add_community(f"{name} 2", core.community), description="d")
    domain = cycle(collibra.domain, "domain", collibra.domain.add_domain("E", community, domain_type), name="F")
    api = collibra.asset
    a, b, c = (cycle(api, "asset", api.add_asset(one, domain, type_id=type), status_id=status) for one in "abc")
    cycle(collibra.attribute, "attribute", collibra.attribute.add_attribute(a, attribute_type, "v"), value="w")
    cycle(collibra.relation, "relation", collibra.relation.add_relation(a, b, link), target_id=c)
    api = collibra.complex_relation
    added = api.add_complex_relation(FACT_TYPE, legs(a, b), [{"typeId": attribute_type, "value": "v"}])
    cycle(api, "complex_relation", added, legs=legs(a, c))

    duty = collibra.responsibility.add_responsibility(OWNER, ADMIN, domain, resource_discriminator="Domain")
    assert collibra.responsibility.get_responsibility(duty)["baseResource"]["id"] == domain
    collibra.responsibility.delete_responsibility(duty)
    assert core.is_gone(f"/responsibilities/{duty}")
    assert collibra.asset.update_asset_attribute(b, attribute_type, "x")[0]["value"] == "x"
    assert collibra.asset.set_asset_relations(b, [c], "TO_TARGET", link)[0]["target"]["id"] == c
    assert collibra.asset.set_asset_responsibilities(b, OWNER, [ADMIN])[0]["owner"]["id"] == ADMIN
    x, y, z = (tag["id"] for tag in collibra.asset.add_tags(a, [f"{name} {one}" for one in "xyz"]))
    collibra.tag.change_tag(x, name)
    collibra.tag.merge_tags(y, x)
    collibra.tag.remove_tag(z)
    assert [(tag["id"], tag["name"]) for tag in core.get(f"/assets/{a}/tags")] == [(x, name)]

    for api, noun, id in reversed(made):
        getattr(api, f"remove_{noun}")(id)
        with pytest.raises(Exception, match=r"(?i)not found"):
            getattr(api, f"get_{noun}")(id)


def test_a_script_sets_itself_up_on_an_empty_server_and_its_ids_outlast_a_restart(tmp_path):
    db = tmp_path / "catalog.db"
    with running_server(db) as server, server.client(event_hooks={"response": [conform]}) as http:

        def send(method, path, **body):
            return http.request(method, path, json=body).raise_for_status().json()

        topic = send("POST", "/assetTypes", name="Topic", parentId=ASSET, symbolType="NONE")
        partitions = send("POST", "/attributeTypes", name="Partitions", kind="NUMERIC", isInteger=True)
        cluster = send("POST", "/domainTypes", name="Cluster")
        community = send("POST", "/communities", name="Streaming")
        domain = send("POST", "/domains", name="Kafka", communityId=community["id"], typeId=cluster["id"])
        command = {
            "resourceType": "Asset",
            "identifier": {"name": "orders", "domain": {"name": "Kafka", "community": {"name": "Streaming"}}},
            "type": {"name": "Topic"},
            "attributes": {partitions["id"]: [{"value": 3}]},
        }
        job = http.post("/import/json-job", files={"file": json.dumps([command])}).json()
        assert server.wait(job["id"])["result"] == "SUCCESS"
        [asset] = http.get("/assets", params={"domainId": domain["id"], "typeIds": topic["id"]}).json()["results"]
        [attribute] = http.get("/attributes", params={"assetId": asset["id"]}).json()["results"]
        send("PATCH", f"/assets/{asset['id']}", name="orders.v2")
        send("PATCH", f"/attributes/{attribute['id']}", value=12)
    with running_server(db, key="second") as server, server.client() as http:
        read = http.get(f"/attributes/{attribute['id']}").json()
        assert (read["asset"]["name"], read["value"]) == ("orders.v2", 12)
