"""Paging. A read either reaches the end that the server shows or fails: one cut short would look like deletions."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from rapidfuzz import fuzz

from importer.feeds.expressions import Data, Expression, is_true
from importer.feeds.keys import text_of
from importer.feeds.sources.answers import Selection, leads_on, scalars
from importer.feeds.sources.http import Request, Response, follow, with_parameters
from importer.report.problem import Fault
from importer.report.wording import quote

Send = Callable[[Request], Response]

COUNTED = ("offset", "page", "after")
"""Here the client says where to go on. In the other kinds the server does."""
_MOST_EMPTY_PAGES = 1000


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
        self._may_start_at_zero = self.kind == "page" and "start" not in settings

    def pages(self, request: Request, send: Send, selection: Selection) -> Iterator[list[Any]]:
        first = request = _with(request, self._limit)
        position, empty = self._start, 0
        positions: set[str] = set()
        tally = _Tally(can_shift=self.kind in ("offset", "page"))
        for number in range(1, 2**63):
            response = send(
                request if position is None or self.kind in ("next", "link") else _with(first, {self._param: position})
            )
            document = response.document()
            records = selection.of(document)
            if not isinstance(records, list):
                raise Fault("bad-value", "a page's records are an array, and this is one object")
            more = self._more(document, number)
            tally.expect(self._count(document, number))
            if number == 1 and self._may_start_at_zero and tally.total is None:
                self._refuse_page_zero(_with(first, {self._param: 0}), send, selection, records)
            if earlier := tally.repeated(number, records):
                if earlier < number - 1:
                    raise Fault("paging", f"this repeats page {earlier}, so the paging goes round in a loop")
                if earlier == 1 and more is not False and tally.total is None:
                    message = (
                        f"this repeats the first page, so the server ignores the paging; is {quote(self._param)} right?"
                    )
                    raise Fault("paging", message + ' If it is, give "total" or "hasMore" to confirm the end')
                return tally.confirm_end(more)
            tally.add(records)
            yield records
            if more is False:
                return tally.confirm_end(more)
            position = self._next(position, records, document, response)
            # What is given as the total may be the size of a page, so the server's own way on counts for more.
            goes_on = more or (records and (self.kind not in COUNTED or response.next_link or leads_on(document)))
            if (
                position is None
                or (not goes_on and tally.received == tally.total)
                or (not records and (self.kind in COUNTED or text_of(position) in positions))
            ):
                if number == 1 and self.kind not in COUNTED and tally.total is None and not more:
                    self._refuse_overlooked(document)
                return tally.confirm_end(more)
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
                request = replace(first, url=with_parameters(url, kept))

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
        if last is None or (self._increment and not re.fullmatch("-?[0-9]{1,99}", text_of(last))):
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

    def _count(self, document: Any, number: int) -> int | None:
        total = self._total and self._total.value(document)
        if re.fullmatch("[0-9]{1,18}", text_of(total)):
            return int(text_of(total))
        if self._total and number == 1:
            raise Fault("paging", f"the answer has no total at {quote(self._total.text)}")
        return None

    def _refuse_page_zero(self, request: Request, send: Send, selection: Selection, page_one: list[Any]) -> None:
        """Where pages count from 0, nothing else would show that the first is left out."""
        page_zero: Any = []
        with suppress(Fault):
            page_zero = selection.of(send(request).document())
        if page_zero and page_zero != page_one and not _have_the_same_ids(page_zero, page_one):
            message = f'{self._param}=0 has records of its own; give "start": 0 if pages count from there, or else 1'
            raise Fault("paging", message)
        self._may_start_at_zero = not page_one

    def _refuse_overlooked(self, document: Any) -> None:
        """A misspelt path would end every read after its first page."""
        if self._path and self._path.paths and _has(document, self._path.paths[0]):
            return
        others = dict(scalars(document))
        alike = [path for path in others if self._path and fuzz.ratio(path, self._path.text) >= 85]
        if found := [*alike, *leads_on(document)]:
            where = f"at {quote(self._path.text)}" if self._path else "in a Link header"
            raise Fault("paging", f"the answer has no next page {where}, but it has {quote(found[0])}")


class _Tally:
    """What the pages of one read have given, held against the server's total."""

    def __init__(self, *, can_shift: bool) -> None:
        self.received = 0
        self._can_shift = can_shift
        """Pages that are asked for by position skip records when the list changes, or has no fixed order."""
        self._total: int | None = None
        self._first_total = self._repeats = 0
        self._first_page: list[Any] = []
        self._pages: dict[int, int] = {}
        self._records: set[int] = set()

    @property
    def total(self) -> int | None:
        """One that the records have passed is an estimate, or counts something else."""
        return self._total if self._total is not None and self.received <= self._total else None

    def expect(self, total: int | None) -> None:
        if total is None:
            return
        # Past the end, some servers count nothing.
        if self._can_shift and self.total is not None and self.received < self.total > total:
            message = f"the total fell from {self.total:,} to {total:,} during the read, so a record may be skipped"
            raise Fault("paging", f"{message}; run it again")
        self._total, self._first_total = total, self._first_total or total

    def repeated(self, number: int, records: list[Any]) -> int | None:
        """The earlier page that had these records."""
        if number == 1:
            self._first_page = records
        elif _have_the_same_ids(records, self._first_page):
            return 1
        earlier = self._pages.setdefault(_digest(records), number)
        return earlier if records and earlier != number else None

    def add(self, records: list[Any]) -> None:
        self.received += len(records)
        if self._can_shift and self._total is not None:
            digests = list(map(_digest, records))
            self._repeats += sum(digest in self._records for digest in digests)
            self._records.update(digests)

    def confirm_end(self, more: bool | None) -> None:
        if more:
            raise Fault("paging", "the server says that there is more, and gives no further page")
        if self._total is not None and self.received < self._total:
            raise Fault("paging", f"the pages end after {self.received:,} of {self._total:,} records")
        if self._repeats and (distinct := self.received - self._repeats) < self._first_total:
            message = f"the pages overlap, and hold only {distinct:,} of {self._first_total:,} records"
            raise Fault("paging", f'{message}; ask for a fixed order in "params"')


def _digest(value: Any) -> int:
    return hash(msgspec.json.encode(value))


def _have_the_same_ids(page: list[Any], other: list[Any]) -> bool:
    """A signed link or a time of reading makes the same records differ."""
    ids, others = ([one.get("id") if isinstance(one, dict) else None for one in some] for some in (page, other))
    return ids == others and len(set(map(text_of, ids))) == len(ids) > 1


def _has(document: Any, steps: tuple[str, ...]) -> bool:
    return not steps or (isinstance(document, dict) and steps[0] in document and _has(document[steps[0]], steps[1:]))


def _with(request: Request, parameters: Data) -> Request:
    """A request that has a body pages in it."""
    if request.json is not None:
        return replace(request, json=request.json | parameters)
    return replace(request, url=with_parameters(request.url, parameters))
