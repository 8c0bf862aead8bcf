"""Resources without their long values, for code that only names them or looks at their types and legs."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import astuple

from importer.model import facts
from importer.store.long_texts import SHORT
from importer.store.rows import Resource
from importer.store.store import Store


class Outline(Resource, gc=False):
    """Of its facts it has only the legs, so it must never be written."""


def find_outlines(store: Store, by: str, keys: Iterable[Any]) -> list[Resource]:
    return outlines(store, keys, partial(store.find, Resource, by))


def get_outlines(store: Store, pks: Iterable[int]) -> dict[int, Resource]:
    return {row.pk: row for row in find_outlines(store, "pk", pks)}


def outlines(store: Store, keys: Iterable[Any], load: Callable[[list[Any]], Iterable[Resource]]) -> list[Resource]:
    """A resource with short facts stays as it is."""
    return [row if len(row.facts) <= SHORT else _outline(row) for rows in store.fitting(keys, load) for row in rows]


def _outline(row: Resource) -> Outline:
    legs = {key: values for key, values in facts.decode(row.facts).items() if key[0] == facts.LEG}
    outline = Outline(*astuple(row))
    outline.facts = facts.encode(legs)
    return outline
