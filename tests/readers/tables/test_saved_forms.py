"""However a table is saved, it gives the same commands, or an error that names the cause."""

import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from importer import InputError, Table
from importer.readers.tables.formats import archive as workbook_archive
from tests.readers.tables.support import (
    CASES,
    HEAD,
    MODEL,
    TABLES,
    add_sheet,
    as_csv,
    contents,
    errors,
    records,
    rows_of,
    table,
    workbook,
)
from tests.support import names, ok, show, values

TEMPLATE = TABLES / "dictionary-template.json"
HEADER, *BODY = ROWS = rows_of((TABLES / "dictionary.csv").read_bytes())
TEXT = as_csv(ROWS)

LAYOUTS = {
    "title": [["Data dictionary, 2026"], [], *ROWS],
    "title of the full width": [["Data dictionary"] + [""] * 13, *ROWS],
    "details above": [["Exported", "2026-01-31"], ["Name", "Sales"], *ROWS],
    "groups above": [["What", "", "Where", "", "", "State"], *ROWS],
    "empty rows": [[], HEADER, [""] * 14, BODY[0], [" "], *BODY[1:], []],
    "short rows": [HEADER, BODY[0][:-1], *BODY[1:]],
    "long rows": [HEADER, *([*row, "", ""] for row in BODY)],
    "upper case": [[name.upper() for name in HEADER], *BODY],
    "snake case": [[name.lower().replace(" ", "_") for name in HEADER[:-1]] + HEADER[-1:], *BODY],
    "stray spaces": [[f" {cell}\u00a0" for cell in row] for row in ROWS],
    "header repeated": [HEADER, BODY[0], HEADER, *BODY[1:]],
}
FORMS = {
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "separator line": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "all quoted": as_csv(ROWS, quoting=1),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "semicolons in lists": TEXT.replace('"gold,sales"', "gold; sales"),
    "spaces around quotes": TEXT.replace(',"gold,sales",', ', "gold,sales" ,'),
    "joined files": "\ufeff" + as_csv(ROWS[:2], quoting=1) + "\ufeff" + as_csv([HEADER, *BODY[1:]], quoting=1),
    "decimal comma": as_csv(ROWS, delimiter=";").replace("1234.5", "1.234,5"),
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{f"csv, {name}": as_csv(rows) for name, rows in LAYOUTS.items()},
    **{f"semicolons, {name}": as_csv(rows, delimiter=";") for name, rows in LAYOUTS.items()},
    **{f"xlsx, {name}": workbook(rows) for name, rows in LAYOUTS.items()},
    "typed cells": (TABLES / "dictionary.xlsx").read_bytes(),
}


def commands(source):
    problems = []
    found = list(source.read(MODEL, problems))
    assert [problem for problem in problems if problem.severity != "notice"] == []
    return found


@pytest.mark.parametrize("template", [None, TEMPLATE], ids=["headers", "template"])
@pytest.mark.parametrize("form", FORMS)
def test_same_commands_as_the_clean_file(form, template):
    assert commands(table(FORMS[form], template=template)) == commands(table(TEXT, template=template))


@pytest.mark.parametrize("form", [form for form in FORMS if not form.endswith(("case", "comma", "lists"))])
def test_same_records_as_the_clean_file(form):
    found = [record for _, record in records(table(FORMS[form]))]
    assert found == [dict(zip(HEADER, row, strict=True)) for row in BODY]


@pytest.mark.parametrize("source", ["dictionary.csv", "dictionary.xlsx"])
def test_fixtures_give_the_catalog_of_their_json(catalog, new, source):
    from_json, with_template = new(), new()
    ok(from_json.run(TABLES / "dictionary.json"))
    ok(catalog.run(TABLES / source))
    ok(with_template.run(Table(TABLES / source, template=TEMPLATE)))
    assert contents(catalog) == contents(with_template) == contents(from_json)


def test_windows_1252_that_shows_only_late():
    rows = "".join(f"asset {n:090},Table,D,C\n" for n in range(4000))
    assert commands(table(f"{HEAD}\n{rows}café,Table,D,C".encode("cp1252")))[-1]["identifier"]["name"] == "café"


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1250", "Příjem,Částka za měsíc"),
        ("cp1250", "Przychód,Łączna wartość sprzedaży"),
        ("cp1251", "Клиент,Тот кто покупает"),
        ("cp1252", "Città,Luogo più grande"),
        ("cp1252", "Größe,The firm’s “net” income – 5 €"),
        ("cp1253", "Πελάτης,Αυτός που αγοράζει"),
        ("cp1254", "Müşteri,Satın alan kişi"),
        ("mac-roman", "Café,The firm’s “net” income"),
        ("cp932", "顧客,取引先"),
        ("gbk", "客户,购买商品的人"),
        ("big5", "客戶,購買商品的人"),
        ("cp949", "고객,구매자"),
        ("utf-16-le", "顧客,取引先"),
        ("utf-32", "Café,x"),
    ],
)
def test_encodings_among_much_ascii(encoding, row):
    plain = "".join(f"term {n},The meaning of it\n" for n in range(300))
    assert ",".join(records(table(f"Name,Definition\n{plain}{row}".encode(encoding)))[-1][1].values()) == row


