"""A folder as one input. Its files' commands get one run of numbers, and are applied as a single file."""

import json
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from pyroaring import BitMap64

from importer.errors import InputError
from importer.model.entry import NOUNS
from importer.model.listings import is_listing_of_types
from importer.model.model import Model
from importer.readers.json_file import JsonFile
from importer.readers.json_scanner import as_text
from importer.readers.json_values import is_too_deep
from importer.readers.origin import Origin, unreadable
from importer.readers.source import Source
from importer.readers.tables.cells import TYPED_SEPARATORS
from importer.readers.tables.table import Table, is_table
from importer.readers.tables.template import MAX_TEMPLATE_BYTES, placeholders
from importer.report.problem import Problem
from importer.report.wording import listing, quote
from importer.spool import bitmap

_HIDDEN = re.compile(r"\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$", re.IGNORECASE)  # ~$ starts Office's lock files
_PROSE = re.compile(r"(.*\.(md|rst)|(readme|licen[cs]e)(\.txt)?)$", re.IGNORECASE)
_README = re.compile(r"readme(\.|$)", re.IGNORECASE)
_HOW_TO_SKIP = "move it out of the folder, or start its name with a dot"
_MODEL_SECTIONS = {*NOUNS, "communities", "domains"}
_LISTLIKE = re.compile(f"[{re.escape(TYPED_SEPARATORS)}]")
_PLACEHOLDER_START = re.compile(r'\$\{|"\{\d')


class Folder:
    """The command files and tables in a folder, and in those below it. `options` are a `Table`'s, for each table.

    Whatever is wrong with it is told in the report of the job that reads it.
    """

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        self._root, self._options = Path(path), options
        self.files: list[Source] = []
        self.unopened: list[Problem] = []
        """The problems that keep it from being read whole."""
        self._skipped: list[str] = []
        self._unknown: list[Path] = []
        """The skipped files that may hold data."""
        self.starts: list[int] = []
        """The offset of each read file's command numbers. A problem with a whole file has the offset as its number."""
        for file in self._walk(self._root, set()):
            try:
                self._add(file)
            except InputError as error:
                self.unopened += error.problems
        # Tables come last, since a cell is read by the names that the catalog has by then.
        self.files.sort(key=lambda file: isinstance(file, Table))
        self.origin = Origin(_name(self._root), self._root, sum(file.origin.size for file in self.files))
        if not self.files and not self.unopened:
            message = "; ".join(["this folder has no command file or table", *(one.message for one in self.notices())])
            self.unopened.append(Problem("unreadable", message, file=self.origin.name))

    def _walk(self, folder: Path, visited: set[Path]) -> Iterator[Path]:
        """Yields the files in order of name. Links are followed, and no input is yielded twice."""
        visited.add(Path(os.path.realpath(folder)))
        try:
            for path in sorted(folder.iterdir()):
                if _HIDDEN.match(path.name) or (_PROSE.match(path.name) and path.is_file()):
                    continue
                if (real := Path(os.path.realpath(path))) in visited:
                    continue
                if path.is_dir():
                    yield from self._walk(path, visited)
                else:
                    if _is_input(path):
                        visited.add(real)
                    yield path
        except OSError as error:
            self.unopened += unreadable(_name(folder), error).problems

    def _add(self, path: Path) -> None:
        if not _is_input(path):
            self._skip(path, may_hold_data=True)
        elif not path.is_file():
            raise InputError(Problem("unreadable", "this is no regular file, nor a link to one", file=_name(path)))
        elif is_table(path):
            self.files.append(table := Table(path, **self._options))
            self.unopened += [problem for problem in table.unopened if problem not in self.unopened]
        else:
            self._add_json(path, Origin.of_path(path))

    def _add_json(self, path: Path, origin: Origin) -> None:
        document = _parse_unless_commands(origin)
        commands = [one for one in document if isinstance(one, dict)] if isinstance(document, list) else []
        if _is_model(document):
            self._skip(path, may_hold_data=False)
        elif isinstance(document, dict) and "resourceType" not in document:
            message = f"this is neither an array of commands nor a model file; {_HOW_TO_SKIP}"
            raise InputError(Problem("syntax", message, file=origin.name))
        elif not placeholders([command.get("identifier") for command in commands]):
            self.files.append(JsonFile(origin))
        elif self._is_given_template(path):
            self._skip(path, may_hold_data=False)
        elif "template" in str(path.relative_to(self._root)).lower() and not any(map(_is_fixed_asset, commands)):
            self._skip(path, may_hold_data=True)
        else:
            message = (
                "an identifier has a placeholder, so this could be a template or commands; move it out of the folder,"
                ' or give a template a name with "template" in it'
            )
            raise InputError(Problem("ambiguous", message, file=origin.name))

    def _is_given_template(self, path: Path) -> bool:
        given = self._options.get("template")
        return isinstance(given, str | os.PathLike) and os.path.realpath(given) == os.path.realpath(path)

    def _skip(self, path: Path, *, may_hold_data: bool) -> None:
        self._skipped.append(_name(path.relative_to(self._root)))
        if may_hold_data:
            self._unknown.append(path)

    def require_all_data_read(self) -> None:
        """For a sync, which withdraws whatever it does not read."""
        message = (
            "this is not read, so a sync would withdraw whatever it states; save it as .json, .csv or .xlsx,"
            f" {_HOW_TO_SKIP}"
        )
        if self._unknown:
            raise InputError(*(Problem("unreadable", message, file=_name(path)) for path in self._unknown))

    def with_files(self, files: list[Source]) -> Self:
        """A copy that reads these files in place of its own."""
        folder = copy(self)
        folder.files, folder.starts = files, []
        return folder

    def listlike_names(self, model: Model) -> set[str]:
        """Its assets' names that look like lists, such as "Sales, Net". A cell may mean one that is not stored yet."""
        names: set[str] = set()
        for file in self.files if len(self.files) > 1 else ():
            with suppress(InputError):  # reading it tells what is wrong
                if isinstance(file, Table):
                    names |= file.conversion(model).listlike_names
                else:
                    names.update(filter(_LISTLIKE.search, _asset_names(file.read(model, []))))
        return names

    def notices(self) -> list[Problem]:
        message = f"skipped as neither commands nor a table: {listing(map(quote, self._skipped), most=20)}"
        return [Problem("skipped", message, "notice", _name(self._root))] if self._skipped else []

    def file_of(self, number: int) -> int:
        """The index of the file that has a command."""
        return bisect_right(self.starts, number) - 1

    def by_file(self, numbers: Iterable[int]) -> Iterator[tuple[Source, BitMap64]]:
        """Ascending numbers of commands, as their own files count them."""
        for index, of_file in groupby(numbers, self.file_of):
            yield self.files[index], bitmap(number - self.starts[index] for number in of_file)

    def locate(self, model: Model, problems: list[Problem]) -> None:
        """Give each problem its file, and its command, line and column there. They end up in that order."""
        self._place(model, [problem.other for problem in problems if problem.other])
        for problem in problems:
            if problem.other:
                problem.message += f" {problem.other.place}"
        problems[:] = self._place(model, problems)

    def _place(self, model: Model, problems: list[Problem]) -> list[Problem]:
        by_file: defaultdict[int, list[Problem]] = defaultdict(list)
        for problem in problems:
            by_file[self.file_of(problem.command or 0)].append(problem)
        placed = by_file.pop(-1, [])
        for index, of_file in sorted(by_file.items()):
            file, start = self.files[index], self.starts[index]
            for problem in of_file:
                problem.file, problem.command = file.origin.name, (problem.command or 0) - start or None
                problem.blamed = [number - start for number in problem.blamed if self.file_of(number) == index]
            file.locate(model, of_file)
            placed += sorted(of_file, key=Problem.order_in_file)
        return placed


