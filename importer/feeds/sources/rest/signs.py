"""Signs that an API's answer is only a part. A name is read as words, so that any spelling of them counts."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from importer.feeds.expressions.expression import Data, Steps, column_expression, is_true
from importer.feeds.expressions.keys import text_of

HEADERS = "_headers"
Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLERS = _vocabulary("x odata has is was of the are there in all")
_RECORDS = _vocabulary("item record result element entry hit match value data object node edge doc content list size")
_PLACES = _vocabulary("page token cursor url uri link href after offset marker key id start batch set range position")
_PLACES |= _vocabulary("index chunk path skip query param since from row continuation scroll")
_POINTERS = _vocabulary("cursor marker bookmark scroll after evaluated locator")
_CONTINUE = _vocabulary("continuation continue resumption resume")
_FURTHER = _vocabulary("more next truncated")
_OTHERS = _vocabulary("additional another further")
_MORE = _FURTHER | _CONTINUE | _vocabulary("partial incomplete exceeded remaining")
_END = _vocabulary("last done complete completed finished end final eof exhausted")
_VAGUE = _vocabulary("number left estimate full")
_COUNTS = _vocabulary("total count found num nb hit match available remaining") | _VAGUE
_BACKWARDS = _vocabulary("prev previous before first current self")
_OTHER_THINGS = _vocabulary("time timestamp date at ms milli second duration sync poll run refresh byte kb mb length")
_OTHER_THINGS |= _vocabulary("rate ratelimit quota credit request call cost price amount error warning cache retry")
_OTHER_THINGS |= _vocabulary("shard facet aggregation space usage")
_PAGING = _POINTERS | _CONTINUE | _vocabulary("next link page paging pagination pager meta metadata")
_WINDOW = _vocabulary("limit offset start skip page max")
_JOINED = re.compile(
    "(next|has|is|more|total|prev|page)(?=page|more|next|last|token|cursor|link|url|offset|count|result|record|item)"
)
_PAGE_IN_LINK = re.compile(r"[?&](?:p|page|page_?number|offset|\$?skip)=([0-9]{1,18})(?:$|[&>])", re.IGNORECASE)
_PAGE_SIZES = [{"limit"}, {"per", "page"}, {"page", "size"}, {"max", "result"}, {"pagelen"}]


class SignKind(Enum):
    NEXT_PAGE = auto()
    """A link or a token for the next page."""
    MORE = auto()
    """A flag that says so."""
    TOTAL = auto()
    PAGES = auto()
    CURSOR = auto()
    """The last page may have one too."""
    FULL = auto()
    """A limit that the records reach."""
    END = auto()
    """A flag or an empty link that says that there is no more. It outweighs a cursor and a full page."""


class Sign(NamedTuple):
    kind: SignKind
    path: str
    """As an expression."""
    value: Any


def signs_in(value: Any, noun: str, count: int, place: Place = ()) -> Iterator[Sign]:
    """The signs in an object that holds `count` records and calls them `noun`."""
    for path, scalar in scalars(value, place):
        is_own_state = is_entity(value) and len(path) == len(place) + 1 and words(str(path[-1])) <= _END - {"last"}
        if not is_own_state and (kind := _kind(keys_of(path), scalar, words(noun), count)):
            yield Sign(kind, expression_of(path), scalar)
    yield from _next_links(value, place)


def partial_lists(value: Any, records: set[int], place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Signs beside arrays, such as a table's columns, each with the object that holds both.

    The own columns of the `records`, which are given by their `id()`, are data.
    """
    if type(value) is list:
        for item in value:
            if type(item) is dict or type(item) is list:
                yield from partial_lists(item, records, place)
        return
    if id(value) not in records:
        lists = {name: member for name, member in value.items() if type(member) is list}
        for path, scalar in scalars(value, place) if lists else ():
            if len(path) <= len(place) + 2 and _cuts_short(keys_of(path), scalar, value, lists):
                yield place, expression_of(path)
    for name, member in value.items():
        if type(member) is dict or type(member) is list:
            yield from partial_lists(member, records, (*place, name))
        elif member and name.endswith("@odata.nextLink"):
            yield place, expression_of((*place, name))


