"""Short ways to write tables and to compare catalogs."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import xlsxwriter
from python_calamine import CalamineWorkbook

from importer import Table
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.readers.origin import Origin
from tests.support import FIXTURES, unavailable

TABLES = FIXTURES / "tables"
MODEL = Model(builtins().entries)
HEAD = "Name,Asset Type,Domain,Community"
CASES, LAYOUTS = Path(__file__).parent / "cases", Path(__file__).parent / "layouts"
GLOSSARY = {"Domain": "G", "Community": "C", "Domain Type": "Glossary", "Asset Type": "Business Term"}


def table(content, name="t.csv", **settings):
    data = content if isinstance(content, bytes) else content.encode()
    return Table(Origin.of_stream(io.BytesIO(data), name), **settings)


def records(source):
    """(row, cells by header)"""
    return [(record.number, record.cells) for record in source.records(MODEL)]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(fill):
    """`fill` gets the workbook, or is its one sheet's rows."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_formulas": False, "default_date_format": "dd/mm/yy"}) as book:
        if callable(fill):
            fill(book)
        else:
            add_sheet(book, "Sheet1", fill)
    return file.getvalue()


def add_sheet(book, name, rows, top=0, left=0):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows, top):
        sheet.write_row(number, left, row)
    return sheet


def exported(catalog, format="csv", **options):
    file = io.BytesIO()
    catalog.export_table(file, format=format, **options)
    return file.getvalue()


def rows_of(data):
    if data.startswith(b"PK"):
        return (
            CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0, load_merged_cells=False).to_python()
        )
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def contents(catalog):
    """The export, without what differs between two catalogs that the same input built."""
    commands = list(catalog.export())
    for command in commands:
        for field in ("lastSyncDate", "complexRelation", *["identifier"] * ("complexRelationType" in command)):
            command.pop(field, None)
    return commands


def errors(report):
    """(code, row, column)"""
    return [(problem.code, problem.line, problem.column) for problem in report.errors]


def summary(catalog):
    """By asset, its attributes' values, tags, owners and related assets."""
    found = {}
    for command in (command for command in catalog.export() if command["resourceType"] == "Asset"):
        facts = {
            name: [value for item in items for value in item.get("values") or [item["value"]]]
            for name, items in command.get("attributes", {}).items()
        }
        for role, owners in command.get("responsibilities", {}).items():
            facts[role] = [name for owner in owners for who in owner.values() for name in who.values()]
        for key, targets in command.get("relations", {}).items():
            facts[key.split(":")[1]] = [target["name"] for target in targets]
        found[command["identifier"]["name"]] = facts | ({"tags": command["tags"]} if "tags" in command else {})
    return found


def terms(content, name="t.csv", **settings):
    """A table of business terms for glossary G."""
    return table(content, name, **{"constants": GLOSSARY, **settings})


def notices(report):
    return "\n".join(problem.message for problem in report.problems if problem.severity == "notice")


def resaved(folder, format, *paths):
    """The files as LibreOffice saves them."""
    if not shutil.which("soffice"):
        unavailable("LibreOffice is not installed")
    profile, out = f"-env:UserInstallation={(folder / 'profile').as_uri()}", folder / format
    filters = {"csv": "csv:Text - txt - csv (StarCalc):44,34,76"}
    command = ["soffice", profile, "--headless", "--convert-to", filters.get(format, format), "--outdir", out]
    command += ["--infilter=CSV:44,34,76,1,,1033,false,true"] * all(path.suffix == ".csv" for path in paths)
    subprocess.run([*command, *paths], check=True, capture_output=True)
    return [out / f"{path.stem}.{format}" for path in paths]