WESTERN_WORDS = [
    "Slå til", "Modèle", "miljø", "è già", "può", "Río", "Sédhiou", "Skräp", "90°", "25 °C", "£ per unit", "m²", "5 ‰",
    "Asturië", "Finlandês", "læsning", "Menù", "Nº 5", "l’état", "Größe", "São Paulo", "Acme™", "Lozère", "El Niño",
]  # fmt: skip


@pytest.mark.parametrize("word", WESTERN_WORDS)
def test_a_tiny_western_file_is_never_misread(word):
    for other in ("x", "Busia", "Résumé", "San Andrés"):
        content = f"Name;Definition\r\n{word};{other}\r\n".encode("cp1252")
        try:
            assert records(table(content)) == [(2, {"Name": word, "Definition": other})]
        except InputError as error:
            assert "(--encoding cp1252)" in str(error)


@pytest.mark.parametrize("row", ["Slå til,fra", "Skräp,Ngkâlmpw", "Nudità prolungata,Omok"])
def test_western_words_outweigh_a_weak_guess(row):
    assert ",".join(records(table(f"Name,Definition\n{row}\n".encode("cp1252")))[0][1].values()) == row


@pytest.mark.parametrize("word", ["Počet", "Číslo účtu", "Příjem"])
@pytest.mark.parametrize("other", ["x", "Account number", "The number of an account"])
def test_a_close_call_is_not_decided_for_windows_1252(word, other):
    try:
        assert records(table(f"Name,Definition\n{word},{other}\n".encode("cp1250")))[0][1]["Name"] == word
    except InputError as error:
        assert "(--encoding cp1250)" in str(error)


def test_words_in_two_encodings_are_ambiguous(based):
    content = "Name,Definition\nEl Niño,Résumé\n".encode("cp1252")
    [error] = based.run(table(content)).errors
    assert error.code == "ambiguous"
    assert '"El Niño" (--encoding cp1252) or "El Nińo" (--encoding cp1250)' in error.message
    assert records(table(content, encoding="cp1252"))[0][1]["Name"] == "El Niño"


def test_a_stated_encoding(based):
    ok(based.run(table(f"{HEAD}\nKlientų,Table,D,C".encode("cp1257"), encoding="cp1257")))
    assert names(based) == ["Klientų"]


@pytest.mark.parametrize(
    ("rows", "place", "cause"),
    [
        ("é,Table,D,C\nü,Table,D,C\n".encode() + b"\xe9,Table,D,C", ("syntax", 4, None), "UTF-8"),
        (b'a,Table,D,C\n"b,Table,D,C\nc,Table,D,C', ("syntax", 3, None), "none closes"),
        (b'"a \\"b\\"",Table,D,C', ("syntax", 2, None), "--escape"),
        (b"a\\,b,Table,D,", ("ambiguous", 2, 1), "--escape"),
        (b"a,b,Table,D,C", ("syntax", 2, 5), "under no header"),
        (b"a\0,Table,D,C", ("bad-value", 2, 1), "NUL"),
        (b"#REF!,Table,D,C", ("bad-value", 2, 1), "formula"),
    ],
)
def test_broken_csv(based, rows, place, cause):
    report = based.run(table(HEAD.encode() + b"\n" + rows))
    assert errors(report) == [place]
    assert cause in report.errors[0].message


@pytest.mark.parametrize("content", [b"", b"\n,,\n", b"PK\x03\x04 and no more", bytes(range(256)), workbook([])])
def test_no_table_at_all(based, content):
    assert based.run(table(content)).result == "failed"


def test_cell_types():
    typed = {
        "7": 7.0, "007": "007", "0.3": 0.1 + 0.2, "0.00001": 1e-5, "123456789012345": 123456789012345, "true": True,
        "2026-01-31": date(2026, 1, 31), "2026-01-31T08:30:00": datetime(2026, 1, 31, 8, 30), "08:30:00": time(8, 30),
    }  # fmt: skip
    found = records(table(workbook([["Value"], *([value] for value in typed.values())])))
    assert [record["Value"] for _, record in found] == list(typed)


