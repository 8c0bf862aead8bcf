import pytest

from importer import Catalog
from importer.service.testing import running_server
from tests.service.helpers import ABSENT, ACCEPTED, COLUMN, DESCRIPTION, TABLE, Api, conform, refused
from tests.service.published import declared_parameters, fields_left_out, published_gets
from tests.service.writes.support import EVERYONE, FACT_TYPE, HEAD, TAIL
from tests.support import BASE, PART_OF, asset, column, community, domain, mapping, needs_examples, ok, pair, ref

DATA_ASSET = "00000000-0000-0000-0000-000000031002"
ADMIN = "00000000-0000-0000-0000-000000900002"
MODEL = {
    "assetTypes": [{"name": "Shown", "parent": "Asset", "settings": {"displayNameEnabled": True}}],
    "statuses": [{"name": "Parked", "description": "Not now."}],
    "attributeTypes": [
        {"name": "My/Number", "kind": "numeric"},
        {"name": "My Flag", "kind": "boolean", "settings": {"statisticsEnabled": True}},
        {"name": "My Script", "kind": "script", "settings": {"language": "groovy"}},
        {"name": "My Date", "kind": "date"},
        {"name": "My List", "kind": "multi-value-list", "allowedValues": ["x", "y"]},
    ],
}
VALUES = {"Description": ["one", "two"], "My/Number": [1.5], "My Flag": [False], "My Date": ["1970-01-02"]}
COMMANDS = [
    *BASE,
    community("Sub", parent={"name": "C"}, description="Below."),
    domain("E", "Sub"),
    community("C", responsibilities={"Owner": [{"user": {"userName": "Admin"}}]}),
    asset("Orders", attributes=VALUES | {"My List": [{"values": ["x", "y"]}]}, tags=["core", 'a"b']),
    asset("Ёлка", status={"name": "Accepted"}, responsibilities={"Stakeholder": [{"userGroup": {"name": "Users"}}]}),
    asset("50%_[a]*.?", "Business Term", attributes={"Description": ["core"]}),
    column("Orders.id", "Orders", displayName="id", tags=["total"]),
    column("Orders.total", "Orders", tags=["total", "core2"]),
    asset("id") | {"identifier": ref("id", "E", "Sub")},
    mapping(pair("1"), asset=ref("Orders")),
    *(
        {
            "resourceType": "Complex Relation",
            "complexRelationType": {"id": FACT_TYPE},
            "relations": {HEAD: [ref("Orders")], TAIL: [ref(tail)]},
            "attributes": {"Role": [tail]},
        }
        for tail in ("Ёлка", "Orders.id", "Orders.total")
    ),
]
ALL = ["50%_[a]*.?", "Orders", "Orders.id", "Orders.total", "id", "Ёлка"]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def api(request, tmp_path_factory):
    if request.param == "sqlite":
        url = tmp_path_factory.mktemp("lookups") / "catalog.db"
    else:
        postgres = request.getfixturevalue("postgres_server")
        url = postgres.url(postgres.create())
    ok(Catalog(url).load_model(MODEL))
    ok(Catalog(url, actor="zoe").run(COMMANDS))
    ok(Catalog(url, actor="amy").run([community("Zed")]))
    with running_server(url, "--no-worker") as server, Api(server) as api:
        api.ids = {one["name"]: one["id"] for path in ("assets", "domains", "communities") for one in rows(api, path)}
        yield api


def rows(api, path, **parameters):
    page = api.get(f"/{path}", **parameters)
    assert page["total"] == len(page["results"])
    return page["results"]


def names(api, path, field="name", **parameters):
    return [row[field] for row in rows(api, path, **parameters)]


