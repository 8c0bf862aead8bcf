import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import xlsxwriter

from tests.service.helpers import ABSENT, ACCEPTED, TABLE, outcome, refused, succeeded, until
from tests.support import PART_OF, ok

SUCCESS, FAILURE = ("COMPLETED", "SUCCESS"), ("ERROR", "FAILURE")


def test_an_import_is_counted_by_type_and_names_its_key(api):
    owners = {"Owner": [{"user": {"userName": "Admin"}}]}
    table = api.asset("t", attributes={"Description": ["one", "two"]}, responsibilities=owners)
    column = api.asset("c", "Column", relations={f"{PART_OF}:TARGET": [api.ref("t")]})
    job = api.run([*api.base, table, column])
    assert (outcome(job), job["progressPercentage"]) == (SUCCESS, 100)
    added = {"COMMUNITY": 1, "DOMAIN": 1, "ASSET": 2, "ATTRIBUTE": 2, "RELATION": 1, "RESPONSIBILITY": 1}
    assert api.counters(job) == {name: {"added": n} for name, n in added.items()}
    assets = api.get(f"/import/results/{job['id']}/summary")["resourceTypes"][0]
    assert [(row["category"]["name"], row["counters"]["added"]) for row in assets["subcategories"]] == [
        ("Column", 1),
        ("Table", 1),
    ]
    assert assets["subcategories"][1]["category"]["id"] == TABLE
    assert api.server.catalog.jobs(1)[0]["actor"] == "test"
    assert api.get(f"/users/{api.assets()['t']['createdBy']}")["userName"] == "test"

    changed = api.run([api.asset("t", attributes={"Description": ["three"]})])
    assert api.counters(changed) == {"ASSET": {"updated": 1}, "ATTRIBUTE": {"updated": 1, "removed": 1}}


def test_an_error_changes_nothing_unless_told_to_continue(api):
    commands = [*api.commands("good"), api.asset("bad", "No Such Type")]
    job = api.run(commands)
    assert (outcome(job), api.assets()) == (FAILURE, {})
    assert "No Such Type" in job["message"]
    [error] = api.get(f"/import/results/{job['id']}/errors")["results"]
    assert (error["resourceType"], error["command"]["indices"]) == ("ASSET", [4])
    assert json.loads(error["command"]["identifier"]) == api.ref("bad")
    assert error["errorMessage"].startswith("a.json:1:")

    job = api.run(commands, continueOnError="True")
    assert (outcome(job), list(api.assets())) == (("COMPLETED", "COMPLETED_WITH_ERROR"), ["good"])
    assert api.counters(job)["ASSET"] == {"added": 1, "failed": 1}


def test_errors_come_by_the_page(api):
    job = api.run([*api.base, *(api.asset(f"a{n}", attributes={"Row Count": [f"x{n}"]}) for n in range(1200))])
    page = api.get(f"/import/results/{job['id']}/errors", offset=998, limit=4)
    assert (page["total"], api.get(f"/import/results/{job['id']}/summary")["errorsCount"]) == (1001, 1200)
    assert [error["command"]["indices"] for error in page["results"]] == [[1001], [1002], list(range(1003, 1203))]
    assert (page["results"][-1]["problem"]["unlisted"], api.counters(job)["ASSET"]) == (200, {"failed": 1200})
    assert "1,200 errors" in job["message"]


@pytest.mark.parametrize("path", ["json-job", "synchronize/{}/json-job", "synchronize/{}/batch/json-job"])
def test_a_simulation_counts_and_changes_nothing(api, path):
    job = api.run(api.commands("a"), path.format(api.name), simulation="True")
    assert (outcome(job), api.counters(job)["ASSET"]) == (SUCCESS, {"added": 1})
    assert api.assets() == {}
    assert api.get(f"/import/synchronize/exists/{api.name}") is False


@pytest.mark.parametrize("content", [b"", b"[{", b"\x00\xff", b'{"assets": []}', b"[" * 100_000, b'[3, {"a": 1}]'])
def test_a_malformed_file_fails_its_job(api, content):
    job = api.run(content)
    assert outcome(job) == FAILURE
    assert api.get(f"/import/results/{job['id']}/errors")["results"][0]["errorType"] == "VALIDATION"


