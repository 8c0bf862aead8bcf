"""A CSV file or a workbook as an input."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from pyroaring import BitMap64

from importer.errors import InputError
from importer.model.model import Model
from importer.readers.origin import Origin
from importer.readers.source import Discarded
from importer.readers.tables.cells import STAMP_PREFIX
from importer.readers.tables.filling.conversion import Conversion
from importer.readers.tables.filling.locating import Locator
from importer.readers.tables.formats.archive import Archive, check_size
from importer.readers.tables.formats.grid import OLD_SIGNATURE, ZIP_SIGNATURE, Grid
from importer.readers.tables.inference.advice import command_hint, header_problem
from importer.readers.tables.inference.commands import UnknownHeaders
from importer.readers.tables.inference.proposal import Proposal
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.names import KnownNames
from importer.readers.tables.options import TableOptions, flag_of
from importer.readers.tables.records import TableRecords
from importer.readers.tables.template import (
    WHEN,
    WITHOUT_DOLLAR,
    Template,
    TemplateInput,
    load_template,
    number_of,
    placeholders,
    texts,
)
from importer.readers.tables.vocabulary import DOMAIN_TYPE, STAMP, Meaning, Vocabulary
from importer.report.problem import Problem
from importer.report.wording import quote, with_flags
from importer.spool import bitmap

_STAMP_START = re.compile(STAMP_PREFIX.encode())
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")  # .xlsb, to say what to save it as


def is_table(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".csv", ".tsv", ".tab", *_WORKBOOK_SUFFIXES))


class Table:
    """Rows that become commands, by a template or by what the headers say.

    `template` is a path, an `Origin` or the parsed commands, and `template_text` their JSON. `options` are the
    fields of `TableOptions`. Whatever is wrong with any of them is told in the report of the job that reads the table.
    `invocation` is how a command that a problem suggests starts; by default, `importer run FILE`.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | Origin,
        *,
        name: str | None = None,
        template: TemplateInput | None = None,
        template_text: str | None = None,
        invocation: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self.options = TableOptions(**options)
        self._invocation = invocation
        self._template: Template | None = None
        self._known = KnownNames()
        self._grid: Grid | None = None
        self.unopened: list[Problem] = []
        """The problems that keep it from being opened."""
        self.origin = Origin(name or "<table>", Path(), 0)
        try:
            # An origin's temporary file lasts only as long as that very object.
            self._file = file if isinstance(file, Origin) else Origin.of_path(file, name)
            self.origin = replace(self._file, name=name or self._file.name)
            with self._naming_the_file():
                self.options.check()
                self._template = load_template(template, template_text)
                for option in ("constants", "column_map") if self._template else ():
                    if getattr(self.options, option):
                        message = flag_of(option) + " is for a table with no template; put the value in that"
                        raise InputError(Problem("option", with_flags(message)))
        except InputError as error:
            self.unopened = error.problems

    @property
    def how_it_is_read(self) -> str:
        return repr((self.options, self._template))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_grid": None}

    def with_known_names(self, known: KnownNames) -> Self:
        """The same table, for a catalog that has these names."""
        table = copy(self)
        table._known = known
        return table

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            if self.unopened:
                raise InputError(*deepcopy(self.unopened))
            yield
        except InputError as error:
            for problem in error.problems:
                problem.file = problem.file or self.origin.name
            raise

    def rows(self, model: Model, headers: Collection[str] = ()) -> Rows:
        """Its header and its cells. Raises `InputError` where the table cannot be read."""
        with self._naming_the_file():
            is_workbook = self.options.format == "excel" if self.options.format else _is_workbook(self.origin)
            return Rows(self.origin, self.options, Vocabulary(model), self._template, headers, is_workbook=is_workbook)

    def conversion(self, model: Model) -> Conversion:
        with self._naming_the_file():
            rows = self.rows(model)
            try:
                return Conversion(rows, self._template, self._known)
            except UnknownHeaders as error:
                problems = [header_problem(rows, Proposal(rows, self._known), self._invocation), *error.problems]
            except InputError as error:
                problems = error.problems
            raise InputError(*problems, *rows.notices())  # the cause may be the sheet or the row that was taken

    def template(self, model: Model) -> Template:
        """The template that was given, or else the one that the headers stand for."""
        return self.conversion(model).template

    def records(self, model: Model, wanted: Collection[str] = (), *, reads_all: bool = True) -> TableRecords:
        """The rows by header. Raises `InputError` where the table cannot be read."""
        with self._naming_the_file():
            return TableRecords(self.rows(model, wanted), wanted, reads_all=reads_all)

    def is_export(self, model: Model) -> bool:
        """Whether it is one of our exports, with a column of stamps."""
        with suppress(InputError, BadZipFile):  # reading it tells what is wrong
            with self.origin.open() as file:
                if file.read(4) == ZIP_SIGNATURE:
                    check_size(file)
                    archive = Archive(file)  # a search of its bytes spares most workbooks a second loading
                    if not any(archive.may_contain(part, _STAMP_START) for part in archive.parts):
                        return False
            if self._template:
                return False
            rows = self.rows(model)
            names = (name for column, name in enumerate(rows.header.names) if column not in rows.ignored)
            return Meaning(STAMP) in map(rows.vocabulary.meaning, names)
        return False

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        conversion = self.conversion(model)
        for text in filter(WITHOUT_DOLLAR.fullmatch, texts(self._template)):
            message = f'the template\'s {quote(text)} is taken as "${text}"; Collibra needs the $'
            problems.append(Problem("portability", message, "warning", cause="placeholder"))
        self._grid = conversion.rows.grid
        try:
            for command, _, _, _ in conversion.commands(problems):
                yield command
        finally:
            self._grid = None

    def template_extensions(self) -> list[Problem]:
        """A warning for each feature of its template that Collibra lacks."""
        template, messages = self._template or [], []
        if named := [name for name in placeholders(template) if number_of(name) is None]:
            messages.append(f"Collibra takes only a column's number in a placeholder, and not ${{{named[0]}}}")
        if any(WHEN in command for command in template):
            messages.append('a template for Collibra cannot have "$when"')
        return [Problem("portability", message, "warning", file=self.origin.name) for message in messages]

    def fraction_read(self) -> float:
        return self._grid.fraction_read() if self._grid else 0.0

    def locate(self, model: Model, problems: list[Problem]) -> None:
        problems[:] = [problem for problem in problems if not self._is_about_generated_commands(problem)]
        if not any(problem.command for problem in problems):
            return
        with suppress(InputError):
            conversion = self.conversion(model)
            locator = Locator(conversion)
            locator.locate(problems)
            if problem := locator.lacks_domain or locator.lacks_asset_type:
                proposal = Proposal(conversion.rows, self._known)
                if locator.lacks_domain and DOMAIN_TYPE not in proposal.constants:
                    problem = locator.lacks_asset_type
                if problem and proposal.constants:
                    problem.hint = command_hint(conversion.rows, proposal, self._invocation)

    def rows_of(self, model: Model, commands: BitMap64) -> BitMap64:
        with suppress(InputError):
            made = enumerate(self.conversion(model).commands(Discarded()), 1)
            return bitmap(row for number, (_, row, _, _) in islice(made, commands.max()) if number in commands)
        return BitMap64()

    def _is_about_generated_commands(self, problem: Problem) -> bool:
        """Whether a warning is about commands as we made them of the rows, and not about what anyone wrote."""
        if problem.code != "portability" or problem.file != self.origin.name:
            return False
        return self._template is None or problem.cause == "scattered"


def _is_workbook(origin: Origin) -> bool:
    with origin.open() as file:
        return file.read(4) in (ZIP_SIGNATURE, OLD_SIGNATURE) or origin.name.lower().endswith(_WORKBOOK_SUFFIXES)
