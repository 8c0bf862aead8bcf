"""An approved preview is what runs, and a job id does its job once."""

import json

import pytest

from importer import Catalog, ImporterError, UsageError
from tests.support import BASE, asset, changes, cli, column, external, names, ok, remove, show, write

JOB = "11111111-2222-4333-8444-555555555555"
FILE = [*BASE, external("1", "t", attributes={"Description": ["d"]}), column("c", "t")]


def described(text, name="t"):
    return [asset(name, attributes={"Description": [text]})]


VERBS = {
    "run": lambda c, **o: c.run([external("2", "new"), column("k", "new"), *described("e")], **o),
    "sync": lambda c, **o: c.sync("s", [*FILE[:3], external("2")], **o),
    "batch": lambda c, **o: c.sync("s", [external("2"), column("k", "2")], batch=True, **o),
    "finalize": lambda c, **o: c.finalize("s", **o),
    "forget": lambda c, **o: c.forget("s", **o),
    "delete": lambda c, **o: c.delete(external=("S", "1"), **o),
    "merge": lambda c, **o: c.merge(show(c, "mine")["id"], show(c, "t")["id"], **o),
    "undo": lambda c, **o: c.undo(c.jobs()[-2]["job"], **o),
    "model": lambda c, **o: c.load_model({"attributeTypes": [{"name": "Custom"}]}, **o),
    "prune": lambda c, **o: c.prune_mappings(**o),
}


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_runs_its_plan_and_no_other(catalog, verb):
    ok(catalog.sync("s", FILE))
    ok(catalog.run([asset("mine", tags=["x"])]))
    ok(catalog.sync("s", FILE[:3], batch=True))
    before = list(catalog.export())
    plan = ok(VERBS[verb](catalog, dry_run=True)).plan
    for wrong in ("0" * 32, ""):
        refused = VERBS[verb](catalog, expect=wrong)
        assert (refused.exit_code, refused.errors[0].code, changes(refused)) == (3, "plan", {})
    assert list(catalog.export()) == before
    assert catalog.job(ok(VERBS[verb](catalog, expect=plan)).job).plan == plan


@pytest.mark.parametrize(
    ("between", "result"),
    [
        (described("theirs"), "refused"),
        ([remove(asset("c")), remove(asset("t")), asset("t", attributes={"Description": ["d"]})], "failed"),
        (described("theirs", "other"), "success"),
        ([asset("t", tags=["x"])], "success"),
    ],
)
def test_only_a_job_that_touches_the_same_fields_overtakes(catalog, between, result):
    ok(catalog.run(FILE))
    plan = catalog.run(described("e"), dry_run=True).plan
    for command in between:
        ok(catalog.run([command]))
    assert catalog.run(described("e"), expect=plan).ok == (result == "success")


def test_a_stated_date_is_part_of_the_plan(lite):
    plans = {
        lite.run(
            [{"resourceType": "Mapping", "identifier": FILE[2]["identifier"], "lastSyncDate": n}], dry_run=True
        ).plan
        for n in (1, 2)
    }
    assert len(plans) == 2


def test_the_command_line(url, tmp_path):
    file = write(tmp_path / "a.json", FILE)
    plan = json.loads(cli("--db", url, "sync", "s", file, "--dry-run", "--json").stdout)["plan"]
    assert cli("--db", url, "sync", "s", file, "--dry-run").stdout.endswith(f"Plan {plan}\n")
    assert [cli("--db", url, "sync", "s", file, "--expect", plan).returncode for _ in range(2)] == [0, 3]


def test_pruning_has_a_plan_too(catalog):
    ok(catalog.run(BASE))
    plan = catalog.prune_history(keep=0, dry_run=True).plan
    ok(catalog.run(FILE))
    with pytest.raises(ImporterError, match="nothing was pruned") as refusal:
        catalog.prune_history(keep=0, expect=plan)
    assert (refusal.value.exit_code, catalog.prune_history(keep=1, expect=plan)) == (3, 1)


def test_changes_have_ids_and_include_the_model(catalog):
    job = ok(catalog.load_model({"attributeTypes": [{"name": "Custom", "kind": "string"}]})).job
    [added] = catalog.job(job).changes
    [removed] = catalog.undo(job, dry_run=True).changes
    assert (added.resource_type, added.name, added.fields["kind"]) == (
        "Attribute Type",
        "Custom",
        {"before": None, "after": "string"},
    )
    assert (removed.action, removed.id) == ("removed", added.fields["id"]["after"])
    assert all(change.id for change in catalog.job(ok(catalog.run(FILE)).job).changes)


@pytest.mark.parametrize(
    "other",
    [
        lambda c: c.run([*BASE, asset("b")], job_id=JOB),
        lambda c: c.run(FILE, attributes="add", job_id=JOB),
        lambda c: c.run(FILE, strict=True, job_id=JOB),
        lambda c: c.run(FILE, assume_existing=True, job_id=JOB),
        lambda c: c.sync("s", FILE, job_id=JOB),
        lambda c: c.undo("last", job_id=JOB),
    ],
)
def test_an_id_is_for_one_input(catalog, other):
    assert not ok(catalog.run(FILE, job_id=JOB)).replayed
    assert ok(catalog.run(FILE, job_id=JOB)).to_dict()["replayed"]
    with pytest.raises(UsageError, match="other input"):
        other(catalog)
    assert (len(catalog.jobs()), names(catalog)) == (1, ["c", "t"])


def test_a_failed_job_gets_a_new_try_under_its_id(catalog):
    assert catalog.run([asset("a")], job_id=JOB).result == "failed"
    ok(catalog.run(BASE))
    assert not ok(catalog.run([asset("a")], job_id=JOB)).replayed
    assert [(job["result"], job["job"] == JOB) for job in catalog.jobs()] == [
        ("success", True),
        ("success", False),
        ("failed", False),
    ]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_can_be_cancelled_just_before_its_commit(url, verb):
    def cancel(progress):
        if progress.stage == "committing":
            raise KeyboardInterrupt

    catalog = Catalog(url)
    ok(catalog.sync("s", FILE))
    ok(catalog.run([asset("mine")]))
    ok(catalog.sync("s", FILE[:3], batch=True))
    before = list(catalog.export()), catalog.jobs(), catalog.dump_model()
    with pytest.raises(KeyboardInterrupt):
        VERBS[verb](Catalog(url, on_progress=cancel))
    assert (list(catalog.export()), catalog.jobs(), catalog.dump_model()) == before
