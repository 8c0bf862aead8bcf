"""Failures that a server reports within an answer whose status is 200."""

from collections.abc import Iterator
from typing import Any

from importer.feeds.expressions.expression import Data, is_true
from importer.feeds.sources.rest.signs import Place, is_entity, whole_number, words

_FAULTS = {"error", "fault", "exception", "failure"}
_DETAILS = {"code", "message", "msg", "description", "detail", "text"}
_BAD_STATES = {"fail", "failed", "failure", "pending"}
_GRAPHQL = {"data", "errors", "extensions"}


def is_graphql(document: Any) -> bool:
    return isinstance(document, dict) and {"data", "errors"} <= document.keys() <= _GRAPHQL


def failures_in(holder: Data, place: Place, *, is_empty: bool) -> Iterator[Place]:
    """`holder` is an object around the records. In an answer that `is_empty`, weaker hints count too."""
    if is_entity(holder) and not is_empty:
        return
    for name, value in holder.items():
        if _is_error(name, value, holder) or ("id" not in holder and _is_bad_outcome(words(name), value, is_empty)):
            yield (*place, name)
        elif isinstance(value, dict) and words(name) & {"meta", "metadata", "status"}:
            yield from failures_in(value, (*place, name), is_empty=is_empty)


def _is_error(name: str, value: Any, holder: Data) -> bool:
    if name.lower() in ("ok", "success") and not is_entity(holder):
        return value in (False, "false", "False")
    return name.lower() in ("error", "errors") and _is_failure(value)


def _is_bad_outcome(name: frozenset[str], value: Any, is_empty: bool) -> bool:
    """Whether a field such as `status` or `errorCode` says that the request failed."""
    if name and name <= {"status", "code"}:
        state = value.lower() if isinstance(value, str) else None
        is_bad = state in _BAD_STATES or 400 <= (whole_number(value) or 0) < 600
        return state in ("error", "partial") or (is_empty and is_bad)
    return is_empty and bool(name & _FAULTS) and name <= _FAULTS | _DETAILS and _is_failure(value)


def _is_failure(error: Any) -> bool:
    if isinstance(error, dict):
        return error.get("code") not in (0, 200, "0") and any(map(_is_failure, error.values()))
    return is_true(error) and str(error).lower().strip("0") not in ("", "ok", "success")
