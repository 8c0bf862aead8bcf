"""A folder as one input."""

import io
import json
import uuid

import pytest

from importer import Folder, UsageError
from importer.applier.merging import disagreements
from importer.commands import pipeline
from tests.readers.tables.support import GLOSSARY, HEAD, workbook
from tests.support import (
    BASE,
    asset,
    changes,
    codes,
    column,
    community,
    domain,
    external,
    mapping,
    names,
    ok,
    pair,
    ref,
    relations,
    remove,
    show,
    values,
    write,
)

TEMPLATE = [asset("${Name}")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Fills the folder `in` with files: commands, a text or bytes."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()

    def fill(files):
        for name, content in files.items():
            path = tmp_path / "in" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                write(path, content)
        return "in"

    return fill


def places(problems):
    return [(problem.file, problem.command, problem.line) for problem in problems]


def line_of(path, text):
    with open(path) as file:  # noqa: PTH123
        return next(number for number, line in enumerate(file, 1) if text in line)


def described(text):
    return {"attributes": {"Description": [{"value": text}]}}


@pytest.mark.parametrize("in_child", [False, True])
def test_files_refer_to_each_other_in_any_order(catalog, folder, monkeypatch, in_child):
    monkeypatch.setattr(pipeline, "WORTH_A_PROCESS", 0 if in_child else 2**30)
    sheet = workbook([HEAD.split(","), ["t2", "Table", "D", "C"]])
    path = folder({"a.json": [column("c1", "t1"), column("c2", "t2")], "b/t.CSV": f"{HEAD}\nt1,Table,D,C"})
    folder({"c.xlsx": sheet, "y/deep/d.json": [domain("D")], "z.json": [community("C")]})
    report = ok(catalog.run(path))
    assert (report.commands, report.warnings, relations(catalog)) == (6, [], [("c1", "t1"), ("c2", "t2")])
    assert changes(ok(catalog.run(path))) == {}


@pytest.mark.parametrize("later", [{"b.csv": f'{HEAD}\n"x, y",Table,D,C'}, {"b.json": [asset("x, y")]}])
def test_a_cell_may_mean_a_name_with_a_comma_from_any_file(lite, folder, later):
    path = folder(
        {"a.csv": f'{HEAD},is part of [Table]\nc,Column,D,C,"x, y"', "z.json": [*BASE, asset("x"), asset("y")]}
    )
    folder(later)
    ok(lite.run(path))
    assert relations(lite) == [("c", "x, y")]


def test_what_is_no_input_is_skipped(lite, folder):
    unseen = [".a.json", ".git/b.json", "~$c.xlsx", ".~lock.d.csv#", "README.md"]
    named = {
        "README.csv": "About,these files",
        "listing.json": {"results": [{"id": str(uuid.uuid4()), "name": "Job", "resourceType": "AssetType"}]},
        "model.json": {"assetTypes": [{"name": "Job"}]},
        "notes.txt": "x",
        "templates/t.json": TEMPLATE,
    }
    path = folder(dict.fromkeys(unseen, "junk") | named | {"template.json": [*BASE, asset("a", **described("${x}"))]})
    [notice] = ok(lite.run(path)).problems
    assert [name for name in [*unseen, *named] if f'"{name}"' in notice.message] == list(named)
    assert (notice.severity, names(lite)) == ("notice", ["a"])


@pytest.mark.parametrize("name", ["b.jsonl", "b.json.gz", "b.json.bak", "b.txt", "b", "README.json", "README.csv"])
def test_a_skipped_file_never_makes_a_sync_withdraw(lite, folder, tmp_path, name):
    path = folder({"a.json": [*BASE, asset("a")], "b.json": [asset("b")], "notes.md": "x", "m.json": {"statuses": []}})
    ok(lite.sync("s", path))
    (tmp_path / "in/b.json").rename(tmp_path / "in" / name)
    for batch in (False, True):
        report = lite.sync("s", path, batch=batch, force=True, continue_on_error=True)
        assert (report.result, places(report.errors)) == ("failed", [(f"in/{name}", None, None)])
    assert (lite.finalize("s", force=True).result, names(lite)) == ("refused", ["a", "b"])


def test_a_sync_fails_on_a_lost_subfolder_or_a_guessed_template(lite, folder, tmp_path):
    path = folder({"a.json": BASE, "templates.json": [asset("Dear ${name}")]})
    (tmp_path / "in/more").symlink_to("../unmounted")
    assert [error.file for error in lite.sync("s", path).errors] == ["in/more", "in/templates.json"]


def test_stray_json_is_an_error_that_says_what_to_do(lite, folder):
    [error] = lite.run(folder({"a.json": BASE, "package.json": {"name": "x"}})).errors
    assert (error.file, "move it out of the folder" in error.message) == ("in/package.json", True)


def test_commands_about_templates_are_not_skipped(lite, folder):
    path = folder({"mail-templates.json": [*BASE, asset("Welcome"), asset("Dear ${name}")]})
    assert codes(lite.sync("s", path)) == ["ambiguous"]


def test_what_may_be_a_template_is_neither_applied_nor_skipped(lite, folder):
    path = folder({"a.json": BASE, "b.json": TEMPLATE, "c.csv": "Name\nt"})
    assert [(error.code, error.file) for error in lite.run(path).errors] == [("ambiguous", "in/b.json")]
    ok(lite.run(Folder(path, template="in/b.json")))
    assert names(lite) == ["t"]


@pytest.mark.parametrize("files", [{}, {"README.md": "x", "sub/.keep": ""}, {"model.json": {"statuses": []}}])
def test_an_empty_folder_is_no_empty_source(lite, folder, files):
    ok(lite.sync("s", [*BASE, asset("a")]))
    report = lite.sync("s", folder(files), force=True, continue_on_error=True)
    assert (report.result, codes(report), names(lite)) == ("failed", ["unreadable"], ["a"])


def test_an_empty_name_is_not_the_current_folder(lite, folder):
    folder({"a.json": BASE})
    assert codes(lite.run("")) == ["unreadable"]


def test_links_are_followed_once_and_a_broken_one_is_an_error(lite, folder, tmp_path):
    path = folder({"a.json": BASE, "../elsewhere/b.json": [asset("b")]})
    (tmp_path / "in/more").symlink_to("../elsewhere")
    (tmp_path / "in/loop").symlink_to(".")
    assert ok(lite.run(path)).commands == 3
    (tmp_path / "in/gone.json").symlink_to("nothing")
    assert places(lite.run(path).errors) == [("in/gone.json", None, None)]


def test_problems_name_their_own_file_and_line(lite, folder):
    path = folder({"a.json": [*BASE, asset("a", "Tabel")], "b.json": [asset("b"), asset("c", "Tabel")]})
    folder({"c.json": [column("d", "nothing")], "d.csv": f"{HEAD}\ne,Table,D,C\nf,Table,Nowhere,C"})
    assert places(lite.run(path).errors) == [
        ("in/a.json", 3, line_of("in/a.json", "Tabel")),
        ("in/b.json", 2, line_of("in/b.json", "Tabel")),
        ("in/c.json", 1, line_of("in/c.json", "nothing")),
        ("in/d.csv", 2, 3),
    ]


def test_each_broken_file_is_named_and_nothing_is_kept(lite, folder):
    path = folder({"a.json": json.dumps(BASE)[:-1] + ",\n{", "b.json": BASE, "c.json": "", "d.csv": "Nmae\nx"})
    report = lite.run(path, continue_on_error=True)
    assert (report.result, [error.file for error in report.errors]) == (
        "failed",
        ["in/a.json", "in/c.json", "in/d.csv"],
    )


OWNER = [{"responsibilities": {"Owner": [{"user": {"userName": name}}]}} for name in ("Admin", "System")]


@pytest.mark.parametrize("verb", ["run", "sync"])
@pytest.mark.parametrize(
    ("one", "other", "key"),
    [
        (asset("a", status={"name": "Accepted"}), asset("a", status={"name": "Candidate"}), "status"),
        (asset("a", "Table"), asset("a", "Column"), "type"),
        (asset("a", **described("x")), asset("a", **described("y")), "Description"),
        (asset("a", **described("x")), asset("a", attributes={"Description": []}), "Description"),
        (asset("a", **OWNER[0]), asset("a", **OWNER[1]), "Owner"),
        (external("e", "a", displayName="x"), asset("a", displayName="y"), "displayName"),
        (community("E", description="x"), community("E", description="y"), "description"),
        (mapping(pair("e"), asset=ref("k"), description="x"), mapping(pair("e"), description="y"), "description"),
    ],
)
def test_two_files_that_disagree_are_reported_with_both_places(lite, folder, verb, one, other, key):
    path = folder({"a.json": [asset("k"), one], "b.json": [other], "z.json": BASE})
    [error] = (lite.run(path) if verb == "run" else lite.sync("s", path)).problems
    here, there = (line_of(name, f'"{key}"') for name in ("in/b.json", "in/a.json"))
    assert (error.code, error.file, error.line) == ("conflict", "in/b.json", here)
    assert " in in/a.json:" in error.message
    assert key == "type" or f" in in/a.json:{there}:" in error.message


def test_tables_disagree_by_cell(lite, folder):
    path = folder({"a.csv": "Name,Definition\nx,same\nLead,one", "b.csv": "Name,Note,Definition\nLead,n,two\nx,,same"})
    [error] = lite.run(Folder(path, constants=GLOSSARY)).errors
    assert error.place == "in/b.csv:2:3"
    assert error.message.endswith('it is "two" here, and "one" in in/a.csv:3:2')


@pytest.mark.parametrize("statuses", [("Accepted", "Obsolete"), ("Accepted", "Candidate"), ("Candidate", "Accepted")])
def test_exports_disagree_with_each_other_and_not_with_the_catalog(lite, folder, statuses):
    ok(lite.run([*BASE, asset("a")]))
    lite.export_table(exported := io.BytesIO())
    text = exported.getvalue().decode()
    path = folder({f"{n}.csv": text.replace("Candidate", status) for n, status in enumerate(statuses)})
    [error] = lite.run(path, continue_on_error=True).errors
    assert error.message.endswith(f'it is "{statuses[1]}" here, and "{statuses[0]}" in in/0.csv:4:5')
    assert show(lite, "a")["status"] == {"name": "Candidate"}


def test_neither_side_of_a_disagreement_is_applied(catalog, folder, monkeypatch):
    monkeypatch.setattr(disagreements, "_ROWS_AT_A_TIME", 2)
    monkeypatch.setattr(disagreements, "_MOST_LISTED", 2)
    ok(catalog.run([*BASE, asset("gone")]))
    files = {f"{text}.json": [asset(f"a{n}", **described(text)) for n in range(5)] + [asset(text)] for text in "xy"}
    path = folder(files | {"r.json": [remove(asset("gone"))], "s.json": [asset("gone", **described("z"))]})
    report = catalog.run(path, continue_on_error=True)
    assert (report.result, names(catalog)) == ("partial", ["gone", "x", "y"])
    assert [error.count for error in report.errors] == [1, 1, 1, 3]
    assert "which is stated in in/s.json:4:" in report.errors[0].message
    assert values(show(catalog, "gone"), "Description") == []


def test_files_that_agree_or_add_to_each_other(lite, folder):
    first = asset("a", tags=["x"], **described("same"))
    path = folder({"a.json": [first, asset("b"), *BASE], "b.json": [asset("a", tags=["y"], **OWNER[0]), first]})
    assert ok(lite.run(path)).problems == []
    assert show(lite, "a")["tags"] == ["x", "y"]
    ok(lite.run(folder({"c.json": [asset("a", **described("more"))]}), attributes="add"))
    assert values(show(lite, "a"), "Description") == ["more", "same"]


@pytest.mark.parametrize("verb", ["run", "sync"])
@pytest.mark.parametrize("by_name", ["a.json", "z.json"])
def test_a_file_may_use_the_new_name_that_another_gives(lite, folder, verb, by_name):
    ok(lite.sync("s", [*BASE, external("e", "old")]))
    path = folder({"m.json": [*BASE, external("e", "new")], by_name: [asset("new", **described("x")), asset("other")]})
    ok(lite.run(path) if verb == "run" else lite.sync("s", path))
    assert (names(lite), values(show(lite, "new"), "Description")) == (["new", "other"], ["x"])


def test_a_sync_withdraws_what_a_deleted_file_stated(lite, folder, tmp_path):
    path = folder({"a.json": [asset("a")], "b.json": [asset("b")], "z.json": BASE})
    ok(lite.sync("s", path))
    (tmp_path / "in/b.json").rename(tmp_path / "in/c.json")
    assert changes(ok(lite.sync("s", path))) == {}
    (tmp_path / "in/c.json").unlink()
    assert changes(ok(lite.sync("s", path))) == {"Asset": {"removed": 1}}


def test_plans_and_job_ids(lite, folder):
    path, id = folder({"a.json": [asset("a")], "b.json": BASE}), str(uuid.uuid4())
    stale = lite.run(path, dry_run=True).plan
    plan = lite.run(folder({"c.json": [asset("c")]}), dry_run=True).plan
    assert lite.run(path, expect=stale).result == "refused"
    ok(lite.run(path, expect=plan, job_id=id))
    assert lite.run(folder({"README.md": "x"}), job_id=id).replayed
    with pytest.raises(UsageError, match="other input"):
        lite.run(folder({"c.json": [asset("d")]}), job_id=id)
