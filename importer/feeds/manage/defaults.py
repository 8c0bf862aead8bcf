"""Default mappings, (source type, column name) to attribute type, and moving them between catalogs."""

import json
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from importer.errors import InputError, faults_as_errors
from importer.feeds.expressions.expression import Data
from importer.feeds.plugin.discovery import type_names
from importer.jobs.job import Job
from importer.jobs.model_jobs import load_models
from importer.model.builtin import stored_model
from importer.model.dumping import dump
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.model import Model
from importer.readers.json_document import MAX_DOCUMENT_BYTES
from importer.readers.json_scanner import as_text
from importer.readers.json_values import UNSTORABLE
from importer.readers.origin import Origin
from importer.report.problem import Problem
from importer.report.wording import listing, quote
from importer.store.rows import Default
from importer.store.store import Store

_LONGEST_NAME = 400


class _ExportedDefault(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    source_type: str
    column: str
    target: str
    key: bool = False
    id: Any = None


class _Export(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    attribute_types: list[Any] = []
    defaults: list[_ExportedDefault] = []


def attribute_type(model: Model, name: str) -> Entry:
    with faults_as_errors():
        return model.find(ATTRIBUTE_TYPES, name).entry


def attribute_types(model: Model, search: str = "") -> list[Data]:
    entries = [entry for entry in model.section(ATTRIBUTE_TYPES) if search.casefold() in entry.name.casefold()]
    return sorted(dump(model, entries).get(ATTRIBUTE_TYPES, []), key=lambda item: item["name"].casefold())


def describe(store: Store) -> list[Data]:
    entries = stored_model(store).entries
    return [
        {
            "id": default.pk,
            "sourceType": default.source_type,
            "column": default.column_name,
            "target": entries[default.target].name,
            "key": default.is_key,
        }
        for default in store.scan(Default)
        if default.target in entries  # the job that loaded its attribute type may have been undone
    ]


def require(store: Store, id: int) -> Data:
    for default in describe(store):
        if default["id"] == id:
            return default
    raise InputError(Problem("not-found", f"no default mapping {id}"))


def put(store: Store, id: int | None, source_type: str, column: str, target: str, is_key: bool) -> int:
    """Add a default, or replace the one with this `id`."""
    if source_type not in (names := type_names()):
        raise InputError(Problem("bad-value", f"a source type is {listing(names, 'or', 30)}, not {quote(source_type)}"))
    if not 0 < len(column) <= _LONGEST_NAME or UNSTORABLE.search(column):
        raise InputError(Problem("bad-value", f"a column's name has 1 to {_LONGEST_NAME} characters, none of them NUL"))
    model = stored_model(store)
    attribute = attribute_type(model, target)
    for rival in store.find(Default, "source_type column_name", [(source_type, column)]):
        if rival.pk != id and rival.target in model.entries:
            message = f"column {quote(column)} of {source_type} sources has a default already"
            raise InputError(Problem("conflict", f"{message}: {quote(model[rival.target].name)} (id {rival.pk})"))
        store.delete(Default, [rival.pk])
    id = id or next(store.pks)
    store.replace([Default(id, source_type, column, attribute.pk, is_key)])
    return id


def export(store: Store) -> Data:
    carried = [{name: value for name, value in one.items() if name != "id"} for one in describe(store)]
    return {"attributeTypes": attribute_types(stored_model(store)), "defaults": carried}


def read_export(given: str | os.PathLike[str] | Mapping[str, Any]) -> _Export:
    origin = None if isinstance(given, Mapping) else Origin.of_path(given)
    try:
        if origin is None:
            return msgspec.convert(given, _Export)
        with as_text(origin.open()) as stream:
            return msgspec.convert(json.loads(stream.read(MAX_DOCUMENT_BYTES)), _Export)
    except (ValueError, RecursionError, msgspec.ValidationError) as reason:
        message = f"this is not what `importer feed export` prints: {reason}"
        raise InputError(Problem("schema", message, file=origin.name if origin else None)) from None


def load(job: Job, document: _Export, *, force: bool) -> None:
    """Merges. A default that the catalog has with another target is a conflict, unless `force`."""
    load_models(job, [{"attributeTypes": document.attribute_types}])
    counts = {"added": 0, "updated": 0}
    known = {(one["sourceType"], one["column"]): one for one in describe(job.store)}
    for one in document.defaults:
        old = known.get((one.source_type, one.column))
        if not old or (old["target"], old["key"]) != (attribute_type(job.model, one.target).name, one.key):
            put(job.store, old["id"] if old and force else None, one.source_type, one.column, one.target, one.key)
            counts["updated" if old else "added"] += 1
    job.report.model = (job.report.model or {}) | ({"defaults": counts} if any(counts.values()) else {})
