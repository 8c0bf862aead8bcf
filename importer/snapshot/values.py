"""What the queries return."""

from dataclasses import dataclass
from typing import NamedTuple

from importer.kinds import ASSET, KIND_NAMES
from importer.model.entry import Entry
from importer.paging import Page


class Reference(NamedTuple):
    id: str
    kind: int
    name: str


class Authorship(NamedTuple):
    actor: str
    when: int
    """Milliseconds since 1970."""


class Audit(NamedTuple):
    created: Authorship | None
    """None for a built-in."""
    modified: Authorship | None


@dataclass(slots=True)
class ResourceView:
    id: str
    kind: int
    name: str
    """A complex relation has none, and is named after its type and its assets."""
    display_name: str
    type: Entry | None
    status: Entry | None
    parent: Reference | None
    path: tuple[str, ...]
    """The names that identify its container, outermost first."""
    audit: Audit
    facts: dict[str, list[str]]
    """Attributes, tags, owners, legs and description: see `importer.model.facts`."""
    excluded_from_hyperlinking: bool

    @property
    def is_asset(self) -> bool:
        return self.kind == ASSET

    @property
    def type_name(self) -> str:
        return self.type.name if self.type else KIND_NAMES[self.kind]


class Related(NamedTuple):
    """The resources that are related to one in the same way."""

    key: str
    role: str
    members: Page[ResourceView]


class FactView(NamedTuple):
    """An attribute or a responsibility."""

    id: str
    resource: Reference
    type: Entry
    """The attribute type, or the role."""
    value: str | list[str] | Entry
    """A text, the texts of a multi-value list, or the owner."""
    audit: Audit


class RelationView(NamedTuple):
    id: str
    source: Reference
    type: Entry
    target: Reference
    audit: Audit
    starting_date: int | None
    ending_date: int | None


class ComplexRelationView(NamedTuple):
    resource: ResourceView
    legs: list[tuple[Entry, ResourceView]]
    attributes: list[FactView]


class Tag(NamedTuple):
    id: str
    name: str
    assets: int


@dataclass(slots=True)
class MappingView:
    id: str
    system: str
    entity: str
    resource: Reference | None
    """None for an orphan."""
    url: str
    description: str
    last_sync_date: int
    sync_action: str
    audit: Audit


class Orphan(NamedTuple):
    mapping: MappingView
    former: Reference | None
    """What it last led to, as far as the history goes back."""
    still_exists: bool
    """Another mapping has taken that resource over, as when a table is created anew."""