@pytest.mark.parametrize(
    "request_of",
    [
        lambda text: {"files": {"file": text}, "params": {"simulation": "true"}},
        lambda text: {"files": {"file": text, "simulation": ("simulation", b"true", "application/json")}},
        lambda text: {"files": {"file": (None, text.encode("utf-16"))}, "data": {"simulation": "TRUE "}},
        lambda text: {"files": {"file": text}, "data": {"simulation": "True", "fileId": "", "unheardOf": "1"}},
        lambda text: {"data": {"file": text, "simulation": "true"}},
    ],
    ids=["query string", "file parts", "no file name", "blank and unknown", "url-encoded"],
)
def test_parameters_as_scripts_send_them(api, request_of):
    job = succeeded(api.http.post("/import/json-job", **request_of(json.dumps(api.commands("é")))))
    assert api.counters(api.wait(job["id"]))["ASSET"] == {"added": 1}
    assert api.assets() == {}


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({}, 400, "send one file"),
        ({"files": {"file": "[]"}, "data": {"fileId": ABSENT}}, 400, "send one file"),
        ({"files": [("file", "[]"), ("file", "[]")]}, 400, "send one file"),
        ({"data": {"fileId": ABSENT}}, 404, "no file"),
        ({"files": {"file": "[]"}, "data": {"simulation": "yes"}}, 400, "simulation is"),
        ({"files": {"file": "[]"}, "data": {"simulation": "true"}, "params": {"simulation": "false"}}, 400, "twice"),
        ({"files": {"file": "[]"}, "data": {"relationsAction": "MERGE"}}, 400, "ADD_OR_IGNORE"),
        ({"json": [{}]}, 415, "multipart/form-data"),
        ({"files": {"file": b" " * 9 * 2**20}}, 413, "8 MB"),
        ({"content": iter([b"a=", b" " * 9 * 2**20])}, 413, "limit"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n[]',
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            400,
            "closing boundary",
        ),
    ],
)
def test_a_bad_request_names_its_cause_and_starts_no_job(api, arguments, status, cause):
    before = api.get("/jobs", limit=1)["total"]
    assert cause in refused(api.http.post("/import/json-job", **arguments), status)
    assert api.get("/jobs", limit=1)["total"] == before


def template(api):
    return json.dumps([*api.base, api.asset("${1}", attributes={"Description": [{"value": "${2}"}]})])


def descriptions(api):
    return {name: api.get("/attributes", assetId=a["id"])["results"][0]["value"] for name, a in api.assets().items()}


def test_csv_has_collibras_defaults(api):
    assert outcome(api.run(b'a;"x; \\"y\\""\nb;1,2\n', "csv-job", template=template(api))) == SUCCESS
    job = api.run(b"name,text\nc,z\n", "csv-job", template=template(api), separator=",", headerRow="true")
    assert outcome(job) == SUCCESS
    assert descriptions(api) == {"a": 'x; "y"', "b": "1,2", "c": "z"}


def test_excel_by_sheet(api):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        for name in ("first", "second"):
            workbook.add_worksheet(name).write_row(0, 0, [name, "text"])
    path = f"synchronize/{api.name}/excel-job"
    assert outcome(api.run(content.getvalue(), path, template=template(api), sheetIndex="1")) == SUCCESS
    assert descriptions(api) == {"second": "text"}


def test_a_template_is_never_a_path(api, tmp_path):
    (tmp_path / "template.json").write_text(template(api))
    assert outcome(api.run(b"a;b\n", "csv-job", template=str(tmp_path / "template.json"))) == FAILURE
    assert api.assets() == {}


def test_a_file_is_imported_by_id_and_deleted_only_on_success(api):
    content = json.dumps([api.asset("a")]).encode()
    [file] = succeeded(api.http.post("/files", files={"file": ("é.json", content, "text/html")}))
    assert (file["name"], file["size"], file["extension"]) == ("é.json", len(content), "json")
    download = api.http.get(f"/files/{file['id']}")
    assert (download.content, download.headers["content-type"]) == (content, "application/octet-stream")
    assert outcome(api.run(None, fileId=file["id"], deleteFile="true")) == FAILURE
    assert api.get(f"/files/{file['id']}/info") == file
    api.run(api.base)
    assert outcome(api.run(None, fileId=file["id"], deleteFile="true")) == SUCCESS
    refused(api.http.get(f"/files/{file['id']}"), 404)


def test_a_synchronization_deletes_its_file_whatever_the_result(api):
    for path in (f"synchronize/{api.name}/json-job", f"synchronize/{api.name}/batch/json-job"):
        [file] = succeeded(api.http.post("/files", files={"file": json.dumps([api.asset("a")]).encode()}))
        assert outcome(api.run(None, path, fileId=file["id"], deleteFile="true", simulation="true")) == FAILURE
        assert api.get(f"/files/{file['id']}/info") == file
        assert outcome(api.run(None, path, fileId=file["id"], deleteFile="true")) == FAILURE
        refused(api.http.get(f"/files/{file['id']}"), 404)


def test_an_upload_wins_over_a_field_of_the_same_name(api):
    assert outcome(api.run(api.commands("a"), file="/home/etl/a.json")) == SUCCESS
    assert list(api.assets()) == ["a"]
    assert len(succeeded(api.http.post("/files", files={"file": ("a.json", b"[]")}, data={"file": "a.json"}))) == 1


