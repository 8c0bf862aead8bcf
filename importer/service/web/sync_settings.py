"""A sync's remembered settings, as the pages offer and show them."""

from collections.abc import Callable
from typing import Any

from importer.model.entry import STATUSES
from importer.model.model import Model
from importer.paging import alphabetical
from importer.service.jobs.task import Task
from importer.service.service import Service
from importer.snapshot.snapshot import Snapshot
from importer.sync.policy import Policy

TITLES = {"on_missing": "When a resource is missing", "edits": "When someone has edited a value"}
_LABELS = {
    "on_missing": {
        "remove": "Remove it, unless people have worked on it",
        "purge": "Delete it, with all that it carries",
        "keep": "Keep it as it is",
    },
    "edits": {
        "newest": "Keep the edit until the source changes",
        "keep": "Always keep the edit",
        "repair": "Always follow the source",
    },
}


def label(setting: str, value: str) -> str:
    return _LABELS[setting].get(value) or f"Mark it {value.partition(':')[2]}"


def labels(snapshot: Snapshot, sync: str, *, finalizing: bool = False) -> dict[str, str]:
    """By setting, what a sync has from last time. A new one has the defaults."""
    settings = snapshot.syncs.settings(sync, finalizing=finalizing)
    return {setting: label(setting, getattr(settings, setting)) for setting in TITLES}


def choices(model: Model) -> dict[str, list[tuple[str, str]]]:
    """By setting, its values with their labels."""
    statuses = sorted((status.name for status in model.section(STATUSES)), key=alphabetical)
    values = {
        "on_missing": [*_LABELS["on_missing"], *(f"status:{name}" for name in statuses)],
        "edits": [*_LABELS["edits"]],
    }
    return {setting: [(value, label(setting, value)) for value in values[setting]] for setting in TITLES}


def options(field: Callable[[str], str | None]) -> dict[str, Any]:
    """Those that a form has chosen. The others stay as they were last time."""
    chosen: dict[str, Any] = {setting: value for setting in TITLES if (value := field(setting))}
    Policy(**chosen)
    return chosen


def of_task(service: Service, task: Task) -> dict[str, str]:
    """By title, the settings under which a sync or a finalization would run now."""
    if task.verb not in ("sync", "finalize") or task.options.get("batch"):
        return {}
    with service.catalog.snapshot() as snapshot:
        last_time = labels(snapshot, task.arguments[0], finalizing=task.verb == "finalize")
    given = {setting: label(setting, value) for setting in TITLES if (value := task.options.get(setting))}
    return {TITLES[one]: (last_time | given)[one] for one in (TITLES if task.verb == "sync" else ["on_missing"])}
