"""An export that comes back to its catalog applies only what was edited."""

import io
import re
import zipfile

import pytest

from importer import Catalog, InputError, Table
from tests.readers.tables.support import as_csv, errors, exported, notices, resaved, rows_of, summary, table, workbook
from tests.readers.tables.test_round_trips import MODEL, random_commands
from tests.support import BASE, FIXTURES, asset, changes, codes, column, domain, external, names, ok, ref


class Sheet:
    def __init__(self, catalog, **options):
        header, *rows = rows_of(exported(catalog, **options))
        self.rows = [dict(zip(header, row, strict=True)) for row in rows]

    def edit(self, name, cells):
        next(row for row in self.rows if row["Name"] == name).update(cells)
        return self

    def saved(self, save=as_csv, without=(), **settings):
        header = [name for name in {name: None for row in self.rows for name in row} if name not in without]
        return table(save([header, *([row.get(name, "") for name in header] for row in self.rows)]), **settings)


def noted(name, note, **fields):
    return asset(name, attributes={"Note": [note]}, **fields)


@pytest.fixture
def stocked(lite):
    ok(lite.run([*BASE, noted("a", "1"), noted("b", "2"), column("c", "a")]))
    return lite


@pytest.mark.parametrize("options", [{}, {"domain": "D"}], ids=["whole", "domain"])
def test_two_editors_of_one_export(catalog, options):
    ok(catalog.run([*BASE, noted("a", "1"), noted("b", "2")]))
    first = Sheet(catalog, **options).edit("a", {"Note": "first", "Name": "renamed"})
    second = Sheet(catalog, **options).edit("b", {"Note": "second"}).edit("a", {"Tags": "x"})
    second.rows.reverse()
    ok(catalog.run(first.saved()))
    assert "stays: row" in notices(ok(catalog.run(second.saved(workbook))))
    assert summary(catalog) == {"b": {"Note": ["second"]}, "renamed": {"Note": ["first"], "tags": ["x"]}}
    assert changes(ok(catalog.run(first.saved(), second.saved()))) == {}


def test_a_cell_that_both_sides_changed(stocked):
    first, second = (Sheet(stocked).edit("a", {"Note": note}) for note in ("first", "second"))
    assert codes(stocked.run(first.saved(), second.saved())) == ["conflict"]
    ok(stocked.run(first.saved()))
    report = stocked.run(second.edit("b", {"Note": "3"}).saved(), continue_on_error=True)
    assert errors(report) == [("conflict", 4, list(second.rows[0]).index("Note") + 1)]
    assert 'changed it to "first"' in report.errors[0].message
    assert [summary(stocked)[name]["Note"] for name in "ab"] == [["first"], ["3"]]
    ok(stocked.run(second.edit("a", {"Export Stamp": ""}).saved()))
    assert summary(stocked)["a"]["Note"] == ["second"]


@pytest.mark.parametrize("edit", [{"Note": "[clear]"}, {"Definition": "mine"}, {"Sync Action": "REMOVE"}])
def test_other_edits_that_would_take_newer_work(stocked, edit):
    sheet = Sheet(stocked).edit("b", edit)
    ok(stocked.run([asset("b", attributes={"Note": ["new"], "Definition": ["theirs"]})]))
    assert codes(stocked.run(sheet.saved())) == ["conflict"]


@pytest.mark.parametrize("without", [(), ("Id",), ("Community",)])
def test_what_a_sync_has_dropped_stays_dropped(lite, without):
    ok(lite.sync("s", [*BASE, external("1"), external("2")]))
    sheet = Sheet(lite)
    ok(lite.sync("s", [*BASE, external("1")]))
    ok(lite.prune_mappings())
    lite.prune_history(keep=0)
    report = ok(lite.run(sheet.saved(without=without)))
    assert (changes(report), report.warnings, "not brought back" in notices(report)) == ({}, [], True)
    assert codes(lite.run(sheet.edit("2", {"Tags": "x"}).saved(without=without))) == ["conflict"]
    ok(lite.run(sheet.saved(ignore_columns=["Export Stamp"])))
    assert names(lite) == ["1", "2"]


def test_an_unedited_export_takes_nothing_from_a_sync(lite):
    ok(lite.sync("s", [*BASE, external("1", attributes={"Note": ["x"]}, tags=["t"]), external("2")]))
    ok(lite.run(Sheet(lite).saved()))
    ok(lite.sync("s", [*BASE, external("1")]))
    assert summary(lite) == {"1": {}}


def test_unedited_rows_do_not_hold_on_to_one_that_is_removed(stocked):
    report = ok(stocked.run(Sheet(stocked).edit("a", {"Sync Action": "REMOVE"}).saved()))
    assert changes(report) == {"Asset": {"removed": 1}, "Relation": {"removed": 1}}