JobInput = Source | Folder


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Neither `-` nor an empty text, such as that of an unset variable, is one."""
    return path != "-" and os.path.isdir(path)  # noqa: PTH112 - to pathlib, "" is the current folder


def files_of(inputs: Iterable[JobInput]) -> list[Source]:
    return [file for one in inputs for file in (one.files if isinstance(one, Folder) else [one])]


def _asset_names(commands: Iterable[Any]) -> Iterator[str]:
    for command in commands:
        if isinstance(command, dict) and command.get("resourceType") == "Asset":
            for part in (command, command.get("identifier")):
                if isinstance(part, dict) and isinstance(name := part.get("name"), str):
                    yield name


def _is_model(document: Any) -> bool:
    has_only_sections = isinstance(document, dict) and bool(document) and document.keys() <= _MODEL_SECTIONS
    return has_only_sections or is_listing_of_types(document)


def _is_fixed_asset(command: dict[str, Any]) -> bool:
    return command.get("resourceType") == "Asset" and not placeholders(command.get("identifier"))


def _is_input(path: Path) -> bool:
    return (is_table(path) or path.suffix.lower() == ".json") and not _README.match(path.name)


def _name(path: Path) -> str:
    return str(path).encode(errors="replace").decode()


def _parse_unless_commands(origin: Origin) -> Any:
    """A file's JSON, or None if it is plainly a command file, or broken. The command reader reports a broken one."""
    with as_text(origin.open(), "replace") as stream:
        text = stream.read(MAX_TEMPLATE_BYTES + 1)
    if len(text) > MAX_TEMPLATE_BYTES or ('"identifier"' in text and not _PLACEHOLDER_START.search(text)):
        return None
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return None if is_too_deep(document) else document
