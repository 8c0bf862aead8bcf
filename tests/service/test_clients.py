"""Published clients, unmodified, and curl."""

import json
import shutil
import subprocess

import collibra_core
import collibra_importer
import pytest
from collibra_connector import CollibraConnector

from tests.service.helpers import DESCRIPTION, TABLE, until
from tests.service.published import fields_left_out
from tests.support import PART_OF, unavailable, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the clients' own


def commands(api):
    owners = {"Owner": [{"user": {"userName": "Admin"}}]}
    table = api.asset("t", attributes={"Description": ["text"]}, responsibilities=owners)
    column = api.asset("c", "Column", relations={f"{PART_OF}:TARGET": [api.ref("t")]})
    return [*api.base, table, column, api.asset("bad", "No Such Type")]


def generated(package, server):
    configuration = package.Configuration()
    configuration.host = f"{server.url}/rest/2.0"
    configuration.username, configuration.password = server.auth
    return package.ApiClient(configuration)


def test_jobs_and_files_have_every_field_of_the_generated_client(api):
    assert fields_left_out("/jobs/{}", api.run(api.base)) == set()
    [file] = api.http.post("/files", files={"file": ("a.json", b"[]")}).json()
    # The client takes GET /files/ID/info to answer with a scope, by a slip in Collibra's OpenAPI file.
    assert file.keys() >= set(collibra_core.FileInfoImpl.attribute_map.values())


def test_the_generated_clients(api, tmp_path):
    importer, core = generated(collibra_importer, api.server), generated(collibra_core, api.server)
    imports, results = collibra_importer.ImportApi(importer), collibra_importer.ImportResultsApi(importer)

    def wait(job):
        return until(lambda: (found := collibra_core.JobsApi(core).get_job(job.id)).end_date and found).result

    def file(content):
        return str(write(tmp_path / "a.json", content))

    job = imports.import_json_in_job(file=file(commands(api)), continue_on_error=True, simulation=False)
    assert wait(job) == "COMPLETED_WITH_ERROR"
    summary = results.get_import_job_summary(job.id)
    assert (summary.errors_count, summary.resource_types[0].counters.added) == (1, 2)
    assert results.find_import_errors(job.id).results[0].command.indices == [5]

    [community] = collibra_core.CommunitiesApi(core).find_communities("NAME", name=api.name).results
    [domain] = collibra_core.DomainsApi(core).find_domains(community_id=community.id).results
    [table] = collibra_core.AssetsApi(core).find_assets("NAME", domain_id=domain.id, type_ids=[TABLE]).results
    [attribute] = collibra_core.AttributesApi(core).find_attributes("LAST_MODIFIED", asset_id=table.id).results
    [relation] = collibra_core.RelationsApi(core).find_relations(target_id=table.id).results
    [owner] = collibra_core.ResponsibilitiesApi(core).find_responsibilities(resource_ids=[table.id]).results
    assert (table.name, attribute.value, relation.source.name, owner.role.name) == ("t", "text", "c", "Owner")
    request = collibra_core.AddMappingRequest(
        external_system_id=api.name, external_entity_id="a/b", mapped_resource_id=table.id
    )
    mappings = collibra_core.MappingsApi(core)
    assert mappings.add_mapping(body=request).id == mappings.get_mapping_by_external_entity(api.name, "a/b").id
    for find in (
        collibra_core.DomainsApi(core).find_domains,
        collibra_core.AssetTypesApi(core).find_asset_types,
        collibra_core.DomainTypesApi(core).find_domain_types,
        collibra_core.AttributeTypesApi(core).find_attribute_types,
        collibra_core.RelationTypesApi(core).find_relation_types,
        collibra_core.StatusesApi(core).find_statuses,
        collibra_core.RolesApi(core).find_roles,
        collibra_core.UsersApi(core).find_users,
        collibra_core.UserGroupsApi(core).find_user_groups,
        collibra_core.JobsApi(core).find_jobs,
    ):
        assert find().results

    for cycle in (["x", "y", "z"], ["x", "z"]):
        for name in cycle:
            imports.synchronize_batch_json_in_job(api.name, file=file(api.commands(name)))
        assert wait(imports.synchronize_finalize_in_job(api.name)) == "SUCCESS"
    assert imports.exists(api.name) is True
    assert list(api.assets()) == ["c", "t", "x", "z"]


