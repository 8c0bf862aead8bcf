"""A folder as one input: its files' commands are numbered on, and applied as those of one file are."""

import json
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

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

_UNSEEN = (".", "~$")  # how hidden files and Office's lock files start
_README = re.compile(r"readme(\.|$)", re.IGNORECASE)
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
        self.starts: list[int] = []
        """For each file that has been read, what is added to its commands' numbers. That number is the file's own."""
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
        """By name. A link is followed, and what two of them lead to is found once."""
        visited.add(Path(os.path.realpath(folder)))
        try:
            for path in sorted(folder.iterdir()):
                if path.name.startswith(_UNSEEN) or (real := Path(os.path.realpath(path))) in visited:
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
            if is_table(path) or not _README.match(path.name):
                self._skip(path)
        elif not path.is_file():
            raise InputError(Problem("unreadable", "this is no regular file, nor a link to one", file=_name(path)))
        elif is_table(path):
            self.files.append(table := Table(path, **self._options))
            self.unopened += [problem for problem in table.unopened if problem not in self.unopened]
        elif self._holds_commands(path, origin := Origin.of_path(path)):
            self.files.append(JsonFile(origin))
        else:
            self._skip(path)

    def _skip(self, path: Path) -> None:
        self._skipped.append(_name(path.relative_to(self._root)))

    def _holds_commands(self, path: Path, origin: Origin) -> bool:
        """False only for what is surely a model file or a template: a sync withdraws what a skipped file states."""
        document = _unless_plainly_commands(origin)
        if is_listing_of_types(document):
            return False
        if isinstance(document, dict):
            return not (document and document.keys() <= _MODEL_SECTIONS)
        commands = [one for one in document if isinstance(one, dict)] if isinstance(document, list) else []
        if not placeholders([command.get("identifier") for command in commands]):
            return True
        given = self._options.get("template")
        is_given = isinstance(given, str | os.PathLike) and os.path.realpath(given) == os.path.realpath(path)
        has_fixed_asset = any(
            one.get("resourceType") == "Asset" and not placeholders(one.get("identifier")) for one in commands
        )
        if is_given or ("template" in str(path.relative_to(self._root)).lower() and not has_fixed_asset):
            return False
        message = (
            "an identifier has a placeholder, so this could be a template or commands; move it out of the folder,"
            ' or give a template a name with "template" in it'
        )
        raise InputError(Problem("ambiguous", message, file=origin.name))

    def with_files(self, files: list[Source]) -> Self:
        """The same folder, for one job to read."""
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


def _is_input(path: Path) -> bool:
    return (is_table(path) or path.suffix.lower() == ".json") and not _README.match(path.name)


def _name(path: Path) -> str:
    return str(path).encode(errors="replace").decode()


def _unless_plainly_commands(origin: Origin) -> Any:
    """A file's JSON, if it may be a model file or a template. What is wrong with it is for its reader to say."""
    with as_text(origin.open(), "replace") as stream:
        text = stream.read(MAX_TEMPLATE_BYTES + 1)
    if len(text) > MAX_TEMPLATE_BYTES or ('"identifier"' in text and not _PLACEHOLDER_START.search(text)):
        return None
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return None if is_too_deep(document) else document