def test_names_match_by_mode_and_no_character_is_a_wildcard(api):
    for name, mode, expected in [
        ("ORDERS", "ANYWHERE", ["Orders", "Orders.id", "Orders.total"]),
        ("ёЛ", "START", ["Ёлка"]),
        ("rders", "START", []),
        ("ERS", "END", ["Orders"]),
        ("Orders", "EXACT", ["Orders"]),
        ("orders", "EXACT", []),
        ("id", "EXACT", ["Orders.id", "id"]),
        *((text, "ANYWHERE", ["50%_[a]*.?"]) for text in ("%", "_", "[A]", "*", ".?")),
        ("\\", "ANYWHERE", []),
    ]:
        assert names(api, "assets", name=name, nameMatchMode=mode) == expected, (name, mode)


def test_asset_filters(api):
    for filters, expected in [
        ({"communityId": api.ids["C"]}, ALL),
        ({"communityId": api.ids["Sub"]}, ["id"]),
        ({"domainId": api.ids["E"].upper()}, ["id"]),
        ({"domainId": api.ids["D"], "communityId": api.ids["Sub"]}, []),
        ({"typeIds": [COLUMN]}, ["Orders.id", "Orders.total"]),
        ({"typeId": f"{COLUMN},{TABLE}"}, ALL[1:]),
        ({"typePublicIds": "BusinessTerm"}, ALL[:1]),
        ({"typeIds": DATA_ASSET}, ALL[1:]),
        ({"typeIds": DATA_ASSET, "typeInheritance": "False"}, []),
        ({"statusIds": ACCEPTED}, ["Ёлка"]),
        ({"tagNames": ["core"]}, ["Orders"]),
        ({"tagNames": ['a"b', "other"]}, ["Orders"]),
        ({"sortOrder": "DESC"}, ALL[::-1]),
        *(({name: ABSENT}, []) for name in ("domainId", "communityId", "typeIds", "statusIds")),
    ]:
        assert names(api, "assets", **filters) == expected, filters


def test_container_filters(api):
    assert names(api, "domains", communityId=api.ids["C"]) == ["D"]
    assert names(api, "domains", communityId=api.ids["C"], includeSubCommunities="true") == ["D", "E"]
    assert names(api, "domains", typeId=api.get(f"/domains/{api.ids['D']}")["type"]["id"]) == ["D", "E"]
    assert names(api, "communities", "description", parentId=api.ids["C"]) == ["Below."]
    assert names(api, "communities", parentId=ABSENT) == []


def test_attributes_are_typed(api):
    found = rows(api, "attributes", assetId=api.ids["Orders"])
    assert sorted((row["resourceType"], row["value"]) for row in found) == [
        ("BooleanAttribute", False),
        ("DateAttribute", 86_400_000),
        ("MultiValueListAttribute", ["x", "y"]),
        ("NumericAttribute", 1.5),
        ("StringAttribute", "one"),
        ("StringAttribute", "two"),
    ]
    assert sorted(names(api, "attributes", "value", typeIds=DESCRIPTION)) == ["core", "one", "two"]
    assert rows(api, "attributes", assetId=ABSENT) == rows(api, "attributes", typeIds=ABSENT) == []
    assert [tag["name"] for tag in api.get(f"/assets/{api.ids['Orders']}/tags")] == ['a"b', "core"]


def test_relation_filters(api):
    def sources(**filters):
        return sorted(row["source"]["name"] for row in rows(api, "relations", **filters))

    both = {"sourceId": api.ids["Orders.id"], "targetId": api.ids["Orders"]}
    assert sources(**both) == ["Orders.id"]
    assert sources(**both, sourceTargetLogicalOperator="OR") == ["Orders.id", "Orders.total"]
    assert sources(relationTypeId=PART_OF) == ["Orders.id", "Orders.total"]
    assert sources(relationTypeId=ABSENT) == sources(sourceId=ABSENT) == []


def test_responsibilities_are_inherited(api):
    def owners(**filters):
        return sorted(row["owner"]["name"] for row in rows(api, "responsibilities", **filters))

    assert owners(resourceIds=api.ids["Ёлка"]) == ["Admin", "Users"]
    assert owners(resourceIds=api.ids["Ёлка"], includeInherited="false") == ["Users"]
    assert owners(resourceIds=api.ids["id"]) == owners(ownerIds=ADMIN) == ["Admin"]
    assert owners(roleIds=rows(api, "roles", name="Stakeholder")[0]["id"]) == ["Users"]
    assert owners(ownerIds=ABSENT) == owners(resourceIds=ABSENT) == owners(type="GLOBAL") == []


