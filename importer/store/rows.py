"""The stored rows. Field order is column order. A field's `name=` is its column's, where the two differ.

Every row has a `pk` that is never reused, and the number of the `job` that wrote this version of it.
A reference to nothing is 0.
"""

import hashlib
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

import msgspec

_LONGEST_KEY = 400  # characters: at four bytes each, well inside a PostgreSQL btree entry


class Resource(msgspec.Struct, gc=False):
    """A community, domain, asset or complex relation."""

    pk: int
    uuid: str
    kind: int
    parent: int
    scope: int
    """Where the name is unique: the parent, or 0 for a community."""
    name: str
    name_key: str | None = None
    """None for a complex relation, and for a resource that waits for its name."""
    display_name: str = ""
    type: int = 0
    status: int = 0
    facts: str = "{}"
    """Attributes, tags, owners, legs and description: see `importer.model.facts`."""
    created_in: int = msgspec.field(default=0, name="born")
    """The job that created it; 0 for a built-in."""
    job: int = 0


class Relation(msgspec.Struct, gc=False):
    pk: int
    source: int
    type: int
    target: int
    job: int = 0


class Mapping(msgspec.Struct, gc=False):
    pk: int
    uuid: str
    system: str
    entity: str
    resource: int | None
    """None for an orphan: NULL, so that the unique index lets a system have many."""
    url: str = ""
    description: str = ""
    last_sync_date: int = 0
    sync_action: str = "ADD"
    created_in: int = msgspec.field(default=0, name="born")
    job: int = 0


class ModelEntry(msgspec.Struct, gc=False):
    pk: int
    definition: str
    job: int = 0


class Sync(msgspec.Struct, gc=False):
    pk: int
    name: str
    state: bytes
    job: int = 0


class Claim(msgspec.Struct, gc=False):
    """What one sync says about one resource, and what of that it wrote: see `importer.ownership.claims`."""

    pk: int
    stated: str
    """Facts. The five fields that follow are stated too, unless they are empty."""
    name: str
    parent: int
    display_name: str
    type: int
    status: int
    owned: str = ""
    """Empty when it owns exactly what it states. Not NULL: binding two of those costs a first import 3%."""
    earlier: str = ""
    job: int = 0


class Batch(msgspec.Struct, gc=False):
    """A batch of a sync's open cycle, or of its last one."""

    pk: int
    sync: str
    status: str
    """See `importer.ownership.state`."""
    listed: bytes
    """The rows that it stated, as a bitmap of keys."""
    job: int = 0


class Mark(msgspec.Struct, gc=False):
    """The asset with this `pk` was given `status` for being missing."""

    pk: int
    status: int
    former_status: int
    job: int = 0


class Supplement(msgspec.Struct, gc=False):
    """About the resource or relation with this `pk`: see `importer.store.supplements`."""

    pk: int
    fields: str
    job: int = 0


class MissingBatch(msgspec.Struct, gc=False):
    """A batch that started and has not succeeded."""

    pk: int
    sync: str
    batch: str
    job: int = 0


class FeedState(msgspec.Struct, gc=False):
    """What the runs of a feed have settled. The texts are JSON."""

    pk: int
    name: str
    identity: str
    """What may not change until the feed is reset."""
    cursor: str
    job: int = 0


class Child(msgspec.Struct, gc=False):
    """In the feed whose state has the `pk` in `feed`, the record `parent` last gave `child`. Both are entity ids."""

    pk: int
    feed: int
    parent: str
    child: str
    job: int = 0


class Memo(msgspec.Struct, gc=False):
    """A JSON value that a feed's source keeps from run to run: see `importer.feeds.plugin.memory`."""

    pk: int
    feed: str
    subject: str
    name: str
    value: bytes
    job: int = 0


class Feed(msgspec.Struct):
    pk: int
    name: str
    source_type: str
    path: str
    """Of the feed file, which relative paths start from."""
    text: str
    is_added: bool = False
    """False for a feed that has only been run from its file."""
    active_since: int | None = None
    """When its schedule began to count; None while it is paused or not added."""
    columns: str = "{}"
    mappings: str = "{}"
    job: int = 0


class Default(msgspec.Struct):
    """In every feed of this source type, a column of this name goes to an attribute type."""

    pk: int
    source_type: str
    column_name: str
    target: int
    is_key: bool
    job: int = 0


class Tenant(msgspec.Struct):
    """The Collibra tenant that the catalog is the working copy of."""

    pk: int
    url: str
    communities: str
    """JSON: the chosen ones' names by id. None are chosen if all are."""
    job: int = 0


class Base(msgspec.Struct, gc=False):
    """What the tenant held of a resource, relation or mapping at the last pull or push: see `importer.tenant.items`."""

    pk: int
    id: str
    kind: int
    fields: str
    row: int
    """The `pk` of the catalog's row for it."""
    version: int | None
    """The job that wrote the version of that row which equals this base, if one is known to."""
    job: int = 0


class Sent(msgspec.Struct):
    id: str
    kind: int
    fields: str


Content = Resource | Relation | Mapping | ModelEntry
"""What users see of a catalog. The other rows are what syncs and feeds remember."""
Versioned = (
    Content
    | Sync
    | Claim
    | Batch
    | Mark
    | MissingBatch
    | Feed
    | Default
    | FeedState
    | Child
    | Memo
    | Tenant
    | Base
    | Supplement
)
Row = TypeVar("Row", bound=Versioned)

LONG_FIELDS: dict[type, tuple[str, ...]] = {
    Resource: ("facts",),
    Mapping: ("description",),
    Claim: ("stated", "owned", "earlier"),
    Base: ("fields",),
}
"""The texts that can run to megabytes."""


def size_of(row: Resource | Mapping) -> int:
    return len(row.facts if isinstance(row, Resource) else row.description)


def total_size(rows: Sequence[Versioned]) -> int:
    """Of the long texts of some rows of one type."""
    fields = LONG_FIELDS.get(type(rows[0]), ()) if rows else ()
    return sum(sum(map(len, map(attrgetter(field), rows))) for field in fields)


def name_key(name: str) -> str:
    """A name in a form that fits an index. Digested keys are longer than any plain one, so never equal it."""
    if len(name) <= _LONGEST_KEY:
        return name
    return name[:_LONGEST_KEY] + hashlib.sha256(name.encode()).hexdigest()


def same(one: Versioned | None, other: Versioned | None) -> bool:
    """Whether two versions of a row say the same, whichever job wrote them."""
    if one is None or other is None:
        return one is other
    return msgspec.structs.astuple(one)[:-1] == msgspec.structs.astuple(other)[:-1]
