"""What `--assume-existing` assumed to exist."""

from collections.abc import Iterable
from typing import Any

from importer.applier.outcome import Outcome
from importer.commands.reference import Ref, describe
from importer.kinds import CONTAINER_FIELD, CONTAINER_KIND, KIND_NAMES, MAPPING
from importer.model.assuming import AssumingModel
from importer.model.entry import NOUNS
from importer.model.model import UUID
from importer.report.wording import quote


def requirements(model: AssumingModel, outcome: Outcome, stand_ins: Iterable[int]) -> list[dict[str, Any]]:
    entries = [
        {
            "resourceType": NOUNS[entry.section].title(),
            "identifier": {"id": entry.id} if UUID.fullmatch(entry.name) else {"name": label},
            "description": f"{NOUNS[entry.section]} {quote(label)}",
        }
        for entry in model.assumed
        for label in [entry.name if entry.public_id or UUID.fullmatch(entry.name) else model.label(entry)]
    ]
    return entries + [
        {
            "resourceType": "Resource" if kind is None else KIND_NAMES[kind],
            "identifier": _identifier(kind, ref),
            "description": describe(kind, ref) if kind != MAPPING or ref.id else "a mapping of a listed target",
        }
        for kind, ref in map(outcome.assumed.__getitem__, stand_ins)
    ]


def _identifier(kind: int | None, ref: Ref) -> dict[str, Any]:
    entity, system = ref.pair or (None, None)
    fields: dict[str, Any] = {
        "id": ref.id,
        "externalSystemId": system,
        "externalEntityId": entity,
        "name": ref.name,
    }
    if ref.container and kind is not None:
        fields[CONTAINER_FIELD[kind]] = _identifier(CONTAINER_KIND[kind], ref.container)
    return {field: value for field, value in fields.items() if value}