def test_model_filters(api):
    assert names(api, "assetTypes", name="Table", nameMatchMode="EXACT", field="id") == [TABLE]
    assert "Data Element" in names(api, "assetTypes", parentId=DATA_ASSET)
    assert {"Asset", "Table"} & set(names(api, "assetTypes", topLevel="true")) == {"Asset"}
    assert names(api, "attributeTypes", name="my", nameMatchMode="START", kind="DATE") == ["My Date"]
    assert api.get("/attributeTypes/name/My%2FNumber")["resourceType"] == "NumericAttributeType"
    assert api.get("/statuses/name/Accepted")["id"] == ACCEPTED
    assert names(api, "relationTypes", "id", role="part of", sourceTypeName="column", targetTypeId=TABLE) == [PART_OF]
    roles = {"role": "is part of", "coRole": "no such role", "sourceTypeId": COLUMN}
    assert rows(api, "relationTypes", **roles) == []
    assert PART_OF in names(api, "relationTypes", "id", **roles, roleCoRoleLogicalOperator="OR")
    assert names(api, "users", "userName", userId=[ADMIN, api.get("/users/current")["id"]]) == ["Admin", "test"]
    assert rows(api, "roles", **{"global": "true"}) == []


def test_newer_filters(api):
    def public_id(path, id):
        found = api.get(f"/{path}/{id}")
        assert api.get(f"/{path}/publicId/{found['publicId']}") == found
        refused(api.http.get(f"/{path}/publicId/Nothing"), 404)
        return found["publicId"]

    descriptions = rows(api, "attributes", typeIds=DESCRIPTION)
    assert rows(api, "attributes", typeId=DESCRIPTION) == descriptions
    assert rows(api, "attributes", typePublicIds=public_id("attributeTypes", DESCRIPTION)) == descriptions
    assert len(rows(api, "relations", typePublicId=public_id("relationTypes", PART_OF))) == 2
    assert len(rows(api, "complexRelations", typePublicIds=public_id("complexRelationTypes", FACT_TYPE))) == 3
    assert public_id("assetTypes", TABLE) == "Table"
    domain_type = public_id("domainTypes", api.get(f"/domains/{api.ids['D']}")["type"]["id"])
    assert names(api, "domains", typePublicId=domain_type) == ["D", "E"]
    assert names(api, "mappings", "externalEntityId", mappedResourceId=api.ids["Orders"]) == ["1"]
    for path, filter in [("relations", "typePublicId"), ("domains", "typePublicId"), ("mappings", "mappedResourceId")]:
        assert rows(api, path, **{filter: ABSENT}) == []
    assert names(api, "communities", sortField="CREATED_BY")[-3:] == ["Zed", "C", "Sub"]


def test_filters_by_what_the_model_keeps_or_lacks(api):
    assert names(api, "assetTypes", displayNameEnabled="true") == ["Shown"]
    assert names(api, "attributeTypes", language="groovy") == ["My Script"]
    assert names(api, "attributeTypes", statisticsEnabled="true") == ["My Flag"]
    assert names(api, "attributeTypes", name="my", nameMatchMode="START", isInteger="false") == ["My/Number"]
    by_kind = names(api, "attributeTypes", name="my", nameMatchMode="START", sortField="KIND")
    assert by_kind == ["My Flag", "My Date", "My List", "My/Number", "My Script"]
    assert names(api, "statuses", description="NOT NOW") == ["Parked"]
    assert rows(api, "roles", description="none") == rows(api, "assetTypes", traitIds=ABSENT) == []
    assert rows(api, "users", groupId=EVERYONE) == rows(api, "users")
    assert rows(api, "users", groupId=ABSENT) == rows(api, "userGroups", userId=ABSENT) == []
    assert names(api, "userGroups", userId=ADMIN, includeEveryone="true") == ["Everyone", "Users"]
    assert "Everyone" not in names(api, "userGroups", includeEveryone="false")
    assert rows(api, "responsibilities", excludeEmptyGroups="true") == rows(api, "responsibilities")
    assert rows(api, "users", onlyLoggedIn="true") == []
    with api.server.client() as other:
        other.post("/auth/sessions", json={"username": api.server.username, "password": api.server.password})
    assert names(api, "users", "userName", onlyLoggedIn="true") == ["test"]


