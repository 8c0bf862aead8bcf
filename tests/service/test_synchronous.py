"""Writes that answer once their job has ended. The test is the service's worker, where one is needed."""

import asyncio
from contextlib import contextmanager

import pytest

from importer.errors import CatalogError
from importer.service.errors import Refusal
from importer.service.jobs import synchronous
from importer.service.jobs.runner import Runner
from importer.service.jobs.task import Task
from importer.service.service import Service
from tests.support import BASE, asset, names, ok, show


@pytest.fixture
def service(url, monkeypatch):
    monkeypatch.setattr(synchronous, "MOST_CPU_SECONDS", 600)
    service = Service(url)
    ok(service.catalog.run(BASE))
    yield service
    service.disconnect()


def write(service, *commands):
    return synchronous.perform(service, "key", Task("run"), commands)


def submit(service, *commands):
    return service.jobs.submit("key", synchronous.with_commands(service, Task("run"), commands)).id


def work(service):
    for job in service.jobs.unfinished():
        Runner(service, job.id).run()


def once_queued(service, commands, then):
    """The report of a write that has to queue. `then` is called with its job and request, once it has."""

    async def both():
        ahead = len(service.jobs.unfinished())
        request = asyncio.create_task(write(service, *commands))
        while len(queued := service.jobs.unfinished()) == ahead:
            assert not request.done(), request.result()
            await asyncio.sleep(0.01)
        then(queued[-1], request)
        return await request

    return asyncio.run(both())


def history(service):
    """Oldest first, without the fixture's job."""
    return [job["job"] for job in service.catalog.jobs()][-2::-1]


def test_an_idle_server_does_small_writes_itself_and_lists_them_as_jobs(service):
    async def several():
        return await asyncio.gather(*(write(service, asset(name)) for name in "abc"), write(service, asset("d", "No")))

    reports = asyncio.run(several())
    assert [report.result for report in reports] == ["success"] * 3 + ["failed"]
    assert history(service) == [report.job for report in reports]
    listed = service.jobs.latest(oldest_first=True).items
    assert [(job.id, job.actor, job.result) for job in listed] == [(one.job, "key", one.result) for one in reports]
    assert (names(service.catalog), service.uploads.total_size()) == (["a", "b", "c"], 0)
    ok(service.catalog.undo(reports[0].job))
    assert names(service.catalog) == ["b", "c"]


def test_a_write_comes_after_the_jobs_accepted_before_it(service):
    first = submit(service, asset("a", displayName="first"))
    report = ok(once_queued(service, [asset("a", None, displayName="second")], lambda *_: work(service)))
    assert (history(service), show(service.catalog, "a")["displayName"]) == ([first, report.job], "second")


def test_a_write_does_not_wait_for_a_feed_that_is_reading_its_source(service):
    service.jobs.start(service.jobs.submit("key", Task("feed", ["slow"])).id)
    ok(asyncio.run(write(service, asset("a"))))


@pytest.mark.parametrize("limit", ["MOST_CPU_SECONDS", "MOST_BYTES"])
def test_large_work_is_left_to_the_worker(service, monkeypatch, limit):
    def then(job, request):
        assert (names(service.catalog), history(service)) == ([], [])
        work(service)

    monkeypatch.setattr(synchronous, limit, 0)
    report = ok(once_queued(service, [asset("a")], then))
    assert (names(service.catalog), history(service)) == (["a"], [report.job])


def test_a_write_queues_while_another_program_holds_the_catalog(service):
    held = service.catalog.database.write()
    held.__enter__()
    ok(once_queued(service, [asset("a")], lambda *_: (held.__exit__(None, None, None), work(service))))


def test_a_commit_whose_answer_is_lost_is_not_made_twice(service, monkeypatch):
    @contextmanager
    def write_and_break_off(write=service.catalog.database.write, **options):
        with write(**options) as store:
            yield store
        monkeypatch.undo()
        raise CatalogError("the connection is lost")

    monkeypatch.setattr(service.catalog.database, "write", write_and_break_off)
    report = ok(once_queued(service, [asset("a")], lambda *_: work(service)))
    assert (history(service), report.summary["Asset"]["added"]) == ([report.job], 1)


def test_a_write_that_is_refused_for_its_wait_is_never_made(service, monkeypatch):
    monkeypatch.setattr(synchronous, "PATIENCE_SECONDS", 0)
    submit(service, asset("first"))
    with pytest.raises(Refusal, match="503: Canceled; nothing was changed"):
        asyncio.run(write(service, asset("late")))
    for job in service.jobs.latest(oldest_first=True).items:
        Runner(service, job.id).run()
    assert names(service.catalog) == ["first"]


def test_a_write_whose_server_stops_is_never_made(service):
    submit(service, asset("first"))
    with pytest.raises(asyncio.CancelledError):
        once_queued(service, [asset("late")], lambda job, request: request.cancel())
    work(service)
    assert names(service.catalog) == ["first"]


def test_a_write_whose_worker_is_gone_is_not_said_to_have_failed(service, monkeypatch):
    def then(job, request):
        service.jobs.start(job.id)
        monkeypatch.setattr(synchronous, "PATIENCE_SECONDS", 0)

    submit(service, asset("first"))
    with pytest.raises(Refusal, match="504: this write may have been made") as refusal:
        once_queued(service, [asset("a")], then)
    assert service.jobs.unfinished()[-1].id in refusal.value.detail


def test_the_wait_outlasts_a_database_that_is_away(service, monkeypatch):
    def away(id):
        monkeypatch.undo()
        work(service)
        raise CatalogError("the connection is lost")

    submit(service, asset("first"))
    ok(once_queued(service, [asset("a")], lambda *_: monkeypatch.setattr(service.jobs, "get", away)))
