"""The rows of one sheet of a workbook, as the text that its cells stand for."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any
from zipfile import BadZipFile

import python_calamine as calamine

from importer.errors import InputError
from importer.readers.origin import Origin
from importer.readers.tables.cells import FORMULA_ERRORS
from importer.readers.tables.formats import ods, xlsx
from importer.readers.tables.formats.archive import Archive, check_size
from importer.readers.tables.formats.details import SheetDetails, as_code, too_many_cells
from importer.readers.tables.formats.grid import OLD_SIGNATURE, Row, place
from importer.readers.tables.options import TableOptions
from importer.report.problem import Problem
from importer.report.wording import listing, quote, with_flags

_TEXTS = (str, calamine.CellError)


class Worksheet:
    separator: str | None = None
    has_unquoted_prose = False

    def __init__(self, origin: Origin, options: TableOptions) -> None:
        self._trims = not options.keep_spaces
        self._rows_read = 0
        self.remarks: list[str] = []
        with _refusing_damage(), origin.open() as file:
            check_size(file)
            self.sheet: str | None = self._load(file, options)
        self.links = {row + 1: links for row, links in self._details.links.items()}
        self.merged_across = {
            row + 1: range(left, right + 1)
            for (top, left), (bottom, right) in self._details.merges
            if right > left
            for row in range(top, min(bottom, self._cells.total_height) + 1)
        }

    def _load(self, file: IO[bytes], options: TableOptions) -> str:
        """Load the chosen sheet, and return its name. Its details come first, to refuse what calamine cannot hold."""
        zipped, by_sheet = None, {}
        if file.read(len(OLD_SIGNATURE)) == OLD_SIGNATURE:
            from importer.readers.tables.formats import xls

            by_sheet = xls.details_by_sheet(OLD_SIGNATURE + file.read())
        else:
            zipped = Archive(file)
        is_ods, is_xlsx = (ods.CONTENT in zipped.parts, ods.CONTENT not in zipped.parts) if zipped else (False, False)
        if zipped and is_ods:
            by_sheet = ods.details_by_sheet(zipped)
        file.seek(0)
        with calamine.CalamineWorkbook.from_filelike(file) as workbook:
            name = self._choose(workbook, options)
            self._details = (
                xlsx.sheet_details(zipped, name) if zipped and is_xlsx else by_sheet.get(name, SheetDetails())
            )
            self._cells = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods, load_hyperlinks=is_xlsx)
        if not is_ods:
            self._details.merges += self._cells.merged_cell_ranges
        for link in self._cells.hyperlinks if is_xlsx else ():
            (top, left), (bottom, right) = link.range
            for row in range(top, min(bottom, self._cells.total_height) + 1) if link.target else ():
                columns = range(left, min(right, self._cells.total_width) + 1)
                address = f"{link.target}#{link.location}" if link.location else link.target
                self._details.links[row] |= dict.fromkeys(columns, address or "")
        return name

    def _choose(self, workbook: calamine.CalamineWorkbook, options: TableOptions) -> str:
        names, wanted, index = workbook.sheet_names, options.sheet_name, options.sheet_index
        if wanted:
            found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
            found = [wanted] if wanted in names else found
        elif index is not None:
            found = names[index : index + 1]
        else:
            found = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
            ]
            if found[1:]:
                others = listing(map(quote, found[1:]))
                self.remarks.append(with_flags("only this sheet is read, not {}; see --sheet", others))
        if not found:
            what = quote(wanted) if wanted else "to read" if index is None else f"at index {index}, counting from 0"
            raise InputError(Problem("not-found", f"no sheet {what}; the workbook has {listing(map(quote, names))}"))
        return found[0]

    def rows(self) -> Generator[Row, None, None]:
        if self._cells.start is None:
            return
        self._rows_read = 0
        margin: list[Any] = [""] * self._cells.start[1]  # calamine keeps the empty rows above, but not the columns
        merges = defaultdict(list)
        for (top, left), (bottom, _) in self._details.merges:
            merges[top].append((left, bottom))
        carried: dict[int, tuple[int, Any]] = {}
        for index, found in enumerate(self._values()):
            self._rows_read = index + 1
            values = margin + found
            for column, error in self._details.errors.get(index, {}).items():
                values += [""] * (column + 1 - len(values))
                values[column] = error
            for column, code in self._details.code_formats.get(index, {}).items():
                number: Any = values[column] if column < len(values) else ""
                if type(number) in (int, float) and number >= 0 and number % 1 == 0:
                    values[column] = as_code(int(number), code)
            if values.count("") == len(values) and index not in merges:
                continue
            # A cell that is merged downwards shows its value on each of its rows.
            carried |= {left: (bottom, values[left]) for left, bottom in merges.get(index, ()) if left < len(values)}
            for column, (bottom, value) in carried.items():
                if index <= bottom:
                    values[column] = value
            cells = [self._text(value) if type(value) is str else _as_text(value) for value in values]
            if any(cells):
                yield index + 1, cells, [column for column, value in enumerate(values) if type(value) not in _TEXTS]

    def _values(self) -> Iterator[list[Any]]:
        try:
            yield from self._cells.iter_rows(preserve_errors=True)
        except (OverflowError, ValueError):
            row = self._rows_read + 1
            message = "a cell is formatted as a date or a time, and its number is far too large for one"
            raise InputError(Problem("bad-value", f"{place(self.sheet, row)}: {message}", line=row)) from None

    def _text(self, text: str) -> str:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text.strip() if self._trims else text

    def fraction_read(self) -> float:
        return self._rows_read / (self._cells.end[0] + 1 if self._cells.end else 1)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in calamine's Rust is no `Exception`, and its class cannot be imported.
        if not isinstance(error, calamine.CalamineError | BadZipFile) and type(error).__name__ != "PanicException":
            raise
        if not isinstance(error, BadZipFile) and "limit" in str(error):  # calamine has no class for it
            raise too_many_cells() from None
        message = f"this is not a workbook, or a damaged one ({error}); save it again as .xlsx or .csv"
        raise InputError(Problem("syntax", message)) from None


def _as_text(value: bool | int | float | date | time | timedelta | calamine.CellError) -> str:
    match value:
        case calamine.CellError():
            return value.value if value.value in FORMULA_ERRORS else "#VALUE!"
        case bool():
            return str(value).lower()
        case float() if not (value.is_integer() and abs(value) <= 2**53):
            return format(Decimal(f"{value:.15g}"), "f")  # the 15 digits that Excel shows: 0.1 + 0.2 is 0.3
        case int() | float():
            return str(int(value))
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return value.isoformat()
