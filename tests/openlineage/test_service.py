"""Events over HTTP. One test has a real server and worker; the others play the worker, to choose its moments."""

import gzip
import json
import os
import subprocess
import sys
import time

import pytest
from fastapi.testclient import TestClient
from openlineage.client import OpenLineageClient

from importer.clock import now
from importer.service.app import create_app
from importer.service.jobs.job import ending_of
from importer.service.lineage import applying, dispatch
from importer.service.lineage.api import MOST_BYTES
from importer.service.service import Service
from importer.service.state.lineage_inbox import LONGEST_WAIT_MS, QUIET_MS, LineageInbox
from importer.service.testing import running_server
from tests.openlineage.client import LINEAGE, emit_a_run
from tests.openlineage.events import EventFeed, dataset, event, lineage, run
from tests.support import changes, ok

URL = "/api/v1/lineage"
DAY = 86_400_000


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.25)


def test_the_real_client_needs_a_url_and_a_key_and_a_kill_loses_nothing(tmp_path, monkeypatch):
    with running_server(tmp_path / "catalog.db", "--no-worker") as server:
        monkeypatch.setenv("OPENLINEAGE_URL", server.url)
        monkeypatch.setenv("OPENLINEAGE_API_KEY", secret := server.create_key("airflow", "lineage:write"))
        monkeypatch.setattr("os.environ", dict(os.environ))  # the client adds variables
        emit_a_run(OpenLineageClient())
        auth = {"type": "api_key", "apiKey": secret}
        transport = {"type": "http", "url": server.url, "auth": auth, "compression": "gzip"}
        emit_a_run(OpenLineageClient(config={"transport": transport}))
        server.process.kill()
    command = [sys.executable, "-m", "importer", "worker"]
    with subprocess.Popen(command, env=os.environ | {"IMPORTER_DB": server.db}) as worker:
        try:
            until(lambda: lineage(server.catalog))
        finally:
            worker.terminate()
    assert lineage(server.catalog) == LINEAGE
    [job] = server.catalog.jobs()
    assert (job["actor"], job["sync"]) == ("airflow", applying.FEED)
    ok(server.catalog.undo("last"))
    assert list(server.catalog.export()) == []


class Site:
    def __init__(self, url):
        self.service = Service(url)
        self.catalog, self.inbox = self.service.catalog, self.service.lineage_inbox
        self.http = TestClient(create_app(self.service), headers=self.key("sender", "lineage:write"))

    def key(self, name, scope):
        return {"Authorization": f"Bearer {self.service.keys.create(name, [scope])}"}

    def send(self, *events):
        assert self.http.post(f"{URL}/batch", json=events).json() == {"accepted": len(events)}

    def work(self, later=QUIET_MS):
        """One round of the worker. Gives the report of the job that it ran."""
        if job := dispatch.start_due(self.service, now() + later):
            self.service.jobs.start(job.id)
            report = applying.LineageJob(self.catalog, self.inbox, job.id).perform()
            self.service.jobs.end(job.id, ending_of(report), dry_run=False)
            return report


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "catalog.db")


def test_wrong_requests(site):
    good = event("COMPLETE", "j", 1)
    zipped = {"Content-Encoding": "gzip"}
    for path, content, headers, status, detail in [
        ("", json.dumps(good | {"job": {"name": "j"}}), {}, 400, "$.job.namespace: this field is required"),
        ("", json.dumps({"eventTime": "2026-03-01"}), {}, 400, "$.eventTime"),
        ("", json.dumps([good]), {}, 400, "/batch"),
        ("/", "null", {}, 400, "expected `object`"),
        ("", "{", {}, 400, "not JSON"),
        ("", '{"a":' + "[" * 100_000, {}, 400, "nest"),
        ("/batch", json.dumps([good, good | {"inputs": [{}]}]), {}, 400, "$[1].inputs[0].namespace"),
        ("", gzip.compress(json.dumps(good).encode())[:-4], zipped, 400, "gzip"),
        ("", gzip.compress(b" " * (MOST_BYTES + 1), 1), zipped, 413, "16 MB"),
        ("", b" " * (MOST_BYTES + 1), {}, 413, "16 MB"),
        ("", "{}", {"Content-Encoding": "br"}, 415, "gzip"),
        ("", json.dumps(good), {"Authorization": ""}, 401, "key"),
        ("", json.dumps(good), site.key("reader", "catalog:read"), 403, "lineage:write"),
    ]:
        response = site.http.post(URL + path, content=content, headers=headers)
        assert (response.status_code, detail in response.json()["detail"]) == (status, True), response.text
    assert site.inbox.counts() == {"waiting": 0, "failing": 0}
    assert [site.http.get(path).status_code for path in ("/rest/2.0/assets", f"{URL}/failing")] == [403, 403]
    assert "requestBody" in site.http.get("/openapi.json").json()["paths"][URL]["post"]


