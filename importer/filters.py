"""What a query for resources can ask for, and in which order."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

MatchMode = Literal["ANYWHERE", "START", "END", "EXACT"]
SortField = Literal["NAME", "DISPLAY_NAME", "ID", "CREATED_BY", "CREATED_ON", "LAST_MODIFIED", "ALPHABETICAL"]


@dataclass(frozen=True)
class ResourceFilter:
    """A resource must meet all that is given. Other resources go by their id, and model entries by their `pk`."""

    kind: int | None = None
    name: str | None = None
    """Matches an asset's display name too. Only the mode EXACT minds the letter case."""
    mode: MatchMode = "ANYWHERE"
    search: str = ""
    """Any part of a name or a display name, whatever its letter case and accents."""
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
    other_than: str | None = None
    has_parent: bool = False
    has_leg: str | None = None
    """An asset in one of a complex relation's legs."""
