"""Page numbers in addresses, which the `pager` macro links to."""

from typing import Annotated

from fastapi import Query

from importer.paging import Window

SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


def window(number: int, size: int = SIZE) -> Window:
    return Window((number - 1) * size, size)
