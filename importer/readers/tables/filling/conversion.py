"""Converts a table's rows to commands: settles the template and the list syntax, then runs the rows through them."""

from collections.abc import Iterator
from functools import cached_property

from importer.errors import InputError
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import TYPED_QUOTES, TYPED_SEPARATORS, ListSyntax
from importer.readers.tables.filling.builder import CommandBuilder
from importer.readers.tables.filling.continuation import Continuation
from importer.readers.tables.filling.expansion import Expansion, RowCommand, RowLimits
from importer.readers.tables.filling.filler import FillContext
from importer.readers.tables.filling.links import Links
from importer.readers.tables.formats.grid import MOST_COLUMNS, Row, row_list
from importer.readers.tables.inference.columns import TableColumn, columns_of
from importer.readers.tables.inference.commands import infer
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.names import KnownNames
from importer.readers.tables.spellings import ColumnSpellings
from importer.readers.tables.template import Template, number_of, placeholders
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, plural, quote, with_flags

# A row that has one of these and no name has lost its name, and does not go on with the row above.
_ONE_TO_AN_ASSET = ("Definition", "Description")


class Conversion:
    def __init__(self, rows: Rows, template: Template | None, known: KnownNames) -> None:
        self.rows, self.header, self._known = rows, rows.header, known
        self._is_inferred = template is None
        options, vocabulary = rows.options, rows.vocabulary
        self.columns: list[TableColumn] = [] if template else columns_of(self.header, vocabulary, options, rows.ignored)
        self.template = template or infer(self.header, vocabulary, self.columns)
        positions = self._positions()
        self.lists = self._list_syntax()
        may_escape = bool(template and rows.grid.separator) and options.escape is None
        spellings = ColumnSpellings(rows, has_template=bool(template))
        self._context = FillContext(positions, vocabulary, self.lists, spellings, self._is_asset_name, may_escape, [])
        limits = self._limits(max(positions.values()) + 1)
        self.expansion = Expansion(self.template, self.header, self._context, limits, known)

    def commands(self, problems: list[Problem]) -> Iterator[RowCommand]:
        problems += self.rows.notices()
        rows: Iterator[Row] = self.rows.data(self._context.faults)
        links = Links(self.rows.grid, self.expansion.builders)
        if self.rows.grid.links:
            rows = links.followed(rows, self._context.faults)
        if continuation := self._continuation():
            rows = continuation.completed(rows)
        made = self.expansion.commands(rows, problems)
        is_dictionary = any(column.field == v.COLUMN for column in self.columns)
        yield from self._keeping_customized(made) if is_dictionary and self._known.customized else made
        problems += self.rows.row_filter.notices()
        if continuation and continuation.numbers:
            message = f"taken as going on from the row above: {row_list(continuation.numbers)}"
            problems.append(self.header.notice(message))
        if links.unused:
            message = f"only an attribute keeps a link's address, so it is left out in {row_list(links.unused)}"
            problems.append(self.header.notice(message))

    def _keeping_customized(self, commands: Iterator[RowCommand]) -> Iterator[RowCommand]:
        """Leave out the type and display name that a dictionary only implies, where a steward has set others."""
        levels = [column.text for column in self.columns if column.field in v.LEVELS]
        types = [{"name": column.text} for column in self.columns if column.field == v.ASSET_TYPE]
        implied: dict[CommandBuilder | None, dict[str, bool]] = {
            builder: {"displayName": command.get("displayName") in levels, "type": command.get("type") not in types}
            for builder, command in zip(self.expansion.builders, self.template, strict=True)
        }
        for command, row, cells, builder in commands:
            if command["resourceType"] == "Asset" and self._known.is_customized(command["identifier"]):
                command = {key: value for key, value in command.items() if not implied[builder].get(key)}
            yield command, row, cells, builder

    def position_of(self, field: str) -> int | None:
        return next((column.position for column in self.columns if column.field == field), None)

    def _continuation(self) -> Continuation | None:
        names = [
            position for field in (v.COLUMN, v.FULL_NAME, v.NAME) if (position := self.position_of(field)) is not None
        ]
        if not names:
            return None
        singles = {position for column in self.columns if not _holds_several(column) for position in column.positions}
        lists = {position for column in self.columns for position in column.positions} - singles
        containers = [position for field in v.LEVELS[:-1] if (position := self.position_of(field)) is not None]
        return Continuation(names[0], lists, self.rows.ignored, containers)

    def _positions(self) -> dict[str, int]:
        """The column of each placeholder."""
        header, columns, problems = self.header, {}, []
        for name in dict.fromkeys(placeholders(self.template)):
            try:
                columns[name] = self._position(name)
            except Fault as fault:
                message = with_flags("the template's ${{}} {}", name, fault.message)
                problems.append(header.problem(fault.code, message, header.row))
        if problems or not columns:
            raise InputError(*problems or [header.error("no column is left to read")])
        return columns

    def _position(self, placeholder: str) -> int:
        header, grid = self.header, self.rows.grid
        if (number := number_of(placeholder)) is None:
            if len(found := header.columns(placeholder)) == 1:
                return found[0]
            if found:
                raise Fault("template", "matches several headers; give the column's number")
            raise Fault("template", f"matches no header{did_you_mean(placeholder, header.names)}")
        width = max(len(cells) for _, cells, _ in self.rows.sample)
        if number > (width if header.row or width == 1 else MOST_COLUMNS):
            advice = "" if grid.sheet else with_flags("; is {} the --separator?", quote(grid.separator))
            raise Fault("template", with_flags("is beyond the table's {}{}", plural(width, "column"), advice))
        if not number:
            raise Fault("template", "is no column; they count from 1")
        return number - 1

    def _list_syntax(self) -> ListSyntax:
        """Collibra's list syntax, for a template with a workbook or a stated separator; else whatever people type."""
        options, separator = self.rows.options, self.rows.grid.separator
        if self._is_inferred or (separator and not options.separator):
            separators, quotes = TYPED_SEPARATORS, TYPED_QUOTES
        else:
            separators = "," if separator in (None, ";") else ";"
            quotes = "|" if separator and options.quote in (None, "", '"') else '"'
        separators = options.list_separator or separators
        return ListSyntax(separators, quotes.replace(separators, "") or '"', options.escape)

    def _limits(self, columns_read: int) -> RowLimits:
        """Where a row may have cells. A template may leave a workbook's columns unread, but a long CSV row is wrong."""
        rows, names, is_csv = self.rows, self.header.names, self.rows.grid.sheet is None
        width = next((len(cells) for row, cells, _ in rows.sample if row == self.header.row), columns_read)
        plain_widths = (len(cells) for _, cells, _ in rows.sample if not any(c.endswith("\\") for c in cells))
        usual_width = max(plain_widths, default=width) if is_csv and rows.options.escape is None else None
        limits = RowLimits(rows.row_filter.is_kept, ignored=rows.ignored, usual_width=usual_width)
        if not self._is_inferred:
            return limits._replace(width=max(width, columns_read) if names and is_csv else None)
        read = {position for column in self.columns for position in column.positions}
        unnamed = [position for position, name in enumerate(names) if not name and position not in read]
        return limits._replace(width=max(len(names), columns_read), unnamed=unnamed, full_names=self._full_names())

    def _full_names(self) -> list[tuple[int, int]]:
        positions = {
            (v.fold(column.meaning.relation), column.meaning.field): column.positions[0]
            for column in self.columns
            if column.meaning and column.meaning.relation and column.positions
        }
        return [
            (position, positions[relation, v.FULL_NAME])
            for (relation, field), position in positions.items()
            if field == v.NAME and (relation, v.FULL_NAME) in positions
        ]

    def _is_asset_name(self, text: str) -> bool:
        return text in self._known.listlike or text in self.listlike_names

    @cached_property
    def listlike_names(self) -> set[str]:
        """The table's own asset names that look like lists, such as "Revenue, net". Finding them takes a pass."""
        columns = {
            builder.name_columns[0]
            for builder in self.expansion.builders
            if builder.kind == "Asset" and builder.name_columns
        }
        names = (cells[column] for _, cells, _ in self.rows.scan() for column in columns if column < len(cells))
        return set(filter(self.lists.may_apply, names))


def _holds_several(column: TableColumn) -> bool:
    """Whether a continuation row may add values to a column."""
    if not (meaning := column.meaning):
        return True
    if attribute := meaning.attribute:
        return attribute.kind in (None, "string", MULTI_VALUE) and attribute.name not in _ONE_TO_AN_ASSET
    return bool(meaning.role or meaning.relation or meaning.field == v.TAGS)
