"""Tables in other people's layouts. Those in layouts/ have other tools' headers, and rows of our own."""

import json
import shlex
import shutil
from itertools import pairwise

import pytest

from importer import Catalog
from importer.readers.tables.inference.proposal import Proposal
from importer.readers.tables.names import KnownNames
from tests.readers.tables.support import GLOSSARY, HEAD, LAYOUTS, MODEL, errors, notices, summary, table, terms
from tests.support import changes, cli, names, ok, relations

PLACE = {"Domain": "D", "Community": "C"}
EXPECTED = {
    "purview-terms.csv": (
        3,
        "Customer_Lead",
        {
            "Definition": ["Someone who may buy, and has not yet."],
            "Abbreviation": ["LD"],
            "Status in Source": ["Alert"],
            "Stewards": ["ada@example.org:Sales;"],
        },
    ),
    "openmetadata-glossary.csv": (
        2,
        "NetRevenue",
        {
            "Description": ["Revenue, less returns."],
            "Owner in Source": ["user:bob"],
            "tags": ["PII.None", "Tier.Tier1"],
        },
    ),
    "openmetadata-columns.csv": (
        4,
        "openmetadata-columns.email",
        {"Technical Data Type": ["varchar(200)"], "tags": ["PII.Sensitive"], "is part of": ["openmetadata-columns"]},
    ),
    "ibm-terms.csv": (
        3,
        "Default",
        {"Category": ["Risk >> Credit"], "Stewards": ["ada", "bob"], "tags": ["basel", "credit"]},
    ),
    "omop-fields.csv": (
        6,
        "death.cause_source_value",
        {"Is Mandatory": ["false"], "Technical Data Type": ["varchar(50)"], "is part of": ["death"]},
    ),
}


def assert_imported(catalog, layout):
    count, name, facts = EXPECTED[layout]
    found = summary(catalog)
    assert (len(found), {key: found[name].get(key) for key in facts}) == (count, facts)


def suggested(message):
    [line] = (line for line in message.splitlines() if line.strip().startswith("importer "))
    return shlex.split(line)[1:]


@pytest.mark.parametrize("layout", EXPECTED)
def test_the_first_answer_has_a_command_that_imports_the_file(tmp_path, layout):
    shutil.copy(LAYOUTS / layout, tmp_path)
    first = cli("--db", "my catalog.db", "run", layout, cwd=tmp_path)
    assert (first.returncode, first.stdout.count("error:")) == (1, 1)
    second = cli(*suggested(first.stdout), cwd=tmp_path)
    assert second.returncode == 0, second.stdout + second.stderr
    assert_imported(Catalog(tmp_path / "my catalog.db"), layout)


def test_the_command_keeps_the_verb_and_the_options(tmp_path):
    (tmp_path / "it's.txt").write_text("Wort;Remarks\nLead;x")
    arguments = ["sync", "crm", "it's.txt", "--json", "--on-missing", "keep", "--separator", ";"]
    [_, error] = json.loads(cli(*arguments, cwd=tmp_path).stdout)["problems"]
    command = suggested(error["hint"]["text"])
    assert (command[:3], set(arguments) <= set(command)) == (arguments[:3], True)
    assert cli(*command, cwd=tmp_path).returncode == 0


def test_the_command_holds_no_password(postgres_server, tmp_path):
    (tmp_path / "t.csv").write_text("Name\nLead")
    url = postgres_server.url(postgres_server.create())
    done = cli("--db", f"{url}&password=hunter2", "run", "t.csv", cwd=tmp_path)
    assert ("hunter2" in done.stdout, suggested(done.stdout)[1].rstrip("&")) == (False, url)


def test_rows_with_no_asset_type_are_one_error(based):
    rows = "".join(f"t{n},D\n" for n in range(200))
    [error] = based.run(table(f"Name,Domain\n{rows}")).errors
    assert (error.count, suggested(error.hint.text)) == (200, ["run", "t.csv", "--set", "Asset Type=Business Term"])
    assert "(also rows 3-201)" in error.message


def test_rows_with_new_domains_and_no_types_are_one_error(tmp_path):
    (path := tmp_path / "t.csv").write_text("Name,Domain\na,Sales\nb,Finance")
    db = ("--db", str(tmp_path / "c.db"))
    [error] = [one for one in json.loads(cli(*db, "run", str(path), "--json").stdout)["problems"] if one["hint"]]
    assert error["count"] == 2
    assert cli(*suggested(error["hint"]["text"])).returncode == 0
    assert names(Catalog(db[1])) == ["b", "a"]


