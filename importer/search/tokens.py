"""What the index holds for a resource, and what a search asks it for. All text that comes in here is folded.

The index only proposes candidates, and `Query.rank` decides. So two texts may share a token, but a resource must have
every token that a search which it matches can ask for.
"""

import re
import zlib
from functools import lru_cache

from importer.model import facts
from importer.search.descriptions import Descriptions
from importer.search.text import folded, signs, words, words_of_name
from importer.store.rows import Resource

VERSION = 2
"""Raise it when the tokens or the folding change, and each index is built anew."""
OVERFLOW = "@overflow"
"""Stands in for a description with more tokens than PostgreSQL takes."""
_MOST_TOKENS = 20_000
_LONGEST_PREFIX = 12
_PLAIN = re.compile("[a-z0-9._]{1,20}")


def of_resource(row: Resource, descriptions: Descriptions) -> set[str]:
    name, stored = folded(row.name), facts.decode(row.facts)
    display_name = folded(row.display_name) or name
    found = {full_name(name), short_name(display_name), short_name(name), short_name(name.rpartition(".")[2])}
    found.update(map(whole_word, own_words(row)))
    for part in (name if display_name in name else f"{name} {display_name}").split():
        found.update(map(_spelled, _grams(part, 3)))
        found.update(*map(_short_grams, part.split(".")))
    found.update(field(column, getattr(row, column)) for column in ("kind", "parent", "type", "status"))
    found.update(field(facts.TAGS, tag) for tag in stored.get(facts.TAGS, ()))
    description = folded(" ".join(descriptions.of(stored)))
    found.update(*map(_prefixes, {word[:_LONGEST_PREFIX] for word in words(description)}.union(signs(description))))
    return found if len(found) <= _MOST_TOKENS else {OVERFLOW}


def own_words(row: Resource) -> set[str]:
    """Of what a resource itself is called, without the schema and table in its full name."""
    has_display_name = folded(row.display_name) not in ("", folded(row.name))
    return words_of_name(row.display_name if has_display_name else row.name.rpartition(".")[2])


def full_name(name: str) -> str:
    return f"={_digest(name)}"


def short_name(name: str) -> str:
    """Of a display name, or of the end of a dotted name. Its last two parts narrow it down enough."""
    return f"^{_digest('.'.join(name.split('.')[-2:]))}"


def whole_word(word: str) -> str:
    return f"#{_spelled(word)}"


def field(name: str, value: int | str) -> str:
    return f"@{name[:2]}{_spelled(str(value))}"


def part_of_name(term: str) -> list[str]:
    """Each token costs a search time. Among letters, those that overlap others rule out little; among digits, much."""
    if grams := _grams(term, 3):
        last = len(grams) - 1
        return [_spelled(gram) for at, gram in enumerate(grams) if at % 3 == 0 or at == last or not gram.isalpha()]
    return [_spelled(part) for part in term.split(".") if part]


def part_of_description(term: str) -> list[str]:
    """Without its signs, `*` would propose every resource, and `order_id` all that speak of an order and an id."""
    return [_start(part) for part in (*signs(term), *words(term))]


def _start(word: str) -> str:
    return f"~{_spelled(word[:_LONGEST_PREFIX])}"


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


@lru_cache(20_000)
def _short_grams(text: str) -> tuple[str, ...]:
    return tuple(map(_spelled, {*text, *_grams(text, 2)}))


@lru_cache(20_000)
def _prefixes(word: str) -> tuple[str, ...]:
    return tuple(_start(word[:end]) for end in range(1, len(word) + 1))


@lru_cache(50_000)
def _spelled(text: str) -> str:
    """In characters that are no syntax to either database."""
    return text if _PLAIN.fullmatch(text) else _digest(text)


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):x}"
