import json
import re

import pytest

from importer import Table
from importer.commands import pipeline
from tests.readers.tables.support import TABLES, errors, table, workbook
from tests.support import HOME, PART_OF, asset, changes, codes, names, ok, ref, relations, show, values

NOTE = [asset("${1}", attributes={"Note": [{"value": "${2}"}]})]
TAGS = [asset("${1}", tags=["${2}"])]


@pytest.mark.parametrize(
    ("text", "settings", "note"),
    [
        ("a;C:\\temp\\", {}, "C:\\temp\\"),
        ("a;C:\\temp x\\;y", {"escape": "\\"}, "C:\\temp x;y"),
        ('a;"say \\"hi\\" or ""ho"" \\\\"', {"escape": "\\"}, 'say "hi" or "ho" \\'),
        ("a#'x#y'", {"separator": "#", "quote": "'"}, "x#y"),
        ('junk"a" ; x "y;\nz" junk', {"separator": ";", "strict_quotes": True}, "y;\nz"),
        ("a;  x ", {"keep_spaces": True}, "  x "),
        ('a;  "x;y"', {"keep_spaces": True, "ignore_leading_whitespace": True}, "x;y"),
        ("a;x, y, z", {}, "x, y, z"),
        ("Begriff;Notiz\na;x", {"header_row": True}, "x"),
        ("one;two\nthree;four\na;x", {"skip_rows": 2}, "x"),
    ],
)
def test_csv_options(based, text, settings, note):
    ok(based.run(table(text, template=NOTE, **settings)))
    assert (names(based), values(show(based, "a"), "Note")) == (["a"], [note])


@pytest.mark.parametrize(
    ("content", "settings", "tags"),
    [
        ("a;pii,|x,y|", {"separator": ";"}, ["pii", "x,y"]),
        ('a,"pii;x,y"', {"separator": ","}, ["pii", "x,y"]),
        ("a;'pii,\"x,y\"'", {"separator": ";", "quote": "'"}, ["pii", "x,y"]),
        ("a;pii/x,y", {"list_separator": "/"}, ["pii", "x,y"]),
        (workbook([["a", 'p;i,"x,y"']]), {}, ["p;i", "x,y"]),
    ],
)
def test_lists_in_cells(based, content, settings, tags):
    ok(based.run(table(content, template=TAGS, **settings)))
    assert show(based, "a")["tags"] == tags


@pytest.mark.parametrize(
    ("first", "settings", "is_data"),
    [
        ("Name;Note", {}, False),
        ("Our word;Note", {}, False),
        ("Name;Note", {"header_row": False}, True),
        ("Priority;How urgent it is", {}, True),
        ("Name;Column", {}, True),
    ],
)
def test_the_first_row(based, first, settings, is_data):
    report = ok(based.run(table(f"{first}\nb;y", template=NOTE, **settings)))
    assert len(names(based)) == 1 + is_data
    said = [] if settings else [f"row 1 is taken as {'data' if is_data else 'the header'}"]
    assert [re.split("[,;]", problem.message)[0] for problem in report.problems] == said


def test_the_template_helps_to_tell_the_separator(based):
    ok(based.run(table("a,unread,x;y", template=[asset("${1}", tags=["${3}"])])))
    assert show(based, "a")["tags"] == ["x", "y"]


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("a;x, y\nb, c;z;\nd;p, q;;", {"a": ["x, y"], "b, c": ["z"], "d": ["p, q"]}),
        ("a;x,y\nb;p,q;;", {"a": ["x,y"], "b": ["p,q"]}),
        ('a,"x;y"', {"a": ["x;y"]}),
        ("a, x\nb, y", {"a": ["x"], "b": ["y"]}),
    ],
)
def test_the_separator_where_no_header_tells(based, text, notes):
    ok(based.run(table(text, template=NOTE)))
    assert {name: values(show(based, name), "Note") for name in names(based)} == notes


def test_two_separators_that_fit_as_well(based):
    [error] = based.run(table("a, x\nb, y;z", template=NOTE)).errors
    assert (error.code, "give --separator" in error.message) == ("ambiguous", True)


def test_one_column_of_names_with_commas(based):
    ok(based.run(table("Name\nCost, gross\nRevenue, net", template=[asset("${1}")])))
    assert names(based) == ["Cost, gross", "Revenue, net"]


def test_an_ignored_column_states_nothing(based):
    report = ok(based.run(table("Name;Note\na;x", template=NOTE, ignore_columns=["B", "Nmae"])))
    assert values(show(based, "a"), "Note") == []
    assert [warning.message for warning in report.warnings] == [
        'there is no column "Nmae" to ignore; did you mean "Name"?'
    ]


@pytest.mark.parametrize("first", ["Name;What we call it", "Column;Description", "Our word;Definition"])
def test_a_first_row_that_could_be_either(based, first):
    [error] = based.run(table(f"{first}\nb;y", template=NOTE)).errors
    assert "--no-header-row" in error.message