@contextmanager
def blocked(api):
    """While another program holds the catalog's write lock, and a job waits for it."""
    with api.server.catalog.database.write():
        job = api.submit("json-job", api.commands("first"))
        until(lambda: "waiting for another job" in api.get(f"/jobs/{job}").get("message", ""))
        yield job


def test_nothing_waits_for_a_running_job(api):
    with blocked(api) as job:
        assert succeeded(api.http.post("/auth/sessions", json={"username": "test", "password": api.server.password}))
        [file] = succeeded(api.http.post("/files", files={"file": json.dumps([api.asset("second")])}))
        second = api.submit("json-job", fileId=file["id"])
        assert api.http.delete(f"/files/{file['id']}").status_code == 204  # the job still gets it
        assert [one["id"] for one in api.get("/jobs", states="WAITING,RUNNING")["results"]] == [second, job]
        assert "not ended" in refused(api.http.get(f"/import/results/{job}/summary"), 400)
        assert api.assets() == {}
    assert outcome(api.wait(second)) == SUCCESS
    assert list(api.assets()) == ["first", "second"]


def test_cancelling_a_running_job_and_a_waiting_one(api):
    with blocked(api) as running:
        waiting = api.submit("json-job", api.commands("second"))
        for job in (waiting, running):
            assert api.http.post(f"/jobs/{job}/canceled", json={"message": "Wrong file."}).status_code == 202
            assert api.wait(job)["state"] == "CANCELED"
    assert api.wait(running)["message"].endswith("Wrong file.")
    done = api.run(api.base)
    assert api.assets() == {}
    assert "ended already" in refused(api.http.post(f"/jobs/{done['id']}/canceled"), 400)


def test_a_job_from_the_command_line_has_results_too(api):
    job = api.get(f"/jobs/{ok(api.server.catalog.run(api.commands('a'))).job}")
    assert (outcome(job), api.counters(job)["ASSET"]) == (SUCCESS, {"added": 1})
    refused(api.http.get(f"/import/results/{ABSENT}/errors"), 404)


@pytest.fixture
def sync(api):
    """The path of a sync that has listed a, b, c and gone."""
    path = f"synchronize/{api.name}"
    assert outcome(api.run(api.commands("a", "b", "c", "gone"), f"{path}/json-job")) == SUCCESS
    return path


def finalize(api, sync, **fields):
    return api.run(None, f"{sync}/finalize/job", **fields)


def test_batches_and_a_finalization_without_polling(api, sync):
    for names in (["a"], ["b"], ["c", "new"]):
        api.submit(f"{sync}/batch/json-job", api.commands(*names))
    assert api.counters(finalize(api, sync)) == {"ASSET": {"removed": 1}}
    assert list(api.assets()) == ["a", "b", "c", "new"]


def fail(api, path):
    api.submit(path, [api.asset("b", "No Such Type")])


def cancel(api, path):
    with api.server.catalog.database.write():
        api.http.post(f"/jobs/{api.submit(path, api.commands('b'))}/canceled")


def misspell(api, path):
    refused(api.http.post(f"/import/{path}", files={"file": "[]"}, data={"continueOnError": "maybe"}), 400)


def overflow(api, path):
    refused(api.http.post(f"/import/{path}", files={"file": b" " * 9 * 2**20}), 413)


@pytest.mark.parametrize("lose", [fail, cancel, misspell, overflow])
def test_a_lost_batch_keeps_the_finalization_from_removing_anything(api, sync, lose):
    api.submit(f"{sync}/batch/json-job", api.commands("a"))
    lose(api, f"{sync}/batch/json-job")
    api.submit(f"{sync}/batch/json-job", api.commands("c"))
    job = finalize(api, sync, force="true")
    assert (outcome(job), list(api.assets())) == (FAILURE, ["a", "b", "c", "gone"])
    assert "did not succeed" in job["message"]


@pytest.mark.parametrize("arrives", [True, False])
def test_a_finalization_does_not_overtake_a_batch_that_is_still_uploading(api, sync, arrives):
    api.submit(f"{sync}/batch/json-job", api.commands("a", "b"))
    request = api.http.build_request(
        "POST",
        f"/import/{sync}/batch/json-job",
        files={"file": json.dumps(api.commands("c"))},
        headers={"Authorization": f"Bearer {api.server.password}", "Expect": "100-continue"},
    )
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with ThreadPoolExecutor() as pool:
        with socket.create_connection((request.url.host, request.url.port)) as slow:
            slow.sendall(f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode())
            assert b"100 Continue" in slow.recv(100)
            ending = pool.submit(finalize, api, sync)
            with pytest.raises(TimeoutError):
                ending.result(0.3)
            if arrives:
                slow.sendall(request.read())
                assert b"200 OK" in slow.recv(100)
        assert outcome(ending.result()) == (SUCCESS if arrives else FAILURE)
    assert list(api.assets()) == ["a", "b", "c", *["gone"] * (not arrives)]