def test_a_repeated_mistake_lists_its_rows(based):
    rows = ["a,Tabel,D,C,,", "b,Table,D,C,,", "c,Tabel,D,C,Nwe,x", "d,Tabel,D,C,Nwe,", "e,Table,D,C,,x"]
    found = based.run(table("\n".join([f"{HEAD},Status,Mean", *rows]))).errors
    assert [(error.line, error.column) for error in found] == [(2, 2), (4, 5), (4, 6)]
    assert [error.message.partition("(also ")[2].partition(")")[0] for error in found] == ["rows 4-5", "row 5", "row 6"]


@pytest.mark.parametrize(
    ("text", "maps"),
    [
        ("Name,Tpye\na,Acronym", ["Tpye=Asset Type"]),
        ("Name,Typ,Satus\na,Acronym,Candidate", ["Typ=Asset Type", "Satus=Status"]),
        ("Name,Tgas,Ntoe,Ownr\na,x,y,Admin", ["Tgas=Tags", "Ntoe=Note", "Ownr=Owner"]),
        ("Name,Domian Name,Maening\na,G,x", ["Domian Name=Domain", "Maening=Definition"]),
        ("Colour,Nmae\nred,a", ["Nmae=Name"]),
        (
            "Shcema,Table,Colunm,Tpye\ns,t,c,int",
            ["Shcema=Schema", "Table=Table", "Colunm=Column", "Tpye=Technical Data Type"],
        ),
        ("Name,synonim [Business Term]\na,\nb,a", ["synonim [Business Term]=synonym [Business Term]"]),
        ("Name,Code,Tage,Tpye\na,1,2,noun", []),
    ],
)
def test_a_misspelt_header_is_mapped_to_the_right_one(lite, text, maps):
    [error] = lite.run(source := table(text)).errors
    assert [value for flag, value in pairwise(suggested(error.hint.text)) if flag == "--map"] == maps
    ok(lite.run(table(text, **Proposal(source.rows(MODEL), KnownNames()).options())))


def test_a_misspelt_other_name_of_a_field_is_suggested(based):
    [error] = based.run(table("Name,Tpye,Domain,Community\na,Table,D,C")).errors
    assert 'did you mean "Type"?' in error.message
    assert "--new-attribute" not in suggested(error.hint.text)


def test_columns_that_are_not_what_their_headers_say_are_kept_as_text(lite):
    [error] = lite.run(table("ID,Term,Type,Defintion,Language\nT-1,Lead,noun,A prospect,en")).errors
    maps = [word for word in suggested(error.hint.text) if "=" in word][:4]
    assert maps == ["ID=ID in Source", "Type=Type in Source", "Defintion=Definition", "Language=Language in Source"]


@pytest.mark.parametrize(
    ("text", "assets"),
    [
        ("Term,Resource Type,Roles > Owner > Last Name,Foo\na,Wiki,Doe,x", ["a"]),
        (",Name,Definition\n0,a,x", ["a"]),
        ("Category,Term,Definition\nRisk,Rate,x\nSales,Rate,y", ["Risk.Rate", "Sales.Rate"]),
        ("Area,Term,Definition\nRisk,Rate,x\nSales,Rate,y", ["Risk.Rate", "Sales.Rate"]),
        ("Alias,Term,Definition\nPace,Rate,x\nSpeed,Rate,x", ["Rate"]),
        ("Nr,Mõiste,Selgitus\n1,a,x", ["a"]),
        ("Terme,Définition,Domaine\na,x,Ventes", ["a"]),
        ("Table,Name,Description\nt,id,x\nu,id,y", ["t", "t.id", "u", "u.id"]),
        ('"Our\nword",a=b,Tip,Tip,{x}\na,b,c,d,e', ["a"]),
    ],
)
def test_the_proposal_reads_odd_headers_and_merges_no_namesakes(lite, text, assets):
    source = table(text)
    ok(lite.run(table(text, **Proposal(source.rows(MODEL), KnownNames()).options())))
    assert names(lite) == assets


def test_map(based):
    column_map = {"{Tabelle}.{Spalte}": "Name", "Spalte": "Display Name", "Tabelle": "is part of [Table]", "C": "Note"}
    ok(based.run(table(f"{HEAD}\nt,Table,D,C")))
    ok(based.run(table("Tabelle,Spalte,Status\nt,a,x", column_map=column_map, constants=PLACE | {"Type": "Column"})))
    assert summary(based)["t.a"] == {"Note": ["x"], "is part of": ["t"]}
    assert based.show(domain="D", asset="t.a")["displayName"] == "a"


