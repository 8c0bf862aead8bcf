"""What a preview says lies downstream of the assets that it removes."""

from importer import Report
from importer.lineage import impact
from tests.feeds.support import Folder, table
from tests.lineage.support import SHOP, affected, derived, field_mapping, uses
from tests.support import BASE, asset, ok, remove


def test_it_is_read_from_the_catalog_as_it_was_and_leaves_the_plan_alone(catalog):
    ok(catalog.run([*BASE, *SHOP, uses("copy"), derived("copy.sum"), *field_mapping(["raw.amount"], ["copy.sum"])]))
    before, commands = list(catalog.export()), [remove(asset("raw.amount")), uses("new", "revenue")]
    preview = ok(catalog.run(commands, dry_run=True))
    assert affected(preview) == {"raw.amount": ["copy.sum", "orders.total", "revenue"]}
    assert Report.from_dict(preview.to_dict()).impact == preview.impact
    assert list(catalog.export()) == before
    job = ok(catalog.run(commands, expect=preview.plan))
    assert (job.impact, catalog.job(job.job).plan) == (None, preview.plan)


def test_a_sync_names_only_what_stays(lite):
    ok(lite.run(BASE))
    ok(lite.sync("shop", SHOP))
    preview = ok(lite.sync("shop", [uses("revenue", type="Report")], force=True, dry_run=True))
    assert affected(preview) == {"orders": ["revenue"], "raw": ["revenue"], "raw.amount": ["revenue"]}
    assert ok(lite.sync("shop", SHOP[:3], force=True, dry_run=True)).impact is None


def test_an_asset_that_a_sync_only_marks_is_told_once(lite):
    ok(lite.run(BASE))
    ok(lite.sync("shop", [uses("stays"), uses("orders")]))
    ok(lite.run([uses("revenue", "orders", type="Report")]))  # someone's work, for which the sync spares `orders`
    preview = ok(lite.sync("shop", [uses("stays")], dry_run=True))
    assert list(preview.impact.lines()) == ['marking "orders" as missing affects 1 asset downstream: "revenue"']
    ok(lite.sync("shop", [uses("stays")], expect=preview.plan))
    assert ok(lite.sync("shop", [uses("stays")], dry_run=True)).impact is None


def test_a_refused_preview_says_what_force_would_affect(catalog):
    ok(catalog.run(BASE))
    ok(catalog.sync("shop", SHOP))
    before, rest = list(catalog.export()), [uses("revenue", type="Report")]
    refused, forced = (catalog.sync("shop", rest, dry_run=True, force=force) for force in (False, True))
    assert (refused.result, refused.has_changes, refused.plan) == ("refused", False, None)
    assert refused.impact == forced.impact is not None
    assert list(catalog.export()) == before


def test_a_feed_and_an_undo_tell_too(lite, tmp_path):
    ok(lite.run(BASE))
    folder = Folder(tmp_path)
    feed = folder.feed(mode="mirror", onMissing="purge")
    first = ok(folder.run(lite, feed, [table(1, name="one"), table(2, name="two")]))
    ok(lite.run([uses("report", "two", type="Report")]))
    assert affected(ok(folder.run(lite, feed, [table(1, name="one")], dry_run=True, force=True))) == {"two": ["report"]}
    assert affected(ok(lite.undo(first.job, force=True, dry_run=True))) == {"two": ["report"]}


def test_a_large_removal_is_told_briefly_and_says_what_it_leaves_out(lite, monkeypatch):
    monkeypatch.setattr(impact, "MOST_WALKED", 40)
    monkeypatch.setattr(impact, "_CHUNK", 7)
    gone = [uses(f"gone{n}") for n in range(30)]
    readers = [uses(f"reader{n}", f"gone{min(n, 29)}") for n in range(80)]
    ok(lite.run([*BASE, *gone, *readers]))
    found = ok(lite.run(list(map(remove, gone)), dry_run=True)).impact
    first, second, *_, last = found.lines()
    assert first.startswith('removing "gone29" affects at least 40 assets downstream: "reader29", ')
    assert first.endswith('"reader38" and 30 more')
    assert second == 'removing "gone0" affects 1 asset downstream: "reader0"'
    assert (len(found.removals), last) == (20, "and 10 more removals with assets downstream")


def test_a_job_that_is_no_preview_or_removes_no_asset_does_not_look(lite, monkeypatch):
    monkeypatch.setattr("importer.jobs.runner.impact_of", None)
    ok(lite.run([*BASE, *SHOP]))
    assert "impact" not in ok(lite.run([uses("revenue", type="Report")], dry_run=True)).to_dict()
    ok(lite.run([remove(asset("raw"))]))