def test_tags(api):
    counts = [(tag["name"], tag["assetsCount"]) for tag in rows(api, "tags")]
    assert counts == [('a"b', 1), ("core", 1), ("core2", 1), ("total", 2)]
    assert api.get(f"/tags/asset/{api.ids['Orders.id']}") == rows(api, "tags", name="TOT")
    assert [api.get(f"/tags/exists/{name}") for name in ("core", "cor")] == [True, False]
    assert api.get("/tags/exists/Y29yZQ", encoded="true") is True


def test_complex_relations(api):
    [found] = rows(api, "complexRelations", assetId=api.ids["Ёлка"], typeId=FACT_TYPE)
    assert [(leg["role"], leg["asset"]["name"]) for leg in found["legs"]] == [("Head", "Orders"), ("Tail", "Ёлка")]
    assert found["attributes"] == rows(api, "attributes", assetId=found["id"]) != []
    assert [one["attributeType"]["name"] for one in found["type"]["attributeTypes"]] == ["Role", "Co-role"]
    assert len(rows(api, "complexRelations", assetId=api.ids["Orders"])) == 3
    assert rows(api, "complexRelations", assetId=ABSENT) == rows(api, "complexRelations", typeId=ABSENT) == []


def test_every_listed_domain_is_in_a_real_community(api):
    assert {row["community"]["id"] for row in rows(api, "domains")} <= set(names(api, "communities", "id"))
    assert api.get("/domains/00000000-0000-0000-0000-000000006013")["name"] == "New Business Terms"


def test_a_parameter_that_collibra_lacks_too_is_ignored(api):
    assert names(api, "assets", colour="red") == ALL


def test_every_published_parameter_is_declared_and_takes_its_published_values(api):
    declared, tried = declared_parameters(api.get(f"{api.server.url}/openapi.json")), 0
    for path, parameters in published_gets().items():
        if path in declared:
            assert parameters.keys() <= declared[path], path
            for name, values in parameters.items() if "{" not in path else ():
                for value in values:
                    response = api.http.get(path, params={name: value})
                    assert response.is_success, (path, name, value, response.text)
                    tried += 1
    assert tried > 100


def test_answers_have_every_field_of_the_generated_client(api):
    paths = [*LONG_LISTS, *MODEL_LISTS, "application/info", "users/current"]
    left_out = {field for path in paths for field in fields_left_out(f"/{path}", api.get(f"/{path}"))}
    # Collibra too leaves out a field that has no value.
    unset = {"description", "parent", "publicId", "startingDate", "endingDate", "externalEntityUrl", "nextCursor"}
    assert left_out <= unset | {"maximumOccurrences", "color", "iconCode", "acronymCode"}
    assert fields_left_out("/users/current", {"id": ADMIN}) > {"gender", "createdOn"}


def test_references_and_attributes_have_discriminators(api):
    for row in rows(api, "attributes"):
        assert row["attributeDiscriminator"] == row["resourceType"]
        assert row["type"]["resourceDiscriminator"] == f"{row['resourceType']}Type"
        assert row["asset"]["resourceDiscriminator"] == "Asset"
    assert api.get(f"/attributeTypes/{DESCRIPTION}")["attributeTypeDiscriminator"] == "StringAttributeType"
    assert rows(api, "relations")[0]["type"]["resourceDiscriminator"] == "RelationType"


