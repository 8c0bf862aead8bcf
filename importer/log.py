"""Events with their facts, on the standard `importer` logger, so that a host program decides what is shown."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_logger = logging.getLogger("importer")
_bound: ContextVar[dict[str, object]] = ContextVar("log facts")


@contextmanager
def bound(**facts: object) -> Iterator[None]:
    """Every event within the block has these facts too."""
    token = _bound.set(_bound.get({}) | facts)
    try:
        yield
    finally:
        _bound.reset(token)


def info(event: str, **facts: object) -> None:
    _logger.info(event, extra=_bound.get({}) | facts)


def warning(event: str, **facts: object) -> None:
    _logger.warning(event, extra=_bound.get({}) | facts)


def error(event: str, *, exc_info: bool | BaseException = False, **facts: object) -> None:
    _logger.error(event, exc_info=exc_info, extra=_bound.get({}) | facts)
