"""The one form in which the catalog and the tenant are compared.

An *item* is a resource, relation or mapping as fields, in the tenant's ids. One that does not exist has no fields.
Each tag and each owner is a field of its own, so that they merge and travel one by one.
"""

import secrets
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple, TypeVar

import msgspec

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, MAPPING, RELATION
from importer.spool import Spool, chunked_by_size

T = TypeVar("T")

Fields = dict[str, list[str]]
"""Sorted values by key. No list is empty."""

NAME: Final = "name"
DISPLAY_NAME: Final = "displayName"
CONTAINER: Final = "container"
TYPE: Final = "type"
STATUS: Final = "status"
DESCRIPTION: Final = "description"
SOURCE: Final = "source"
TARGET: Final = "target"
SYSTEM: Final = "externalSystemId"
ENTITY: Final = "externalEntityId"
URL: Final = "externalEntityUrl"
MAPPING_ID: Final = "id"
SYNC_DATE: Final = "lastSyncDate"
SYNC_ACTION: Final = "syncAction"
STAMPS: Final = frozenset((MAPPING_ID, SYNC_DATE, SYNC_ACTION))
"""They travel with a mapping, and are no change by themselves."""

# The first letter of the other keys. What follows is the type's id, the tag, or the role's and the owner's ids.
ATTRIBUTE: Final = "A"
LEG: Final = "L"
TAG: Final = "T"
OWNER: Final = "O"
SPELLING: Final = "S"
"""Before another key: how the tenant spells that field. It is no change by itself."""
ASPECTS: Final = (ATTRIBUTE, TAG, OWNER)
"""The values that the tenant lists apart from their resource."""

KINDS: Final = range(RELATION + 1)
"""An item refers only to earlier kinds, but for a community to its parent."""

_encode = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder(Fields).decode


class Item(NamedTuple):
    id: str
    kind: int
    fields: Fields


class TrackedItem(msgspec.Struct, array_like=True, gc=False):
    """One item three ways: its base, ours in the catalog, and theirs on the tenant."""

    id: str
    kind: int
    base: Fields
    """What the tenant held at the last pull or push."""
    ours: Fields
    theirs: Fields = {}
    """Empty until the tenant has been read. It may lack the values that nobody has asked for."""
    sent: Fields | None = None
    """What a push set out to make of it, if that push has not been seen to arrive."""
    row: int = 0
    """The `pk` of our row, if there is one."""
    version: int | None = None
    """The job that wrote that row."""
    is_built_in: bool = False

    @property
    def is_as_shipped(self) -> bool:
        """A built-in container that nobody has changed, and that the tenant has not been seen to have."""
        return self.is_built_in and not self.version and not self.base


class MappingSlot(NamedTuple):
    """What only one mapping may have: a system maps a resource only once."""

    system: str
    resource: str


def encode(fields: Fields) -> str:
    return _encode(fields).decode()


def of_scalars(values: Mapping[str, object]) -> Fields:
    return {key: [str(value)] for key, value in values.items() if value is not None and value != ""}


def scalar(fields: Fields, key: str) -> str:
    return fields[key][0] if key in fields else ""


def relation(source: str, type: str, target: str) -> Item:
    return Item(f"{source} {type} {target}", RELATION, {SOURCE: [source], TYPE: [type], TARGET: [target]})


def mapping(fields: Fields) -> Item:
    """A mapping goes by its pair, since an import cannot choose its id."""
    return Item(_encode(fields[SYSTEM] + fields[ENTITY]).decode(), MAPPING, fields)


def pair_of(mapping_id: str) -> tuple[str, str]:
    return msgspec.json.decode(mapping_id, type=tuple[str, str])


def slot_of(mapping: Fields) -> MappingSlot:
    return MappingSlot(scalar(mapping, SYSTEM), scalar(mapping, TARGET))