def test_the_guard_yields_only_to_force(api):
    path = f"synchronize/{api.name}/json-job"
    api.run(api.commands(*map(str, range(20))), path)
    assert (outcome(api.run(api.commands("0"), path)), len(api.assets())) == (FAILURE, 20)
    assert (outcome(api.run(api.commands("0"), path, force="true")), len(api.assets())) == (SUCCESS, 1)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"finalizationStrategy": "IGNORE"}, "Candidate"),
        ({"finalizationStrategy": "CHANGE_STATUS", "missingAssetStatusId": ACCEPTED}, "Accepted"),
        (
            {"finalizationStrategy": "CHANGE_STATUS", "finalizationParameters": f'{{"STATUS_ID":"{ACCEPTED}"}}'},
            "Accepted",
        ),
    ],
)
def test_finalization_strategies(api, sync, fields, status):
    assert outcome(api.run(api.commands("a", "b", "c"), f"{sync}/json-job", **fields)) == SUCCESS
    assert api.assets()["gone"]["status"]["name"] == status


@pytest.mark.parametrize("strategy", ["CHANGE_STATUS", "DEPRECATE"])
def test_a_strategy_that_is_not_understood_is_not_taken_for_removal(api, strategy):
    refused(api.http.post("/import/synchronize/s/finalize/job", data={"finalizationStrategy": strategy}), 400)


@pytest.mark.parametrize("body", ['{"finalizationStrategy": "IGNORE"}', "{'simulation': True}", '[{"a": "="}]', "--b"])
def test_a_body_that_only_claims_to_be_url_encoded_is_not_taken_for_no_options(api, body):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    refused(api.http.post("/import/synchronize/s/finalize/job", content=body, headers=headers), 415)


@pytest.mark.parametrize(
    "fields", [{"missingAssetStatusId": ACCEPTED}, {"finalizationParameters": f'{{"STATUS_ID":"{ACCEPTED}"}}'}]
)
def test_a_status_without_a_strategy_is_not_taken_for_removal(api, fields):
    assert "CHANGE_STATUS" in refused(api.http.post("/import/synchronize/s/finalize/job", data=fields), 400)


def test_a_write_that_cannot_be_simulated_says_so(api, sync):
    for method, path in [
        ("DELETE", f"/assets/{api.assets()['a']['id']}"),
        ("DELETE", f"/import/{sync}"),
        ("DELETE", f"/mappings/{ABSENT}"),
        ("POST", "/mappings/externalSystem/S/removalJobs"),
    ]:
        assert '"simulation"' in refused(api.http.request(method, path, params={"simulation": "true"}), 400)
    assert "a" in api.assets()


def test_a_sync_id_may_hold_a_slash(api):
    encoded = f"{api.name}%2Fbatch"
    api.run(api.commands("a"), f"synchronize/{encoded}/json-job")
    assert {"synchronizationId": f"{api.name}/batch"} in api.get("/import/synchronize")["results"]
    assert api.http.delete(f"/import/synchronize/{encoded}/evict").status_code == 204
    assert api.get(f"/import/synchronize/exists/{encoded}") is True
    for _ in range(2):
        assert api.http.delete(f"/import/synchronize/{encoded}").status_code == 204
    assert (api.get(f"/import/synchronize/exists/{encoded}"), list(api.assets())) == (False, ["a"])


def test_deleting_goes_by_kind_takes_the_contents_and_can_be_undone(api):
    api.run(api.commands("a", "b"))
    asset, domain = api.assets()["a"]["id"], api.assets()["a"]["domain"]["id"]
    refused(api.http.delete(f"/assets/{domain}"), 404)
    assert api.http.delete(f"/assets/{asset}").status_code == 204
    refused(api.http.delete(f"/assets/{asset}"), 404)
    assert api.http.delete(f"/communities/{api.get(f'/domains/{domain}')['community']['id']}").status_code == 204
    refused(api.http.get(f"/domains/{domain}"), 404)
    ok(api.server.catalog.undo("last"))
    assert list(api.assets()) == ["b"]
    assert "built in" in refused(api.http.delete("/domains/00000000-0000-0000-0000-000000006013"), 400)


def test_health_and_metrics(api):
    api.run(api.base)
    health = f"{api.server.url}/health"
    assert until(lambda: httpx.get(health, trust_env=False).json() == {"status": "ok", "worker": True})
    lines = dict(line.rsplit(" ", 1) for line in api.http.get(f"{api.server.url}/metrics").text.splitlines())
    assert float(lines['importer_jobs{state="success"}']) == api.get("/jobs", results="SUCCESS")["total"]
    assert float(lines['importer_request_seconds_count{handler="get_job",status="200"}']) > 0
