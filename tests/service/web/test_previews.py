import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import FIXTURES, pair, remove


def test_a_preview_changes_nothing_and_is_applied_once(visitor):
    preview = visitor.drop(visitor.commands("a"))
    assert (preview.changes[-1], visitor.assets()) == (("added", "a"), [])
    with ThreadPoolExecutor() as clicks:
        [done] = {page.address for page in clicks.map(lambda _: visitor.press(preview, "Apply"), range(3))}
    assert visitor.open(done).changes == preview.changes
    assert visitor.assets() == ["a"]
    assert visitor.server.catalog.jobs(1)[0]["actor"] == visitor.name
    assert "Apply" not in visitor.open(preview.address).buttons


def test_a_preview_that_a_job_has_overtaken_is_not_applied(visitor):
    def described(text):
        return [*visitor.base, visitor.asset("a", attributes={"Description": [{"value": text}]})]

    catalog = visitor.server.catalog
    catalog.run(described("first"))
    preview = visitor.drop(described("mine"))
    catalog.run(described("theirs"))
    warned = visitor.press(preview, "Apply")
    for page in (warned, visitor.open(preview.address)):
        assert ("preview no longer holds" in page.text, set(page.buttons)) == (True, {"Sign out", "Preview again"})
    assert visitor.press(preview, "Apply").address == preview.address
    again = visitor.press(warned, "Preview again")
    assert "was theirs → now mine" in again.text
    assert "1 change made" in visitor.press(again, "Apply").text


def test_a_job_that_touches_other_things_does_not_overtake(visitor):
    visitor.server.catalog.run(visitor.base)
    preview = visitor.drop(visitor.commands("a"))
    visitor.server.catalog.run(visitor.commands("b"))
    assert visitor.press(preview, "Apply").changes == [("added", "a")]


def test_errors_are_placed_and_paged_and_can_be_left_out(visitor):
    wrong = [visitor.asset(f"b{n}", attributes={"Row Count": [f"x{n}"]}) for n in range(45)]
    preview = visitor.drop([*visitor.commands("a"), *wrong])
    assert "45 errors to fix" in preview.text
    assert re.search(r"a\.json:1:\d+", preview.text)
    pages = [re.findall(r'not "x(\d+)"', page.text) for page in visitor.walk(preview)]
    assert list(map(len, pages)) == [20, 20, 5]
    assert {int(n) for page in pages for n in page} == set(range(45))
    assert visitor.post(f"{preview.address}/apply").status == 409
    visitor.press(visitor.press(preview, "Preview without the failing commands"), "Apply")
    assert visitor.assets() == ["a"]
    assert set(visitor.drop(b'[{"a": 1},]').buttons) == {"Sign out"}


def test_the_guard_takes_a_preview_of_its_own_to_pass_and_diffs_are_paged(visitor):
    old, new = [f"old{n:03}" for n in range(70)], [f"new{n:04}" for n in range(1030)]
    visitor.server.catalog.sync(visitor.name, visitor.commands(*old))
    refused = visitor.drop(visitor.commands(*new), mode="sync", sync=visitor.name)
    assert "Stopped by a guard" in refused.text
    assert visitor.post(f"{refused.address}/apply").status == 409
    forced = visitor.press(refused, "Preview with force")
    assert visitor.assets() == old
    for job in (forced, visitor.press(forced, "Apply")):
        assert (len(job.changes), "1–50 of 1,100" in job.text) == (50, True)
        removed = [change for page in visitor.walk(visitor.follow(job, "Removed 70")) for change in page.changes]
        assert removed == [("removed", name) for name in old]
        last = visitor.follow(visitor.follow(job, "Added 1,030"), "Last")
        assert last.changes == [("added", name) for name in new[1000:]]
    visitor.press(visitor.press(job, "Undo…"), "Apply the undo")
    assert visitor.assets() == old
    assert "Undone by" in visitor.open(job.address).text


def test_an_undo_does_not_overwrite_later_work_unless_forced(visitor):
    catalog = visitor.server.catalog
    job = catalog.run(visitor.commands("a")).job
    catalog.run([visitor.asset("a", tags=["later"])])
    refused = visitor.press(visitor.open(f"/jobs/{job}"), "Undo…")
    assert "Apply the undo" not in refused.buttons
    visitor.press(visitor.press(refused, "Preview with force"), "Apply the undo")
    assert visitor.assets() == []


@pytest.mark.parametrize(("file", "name"), [("csv", "D.CSV"), ("xlsx", "d.xlsx"), ("xlsx", "really-a-workbook.csv")])
def test_a_table_gives_the_diff_that_it_gives_from_python(visitor, file, name):
    path = FIXTURES / "tables" / f"dictionary.{file}"
    expected = [change.action for change in visitor.server.catalog.run(path, dry_run=True).changes]
    assert expected
    assert [action for action, _ in visitor.drop(path.read_bytes(), name).changes] == expected[:50]


