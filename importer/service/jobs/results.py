"""A job's errors in the shape of Collibra's import results. It takes a pass over the input, so the worker does it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from pyroaring import BitMap64

from importer.errors import InputError
from importer.kinds import RESOURCE_TYPES
from importer.model.model import Model
from importer.readers.source import Discarded, Source
from importer.report.problem import Problem
from importer.report.report import Count
from importer.report.wording import printable
from importer.spool import bitmap

_LONGEST_IDENTIFIER = 1000


def explain(
    errors: Sequence[Problem], sources: Sequence[Source], model: Model
) -> tuple[list[dict[str, Any]], list[Count]]:
    """The errors in Collibra's shape, and how many commands of each resource type failed."""
    failing = [problem.blamed or ([problem.command] if problem.command else []) for problem in errors]
    named = {problem.command for problem in errors if problem.command}
    wanted = bitmap(chain(named, *failing))
    subjects, failed = {}, Counter[str | None]()
    for number, resource_type, identifier in (
        _subjects(sources[0], model, wanted) if wanted and len(sources) == 1 else ()
    ):
        failed[resource_type] += 1
        if number in named:
            subjects[number] = resource_type, _as_text(identifier)
    shaped = []
    for problem, numbers in zip(errors, failing, strict=True):
        resource_type, identifier = subjects.get(problem.command or 0, (None, ""))
        command = {"indices": numbers, "identifier": identifier}
        error = {"errorType": "VALIDATION", "errorMessage": printable(str(problem)), "command": command}
        shaped.append(error | {"resourceType": resource_type, "problem": problem.to_dict()})
    return shaped, [Count(resource_type, "failed", number) for resource_type, number in failed.items() if resource_type]


def _subjects(source: Source, model: Model, wanted: BitMap64) -> Iterator[tuple[int, str | None, object]]:
    commands: Iterable[Any] = islice(source.read(model, Discarded()), wanted.max())
    with suppress(InputError):  # the report has it already
        for number, command in enumerate(commands, 1):
            if number in wanted and isinstance(command, dict):
                kind = str(command.get("resourceType")).upper().replace(" ", "_")
                yield number, kind if kind in RESOURCE_TYPES else None, command.get("identifier")


def _as_text(identifier: object) -> str:
    try:
        return printable(json.dumps(identifier, ensure_ascii=False, default=str)[:_LONGEST_IDENTIFIER])
    except (RecursionError, ValueError):  # it is why the command failed
        return ""
