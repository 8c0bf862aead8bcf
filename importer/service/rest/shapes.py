"""The catalog's values in Collibra's shapes."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from importer.kinds import ASSET, COMMUNITY, KIND_NAMES
from importer.model import entry as sections
from importer.model import facts
from importer.model.entry import Entry, attribute_kind, user_id
from importer.model.model import Model
from importer.service.rest.wire import Shape, present
from importer.snapshot.values import Audit, FactView, MappingView, Reference, RelationView, ResourceView, Tag

_SYSTEM_USER = "00000000-0000-0000-0000-000000900001"
UNDATED = {
    "createdBy": _SYSTEM_USER,
    "createdOn": 0,
    "lastModifiedBy": _SYSTEM_USER,
    "lastModifiedOn": 0,
    "system": False,
}
"""For what has no author or dates of its own."""
# Clients insist on a domain's community, and that of some built-in domains is not known.
_UNKNOWN_COMMUNITY = Reference(str(uuid.UUID(int=0)), COMMUNITY, "(unknown)")
EVERYONE = "00000000-0000-0000-0000-000001000001"
_ALL_USERS = "00000000-0000-0000-0000-000001000002"
_ENTRY_TYPES = {
    sections.ASSET_TYPES: "AssetType",
    sections.DOMAIN_TYPES: "DomainType",
    sections.STATUSES: "Status",
    sections.RELATION_TYPES: "RelationType",
    sections.COMPLEX_RELATION_TYPES: "ComplexRelationType",
    sections.ROLES: "Role",
    sections.USERS: "User",
    sections.USER_GROUPS: "UserGroup",
}


def has_all_users(group: str) -> bool:
    """The model does not know who is in a group. So these two built-in ones hold everybody, and the others nobody."""
    return group in (EVERYONE, _ALL_USERS)


def entry_type(entry: Entry) -> str:
    return _ENTRY_TYPES.get(entry.section) or f"{attribute_kind(entry).title().replace('_', '')}AttributeType"


def identity(id: str, resource_type: str) -> Shape:
    """Newer clients read the discriminator, and older ones the type."""
    return {"id": id, "resourceType": resource_type, "resourceDiscriminator": resource_type}


def entry_reference(entry: Entry) -> Shape:
    return identity(entry.id, entry_type(entry)) | {"name": entry.name}


def reference(resource: Reference | ResourceView) -> Shape:
    return identity(resource.id, KIND_NAMES[resource.kind].replace(" ", "")) | {"name": resource.name}


def _typed(kind: str | None, value: str) -> Any:
    match kind:
        case "numeric":
            return float(value) if "." in value else int(value)
        case "boolean":
            return value == "true"
        case "date":
            return round(datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp() * 1000)
    return value


def resource(view: ResourceView) -> Shape:
    shared = reference(view) | audit(view.audit)
    parent = view.parent and reference(view.parent)
    type, status = view.type and entry_reference(view.type), view.status and entry_reference(view.status)
    if view.kind != COMMUNITY:
        shared["excludedFromAutoHyperlinking"] = view.excluded_from_hyperlinking
    if view.kind == ASSET:
        unrated = {"articulationScore": 0.0, "avgRating": 0.0, "ratingsCount": 0}
        return shared | present(displayName=view.display_name, domain=parent, type=type, status=status, **unrated)
    description = view.facts.get(facts.DESCRIPTION, [None])[0]
    if view.kind == COMMUNITY:
        return shared | present(description=description, parent=parent)
    return shared | present(description=description, type=type, community=parent or reference(_UNKNOWN_COMMUNITY))


def attribute(view: FactView) -> Shape:
    kind = entry_type(view.type).removesuffix("Type")
    return {
        **identity(view.id, kind),
        "attributeDiscriminator": kind,
        **audit(view.audit),
        "type": entry_reference(view.type),
        "asset": reference(view.resource),
        "value": _typed(view.type.kind, view.value) if isinstance(view.value, str) else view.value,
    }


def responsibility(view: FactView) -> Shape:
    assert isinstance(view.value, Entry)
    return {
        **identity(view.id, "Responsibility"),
        **audit(view.audit),
        "role": entry_reference(view.type),
        "baseResource": reference(view.resource),
        "owner": entry_reference(view.value),
    }


def relation(view: RelationView) -> Shape:
    return {
        **identity(view.id, "Relation"),
        **audit(view.audit),
        "source": reference(view.source),
        "target": reference(view.target),
        "type": identity(view.type.id, "RelationType"),
        **present(startingDate=view.starting_date, endingDate=view.ending_date),
    }


def tag(view: Tag) -> Shape:
    return identity(view.id, "Tag") | UNDATED | {"name": view.name, "description": "", "assetsCount": view.assets}


def mapping(view: MappingView) -> Shape:
    return present(
        id=view.id,
        resourceType="BaseDataType",  # Collibra's fallback: its generated clients raise on "Mapping"
        resourceDiscriminator="Mapping",
        **audit(view.audit),
        externalSystemId=view.system,
        externalEntityId=view.entity,
        externalEntityUrl=view.url or None,
        description=view.description or None,
        mappedResource=view.resource and reference(view.resource),
        lastSyncDate=view.last_sync_date,
        syncAction=view.sync_action,
    )


@lru_cache(1000)  # the rows of a page mostly share a few
def audit(jobs: Audit) -> Shape:
    fields = UNDATED | {"system": jobs.created is None}
    if jobs.created:
        fields |= {"createdBy": user_id(jobs.created.actor), "createdOn": jobs.created.when}
    if jobs.modified:
        fields |= {"lastModifiedBy": user_id(jobs.modified.actor), "lastModifiedOn": jobs.modified.when}
    return fields


def entries(model: Model, section: str, ids: Iterable[str]) -> list[Entry]:
    """An id that names nothing is left out, so a filter by it finds nothing."""
    return [entry for id in ids for entry in model.spelled(section, "id", id)]


def of_types(model: Model, section: str, ids: list[str], public_ids: list[str]) -> list[Entry] | None:
    """The types that a list is narrowed to; None if it is not."""
    if not (ids or public_ids):
        return None
    return entries(model, section, ids) + [entry for id in public_ids for entry in model.spelled(section, "public", id)]
