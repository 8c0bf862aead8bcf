"""Jobs that create what they take for granted, and `model infer`, which prints it."""

import zipfile

import pytest

from tests.support import BASE, asset, changes, codes, column, community, domain, names, ok, pair, ref, show, values

ID = "12345678-1234-4234-8234-12345678901"
OWNERS = {"Keeper": [{"user": {"userName": "ann"}}, {"userGroup": {"id": f"{ID}1"}}]}


def placed(name, where):
    return asset(name) | {"identifier": {"name": name, "domain": where}}


FILE = [
    asset("a", "Topic", status={"id": f"{ID}2"}, attributes={"Partitions": [3]}, responsibilities=OWNERS),
    asset("b", relations={f"{ID}3": [ref("a")]}),
    placed("by id", {"id": f"{ID}4"}),
    placed("by bare name", {"name": "Bare"}),
    placed("in a community by id", {"name": "E", "community": {"id": f"{ID}5"}}),
    community("Child", parent={"name": "Parent"}),
    {"resourceType": "Community", "identifier": {"id": f"{ID}6"}, "name": "Own"},
    placed("in the file's own community", {"name": "F", "community": {"name": "Own"}}),
    domain("Described", "Other") | {"type": None, "description": "text"},
]


def state(catalog):
    return list(catalog.export(ids=True)), catalog.dump_model()


@pytest.mark.parametrize("verb", ["run", "sync"])
def test_a_job_creates_what_it_assumes_and_an_undo_takes_it_back(catalog, verb):
    def job(**options):
        file = [*FILE, placed("by pair", pair("x"))]
        return catalog.run(file, **options) if verb == "run" else catalog.sync("s", file, **options)

    ok(catalog.run([community("Z")]))
    before = state(catalog)
    assert not job().ok
    plan = ok(job(assume_existing=True, dry_run=True)).plan
    assert state(catalog) == before
    report = ok(job(assume_existing=True, expect=plan))
    listed = {one["description"] for one in report.requires}
    assert listed >= {'asset type "Topic"', 'user "ann"', 'domain "D" in community "C"', f"domain with id {ID}4"}
    assert catalog.job(report.job).requires == report.requires
    assert (report.commands, values(show(catalog, "a"), "Partitions")) == (10, ["3"])
    assert catalog.show(id=f"{ID}4")["identifier"]["community"] == {"name": "Assumed"}
    again = ok(job(assume_existing=True))
    assert (again.requires, changes(again)) == (None, {})
    ok(catalog.undo(report.job))
    assert state(catalog) == before


def test_a_job_that_fails_creates_nothing_and_no_asset_is_made_up(lite):
    ok(lite.run([community("Z")]))
    before, file = state(lite), [asset("a", "Topic"), column("c", "absent")]
    assert codes(lite.run(file, assume_existing=True)) == ["not-found"]
    assert codes(lite.sync("s", file, assume_existing=True)) == ["not-found"]
    assert codes(lite.sync("s", file, assume_existing=True, batch=True)) == ["not-found"]
    assert state(lite) == before


def test_a_sync_does_not_own_what_it_assumed(lite):
    ok(lite.sync("s", [asset("a")], assume_existing=True))
    ok(lite.sync("s", [asset("b", domain="E")], assume_existing=True, force=True))
    assert (names(lite), names(lite, "Domain")) == (["b"], ["D", "E"])


def test_an_inferred_model_has_the_missing_containers(lite):
    ok(lite.run(BASE[:1]))
    model = lite.infer_model(FILE)
    assert {"name": "D", "community": "C", "type": "Data Asset Domain"} in model["domains"]
    assert {one["name"] for one in model["communities"]} == {"Assumed", f"{ID}5", "Parent", "Own", "Other"}
    ok(lite.load_model(model))
    ok(lite.run(FILE))
    assert lite.infer_model(FILE) == {}


def test_collibras_model_archive_is_named_with_the_way_round_it(lite, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.cma", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.xml", "<model/>")
    [error] = lite.load_model(tmp_path / "model.cma").errors
    assert "model archive (.cma)" in error.message
    assert "/assetTypes" in error.message