def test_an_old_domain_is_not_made_again(stocked):
    sheet = Sheet(stocked, domain="D").edit("a", {"Note": "x"})
    ok(stocked.run(Sheet(stocked).edit("D", {"Name": "E"}).saved()))
    assert changes(ok(stocked.run(sheet.saved()))) == {"Asset": {"updated": 1}}


def test_an_emptied_or_another_catalog_takes_every_cell(stocked, tmp_path):
    sheet, before, other = Sheet(stocked), summary(stocked), Catalog(tmp_path / "other.db")
    ok(other.run(sheet.saved()))
    ok(other.run([noted("a", "other")]))
    assert "another catalog" in notices(ok(other.run(sheet.saved())))
    ok(stocked.delete(community="C", recursive=True))
    ok(stocked.run(sheet.saved()))
    assert summary(other) == summary(stocked) == before


def test_a_sync_of_a_stale_export_reverts_and_withdraws_nothing(lite):
    ok(lite.sync("s", [*BASE, noted("a", "1", tags=["x"]), column("c", "a")]))
    sheet = Sheet(lite)
    ok(lite.run([noted("a", "newer", tags=["x", "y"])]))
    assert changes(ok(lite.sync("s", sheet.saved()))) == {}


def test_a_relation_listed_from_its_other_end_joins_the_exported_ones(stocked):
    ok(stocked.run([asset("d", "Column")]))
    report = ok(
        stocked.run(
            Sheet(stocked).edit("a", {"contains [Column] > Name": "d", "contains [Column] > Domain": ""}).saved()
        )
    )
    assert changes(report) == {"Relation": {"added": 1}}


def test_a_stamp_that_is_damaged_or_on_another_row(stocked):
    sheet = Sheet(stocked)
    a, b = sheet.rows[2:4]
    a["Export Stamp"], b["Export Stamp"] = b["Export Stamp"], "x"
    assert [(code, row) for code, row, _ in errors(stocked.run(sheet.saved()))] == [("conflict", 4), ("conflict", 5)]


def test_rows_whose_ids_were_emptied_go_by_their_names(stocked):
    sheet = Sheet(stocked).edit("a", {"Id": ""}).edit("b", {"Id": "", "Note": "mine"})
    ok(stocked.run([noted("a", "newer")]))
    ok(stocked.run(sheet.saved()))
    assert [summary(stocked)[name]["Note"] for name in "ab"] == [["newer"], ["mine"]]


def test_two_editors_add_the_same_asset(stocked):
    first, second = sheets = Sheet(stocked, domain="D"), Sheet(stocked, domain="D")
    for sheet, note in zip(sheets, ("first", "second"), strict=True):
        sheet.rows.append({"Name": "new", "Asset Type": "Table", "Domain": "D", "Note": note})
    ok(stocked.run(first.saved()))
    assert changes(ok(stocked.run(first.saved()))) == {}
    assert errors(stocked.run(second.saved())) == [("conflict", 5, list(second.rows[0]).index("Note") + 1)]
    ok(stocked.run(second.edit("new", {"Note": "", "Tags": "x"}).saved()))
    assert summary(stocked)["new"] == {"Note": ["first"], "tags": ["x"]}


@pytest.mark.parametrize("is_leg", [False, True])
def test_removing_what_has_been_related_since(stocked, is_leg):
    ok(stocked.run([asset("d", "Column"), asset("spec", "Mapping Specification")]))
    legs = {"source": [ref("c")], "target": [ref("d")], "mapping specification": [ref("spec")]}
    mapping = {"resourceType": "Complex Relation", "complexRelationType": {"name": "Field Mapping"}, "relations": legs}
    name = "d" if is_leg else "b"
    sheet = Sheet(stocked).edit(name, {"Sync Action": "REMOVE"})
    ok(stocked.run([mapping if is_leg else column("e", "b")]))
    assert codes(stocked.run(sheet.saved())) == ["conflict"]
    ok(stocked.run(Sheet(stocked, domain="D").edit(name, {"Sync Action": "REMOVE"}).saved()))
    assert name not in names(stocked)


def test_an_emptied_cell_is_pointed_out(stocked):
    relation = {f"is part of [Table] > {field}": "" for field in ("Name", "Domain", "Community")}
    [warning] = ok(stocked.run(Sheet(stocked).edit("a", {"Note": ""}).edit("c", relation).saved())).warnings
    assert "rows 4 and 6; write [clear]" in warning.message
    assert ok(stocked.run(Sheet(stocked).saved(without=["Note"]))).warnings == []


def overwrite_everything(catalog):
    """So that any cell which is taken for an edit is a conflict."""
    commands = list(catalog.export(ids=True))
    for number, command in enumerate(commands):
        command |= {field: f"new {number}" for field in ("name", "displayName", "description") if field in command}
        for field in ("attributes", "responsibilities", *["relations"] * (command["resourceType"] == "Asset")):
            command |= {field: {key: [] for key in command[field]}} if field in command else {}
        command |= {"tags": []} if "tags" in command else {}
    ok(catalog.run(commands))


