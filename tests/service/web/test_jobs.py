"""The pages of jobs that wait, are canceled or are long past. The tests run the jobs, and so choose the moment."""

import uuid

import pytest

from importer.report.progress import COMMITTING, Progress
from importer.service.jobs.runner import Runner
from importer.service.jobs.task import Task
from importer.service.state import tables
from tests.service.web.visitor import Operator
from tests.support import BASE, asset, ok


@pytest.fixture
def visitor(idle):
    with Operator(*idle) as visitor:
        yield visitor


def test_a_cancel_is_confirmed_and_the_job_can_be_run_again(visitor):
    waiting = visitor.start(visitor.drop(visitor.commands("a"), visitor.name), "Apply")
    assert set(waiting.buttons) == {"Sign out"}
    question = visitor.follow(waiting, "Cancel…")
    assert "Waiting for its turn" in visitor.follow(question, "Let it run").text
    canceled = visitor.press(question, "Yes, cancel it")
    assert ("It was canceled" in canceled.text, "too late" in canceled.text) == (True, False)
    preview = visitor.press(canceled, "Run again")
    assert (preview.changes[-1], visitor.assets()) == (("added", "a"), [])
    visitor.press(preview, "Apply")
    assert visitor.assets() == ["a"]
    assert "no longer kept" in visitor.press(canceled, "Run again").text


def test_only_a_job_with_a_whole_task_can_be_run_again(visitor):
    lost = visitor.service.jobs.submit("script", Task("sync", ["s"], {"batch": True}), failure="It never came.").id
    elsewhere = visitor.server.catalog.sync("s", [visitor.asset("a", "Tabel")]).job
    done = visitor.press(visitor.drop(visitor.commands("a")), "Apply").address
    for address in (f"/jobs/{lost}", f"/jobs/{elsewhere}", done):
        assert "Run again" not in visitor.open(address).buttons
        assert visitor.post(f"{address}/again").status == 404


def test_a_cancel_after_the_end_is_said_to_be_too_late(visitor):
    waiting = visitor.start(visitor.drop(visitor.commands("a")), "Apply")
    question = visitor.follow(waiting, "Cancel…")
    assert "too late" not in visitor.settled(waiting).text
    for page in (visitor.press(question, "Yes, cancel it"), visitor.follow(waiting, "Cancel…")):
        assert ("The cancel came too late" in page.text, "Undo…" in page.buttons) == (True, True)


def test_a_cancel_just_after_the_commit_is_said_to_be_too_late(visitor):
    waiting = visitor.start(visitor.drop(visitor.commands("a")), "Apply")
    question = visitor.follow(waiting, "Cancel…")

    class Overtaken(Runner):
        def _save_results(self, *results):
            assert "Stopping" in visitor.start(question, "Yes, cancel it").text
            super()._save_results(*results)

    Overtaken(visitor.service, waiting.address.removeprefix("/jobs/")).run()
    assert "came too late: these changes had been made already" in visitor.open(waiting.address).text
    assert visitor.assets() == ["a"]


def test_a_preview_never_says_that_it_commits(visitor):
    for dry_run in (True, False):
        job = visitor.service.jobs.submit("script", Task("prune_mappings", [None], dry_run=dry_run))
        visitor.service.jobs.start(job.id)
        visitor.service.jobs.show_progress(job.id, Progress(COMMITTING, 0, 1.0))
        assert (COMMITTING in visitor.open(f"/jobs/{job.id}").text) is not dry_run


def test_an_applied_preview_says_so_however_many_jobs_have_come(visitor):
    preview = visitor.drop(visitor.commands("a"))
    done = visitor.press(preview, "Apply")
    for _ in range(101):
        visitor.service.jobs.submit("script", Task("prune_mappings", [None], dry_run=True))
    page = visitor.open(preview.address)
    assert "This preview was applied" in page.text
    assert done.address in page.hrefs


def test_the_short_id_that_pages_show_finds_its_job(visitor):
    preview, catalog = visitor.drop(visitor.commands("a")), visitor.server.catalog
    first, second = (ok(catalog.run([], job_id=f"abcdef0{n}{str(uuid.uuid4())[8:]}")).job for n in range(2))
    for address in (preview.address, f"/jobs/{first}"):
        assert visitor.open("/jobs/" + address[6:14].upper()).address == address
    ambiguous = visitor.open("/jobs/abcdef")
    assert (ambiguous.status, first in ambiguous.text, second in ambiguous.text) == (409, True, True)


def test_a_spoiled_cycle_is_ended_and_nothing_is_withdrawn(visitor):
    catalog = visitor.server.catalog
    ok(catalog.sync("s", visitor.commands("a", "b")))
    ok(catalog.sync("s", visitor.commands("a"), batch=True))
    catalog.spoil("s")
    question = visitor.follow(visitor.open("/syncs"), "End the spoiled cycle…")
    assert "The spoiled cycle has ended" in visitor.press(question, "End the cycle").text
    assert (catalog.syncs()[0]["openCycle"], visitor.assets()) == (None, ["a", "b"])

    ok(catalog.sync("s", visitor.commands("a"), batch=True))  # a sound cycle, which a stale page must not finalize
    assert "has no spoiled cycle" in visitor.press(question, "End the cycle").text
    assert (catalog.syncs()[0]["openCycle"]["batches"], visitor.assets()) == (1, ["a", "b"])


