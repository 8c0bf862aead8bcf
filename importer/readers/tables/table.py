"""A CSV file or a workbook as an input."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from importer.errors import InputError
from importer.model.model import Model
from importer.readers.origin import Origin
from importer.readers.tables.grid import Grid
from importer.readers.tables.part import Part, Raw
from importer.readers.tables.places import column_of
from importer.readers.tables.reading import Reading, Rows
from importer.readers.tables.settings import Settings
from importer.readers.tables.template import WITHOUT_DOLLAR, Template, TemplateInput, load_template, texts
from importer.readers.tables.vocabulary import Vocabulary
from importer.report.problem import Problem
from importer.report.wording import quote

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")  # the last three, to say what to save them as
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_table(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".csv", ".tsv", ".tab", *_WORKBOOK_SUFFIXES))


class Table:
    """Rows that become commands, by a template or by what the headers say.

    `template` is a path, an `Origin` or the parsed commands, and `template_text` their JSON. `settings` are the
    fields of `Settings`. Whatever is wrong with any of them is told in the report of the job that reads the table.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | Origin,
        *,
        name: str | None = None,
        template: TemplateInput | None = None,
        template_text: str | None = None,
        **settings: Any,
    ) -> None:
        self._settings = Settings(**settings)
        self._template: Template | None = None
        self._grid: Grid | None = None
        self.unopened: list[Problem] = []
        """Why it cannot be read at all."""
        self.origin = Origin(name or "<table>", Path(), 0)
        try:
            # An origin's temporary file lasts only as long as that very object.
            self._file = file if isinstance(file, Origin) else Origin.of_path(file, name)
            self.origin = replace(self._file, name=name or self._file.name)
            with self._naming_the_file():
                self._settings.check()
                self._settings = replace(self._settings, format=self._settings.format or _format_of(self.origin))
                self._template = load_template(template, template_text)
                if self._template and self._settings.constants:
                    raise InputError(Problem("option", "--set is for a table with no template; put the value in that"))
        except InputError as error:
            self.unopened = error.problems

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_grid": None}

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

    def _reading(self, model: Model) -> Reading:
        with self._naming_the_file():
            return Reading(self.origin, self._settings, model, self._template)

    def template(self, model: Model) -> Template:
        """The one that was given, or else what the headers amount to."""
        return self._reading(model).template

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, and its cells by header. Raises `InputError` where the table cannot be read."""
        with self._naming_the_file():
            yield from Rows(self.origin, self._settings, Vocabulary(Model()), None).records()

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        reading = self._reading(model)
        problems += reading.rows.notices()
        for text in filter(WITHOUT_DOLLAR.fullmatch, texts(self._template)):
            message = f'the template\'s {quote(text)} is taken as "${text}"; Collibra needs the $'
            problems.append(Problem("portability", message, "warning", cause="placeholder"))
        self._grid = reading.rows.grid
        try:
            for command, _, _, _ in reading.expansion.commands(reading.rows, problems):
                yield command
        finally:
            self._grid = None

    def fraction_read(self) -> float:
        return self._grid.fraction_read() if self._grid else 0.0

    def locate(self, model: Model, problems: list[Problem]) -> None:
        problems[:] = [problem for problem in problems if not self._disowns(problem)]
        wanted: defaultdict[int, list[Problem]] = defaultdict(list)
        for problem in problems:
            if problem.command and problem.line is None:
                wanted[problem.command].append(problem)
        if not wanted:
            return
        with suppress(InputError):
            reading = self._reading(model)
            for number, made in enumerate(reading.expansion.commands(reading.rows, []), 1):
                for problem in wanted.pop(number, ()):
                    self._place(problem, reading, *made)
                if not wanted:
                    return

    def _place(
        self, problem: Problem, reading: Reading, command: Raw, row: int, cells: list[str], part: Part | None
    ) -> None:
        column = column_of(problem, command, cells, part) if part else None
        if problem.code == "schema" and column is not None and not cells[column]:
            problem.message = f"this is empty, and {problem.message}"
        elif problem.code == "not-found":
            if self._template is None:
                problem.message = problem.message.replace('give "type"', f'give its "{part and part.kind} Type"')
            if column is not None and "/relations/" in (problem.path or "") and reading.lists.split(cells[column])[1:]:
                mark = reading.lists.quotes[0]
                problem.message += f" (the cell is read as a list; write {mark}a, b{mark} for one name)"
            elif self._template is None and (problem.path or "").startswith(("/identifier/domain", "/domain")):
                problem.message += ' (with a "Domain Type", a row creates its domain and community)'
        reading.header.placed(problem, row, column)

    def _disowns(self, problem: Problem) -> bool:
        """Whether a warning is about commands as we made them of the rows, and not about what anyone wrote."""
        if problem.code != "portability" or problem.file != self.origin.name:
            return False
        return self._template is None or problem.cause == "scattered"


def _format_of(origin: Origin) -> str:
    with origin.open() as file:
        is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
    return "excel" if is_workbook or origin.name.lower().endswith(_WORKBOOK_SUFFIXES) else "csv"
