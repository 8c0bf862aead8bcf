"""A table's rows by header, for a feed. Their cells are read by the same rules as those that become commands."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from importer.errors import InputError
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.values import MULTI_VALUE
from importer.readers.tables.cells import TYPED_QUOTES, ListSyntax, marked_values
from importer.readers.tables.filling.links import is_for_addresses, lost_address, with_address
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.names import tidy
from importer.readers.tables.spellings import ColumnSpellings
from importer.report.problem import Fault, Problem
from importer.report.wording import quote, with_flags


class TableRecord(NamedTuple):
    number: int
    cells: dict[str, str | list[str]]
    """By header. A marker may give several values."""
    exact: Collection[int]
    """The columns that a marker or the cell's type has settled."""


class TableRecords:
    def __init__(self, rows: Rows, wanted: Collection[str], *, reads_all: bool) -> None:
        """A header that reads the same as one of the `wanted` names goes by that name.

        Unless `reads_all`, it is only in those columns that a formula's error matters.
        """
        self._rows, header = rows, rows.header
        self._columns: dict[str, int] = {}
        for column, name in enumerate(header.names):
            if name and column not in rows.ignored and self._columns.setdefault(name, column) != column:
                raise InputError(header.error("an earlier column has this header too", column=column))
        for name in sorted(set(wanted) - self._columns.keys()):
            if len(found := [column for column in header.columns(name) if column not in rows.ignored]) == 1:
                if header.names[found[0]] not in wanted:
                    self._columns.pop(header.names[found[0]], None)
                self._columns[name] = found[0]
        self._read = {column for name, column in self._columns.items() if reads_all or name in wanted}
        self._reader = cache(ColumnSpellings(rows, has_template=False).reader)
        self._attribute = cache(partial(rows.vocabulary.model.get, ATTRIBUTE_TYPES))
        separator = rows.options.list_separator
        self._lists = ListSyntax(separator, TYPED_QUOTES.replace(separator, "")) if separator else None

    def __iter__(self) -> Iterator[TableRecord]:
        """Raises `InputError` at a row that cannot be read."""
        rows, header = self._rows, self._rows.header
        width = next(len(cells) for number, cells, _ in rows.sample if number == header.row)
        faults: list[tuple[int, Fault]] = []
        for number, cells, typed in rows.data(faults):
            for column in range(len(header.names), len(cells)):
                if cells[column].strip() and column not in rows.ignored:
                    message = (
                        "{} stands under no header; quote a cell that holds the separator, or give --ignore-column"
                    )
                    faults.append((column, Fault("syntax", with_flags(message, quote(cells[column])))))
            cells += [""] * (width - len(cells))
            for column, address in rows.grid.links.get(number, {}).items():
                if is_for_addresses(header.name(column)):
                    cells[column] = with_address(cells[column], address, header.name(column))
            marked = self._marked(cells, faults)
            for column, fault in faults:
                raise InputError(header.placed(fault.problem(), number, column))
            values = {name: marked.get(column, cells[column]) for name, column in self._columns.items()}
            yield TableRecord(number, values, (*typed, *marked))

    def _marked(self, cells: list[str], faults: list[tuple[int, Fault]]) -> dict[int, str | list[str]]:
        marked: dict[int, str | list[str]] = {}
        everything = "".join(cells)
        for column in self._columns.values() if "[" in everything or "#" in everything else ():
            try:
                if cells[column].startswith(("[", "#")) and (values := marked_values(cells[column])) is not None:
                    marked[column] = values[0] if len(values) == 1 else values or ""
            except Fault as fault:
                faults += [(column, fault)] if column in self._read else []
        return marked

    def respell(self, record: TableRecord, command: dict[str, Any]) -> None:
        """Read each cell that a command has taken over as what it is there. Nested values are replaced, not changed."""
        if isinstance(name := command.get("name"), str) and tidy(name) != name and not self._is_exact(record, name):
            command["name"] = tidy(name)
        if self._lists and isinstance(tags := command.get("tags"), list):
            command["tags"] = [tag for text in tags for tag in self._split(record, text)]
        if isinstance(attributes := command.get("attributes"), dict):
            command["attributes"] = {
                key: self._values(record, items, attribute) if (attribute := self._attribute(key)) else items
                for key, items in attributes.items()
            }

    def _values(self, record: TableRecord, items: Any, attribute: Entry) -> Any:
        if not isinstance(items, list) or (attribute.kind in (None, "string") and not self._rows.grid.links):
            return items
        read = []
        for item in items:
            if not (isinstance(item, dict) and isinstance(text := item.get("value"), str)):
                read.append(item)
            elif attribute.kind == MULTI_VALUE:
                read += [{"value": one} for one in self._split(record, text)]
            else:
                read.append({"value": self._value(record, text, attribute)})
        return read

    def _value(self, record: TableRecord, text: str, attribute: Entry) -> str:
        """An attribute's value as its cell means it. A text that no cell holds was computed by the feed, and stays."""
        columns = self._columns_with(record, text)
        if columns and (read := self._reader(attribute.kind, columns[0])):
            return read(text, self._is_exact(record, text))
        links = self._rows.grid.links.get(record.number, {})
        if len(columns) == 1 and columns[0] in links and attribute.kind in (None, "string"):
            if fault := lost_address(text, links[columns[0]], attribute.name):
                raise fault
            return with_address(text, links[columns[0]], attribute.name)
        return text

    def _split(self, record: TableRecord, text: Any) -> list[Any]:
        is_list = self._lists and isinstance(text, str) and not self._is_exact(record, text)
        return self._lists.split(text) if self._lists and is_list else [text]

    def _columns_with(self, record: TableRecord, text: str) -> list[int]:
        return [column for name, column in self._columns.items() if record.cells[name] == text]

    def _is_exact(self, record: TableRecord, text: str) -> bool:
        return bool(record.exact) and any(column in record.exact for column in self._columns_with(record, text))

    def notices(self) -> list[Problem]:
        """The notices for the report, which are complete once the rows have been read."""
        return [*self._rows.notices(of_the_usual=False), *self._rows.row_filter.notices()]