def test_a_tables_options_can_be_changed_without_dropping_it_again(visitor):
    visitor.server.catalog.run(visitor.base)
    step = visitor.drop(b"Name\tType\tWhatever\nt\tTable\tx\n", "t.tsv", separator="tab")
    form = visitor.press(step, "Change file or options")
    assert 'name="separator" value="tab"' in form.html
    constants = f"Domain = D\r\nCommunity={visitor.name}\r\n"
    preview = visitor.press(form, "Preview", ignore_columns="Whatever", constants=constants)
    assert preview.changes == [("added", "t")]
    assert f"Domain=D\nCommunity={visitor.name}<" in visitor.follow(preview, "Change file or options").html


def test_a_template_is_used_and_kept(visitor):
    template = json.dumps([*visitor.base, visitor.asset("${1}")])
    files = {"file": ("t.csv", b"one\ntwo\n"), "template": ("t.json", template)}
    preview = visitor.settled(visitor.post("/import", files, header_row="no"))
    assert preview.changes[-2:] == [("added", "one"), ("added", "two")]
    again = visitor.press(
        visitor.follow(preview, "Change file or options"), "Preview", header_row="yes", keep_template="on"
    )
    assert again.changes[2:] == [("added", "two")]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"mode": "sync", "sync": " "}, "A sync needs a name"),
        ({"mode": "sync", "sync": "s" * 51}, "at most 50 characters"),
        ({"mode": "sync", "sync": "s", "on_missing": "burn"}, "remove, purge, keep or status"),
        ({"skip_rows": "two"}, "are a number"),
        ({"separator": "::"}, "one character"),
        ({"constants": "Domain"}, "HEADER=VALUE"),
    ],
)
def test_a_form_that_is_wrong_comes_back_filled_in(visitor, fields, message):
    page = visitor.drop([], sheet_name="Typed", **fields)
    assert (page.status, message in page.text, 'value="Typed"' in page.html) == (400, True, True)


def test_files_that_are_absent_too_large_or_expired(visitor):
    assert "Choose a file" in visitor.post("/import").text
    assert "over the limit of 4 MB" in visitor.drop(b" " * 5 * 2**20).text
    preview = visitor.drop(visitor.commands("a"), visitor.name)
    visitor.expire_upload(visitor.name)
    assert "no longer kept" in visitor.press(preview, "Apply").text
    assert visitor.assets() == []


def test_a_sync_is_finalized_and_forgotten(visitor):
    catalog, sync = visitor.server.catalog, f"/&?# {visitor.name}"  # sorts first
    catalog.sync(sync, visitor.commands("a", "b"))
    catalog.sync(sync, visitor.commands("a"), batch=True)
    syncs = visitor.open("/syncs")
    assert "1 batch so far" in syncs.text
    assert visitor.follow(syncs, "Its jobs").html.count('<th scope="row">') == 2
    preview = visitor.press(syncs, "Finalize…", on_missing="status:Obsolete")
    assert (preview.changes, "Obsolete" in preview.text) == ([("updated", "b")], True)
    visitor.press(preview, "Apply")
    visitor.press(visitor.press(visitor.open("/syncs"), "Forget…"), "Apply")
    assert sync not in [one["id"] for one in catalog.syncs()]
    assert visitor.assets() == ["a", "b"]


def test_the_orphans_of_the_chosen_system_or_of_all_are_deleted(visitor):
    catalog, systems = visitor.server.catalog, [visitor.name, f"{visitor.name}-other"]
    home = {"name": "D", "community": {"name": visitor.name}}
    assets = [visitor.asset("a") | {"identifier": pair("e", one), "name": one, "domain": home} for one in systems]
    catalog.run([*visitor.base, *assets], list(map(remove, assets)))
    shown = visitor.open(f"/orphans?system={systems[1]}")
    visitor.press(visitor.press(shown, "Delete 1 orphan…", system=systems[0]), "Apply")
    assert [len(list(catalog.mappings(system))) for system in systems] == [0, 1]
    assert "Delete 0" not in visitor.open(f"/orphans?system={systems[0]}").html
    everything = visitor.open("/orphans")
    [button] = [label for label in everything.buttons if label.startswith("Delete")]
    visitor.press(visitor.press(everything, button), "Apply")
    assert list(catalog.mappings(orphaned=True)) == []


def test_a_tables_problems_name_the_forms_fields(visitor):
    visitor.server.catalog.run(visitor.base)
    rows = f"Name,Asset Type,Domain,Community\nt,Table,D,{visitor.name}\nu,Table,D,{visitor.name},shifted\n"
    shifted = visitor.drop(rows.encode(), "t.csv")
    [label] = set(re.findall("“(.*?)”", shifted.text))
    assert label in visitor.follow(shifted, "Change file or options").text
    assert "--" not in shifted.text
