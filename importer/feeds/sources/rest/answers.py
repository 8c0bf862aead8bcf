"""What an API's answer holds: its records, and signs that they are not all there is."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from rapidfuzz import fuzz

from importer.errors import UNREACHABLE
from importer.feeds.expressions.expression import Data, Expression, as_list, column_expression, is_true
from importer.feeds.expressions.routes import Each, Route
from importer.feeds.sources.documents.records import records_in
from importer.feeds.sources.rest.failures import failures_in, is_graphql
from importer.feeds.sources.rest.signs import (
    HEADERS,
    Place,
    Sign,
    SignKind,
    expression_of,
    is_entity,
    keys_of,
    noun_of,
    partial_lists,
    scalars,
    signs_in,
    whole_number,
)
from importer.readers.json_document import parse_json
from importer.remote.client import NO_CONTENT, Response
from importer.report.problem import Fault
from importer.report.wording import quote

IGNORE_IT = 'if that means something else, list it under "ignore"'
_RANGE = re.compile(r"(?!bytes)[^/]*/\s*([0-9]{1,18})")


@dataclass
class ApiAnswer:
    response: Response
    document: Any
    records: list[Any] | Data
    signs: list[Sign]
    size: int | None = None
    """How many records it holds before any filter, if they are in one list."""

    def value(self, expression: Expression) -> Any:
        return value_in(self.response, self.document, expression)

    def paths(self, *kinds: SignKind) -> list[str]:
        return [sign.path for sign in self.signs if sign.kind in kinds]

    @property
    def totals(self) -> dict[str, int]:
        return {sign.path: whole_number(sign.value) or 0 for sign in self.signs if sign.kind is SignKind.TOTAL}

    @property
    def cursors(self) -> list[str]:
        return [] if self.paths(SignKind.END) else self.paths(SignKind.CURSOR)

    def signs_of_more(self) -> list[str]:
        """The paths that suggest further pages, if this is the first."""
        above = [path for path, total in self.totals.items() if self.size is not None and total > self.size]
        is_counted = any(total == self.size and "total" in path.lower() for path, total in self.totals.items())
        return [
            *self.paths(SignKind.NEXT_PAGE, SignKind.MORE),
            *above,
            *self.paths(SignKind.PAGES),
            *self.cursors,
            *(() if is_counted or self.paths(SignKind.END) else self.paths(SignKind.FULL)),
        ]


def value_in(response: Response, document: Any, expression: Expression) -> Any:
    """An expression on an answer can read its headers too."""
    if any(path[0] == HEADERS for path in expression.paths):
        document = (document if isinstance(document, dict) else {}) | {HEADERS: _headers_of(response)}
    return expression.value(document)


def _headers_of(response: Response) -> Data:
    """One such as X-Pagination may hold a JSON object."""
    headers: Data = dict(response.headers)
    for name, value in response.headers.items():
        if "pag" in name and value.startswith("{"):
            with suppress(Fault):
                headers[name] = parse_json(value)
    return headers


class RecordsPath:
    """Finds the records in an answer. Some servers send errors with status 200, which must not read as the end."""

    def __init__(self, path: Expression | None, ignored: Collection[str] = (), *, is_paged: bool = False) -> None:
        self._path, self._ignored = path, ignored
        self._route: Route = path.route if path else ()
        steps = takewhile(lambda step: not isinstance(step, Each), self._route)
        self._place: Place = tuple(step for step in steps if not isinstance(step, Each))
        """The path of the array or object that holds the records."""
        self._has_entries = Each.ENTRY in self._route[len(self._place) :][:1]
        keys = keys_of(self._place)
        self._paged = {keys[:depth] for depth in range(len(keys) * is_paged)}
        """The paths of the objects around the records. Their flags are about paging, not about a list cut short."""
        self._array: str | None = None

    def of(self, response: Response) -> ApiAnswer:
        document = response.document()
        if document is NO_CONTENT:
            return ApiAnswer(response, document, [], [])
        records = self._records(document)
        noun, members = self._noun(document, records), self._members(document, records)
        count = len(records) if members is None else len(members)
        signs = list(_signs_in_headers(response, noun, count))
        signs += self._signs_around(document, noun, count) if isinstance(records, list) else ()
        is_counted = isinstance(records, list) and (members is not None or not (self._path and self._path.reshapes))
        listed = [*records, *(members or ())] if isinstance(records, list) else []
        self._refuse_partial_lists(document, listed, signs)
        counting = [sign for sign in signs if self._counts(sign.path)]
        return ApiAnswer(response, document, records, counting, count if is_counted else None)

    def _signs_around(self, document: Any, noun: str, count: int) -> Iterator[Sign]:
        records = expression_of((self._array,) if self._array else self._place)
        own = (f"{records}." if records else "") if self._has_entries else f"{records}["
        for place, holder in self._envelope(document):
            if not place or isinstance(place[-1], int) or is_entity(holder):  # an outer search covers the others
                found = signs_in(holder, noun, count, place)
                yield from (sign for sign in found if not f"{sign.path}[".startswith(own))

    def _refuse_partial_lists(self, document: Any, records: list[Any], signs: list[Sign]) -> None:
        known = {re.sub(r"\[[0-9]+\]", "", sign.path).removeprefix(".") for sign in signs}
        for holder, path in partial_lists(document, set(map(id, records))) if isinstance(document, dict | list) else ():
            if path not in known and holder not in self._paged and self._counts(path):
                message = f'a list within the answer has more, by {quote(path)}; read it under "children"'
                raise Fault("paging", f'{message} or, if the feed does not need it, list that path under "ignore"')

    def _members(self, document: Any, records: list[Any] | Data) -> list[Any] | None:
        """The records as the answer has them, before any filter. None if they come from several lists."""
        if self._path is None or not isinstance(records, list):
            return as_list(records)
        if len(self._route) != len(self._place) + 1:
            return None
        for step in self._place:
            document = _member(document, step)
        return list(document.values()) if isinstance(document, dict) else document

    def _envelope(self, document: Any) -> Iterator[tuple[Place, Data]]:
        """The objects around the records, and those beside them where they are one element of an array."""
        for depth, step in enumerate(self._place or [""]):
            place, inner = self._place[:depth], _member(document, step)
            if isinstance(document, dict):
                yield place, document
            elif isinstance(inner, list) and depth == len(self._place) - 1:
                yield from (((*place, n), one) for n, one in enumerate(document) if isinstance(one, dict))
            document = inner

    def _records(self, document: Any) -> list[Any] | Data:
        try:
            records = records_in(document, self._path)
        except Fault as fault:
            failure = self._failure(document, is_empty=True)
            raise Fault(UNREACHABLE, f"{fault.message} ({failure})") if failure else fault from None
        if failure := self._failure(document, is_empty=not records):
            raise Fault(UNREACHABLE, f"{failure}, so its records may be only a part; {IGNORE_IT}")
        return records

    def _counts(self, path: str) -> bool:
        return not any(f"{path}.".lower().startswith(f"{ignored}.".lower()) for ignored in self._ignored)

    def _failure(self, document: Any, *, is_empty: bool) -> str | None:
        if self._route and not self._place and not is_graphql(document):  # the answer is all records
            return None
        for place, holder in self._envelope(document):
            for found in failures_in(holder, place, is_empty=is_empty):
                if found != self._place[: len(found)] and self._counts(path := expression_of(found)):
                    return f"the answer reports a failure under {quote(path)}"
        return None

    def _noun(self, document: Any, records: list[Any] | Data) -> str:
        """What the answer calls its records."""
        if self._path or not isinstance(document, dict):
            return noun_of(self._path.paths[0] if self._path and self._path.paths else ())
        array: str = next(name for name, value in document.items() if value is records)
        self._array = self._array or array
        if array != self._array:
            raise Fault("bad-value", f"other answers have records at {quote(self._array)}, and this has none")
        return array


def _member(value: Any, step: str | int) -> Any:
    if isinstance(value, list) and isinstance(step, int):
        return value[step] if step < len(value) else None
    return value.get(step) if isinstance(value, dict) else None


def _signs_in_headers(response: Response, noun: str, count: int) -> Iterator[Sign]:
    yield from signs_in(_headers_of(response), noun, count, (HEADERS,))
    if response.next_link:
        yield Sign(SignKind.NEXT_PAGE, f"{HEADERS}.link", response.next_link)
    path = column_expression((HEADERS, "content-range"))
    if part := _RANGE.fullmatch(response.headers.get("content-range", "")):
        yield Sign(SignKind.TOTAL, path, part[1])
    elif response.status == 206:
        yield Sign(SignKind.FULL, path, "206 Partial Content")


def similar_paths(document: Any, path: str) -> list[str]:
    """The paths in an answer that `path` may be a misspelling of."""
    paths = (expression_of(place) for place, value in scalars(document) if is_true(value))
    return [other for other in paths if fuzz.ratio(other, path) >= 85]
