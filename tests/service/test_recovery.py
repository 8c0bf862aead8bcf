"""Real processes, killed in mid-job."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
import sqlalchemy as sa

from importer.clock import now
from importer.paging import Window
from importer.service.app import create_app
from importer.service.jobs.runner import MOST_ATTEMPTS, Runner
from importer.service.jobs.task import File, Task
from importer.service.rest import imports
from importer.service.service import Service
from importer.service.testing import running_server
from importer.store import tables
from tests.service.helpers import Api, outcome, refused, succeeded, until
from tests.support import BASE, asset, names, ok, write

SHORT, LONG = 100, 25_000


def submit_three(api, size):
    """The later two succeed only after the first, and the last one's value has to prevail."""
    first = api.submit("json-job", api.commands(*(f"a{n}" for n in range(size))))
    return [first, *(api.submit("json-job", [api.asset("a0", None, displayName=name)]) for name in ("2nd", "3rd"))]


@contextmanager
def three_held_up(api):
    """Gives the jobs, and our own connection's id, while the first has written its assets and cannot commit."""
    import psycopg

    writers = "SELECT FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = %s::regclass AND granted = %s"
    writers += " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    with psycopg.connect(api.server.db) as connection:
        connection.execute(f"LOCK TABLE {tables.job.name} IN SHARE MODE")
        jobs = submit_three(api, SHORT)
        until(lambda: connection.execute(writers, [tables.job.name, False]).rowcount)
        assert connection.execute(writers, [tables.resource.name, True]).rowcount
        yield jobs, connection.info.backend_pid


def assert_done_once_in_order(api, jobs, size):
    assert [outcome(api.wait(job)) for job in jobs] == [("COMPLETED", "SUCCESS")] * 3
    assert [job["job"] for job in api.server.catalog.jobs()] == jobs[::-1]
    assert api.get("/assets", limit=1)["total"] == size
    assert api.counters({"id": jobs[0]})["ASSET"] == {"added": size}
    assert api.get("/assets", name="a0", nameMatchMode="EXACT")["results"][0]["displayName"] == "3rd"


