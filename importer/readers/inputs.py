"""From what a caller passes to the sources that read it."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import IO, Any

from importer.errors import InputError, UsageError
from importer.readers.folder import Folder, JobInput, is_folder
from importer.readers.json_file import JsonFile
from importer.readers.objects import Objects
from importer.readers.origin import Origin
from importer.readers.source import Source
from importer.readers.tables.table import Table, is_table
from importer.report.problem import Problem

Input = str | os.PathLike[str] | IO[bytes] | JobInput | Iterable[Mapping[str, Any]] | Iterable[str | os.PathLike[str]]


def open_inputs(inputs: Iterable[Input]) -> tuple[list[JobInput], list[Problem]]:
    """The sources, and a problem for each input that cannot be opened."""
    sources, problems = [], []
    for one in _flattened(inputs):
        try:
            sources.append(_open(one))
        except InputError as error:
            problems += error.problems
    if not sources and not problems:
        raise UsageError("give at least one file or iterable of commands")
    return sources, problems


def digests(sources: Iterable[JobInput], unopened: Iterable[Problem]) -> list[str]:
    """Fingerprints of a job's input, whatever its files are called, to tell a replay from other work."""
    found = [problem.message for problem in unopened]
    for source in sources:
        found += [repr(sorted(map(_digest, source.files)))] if isinstance(source, Folder) else _digest(source)
    return found


def _digest(source: Source) -> tuple[str, str]:
    return source.origin.digest(), source.how_it_is_read if isinstance(source, Table) else ""


def _flattened(inputs: Iterable[Input]) -> Iterator[Any]:
    for one in inputs:
        if isinstance(one, list | tuple) and one and all(isinstance(path, str | os.PathLike) for path in one):
            yield from one
        else:
            yield one


def _open(one: Any) -> JobInput:
    if isinstance(one, str | os.PathLike):
        one = Folder(one) if is_folder(one) else Table(one) if is_table(one) else one
    if isinstance(one, Table | Folder) and one.unopened:
        raise InputError(*deepcopy(one.unopened))
    if isinstance(one, Source | Folder):
        return one
    if isinstance(one, str | os.PathLike):
        return JsonFile(Origin.of_path(one))
    if isinstance(one, io.TextIOBase | Mapping | bytes):
        raise UsageError(f"expected a path, a binary file or an iterable of commands, not a {type(one).__name__}")
    if hasattr(one, "read"):
        origin = Origin.of_stream(one, str(getattr(one, "name", "<stream>")))
        return Table(origin) if is_table(origin.name) else JsonFile(origin)
    return Objects(one)
