"""What a query for resources can ask for, and in which order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

MatchMode = Literal["ANYWHERE", "START", "END", "EXACT"]
SortField = Literal["NAME", "DISPLAY_NAME", "ID", "CREATED_BY", "CREATED_ON", "LAST_MODIFIED", "ALPHABETICAL"]


@dataclass(frozen=True)
class Criteria:
    """What a person asks for, by name. An asset has one of each field's values, and lacks all that is `missing`."""

    type: Sequence[str] = ()
    status: Sequence[str] = ()
    tag: Sequence[str] = ()
    owner: Sequence[str] = ()
    missing: Sequence[str] = ()
    domain: str | None = None
    community: str | None = None


class Ownership(NamedTuple):
    """The ways to be an asset's owner, of which one will do. None stands for anyone."""

    users: Collection[int] | None
    """Users and groups with a role on the asset itself."""
    source_key: str
    source_names: Collection[str] | None
    """The values under that key of its facts."""
    domains: Collection[int]
    """The domains that pass the owner on to their assets."""


@dataclass(frozen=True)
class ResourceFilter:
    """A resource must meet all that is given. Other resources go by their id, and model entries by their `pk`."""

    kind: int | None = None
    name: str | None = None
    """Matches an asset's display name too. Only the mode EXACT minds the letter case."""
    mode: MatchMode = "ANYWHERE"
    known_as: str | None = None
    """Its own id, or the id that any external system has for it."""
    parent: str | None = None
    """Its container; "" for none."""
    within: str | None = None
    """A community at any level above it."""
    types: Collection[int] | None = None
    statuses: Collection[int] | None = None
    tags: Collection[str] = ()
    """At least one of them."""
    lacks: Collection[str] = ()
    """Keys of its facts under which it has nothing, or only a blank."""
    owned: Ownership | None = None
    not_owned: Ownership | None = None
    other_than: str | None = None
    has_parent: bool = False
    has_leg: str | None = None
    """An asset in one of a complex relation's legs."""