def test_the_sweep_deletes_expired_sessions_and_uploads_but_none_that_a_job_waits_for(visitor):
    service = visitor.service

    def stored():
        return [len(service.database.rows(table.select())) for table in (tables.login, tables.upload_part)]

    visitor.drop(visitor.commands("a"), "unused")
    waiting = visitor.start(visitor.drop(visitor.commands("b"), "needed"), "Apply")
    service.sweep()
    assert stored() == [1, 2]
    visitor.expire_upload("unused")
    visitor.expire_upload("needed")
    visitor.expire_session()
    assert visitor.open(waiting.address).address.startswith("/sign-in")
    service.sweep()
    assert stored() == [0, 1]
    Runner(service, waiting.address.removeprefix("/jobs/")).run()
    assert visitor.assets() == ["b"]


@pytest.mark.parametrize(
    ("verb", "stage"),
    [
        ("undo", "putting back"),
        ("undo", COMMITTING),
        ("delete", COMMITTING),
        ("preview", "listing the changes"),
        ("preview", "saving the preview"),
        ("preview", "saved"),
    ],
)
def test_a_cancel_holds_up_to_the_commit_and_for_a_preview_to_its_end(visitor, verb, stage):
    catalog, queue = visitor.server.catalog, visitor.service.jobs
    done = ok(catalog.run(visitor.commands("a", "b"))).job
    task = {
        "undo": Task("undo", [done]),
        "delete": Task("delete", options={"community": visitor.name, "recursive": True}),
        "preview": Task("undo", [done], dry_run=True),
    }[verb]
    id = queue.submit("script", task).id

    class Interrupted(Runner):
        def _on_progress(self, progress):
            if progress.stage == stage:
                queue.cancel(id)
                self._next_progress = 0
            super()._on_progress(progress)

        def _end(self, ending):
            assert (ending["state"] == "done") == (stage == "saved")
            queue.cancel(id)
            super()._end(ending)

    Interrupted(visitor.service, id).run()
    page = visitor.open(f"/jobs/{id}")
    assert ("It was canceled" in page.text, "too late" in page.text, page.changes) == (True, False, [])
    assert (visitor.assets(), len(catalog.jobs()), "Run again" in page.buttons) == (["a", "b"], 1, True)


def test_a_job_is_undone_only_while_its_undo_stands(visitor):
    catalog = visitor.server.catalog
    ok(catalog.run(visitor.commands("a")))
    history = f"/catalog/{catalog.show(community=visitor.name, domain='D', asset='a')['id']}/history"
    preview = visitor.drop([visitor.asset("a", tags=["t"])])
    last = job = visitor.press(preview, "Apply")
    for undone in (1, 1, 2):  # the job; its undo; the job again, and the second undo
        last = visitor.press(visitor.press(last, "Undo…"), "Apply the undo")
        page, is_undone = visitor.open(job.address), catalog.jobs()[-2]["undoneBy"] is not None
        assert ("Undone by" in page.text, "Undo…" in page.buttons) == (is_undone, not is_undone)
        assert ("undone since" in visitor.open(preview.address).text) == is_undone
        for address in ("/jobs", "/jobs?show=submitted", history):
            assert visitor.open(address).html.count(">Undone<") == undone


def test_model_entries_are_counted_and_paged_among_the_changes(visitor, idle):
    catalog = visitor.server.catalog
    statuses = [{"name": f"Parked {n}"} for n in range(60)]
    containers = {"communities": [{"name": "Modelled"}]}
    loaded = ok(catalog.load_model({"statuses": statuses} | containers)).job
    with Operator(*idle, "catalog:write", "model:write") as modeller:
        assert "61 added" in modeller.open("/jobs").text
        job = modeller.open(f"/jobs/{loaded}")
        preview = modeller.press(job, "Undo…")
        for page, tab in ((job, "Added"), (preview, "Removed"), (modeller.press(preview, "Apply the undo"), "Removed")):
            assert ("61 changes" in page.text, "1–50 of 61" in page.text) == (True, True)
            assert [len(one.changes) for one in modeller.walk(modeller.follow(page, f"{tab} 61"))] == [50, 11]


def test_force_is_offered_only_where_it_can_pass(visitor):
    catalog = visitor.server.catalog
    ok(catalog.sync("s", visitor.commands("a"), batch=True))
    miscounted = visitor.press(visitor.open("/syncs"), "Finalize…", batches="2")
    assert ("has had 1 batch, not 2" in miscounted.text, set(miscounted.buttons)) == (True, {"Sign out"})
    assert "Apply" in visitor.press(visitor.open("/syncs"), "Finalize…", batches="1").buttons

    removal = ok(catalog.delete(community=visitor.name, domain="D", asset="a")).job
    ok(catalog.run(visitor.commands("a")))
    blocked = visitor.press(visitor.open(f"/jobs/{removal}"), "Undo…")
    assert ("taken the place" in blocked.text, set(blocked.buttons)) == (True, {"Sign out"})

    ok(catalog.sync("many", visitor.commands(*"bcdefg")))
    ok(catalog.sync("many", visitor.commands("b"), batch=True))
    refused = visitor.service.jobs.submit("script", Task("finalize", ["many"])).id
    forced = visitor.press(visitor.settled(visitor.open(f"/jobs/{refused}")), "Preview with force")
    assert "5 changes made" in visitor.press(forced, "Apply").text


def test_problems_that_are_not_listed_are_counted(visitor, monkeypatch):
    monkeypatch.setattr("importer.report.ledger.MOST_LISTED", 10)
    commands = [*BASE, *(asset(f"a{n}", attributes={"Row Count": [f"x{n}"]}) for n in range(25))]
    text = visitor.open(f"/jobs/{visitor.server.catalog.run(commands, continue_on_error=True).job}").text
    for words in ("25 errors", "15 more errors of the code bad-value.", "commands 3-27"):
        assert words in text
