"""One page of a list, for the `pager` macro."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Self, TypeVar

from fastapi import Query

from importer.store.lookups import Window

T = TypeVar("T")

SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


def window(number: int, size: int = SIZE) -> Window:
    return Window((number - 1) * size, size)


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: Sequence[T]
    total: int
    window: Window

    @classmethod
    def of(cls, everything: Sequence[T], part: Window) -> Self:
        return cls(everything[part.offset : part.offset + part.limit], len(everything), part)

    @property
    def number(self) -> int:
        return self.window.offset // self.window.limit + 1

    @property
    def last(self) -> int:
        return max(-(-self.total // self.window.limit), 1)