@pytest.mark.parametrize(
    ("code", "number", "text"),
    [
        ("000", 7, "007"),
        ("000", 1234, "1234"),
        ("00000\\-0000", 21_340_001, "02134-0001"),
        ('"ID-0"00', 7, "ID-007"),
        ("000", 7.5, "7.5"),
        ("000", "x", "x"),
        ("0.0", 7, "7"),
        ("#,##0", 1234, "1234"),
    ],
)
def test_a_number_that_is_shown_as_a_code(code, number, text):
    def fill(book):
        add_sheet(book, "Terms", [["Code"], [7]], left=1).write("B3", number, book.add_format({"num_format": code}))

    assert [record["Code"] for _, record in records(table(workbook(fill)))] == ["7", text]


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [b"\xd0\xcf\x11\xe0" + bytes(600), zipped({"xl/workbook.bin": ""})],
    ids=["xls", "xlsb"],
)
def test_other_kinds_of_workbook(based, content):
    [error] = based.run(table(content)).errors
    assert (error.code, "save it as a plain .xlsx" in error.message) == ("unreadable", True)


@pytest.mark.parametrize("part", ["xl/workbook.xml", "xl/styles.xml"])
@pytest.mark.parametrize("encoding", [b"A0", b"shift_jis"])
def test_a_part_in_an_unknown_encoding(based, part, encoding):
    with zipfile.ZipFile(TABLES / "dictionary.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = parts[part].replace(b"UTF-8", encoding)
    assert errors(based.run(table(zipped(parts)))) == [("syntax", None, None)]


def rewritten(data, part, change):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(parts | {part: change(parts[part].decode())})


SHEET = "xl/worksheets/sheet1.xml"
XML_FORMS = {
    "as written": lambda xml: xml,
    "single quotes": lambda xml: re.sub(r'="(.*?)"', r"='\1'", xml),
    "prefixed": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "indented": lambda xml: xml.replace("><", ">\n  <").replace("<v>\n  <", "<v><").replace("<f>", "<f\n>"),
    "no addresses": lambda xml: re.sub(r' r="\w+"', "", xml),
    "a comment": lambda xml: xml.replace("</sheetData>", '<!-- <c r="A2"><f>1</f></c> --></sheetData>'),
}


@pytest.mark.parametrize("form", XML_FORMS)
def test_formulas_and_codes_however_the_xml_is_written(form, monkeypatch):
    def fill(book):
        sheet = add_sheet(book, "Terms", [["Code", "Link", "Sum"]])
        sheet.write("A2", 7, book.add_format({"num_format": "000"}))
        sheet.write_formula("B2", '=HYPERLINK("https://example.org/?a&b","Open")', None, "Open")
        sheet.write_formula("C2", "=1+1", None, "")

    monkeypatch.setattr(workbook_archive, "_BLOCK", 7)
    grid = table(rewritten(workbook(fill), SHEET, XML_FORMS[form])).rows(MODEL).grid
    assert list(grid.rows())[1][1] == ["007", "Open", "#NOT CALCULATED"]
    assert grid.links == {2: {1: "https://example.org/?a&b"}}


@pytest.mark.parametrize("part", [SHEET, "xl/styles.xml", "xl/workbook.xml", "content.xml"])
def test_an_entity_bomb(based, part):
    data = (CASES / "calc.ods").read_bytes() if part == "content.xml" else workbook(ROWS)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'?><!DOCTYPE a [<!ENTITY e0 "ha">{entities}]>'
    bomb = rewritten(data, part, lambda xml: xml.replace("?>", doctype, 1).replace("</", "&e9;</", 1))
    [error] = based.run(table(bomb)).errors
    assert (error.code, "declares an XML entity" in error.message) == ("syntax", True)


def test_a_part_is_streamed_and_one_element_is_limited(monkeypatch):
    monkeypatch.setattr(workbook_archive, "MAX_ELEMENT_BYTES", 2**17)
    cells = "<c><v>1</v></c>" * 10
    parts = {"rows": f"<a><b>{f'<row>{cells}</row>' * 5000}</b></a>", "row": f"<row>{cells * 5000}</row>"}
    archive = workbook_archive.Archive(io.BytesIO(zipped(parts)))
    sizes = [(len(ancestors[-1]), len(row)) for ancestors, row in archive.elements("rows", "row")]
    assert len(sizes) == 5000 and all(held <= 1 and width == 10 for held, width in sizes)
    with pytest.raises(zipfile.BadZipFile, match="larger than"):
        list(archive.elements("row", "row"))


def test_an_xls_file_whose_sectors_run_in_a_circle(based):
    data = bytearray((CASES / "old.xls").read_bytes())
    table_start = 512 * (1 + int.from_bytes(data[76:80], "little"))
    data[table_start + 4 : table_start + 8] = bytes(4)  # sector 1 leads back to sector 0
    assert errors(based.run(table(bytes(data)))) == [("unreadable", None, None)]


def test_spaces_after_a_quote_within_a_cell_stay():
    assert records(table('a,b\n"say ""x"" , y" ,"z" ')) == [(2, {"a": 'say "x" , y', "b": "z"})]


def test_a_single_column_may_hold_its_headers_name():
    assert [record["Name"] for _, record in records(table("Name\na\nName"))] == ["a", "Name"]


def test_a_table_in_the_middle_of_a_sheet_with_merged_cells(based):
    def fill(book):
        rows = [[*HEAD.split(","), "Note"], ["a", "Table", "", "C"], ["b", "Table", "", "C"]]
        sheet = add_sheet(book, "Terms", rows, top=3, left=2)
        sheet.merge_range("C1:F2", "Our tables")
        sheet.merge_range("E5:E6", "D")
        sheet.write_datetime("G5", timedelta(hours=36), book.add_format({"num_format": "[h]:mm"}))

    ok(based.run(table(workbook(fill))))
    assert names(based) == ["a", "b"]
    assert values(show(based, "a"), "Note") == ["36:00:00"]


@pytest.mark.parametrize(("result", "cause"), [("#N/A", "formula's error"), ("", "without its result")])
def test_a_formula_with_no_value_is_not_an_empty_cell(based, result, cause):
    def fill(book):
        sheet = add_sheet(
            book, "Terms", [[*HEAD.split(","), "Note"], ["a", "Table", "D", "C"], ["b", "Table", "D", "C"]]
        )
        sheet.write_formula("E2", "=1+1", None, 2)
        sheet.write_formula("E3", "=NA()", None, result)

    [error] = based.run(table(workbook(fill))).errors
    assert error.message.startswith('sheet "Terms", row 3, column E "Note": ')
    assert cause in error.message


def test_a_duration_beyond_all_time(based):
    data = workbook(
        lambda book: add_sheet(book, "Terms", ROWS).write("A3", 1e12, book.add_format({"num_format": "[h]:mm"}))
    )
    assert errors(based.run(table(data))) == [("bad-value", 3, None)]


def test_choosing_a_sheet(based):
    def fill(book):
        add_sheet(book, "Read me", [["Hello"]])
        add_sheet(book, "Terms", [HEAD.split(","), ["a", "Table", "D", "C"]])

    data = workbook(fill)
    assert any('"Terms"; see --sheet' in problem.message for problem in based.run(table(data)).problems)
    assert '"Read me" and "Terms"' in based.run(table(data, sheet_index=2)).errors[0].message
    for choice in ({"sheet_name": "terms"}, {"sheet_index": 1}):
        assert ok(based.run(table(data, **choice))).commands == 1


def test_a_workbook_that_unpacks_too_far(based, monkeypatch):
    monkeypatch.setattr(workbook_archive, "MAX_UNPACKED_BYTES", 2**20)
    file = io.BytesIO(workbook(ROWS))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**20)
    assert errors(based.run(table(file.getvalue()))) == [("limit", None, None)]


@pytest.mark.parametrize("far", ["XFD1048576", "CA1000000"])
def test_a_stray_cell_far_out(based, far):
    data = workbook(lambda book: add_sheet(book, "Terms", ROWS).write(far, "x"))
    assert errors(based.run(table(data))) == [("limit", None, None)]


def test_formats_far_out_do_no_harm():
    data = workbook(
        lambda book: add_sheet(book, "Terms", ROWS).write_blank("XFD1048576", None, book.add_format({"bold": 1}))
    )
    assert commands(table(data)) == commands(table(TEXT))


def test_records():
    assert records(table("code\na, b\n\nc\nd\n", separator=";"))[:2] == [
        (2, {"code": "a, b"}),
        (4, {"code": "c"}),
    ]
    assert records(table(",a,b\n0,name,type\n")) == [(2, {"a": "name", "b": "type"})]
    for text in ("a,a\n1,2", "a,b\n1,2\n1,2,3"):
        with pytest.raises(InputError, match="header"):
            records(table(text))


def test_a_missing_type_is_asked_for_by_its_column(based):
    [error] = based.run(table(f"{HEAD}\nnew,,D,C".encode())).errors
    assert error.message.endswith('; to create it, give its "Asset Type"')
