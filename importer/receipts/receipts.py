"""A sync's receipts, from the start of a job to its end.

A *receipt* says that a command about an asset would change nothing and give no problem, and names the rows that it
lists and relies on. A command gets one if it has just created its asset, or has changed nothing.

A job skips the commands whose receipts still hold, and applies the others. Only then can it tell whether those have
disturbed a skipped one. If so, it is rolled back and applied again, with fewer receipts.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, count

import msgspec
from pyroaring import BitMap64

from importer import log
from importer.ownership.claims import Author
from importer.readers.fingerprints import DiskIndex, Known
from importer.receipts import lapses
from importer.receipts.book import Book, Issue
from importer.receipts.page import Page
from importer.resolvers.aliases import Aliases
from importer.store import receipts as stored
from importer.store.store import Store


class Receipts:
    def __init__(self, store: Store, book: Book, exempt: BitMap64, *, gives_new: bool) -> None:
        """The book's receipts must hold now. In this job, the `exempt` assets neither use one nor get one."""
        self._store, self._book, self._exempt, self.gives_new = store, book, exempt, gives_new
        self._page_numbers = count()
        self._has_retried = False
        self.skipped = BitMap64()
        # These three keep what a pass that was rolled back has added, which only errs on the safe side.
        self.relied_on = BitMap64()
        """At least all the rows that the skipped commands lead to."""
        self.repeated = BitMap64()
        """The assets that several commands are about."""
        self.redefined = BitMap64()
        """The rows that the applier has renamed, moved, retyped or been asked to remove, if only for a moment."""

    def known(self, most_in_memory: int) -> Known:
        """The assets by the fingerprints of the commands that may be skipped."""
        usable = self._book.valid - self._exempt
        entries = chain.from_iterable(zip(page.fingerprints, page.assets, strict=False) for page in self.pages(usable))
        return dict(entries) if len(usable) <= most_in_memory else DiskIndex(entries, len(usable))

    def pages(self, assets: BitMap64) -> Iterator[Page]:
        return (page.of(wanted) for page, wanted in self._book.pages(self._store, assets))

    def add(self, page: Page, assets: BitMap64) -> None:
        """`assets` are those that the page is about."""
        number = next(self._page_numbers)
        stored.add_page(self._store, self._book.sync, number, assets, msgspec.msgpack.encode(page))

    def void_disturbed(self) -> bool:
        """Called once the commands are applied. Returns whether some were wrongly skipped."""
        if not self.skipped or not (disturbed := self._lapsed(self.skipped)):
            log.info("commands_skipped", count=len(self.skipped))
            return False
        log.info("skipped_commands_disturbed", count=len(disturbed))
        self._book.void(self._book.valid if self._has_retried else disturbed)
        self.skipped, self._has_retried = BitMap64(), True
        return True

    def save(self, listed: BitMap64, given: BitMap64, peers: Sequence[Author], aliases: Aliases) -> None:
        """Called after the job's last write, with the assets that it has listed and those it has `given` receipts."""
        book = self._book
        book.void(listed - self.skipped)
        new = given - self._exempt
        book.issues[self._store.job] = Issue(new, len(new))
        book.void(self._lapsed(book.valid))
        book.job, book.aliases, book.shared = self._store.job, lapses.by_name(aliases), lapses.shared(peers, book.valid)
        book.with_new_ids.clear()
        book.save(self._store)

    def _lapsed(self, among: BitMap64) -> BitMap64:
        touched, redefined = lapses.in_this_job(self._store)
        writes = lapses.Writes(touched | self.repeated, redefined | self.redefined)
        if writes.redefined.intersect(self.relied_on):
            return writes.lapsed(self._store, self._book, among)
        # The usual case, in which the pages of the skipped commands need not be read again.
        own = (writes.touched | writes.redefined) & among
        return own | writes.lapsed(self._store, self._book, among - self.skipped)
