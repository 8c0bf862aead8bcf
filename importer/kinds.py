"""The kinds of thing that a catalog holds. Plain integers: they are stored, and sit on the hot path."""

from typing import Final

COMMUNITY: Final = 0
DOMAIN: Final = 1
ASSET: Final = 2
COMPLEX_RELATION: Final = 3
MAPPING: Final = 4
RELATION: Final = 5

KIND_NAMES: Final = ("Community", "Domain", "Asset", "Complex Relation", "Mapping", "Relation")
RESOURCE_KINDS: Final = (COMMUNITY, DOMAIN, ASSET, COMPLEX_RELATION)

CONTAINER_KIND: Final = {COMMUNITY: COMMUNITY, DOMAIN: COMMUNITY, ASSET: DOMAIN}
CONTAINER_FIELD: Final = {COMMUNITY: "parent", DOMAIN: "community", ASSET: "domain"}
# The field by which a Mapping names a target of each kind.
TARGET_FIELD: Final = ("community", "domain", "asset", "complexRelation")

RESOURCE_TYPES = [name.upper().replace(" ", "_") for name in KIND_NAMES]
"""As Collibra's import results spell the kinds."""


def noun(kind: int) -> str:
    return KIND_NAMES[kind].lower()