@pytest.mark.parametrize(
    "above", [[["Begriff", "Notiz"]], [["Begriff", "Notiz"], []], [["Name"]], [["Glossar"], ["Begriff", "Notiz"]]]
)
def test_a_promised_header_never_takes_a_row_of_data(based, above):
    rows = [*above, ["a", "x", 1, 2, 3], ["b", "y", 1, 2, 3]]
    ok(based.run(table(workbook(rows), template=NOTE, header_row=True)))
    assert names(based) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "tags"), [("a;x\\;y", ["x;y"]), ("a;x\\;y\nb;z", ["x;y"]), ("a;x\\,y,z", ["x,y", "z"])]
)
def test_collibras_escape_is_not_misread(based, text, tags):
    assert errors(based.run(table(text, template=TAGS, separator=";"))) == [("ambiguous", 1, 2)]
    ok(based.run(table(text, template=TAGS, separator=";", escape="\\")))
    assert show(based, "a")["tags"] == tags
    ok(based.run(table(text, template=TAGS, separator=";", escape="")))
    assert "x\\" in show(based, "a")["tags"]


def test_placeholders_by_header_within_text_and_in_keys(based):
    template = [asset("${schema}.${Table}", attributes={"${Kind}": [{"value": "{${Text}} ${More}"}]})]
    ok(based.run(table("Schema,Table,Kind,Text,More\ns,t,Note,x,", template=template)))
    assert values(show(based, "s.t"), "Note") == ["{x} "]
    assert errors(based.run(table("Schema,Table,Kind,Text,More\ns,,Note,x,", template=template))) == [("schema", 2, 2)]


def test_several_assets_to_a_row_are_stated_once(based):
    template = [asset("${1}"), asset("${1}.${2}", "Column", relations={f"{PART_OF}:TARGET": [ref("${1}")]})]
    report = ok(based.run(table("t;a\nu;\nt;b", template=template)))
    assert (report.commands, relations(based)) == (4, [("t.a", "t"), ("t.b", "t")])


def test_scattered_rows_pool_with_no_warning(based):
    for _ in range(2):
        assert ok(based.validate(table("a;x\nb;y\na;z", template=NOTE), strict=True)).warnings == []
        ok(based.run(table("a;x\nb;y\na;z", template=NOTE)))
    assert values(show(based, "a"), "Note") == ["x", "z"]


def test_what_the_template_itself_says_is_still_warned_of(based):
    assert codes(based.validate(table("a;x", template=[asset("${1}", "table")]), strict=True)) == ["portability"]


def test_a_row_that_is_too_long_has_shifted(based):
    assert errors(based.run(table("Name;Note\na;x;y\nb;z", template=NOTE))) == [("syntax", 2, 3)]


def test_conditions(based):
    template = [{"$when": {"${2}": [kind]}, **asset("${1}", type)} for kind, type in (("T", "Table"), ("S", "Schema"))]
    report = based.run(table("a;t\nb;S\nc;X", template=template), continue_on_error=True)
    assert errors(report) == [("bad-value", 3, 2)]
    assert [show(based, name)["type"]["name"] for name in names(based)] == ["Table", "Schema"]


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ({"template_text": '[{"resourceType": }]'}, "syntax", "<template>:1:"),
        ({"template_text": str(TABLES / "dictionary-template.json")}, "syntax", "<template>"),
        ({"template_text": "[1, 2]"}, "template", "resourceType"),
        ({"template": "absent.json"}, "unreadable", "absent.json"),
        ({"template": [asset("a")]}, "template", "no placeholder"),
        ({"template": [asset("${0}")]}, "template", "count from 1"),
        ({"template": [asset("${3}")]}, "template", "beyond the table's 2 columns"),
        ({"template": [asset("${Nme}")]}, "template", 'did you mean "Name"'),
        ({"template": [asset("${1}") | {"$when": 1}]}, "template", "$when"),
        ({"separator": ";;"}, "option", "one character"),
        ({"encoding": "hex"}, "option", "encoding"),
        ({"encoding": "utf-16"}, "syntax", "not valid UTF-16"),
        ({"header_row": False}, "option", "template"),
        ({"format": "excel"}, "syntax", "not a workbook"),
    ],
)
def test_bad_templates_and_options_fail_the_job(based, settings, code, cause):
    error = based.run(table("Name;Note\na;x", **settings)).errors[0]
    assert (error.code, cause in str(error)) == (code, True)


@pytest.mark.parametrize(
    "odd",
    [{"identifier": "${1}"}, {"attributes": ["${2}"]}, {"relations": "${2}"}, {"tags": [["${2}"]]}, {"type": "${2}"}],
)
def test_a_template_of_the_wrong_shape(based, odd):
    assert set(codes(based.run(table("a;x", template=[asset("${1}") | odd])))) == {"schema"}


def test_a_table_that_cannot_be_opened_spoils_its_cycle(based):
    ok(based.sync("s", table("a;x\nb;y", template=NOTE)))
    ok(based.sync("s", table("a;x", template=NOTE), batch=True))
    assert codes(based.sync("s", Table("absent.csv"), batch=True)) == ["unreadable"]
    based.finalize("s")
    assert names(based) == ["a", "b"]


@pytest.mark.parametrize(
    "content", ["a;Table\nb;Tabel", workbook([["a", "Table"], ["b", "Tabel"]])], ids=["csv", "xlsx"]
)
def test_read_in_a_child_process(based, monkeypatch, content):
    monkeypatch.setattr(pipeline, "WORTH_A_PROCESS", 0)
    text = json.dumps(
        [{"resourceType": "Asset", "identifier": {"name": "${1}", "domain": HOME}, "type": {"name": "${2}"}}]
    )
    report = based.run(table(content, template_text=text), continue_on_error=True)
    assert (errors(report), changes(report)) == ([("not-found", 2, 2)], {"Asset": {"added": 1}})