LONG_LISTS = ["assets", "domains", "communities", "attributes", "relations", "responsibilities", "mappings"]
LONG_LISTS += ["complexRelations"]
MODEL_LISTS = [
    "assetTypes",
    "domainTypes",
    "attributeTypes",
    "relationTypes",
    "complexRelationTypes",
    "tags",
    "statuses",
    "roles",
    "users",
    "userGroups",
]


def test_each_listed_thing_is_found_by_its_id(api):
    for path in LONG_LISTS + MODEL_LISTS:
        found = rows(api, path)
        assert len({row["id"] for row in found}) == len(found) > 0
        for row in found[:7]:
            assert api.get(f"/{path}/{row['id']}") == row
        refused(api.http.get(f"/{path}/{ABSENT}"), 404)
    refused(api.http.get(f"/domains/{api.ids['Orders']}"), 404)


def test_pages_by_offset_and_by_cursor_make_the_whole_list(api):
    orders = [("assets", {"sortField": field, "sortOrder": "DESC"}) for field in ("DISPLAY_NAME", "ID", "CREATED_ON")]
    orders += [(path, {"sortField": "CREATED_BY"}) for path in ("communities", "attributes", "responsibilities")]
    orders += [("responsibilities", {"sortField": "NAME"})]
    for path, order in [(path, {}) for path in LONG_LISTS] + orders:
        whole = rows(api, path, **order)
        pages = [api.get(f"/{path}", offset=offset, limit=4, **order) for offset in range(0, len(whole) + 4, 4)]
        assert [row for page in pages for row in page["results"]] == whole
        assert {page["total"] for page in pages} == {len(whole)}
        found, page = [], {"nextCursor": ""}
        while "nextCursor" in page:
            page = api.get(f"/{path}", cursor=page["nextCursor"], limit=2, **order)
            found += page["results"]
        assert (found, page["total"], page["offset"]) == (whole, -1, -1)
    assert [api.get("/assets", limit=1, countLimit=most)["total"] for most in (-1, 0, 3)] == [6, -1, 3]


def test_what_we_lack_says_so(api):
    for path, status, cause in [
        ("/assets?sortField=COLOUR", 400, "sortField"),
        ("/assets?domainId=", 400, "domainId"),
        ("/assets?name=a&name=b", 400, '"name" takes one value'),
        (f"/attributes?assetId={ABSENT}&assetId={TABLE}", 400, '"assetId" takes one value'),
        ("/roles?global=true&global=false", 400, '"global" takes one value'),
        ("/assets?name=%00", 400, "name"),
        ("/assets?cursor=nonsense", 400, "cursor"),
        ("/assets?cursor=WzFd", 400, "cursor"),
        ("/workflowInstances", 404, "no endpoint GET /rest/2.0/workflowInstances; it leaves out workflows"),
        (f"/assignments/asset/{ABSENT}", 404, "it leaves out assignments"),
        (f"{api.server.url}/graphql/knowledgeGraph/v1", 404, "it leaves out GraphQL"),
        ("/tags/exists/_w?encoded=true", 400, "Base64"),
    ]:
        assert cause in refused(api.http.get(path), status)
    assert "leaves out search" in refused(api.http.post("/search", json={}), 404)
    assert "leaves out the Output Module" in refused(api.http.post("/outputModule/export/json", json={}), 404)
    assert "no endpoint POST" in refused(api.http.post("/roles", json={}), 405)


@needs_examples
def test_collibras_schemas_cover_these_answers_and_can_refuse_one(api):
    for path in [*LONG_LISTS, *MODEL_LISTS, "application/info", "auth/sessions/current", "import/synchronize"]:
        assert conform(api.http.get(f"/{path}")), path
    response = api.http.get(f"/domains/{api.ids['D']}")
    response.json = lambda: {"id": api.ids["D"], "resourceType": "Domain"}
    with pytest.raises(Exception, match="'community' is a required property"):
        conform(response)
