"""A limit on the work for one query. A short one can be vast: thirty CTEs that each double the columns of the last.

It counts steps and not seconds, so that a query has the same lineage on every run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_left = ContextVar[int]("steps left")


class OverBudget(Exception):
    pass


@contextmanager
def budget(steps: int) -> Iterator[None]:
    token = _left.set(steps)
    try:
        yield
    finally:
        _left.reset(token)


def spend(steps: int) -> None:
    _left.set(left := _left.get() - steps)
    if left < 0:
        raise OverBudget