def changed(one: Fields, other: Fields) -> list[str]:
    """The keys of the fields that differ."""
    if one == other:
        return []
    return [key for key in one | other if one.get(key) != other.get(key) and key not in STAMPS and key[0] != SPELLING]


def with_keys(fields: Fields, source: Fields, keys: Iterable[str]) -> Fields:
    """`fields`, but with these keys as `source` has them."""
    keys = set(keys)
    kept = {key: values for key, values in fields.items() if key not in keys}
    return kept | {key: values for key, values in source.items() if key in keys}


def spool(item_type: Any) -> Spool[Any]:
    """A spool that keeps little in memory, since many are open at once."""
    return Spool(item_type, 250)


def chunks(some: Iterable[T]) -> Iterator[list[T]]:
    """For whatever holds fields, which may be large."""
    return chunked_by_size(some, lambda one: len(msgspec.msgpack.encode(one)))


def is_reference(key: str) -> bool:
    return key in (CONTAINER, SOURCE, TARGET) or key[0] == LEG


def references(fields: Fields) -> set[str]:
    """The resources that an item needs."""
    return {id for key, ids in fields.items() if is_reference(key) for id in ids}


def without(fields: Fields, resources: Container[str]) -> Fields:
    """With no reference to these resources."""
    left = {key: [id for id in ids if id not in resources] for key, ids in fields.items() if is_reference(key)}
    return {key: values for key, values in (fields | left).items() if values}


def place(kind: int, fields: Fields) -> str:
    """What tells a resource from all others, apart from its id: its name in its container, or its legs."""
    if kind == COMPLEX_RELATION:
        return encode({key: values for key, values in fields.items() if key == TYPE or key[0] == LEG})
    return f"{kind} {'' if kind == COMMUNITY else scalar(fields, CONTAINER)} {scalar(fields, NAME)}"


def translated(item: Item, ids: Mapping[str, str]) -> Item:
    """With the tenant's `ids` in place of ours."""
    if not ids:
        return item
    fields = {
        key: sorted(ids.get(id, id) for id in values) if is_reference(key) else values
        for key, values in item.fields.items()
    }
    if item.kind == RELATION:  # its id is made of its ends and its type
        return Item(" ".join(ids.get(id, id) for id in item.id.split()), RELATION, fields)
    return Item(ids.get(item.id, item.id), item.kind, fields)


def parked_name(id: str) -> str:
    """The name under which a push sets a resource aside, so that another can take its name."""
    return f"{id} (being renamed {secrets.token_hex(3)})"  # an earlier one may have been copied to another resource


def is_parked(id: str, fields: Fields) -> bool:
    return scalar(fields, NAME).startswith(f"{id} (being renamed ")


def advance_base(item: TrackedItem, goal: Fields) -> Fields:
    """The item's base, with each field of `goal` that the tenant is seen to hold."""
    base, theirs = item.base, item.theirs
    if not theirs:
        # A push may have removed a mapping in order to make it again. Anything else was deleted by someone there.
        return {} if not goal or item.kind == MAPPING else base
    if goal:
        reached = [key for key in changed(base, goal) if theirs.get(key) == goal.get(key)]
        base = with_keys(base, theirs, [*reached, *(SPELLING + key for key in reached), *STAMPS])
    return base | {NAME: theirs[NAME]} if is_parked(item.id, theirs) else base


def common_base(item: TrackedItem, default_status: str) -> Fields:
    """What both sides started from, now that the tenant has been read.

    That is the stored base, with what has arrived of an unfinished push. Where both sides have made the same resource,
    what we have only by default gives way to the tenant's.
    """
    if item.theirs and item.is_as_shipped:
        return item.ours
    base = item.base
    if item.theirs and not base and item.kind == ASSET:
        defaults = {STATUS: [default_status], DISPLAY_NAME: item.ours.get(NAME)}
        base = {key: values for key, values in item.ours.items() if defaults.get(key) == values}
    return base if item.sent is None else advance_base(msgspec.structs.replace(item, base=base), item.sent)
