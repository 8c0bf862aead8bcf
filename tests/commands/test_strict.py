"""What a strict job refuses because Collibra does."""

import pytest

from importer import Catalog, Table
from importer.commands import pipeline
from tests.support import (
    BASE,
    PART_OF,
    asset,
    changes,
    codes,
    column,
    community,
    domain,
    external,
    mapping,
    ok,
    pair,
    ref,
    write,
)

ADMIN = {"user": {"id": "00000000-0000-0000-0000-000000900002"}}
HEAD, TAIL = "00000000-0000-0000-0000-000000007086", "00000000-0000-0000-0000-000000007087"
LEGS = {HEAD: [ref("a")], TAIL: [ref("b")]}
FACT = {"resourceType": "Complex Relation", "complexRelationType": {"name": "Fact Type"}}
FACT |= {"identifier": {"relations": LEGS}}
MAPPED = mapping(pair("1"), asset=ref("a"))

UNPORTABLE = {
    "a domain before its community": ([domain("D"), community("C")], 1, "/identifier/community"),
    "an asset before its domain": ([community("C"), external("a"), domain("D")], 2, "/domain"),
    "a relation before its target": ([*BASE, column("c", "t"), asset("t")], 3, "/relations"),
    "a mapping before its target": ([*BASE, MAPPED, asset("a")], 3, "/asset"),
    "a leg before its asset": ([*BASE, asset("a"), FACT, asset("b")], 4, "/identifier"),
    "a change before the creation": ([*BASE, asset("a", None, displayName="A"), asset("a")], 3, "/identifier"),
    "a new parent": ([community("P"), community("C", parent={"name": "P"})], 2, "/parent"),
    "a user by name": (
        [community("C", responsibilities={"Owner": [ADMIN, {"user": {"userName": "System"}}]})],
        1,
        "/responsibilities/Owner/1/user",
    ),
    "a group by name": (
        [community("C", responsibilities={"Owner": [{"userGroup": {"name": "Users"}}]})],
        1,
        "/responsibilities/Owner/0/userGroup",
    ),
    "an action": ([community("C", syncAction="ADD")], 1, "/syncAction"),
    "a public id as a name": ([*BASE, asset("a", "BusinessTerm")], 3, "/type/name"),
    "a repeated leg": (
        [*BASE, asset("a"), asset("b"), FACT | {"relations": {HEAD: [ref("a")]}}],
        5,
        f"/relations/{HEAD}",
    ),
    "a mapping by its target alone": ([*BASE, asset("a"), mapping({"asset": ref("a")}, **pair("1"))], 4, "/identifier"),
}


@pytest.mark.parametrize("name", UNPORTABLE)
def test_only_a_strict_job_refuses(lite, name):
    commands, number, path = UNPORTABLE[name]
    assert ok(lite.validate(commands)).warnings == []
    for report in (
        lite.validate(commands, strict=True),
        lite.run(commands, strict=True, continue_on_error=True),
        lite.sync("s", commands, strict=True),
    ):
        assert [(error.code, error.command, error.path) for error in report.errors] == [("portability", number, path)]
        assert report.result == "failed"
    assert list(lite.export()) == []


def test_collibras_own_form_passes(lite):
    child = community("C", parent={"name": "P"}, responsibilities={"Owner": [ADMIN]})
    rest = [child, domain("D"), asset("a"), asset("b"), column("c", "a"), FACT, MAPPED | {"syncAction": "ADD"}]
    assert ok(lite.validate([community("P")], rest, strict=True)).problems == []
    ok(lite.run([community("P")], rest, strict=True))
    assert changes(ok(lite.run(rest[::-1], strict=True))).keys() <= {"Mapping"}  # no order matters once all exists
    assert codes(lite.validate([mapping(pair("1"), externalEntityId="2")], strict=True)) == ["portability"]


@pytest.mark.parametrize("between", [0, 3])
def test_a_relation_that_both_ends_state_has_no_wrong_order(tmp_path, between):
    catalog = Catalog(tmp_path / "a.db", chunk_size=2)
    table = asset("t", relations={f"{PART_OF}:SOURCE": [ref("c")]})
    rest = [*(asset(f"other {number}") for number in range(between)), table]
    assert ok(catalog.validate([*BASE, column("c", "t"), *rest], strict=True)).problems == []
    [error] = catalog.validate([*BASE, column("c", "t"), column("d", "t"), *rest], strict=True).errors
    assert (error.code, error.command, error.count) == ("portability", 4, 1)


def test_what_is_assumed_has_no_place_in_the_order(lite):
    file = [community("E", parent={"name": "P"}), domain("D"), column("c", "t")]
    ok(lite.validate(file, strict=True, assume_existing=True))
    assert codes(lite.validate(file[::-1], strict=True, assume_existing=True)) == ["portability"]


def test_what_depends_on_the_tenant_is_a_notice(lite):
    owned = asset("a", responsibilities={"Owner": [ADMIN]}, attributes={"Last Review Date": [{"value": "2026-01-31"}]})
    report = ok(lite.validate([*BASE, owned], strict=True))
    assert sorted((one.severity, one.code, one.path) for one in report.problems) == [
        ("notice", "tenant", "/attributes/Last Review Date"),
        ("notice", "tenant", "/responsibilities"),
    ]


def test_a_folders_files_have_no_order(lite, tmp_path):
    (folder := tmp_path / "files").mkdir()
    write(folder / "a.json", [column("c", "t")])
    write(folder / "b.json", [*BASE, asset("t")])
    ok(lite.validate(folder, strict=True))
    write(folder / "b.json", [asset("t"), *BASE])
    assert [(error.file, error.command) for error in lite.validate(folder, strict=True).errors] == [
        (f"{folder}/b.json", 1)
    ]


def test_a_large_file_is_checked_alike(lite, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "WORTH_A_PROCESS", 0)
    file = write(tmp_path / "a.json", UNPORTABLE["a group by name"][0])
    assert codes(lite.validate(file, strict=True)) == ["portability"]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ([asset("${Name}")], "not ${Name}"),
        ([asset("${1}") | {"$when": {"${2}": True}}], '"$when"'),
        ([asset("${1}", "Column", relations={f"{PART_OF}:TARGET": [ref("${2}")]}), asset("${2}")], "come first"),
    ],
)
def test_templates(lite, tmp_path, template, cause):
    (tmp_path / "a.csv").write_text("Name,Table\nc,t\n")

    def table():
        return Table(tmp_path / "a.csv", template=template, header_row=True)

    ok(lite.run(BASE))
    assert ok(lite.validate(table())).warnings == []
    [error] = lite.run(table(), strict=True).errors
    assert (error.code, cause in error.message) == ("portability", True)
