"""The query API that the edges share."""

import json

import pytest
import sqlalchemy as sa

from importer import Catalog
from importer.filters import ResourceFilter
from importer.kinds import ASSET
from importer.model.entry import STATUSES
from importer.paging import Window
from importer.store import tables
from importer.store.database import dialect_for
from tests.support import BASE, asset, ok


def names(snapshot):
    return [one.name for one in snapshot.resources.find(ResourceFilter(ASSET), Window()).items]


def test_a_snapshot_does_not_see_a_later_job(catalog):
    ok(catalog.run([*BASE, asset("a")]))
    with catalog.snapshot() as before:
        ok(catalog.run([asset("b")]))
        assert (names(before), before.history.find(Window()).total) == (["a"], 1)
    with catalog.snapshot() as after:
        assert (names(after), after.history.find(Window()).total) == (["a", "b"], 2)


def test_the_model_is_read_again_after_a_job_of_another_process(catalog, url):
    def statuses():
        with catalog.snapshot() as snapshot:
            return {entry.name for entry in snapshot.model.section(STATUSES)}

    at_first = statuses()
    ok(Catalog(url).load_model({"statuses": [{"name": "Parked"}]}))
    assert statuses() - at_first == {"Parked"}


def test_listing_jobs_reads_no_report(catalog, url):
    ok(catalog.run(BASE))
    catalog.run([asset("a") | {"type": {"name": "Nothing"}}])
    listed = catalog.jobs()
    with dialect_for(url).engine.begin() as connection:
        connection.execute(tables.report.update().values(report="not JSON"))
    assert catalog.jobs() == listed
    assert [(job["errors"], job["summary"]["Domain"]["added"]) for job in listed] == [(1, 0), (0, 1)]
    assert (catalog.jobs(1), catalog.jobs(1, offset=1), catalog.jobs(0)) == (listed[:1], listed[1:], [])


def test_a_misspelled_option_runs_nothing(lite):
    with pytest.raises(TypeError, match="dryrun"):
        lite.run(BASE, dryrun=True)
    assert lite.jobs() == []


def test_an_upgrade_keeps_each_report_and_takes_its_figures(url):
    problems = [{"severity": "error", "code": "plan"}, {"severity": "warning", "code": "repeat"}]
    report = json.dumps({"commands": 7, "summary": {"Domain": {"added": 2}, "Asset": {}}, "problems": problems})
    with dialect_for(url).engine.begin() as connection:
        tables.FORMAT.upgrade(connection, "0002")
        values = "1, 'id', 'feed', '', 'crm', 'me', 2, 3, 'refused', :report, :pruned, 'x'"
        connection.execute(sa.text(f"INSERT INTO importer_job VALUES ({values})"), {"report": report, "pruned": True})
        tables.FORMAT.upgrade(connection, "0003")
        [(*kept, summary)] = connection.execute(sa.select(tables.job))
        assert kept == [1, "id", "feed", "", "crm", "me", 2, 3, "refused", True, "x", 7, 1, True]
        assert list(summary.items()) == [("Domain", {"added": 2}), ("Asset", {})]
        assert connection.execute(sa.select(tables.report)).all() == [(1, report)]
