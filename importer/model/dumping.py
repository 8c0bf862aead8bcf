"""A model, or part of one, as a model file."""

from collections.abc import Iterable
from typing import Any

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.loading import Document
from importer.model.model import Model


def dump(model: Model, entries: Iterable[Entry]) -> Document:
    document: Document = {section: [] for section in NOUNS}
    for entry in sorted(entries, key=lambda entry: (model.label(entry), entry.id)):
        document[entry.section].append(item(model, entry))
    del document[sections.LEG_TYPES]  # they stand inside their complex relation types
    return {section: items for section, items in document.items() if items}


def item(model: Model, entry: Entry) -> dict[str, Any]:
    def name(pk: int) -> str | None:
        return model[pk].name if pk else None

    fields: dict[str, Any] = {"id": entry.id, "publicId": entry.public_id}
    if entry.section == sections.LEG_TYPES:
        fields = {
            "role": entry.name,
            "relationTypeId": entry.id,
            "assetType": name(entry.target),
            "min": entry.min,
            "max": entry.max,
        }
    elif entry.section == sections.RELATION_TYPES:
        fields |= {
            "source": name(entry.source),
            "role": entry.name,
            "corole": entry.corole,
            "target": name(entry.target),
        }
    else:
        legs = model.legs(entry.pk) if entry.section == sections.COMPLEX_RELATION_TYPES else []
        fields = {"id": entry.id, "name": entry.name} | fields | {
            "formerNames": entry.former_names or None,
            "parent": name(entry.parent),
            "kind": entry.kind,
            "stringType": entry.string_type,
            "isInteger": entry.is_integer,
            "allowedValues": entry.allowed_values,
            "legs": [item(model, leg) for leg in legs] or None,
            "attributeTypes": entry.attribute_types or None,
        }  # fmt: skip
    fields |= {"description": entry.description, "settings": entry.settings or None}
    return {key: value for key, value in fields.items() if value is not None}
