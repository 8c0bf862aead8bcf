"""A push is not atomic. However it ends, the next one leads to the same tenant."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from importer import Catalog, CatalogError
from importer.tenant.pushing.push import Push
from importer.tenant.remote import api
from tests.support import (
    BASE,
    asset,
    changes,
    codes,
    community,
    domain,
    external,
    mapping,
    names,
    ok,
    pair,
    remove,
    show,
    values,
)
from tests.tenant.proxy import NO_ANSWER
from tests.tenant.support import (
    ADMIN,
    EVERY_KIND,
    contents,
    copy_of,
    edit,
    flow,
    messages,
    part_of,
    put_back,
    tables,
    text,
    waiting,
    without_chosen_ids,
)

IS_THOROUGH = "IMPORTER_TEST_SEEDS" in os.environ


class Killed(BaseException):
    """Nothing is written on the way out, so it leaves what a kill would."""


def a_small_change(catalog):
    ok(catalog.run([asset("items", **text("new")), asset("new", responsibilities={"Owner": [ADMIN]})]))


def every_kind_of_write(catalog):
    swap = [
        edit(catalog, "orders", name="items", tags=["pii", "new"], responsibilities={"Owner": []}),
        edit(catalog, "items", name="orders"),
    ]
    ok(catalog.run([*swap, mapping(pair("t1"), description="new"), remove(mapping(pair("f1")))]))
    ok(catalog.run([community("New", parent={"name": "C"}), domain("F", "New"), remove(domain("E", "Sub"))]))
    ok(
        catalog.run(
            [
                external("n", responsibilities={"Owner": [ADMIN]}),
                asset("id", "Column", **part_of("n")),
                flow("f2", ["n"], ["id"]),
            ]
        )
    )
    ok(catalog.run([remove(asset("spare"))]))


def fault_at(number, how, is_counted, otherwise):
    numbers = count()

    def interfere(request):
        otherwise(request)
        if not is_counted(request) or next(numbers) != number:
            return None
        if how in ("killed", "no answer"):
            request.forward()
        interfere.has_struck = True
        return NO_ANSWER if how in ("killed", "no answer") else httpx.Response(how)

    interfere.has_struck = False
    return interfere


CASES = [
    (a_small_change, True, False),
    (every_kind_of_write, IS_THOROUGH, False),
    *[(every_kind_of_write, False, True)] * IS_THOROUGH,
]


@pytest.mark.parametrize(("change", "at_reads_too", "makes_own_ids"), CASES)
def test_a_push_that_ends_at_any_request_is_finished_by_the_next(
    tenant, lite, tmp_path, monkeypatch, change, at_reads_too, makes_own_ids
):
    """IMPORTER_TEST_SEEDS tries each fault at each request.

    Otherwise the faults take turns: at each request of a small push, and at every third write of a large one.
    """
    tenant.cloned(lite, [*EVERY_KIND, asset("spare")])
    change(lite)
    here, there = copy_of(tmp_path / "catalog.db"), copy_of(tenant.server.db)
    otherwise = tenant.proxy.interfere = without_chosen_ids if makes_own_ids else lambda request: None
    ok(lite.push(delete=True))

    def is_counted(request):
        return at_reads_too or request.method != "GET"

    def outcome():
        found = contents(tenant.catalog, ids=not makes_own_ids)
        return len(found) if makes_own_ids else found

    expected, faults, send = outcome(), ["killed", 503, "no answer", 429], api.Api._send

    def send_or_die(self, *arguments):
        try:
            return send(self, *arguments)
        except Exception:
            if tenant.proxy.interfere.has_struck:
                raise Killed from None
            raise

    for number in range(0, sum(map(is_counted, tenant.proxy.requests)), 1 if at_reads_too or IS_THOROUGH else 3):
        for how in faults if IS_THOROUGH else [faults[number % len(faults)]]:
            tenant.restore(there)
            put_back(here, tmp_path / "catalog.db")
            tenant.proxy.interfere = fault = fault_at(number, how, is_counted, otherwise)
            with monkeypatch.context() as patch:
                if how == "killed":
                    patch.setattr(api.Api, "_send", send_or_die)
                with suppress(Killed):
                    assert lite.push(delete=True).ok != fault.has_struck, (number, how)
            tenant.proxy.interfere = otherwise
            ok(lite.push(delete=True))
            assert (outcome(), lite.status()["unfinished"]) == (expected, False), (number, how)
            assert tenant.agrees_with(lite)


def test_the_report_says_what_arrived(tenant, lite):
    tenant.cloned(lite, [])
    ok(lite.run(tables(2)))
    tenant.proxy.interfere = lambda request: (request.commands and httpx.Response(503)) or None
    report = lite.push()
    assert (report.result, [change.name for change in report.changes]) == ("partial", ["C", "C > D"])
    assert "2 of 4 changes arrived, and 2 still wait" in messages(report)
    assert (waiting(lite), lite.status()["unfinished"]) == ({"Asset": {"added": 2}}, True)


@pytest.mark.parametrize("result", ["FAILURE", "COMPLETED_WITH_ERROR", "ABORTED"])
def test_a_job_is_judged_by_its_result(tenant, lite, result):
    tenant.cloned(lite, BASE)
    ok(lite.run([asset("a")]))

    def interfere(request):
        request.body = request.body.replace(b"000000031007", b"000000099999")
        if request.what.startswith("GET /jobs/"):
            return request.edited(lambda job: job.get("endDate") and job.update(state="COMPLETED", result=result))

    tenant.proxy.interfere = interfere
    report = lite.push()
    assert codes(report) == ["rejected", "unfinished"]
    assert f"ended as {result}: " in messages(report) and "no asset type" in messages(report)


@pytest.mark.parametrize("arrives", [[], [domain("E")]])
def test_what_the_tenant_has_refused_is_a_stewards_work_if_it_turns_up_later(tenant, lite, arrives):
    tenant.cloned(lite, tables(1, **text("old")))
    ok(lite.run(arrives))
    wanted = [asset("t0", **text("new")), asset("added")]
    job = ok(lite.run(wanted))
    tenant.proxy.interfere = lambda request: (request.commands and httpx.Response(400)) or None
    assert lite.push().result == ("partial" if arrives else "failed")
    tenant.proxy.interfere = lambda request: None
    ok(lite.undo(job.job))
    tenant.run(*wanted)
    assert changes(ok(lite.push(delete=True))) == {}
    assert changes(ok(lite.pull())) == {"Asset": {"added": 1, "updated": 1}}


def test_a_push_that_cannot_be_recorded_does_not_claim_to_have_changed_nothing(tenant, lite, monkeypatch):
    def fill_the_disk(*_):
        raise OSError("disk full")

    tenant.cloned(lite, BASE)
    ok(lite.run([asset("a")]))
    with monkeypatch.context() as patch, pytest.raises(CatalogError, match=r"may have arrived.*it: disk full"):
        patch.setattr(Push, "save_outcome", fill_the_disk)
        lite.push()
    ok(lite.push())
    assert len(tenant.proxy.writes) == 1
    assert tenant.agrees_with(lite)


def test_a_user_who_may_not_list_jobs_can_resume(tenant, lite):
    tenant.cloned(lite, BASE)
    ok(lite.run([asset("a")]))
    tenant.proxy.interfere = lambda request: (request.commands and httpx.Response(503)) or None
    assert lite.push().result == "partial"

    def interfere(request):
        if request.what.startswith("GET /jobs/"):
            return request.edited(lambda job: job.update(state=None))
        return httpx.Response(403) if request.what == "GET /jobs" else None

    tenant.proxy.interfere = interfere
    ok(lite.push())
    assert tenant.agrees_with(lite)


def test_only_a_write_that_cannot_have_arrived_is_sent_again(tenant, lite, monkeypatch):
    monkeypatch.setattr(api, "RETRIES", 2)
    tenant.cloned(lite, BASE)
    ok(lite.run([asset("a")]))
    statuses = [429, 503]
    tenant.proxy.interfere = lambda one: (
        (one.commands and httpx.Response(statuses.pop(0), headers={"Retry-After": "0"})) or None
    )
    assert (lite.push().result, len(tenant.proxy.writes)) == ("partial", 2)


def test_a_job_that_is_still_running_there_is_awaited(tenant, lite, monkeypatch):
    tenant.cloned(lite, tables(1))
    ok(lite.run([asset("t0", **text("new")), flow("f", ["t0"], ["t0"])]))
    with tenant.catalog.database.write():  # the tenant's job has to wait
        tenant.proxy.interfere = lambda request: (request.commands and request.forward() and NO_ANSWER) or None
        assert lite.push().result == "partial"
        is_polled = threading.Event()
        tenant.proxy.interfere = lambda request: is_polled.set() if request.what.startswith("GET /jobs/") else None
        second = ThreadPoolExecutor().submit(lite.push)
        assert is_polled.wait(60)
    assert "1 change of it had arrived" in messages(ok(second.result()))
    assert [one["resourceType"] for write in tenant.proxy.writes for one in write.commands].count("Asset") == 1
    assert tenant.agrees_with(lite)


@pytest.mark.parametrize("pulls", [False, True])
def test_what_a_killed_push_sent_can_be_taken_back(tenant, lite, tmp_path, pulls):
    tenant.cloned(lite, tables(1, **text("old")))
    job = ok(lite.run([asset("t0", **text("new")), asset("added")]))

    def interfere(request):
        if request.commands:
            request.forward()
            process.kill()
            return NO_ANSWER

    tenant.proxy.interfere = interfere
    process = subprocess.Popen([sys.executable, "-m", "importer", "--db", tmp_path / "catalog.db", "push"])
    assert process.wait() == -9
    tenant.proxy.interfere = lambda request: None
    ok(lite.undo(job.job))
    if pulls:
        assert changes(ok(lite.pull())) == {}
    assert changes(ok(lite.push(delete=True))) == {"Asset": {"updated": 1, "removed": 1}}
    assert (names(tenant.catalog), values(show(tenant.catalog, "t0"), "Description")) == (["t0"], ["old"])


def test_pushes_take_turns_and_hold_up_no_job(tenant, catalog, url):
    tenant.cloned(catalog, BASE)
    ok(catalog.run([asset("a", **text("first"))]))
    is_waiting, pool, second = threading.Event(), ThreadPoolExecutor(), []

    def interfere(request):
        if request.commands and not second:
            ok(catalog.run([asset("a", **text("meanwhile"))]))
            other = Catalog(url, on_progress=lambda progress: "another pull" in progress.stage and is_waiting.set())
            second.append(pool.submit(other.push))
            assert is_waiting.wait(60)

    tenant.proxy.interfere = interfere
    assert changes(ok(catalog.push())) == {"Asset": {"added": 1}}
    assert changes(ok(second[0].result())) == {"Asset": {"updated": 1}}
    assert len(tenant.proxy.writes) == 2
    assert tenant.agrees_with(catalog)
