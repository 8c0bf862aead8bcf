"""Request bodies as edits, with the liberties that published clients take."""

from typing import Any
from uuid import UUID

import msgspec

from importer.editing.complex_relations import AddComplexRelation, ChangeComplexRelation
from importer.editing.edit import Edit
from importer.editing.resources import AddAsset, ChangeCommunity, ChangeDomain
from importer.editing.responsibilities import AddResponsibility
from importer.editing.tags import MergeTags
from importer.service.errors import Refusal
from importer.service.rest.wire import Shape

# Other names for a field. One that stands for None has no effect, since the catalog has no scopes.
_ALIASES: dict[type[Edit], dict[str, str | None]] = {
    AddAsset: {"excludedFromAutoHyperlink": "excludedFromAutoHyperlinking"},
    ChangeCommunity: {"removeScopeOverlapOnMove": None},
    ChangeDomain: {"removeScopeOverlapOnMove": None},
    AddComplexRelation: {"typeId": "complexRelationTypeId"},
    AddResponsibility: {"resourceDiscriminator": "resourceType"},
    MergeTags: {"sourceTagId": "fromId", "targetTagId": "toId"},
}


def one_edit(form: type[Edit], body: Any, given: Shape, id_field: str = "id") -> Edit:
    """`given` are the fields that the URL settles. The body may repeat the URL's id as its `id_field`."""
    fields = _fields(form, body)
    if isinstance(fields, dict):
        for name in ("id", id_field) if "id" in given else ():
            if str(fields.pop(name, given["id"])).lower() != given["id"]:
                raise _wrong(f"this id is not the one in the URL - at `$.{name}`")
        fields |= given
    edit: Edit = _converted(fields, form)
    return edit


def several_edits(form: type[Edit], body: Any, collection: str) -> list[Edit]:
    """collibra-connector wraps the array in an object, under the name of the collection."""
    items = body[collection] if isinstance(body, dict) and body.keys() == {collection} else body
    listed = [_fields(form, item) for item in items] if isinstance(items, list) else items
    edits: list[Edit] = _converted(listed, list[form])  # type: ignore[valid-type]
    return edits


def listed_ids(body: Any) -> list[UUID]:
    ids: list[UUID] = _converted(body, list[UUID])
    return ids


def schema(form: type[Edit], settled: set[str]) -> Shape:
    """For our OpenAPI file, without the fields that the URL has `settled`."""
    [reference], definitions = msgspec.json.schema_components([form], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            return inlined(definitions[node["$ref"]]) if "$ref" in node else {key: inlined(node[key]) for key in node}
        return list(map(inlined, node)) if isinstance(node, list) else node

    whole: Shape = inlined(reference)
    properties = {name: field for name, field in whole["properties"].items() if name not in settled}
    return whole | {"properties": properties, "required": [name for name in whole["required"] if name not in settled]}


def _fields(form: type[Edit], body: Any) -> Any:
    """A null is a field that is left out."""
    if not isinstance(body, dict):
        return body
    aliases = _ALIASES.get(form, {})
    fields = {own: value for name, value in body.items() if value is not None and (own := aliases.get(name, name))}
    if form in (AddComplexRelation, ChangeComplexRelation) and isinstance(fields.get("attributes"), list):
        fields["attributes"] = _by_type(fields["attributes"])
    return fields


def _by_type(attributes: list[Any]) -> Any:
    """collibra-connector lists a complex relation's attributes, where Collibra has them by type."""
    by_type: Shape = {}
    for attribute in attributes:
        if not isinstance(attribute, dict) or not isinstance(attribute.get("typeId"), str):
            raise _wrong("each of these needs a typeId - at `$.attributes`")
        by_type.setdefault(attribute.pop("typeId"), []).append(attribute)
    return by_type


def _converted(body: Any, type: Any) -> Any:
    try:
        return msgspec.convert(body, type, strict=False)
    except msgspec.ValidationError as error:
        raise _wrong(str(error)) from None


def _wrong(reason: str) -> Refusal:
    return Refusal(400, "bad-request", f"the JSON body is not as expected: {reason}")
