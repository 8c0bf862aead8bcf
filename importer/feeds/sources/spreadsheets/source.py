"""CSV files and workbooks, read as `run` reads them."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from importer.errors import InputError
from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import Address, Draft, FileSource, Record
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.readers.tables.options import flag_of
from importer.readers.tables.records import TableRecords
from importer.readers.tables.table import Table, is_table
from importer.report.problem import Fault, Problem

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab")
_OPTIONS = {
    "type": "format",
    "sheet": "sheet_name",
    "sheetIndex": "sheet_index",
    "encoding": "encoding",
    "separator": "separator",
    "quote": "quote",
    "escape": "escape",
    "strictQuotes": "strict_quotes",
    "ignoreLeadingWhitespace": "ignore_leading_whitespace",
    "keepSpaces": "keep_spaces",
    "skipRows": "skip_rows",
    "ignoreColumns": "ignore_columns",
    "ignoreRows": "ignore_rows",
    "keepRows": "keep_rows",
    "dateOrder": "date_order",
    "decimal": "decimal",
    "listSeparator": "list_separator",
}


class SpreadsheetSource(FileSource):
    unit = "row"
    is_general = True

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self._options = {option: settings[name] for name, option in _OPTIONS.items() if name in settings}
        if self._options.get("separator") in ("tab", "\\t"):
            self._options["separator"] = "\t"
        for option in ("ignore_rows", "keep_rows"):
            if not isinstance(rows := self._options.get(option, []), list):
                self._options[option] = [rows]
        self._model: Model | None = None
        self._wanted: Collection[str] = ()
        self._reads_all = False

    def expect(self, model: Model, columns: Collection[str], *, reads_all: bool) -> None:
        self._model, self._wanted, self._reads_all = model, columns, reads_all

    def records(self) -> Iterator[Record]:
        try:
            table = Table(self.path, **self._options)
            rows = table.records(self._model or Model(builtins().entries), self._wanted, reads_all=self._reads_all)
            for row in rows:
                data = {header: cell or None for header, cell in row.cells.items()}
                yield Record(data, row.number, respell=partial(_respell, rows, row))
        except InputError as error:
            error.problems[:] = map(_in_feed_terms, error.problems)
            raise
        self.warnings = list(map(_in_feed_terms, rows.notices()))


class CsvSource(SpreadsheetSource):
    schema = Path(__file__).with_name("csv.schema.json")

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        if not address.text or address.is_json:
            return None
        may_be_a_table = address.suffix in ("", ".txt", ".dat", ".psv") and _looks_like_a_table(address.text)
        return Draft({"path": str(address.path)}) if may_be_a_table or address.suffix in _TEXT_SUFFIXES else None


class ExcelSource(SpreadsheetSource):
    schema = Path(__file__).with_name("excel.schema.json")

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        is_workbook = is_table(address.path) and address.suffix not in _TEXT_SUFFIXES
        return Draft({"path": str(address.path)}) if is_workbook and address.path.is_file() else None


def _looks_like_a_table(text: str) -> bool:
    """Prose has commas too, but ends in a full stop, and has not as many on each line."""
    header, *rows = re.sub('"[^"]*"', "_", text).splitlines()[:5]
    separator = max(",;\t|", key=header.count)
    counts = {line.count(separator) for line in (header, *rows) if line}
    return bool(rows) and len(counts) == 1 and counts != {0} and not re.search(r"[{}<>=(]|[.!?;]$|^#|: ", header)


def _respell(rows: TableRecords, row: Any, command: Data) -> None:
    try:
        rows.respell(row, command)
    except Fault as fault:
        fault.message = _in_feed_terms(fault.problem()).message
        raise


def _in_feed_terms(problem: Problem) -> Problem:
    """With the source's keys where its message names flags of the command line."""
    return problem.reworded({flag_of(option): name for name, option in _OPTIONS.items()}, before_value=": ")
