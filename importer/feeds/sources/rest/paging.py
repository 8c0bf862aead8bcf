"""Paging. A read either reaches the end that the server shows or fails: one cut short would look like deletions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from importer.feeds.expressions.expression import Data, Expression, is_true
from importer.feeds.expressions.keys import text_of
from importer.feeds.sources.rest.answers import IGNORE_IT, ApiAnswer, RecordsPath, similar_paths
from importer.feeds.sources.rest.signs import SignKind, whole_number
from importer.feeds.sources.rest.tally import PageTally, are_the_same
from importer.remote.client import NO_CONTENT, Request, Response, StatusError, follow, with_parameters
from importer.report.problem import Fault
from importer.report.wording import quote

Send = Callable[[Request], Response]

COUNTED = ("offset", "page", "after")
"""The kinds of paging in which the client works out the next page. In the others the server names it."""
_MOST_EMPTY_PAGES = 1000
_NO_SUCH_PAGE, _BAD_REQUEST = (404, 416), (400, 422)


class Paginator:
    def __init__(self, settings: Data, where: str) -> None:
        def expression(name: str, default: str | None = None) -> Expression | None:
            text = settings.get(name, default)
            return Expression(text, where=f"{where}/{name}") if text else None

        self.kind: str = settings["type"]
        self.can_shift = not settings.get("stable", self.kind == "after")
        """Also true for links and tokens, which may stand for an offset."""
        self._path = expression("path", "id" if self.kind == "after" else None)
        self._has_more, self._total = expression("hasMore"), expression("total")
        self._param: str = settings.get("param") or settings.get(f"{self.kind}Param") or self.kind
        self._start = settings.get("start", {"offset": 0, "page": 1}.get(self.kind))
        self._increment = settings.get("increment", 0)
        self._limit = {settings.get("limitParam") or "limit": settings["limit"]} if "limit" in settings else {}
        self._has_first_params: bool = settings.get("firstPageParams", True)
        self._keeps_params: bool = settings.get("keepParams", False)
        self._ends_with_no_content: bool = settings.get("endsWithNoContent", False)
        self._may_start_at_zero = self.kind == "page" and "start" not in settings

    def pages(self, bare: Request, send: Send, selection: RecordsPath, tally: PageTally) -> Iterator[list[Any]]:
        def ask(request: Request) -> ApiAnswer:
            answer = selection.of(send(request))
            if not isinstance(answer.records, list):
                raise Fault("bad-value", "a page's records are an array, and this is one object")
            return answer

        position, empty = self._start, 0
        positions: set[str] = set()
        answer = ask(self._at(bare, position) if self._has_first_params else bare)
        if self._may_start_at_zero:
            self._refuse_page_zero(bare, ask, list(answer.records))
        while True:
            records, more = list(answer.records), self._more(answer, tally.pages == 0)
            if self._is_repeat(records, tally, self._totals(answer, tally.pages == 0)):
                return tally.confirm_end(more)
            tally.add(records)
            yield records
            position = self._next(position, answer)
            if self._is_last(answer, position, more, tally, positions):
                self._refuse_gap(bare, ask, answer, position, tally)
                return self._confirm_end(answer, more, tally)
            if text_of(position) in positions or (empty := 0 if records else empty + 1) > _MOST_EMPTY_PAGES:
                raise Fault("paging", "this leads to a page that was read already, so the paging goes round in a loop")
            positions.add(text_of(position))
            is_link = self.kind in ("next", "link")
            request = self._linked(bare, answer, position) if is_link else self._at(bare, position)
            goes_on = more or not tally.is_at_total or answer.paths(SignKind.NEXT_PAGE, SignKind.MORE)
            if self.kind not in COUNTED or (goes_on and more is not False):
                previous, answer = answer, ask(request)
                if answer.document is NO_CONTENT and not self._ends_with_no_content:
                    self._refuse_missing_page(previous, more, tally)
            elif beyond := self._past_the_end(request, ask, more, tally):
                answer = beyond
            else:
                return tally.confirm_end(more, is_announced=True)

    def _at(self, bare: Request, position: Any) -> Request:
        return _with(bare, self._limit | ({} if position is None else {self._param: position}))

    def _linked(self, bare: Request, answer: ApiAnswer, link: Any) -> Request:
        """The request for a link, with the API keys that servers leave out of their links."""
        first, url = _with(bare, self._limit), follow(answer.response.url, text_of(link), "the next page")
        kept = [
            (name, value)
            for name, value in first.url.params.multi_items()
            if (self._keeps_params or name in first.kept) and name not in url.params
        ]
        return replace(first, url=with_parameters(url, kept))

    def _next(self, position: Any, answer: ApiAnswer) -> Any:
        if self.kind in ("offset", "page"):
            return position + (len(answer.records) if self.kind == "offset" else 1)
        if self._path is None:
            return answer.response.next_link
        if self.kind != "after":
            found = answer.value(self._path)
            return found if found and found != "0" else None
        if not answer.records:
            return None
        last = self._path.value(list(answer.records)[-1])
        if last is None or (self._increment and not re.fullmatch("-?[0-9]{1,99}", text_of(last))):
            wanted = "number" if self._increment else "id"
            raise Fault("paging", f"the last record has no {wanted} at {quote(self._path.text)}")
        return int(last) + self._increment if self._increment else last

    def _more(self, answer: ApiAnswer, is_first: bool) -> bool | None:
        if self._has_more is None:
            return None
        flag = answer.value(self._has_more)
        if flag is None and is_first:
            raise Fault("paging", f"the answer has no flag at {quote(self._has_more.text)}")
        return None if flag is None else is_true(flag)

    def _totals(self, answer: ApiAnswer, is_first: bool) -> dict[str, int]:
        """By path. The one that the feed names stands in for those that the answer seems to have."""
        if self._total is None:
            return answer.totals
        # Content-Range has it after a slash.
        if (total := whole_number(text_of(answer.value(self._total)).rpartition("/")[2])) is not None:
            return {"": total}
        if is_first:
            raise Fault("paging", f"the answer has no total at {quote(self._total.text)}")
        return {}

    def _is_repeat(self, records: list[Any], tally: PageTally, totals: dict[str, int]) -> bool:
        """Past the end, some servers send their last page again."""
        tally.expect(totals, is_empty=not records)
        earlier = tally.page_like(records)
        if earlier and earlier < tally.pages:
            raise Fault("paging", f"this repeats page {earlier}, so the paging goes round in a loop")
        if earlier == 1 and not tally.is_short_of_total:
            message = f"this repeats the first page, so the server ignores the paging; is {quote(self._param)} right?"
            raise Fault("paging", message + ' If it is, give "total" or "hasMore" to confirm the end')
        return bool(earlier)

    def _is_last(
        self, answer: ApiAnswer, position: Any, more: bool | None, tally: PageTally, positions: set[str]
    ) -> bool:
        if self.kind in COUNTED:
            return not answer.records
        if position is None or more is False:
            return True
        return not answer.records and (text_of(position) in positions or (not more and tally.is_at_total))

    def _past_the_end(
        self, request: Request, ask: Callable[[Request], ApiAnswer], more: bool | None, tally: PageTally
    ) -> ApiAnswer | None:
        """The page after the announced end, if it has new records: a total may be capped, or the size of a page."""
        try:
            answer = ask(request)
        except StatusError as refusal:
            # A server that caps its total answers a deeper page as a bad request, but its last page is then full.
            may_be_capped = more is None and tally.ends_on_a_full_page
            if refusal.status in _NO_SUCH_PAGE or (refusal.status in _BAD_REQUEST and not may_be_capped):
                return None
            advice = '; it may cap what it lists. If it does not, give "hasMore"' * (refusal.status in _BAD_REQUEST)
            raise Fault(refusal.code, f"asked past the end that it announced, {refusal.message}{advice}") from None
        except Fault as fault:
            if fault.code != "not-found":  # an answer without the array
                raise
            return None
        return answer if tally.has_news(list(answer.records)) else None

    def _refuse_gap(
        self, bare: Request, ask: Callable[[Request], ApiAnswer], answer: ApiAnswer, position: Any, tally: PageTally
    ) -> None:
        """A server that filters its pages may leave one empty. Others link on from any page, so the next decides."""
        for path in answer.paths(SignKind.NEXT_PAGE)[:1] if self.kind in ("offset", "page") else ():
            size = max([tally.first_page_size, *self._limit.values(), 1]) if self.kind == "offset" else 0
            if self._past_the_end(self._at(bare, position + size), ask, False, tally):
                advice = f'page by its link: "type": next, "path": {quote(path)}'
                raise Fault("paging", f"this page is empty, and a later one has records; {advice}")

    def _refuse_page_zero(self, bare: Request, ask: Callable[[Request], ApiAnswer], first: list[Any]) -> None:
        """Fails if pages count from 0 and the feed starts at 1, which would silently leave a page out."""
        number = 0 if self._has_first_params else 1
        advice = 'give "start": 0 if pages count from there, or else 1'
        try:
            left_out = list(ask(self._at(bare, number)).records)
        except Fault as fault:
            # A server that counts from 1 refuses page 0, and then its default is page 1.
            is_refused = isinstance(fault, StatusError) and fault.status in (*_NO_SUCH_PAGE, *_BAD_REQUEST)
            if not ((is_refused or fault.code == "not-found") and number == 0 and self._is_default(bare, ask, first)):
                raise Fault(fault.code, f"asked for {self._param}={number}, {fault.message}; {advice}") from None
            left_out = []
        if left_out and not are_the_same(left_out, first):
            raise Fault("paging", f"{self._param}={number} has records of its own; {advice}")
        self._may_start_at_zero = not first

    def _is_default(self, bare: Request, ask: Callable[[Request], ApiAnswer], page: list[Any]) -> bool:
        try:
            return are_the_same(list(ask(self._at(bare, None)).records), page)
        except Fault:
            return False

    def _refuse_missing_page(self, previous: ApiAnswer, more: bool | None, tally: PageTally) -> None:
        """An answer without content cannot show the end, so the page before it must not have promised more."""
        links_on = self.kind not in COUNTED or previous.paths(SignKind.NEXT_PAGE)
        if more or (links_on and not tally.is_at_total):
            advice = 'if its pages always end like that, give the paging "endsWithNoContent": true'
            raise Fault("paging", f"the server announced this page, and answered 204 No Content; {advice}")
        self._refuse_early_end(previous, more, tally)

    def _confirm_end(self, answer: ApiAnswer, more: bool | None, tally: PageTally) -> None:
        if tally.pages == 1 and self.kind not in COUNTED and more is None:
            self._refuse_overlooked(answer)
        self._refuse_early_end(answer, more, tally)
        tally.confirm_end(more, is_announced=self.kind not in COUNTED)

    def _refuse_early_end(self, answer: ApiAnswer, more: bool | None, tally: PageTally) -> None:
        for path in answer.paths(SignKind.MORE) if more is None else ():
            raise Fault("paging", f"the pages end, and {quote(path)} says that there is more; {IGNORE_IT}")
        reached = tally.pages + (max((self._start or 0) - 1, 0) if self.kind == "page" else 0)
        for kind, path, value in answer.signs:
            if kind is SignKind.PAGES and "max" not in path.lower() and (pages := whole_number(value) or 0) > reached:
                message = f"the pages end after {reached:,} of {pages:,}, by {quote(path)}"
                raise Fault("paging", f"{message}; {IGNORE_IT}")

    def _refuse_overlooked(self, answer: ApiAnswer) -> None:
        """Fails if the only page has a next link under another name: the feed's path is then probably misspelt."""
        path = self._path
        if path and path.paths and _has(answer.document, path.paths[0]):
            return
        found = [
            *(similar_paths(answer.document, path.text) if path else ()),
            *answer.paths(SignKind.NEXT_PAGE, SignKind.PAGES),
        ]
        for sign in [*found, *answer.cursors]:
            where = f"at {quote(path.text)}" if path else "in a Link header"
            raise Fault("paging", f"the answer has no next page {where}, but it has {quote(sign)}; {IGNORE_IT}")


def _has(document: Any, steps: tuple[str, ...]) -> bool:
    return not steps or (isinstance(document, dict) and steps[0] in document and _has(document[steps[0]], steps[1:]))


def _with(request: Request, parameters: Data) -> Request:
    """A request that has a body pages in it."""
    if request.json is None:
        return replace(request, url=with_parameters(request.url, parameters))
    body = request.json
    for name, value in parameters.items():
        body = _put(body, name, value)
    return replace(request, json=body)


def _put(body: Data, name: str, value: Any) -> Data:
    """A dotted name leads into the body's objects, as in GraphQL's variables.after."""
    first, _, rest = name.partition(".")
    if rest and isinstance(body.get(first), dict):
        return body | {first: _put(body[first], rest, value)}
    return body | {name: value}
