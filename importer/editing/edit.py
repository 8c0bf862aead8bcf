"""What all edits share. Their fields are those of Collibra's request bodies, so that an error can name one."""

import os
import time
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import Meta

_STORABLE = r"^[^\x00]*$"

Text = Annotated[str, Meta(pattern=_STORABLE)]
Name = Annotated[str, Meta(min_length=1, max_length=255, pattern=_STORABLE)]
FullName = Annotated[str, Meta(min_length=1, max_length=2000, pattern=_STORABLE)]
DisplayName = Annotated[str, Meta(max_length=2000, pattern=_STORABLE)]


class Edit(msgspec.Struct, kw_only=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """One item of a write request. A field that is None leaves the stored value alone."""


class Typed(Edit, kw_only=True):
    """An edit that names a type, by its id or by its public id."""

    type_id: UUID | None = None
    type_public_id: Name | None = None


class ById(Edit, kw_only=True):
    id: UUID


def new_id() -> UUID:
    """A UUID of version 7 (RFC 9562), like those of imports, so that the index of ids grows at one end."""
    noise = os.urandom(9).hex()
    return UUID(f"{time.time_ns() // 1_000_000:012x}7{noise[:3]}a{noise[3:]}")