def test_a_burst_is_one_job_and_a_repeat_changes_nothing(site, monkeypatch):
    events = [one for job in range(10) for one in run(f"j{job}", 1, [f"t{job}"], [f"t{job + 1}"])]
    events[0]["run"]["facets"] = {"environmentVariables": {"PASSWORD": "hunter2"}}
    for one in events:
        assert site.http.post(URL, json=one).status_code == 200
    assert site.work(later=-LONGEST_WAIT_MS) is None
    job = dispatch.start_due(site.service, now() + QUIET_MS)
    assert b"hunter2" not in b"".join(site.inbox.claimed(job.id).values())
    site.send(*events)
    assert site.work() is None  # while that job is not over

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # the worker dies after the commit
        patch.setattr(LineageInbox, "finish", lambda *_: 1 / 0)
        applying.LineageJob(site.catalog, site.inbox, job.id).perform()
    assert applying.LineageJob(site.catalog, site.inbox, job.id).perform().replayed
    assert (len(lineage(site.catalog)), site.inbox.counts()["waiting"]) == (20, 20)
    assert changes(site.work()) == {}
    assert (len(site.catalog.jobs()), site.inbox.counts()["waiting"], site.work()) == (2, 0, None)


def test_an_event_that_cannot_be_applied_blocks_no_other(site):
    operator = site.key("operator", "feeds:write")
    site.send(*run("first", 1, ["a"]))
    ok(site.work())
    taken = {"resourceType": "Asset", "identifier": {"name": "bad", "domain": {"name": "openlineage"}}}
    rival = {"resourceType": "Mapping", "identifier": {"externalSystemId": applying.FEED, "externalEntityId": "x"}}
    clash = ok(site.catalog.run([taken | {"type": {"name": "Table"}}, rival | {"asset": taken["identifier"]}]))

    site.send(*run("bad", 1, ["a"]), *run("good", 1, ["a"]), *run("other", 1, ["a"]))
    ok(site.work())
    assert lineage(site.catalog) == {"a > first", "a > good", "a > other"}
    assert [job["result"] for job in site.catalog.jobs(2)] == ["success", "failed"]
    failing = site.http.get(f"{URL}/failing", headers=operator).json()
    assert (failing["total"], '"bad"' in failing["results"][0]["problem"]) == (2, True)
    assert 'importer_lineage_events{state="failing"} 2.0' in site.http.get("/metrics").text
    assert site.work(later=DAY).result == "failed"

    ok(site.catalog.undo(clash.job))
    assert site.http.post(f"{URL}/failing/retry", headers=operator).status_code == 204
    ok(site.work())
    assert "a > bad" in lineage(site.catalog)
    assert site.inbox.counts() == {"waiting": 0, "failing": 0}


def test_events_that_found_no_turn_in_the_search_for_a_culprit_are_kept(site, monkeypatch):
    taken = {"resourceType": "Asset", "identifier": {"externalSystemId": applying.FEED, "externalEntityId": "x"}}
    site.send(*run("first", 1))
    ok(site.work())
    ok(site.catalog.run([taken | {"name": "bad", "domain": {"name": "openlineage"}, "type": {"name": "Table"}}]))
    monkeypatch.setattr(applying, "_MOST_TRIALS", 2)
    site.send(*run("all right", 1, ["a"]), *run("bad", 1), *run("good", 1, ["a"]))
    ok(site.work())
    assert (lineage(site.catalog), site.inbox.counts()["failing"]) == ({"a > all right"}, 4)
    monkeypatch.undo()
    ok(site.work(later=DAY))
    assert "a > good" in lineage(site.catalog)
    assert site.http.delete(f"{URL}/failing", headers=site.key("operator", "feeds:write")).json() == {"discarded": 2}


def test_events_outlast_a_job_that_never_ran(url):
    site = Site(url)
    site.send(*run("j", 1, ["a"]))
    site.inbox.claim("never submitted", now() + QUIET_MS)
    site.service.jobs.cancel(dispatch.start_due(site.service, now() + QUIET_MS).id)
    assert site.work(later=-1) is None
    assert (len(site.inbox.failing(0, 9)), site.inbox.counts()) == (2, {"waiting": 0, "failing": 2})
    ok(site.work(later=DAY))
    assert lineage(site.catalog) == {"a > j"}
    site.service.disconnect()


def test_no_guard_holds_events_back_and_an_added_feed_takes_them(site, tmp_path):
    wide = [f"c{number}" for number in range(30)]
    site.send(*run("j", 1, [], [dataset("b", " ".join(wide), {column: f"a.{column}" for column in wide})]))
    ok(site.work())
    site.send(*run("j", 2, [], [dataset("b", "x")]))
    ok(site.work())
    assert lineage(site.catalog) == {"j > b"}

    path = EventFeed(site.catalog, tmp_path).path
    text = path.read_text().replace("events.jsonl", "nowhere\n  namespaces: {other: 'postgres://db:5432'}")
    path.write_text(
        text.replace("feed: openlineage", "feed: openlineage-api").replace("m: openlineage", "m: openlineage-api")
    )
    site.catalog.feeds.add(path, sampled=False)
    site.send(*run("k", 3, [dataset("b", namespace="other")]))
    ok(site.work())
    assert lineage(site.catalog) == {"j > b", "b > k"}
    assert len([one for one in site.catalog.export() if one["resourceType"] == "Domain"]) == 2
