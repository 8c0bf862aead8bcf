"""The operating model: types, statuses, roles, users and groups."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry, attribute_kind
from importer.model.model import Model
from importer.service.auth import Needs, TheService
from importer.service.errors import not_found
from importer.service.rest.entry_shapes import actor_as_user, shape
from importer.service.rest.shapes import EVERYONE, has_all_users
from importer.service.rest.wire import (
    Id,
    Named,
    Paging,
    Segment,
    Several,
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


def _entries(service: Service, snapshot: Snapshot, section: str) -> list[Entry]:
    entries = snapshot.model.section(section)
    if section == sections.USERS:
        actors = map(actor_as_user, {*snapshot.history.actors(), *(key.name for key in service.keys.all())})
        return list({user.id: user for user in (*entries, *actors)}.values())  # an actor that is an owner is in both
    return entries


def _holds(text: str | None, part: str | None) -> bool:
    return (part or "").lower() in (text or "").lower()


class EntryQuery(Paging):
    sortOrder: SortOrder = "ASC"

    def candidates(self, service: Service, snapshot: Snapshot, section: str) -> list[Entry]:
        return _entries(service, snapshot, section)

    def admits(self, model: Model, entry: Entry) -> bool:
        raise NotImplementedError

    def sort_key(self, entry: Entry) -> Any:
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
    displayNameEnabled: bool | None = None
    traitIds: Several[Id] = Field([], description="No type here has a trait.")
    excludeFinal: bool = Field(False, description="No effect: no type here is final.")
    excludeUnlicensedProducts: bool = Field(False, description="No effect: no type here needs a licence.")

    def admits(self, model: Model, entry: Entry) -> bool:
        has_display_names = entry.settings.get("displayNameEnabled", False)
        return (
            super().admits(model, entry) and not self.traitIds and self.displayNameEnabled in (None, has_display_names)
        )


class AttributeTypeQuery(EntryQuery, Named):
    kind: Literal["STRING", "NUMERIC", "BOOLEAN", "DATE", "SINGLE_VALUE_LIST", "MULTI_VALUE_LIST", "SCRIPT"] | None = (
        None
    )
    language: Text | None = None
    statisticsEnabled: bool | None = None
    isInteger: bool | None = None
    sortField: Literal["NAME", "KIND", "STATISTICS_ENABLED", "IS_INTEGER", "ALLOWED_VALUES"] = "NAME"

    def admits(self, model: Model, entry: Entry) -> bool:
        """A type of a kind that lacks one of these fields does not match a filter by it."""
        wanted = present(
            language=self.language or None, statisticsEnabled=self.statisticsEnabled, isInteger=self.isInteger
        )
        has_fields = not wanted or wanted.items() <= shape(model, entry).items()
        return self.matches(entry.name) and self.kind in (None, attribute_kind(entry)) and has_fields

    def sort_key(self, entry: Entry) -> Any:
        keys = {
            "KIND": attribute_kind(entry),
            "STATISTICS_ENABLED": bool(entry.settings.get("statisticsEnabled")),
            "IS_INTEGER": bool(entry.is_integer),
            "ALLOWED_VALUES": entry.allowed_values or [],
        }
        return keys.get(self.sortField, ""), entry.name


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


class StatusQuery(NameQuery):
    description: Text | None = None

    def admits(self, model: Model, entry: Entry) -> bool:
        return self.matches(entry.name) and _holds(entry.description, self.description)


class RoleQuery(EntryQuery, Named):
    description: Text | None = None
    is_global: bool = Field(False, alias="global")
    type: Literal["ALL", "GLOBAL", "RESOURCE"] = "ALL"
    sortField: Literal["NAME", "LICENSE_TYPE"] = Field("NAME", description="Roles need no licence here, so by name.")

    def admits(self, model: Model, entry: Entry) -> bool:
        is_global = self.is_global or self.type == "GLOBAL"
        return self.matches(entry.name) and _holds(entry.description, self.description) and not is_global


_UserField = Literal["USERNAME", "FIRSTNAME", "LASTNAME", "FIRSTNAME_LASTNAME", "LASTNAME_FIRSTNAME", "EMAIL"]


class UserQuery(EntryQuery):
    """A user here has a user name, and no other name, address, department or title."""

    name: Text | None = None
    nameSearchFields: Several[_UserField] = Field(["USERNAME"])
    userId: Several[Id] = Field([])
    groupId: Id | None = None
    department: Text | None = None
    title: Text | None = None
    onlyLoggedIn: bool = Field(False, description="The keys that have a session or a token.")
    includeDisabled: bool = Field(False, description="No effect: no user here is disabled.")
    sortField: _UserField = "USERNAME"

    def candidates(self, service: Service, snapshot: Snapshot, section: str) -> list[Entry]:
        if self.onlyLoggedIn:
            return list(map(actor_as_user, service.logins.key_names()))
        return super().candidates(service, snapshot, section)

    def admits(self, model: Model, entry: Entry) -> bool:
        return (
            _holds(entry.name if "USERNAME" in self.nameSearchFields else "", self.name)
            and (not self.userId or entry.id in self.userId)
            and (not self.groupId or has_all_users(self.groupId))
            and not (self.department or self.title)
        )


class GroupQuery(NameQuery):
    userId: Id | None = None
    includeEveryone: bool = True

    def candidates(self, service: Service, snapshot: Snapshot, section: str) -> list[Entry]:
        groups = super().candidates(service, snapshot, section)
        if not self.userId:
            return groups
        is_user = any(user.id == self.userId for user in _entries(service, snapshot, sections.USERS))
        return [group for group in groups if is_user and has_all_users(group.id)]

    def admits(self, model: Model, entry: Entry) -> bool:
        return self.matches(entry.name) and (self.includeEveryone or entry.id != EVERYONE)


def _one(service: Service, section: str, key: str, key_of: Callable[[Entry], str | None]) -> Response:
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
            candidates = wanted.candidates(service, snapshot, section)
            found = [entry for entry in candidates if wanted.admits(snapshot.model, entry)]
            found.sort(key=lambda entry: (wanted.sort_key(entry), entry.id), reverse=wanted.sortOrder == "DESC")
            return wanted.slice(found, lambda entry: shape(snapshot.model, entry))

    @router.get(f"/{section}/{{id}}", name=f"get_from_{section}")
    def get(service: TheService, id: Id) -> Response:
        return _one(service, section, id, lambda entry: entry.id)

    def get_by_name(service: TheService, name: Segment) -> Response:
        return _one(service, section, name, lambda entry: entry.name)

    def get_by_public_id(service: TheService, public_id: Segment) -> Response:
        return _one(service, section, public_id, lambda entry: entry.public_id)

    if section.endswith("Types"):
        router.get(f"/{section}/publicId/{{public_id}}")(get_by_public_id)
    if by_name:
        router.get(f"/{section}/name/{{name:path}}")(get_by_name)


_add_routes(sections.ASSET_TYPES, AssetTypeQuery)
_add_routes(sections.DOMAIN_TYPES, TypeQuery)
_add_routes(sections.ATTRIBUTE_TYPES, AttributeTypeQuery, by_name=True)
_add_routes(sections.RELATION_TYPES, RelationTypeQuery)
_add_routes(sections.COMPLEX_RELATION_TYPES, NameQuery)
_add_routes(sections.STATUSES, StatusQuery, by_name=True)
_add_routes(sections.ROLES, RoleQuery)
_add_routes(sections.USERS, UserQuery)
_add_routes(sections.USER_GROUPS, GroupQuery)