def test_collibra_connector(api):
    collibra = CollibraConnector(api.server.url, *api.server.auth)
    assert collibra.test_connection()

    def wait(response):
        return collibra.job.wait_for_job(response.json()["id"], poll_interval=0.05)

    [file] = collibra.file.upload_file(json.dumps(commands(api)).encode(), "a.json")
    job = wait(collibra.import_api.import_json_in_job(file_id=file["id"], continue_on_error=True))
    assert collibra.import_api.get_import_job_summary(job["id"]).json()["importJobState"] == "COMPLETED_WITH_ERRORS"
    assert collibra.import_api.find_import_errors(job["id"]).json()["total"] == 1

    [community] = collibra.community.find_communities(name=api.name)["results"]
    [domain] = collibra.domain.find_domains(community_id=community["id"])["results"]
    [table] = collibra.asset.find_assets(domain_id=domain["id"], asset_type_ids=[TABLE])["results"]
    assert collibra.attribute.get_attributes_as_dict(table["id"]) == {"Description": "text"}
    assert collibra.relation.find_relations(target_id=table["id"])["total"] == 1
    assert collibra.responsibility.get_asset_responsibilities(table["id"])["total"] == 1
    assert collibra.user.get_user_by_username("Admin")
    assert collibra.asset_types.find_asset_types(name="Table", name_match_mode="EXACT")["results"][0]["id"] == TABLE
    assert collibra.attribute_type.get_attribute_type(DESCRIPTION)["name"] == "Description"
    mapping = collibra.mapping.add_mapping(api.name, "a/b", table["id"], "Asset")
    assert collibra.mapping.get_mapping_by_external_entity(api.name, "a/b") == mapping
    assert collibra.mapping.change_mappings([{"id": mapping["id"], "description": "x"}])[0]["description"] == "x"

    for cycle in (["x", "y", "z"], ["x", "z"]):
        for name in cycle:
            collibra.import_api.synchronize_batch_json_in_job(api.name, file=json.dumps(api.commands(name)).encode())
        ending = collibra.import_api.synchronize_finalize_in_job(api.name, finalization_strategy="REMOVE_RESOURCES")
        assert wait(ending)["result"] == "SUCCESS"
    assert list(api.assets()) == ["c", "t", "x", "z"]


def test_curl(api, tmp_path):
    if not shutil.which("curl"):
        unavailable("curl is not installed")

    def curl(path, *options):
        jar = tmp_path / "cookies"
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-b", jar, "-c", jar, *options]
        return json.loads(subprocess.check_output([*command, f"{api.server.url}/rest/2.0/{path}"]))

    def post(path, content, *options):
        return curl(f"import/{path}", "-F", f"file=@{write(tmp_path / 'a.json', content)}", *options)

    def wait(job):
        return until(lambda: (found := curl(f"jobs/{job['id']}")).get("endDate") and found)["result"]

    curl("auth/sessions", "-d", json.dumps({"username": "test", "password": api.server.password}))
    job = post("json-job", commands(api), "-F", "continueOnError=true")
    assert wait(job) == "COMPLETED_WITH_ERROR"
    assert curl(f"import/results/{job['id']}/summary")["errorsCount"] == 1
    for cycle, options in ((["x", "y", "z"], ["-F", "dummy=1"]), (["x", "z"], ["-X", "POST"])):
        for name in cycle:
            post(f"synchronize/{api.name}/batch/json-job", api.commands(name))
        assert wait(curl(f"import/synchronize/{api.name}/finalize/job", *options)) == "SUCCESS"
    [community] = curl(f"communities?name={api.name}")["results"]
    assert [one["name"] for one in curl(f"assets?communityId={community['id']}")["results"]] == ["c", "t", "x", "z"]
