"""Saved answers of Collibra's REST API, such as that of `GET /assetTypes`, as a model file."""

from typing import Any

from importer.model import entry as sections
from importer.model.loading import Document
from importer.report.problem import Fault
from importer.report.wording import quote

ATTRIBUTE_KINDS = {
    "StringAttributeType": "string",
    "NumericAttributeType": "numeric",
    "BooleanAttributeType": "boolean",
    "DateAttributeType": "date",
    "SingleValueListAttributeType": "single-value-list",
    "MultiValueListAttributeType": "multi-value-list",
    "ScriptAttributeType": "script",
    "AttributeType": None,
}
_SECTIONS = {
    "AssetType": sections.ASSET_TYPES,
    "DomainType": sections.DOMAIN_TYPES,
    "VocabularyType": sections.DOMAIN_TYPES,
    "Status": sections.STATUSES,
    "RelationType": sections.RELATION_TYPES,
    "ComplexRelationType": sections.COMPLEX_RELATION_TYPES,
    "Role": sections.ROLES,
    "User": sections.USERS,
    "UserGroup": sections.USER_GROUPS,
    "Community": "communities",
    "Domain": "domains",
} | dict.fromkeys(ATTRIBUTE_KINDS, sections.ATTRIBUTE_TYPES)


def is_listing(document: Any) -> bool:
    return isinstance(document, list) or (
        isinstance(document, dict) and not {"results", "resourceType"}.isdisjoint(document)
    )


def is_listing_of_types(document: Any) -> bool:
    """Whether it is surely one, and not commands: those for a community or a domain have an identifier, and no id."""
    try:
        resources = _resources(document)
    except Fault:
        return False
    kinds = {str(one.get("resourceType")) if "id" in one and "identifier" not in one else "" for one in resources}
    return bool(kinds) and kinds <= _SECTIONS.keys()


def from_listing(listing: Any) -> Document:
    """Takes a page, one resource, or an array of either."""
    found: dict[tuple[str, Any], dict[str, Any]] = {}

    def mention(section: str, reference: Any) -> Any:
        """Add an entry that the listing refers to and may not hold itself. Returns its name or id."""
        if not isinstance(reference, dict):
            return None
        if reference.get("name"):
            item = _present(id=reference.get("id"), name=reference["name"])
            found.setdefault((section, str(reference.get("id"))), item)
        return reference.get("name") or reference.get("id")

    for resource in _resources(listing):
        kind = str(resource.get("resourceType"))
        if kind not in _SECTIONS or "identifier" in resource:
            raise Fault("schema", f"this is neither a model file nor a REST listing of types: it holds {quote(kind)}")
        section = _SECTIONS[kind]
        item = _present(id=resource.get("id"), publicId=resource.get("publicId"))
        if section == sections.RELATION_TYPES:
            source, target = (mention(sections.ASSET_TYPES, resource.get(end)) for end in ("sourceType", "targetType"))
            item |= _present(source=source, role=resource.get("role"), corole=resource.get("coRole"), target=target)
        else:
            item |= _present(name=resource.get("userName") or resource.get("name"))
        if section in (sections.ASSET_TYPES, sections.DOMAIN_TYPES, "communities"):
            item |= _present(parent=mention(section, resource.get("parent")))
        elif section == "domains":
            item |= _present(
                type=mention(sections.DOMAIN_TYPES, resource.get("type")),
                community=mention("communities", resource.get("community")),
            )
        elif section == sections.ATTRIBUTE_TYPES:
            details = {key: resource.get(key) for key in ("stringType", "isInteger", "allowedValues")}
            item |= _present(kind=ATTRIBUTE_KINDS[kind], **details)
        elif section == sections.COMPLEX_RELATION_TYPES:
            item["legs"] = [
                _present(
                    role=leg.get("role"),
                    relationTypeId=leg.get("relationTypeId"),
                    assetType=mention(sections.ASSET_TYPES, leg.get("assetType")),
                    min=leg.get("minimumOccurrences"),
                    max=leg.get("maximumOccurrences") or None,
                )
                for leg in _resources(resource.get("legTypes") or [])
            ]
        found[section, str(resource.get("id") or item)] = item

    document: Document = {}
    for (section, _), item in found.items():
        document.setdefault(section, []).append(item)
    return document


def _resources(listing: Any) -> list[dict[str, Any]]:
    if isinstance(listing, list):
        return [resource for part in listing for resource in _resources(part)]
    if not isinstance(listing, dict):
        raise Fault("schema", "this is neither a model file nor a REST listing of types")
    return _resources(listing["results"]) if "results" in listing else [listing]


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, "")}
