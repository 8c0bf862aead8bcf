"""Short ways to write tables and to compare catalogs."""

import csv
import io

import xlsxwriter
from python_calamine import CalamineWorkbook

from importer import Table
from importer.readers.origin import Origin
from tests.support import FIXTURES

TABLES = FIXTURES / "tables"
HEAD = "Name,Asset Type,Domain,Community"


def table(content, name="t.csv", **settings):
    data = content if isinstance(content, bytes) else content.encode()
    return Table(Origin.of_stream(io.BytesIO(data), name), **settings)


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
