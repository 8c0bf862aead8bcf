"""Paging. A read either reaches the end that the server shows or fails: one cut short would look like deletions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import msgspec
from rapidfuzz import fuzz

from importer.feeds.expressions import Data, Expression, column_expression, is_true
from importer.feeds.keys import text_of
from importer.feeds.sources.http import Request, Response, follow
from importer.feeds.sources.reader import records_in
from importer.report.problem import Fault
from importer.report.wording import quote

_COUNTED = ("offset", "page", "after")
"""Here the client says where to go on. In the other kinds the server does."""
_MOST_EMPTY_PAGES = 1000
_LEADS_ON = re.compile(r"next.?(page|token|cursor|url|link|offset|records|$)|continuation|has.?more", re.IGNORECASE)


class Paging:
    def __init__(self, settings: Data, where: str) -> None:
        def expression(name: str, default: str | None = None) -> Expression | None:
            text = settings.get(name, default)
            return Expression(text, where=f"{where}/{name}") if text else None

        self.kind: str = settings["type"]
        self._path = expression("path", "id" if self.kind == "after" else None)
        self._has_more, self._total = expression("hasMore"), expression("total")
        self._param: str = settings.get("param") or settings.get(f"{self.kind}Param") or self.kind
        self._start = settings.get("start", {"offset": 0, "page": 1}.get(self.kind))
        self._increment = settings.get("increment", 0)
        self._limit = {settings.get("limitParam") or "limit": settings["limit"]} if "limit" in settings else {}

    def pages(
        self, request: Request, send: Callable[[Request], Response], path: Expression | None
    ) -> Iterator[list[Any]]:
        first = request = _with(request, self._limit)
        position, received, empty = self._start, 0, 0
        positions: set[str] = set()
        contents: dict[int, int] = {}
        total = None
        for number in range(1, 2**63):
            response = send(
                request if position is None or self.kind in ("next", "link") else _with(first, {self._param: position})
            )
            document = response.document()
            records = records_in(document, path)
            if not isinstance(records, list):
                raise Fault("bad-value", "a page's records are an array, and this is one object")
            more = self._more(document, number)
            total = self._count(document, number, total)
            if records and (earlier := contents.setdefault(hash(msgspec.json.encode(records)), number)) != number:
                if earlier < number - 1:
                    raise Fault("paging", f"this repeats page {earlier}, so the paging goes round in a loop")
                if earlier == 1 and more is not False and total is None:
                    message = (
                        f"this repeats the first page, so the server ignores the paging; is {quote(self._param)} right?"
                    )
                    raise Fault("paging", message + ' If it is, give "total" or "hasMore" to confirm the end')
                return _confirm_end(received, total, more)
            yield records
            received += len(records)
            if more is False or (not more and total is not None and received >= total):
                return _confirm_end(received, total, more)
            position = self._next(position, records, document, response)
            if (
                position is None
                or (not records and self.kind in _COUNTED)
                or (not records and text_of(position) in positions)
            ):
                if number == 1 and self.kind not in _COUNTED and total is None and not more:
                    self._refuse_overlooked(document)
                return _confirm_end(received, total, more)
            if text_of(position) in positions or (empty := 0 if records else empty + 1) > _MOST_EMPTY_PAGES:
                raise Fault("paging", "this leads to a page that was read already, so the paging goes round in a loop")
            positions.add(text_of(position))
            if self.kind in ("next", "link"):
                url = follow(response.url, text_of(position), "the next page")
                # Servers leave keys out of their links.
                kept: list[Any] = [
                    (name, value)
                    for name, value in first.url.params.multi_items()
                    if name in first.kept and name not in url.params
                ]
                request = replace(first, url=url.copy_merge_params(kept) if kept else url)

    def _next(self, position: Any, records: list[Any], document: Any, response: Response) -> Any:
        if self.kind in ("offset", "page"):
            return position + (len(records) if self.kind == "offset" else 1)
        if self._path is None:
            return response.next_link
        if self.kind != "after":
            found = self._path.value(document)
            return found if found and found != "0" else None
        if not records:
            return None
        last = self._path.value(records[-1])
        if last is None or (self._increment and not text_of(last).lstrip("-").isdecimal()):
            raise Fault(
                "paging", f"the last record has no {'number' if self._increment else 'id'} at {quote(self._path.text)}"
            )
        return int(last) + self._increment if self._increment else last

    def _more(self, document: Any, number: int) -> bool | None:
        if self._has_more is None:
            return None
        flag = self._has_more.value(document)
        if flag is None and number == 1:
            raise Fault("paging", f"the answer has no flag at {quote(self._has_more.text)}")
        return None if flag is None else is_true(flag)

    def _count(self, document: Any, number: int, earlier: int | None) -> int | None:
        total = self._total and self._total.value(document)
        if re.fullmatch("[0-9]{1,18}", text_of(total)):
            return int(text_of(total))
        if self._total and number == 1:
            raise Fault("paging", f"the answer has no total at {quote(self._total.text)}")
        return earlier

    def _refuse_overlooked(self, document: Any) -> None:
        """A misspelt path would end every read after its first page."""
        if self._path and self._path.paths and _has(document, self._path.paths[0]):
            return
        others = dict(_scalars(document))
        alike = [path for path in others if self._path and fuzz.ratio(path, self._path.text) >= 85]
        if found := [*alike, *leads_on(document)]:
            where = f"at {quote(self._path.text)}" if self._path else "in a Link header"
            raise Fault("paging", f"the answer has no next page {where}, but it has {quote(found[0])}")


def leads_on(document: Any) -> Data:
    """The paths and values in an answer that seem to say that there is a next page."""
    return {path: value for path, value in _scalars(document) if _LEADS_ON.search(path)}


def _scalars(document: Any, steps: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for name, value in document.items() if isinstance(document, dict) and len(steps) < 3 else ():
        if isinstance(value, dict):
            yield from _scalars(value, (*steps, name))
        elif not isinstance(value, list) and is_true(value):
            yield column_expression((*steps, name)), value


def _has(document: Any, steps: tuple[str, ...]) -> bool:
    return not steps or (isinstance(document, dict) and steps[0] in document and _has(document[steps[0]], steps[1:]))


def _confirm_end(received: int, total: int | None, more: bool | None) -> None:
    if more:
        raise Fault("paging", "the server says that there is more, and gives no further page")
    if total is not None and received < total:
        raise Fault("paging", f"the pages end after {received:,} of {total:,} records")


def _with(request: Request, parameters: Data) -> Request:
    """A request that has a body pages in it."""
    if request.json is not None:
        return replace(request, json=request.json | parameters)
    return replace(request, url=request.url.copy_merge_params(parameters)) if parameters else request
