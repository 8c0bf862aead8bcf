"""From a problem's path within a command back to the cell that the value came from."""

from typing import Any

from importer.readers.tables.filling import ANY_KEY, NAMING_KEYS, Slot, Steps
from importer.readers.tables.part import Part, Raw
from importer.report.problem import Problem, steps_of


def column_of(problem: Problem, command: Raw, cells: list[str], part: Part) -> int | None:
    """None for a value that the template itself gives, or a problem with the whole command."""
    steps, value = _follow(command, problem.path or "")
    if not steps:
        return None
    wants_empty = problem.code == "schema" and isinstance(value, dict)
    texts = [value.get(key) for key in NAMING_KEYS] if isinstance(value, dict) else [value]

    def likelihood(slot: Slot) -> tuple[bool, ...]:
        cell = cells[slot.column]
        holds_value = any(isinstance(text, str) and text in cell for text in texts)
        return (
            bool(cell) != wants_empty,
            holds_value,
            slot.steps[-1] in NAMING_KEYS and len(slot.steps) == len(steps) + 1,
        )

    # An identifier may have been made of the row's name, and a related asset may have got the row's own domain.
    own_domain = steps[steps.index("domain") :] if "domain" in steps else steps
    for path in (steps, steps[steps[0] == "identifier" :] or ("name",), own_domain, ("identifier", *own_domain)):
        slots = [slot for slot in part.filler.slots if _overlap(slot.steps, path)]
        if any(cells[slot.column] for slot in slots) or (slots and wants_empty and len(steps) != 1):
            return max(slots, key=likelihood).column
    return None


def _follow(command: Raw, path: str) -> tuple[Steps, Any]:
    """A path's steps without the indexes of lists, and the value at its end."""
    steps: list[str] = []
    value: Any = command
    for step in steps_of(path):
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            steps.append(step)
            value = value.get(step) if isinstance(value, dict) else None
    return tuple(steps), value


def _overlap(slot: Steps, path: Steps) -> bool:
    return all(mine in (other, ANY_KEY) for mine, other in zip(slot, path, strict=False))
