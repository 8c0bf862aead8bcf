"""An export's own ways to write stamps, CSV and sheets agree with the general ones."""

import csv
import io
import zipfile
from xml.etree import ElementTree

import pytest

from importer.model.builtin import stored_model
from importer.store.rows import Mapping, Resource
from importer.views.commands import CommandWriter
from importer.views.tables.stamps import DOMAIN_TYPE, Stamp, Stamper
from importer.views.tables.stored import StoredCells
from tests.readers.tables.support import exported, rows_of
from tests.readers.tables.test_round_trips import HOMELESS_IDS, MODEL, random_commands
from tests.support import BASE, FIXTURES, asset, ok


def part(workbook, name):
    return ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(workbook)).read(f"xl/{name}.xml"))


@pytest.fixture(params=range(3))
def odd(lite, request):
    ok(lite.load_model(MODEL))
    ok(lite.run(random_commands(request.param, lite.dump_model())))
    return lite


def test_a_stamp_and_the_stored_cells_are_those_of_the_rows_command(odd):
    described = {"resourceType": "Domain", "identifier": {"id": HOMELESS_IDS[0]}, "description": "built in"}
    ok(odd.run(FIXTURES / "glossary.json", FIXTURES / "warehouse.json", [described]))
    header, *rows = rows_of(exported(odd))
    stamps = [Stamp.parse(row[header.index("Export Stamp")]) for row in rows]
    assert {row[0] for row in rows} == {"Community", "Domain", "Asset", "Complex Relation", "Mapping"}
    with odd.database.read() as store:
        stamper, pks = Stamper(store, stored_model(store)), [stamp.pk for stamp in stamps]
        resources, mappings = store.find(Resource, "pk", pks), store.find(Mapping, "pk", pks)
        stored = StoredCells(stamper).of_resources(resources) | StoredCells(stamper).of_mappings(mappings)
        writer = CommandWriter(stamper.namer)
        commands = list(writer.resources(resources))
        commands += ({"resourceType": "Mapping", "identifier": one, **one} for one in writer.mapping_records(mappings))
    assert all(stamp.had_just(stored[stamp.pk]) for stamp in stamps)

    def filled(cells):
        return {key: (one.steps, one.value, one.meaning) for key, one in cells.items() if one.meaning}

    for row, command in zip([*resources, *mappings], commands, strict=True):
        stored[row.pk].pop(DOMAIN_TYPE, None)  # which the command of the asset's domain states
        assert filled(stored[row.pk]) == filled(stamper.cells(command))


def test_csv_is_as_the_standard_library_writes_it(odd):
    tables = []
    for separator in ",;\t":
        text, again = exported(odd, separator=separator).decode("utf-8-sig"), io.StringIO()
        tables.append(list(csv.reader(io.StringIO(text, newline=""), delimiter=separator)))
        csv.writer(again, delimiter=separator).writerows(tables[-1])
        assert again.getvalue() == text
    assert len({(len(rows), len(row)) for rows in tables for row in rows}) == 1


def test_markup_stays_text_in_a_workbook(lite):
    rich, other = "<r><t>a</t></r>", "<r>&</r>"
    ok(lite.load_model({"attributeTypes": [{"name": rich, "kind": "single-value-list", "allowedValues": [other]}]}))
    ok(lite.run([*BASE, asset(rich, attributes={rich: [other]})]))
    data = exported(lite, "xlsx")
    header, *_, row = rows_of(data)
    assert (row[header.index("Name")], row[header.index(rich)]) == (rich, other)
    assert other in part(data, "worksheets/sheet2").itertext()


def test_the_cells_of_a_workbook_have_their_formats(lite):
    ok(lite.run([*BASE, asset("a", attributes={"Description": ["d"], "Row Count": [7]})]))
    data = exported(lite, "xlsx")
    sheet, styles = part(data, "worksheets/sheet1"), part(data, "styles")
    text = styles.find(".//{*}numFmt[@formatCode='@']").get("numFmtId")

    def looks(cell):
        """Whether it is typed as text, bold and wrapped."""
        format = styles.find("{*}cellXfs")[int(cell.get("s", 0))]
        font = styles.find("{*}fonts")[int(format.get("fontId"))]
        return format.get("numFmtId") == text, font.find("{*}b") is not None, format.find("*[@wrapText]") is not None

    cells = {"".join(cell.itertext()): cell for cell in sheet.iterfind(".//{*}c")}
    assert {shown: looks(cells[shown]) for shown in ("Name", "a", "d", "7")} == {
        "Name": (True, True, False),
        "a": (True, False, False),
        "d": (True, False, True),
        "7": (False, False, False),
    }
    assert 7.0 in rows_of(data)[-1]
    assert sheet.find("{*}dimension").get("ref") == sheet.find("{*}autoFilter").get("ref")
