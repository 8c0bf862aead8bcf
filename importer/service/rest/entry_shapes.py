"""The operating model's entries in Collibra's shapes. A field that the model does not keep has a neutral value."""

from importer.model import entry as sections
from importer.model.entry import Entry, attribute_kind, stable_id, user_id
from importer.model.model import Model
from importer.service.rest.shapes import UNDATED, entry_reference, entry_type, identity
from importer.service.rest.wire import Shape, present

_SYMBOL = ("color", "symbolType", "iconCode", "acronymCode")
_NEUTRAL: dict[str, Shape] = {
    sections.ASSET_TYPES: {
        **dict.fromkeys(("displayNameEnabled", "ratingEnabled", "finalType", "lockStatuses"), False),
        "product": "",
    },
    sections.ROLES: {"global": False, "permissions": [], "permissionList": []},
    sections.USER_GROUPS: {"locallyManaged": True},
    sections.USERS: {
        **dict.fromkeys(("firstName", "lastName", "emailAddress"), ""),
        **dict.fromkeys(("additionalEmailAddresses", "phoneNumbers", "instantMessagingAccounts"), ()),
        **dict.fromkeys(("websites", "addresses"), ()),
        **dict.fromkeys(("activated", "enabled"), True),
        **dict.fromkeys(("ldapUser", "guestUser", "apiUser"), False),
        "gender": "UNKNOWN",
        "language": "en",
        "userSource": "INTERNAL",
        "licenseType": "AUTHOR",
    },
}
_NEUTRAL_BY_KIND: dict[str, Shape] = {
    "STRING": {"stringType": "PLAIN_TEXT"},
    "NUMERIC": {"isInteger": False, "statisticsEnabled": False},
    "BOOLEAN": {"statisticsEnabled": False},
    "SINGLE_VALUE_LIST": {"allowedValues": []},
    "MULTI_VALUE_LIST": {"allowedValues": []},
    "SCRIPT": {"language": ""},
}


def actor_as_user(name: str) -> Entry:
    return Entry(0, sections.USERS, user_id(name), name)


def shape(model: Model, entry: Entry) -> Shape:
    settings = dict(entry.settings)
    symbol = {"symbolType": "NONE"} | {name: settings.pop(name) for name in _SYMBOL if name in settings}
    fields = _NEUTRAL.get(entry.section, {}) | settings | entry_reference(entry) | UNDATED
    fields |= present(publicId=entry.public_id, description=entry.description)
    match entry.section:
        case sections.ASSET_TYPES:
            return fields | present(parent=_reference(model, entry.parent), symbolData=symbol)
        case sections.DOMAIN_TYPES:
            return fields | present(parent=_reference(model, entry.parent))
        case sections.ATTRIBUTE_TYPES:
            fields |= present(stringType=entry.string_type, isInteger=entry.is_integer)
            fields |= present(allowedValues=entry.allowed_values, attributeTypeDiscriminator=entry_type(entry))
            return _NEUTRAL_BY_KIND.get(attribute_kind(entry), {}) | fields
        case sections.RELATION_TYPES:
            ends = present(sourceType=_reference(model, entry.source), targetType=_reference(model, entry.target))
            roles = {"role": fields.pop("name"), "coRole": entry.corole or ""}
            return fields | ends | roles
        case sections.COMPLEX_RELATION_TYPES:
            legs = [_leg_type(model, leg) for leg in model.legs(entry.pk)]
            return fields | {"symbolData": symbol, "legTypes": legs, "attributeTypes": _attribute_types(model, entry)}
        case sections.USERS:
            return fields | {"userName": entry.name}
    return fields


def _reference(model: Model, pk: int) -> Shape | None:
    return entry_reference(model[pk]) if pk else None


def _leg_type(model: Model, leg: Entry) -> Shape:
    return present(
        **identity(leg.id, "ComplexRelationLegType"),
        **UNDATED,
        role=leg.name,
        coRole=leg.corole or "",
        relationTypeId=leg.id,
        assetType=_reference(model, leg.target),
        minimumOccurrences=leg.min,
        maximumOccurrences=leg.max,
    )


def _attribute_types(model: Model, owner: Entry) -> list[Shape]:
    """A complex relation type's attribute types, without those that the model lacks."""

    def find(item: Shape) -> list[Entry]:
        by_id = model.spelled(sections.ATTRIBUTE_TYPES, "id", item.get("id", "").lower())
        return by_id or model.spelled(sections.ATTRIBUTE_TYPES, "name", item.get("name", ""))

    return [
        present(
            **identity(stable_id("attributeTypes", owner.id, type.id), "ComplexRelationAttributeType"),
            **UNDATED,
            attributeType=shape(model, type),
            minimumOccurrences=item.get("min") or 0,
            maximumOccurrences=item.get("max"),
            readOnly=False,
        )
        for item in owner.attribute_types
        for type in find(item)
    ]
