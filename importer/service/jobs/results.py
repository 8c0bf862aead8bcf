"""A job's errors in the shape of Collibra's import results. It takes a pass over the input, so the worker does it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from importer.errors import InputError
from importer.kinds import RESOURCE_TYPES
from importer.model.model import Model
from importer.readers.source import Source
from importer.report.problem import Problem
from importer.report.report import Count
from importer.report.wording import printable

_LONGEST_IDENTIFIER = 1000


def explain(
    errors: Sequence[Problem], sources: Sequence[Source], model: Model
) -> tuple[list[dict[str, Any]], list[Count]]:
    """The errors in Collibra's shape, and how many commands of each resource type failed."""
    failing = [problem.blamed or ([problem.command] if problem.command else []) for problem in errors]
    wanted = {problem.command for problem in errors if problem.command}.union(*failing)
    subjects = dict(_subjects(sources[0], model, wanted)) if wanted and len(sources) == 1 else {}
    shaped = []
    for problem, numbers in zip(errors, failing, strict=True):
        resource_type, identifier = subjects.get(problem.command or 0, (None, ""))
        command = {"indices": numbers, "identifier": identifier}
        error = {"errorType": "VALIDATION", "errorMessage": printable(str(problem)), "command": command}
        shaped.append(error | {"resourceType": resource_type, "problem": problem.to_dict()})
    failed = Counter(resource_type for resource_type, _ in subjects.values() if resource_type)
    return shaped, [Count(resource_type, "failed", number) for resource_type, number in failed.items()]


def _subjects(source: Source, model: Model, wanted: set[int]) -> Iterator[tuple[int, tuple[str | None, str]]]:
    commands: Iterable[Any] = islice(source.read(model, []), max(wanted))
    with suppress(InputError):  # the report has it already
        for number, command in enumerate(commands, 1):
            if number in wanted and isinstance(command, dict):
                kind = str(command.get("resourceType")).upper().replace(" ", "_")
                yield number, (kind if kind in RESOURCE_TYPES else None, _as_text(command.get("identifier")))


def _as_text(identifier: object) -> str:
    try:
        return printable(json.dumps(identifier, ensure_ascii=False, default=str)[:_LONGEST_IDENTIFIER])
    except (RecursionError, ValueError):  # it is why the command failed
        return ""
