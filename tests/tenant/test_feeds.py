"""A feed with `sync.push`."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from importer import InputError
from importer.service.feeds.scheduler import Scheduler
from importer.service.jobs.runner import Runner
from importer.service.monitoring import StoredMetrics
from importer.service.service import Service
from tests.feeds.support import Folder, serving, table
from tests.support import BASE, asset, cli, ok
from tests.tenant.support import messages, text, waiting


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.records([table(1), table(2)])
    return folder


@pytest.fixture
def hook():
    with serving() as server:
        yield server


def names(catalog):
    return sorted(one["identifier"]["name"] for one in catalog.export() if one["resourceType"] == "Asset")


def history(catalog, count=3):
    return [(job["verb"], job["result"]) for job in catalog.jobs(count)][::-1]


def codes(report):
    return [problem.code for problem in report.problems]


def failing(what):
    return lambda request: httpx.Response(503) if request.what == what else None


def test_a_run_pulls_applies_and_pushes_and_holds_deletions_back(tenant, catalog, folder):
    tenant.cloned(catalog, BASE)
    tenant.run(asset("theirs"))
    feed = folder.feed(push=True, mode="mirror")
    report = ok(catalog.feeds.run(feed))
    assert history(catalog) == [("pull", "success"), ("feed", "success"), ("push", "success")]
    assert names(tenant.catalog) == ["t1", "t2", "theirs"]
    assert tenant.agrees_with(catalog)
    assert messages(report) == f"4 changes went to the tenant, as job {catalog.jobs(1)[0]['job']}"

    assert codes(ok(folder.run(catalog, feed, [table(1)]))) == ["pushed", "held"]
    assert (names(catalog), names(tenant.catalog)) == (["t1", "theirs"], ["t1", "t2", "theirs"])


def test_the_lineage_of_views_is_pushed(tenant, lite, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE t (a); CREATE VIEW v AS SELECT a AS b FROM t")
    tenant.cloned(lite, [{"resourceType": "Community", "identifier": {"name": "Data"}}])
    feed = tmp_path / "shop.yaml"
    feed.write_text(lite.feeds.init(str(tmp_path / "shop.db")).replace("mode: mirror", "mode: mirror\n  push: true"))
    assert codes(ok(lite.feeds.run(feed))) == ["pushed"]
    assert tenant.agrees_with(lite)
    relations = {one["identifier"].get("name"): one.get("relations") for one in tenant.catalog.export()}
    assert relations["main.v"]["Asset:uses:used in:Asset:TARGET"][0]["name"] == "main.t"
    assert relations["main.t.a"]["Data Element:targets:sources:Data Element:TARGET"][0]["name"] == "main.v.b"


def test_a_dry_run_a_preview_and_no_push_leave_the_tenant_alone(tenant, lite, folder):
    tenant.cloned(lite, BASE)
    feed = folder.feed(push=True)
    plan = ok(lite.feeds.run(feed, dry_run=True)).plan
    assert len(lite.feeds.preview(feed)["records"]) == 2
    arguments = ["--db", lite.database.dialect.label, "feed", "run", str(feed)]
    assert cli(*arguments, "--no-push", "--expect", plan).returncode == 0
    assert (tenant.proxy.requests, names(lite)) == ([], ["t1", "t2"])
    assert cli(*arguments).returncode == 0
    assert names(tenant.catalog) == ["t1", "t2"]


def test_a_failed_pull_or_apply_pushes_nothing(tenant, lite, folder, hook, monkeypatch):
    tenant.cloned(lite, [*BASE, asset("shared")])
    feed = folder.feed(push=True, webhook=hook.url)
    tenant.proxy.interfere = failing("GET /assets")
    assert codes(lite.feeds.run(feed)) == ["unpulled", "unreachable"]
    tenant.proxy.interfere = lambda request: None
    assert folder.run(lite, feed, [{"id": 3}]).result == "failed"
    folder.records([table(1)])
    ok(lite.run([asset("shared", **text("ours"))]))
    tenant.run(asset("shared", **text("theirs")))
    assert codes(lite.feeds.run(feed)) == ["unpulled", "conflict"]
    assert history(lite, 2) == [("pull", "refused"), ("feed", "refused")]
    monkeypatch.delenv("COLLIBRA_PASSWORD")
    assert codes(lite.feeds.run(feed)) == ["secret"]
    assert (tenant.proxy.writes, names(lite)) == ([], ["shared"])
    assert lite.feeds.describe("f")["failures"] == len(hook.requests) == 4


def test_forcing_a_feed_does_not_force_its_pull(tenant, lite, folder):
    many = [asset(f"x{n}") for n in range(12)]
    tenant.cloned(lite, [*BASE, *many])
    tenant.run(*(one | {"syncAction": "REMOVE"} for one in many))
    report = lite.feeds.run(folder.feed(push=True), force=True)
    assert (report.result, report.is_remedied_by("force"), len(names(lite))) == ("refused", False, 12)


def test_a_scheduled_run_fails_with_its_push_and_the_next_finishes_it(tenant, catalog, url, folder, hook):
    tenant.cloned(catalog, BASE)
    catalog.feeds.add(folder.feed(push=True, cron="0 2 * * *", cursor="id", overlap=0, webhook=hook.url))
    service = Service(url)

    def run_after(days):
        Scheduler(service).start_due(datetime.now(UTC) + timedelta(days))
        [job] = service.jobs.unfinished()
        Runner(service, job.id).run()
        service.jobs.dbos.delete_workflows([job.id])  # with no worker, it would hold up the next run
        samples = (sample for family in StoredMetrics(service).collect() for sample in family.samples)
        return service.jobs.get(job.id), next(one.value for one in samples if one.name == "importer_feed_failures")

    tenant.proxy.interfere = failing("POST /import/json-job")
    job, failures = run_after(1)
    assert (job.result, failures, names(catalog), names(tenant.catalog)) == ("partial", 1, ["t1", "t2"], [])
    assert history(catalog)[1] == ("feed", "partial")
    assert codes(catalog.job(job.id))[0] == "unpushed"
    [told] = (json.loads(request.body) for request in hook.requests)
    assert (told["job"], told["result"]) == (job.id, "partial")
    assert "failed: the source was applied here, but the push" in told["text"]

    tenant.proxy.interfere = lambda request: None
    job, failures = run_after(2)
    assert (job.result, failures, len(hook.requests)) == ("success", 0, 1)
    assert tenant.agrees_with(catalog)
    service.disconnect()


def test_a_run_that_is_interrupted_in_its_push_is_no_success(tenant, lite, folder):
    def interrupt(progress):
        if progress.stage.startswith("sending"):
            raise KeyboardInterrupt

    tenant.cloned(lite, BASE)
    with pytest.raises(KeyboardInterrupt):
        lite.acting_as("someone", interrupt).feeds.run(folder.feed(push=True))
    assert history(lite, 1) == [("feed", "partial")]


def test_a_repeated_job_id_pushes_what_a_killed_run_had_applied_and_only_once(tenant, lite, folder):
    tenant.cloned(lite, BASE)
    feed = folder.feed(push=True)
    job = ok(lite.feeds.run(feed, push=False)).job  # as a kill after the commit leaves it
    ok(lite.feeds.run(feed, job_id=job))
    assert names(tenant.catalog) == ["t1", "t2"]
    tenant.proxy.requests.clear()
    assert ok(lite.feeds.run(feed, job_id=job)).replayed
    assert tenant.proxy.requests == []


@pytest.mark.parametrize("way_on", ["push", "undo"])
def test_a_feed_does_not_push_what_other_jobs_have_changed(tenant, lite, folder, way_on):
    tenant.cloned(lite, BASE)
    feed, draft = folder.feed(push=True), ok(lite.run([asset("draft")])).job
    for _ in range(2):
        report = lite.feeds.run(feed)
        assert (report.result, codes(report), draft in messages(report)) == (
            "partial",
            ["unpushed", "unreviewed"],
            True,
        )
    assert tenant.proxy.writes == []
    ok(lite.push() if way_on == "push" else lite.undo(draft))
    ok(folder.run(lite, feed, [table(3)]))
    assert names(tenant.catalog) == ["draft"] * (way_on == "push") + ["t1", "t2", "t3"]


def test_a_feed_does_not_push_a_forced_undo_that_takes_a_stewards_edit_along(tenant, lite, folder):
    tenant.cloned(lite, [*BASE, asset("shared")])
    draft = ok(lite.run([asset("shared", tags=["draft"])])).job
    tenant.run(asset("shared", **text("theirs")))
    ok(lite.pull())
    ok(lite.undo(draft, force=True))
    assert ("unreviewed" in codes(lite.feeds.run(folder.feed(push=True))), tenant.proxy.writes) == (True, [])


def test_a_job_that_ran_during_the_last_push_has_not_been_reviewed(tenant, lite, folder):
    def edit_meanwhile(request):
        if request.what == "POST /import/json-job":
            ok(lite.run([asset("draft")]))

    tenant.cloned(lite, BASE)
    feed, tenant.proxy.interfere = folder.feed(push=True), edit_meanwhile
    ok(lite.feeds.run(feed))
    assert codes(lite.feeds.run(feed)) == ["unpushed", "unreviewed"]
    assert "draft" not in names(tenant.catalog)


def test_a_feed_pushes_for_another_that_pushes_but_not_for_one_that_does_not(tenant, lite, folder):
    tenant.cloned(lite, BASE)
    ok(folder.run(lite, folder.feed(name="other", system="O", push=True), [table(7)], push=False))
    ok(folder.run(lite, folder.feed(push=True), [table(1)]))
    ok(folder.run(lite, folder.feed(name="local", system="L"), [table(8)]))
    assert "unreviewed" in codes(folder.run(lite, folder.feed(push=True), [table(1)]))
    assert (names(tenant.catalog), waiting(lite)["Asset"]) == (["t1", "t7"], {"added": 1})


def test_a_catalog_that_tracks_no_tenant_is_an_error_at_the_line(lite, folder):
    feed = folder.feed(push=True)
    with pytest.raises(InputError, match=r"f\.yaml:7:\d+: error: this feed pushes, but the catalog tracks no tenant"):
        lite.feeds.add(feed)
    for dry_run in (True, False):
        assert "tracks no tenant (start with `importer pull URL`)" in str(
            lite.feeds.run(feed, dry_run=dry_run).errors[0]
        )
    assert names(lite) == []
