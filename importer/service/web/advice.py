"""Problems in the pages' words: they have buttons and fields where the command line has commands and flags."""

import re
from collections.abc import Iterable

from importer.readers.tables.options import flag_of
from importer.report.problem import Problem
from importer.snapshot.snapshot import Snapshot

TABLE_OPTIONS = {
    "ignore_columns": "Columns to skip",
    "constants": "Missing columns",
    "column_map": "What columns are",
    "new_attributes": "New attribute types",
    "ignore_rows": "Rows to skip",
    "keep_rows": "Rows that are data",
    "header_row": "Header row",
    "skip_rows": "Rows of title",
    "date_order": "Dates",
    "decimal": "Decimal mark",
    "sheet_name": "Sheet",
    "encoding": "Encoding",
    "separator": "Between cells",
    "list_separator": "Within a cell",
    "quote": "Quote",
    "escape": "Escape",
    "template": "Template",
}
"""The labels of the Import form's fields."""

_LABELS = {flag_of(option): f"“{label}”" for option, label in TABLE_OPTIONS.items()}
_FORCE_WITHOUT_HINT = re.compile(r" \(--force[^()]*\)$")  # as older reports have it
_SENTENCES = {
    "choose-columns": "Under “Change file or options”, “Choose columns” lets you say what each one is.",
    "load-model": "Whoever runs this server can add custom ones to the operating model.",
    "remove-feed": "Whoever runs this server can remove the feed first.",
    "reset-feed": "Whoever runs this server can reset the feed, which allows it.",
    "first-pull": "Whoever runs this server can make the first pull, from the command line.",
    "map-column": "Columns are mapped and unmapped on the page of the feed.",
}


def message(problem: Problem) -> str:
    if problem.code == "plan":  # the pages show no checksums
        return "its changes were not those of its preview, so nothing was changed"
    text = problem.reworded(_LABELS).message
    text = text.removesuffix(f"; {problem.hint.text}") if problem.hint else text
    return _FORCE_WITHOUT_HINT.sub("", text) if problem.code == "guard" else text


def sentence(problem: Problem) -> str:
    """For a hint that no button stands for."""
    if problem.hint is None:
        return ""
    if batches := problem.hint.values.get("batches"):
        return f"If no batch is lost, finalize with {batches} as the number of batches."
    return _SENTENCES.get(problem.hint.remedy, "")


def mergeable(snapshot: Snapshot, problems: Iterable[Problem]) -> set[str]:
    """The ids in merge hints that still name an asset."""
    hints = (problem.hint for problem in problems if problem.hint and problem.hint.remedy == "merge")
    ids = {hint.values[side] for hint in hints for side in ("old", "new") if side in hint.values}
    return set(filter(snapshot.resources.get, ids))
