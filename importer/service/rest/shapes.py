"""Stored rows in Collibra's shapes."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from importer.kinds import ASSET, COMMUNITY, KIND_NAMES, noun
from importer.model import entry as sections
from importer.model import facts
from importer.model.entry import Entry, stable_id
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.service.errors import not_found
from importer.service.rest.wire import Shape, present
from importer.service.service import Service
from importer.store import lookups
from importer.store.lookups import Fact
from importer.store.rows import Mapping, Relation, Resource
from importer.store.store import Store
from importer.views.ids import derived_id

NOTHING = -1
"""The `pk` for an id that names nothing, so that a filter by it finds nothing."""

_SYSTEM_USER = "00000000-0000-0000-0000-000000900001"
BUILT_IN = {"createdBy": _SYSTEM_USER, "createdOn": 0, "lastModifiedBy": _SYSTEM_USER, "lastModifiedOn": 0}
# Clients insist on a domain's community, and that of some built-in domains is not known.
_UNKNOWN_COMMUNITY = {"id": str(uuid.UUID(int=0)), "resourceType": "Community", "name": "(unknown)"}
_ENTRY_TYPES = {
    sections.ASSET_TYPES: "AssetType",
    sections.DOMAIN_TYPES: "DomainType",
    sections.STATUSES: "Status",
    sections.RELATION_TYPES: "RelationType",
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


def reference(resource: Resource) -> Shape:
    return {"id": resource.uuid, "resourceType": KIND_NAMES[resource.kind].replace(" ", ""), "name": resource.name}


def _typed(kind: str | None, value: str) -> Any:
    match kind:
        case "numeric":
            return float(value) if "." in value else int(value)
        case "boolean":
            return value == "true"
        case "date":
            return round(datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp() * 1000)
    return value


class View:
    """One snapshot of the catalog. Each method shapes a page of rows, with a few queries for all of them."""

    def __init__(self, service: Service, store: Store) -> None:
        self._service = service
        self.store = store

    @cached_property
    def model(self) -> Model:
        return self._service.model_of(self.store)

    def resource(self, kind: int, id: str) -> Resource:
        for found in self.store.find(Resource, "uuid", [id]):
            if found.kind == kind:
                return found
        raise not_found(noun(kind), id)

    def resource_pk(self, kind: int, id: str) -> int:
        return next((found.pk for found in self.store.find(Resource, "uuid", [id]) if found.kind == kind), NOTHING)

    def entries(self, section: str, ids: Iterable[str]) -> list[Entry]:
        return [entry for id in ids for entry in self.model.spelled(section, "id", id)]

    def resources(self, rows: Sequence[Resource]) -> list[Shape]:
        parents = self.store.get(Resource, {row.parent for row in rows})
        return [
            reference(row) | audit | self._own_fields(row, parents.get(row.parent))
            for row, audit in zip(rows, self._audits([(row.created_in, row.job) for row in rows]), strict=True)
        ]

    def _own_fields(self, row: Resource, parent: Resource | None) -> Shape:
        container = reference(parent) if parent else None
        type, status = (entry_reference(self.model[pk]) if pk else None for pk in (row.type, row.status))
        if row.kind == ASSET:
            unrated = {"articulationScore": 0.0, "avgRating": 0.0, "ratingsCount": 0}
            return present(displayName=row.display_name, domain=container, type=type, status=status, **unrated)
        description = facts.decode(row.facts).get(facts.DESCRIPTION, [None])[0]
        if row.kind == COMMUNITY:
            return present(description=description, parent=container)
        return present(description=description, type=type, community=container or _UNKNOWN_COMMUNITY)

    def attributes(self, rows: Sequence[Fact]) -> list[Shape]:
        shapes = []
        for (asset, key, value), audit in zip(rows, self._fact_audits(rows), strict=True):
            entry = self.model[facts.entry_of(key)]
            is_list = entry.kind == MULTI_VALUE
            shapes.append(
                {
                    "id": derived_id(asset.pk, entry.pk, "" if is_list else value),
                    "resourceType": entry_type(entry).removesuffix("Type"),
                    **audit,
                    "type": entry_reference(entry),
                    "asset": reference(asset),
                    "value": facts.decode(asset.facts)[key] if is_list else _typed(entry.kind, value),
                }
            )
        return shapes

    def responsibilities(self, rows: Sequence[Fact]) -> list[Shape]:
        return [
            {
                "id": derived_id(resource.pk, facts.entry_of(key), owner),
                "resourceType": "Responsibility",
                **audit,
                "role": entry_reference(self.model[facts.entry_of(key)]),
                "baseResource": reference(resource),
                "owner": entry_reference(self.model[int(owner)]),
            }
            for (resource, key, owner), audit in zip(rows, self._fact_audits(rows), strict=True)
        ]

    def relations(self, rows: Sequence[Relation]) -> list[Shape]:
        ends = self.store.get(Resource, {pk for row in rows for pk in (row.source, row.target)})
        return [
            {
                "id": derived_id(row.pk),
                "resourceType": "Relation",
                **audit,
                "source": reference(ends[row.source]),
                "target": reference(ends[row.target]),
                "type": {"id": self.model[row.type].id, "resourceType": "RelationType"},
            }
            for row, audit in zip(rows, self._audits([(row.job, row.job) for row in rows]), strict=True)
        ]

    def mappings(self, rows: Sequence[Mapping]) -> list[Shape]:
        targets = self.store.get(Resource, {row.resource for row in rows if row.resource})
        return [
            present(
                id=row.uuid,
                resourceType="BaseDataType",  # Collibra's fallback: its generated clients raise on "Mapping"
                resourceDiscriminator="Mapping",
                **audit,
                externalSystemId=row.system,
                externalEntityId=row.entity,
                externalEntityUrl=row.url or None,
                description=row.description or None,
                mappedResource=reference(targets[row.resource]) if row.resource else None,
                lastSyncDate=row.last_sync_date,
                syncAction=row.sync_action,
            )
            for row, audit in zip(rows, self._audits([(row.created_in, row.job) for row in rows]), strict=True)
        ]

    def _fact_audits(self, rows: Sequence[Fact]) -> Iterator[Shape]:
        """A value has no dates of its own, and shows its resource's."""
        return self._audits([(row.resource.created_in or row.resource.job, row.resource.job) for row in rows])

    def _audits(self, jobs: list[tuple[int, int]]) -> Iterator[Shape]:
        """For each job that created a row and job that last changed it."""
        found = lookups.authors(self.store, {number for pair in jobs for number in pair})
        authors = {number: (user_id(actor), moment) for number, (actor, moment) in found.items()}
        for created_in, changed in jobs:
            values = (*authors.get(created_in, (_SYSTEM_USER, 0)), *authors.get(changed, (_SYSTEM_USER, 0)))
            yield dict(zip(BUILT_IN, values, strict=True), system=not created_in)


@contextmanager
def viewing(service: Service) -> Iterator[View]:
    with service.catalog.database.read() as store:
        yield View(service, store)
