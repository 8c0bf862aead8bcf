"""What the first release stored opens whole. `released/make.py` tells what happened in these catalogs."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from importer import Catalog, CatalogError
from importer.service.service import Service
from importer.service.state import tables as service_tables
from importer.service.state.database import StateDatabase
from importer.service.testing import running_server
from importer.store import matching
from importer.store.database import dialect_for
from importer.store.tables import FORMAT
from tests.store.released import dumps, story
from tests.store.released.story import ACCEPTED, APPROVED, contents, described, lineage, tables, warehouse
from tests.support import asset, changes, external, names, ok, show, values


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("feeds")


@pytest.fixture(scope="module")
def stored(database, folder):
    return dumps.read(database, folder)


@pytest.fixture
def url(request, database, stored, tmp_path):
    if database == "sqlite":
        dumps.load_sqlite(tmp_path / "catalog.db", stored["scripts"])
        yield str(tmp_path / "catalog.db")
        return
    server = request.getfixturevalue("postgres_server")
    name = server.create()
    dumps.load_postgres(server.url(name), stored["scripts"])
    yield server.url(name)
    server.drop(name)


def revision(url):
    with dialect_for(url).engine.connect() as connection:
        return connection.scalar(sa.select(FORMAT.version))


def status(catalog, name):
    return show(catalog, name)["status"]["name"]


def as_released(now, then):
    """Without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_released(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


def test_all_reads_as_it_did(catalog, stored):
    now, then = json.loads(json.dumps(story.views(catalog))), json.loads(json.dumps(stored["views"]))
    # Changed on purpose: a complex relation's identifier, the model's changes, and a last cycle that was undone.
    for command in (*now["export"], *then["export"]):
        command.pop("identifier" if command["resourceType"] == "Complex Relation" else "complexRelation", None)
    for job, report in zip(now["jobs"], now["reports"], strict=True):
        if job["verb"] == "model load":
            assert [change["name"] for change in report["changes"]] == ["Remark"]
            report["changes"] = []
    undone = {job["job"] for job in now["jobs"] if job["undoneBy"]}
    for sync in then["syncs"]:
        if sync["lastCycle"] and sync["lastCycle"]["job"] in undone:
            del sync["lastCycle"]
    for view in then:
        assert as_released(now[view], then[view]) == then[view], view
    assert now["export"] == then["export"]
    with catalog.database.read() as store:
        assert matching.has_display_name_index(store)


def test_a_dry_run_leaves_the_old_format_and_a_job_upgrades_it(catalog, url, stored):
    night = warehouse("plain")
    preview = ok(catalog.sync("warehouse", night, dry_run=True))
    assert (changes(preview), revision(url)) == ({"Asset": {"removed": 1}}, "0001")
    job = ok(catalog.sync("warehouse", night, expect=preview.plan))
    assert (changes(job), revision(url)) == (changes(preview), FORMAT.revision)
    ok(catalog.undo(job.job))
    assert contents(catalog) == stored["views"]["contents"]


def test_every_old_job_is_undone_as_the_release_undid_it(catalog, stored):
    for now, then in zip(story.undo_all(catalog), stored["undone"], strict=True):
        assert now == then


def test_old_jobs_are_undone_after_new_ones(catalog):
    old = {job["sync"]: job["job"] for job in catalog.jobs()}  # each sync's first
    ok(catalog.sync("finalized", tables("finalized", *range(17))))
    ok(catalog.sync("keeping", tables("keeping", 1, 2, 4)))
    ok(catalog.undo(old["keeping"]))
    assert [name for name in names(catalog) if name.startswith("keeping")] == ["keeping4"]
    ok(catalog.sync("keeping", tables("keeping", 5), on_missing="remove"))
    assert [name for name in names(catalog) if name.startswith("keeping")] == ["keeping5"]


def test_unchanged_nights_change_nothing(catalog, stored, folder):
    story.write_source(folder, "mirror", story.REPORTS)
    story.write_source(folder, "upsert", story.RECORDS)
    for _ in range(2):
        reports = [
            catalog.sync("warehouse", warehouse()),
            catalog.sync("crm", story.CRM),
            catalog.sync("keeping", tables("keeping", 1, 2)),
            catalog.sync("finalized", tables("finalized", *range(16))),
            catalog.feeds.run("mirror"),
            catalog.feeds.run("upsert"),
        ]
        assert [changes(ok(report)) for report in reports] == [{}] * len(reports)
    assert contents(catalog) == stored["views"]["contents"]
    edits = {(edit["name"].split(" > ")[-1], edit["field"]) for edit in catalog.describe_sync("warehouse")["edits"]}
    assert {(name, field) for name, field in edits if not field.startswith("relations")} == {
        ("edited", "status"),
        ("edited", "attributes.Description"),
        ("candidate", "status"),
        ("restored", "status"),
        ("restored", "displayName"),
        ("by_name by hand", "name"),
        ("by_pair by hand", "name"),
    }


def test_an_edit_between_the_upgrade_and_the_first_night_stays(catalog):
    edited = ("untouched_candidate", "foreign", "plain")
    ok(catalog.run([asset(name, None, displayName="By hand", **APPROVED) for name in edited]))
    assert changes(ok(catalog.sync("warehouse", warehouse()))) == {}


def test_a_new_value_from_the_source_wins(catalog):
    news = {"edited": asset("edited", **ACCEPTED, **described("news")), "candidate": asset("candidate", **APPROVED)}
    report = ok(catalog.sync("warehouse", warehouse(**news)))
    assert values(show(catalog, "edited"), "Description") == ["news"]
    assert (status(catalog, "edited"), status(catalog, "candidate")) == ("Approved", "Approved")
    assert "replaced" in [problem.code for problem in report.warnings]


def test_only_what_the_sync_alone_wrote_is_deleted(catalog):
    before = set(names(catalog))
    ok(catalog.sync("warehouse", tables("new", 1), force=True))
    assert before - set(names(catalog)) == {"plain", "revised anew", "untouched_candidate", "adopted", "orders"}
    kept = catalog.describe_sync("warehouse")["kept"]
    assert {one["name"].split(" > ")[-1] for one in kept if one["status"] == "Obsolete"} == {
        *("tagged", "approved_early", "edited", "candidate", "restored", "by_name by hand", "by_pair by hand"),
        *("spec", "c1", "c2", "c3"),  # a steward has added to their complex relation
    }
    ok(catalog.sync("crm", tables("crm", 1, 2)))
    assert ("shared" in names(catalog), status(catalog, "foreign")) == (False, "Accepted")


def test_a_leg_keeps_a_stewards_asset_when_the_source_changes_its_own(catalog):
    ok(catalog.sync("warehouse", warehouse(lineage=lineage("c3"))))
    [legs] = [one["relations"] for one in catalog.export() if one["resourceType"] == "Complex Relation"]
    assert sorted([one["name"] for one in leg] for leg in legs.values()) == [["c2", "c3"], ["c3"], ["spec"]]


def test_where_the_history_is_pruned_a_doubt_keeps_the_asset(catalog):
    ok(catalog.sync("old", tables("old", 1), force=True))
    assert [name for name in names(catalog) if name.startswith("old")] == ["old1", "old2", "old5 by hand"]


def test_an_edit_whose_job_is_pruned_stays_until_the_source_has_news(catalog):
    def night(status):
        return [*tables("old", 1, 3), asset("old2", status={"name": status}), asset("old4"), external("old5")]

    for _ in range(2):
        assert changes(ok(catalog.sync("old", night("Accepted")))) == {}
    ok(catalog.sync("old", night("Rejected")))
    assert (status(catalog, "old2"), "old5 by hand" in names(catalog)) == ("Rejected", True)


def test_an_omitted_on_missing_is_as_before(catalog):
    settings = {sync["id"]: sync["settings"]["onMissing"] for sync in catalog.syncs()}
    assert settings == dict.fromkeys(settings, "remove") | {"crm": "status:Obsolete", "keeping": "keep"}
    ok(catalog.sync("crm", [*tables("crm", 1, 3), asset("shared")]))
    assert (status(catalog, "crm2"), status(catalog, "crm3")) == ("Obsolete", "Accepted")


def test_cycles_end_as_they_should(catalog):
    ok(catalog.sync("open", tables("open", 3), batch=True))
    assert changes(ok(catalog.finalize("open", batches=3))) == {"Asset": {"updated": 1, "removed": 1}}
    assert ("open4" in names(catalog), status(catalog, "open5")) == (False, "Obsolete")
    assert values(show(catalog, "open1"), "Description") == ["by hand"]

    ok(catalog.sync("finalized", tables("finalized", *range(12)), batch=True))
    for sync, reason in {
        "finalized": "where its last cycle had 2",
        "spoiled": "did not succeed",
        "undone": "batch undone",
        "refused": "no batch",
    }.items():
        report = catalog.finalize(sync)
        assert (report.result, reason in report.errors[0].message) == ("refused", True), sync
    assert changes(ok(catalog.finalize("refused", force=True))) == {"Asset": {"removed": 1}}


def test_a_forgotten_sync_owns_nothing_until_that_is_undone(catalog):
    [forgetting] = [job["job"] for job in catalog.jobs() if job["verb"] == "forget"]
    assert changes(ok(catalog.sync("forgotten", tables("forgotten", 2), dry_run=True))) == {"Asset": {"added": 1}}
    ok(catalog.undo(forgetting))
    assert changes(ok(catalog.sync("forgotten", tables("forgotten", 2)))) == {"Asset": {"added": 1, "removed": 1}}


def test_feeds_go_on_from_their_cursors_and_children(catalog, folder):
    story.write_source(folder, "upsert", [story.table_record("below", 1), story.table_record("u1", 40_000)])
    ok(catalog.feeds.run("upsert"))
    assert [name for name in names(catalog) if name.startswith(("u1", "u2", "below"))] == ["u1", "u1.a", "u2", "u2.a"]
    assert (status(catalog, "u1"), status(catalog, "u1.a")) == ("Accepted", "Obsolete")

    story.write_source(folder, "mirror", [*story.REPORTS[1:], {"id": "report4", "about": "new", "remark": "daily"}])
    ok(catalog.feeds.run("mirror"))
    assert "report1" not in names(catalog)
    assert [values(show(catalog, "report4"), name) for name in ("Description", "Remark")] == [["new"], ["daily"]]
    ok(catalog.undo(ok(catalog.feeds.remove("mirror")).job))
    assert catalog.feeds.describe("mirror")["name"] == "mirror"


def test_the_service_goes_on(url, stored):
    service, state = stored["service"], StateDatabase(url)
    # However old the dump is, its login has not expired, and its jobs are not swept.
    state.change(service_tables.login.update().values(expires=2**62))
    state.change(service_tables.job.update().filter_by(state="done").values(finished=time.time_ns() // 10**6))
    state.engine.dispose()
    with running_server(url) as server:
        assert server.wait(service["queued"])["result"] == "SUCCESS"
        assert "queued" in names(server.catalog)
        with server.client(auth=("etl", service["secret"])) as client:
            answers = {path: client.get(path).json() for path in service["answers"]}
        for path, then in service["answers"].items():
            times = {key: then[key] for key in ("endDate", "lastModifiedOn") if key in then}
            assert as_released(answers[path], then) | times == then, path
        with server.client(auth=None, cookies={"JSESSIONID": service["session"]}) as client:
            assert client.get("/auth/sessions/current").status_code == 200


def test_a_job_that_was_running_goes_on_however_often_its_worker_was_stopped(url, stored, database):
    id, schema = stored["service"]["queued"], "" if database == "sqlite" else "importer_service."
    with dialect_for(url if schema else f"{url}-service").engine.begin() as connection:
        for change in (
            f"service_job SET state = 'running', started = 1, stage = 'a.json', fraction = 0.5 WHERE id = '{id}'",
            "service_job SET message = message || ' A cancel came too late to stop it.' WHERE result = 'partial'",
            "workflow_status SET status = 'PENDING', executor_id = 'leader', application_version = '1',"
            f" recovery_attempts = 9 WHERE workflow_uuid = '{id}'",
        ):
            assert connection.exec_driver_sql(f"UPDATE {schema}{change}").rowcount == 1
    service = Service(url)
    assert service.jobs.get(id).progress == ("a.json", 0, 0.5)
    assert [job.result for job in service.jobs.latest().items if job.canceled_too_late] == ["partial"]
    service.disconnect()
    with running_server(url) as server:
        assert server.wait(id)["result"] == "SUCCESS"
        assert "queued" in names(server.catalog)


def test_first_readers_at_once_see_the_same(url, stored):
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(story.memory, [Catalog(url) for _ in range(4)]))
    assert [as_released(stored["views"]["syncs"], one) for one in seen] == seen
    assert seen == [seen[0]] * 4


def test_a_killed_upgrade_leaves_the_old_catalog(catalog, url, stored):
    program = (
        "import os, signal, sys; from importer import Catalog; from importer.store.migrations.format_2 import claims;"
        " write = claims.Claims.write;"
        " claims.Claims.write = lambda *a, **k: (write(*a, **k), os.kill(os.getpid(), signal.SIGKILL));"
        " Catalog(sys.argv[1]).jobs()"
    )
    assert subprocess.run([sys.executable, "-c", program, url], check=False).returncode == -signal.SIGKILL
    assert revision(url) == "0001"
    assert contents(catalog) == stored["views"]["contents"]
    assert changes(ok(catalog.sync("warehouse", warehouse()))) == {}


def test_a_user_who_may_only_read_is_told_what_to_do(catalog, database, url, monkeypatch):
    if database == "sqlite":  # permissions would not stop root
        connect = sqlite3.connect
        monkeypatch.setattr(sqlite3, "connect", lambda path, **more: connect(f"file:{path}?mode=ro", uri=True, **more))
        reader = Catalog(url)
    else:
        reader = Catalog(f"{url}&options=-crole%3Dpg_read_all_data")
    for attempt in (reader.jobs, lambda: reader.validate([asset("a")])):
        with pytest.raises(CatalogError, match=r"earlier release.*`importer jobs` once as its owner"):
            attempt()
    monkeypatch.undo()
    assert revision(url) == "0001"
    assert catalog.jobs() == reader.jobs()
