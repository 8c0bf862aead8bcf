"""A resource's facts: its attributes, tags, owners, legs and description, as sets of text under keys.

They are stored as one canonical JSON text, so that equal facts are equal strings and a repeat is one comparison.
A key is a word below, or a capital and the `pk` of an attribute type, role or leg type.
"""

from collections.abc import Iterable, Mapping
from typing import Final

import msgspec

Facts = dict[str, list[str]]

EMPTY: Final = "{}"
TAGS: Final = "tags"
DESCRIPTION: Final = "description"
LANGUAGE: Final = "language"
SINGLE: Final = (DESCRIPTION, LANGUAGE)
ATTRIBUTE: Final = "A"
OWNERS: Final = "O"
LEG: Final = "L"

_encode = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder(Facts).decode


def encode_stated(facts: Facts) -> str:
    """Facts as a command states them: an empty list clears its key. The lists must be sorted already."""
    return _encode(facts).decode()


def encode(facts: Mapping[str, Iterable[str]]) -> str:
    """Facts as they are stored."""
    return _encode({key: ordered for key, values in facts.items() if (ordered := sorted(set(values)))}).decode()


def as_stored(stated: str) -> str:
    """Stated facts without their empty lists. Few have one: looking takes 0.15 µs, and encoding anew 2 µs."""
    return encode(decode(stated)) if "[]" in stated else stated


def is_list(key: str) -> bool:
    """Whether a key takes several values, unlike a description or a field such as the name."""
    return key == TAGS or key[0] in (ATTRIBUTE, OWNERS, LEG)


def entry_of(key: str) -> int:
    """The model entry that a key stands for, or 0."""
    return int(key[1:]) if key[0] in (ATTRIBUTE, OWNERS, LEG) else 0


def entries_in(facts: Facts) -> set[int]:
    """Every model entry that some facts refer to."""
    owners = {int(owner) for key, values in facts.items() if key[0] == OWNERS for owner in values}
    return (owners | set(map(entry_of, facts))) - {0}


def legs_in(facts: Facts) -> dict[int, set[int]]:
    """The assets under each leg type."""
    return {entry_of(key): set(map(int, values)) for key, values in facts.items() if key[0] == LEG}


def assets_in(text: str) -> set[int]:
    """A complex relation's assets, under any leg."""
    return set().union(*legs_in(decode(text)).values())


def pairs(facts: Facts) -> set[tuple[str, str]]:
    return {(key, value) for key, values in facts.items() for value in values}


def from_pairs(values: Iterable[tuple[str, str]]) -> str:
    facts: Facts = {}
    for key, value in values:
        facts.setdefault(key, []).append(value)
    return encode(facts)
