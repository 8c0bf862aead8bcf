"""A server for testing scripts: `--assume-existing`, `--strict` and HTTPS."""

import json
import shutil
import ssl
import subprocess
import uuid

import httpx
import pytest

from importer.service.testing import running_server
from tests.service.helpers import ABSENT, TABLE, Api, outcome, refused, succeeded
from tests.service.writes.support import FACT_TYPE, Core, legs
from tests.support import cli, community, ok, unavailable


def new_id():
    return str(uuid.uuid4())


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A folder with the certificates a.crt and b.crt, their keys, and a's key under a passphrase."""
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    folder = tmp_path_factory.mktemp("pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout {0}.key -out {0}.crt"
    request += " -addext subjectAltName=IP:127.0.0.1"
    for command in (request.format("a"), request.format("b"), "pkey -in a.key -aes256 -passout pass:x -out locked.key"):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def server(pem):
    tls = ["--tls-cert", str(pem / "a.crt"), "--tls-key", str(pem / "a.key")]
    with running_server(None, *tls, strict=True, assume_existing=True) as server:
        yield server


@pytest.fixture
def api(server):
    with Api(server) as api:
        yield api


def test_a_script_that_assumes_its_types_and_its_domain_runs(api):
    topic = api.asset("orders", f"{api.name} Topic", attributes={f"{api.name} Partitions": [{"value": 3}]})
    job = api.run([topic])
    assert outcome(job) == ("COMPLETED", "SUCCESS")
    assert f'Assumed to exist: asset type "{api.name} Topic", attribute type' in job["message"]
    id = api.assets()["orders"]["id"]
    succeeded(api.http.patch(f"/assets/{id}", json={"name": "orders.v2"}))
    assert api.assets()["orders.v2"]["type"]["name"] == f"{api.name} Topic"
    assert [one["value"] for one in api.get("/attributes", assetId=id)["results"]] == [3]


def test_a_table_and_a_batch_assume_too(api):
    template = json.dumps([api.asset("${1}", "${2}")])
    rows = f"a;{api.name} Queue\n".encode()
    assert api.run(rows, f"synchronize/{api.name}/batch/csv-job", template=template)["result"] == "SUCCESS"
    assert api.assets()["a"]["type"]["name"] == f"{api.name} Queue"


def test_writes_assume_what_their_bodies_name(server):
    with Core(server) as core:
        before = core.catalog.dump_model()
        body = {"name": "a", "domainId": new_id(), "typeId": new_id(), "statusId": new_id()}
        made = core.post("/assets", body)
        assert [made[field]["id"] for field in ("domain", "type", "status")] == list(body.values())[1:]
        assert len(core.catalog.job(core.last_job()["job"]).requires) == 3
        core.undo()
        assert core.is_gone(f"/domains/{body['domainId']}")
        assert core.catalog.dump_model() == before

        a, b = (one["id"] for one in core.post("/assets/bulk", [body, body | {"name": "b"}]))
        for value in (1.5, True, "text", ["x", "y"]):
            assert core.post("/attributes", assetId=a, typeId=new_id(), value=value)["value"] == value
        core.post("/attributes", assetId=a, typePublicId=f"{core.name}_C", value="text")
        core.post("/relations", sourceId=a, targetId=b, typeId=new_id())
        core.post("/domains", name="E", communityId=new_id(), typeId=new_id())
        me = core.get("/users/current")
        core.post("/responsibilities", resourceId=new_id(), resourceType="Domain", roleId=new_id(), ownerId=me["id"])
        assert core.get("/users", userId=me["id"])["results"] == [me]
        ends = [{"legTypeId": new_id(), "assetId": id} for id in (a, b)]
        assert len(core.post("/complexRelations", complexRelationTypeId=new_id(), legs=ends)["legs"]) == 2


def test_an_assumed_attribute_type_takes_all_values_of_its_request(server):
    with Core(server) as core:
        a, b, type = core.table("a"), core.table("b"), new_id()
        bodies = [{"assetId": a, "typeId": type, "value": 3}, {"assetId": b, "typeId": type, "value": "x"}]
        assert [one["value"] for one in core.post("/attributes/bulk", bodies)] == ["3", "x"]
        replaced = core.put(f"/assets/{a}/attributes", typeId=new_id(), values=[3, "x"])
        assert [one["value"] for one in replaced] == ["3", "x"]
        fields = {"legs": legs(a, b), "attributes": {new_id(): [{"value": 3}]}}
        assert core.post("/complexRelations", complexRelationTypeId=FACT_TYPE, **fields)["attributes"][0]["value"] == 3


@pytest.mark.parametrize("in_batches", [False, True])
def test_the_status_for_missing_assets_is_assumed(api, in_batches):
    sync, status = f"synchronize/{api.name}", new_id()
    fields = {"finalizationStrategy": "CHANGE_STATUS", "missingAssetStatusId": status, "force": "true"}
    api.run(api.commands("a", "b"), f"{sync}/json-job")
    if in_batches:
        api.run(api.commands("a"), f"{sync}/batch/json-job")
        job = api.run(None, f"{sync}/finalize/job", **fields)
    else:
        job = api.run(api.commands("a"), f"{sync}/json-job", **fields)
    assert f'Assumed to exist: status "{status}"' in job["message"]
    assert api.assets()["b"]["status"]["id"] == status


def test_neither_an_asset_nor_a_requests_own_subject_is_assumed(server):
    with Core(server) as core:
        core.refuses(404, "POST", "/attributes", assetId=ABSENT, typeId=new_id(), value="text")
        core.refuses(404, "PATCH", f"/domains/{ABSENT}", name="x")
        core.refuses(404, "DELETE", f"/assetTypes/{ABSENT}")
        core.refuses(400, "POST", "/assets/bulk", [core.table_body("a", new_id())] * 2)
        assert core.is_gone(f"/assetTypes/{ABSENT}")


@pytest.mark.parametrize("path", ["json-job", "synchronize/strict/json-job", "synchronize/strict/batch/json-job"])
def test_an_unportable_file_fails_its_job(api, path):
    job = api.run(api.commands("a")[::-1], path, continueOnError="true")
    assert (outcome(job), api.assets()) == (("ERROR", "FAILURE"), {})
    [error] = api.get(f"/import/results/{job['id']}/errors")["results"]
    assert error["problem"]["code"] == "portability"


def test_unportable_requests_are_refused(api):
    def post(path, **fields):
        return api.http.post(f"/import/{path}", files={"file": ("a", b"[]")}, data=fields)

    nested = [{"name": api.name, "id": ABSENT}, {"name": f"{api.name} 2", "parentId": ABSENT}]
    part_of = "/relationTypes/00000000-0000-0000-0000-000000007042"
    for response, cause in [
        (api.http.get("/assets", params={"limit": 1001}), "at most 1,000"),
        (api.http.get("/assetTypes", params={"limit": 100_000}), "at most 1,000"),
        (post("json-job", simulation="true", continueOnError="true"), "not both"),
        (post("json-job", batchSize="0"), "batchSize"),
        (post("synchronize/s/json-job", simulation="true"), "ignores simulation"),
        (post("synchronize/s/json-job", finalizationStrategy="PURGE"), "PURGE"),
        (post("csv-job"), "template"),
        (post("excel-job"), "template"),
        (api.http.post("/import/synchronize/s/finalize/job"), "at least one"),
        (api.http.post("/communities/bulk", json={"communities": [{"name": api.name}]}), "array"),
        (api.http.post("/communities/bulk", json=nested), "earlier request"),
        (api.http.post("/complexRelations", json={"typeId": ABSENT, "legs": []}), "complexRelationTypeId"),
        (api.http.patch(f"/complexRelations/{ABSENT}", json={"attributes": []}), "as an object"),
        (api.http.post("/tags/merge", json={"sourceTagId": ABSENT, "targetTagId": ABSENT}), "fromId"),
        (api.http.post("/assetTypes", json={"name": api.name}), "symbolType"),
        (api.http.patch(part_of, json={"sourceTypeId": TABLE}), "sourceTypeId"),
    ]:
        assert cause in refused(response, 400)
        assert response.json()["errorCode"] == "portability"
    assert api.get("/assets", limit=1000)["limit"] == 1000
    assert api.run(api.base, batchSize="1000", simulation="true")["result"] == "SUCCESS"


def test_https_has_the_given_certificate_and_a_secure_cookie(server, pem):
    trusting = ssl.create_default_context(cafile=pem / "a.crt")
    with httpx.Client(base_url=server.url, verify=trusting, trust_env=False) as client:
        response = client.post("/rest/2.0/auth/sessions", json={"username": "test", "password": server.password})
        assert "Secure" in response.headers["set-cookie"].split("; ")
        assert client.get("/rest/2.0/application/info").json()["baseUrl"].startswith("https://127.0.0.1:")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tls-key a.key", "needs --tls-cert"),
        ("--tls-cert none.crt", "does not exist"),
        ("--tls-cert a.key --tls-key a.crt", "a.key holds no certificate"),
        ("--tls-cert a.crt", "no private key in PEM format; give --tls-key"),
        ("--tls-cert a.crt --tls-key b.key", "is not that of the certificate"),
        ("--tls-cert a.crt --tls-key locked.key", "encrypted"),
    ],
)
def test_bad_tls_files_are_told_before_anything_starts(pem, options, cause):
    done = cli("serve", "--port", "0", *options.split(), cwd=pem)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not list(pem.glob("*.db"))


@pytest.mark.importer_server("--no-worker", assume_existing=True)
def test_the_fixture_takes_options_from_its_mark(importer_server):
    ok(importer_server.catalog.run([community("C")]))
    with importer_server.client() as client:
        succeeded(client.post("/assets", json={"name": "a", "domainId": new_id(), "typeId": new_id()}))
    assert "--no-worker" in importer_server.process.args
