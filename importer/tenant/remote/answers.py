"""What a tenant answers, as far as we use it. Collibra leaves out what is null, and adds fields with each release."""

from typing import Annotated, Any, Generic, TypeVar

import msgspec

T = TypeVar("T")
Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]
"""Checked, since ids go into the paths of requests."""


class Answer(msgspec.Struct, rename="camel", kw_only=True, gc=False):
    pass


class Page(Answer, Generic[T]):
    results: list[T]
    total: int | None = None
    limit: int | None = None
    next_cursor: str | None = None


class Reference(Answer):
    id: Id
    name: str | None = None
    resource_type: str | None = None
    resource_discriminator: str | None = None


class Resource(Answer):
    """A community, domain or asset."""

    id: Id
    name: str
    display_name: str | None = None
    description: str | None = None
    parent: Reference | None = None
    community: Reference | None = None
    domain: Reference | None = None
    type: Reference | None = None
    status: Reference | None = None


class Attribute(Answer):
    type: Reference
    asset: Reference | None = None
    value: Any = None


class Responsibility(Answer):
    id: Id
    role: Reference
    owner: Reference
    base_resource: Reference | None = None
    """None for a global one."""


class Relation(Answer):
    id: Id
    source: Reference
    type: Reference
    target: Reference


class Leg(Answer):
    role: str | None = None
    co_role: str | None = None
    asset_type: Reference | None = None
    asset: Reference | None = None
    asset_reference: Reference | None = None


class ComplexRelation(Answer):
    id: Id
    type: Reference
    legs: list[Leg] | None = None
    attributes: list[Attribute] | None = None


class Mapping(Answer):
    id: Id
    external_system_id: Annotated[str, msgspec.Meta(min_length=1)]
    external_entity_id: Annotated[str, msgspec.Meta(min_length=1)]
    mapped_resource: Reference | None = None
    external_entity_url: str | None = None
    description: str | None = None
    last_sync_date: int | None = None
    sync_action: str | None = None


class Remark(Answer):
    """A comment or an attachment."""

    base_resource: Reference | None = None
    created_on: int | None = None


class LegType(Answer):
    relation_type_id: Id
    role: str | None = None
    co_role: str | None = None
    asset_type: Reference | None = None
    minimum_occurrences: int | None = None
    maximum_occurrences: int | None = None


class Entry(Reference):
    """A type, status, role, user or group."""

    public_id: str | None = None
    description: str | None = None
    user_name: str | None = None
    parent: Reference | None = None
    attribute_type_discriminator: str | None = None
    string_type: str | None = None
    is_integer: bool | None = None
    allowed_values: list[str] | None = None
    source_type: Reference | None = None
    role: str | None = None
    co_role: str | None = None
    target_type: Reference | None = None
    leg_types: list[LegType] | None = None


class Job(Answer):
    id: Id
    state: str | None = None
    result: str | None = None
    message: str | None = None


class CommandError(Answer):
    error_message: str | None = None


class Error(Answer):
    user_message: str | None = None
    title_message: str | None = None