@pytest.mark.parametrize(
    ("column_map", "cause"),
    [({"Wort": "Nmae"}, 'did you mean "Name"'), ({"{Wort}.{Art}": "Name"}, '"Art"'), ({"Wrot": "Name"}, "Wort=Name")],
)
def test_a_map_that_does_not_add_up(lite, column_map, cause):
    assert cause in lite.run(terms("Wort,Note\na,x", column_map=column_map)).errors[0].advised


def test_new_attribute_types_belong_to_the_job(lite):
    source = terms("Name,Colour\na,red", new_attributes=["Colour", "note"])
    before = lite.dump_model()
    assert 'new attribute types: "Colour"' in notices(ok(lite.run(source, dry_run=True)))
    assert lite.run(terms("Name,Colour,Mean\na,red,x", new_attributes=["Colour"])).result == "failed"
    assert lite.dump_model() == before
    ok(lite.run(source))
    assert (summary(lite), changes(ok(lite.run(source)))) == ({"a": {"Colour": ["red"]}}, {})
    assert len(lite.dump_model()["attributeTypes"]) == len(before["attributeTypes"]) + 1


def test_an_attribute_type_comes_before_a_usual_word(lite):
    ok(lite.load_model({"attributeTypes": [{"name": "Business Definition"}]}))
    ok(lite.run(terms("Term Name,Business Definition\na,x")))
    assert summary(lite) == {"a": {"Business Definition": ["x"]}}


def test_collibras_export_headers(lite):
    roles = ",".join(f"Roles > Owner > {what}" for what in ("User Name", "First Name", "Group Name"))
    ok(lite.run(terms(f"Name,Definition,Definition (No Formatting),{roles}\na,<b>x</b>,x,Admin,Ad,\na,,,,,Users")))
    assert summary(lite) == {"a": {"Definition": ["<b>x</b>"], "Owner": ["Admin", "Users"]}}
    assert errors(lite.run(terms("Name,Roles > Owner > Last Name\na,Doe"))) == [("header", 1, 2)]


def test_a_data_dictionary(based):
    text = """TABLE_NAME,Column,Data Type,Description,Table Description
orders,,,One row for each order,
orders,id,int,Order number,
,total,numeric,,
users,id,int,User number,People
users,name,text,,People
"""
    ok(based.run(table(text, constants=PLACE)))
    assert summary(based) == {
        "orders": {"Description": ["One row for each order"]},
        "orders.id": {"Description": ["Order number"], "Technical Data Type": ["int"], "is part of": ["orders"]},
        "orders.total": {"Technical Data Type": ["numeric"], "is part of": ["orders"]},
        "users": {"Description": ["People"]},
        "users.id": {"Description": ["User number"], "Technical Data Type": ["int"], "is part of": ["users"]},
        "users.name": {"Technical Data Type": ["text"], "is part of": ["users"]},
    }
    assert (
        changes(ok(based.run(table(text, template=based.template(table(text, constants=PLACE)), ignore_rows=[4]))))
        == {}
    )


def test_a_dictionary_keeps_the_types_and_display_names_that_a_steward_gave(catalog):
    place = PLACE | {"Domain Type": "Physical Data Dictionary"}
    text = "Table,Column\norders,id\norders,total"
    ok(catalog.run(table(text, constants=place)))
    edits = "Name,Display Name,Asset Type\norders,,Database View\norders.id,Order number,"
    ok(catalog.run(table(edits, constants=PLACE)))
    assert changes(ok(catalog.run(table(text, constants=place)))) == {}
    ok(catalog.run(table(text, constants=place | {"Domain": "E"})))
    ok(catalog.run(table("Table,Column,Display Name\norders,id,Number", constants=place)))
    assert [catalog.show(domain=one, asset="orders.id")["displayName"] for one in "DE"] == ["Number", "id"]


def test_a_dictionary_with_databases_and_schemas(based):
    report = ok(based.run(table("Database,Schema Name,Table,Field\nd,a,t,x\nd,b,t,x\nd,b,t,y", constants=PLACE)))
    assert (report.commands, report.warnings) == (8, [])
    assert relations(based) == [
        ("d", "d.a"), ("d", "d.b"), ("d.a", "d.a.t"), ("d.a.t.x", "d.a.t"),
        ("d.b", "d.b.t"), ("d.b.t.x", "d.b.t"), ("d.b.t.y", "d.b.t"),
    ]  # fmt: skip


def test_infer_finds_relation_types_and_outlasts_a_broken_row(lite):
    text = "Name,Definition,replaces [Business Term] > Name\na,x,b\nb,y,\n,z,"
    ok(lite.load_model(lite.infer_model(table(text, constants=GLOSSARY))))
    ok(lite.run(terms(text, ignore_rows=[4])))
    assert (names(lite), relations(lite)) == (["a", "b"], [("a", "b")])