@pytest.mark.parametrize("seed", range(2))
def test_no_text_passes_for_an_edit(lite, seed):
    ok(lite.load_model(MODEL))
    ok(lite.run(random_commands(seed, lite.dump_model())))
    files = [exported(lite, "csv", separator=",;"[seed]), exported(lite, "xlsx"), exported(lite, "xlsx", type="Table")]
    overwrite_everything(lite)
    assert changes(ok(lite.run(*map(table, files)))) == {}


@pytest.mark.parametrize(("first", "then"), [("xlsx", "xlsx"), ("xlsx", "ods"), ("xlsx", "xls"), ("csv", "xlsx")])
def test_after_libreoffice_has_saved_it(lite, tmp_path, first, then):
    typed = {"Mean": [1234.5], "Is Nullable": [True], "Start date": ["2026-01-02"], "Note": ["007", "=1+1"]}
    typed["Description"] = ["pos_x1_raw, a_x1f_b, _x00A_, _x0041_"]  # each looks like an escaped character
    ok(lite.run(FIXTURES / "glossary.json", FIXTURES / "warehouse.json", [*BASE, asset("a", attributes=typed)]))
    path = tmp_path / f"export.{first}"
    path.write_bytes(exported(lite, first))
    [saved] = resaved(tmp_path, then, path)
    overwrite_everything(lite)
    report = ok(lite.run(Table(saved)))
    assert (changes(report), "only edited cells" in notices(report)) == ({}, True)


class TestAStewardsShare:
    @pytest.fixture
    def mixed(self, stocked):
        glossary = domain("G") | {"type": {"name": "Glossary"}}
        term = asset("Lead", "Business Term", "G", attributes={"Priority": ["Minor"]})
        ok(stocked.run([glossary, term, asset("AOV", "Acronym", "G"), asset("stray", "Acronym")]))
        return stocked

    def test_has_only_the_rows_and_columns_that_apply(self, mixed, tmp_path):
        header, *rows = rows_of(data := exported(mixed, "xlsx", domain="G"))
        assert header == [
            "Name", "Display Name", "Asset Type", "Status", "Domain", "Domain Type", "Community", "Tags",
            "Definition", "Priority", "Export Stamp", "Id",
        ]  # fmt: skip
        assert [row[0] for row in rows] == ["AOV", "Lead"]
        ok((empty := Catalog(tmp_path / "empty.db")).run(table(data)))
        assert names(empty) == ["AOV", "Lead"]

    def test_a_type_has_its_subtypes(self, mixed, tmp_path):
        assert [row[0] for row in rows_of(exported(mixed, type="business term"))[1:]] == ["stray", "AOV", "Lead"]
        ok((empty := Catalog(tmp_path / "empty.db")).run(mixed.export(domain="D", type="Acronym")))
        assert (names(empty), names(empty, "Domain")) == (["stray"], ["D"])
        with pytest.raises(InputError, match='did you mean "Table"'):
            exported(mixed, type="Tabel")

    def test_has_a_frozen_header_and_drop_downs(self, mixed):
        from python_calamine import CalamineWorkbook

        data = exported(mixed, "xlsx", domain="G")
        sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").decode()
        lists = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name("Lists", load_merged_cells=False)
        offered = {
            letter: [row[0] for row in lists.to_python()[int(first) - 1 : int(last)]]
            for letter, first, last in re.findall(r'sqref="(\w)2:.*?Lists!\$A\$(\d+):\$A\$(\d+)', sheet)
        }
        assert re.search(r'<pane xSplit="1" ySplit="1"[^>]*state="frozen"', sheet)
        assert offered["J"] == ["Blocking", "Critical", "Urgent", "Normal", "Minor", "[clear]"]
        assert offered["D"] == sorted(status["name"] for status in mixed.dump_model()["statuses"])

    def test_removes_and_adds(self, mixed):
        sheet = Sheet(mixed, domain="G").edit("AOV", {"Sync Action": "REMOVE"})
        sheet.rows.append(sheet.rows[1] | {"Name": "Deal", "Id": ""})
        assert changes(ok(mixed.run(sheet.saved()))) == {"Asset": {"added": 1, "removed": 1}}

    @pytest.mark.parametrize("copy", [{}, {"Name": "Deal", "Id": ""}], ids=["moved", "copied"])
    def test_a_row_does_not_bring_its_old_domains_type_along(self, mixed, copy):
        sheet = Sheet(mixed, domain="G").edit("Lead", {"Domain": "D", **copy}).edit("AOV", {"Domain": "New"})
        assert changes(ok(mixed.run(sheet.saved())))["Domain"] == {"added": 1}
