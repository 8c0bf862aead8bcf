"""The operating model: types, statuses, roles, users and groups."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.model import Model
from importer.service.auth import Needs, TheService
from importer.service.errors import not_found
from importer.service.rest.shapes import BUILT_IN, attribute_kind, entry_reference, user_id
from importer.service.rest.wire import (
    Id,
    Named,
    Paging,
    Segment,
    Several,
    Shape,
    SortOrder,
    Text,
    listed,
    present,
    reply,
)
from importer.service.service import Service
from importer.snapshot.snapshot import Snapshot

# A script that imports has to look up types, and their names show in every asset anyway.
router = APIRouter(tags=["Model"], dependencies=[Depends(Needs("model:read", "catalog:read"))])

_SYMBOL = ("color", "symbolType", "iconCode", "acronymCode")


def shape(model: Model, entry: Entry) -> Shape:
    def reference(pk: int) -> Shape | None:
        return entry_reference(model[pk]) if pk else None

    fields = entry_reference(entry) | BUILT_IN | present(system=False, publicId=entry.public_id)
    settings = dict(entry.settings)
    symbol = {name: settings.pop(name) for name in _SYMBOL if name in settings}
    fields = settings | fields | present(description=entry.description, symbolData=symbol or None)
    match entry.section:
        case sections.ASSET_TYPES | sections.DOMAIN_TYPES:
            return fields | present(parent=reference(entry.parent))
        case sections.ATTRIBUTE_TYPES:
            return fields | present(
                stringType=entry.string_type, isInteger=entry.is_integer, allowedValues=entry.allowed_values
            )
        case sections.RELATION_TYPES:
            ends = present(sourceType=reference(entry.source), targetType=reference(entry.target))
            return fields | ends | present(role=fields.pop("name"), coRole=entry.corole)
        case sections.COMPLEX_RELATION_TYPES:
            legs = [
                present(
                    id=leg.id,
                    resourceType="ComplexRelationLegType",
                    role=leg.name,
                    relationTypeId=leg.id,
                    assetType=reference(leg.target),
                    minimumOccurrences=leg.min,
                    maximumOccurrences=leg.max,
                )
                for leg in model.legs(entry.pk)
            ]
            return fields | {"legTypes": legs}
        case sections.ROLES:
            return fields | {"global": False, "permissions": []}
        case sections.USERS:
            return fields | {"userName": entry.name, "enabled": True}
    return fields


def actor_as_user(name: str) -> Entry:
    return Entry(0, sections.USERS, user_id(name), name)


def _entries(service: Service, snapshot: Snapshot, section: str) -> list[Entry]:
    entries = snapshot.model.section(section)
    if section == sections.USERS:
        entries += map(actor_as_user, {*snapshot.history.actors(), *(key.name for key in service.keys.all())})
    return entries


class EntryQuery(Paging):
    sortOrder: SortOrder = "ASC"

    def admits(self, model: Model, entry: Entry) -> bool:
        raise NotImplementedError

    def sort_key(self, entry: Entry) -> str:
        return entry.name


class NameQuery(EntryQuery, Named):
    sortField: Literal["NAME"] = "NAME"

    def admits(self, model: Model, entry: Entry) -> bool:
        return self.matches(entry.name)


class TypeQuery(NameQuery):
    parentId: Id | None = None
    topLevel: bool = False
    excludeMeta: bool = Field(True, description="No effect: the catalog holds no meta types.")

    def admits(self, model: Model, entry: Entry) -> bool:
        parent = model[entry.parent].id if entry.parent else None
        return self.matches(entry.name) and self.parentId in (None, parent) and not (self.topLevel and parent)


class AssetTypeQuery(TypeQuery):
    """collibra-connector always sends these two."""

    excludeFinal: Literal["false", "False"] | None = None
    excludeUnlicensedProducts: bool = Field(False, description="No effect: no type here needs a licence.")


class AttributeTypeQuery(NameQuery):
    kind: Literal["STRING", "NUMERIC", "BOOLEAN", "DATE", "SINGLE_VALUE_LIST", "MULTI_VALUE_LIST", "SCRIPT"] | None = (
        None
    )

    def admits(self, model: Model, entry: Entry) -> bool:
        return self.matches(entry.name) and self.kind in (None, attribute_kind(entry))


class RelationTypeQuery(EntryQuery):
    role: Text | None = None
    coRole: Text | None = None
    roleCoRoleLogicalOperator: Literal["AND", "OR"] = "AND"
    sourceTypeId: Id | None = None
    sourceTypeName: Text | None = None
    targetTypeId: Id | None = None
    targetTypeName: Text | None = None
    sortField: Literal["ROLE", "CO_ROLE"] = "ROLE"

    def admits(self, model: Model, entry: Entry) -> bool:
        given = [(self.role, entry.name), (self.coRole, entry.corole or "")]
        roles = [wanted.lower() in role.lower() for wanted, role in given if wanted]
        ends = [
            (entry.source, self.sourceTypeId, self.sourceTypeName),
            (entry.target, self.targetTypeId, self.targetTypeName),
        ]
        return (any(roles or [True]) if self.roleCoRoleLogicalOperator == "OR" else all(roles)) and all(
            id in (None, model[pk].id) and (not name or name.lower() == model[pk].name.lower()) for pk, id, name in ends
        )

    def sort_key(self, entry: Entry) -> str:
        return entry.name if self.sortField == "ROLE" else entry.corole or ""


class RoleQuery(NameQuery):
    is_global: bool = Field(False, alias="global")
    type: Literal["ALL", "GLOBAL", "RESOURCE"] = "ALL"

    def admits(self, model: Model, entry: Entry) -> bool:
        return self.matches(entry.name) and not self.is_global and self.type != "GLOBAL"


class UserQuery(EntryQuery):
    """There is no `groupId` here, nor `userId` for groups: the model does not know who is in a group."""

    name: Text | None = None
    userId: Several[Id] = Field([])
    includeDisabled: bool = False
    nameSearchFields: Several[
        Literal["USERNAME", "FIRSTNAME", "LASTNAME", "FIRSTNAME_LASTNAME", "LASTNAME_FIRSTNAME"]
    ] = Field(["USERNAME"])
    sortField: Literal["USERNAME"] = "USERNAME"

    def admits(self, model: Model, entry: Entry) -> bool:
        is_named = not self.name or ("USERNAME" in self.nameSearchFields and self.name.lower() in entry.name.lower())
        return is_named and (not self.userId or entry.id in self.userId)


def _one(service: Service, section: str, key: str, key_of: Callable[[Entry], str]) -> Response:
    with service.catalog.snapshot() as snapshot:
        for entry in _entries(service, snapshot, section):
            if key_of(entry) == key:
                return reply(shape(snapshot.model, entry))
    raise not_found(NOUNS[section], key)


def _add_routes(section: str, parameters: type[EntryQuery], *, by_name: bool = False) -> None:
    @router.get(f"/{section}", name=f"find_{section}")
    def find(service: TheService, query: Annotated[parameters, listed(parameters)]) -> Response:  # type: ignore[valid-type]
        wanted: EntryQuery = query
        with service.catalog.snapshot() as snapshot:
            found = [entry for entry in _entries(service, snapshot, section) if wanted.admits(snapshot.model, entry)]
            found.sort(key=lambda entry: (wanted.sort_key(entry), entry.id), reverse=wanted.sortOrder == "DESC")
            return wanted.slice(found, lambda entry: shape(snapshot.model, entry))

    @router.get(f"/{section}/{{id}}", name=f"get_from_{section}")
    def get(service: TheService, id: Id) -> Response:
        return _one(service, section, id, lambda entry: entry.id)

    def get_by_name(service: TheService, name: Segment) -> Response:
        return _one(service, section, name, lambda entry: entry.name)

    if by_name:
        router.get(f"/{section}/name/{{name:path}}")(get_by_name)


_add_routes(sections.ASSET_TYPES, AssetTypeQuery)
_add_routes(sections.DOMAIN_TYPES, TypeQuery)
_add_routes(sections.ATTRIBUTE_TYPES, AttributeTypeQuery, by_name=True)
_add_routes(sections.RELATION_TYPES, RelationTypeQuery)
_add_routes(sections.STATUSES, NameQuery, by_name=True)
_add_routes(sections.ROLES, RoleQuery)
_add_routes(sections.USERS, UserQuery)
_add_routes(sections.USER_GROUPS, NameQuery)
