"""One entry of the operating model."""

import uuid
from typing import Any, Final

import msgspec

ASSET_TYPES: Final = "assetTypes"
DOMAIN_TYPES: Final = "domainTypes"
STATUSES: Final = "statuses"
ATTRIBUTE_TYPES: Final = "attributeTypes"
RELATION_TYPES: Final = "relationTypes"
COMPLEX_RELATION_TYPES: Final = "complexRelationTypes"
LEG_TYPES: Final = "legTypes"
ROLES: Final = "roles"
USERS: Final = "users"
USER_GROUPS: Final = "userGroups"

NOUNS: Final = {
    ASSET_TYPES: "asset type",
    DOMAIN_TYPES: "domain type",
    STATUSES: "status",
    ATTRIBUTE_TYPES: "attribute type",
    RELATION_TYPES: "relation type",
    COMPLEX_RELATION_TYPES: "complex relation type",
    LEG_TYPES: "leg",
    ROLES: "role",
    USERS: "user",
    USER_GROUPS: "user group",
}

_NAMESPACE = uuid.UUID("7b0c5f0e-6d3a-4b7e-9a51-2f4c8e1d9b36")


class Entry(msgspec.Struct, omit_defaults=True):
    """Entries refer to each other by `pk`, so that a loaded model can change names and ids."""

    pk: int
    section: str
    id: str
    name: str
    """Of a relation type or a leg, the role."""
    public_id: str | None = None
    former_names: list[str] = []
    parent: int = 0
    """A type's supertype; a leg's complex relation type."""
    description: str | None = None
    settings: dict[str, str | bool] = {}
    """Collibra's options that have no effect here, such as a type's color. Kept so that they read back."""

    kind: str | None = None
    string_type: str | None = None
    is_integer: bool | None = None
    allowed_values: list[str] | None = None

    source: int = 0
    corole: str | None = None
    target: int = 0
    min: int = 0
    max: int | None = None
    attribute_types: list[dict[str, Any]] = []
    """Of a complex relation type. Kept for `model dump`; assignments are not enforced."""


def stable_id(section: str, *names: str) -> str:
    """The id of an entry whose real one is unknown: the same in every catalog."""
    return str(uuid.uuid5(_NAMESPACE, msgspec.json.encode([section, *names]).decode()))


def is_provisional(id: str) -> bool:
    """Whether `stable_id` made it. Collibra's own ids are never of UUID version 5."""
    return id[14] == "5"


def user_id(actor: str) -> str:
    """A key, or whoever ran a job from the command line, appears as a user."""
    return stable_id("actors", actor)


def attribute_kind(entry: Entry) -> str:
    """An attribute type's kind as Collibra spells it, such as MULTI_VALUE_LIST."""
    return (entry.kind or "string").upper().replace("-", "_")
