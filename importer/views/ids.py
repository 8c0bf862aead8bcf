"""Ids for what has no stored one. They are derived from its place and value, unless an edit made it keep another."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from importer.model import facts
from importer.model.entry import Entry, stable_id
from importer.model.values import MULTI_VALUE
from importer.store import supplements
from importer.store.rows import Relation
from importer.store.store import Store


def derived_id(pk: int, entry: int = 0, value: str = "") -> str:
    """Relations, attributes and responsibilities have no stored id. This UUID (version 8) says where to find one."""
    digits = f"{pk:010x}"
    return f"{digits[:8]}-{digits[8:]}{_ending(entry, value) if entry or value else _PLAIN_ENDING}"


def _ending(entry: int, value: str) -> str:
    digits = f"{entry:010x}{hashlib.sha256(value.encode()).hexdigest()[:10]}"
    return f"{digits[:2]}-8{digits[2:5]}-8{digits[5:8]}-{digits[8:]}"


_PLAIN_ENDING = _ending(0, "")


def origin_of(id: str) -> tuple[int, int]:
    """The `pk` and the entry that `derived_id` was given."""
    digits = id[:8] + id[9:13] + id[15:18] + id[20:23] + id[24:]
    return int(digits[:10], 16), int(digits[10:20], 16)


def attribute_ids(holder: int, type: Entry, values: Iterable[str], supplement: supplements.Fields) -> dict[str, str]:
    """By value, for all that a resource has of one type. Those of a multi-value list share theirs."""
    derive = partial(derived_id, holder, type.pk)
    if type.kind == MULTI_VALUE:
        return dict.fromkeys(values, derive())
    ids = {value: derive(value) for value in values}
    if not (kept := supplement.get(f"{facts.ATTRIBUTE}{type.pk}")):
        return ids
    taken = {kept[id] for id in ids.values() if id in kept}
    return {value: kept.get(id) or _free_id(derive, value, taken) for value, id in ids.items()}


def tag_ids(store: Store, names: Iterable[str]) -> dict[str, str]:
    kept = supplements.load(store, [supplements.TAGS])[supplements.TAGS]
    taken = set(kept.values())
    return {name: kept.get(name) or _free_id(partial(stable_id, facts.TAGS), name, taken) for name in names}


def _free_id(derive: Callable[[str], str], value: str, taken: Collection[str]) -> str:
    """A value may come back while another has the id that it once had."""
    while (id := derive(value)) in taken:
        value += "\0"  # which no stored value holds
    return id


def relation_ids(store: Store, stored: Mapping[int, supplements.Fields]) -> dict[int, str]:
    """By `pk`, for the relations with these supplements."""
    origins = {pk: fields[supplements.ORIGIN] for pk, fields in stored.items() if supplements.ORIGIN in fields}
    first = supplements.load(store, set(origins.values()))
    # A forced undo may have brought back an earlier row, and given it the id.
    heirs = {pk: origin for pk, origin in origins.items() if first[origin].get(supplements.SUCCESSOR) == pk}
    return {pk: derived_id(heirs.get(pk, pk)) for pk in stored}


def relations_by_id(store: Store, ids: Iterable[str]) -> dict[str, Relation]:
    """Those that exist."""
    origins = {id: pk for id in ids if derived_id(pk := origin_of(id)[0]) == id}
    first = supplements.load(store, set(origins.values()))
    pks = {id: first[pk].get(supplements.SUCCESSOR, pk) for id, pk in origins.items()}
    rows = store.get(Relation, set(pks.values()))
    return {id: rows[pk] for id, pk in pks.items() if pk in rows}
