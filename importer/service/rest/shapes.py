"""The catalog's values in Collibra's shapes."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from importer.kinds import ASSET, COMMUNITY, KIND_NAMES
from importer.model import entry as sections
from importer.model import facts
from importer.model.entry import Entry, stable_id
from importer.model.model import Model
from importer.service.rest.wire import Shape, present
from importer.snapshot.values import Audit, FactView, MappingView, Reference, RelationView, ResourceView, Tag

_SYSTEM_USER = "00000000-0000-0000-0000-000000900001"
BUILT_IN = {"createdBy": _SYSTEM_USER, "createdOn": 0, "lastModifiedBy": _SYSTEM_USER, "lastModifiedOn": 0}
# Clients insist on a domain's community, and that of some built-in domains is not known.
_UNKNOWN_COMMUNITY = {"id": str(uuid.UUID(int=0)), "resourceType": "Community", "name": "(unknown)"}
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


def user_id(actor: str) -> str:
    """A key, or whoever ran a job from the command line, appears as a user."""
    return stable_id("actors", actor)


def attribute_kind(entry: Entry) -> str:
    """Such as MULTI_VALUE_LIST."""
    return (entry.kind or "string").upper().replace("-", "_")


def entry_type(entry: Entry) -> str:
    return _ENTRY_TYPES.get(entry.section) or f"{attribute_kind(entry).title().replace('_', '')}AttributeType"


def entry_reference(entry: Entry) -> Shape:
    return {"id": entry.id, "resourceType": entry_type(entry), "name": entry.name}


def reference(resource: Reference | ResourceView) -> Shape:
    return {"id": resource.id, "resourceType": KIND_NAMES[resource.kind].replace(" ", ""), "name": resource.name}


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
    return shared | present(description=description, type=type, community=parent or _UNKNOWN_COMMUNITY)


def attribute(view: FactView) -> Shape:
    return {
        "id": view.id,
        "resourceType": entry_type(view.type).removesuffix("Type"),
        **audit(view.audit),
        "type": entry_reference(view.type),
        "asset": reference(view.resource),
        "value": _typed(view.type.kind, view.value) if isinstance(view.value, str) else view.value,
    }


def responsibility(view: FactView) -> Shape:
    assert isinstance(view.value, Entry)
    return {
        "id": view.id,
        "resourceType": "Responsibility",
        **audit(view.audit),
        "role": entry_reference(view.type),
        "baseResource": reference(view.resource),
        "owner": entry_reference(view.value),
    }


def relation(view: RelationView) -> Shape:
    return {
        "id": view.id,
        "resourceType": "Relation",
        **audit(view.audit),
        "source": reference(view.source),
        "target": reference(view.target),
        "type": {"id": view.type.id, "resourceType": "RelationType"},
        **present(startingDate=view.starting_date, endingDate=view.ending_date),
    }


def tag(view: Tag) -> Shape:
    return {"id": view.id, "resourceType": "Tag", "name": view.name}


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
    fields = BUILT_IN | {"system": jobs.created is None}
    if jobs.created:
        fields |= {"createdBy": user_id(jobs.created.actor), "createdOn": jobs.created.when}
    if jobs.modified:
        fields |= {"lastModifiedBy": user_id(jobs.modified.actor), "lastModifiedOn": jobs.modified.when}
    return fields


def entries(model: Model, section: str, ids: Iterable[str]) -> list[Entry]:
    """An id that names nothing is left out, so a filter by it finds nothing."""
    return [entry for id in ids for entry in model.spelled(section, "id", id)]
