"""Loading model files, and writing a stored or an inferred model as one."""

from collections.abc import Iterable
from typing import Any

from importer.applier.operations import model_changes
from importer.applier.options import Options
from importer.errors import InputError
from importer.jobs.job import Job
from importer.kinds import COMMUNITY, CONTAINER_FIELD
from importer.model.assuming import AssumingModel
from importer.model.builtin import builtins, stored_model
from importer.model.dumping import dump
from importer.model.entry import is_provisional
from importer.model.loading import Document
from importer.readers.model_file import ModelInput, model_document
from importer.readers.objects import Objects
from importer.report.problem import Problem
from importer.store.rows import Resource
from importer.store.store import Store


def load_models(job: Job, files: Iterable[ModelInput]) -> None:
    totals: dict[str, dict[str, int]] = {}
    commands = []
    for file in files:
        with model_document(file) as document:
            for section, counts in model_changes.load(job.store, job.model, document).items():
                totals[section] = {key: count + totals.get(section, {}).get(key, 0) for key, count in counts.items()}
            commands += model_changes.container_commands(job.store, document)
    job.report.model = totals
    if commands:
        job.apply([Objects(commands, "<model>")], [], Options())
        errors, job.report.problems, job.report.commands = job.report.errors, [], 0
        if errors:
            prefix = "in the model's containers: "
            raise InputError(
                *(Problem(one.code, prefix + one.message, hint=one.hint, unlisted=one.unlisted) for one in errors)
            )


def dump_model(store: Store) -> Document:
    """With the built-in containers under their shipped names and their current ids."""
    model, seeds = stored_model(store), builtins().resources
    document = dump(model, model.entries.values())
    stored = store.get(Resource, [seed.pk for seed in seeds])
    for seed in seeds:
        item: dict[str, Any] = {"id": stored[seed.pk].uuid, "name": seed.name}
        if seed.parent:
            item[CONTAINER_FIELD[seed.kind]] = next(other.name for other in seeds if other.pk == seed.parent)
        if seed.type:
            item["type"] = model[seed.type].name
        document.setdefault("communities" if seed.kind == COMMUNITY else "domains", []).append(item)
    return document


def inferred_model(model: AssumingModel) -> Document:
    """What a validation assumed, as a model file, without the ids that we made up."""
    document = dump(model, model.assumed)
    for items in document.values():
        for item in [*items, *(leg for owner in items for leg in owner.get("legs", ()))]:
            given = (item.get("name") or item["role"]).lower()
            for key in ("id", "relationTypeId"):
                if key in item and is_provisional(item[key]) and item[key] != given:
                    del item[key]
    return document