@contextmanager
def worker(url, log):
    """Gives the process, and a function for the id of its child once that leads."""

    def leading():
        events = [json.loads(line) for line in log.read_text().split("\n")[:-1]]  # the last may be half written
        return next((event["pid"] for event in events if event["event"] == "worker_leading"), None)

    command = [sys.executable, "-m", "importer", "--db", url, "-v", "--log-format", "json", "worker"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            yield process, leading
        finally:
            process.terminate()


def test_another_worker_finishes_the_job_of_one_that_is_killed(postgres_server, tmp_path):
    url = postgres_server.url(postgres_server.create())
    with (
        worker(url, tmp_path / "one") as one,
        worker(url, tmp_path / "other") as other,
        running_server(url, "--no-worker") as server,
        Api(server) as api,
    ):
        with three_held_up(api) as (jobs, _):
            [(process, child)] = until(lambda: [(process, pid()) for process, pid in (one, other) if pid()])
            process.send_signal(signal.SIGSTOP)  # so that neither sees the other go
            os.kill(child, signal.SIGKILL)
            process.kill()
        assert_done_once_in_order(api, jobs, SHORT)
        assert Service(url).jobs.attempts(jobs[0]) == 2


def test_a_job_outlasts_the_loss_of_every_database_connection(postgres_server):
    name = postgres_server.create()
    with running_server(postgres_server.url(name)) as server, Api(server) as api:
        with three_held_up(api) as (jobs, ours):
            postgres_server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            theirs = f"pg_stat_activity WHERE datname = '{name}' AND pid <> {ours}"
            until(lambda: not postgres_server.execute(f"SELECT pg_terminate_backend(pid) FROM {theirs}"))
        refused(api.http.get(f"{server.url}/health"), 503)
        postgres_server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert_done_once_in_order(api, jobs, SHORT)


def test_a_restart_finishes_every_accepted_job(tmp_path):
    with running_server(tmp_path / "catalog.db") as server, Api(server) as api:
        with server.catalog.database.write():  # so that all three are accepted before the first gets far
            jobs = submit_three(api, LONG)
        seen = until(lambda: (found := api.get(f"/jobs/{jobs[0]}"))["progressPercentage"] and found)
        server.process.kill()
    assert (seen["state"], seen["progressPercentage"] < 99, server.catalog.jobs()) == ("RUNNING", True, [])
    with running_server(tmp_path / "catalog.db", key="again") as server, Api(server) as api:
        assert_done_once_in_order(api, jobs, LONG)
        refused(api.http.get("/assets", params={"limit": LONG}), 400)
        assert len(api.get("/assets", limit=LONG, offset=LONG - 5)["results"]) == 5


@pytest.fixture
def service(url):
    service = Service(url)
    yield service
    service.disconnect()


def submitted(service, tmp_path, task, commands):
    with write(tmp_path / "a.json", commands).open("rb") as content:
        task.files = [File(service.uploads.add(content, "a.json").id, "a.json")]
    return service.jobs.submit("key", task).id


def set_workflow(service, id, **values):
    workflow = sa.table("workflow_status", *map(sa.column, ["workflow_uuid", *values]), schema=service.database.schema)
    assert service.database.change(workflow.update().filter_by(workflow_uuid=id).values(values))


@pytest.mark.parametrize("state", ["running", "canceling"])
def test_a_job_that_committed_just_before_its_worker_died_is_not_done_again(service, tmp_path, state):
    id = submitted(service, tmp_path, Task("run"), [*BASE, asset("a")])
    ok(service.catalog.run(tmp_path / "a.json", job_id=id))
    ok(service.catalog.delete(community="C", domain="D", asset="a"))
    service.jobs.start(id)
    if state == "canceling":
        service.jobs.cancel(id)
    Runner(service, id).run()
    assert (service.jobs.get(id).result, names(service.catalog)) == ("success", [])
    assert [change.name for change in service.jobs.changes(id, Window(1, 5)).items] == ["C > D", "C > D > a"]


def test_a_batch_that_keeps_killing_its_worker_is_given_up_and_spoils_its_cycle(service, tmp_path):
    id = submitted(service, tmp_path, Task("sync", ["s"], {"batch": True}), BASE)
    set_workflow(service, id, status="PENDING", recovery_attempts=MOST_ATTEMPTS + 1)
    Runner(service, id).run()
    assert service.jobs.get(id).state == "error"
    assert service.catalog.syncs()[0]["openCycle"]["spoiled"]


def test_stopping_a_worker_is_not_held_against_its_job(service, tmp_path):
    id = submitted(service, tmp_path, Task("run"), BASE)
    set_workflow(service, id, status="PENDING", recovery_attempts=MOST_ATTEMPTS)
    service.jobs.excuse_attempts()
    set_workflow(service, id, recovery_attempts=2 * MOST_ATTEMPTS)
    Runner(service, id).run()
    assert service.jobs.get(id).result == "success"


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_job_that_ended_just_before_its_worker_died_stays_as_it_ended(service, tmp_path, dry_run):
    id = submitted(service, tmp_path, Task("run", dry_run=dry_run), BASE)
    Runner(service, id).run()
    ended = service.jobs.get(id)
    Runner(service, id).run()
    assert (service.jobs.get(id), ended.result, service.jobs.changes(id).total) == (ended, "success", 2)


def test_a_worker_is_up_while_it_holds_the_lock(service):
    with service.worker_lock.hold():
        assert service.worker_lock.is_held()
    until(lambda: not service.worker_lock.is_held())


def test_a_job_that_the_catalog_keeps_refusing_ends_and_the_queue_goes_on(tmp_path):
    with running_server(tmp_path / "catalog.db") as server, Api(server) as api:
        with server.catalog.database.write() as store:
            store.connection.exec_driver_sql(
                f"CREATE TRIGGER full BEFORE INSERT ON {tables.resource.name} WHEN NEW.name = 'a'"
                " BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
            )
        first, second = (api.submit("json-job", api.commands(name)) for name in "ab")
        assert (outcome(api.wait(second)), list(api.assets())) == (("COMPLETED", "SUCCESS"), ["b"])
        failed = api.wait(first)
        assert (outcome(failed), "disk is full" in failed["message"]) == (("ERROR", "FAILURE"), True)


def test_a_batch_whose_server_died_during_the_upload_spoils_its_cycle(service, monkeypatch):
    monkeypatch.setattr(imports, "ARRIVAL_PATIENCE_SECONDS", 0)
    ok(service.catalog.sync("s", BASE, batch=True))
    service.arrivals.begin("s")
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(service)), base_url="http://test")
    auth = ("key", service.keys.create("key", ["catalog:write"]))
    id = succeeded(asyncio.run(client.post("/rest/2.0/import/synchronize/s/finalize/job", auth=auth)))["id"]
    for job in service.jobs.latest(oldest_first=True).items:
        Runner(service, job.id).run()
    assert (service.jobs.get(id).result, service.arrivals.of("s")) == ("refused", set())


def test_sweeping_spares_what_an_unfinished_job_needs(service, tmp_path):
    id = submitted(service, tmp_path, Task("run"), BASE)
    service.uploads.delete(service.jobs.get(id).task.files[0].upload)
    service.sweep()
    Runner(service, id).run()
    assert service.uploads.total_size() > 0
    service.sweep()
    service.jobs.sweep(finished_before=now() + 1)
    assert (service.uploads.total_size(), service.jobs.latest().total) == (0, 0)
    assert service.jobs.get(id).result == "success"


def test_sweeping_spares_a_file_that_is_submitted_and_deleted_meanwhile(service, tmp_path, monkeypatch):
    def unfinished_and_then_one_more(unfinished=service.jobs.unfinished):
        found = unfinished()
        service.uploads.delete(service.jobs.get(submitted(service, tmp_path, Task("run"), BASE)).task.files[0].upload)
        return found

    monkeypatch.setattr(service.jobs, "unfinished", unfinished_and_then_one_more)
    service.sweep()
    assert service.uploads.total_size() > 0
