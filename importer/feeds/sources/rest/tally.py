"""Counting the records of one read's pages, and checking them against the server's totals."""

from collections import deque
from typing import Any

import msgspec

from importer.feeds.plugin import SkipRisk
from importer.feeds.plugin.records import record_digest
from importer.feeds.sources.rest.answers import IGNORE_IT
from importer.report.problem import Fault
from importer.report.wording import quote


class PageTally:
    def __init__(self, *, can_shift: bool, is_filtered: bool) -> None:
        """If the records are `is_filtered`, only a total that the feed names can be about them."""
        self.pages = self._received = self._repeats = 0
        self._can_shift, self._is_filtered = can_shift, is_filtered
        self._is_one_answer = False
        self.shift: str | None = None
        """What shows that the pages have shifted."""
        self._totals: dict[str, int] = {}
        """The lowest of each, by its path. "" is the one that the feed names."""
        self._first_page: list[Any] = []
        self._last_pages: deque[list[Any]] = deque(maxlen=2)
        self._page_numbers: dict[int, int] = {}
        self._records: set[int] = set()

    @property
    def skip_risk(self) -> SkipRisk:
        if not self.pages or not self._can_shift:
            return SkipRisk.PAGED if self.pages else SkipRisk.NONE
        return SkipRisk.SHIFTED if self.shift else SkipRisk.ONE_PAGE if self._is_one_answer else SkipRisk.MAY_SHIFT

    @property
    def is_at_total(self) -> bool:
        return self._received == self._totals.get("")

    @property
    def is_short_of_total(self) -> bool:
        return self._received < self._totals.get("", 0)

    @property
    def first_page_size(self) -> int:
        return len(self._first_page)

    @property
    def ends_on_a_full_page(self) -> bool:
        return self.pages > 1 and len(self._last_pages[-1]) >= len(self._first_page)

    def expect(self, totals: dict[str, int], *, is_empty: bool) -> None:
        for path, total in totals.items():
            # Past the end, some servers count nothing.
            if not (is_empty and path in self._totals and not total) and not (path and self._is_filtered):
                lowest = self._totals.setdefault(path, total)
                if self._received < lowest > total:
                    self.shift = f"the total fell from {lowest:,} to {total:,} during the read"
                self._totals[path] = min(lowest, total)

    def page_like(self, records: list[Any]) -> int | None:
        """The number of the earlier page that had these records."""
        if not records or not self.pages:
            return None
        return 1 if are_the_same(records, self._first_page) else self._page_numbers.get(_digest(records))

    def has_news(self, records: list[Any]) -> bool:
        """Whether any record is new. Past the end, a server may repeat its first page or its last records."""
        known = {record_digest(record) for page in (self._first_page, *self._last_pages) for record in page}
        return any(record_digest(record) not in known for record in records)

    def add(self, records: list[Any]) -> None:
        self.pages += 1
        self._received += len(records)
        self._first_page = records if self.pages == 1 else self._first_page
        self._last_pages.append(records)
        self._page_numbers[_digest(records)] = self.pages
        if self._can_shift and self._totals:
            digests = list(map(_digest, records))
            self._repeats += sum(digest in self._records for digest in digests)
            self._records.update(digests)

    def confirm_end(self, more: bool | None, *, is_announced: bool = False) -> None:
        if more:
            raise Fault("paging", "the server says that there is more, and gives no further page")
        self._is_one_answer = self.pages == 1 and (is_announced or not self._received)
        for path, total in self._totals.items():
            by = f", by {quote(path)}; {IGNORE_IT}" * bool(path)
            if self._received < total:
                raise Fault("paging", f"the pages end after {self._received:,} of {total:,} records{by}")
            if (distinct := self._received - self._repeats) < total:
                message = f"the pages overlap, and hold only {distinct:,} of {total:,} records"
                raise Fault("paging", f'{message}; ask for a fixed order in "params"')


def are_the_same(page: list[Any], other: list[Any]) -> bool:
    """Also by their ids alone, since a signed link or a timestamp may differ with each request."""
    ids = list(map(record_digest, page))
    return page == other or (ids == list(map(record_digest, other)) and len(set(ids)) == len(ids) > 1)


def _digest(value: Any) -> int:
    return hash(msgspec.json.encode(value))
