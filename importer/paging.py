"""Long lists are read a page at a time."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")

ACCENTS = "[\u0300-\u036f]"


def alphabetical(text: str) -> str:
    """The key by which people expect names to be sorted: letter case and accents do not count."""
    return re.sub(ACCENTS, "", unicodedata.normalize("NFKD", text)).lower()


@dataclass(frozen=True)
class Window:
    """The part of a list that is wanted; by default, all of it."""

    offset: int = 0
    limit: int = 2**30
    count_limit: int = -1
    """How far to count the whole list; -1 is to its end."""
    after: Sequence[str | int] | None = None
    """The `cursor` of the previous page."""
    descending: bool = False

    def of(self, everything: Sequence[T]) -> "Page[T]":
        return Page(list(everything[self.offset : self.offset + self.limit]), len(everything), self)


ALL = Window()


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    """The length of the whole list."""
    window: Window
    cursor: Sequence[str | int] | None = None
    """The last item's sort key, if more items follow."""
    may_have_more: bool = False
    """The list was not counted to its end, so `total` is only its least length."""

    def with_items(self, items: Iterable[U]) -> "Page[U]":
        return Page(list(items), self.total, self.window, self.cursor, self.may_have_more)

    @property
    def number(self) -> int:
        return self.window.offset // self.window.limit + 1

    @property
    def last_number(self) -> int:
        return max(self.total - 1, 0) // self.window.limit + 1