def _cuts_short(path: Steps, value: Any, holder: Data, lists: dict[str, list[Any]]) -> bool:
    """Whether a field beside a list says that the list is partial. In a record, only an unmistakable name does."""
    name = words(path[-1])
    is_column = path[-1] in holder and ("id" in holder or "name" in holder)
    if not name & ({"more", "page"} if is_column else _FURTHER | {"last", "total"}):
        return False
    noun, count = words(" ".join((*lists, *path[:-1]))), max(map(len, lists.values()))
    if not name <= _FURTHER | _PLACES | _RECORDS | _COUNTS | noun | {"last"}:
        return False
    kind = _kind(path, value, noun, count)
    if kind is SignKind.TOTAL:
        is_of_a_page = len(name) > 1 or any(words(other) & _WINDOW for other in holder)
        return is_of_a_page and name <= {"total", "count"} and 0 < count < (whole_number(value) or 0)
    if kind is SignKind.NEXT_PAGE:
        return bool(name & {"page", "token", "cursor"}) or bool(re.match(r"https?://|[/?]", text_of(value)))
    return kind is SignKind.MORE and type(value) is bool and path[-1] != "last"


def scalars(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The plain values in an object, at any depth. Arrays and entities are skipped unless named like paging."""
    for name, member in value.items() if isinstance(value, dict) else ():
        here = (*place, name)
        if isinstance(member, dict):
            yield from scalars(member, here) if not is_entity(member) or words(name) & _PAGING else ()
        elif not isinstance(member, list):
            yield here, member
        elif member and words(name) & _PAGING and words(name) <= _PAGING | _PLACES | {"search"}:
            if not isinstance(member[0], dict):
                yield here, member
            elif len(member) == 1 and not is_entity(member[0]):
                yield from scalars(member[0], (*here, 0))


def is_entity(value: Data) -> bool:
    """Whether it is a thing in itself, such as a table around its columns, whose fields are not about paging."""
    return "id" in value and ("name" in value or "title" in value)


def expression_of(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{column_expression((step,))}" for step in place)
    return "".join(steps).removeprefix(".")


def keys_of(place: Place) -> Steps:
    return tuple(step for step in place if isinstance(step, str))


def noun_of(path: Steps) -> str:
    """What the records at a path are called: "issues" in data.issues, and "issues nodes" in data.issues.nodes."""
    return " ".join(path[-2:] if path and words(path[-1]) <= _RECORDS else path[-1:])


def whole_number(value: Any) -> int | None:
    is_whole = re.fullmatch("[0-9]{1,18}|[0-9]{1,3}(,[0-9]{3}){1,5}", text := text_of(value))
    return int(text.replace(",", "")) if is_whole else None


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """The words in a name such as hasNextPage, X-Total-Count or nextpagetoken, each in the singular."""
    spaced = _JOINED.sub(r"\1 ", (name.lower() if name.isupper() else name).rpartition(":")[2])
    found = (word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", spaced))
    return frozenset(_singular(word) for word in found if word not in _FILLERS)


def _singular(word: str) -> str:
    return re.sub("(?<=ch)es$|(?<=..[^su])s$", "", re.sub("ies$", "y", word))


def _kind(path: Steps, value: Any, noun: frozenset[str], count: int) -> SignKind | None:
    name = words(path[-1])
    if kind := _kind_by_name(path, name, value, noun, count):
        return kind
    # Whatever it is called, a link to a later page shows that there is one.
    is_link = isinstance(value, str) and not any(words(step) & _BACKWARDS for step in path)
    return SignKind.PAGES if is_link and any(int(number) > 1 for number in _PAGE_IN_LINK.findall(value)) else None


def _kind_by_name(path: Steps, name: frozenset[str], value: Any, noun: frozenset[str], count: int) -> SignKind | None:
    if not _is_next(name, noun) and (name & _BACKWARDS or name & _OTHER_THINGS) and not name & _CONTINUE:
        return None
    if _is_flag(path[-1], value, noun):
        return _flag(name, is_true(value), noun)
    if any(_is_next(words(step), noun) for step in path[-3:]) or (name & _CONTINUE and not name & _BACKWARDS):
        return SignKind.NEXT_PAGE if is_true(value) and text_of(value) != "-1" else SignKind.END
    if not is_true(value):
        return None
    if (number := whole_number(value)) is not None and (kind := _count(path, number, noun, count)):
        return kind
    is_pointer = any(words(step) & _POINTERS and "start" not in words(step) for step in path[-2:])
    is_opaque = number is None and (
        name == {"offset"} or (name & {"token", "key", "state"} and name & {"page", "paging"})
    )
    return SignKind.CURSOR if is_pointer or is_opaque else None


def _is_flag(key: str, value: Any, noun: frozenset[str]) -> bool:
    name = words(key)
    if type(value) is bool or (type(value) is str and value.lower() in ("true", "false", "yes", "no", "y", "n")):
        return True
    if value in (0, 1, "0", "1") and ("truncated" in name or re.match("(x-)?is[-_]?last", key, re.IGNORECASE)):
        return True
    return "more" in name and name <= {"more"} | _PLACES | _RECORDS | _COUNTS | noun


def _flag(name: frozenset[str], is_set: bool, noun: frozenset[str]) -> SignKind | None:
    is_about_others = name & _OTHERS and name & (_PLACES | _RECORDS | noun)
    if name & _MORE or is_about_others or name in ({"timed", "out"}, {"limit", "reached"}):
        if name & {"no", "not"}:
            return SignKind.END if is_set else SignKind.MORE
        return SignKind.MORE if is_set else SignKind.END if name & _FURTHER else None
    if name & _END and name <= _END | _PLACES | _RECORDS | noun | {"stream", "reached"}:
        return SignKind.END if is_set else SignKind.MORE
    return None


def _is_next(name: frozenset[str], noun: frozenset[str]) -> bool:
    """Whether it names the next page, as next_page and nextStartAt do, and next_review does not."""
    if "next" not in name:
        return False
    if name & {"page", "start", "offset"}:
        return True
    rest = name - {"next", "request", "call"}
    return not rest & _OTHER_THINGS and (not rest or bool(rest & (_PLACES | _RECORDS | noun)))


def _count(path: Steps, number: int, noun: frozenset[str], count: int) -> SignKind | None:
    name, around = words(path[-1]), words(path[-2]) if len(path) > 1 else frozenset()
    if around & _COUNTS and name <= _RECORDS | noun:  # as in total.value
        name |= around
    if around == {"page"} and name in ({"total"}, {"count"}) and 1 < number < count:
        return SignKind.PAGES
    if name in _PAGE_SIZES:
        return SignKind.FULL if number == count else None
    if "page" in name:
        is_count = name & {"total", "count", "last", "max"} or path[-1].lower().endswith("pages")
        return SignKind.PAGES if is_count and number > 1 and not name & {"per", "size", "item", "record"} else None
    if not name & _COUNTS or name <= _VAGUE or any(words(step) & _OTHER_THINGS for step in path):
        return None
    # Beside an array of columns, row_count is about something else.
    is_nameless = not noun or bool(noun & _RECORDS)
    about = _COUNTS | _RECORDS | noun | {"paging", "pagination", "api"} | ({"row"} if is_nameless else set())
    if not (name <= about or ("total" in name and (is_nameless or path[0] == HEADERS))):
        return None
    return SignKind.MORE if name & {"remaining", "left"} else SignKind.TOTAL


def _next_links(value: Any, place: Place) -> Iterator[Sign]:
    """In an array of links, the one whose relation is "next"."""
    for name, member in value.items() if isinstance(value, dict) else ():
        if not isinstance(member, list):
            yield from _next_links(member, (*place, name))
            continue
        for link in (one for one in member if isinstance(one, dict)) if "link" in words(name) else ():
            address = next((key for key in ("href", "url", "uri") if link.get(key)), None)
            for key in ("rel", "relation", "name") if address else ():
                if re.fullmatch(r"(.*\W)?next([-_]?page)?\W*", text_of(link.get(key)), re.IGNORECASE):
                    relation = json.dumps(link[key]).replace("`", "\\`")
                    path = f"{expression_of((*place, name))}[?{key} == `{relation}`] | [0].{address}"
                    yield Sign(SignKind.NEXT_PAGE, path, link[address])
