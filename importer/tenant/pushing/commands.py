"""Steps as the commands of Collibra's Import API. Everything goes by id, and only what has changed is stated."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from importer.kinds import ASSET, KIND_NAMES
from importer.model import entry as sections
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.spool import chunked
from importer.tenant import items
from importer.tenant.items import Fields, scalar

Command = dict[str, Any]

# Collibra advises 50,000 resources a file, and 10,000 assets where jobs may overlap. One script splits near 22 MB.
MOST_COMMANDS, MOST_RESOURCES, MOST_BYTES = 10_000, 50_000, 20_000_000


def files(commands: Iterable[Command]) -> Iterator[bytes]:
    """The commands as JSON files, each within the limits of one job."""
    parts: list[bytes] = []
    resources = size = 0
    for command in commands:
        part = msgspec.json.encode(command)
        lists = (values for field in ("attributes", "relations") for values in command.get(field, {}).values())
        count = 1 + sum(map(len, lists))  # to Collibra, each attribute and relation is a resource too
        fits = len(parts) < MOST_COMMANDS and resources + count <= MOST_RESOURCES and size + len(part) <= MOST_BYTES
        if parts and not fits:
            yield b"[" + b",\n".join(parts) + b"]"
            parts, resources, size = [], 0, 0
        parts.append(part)
        resources, size = resources + count, size + len(part)
    if parts:
        yield b"[" + b",\n".join(parts) + b"]"


def resource(model: Model, item: items.Item, keys: Collection[str], *, is_new: bool) -> Command | None:
    """For an asset or a complex relation; None if nothing that an import sets has changed."""
    id, kind, fields = item
    references = {
        items.CONTAINER: "domain",
        items.TYPE: "type" if kind == ASSET else "complexRelationType",
        items.STATUS: "status",
    }
    body: Command = {}
    for key in sorted(keys):
        values = fields.get(key, [])
        if key in (items.NAME, items.DISPLAY_NAME):
            body[key] = values[0]
        elif key in references:
            body[references[key]] = {"id": values[0]}
        elif key[0] == items.ATTRIBUTE:
            body.setdefault("attributes", {})[key[1:]] = _attribute(model, key[1:], values)
        elif key[0] == items.LEG:
            body.setdefault("relations", {})[f"{key[1:]}:TARGET"] = [{"id": asset} for asset in values]
        elif key[0] == items.TAG and is_new:  # the list replaces all tags, so it is only for an asset that has none
            body.setdefault("tags", []).extend(values)
    return {"resourceType": KIND_NAMES[kind], "identifier": {"id": id}, **body} if body else None


def rename(asset: str, name: str) -> Command:
    return {"resourceType": "Asset", "identifier": {"id": asset}, "name": name}


def _attribute(model: Model, type_id: str, values: list[str]) -> list[Command]:
    kind = next((entry.kind for entry in model.spelled(sections.ATTRIBUTE_TYPES, "id", type_id)), None)
    if kind == MULTI_VALUE and values:
        return [{"values": values}]
    return [{"value": _milliseconds(value) if kind == "date" else value} for value in values]


def _milliseconds(date: str) -> str:
    try:
        return str(round(datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp() * 1000))
    except ValueError:  # as the tenant gave it
        return date


def relations(added: Iterable[Fields]) -> Iterator[Command]:
    """For `relationsAction=ADD_OR_IGNORE`. Collibra pools only neighbours, so an asset's commands stand together."""
    by_source: dict[str, dict[str, list[str]]] = {}
    for fields in added:
        lists = by_source.setdefault(scalar(fields, items.SOURCE), {})
        lists.setdefault(f"{scalar(fields, items.TYPE)}:TARGET", []).append(scalar(fields, items.TARGET))
    for source, lists in by_source.items():
        for key, targets in lists.items():
            for some in chunked(targets, MOST_RESOURCES - 1):
                related = {key: [{"id": target} for target in some]}
                yield {"resourceType": "Asset", "identifier": {"id": source}, "relations": related}


def mapping(fields: Fields) -> Command:
    body = {
        "dgcId": scalar(fields, items.TARGET),
        "extEntityUrl": scalar(fields, items.URL),
        "description": scalar(fields, items.DESCRIPTION),
        "lastSyncDate": int(scalar(fields, items.SYNC_DATE)),
    }
    identifier = {key: scalar(fields, key) for key in (items.SYSTEM, items.ENTITY)}
    return {"resourceType": "Mapping", "identifier": identifier, **{name: one for name, one in body.items() if one}}
