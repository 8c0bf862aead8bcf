"""A sync's stored receipts. They are a cache: they have no history, and dropping any of them costs only time."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import msgspec
from pyroaring import BitMap64

from importer.ownership.state import serialized
from importer.receipts.page import Page
from importer.spool import union
from importer.store import receipts as stored
from importer.store.store import Store

_MOST_ISSUES = 200
_decode_page = msgspec.msgpack.Decoder(Page).decode


class Issue(NamedTuple):
    """The receipts that one job gave. Its pages are never rewritten."""

    valid: BitMap64
    """The assets whose receipts have not lapsed. An asset has at most one."""
    size: int
    """How many there were at first."""


class Book(msgspec.Struct):
    sync: int
    context: str
    """A digest of all that every command relies on. If it differs, no receipt holds."""
    job: int
    """The receipts held when this job ended. The fields below are as of then, too."""
    issues: dict[int, Issue] = {}
    aliases: dict[tuple[str, int], int] = {}
    shared: dict[int, BitMap64] = {}
    """By the slot of another sync, which of the assets it listed."""
    with_new_ids: BitMap64 = msgspec.field(default_factory=BitMap64)
    """The resources that a push has given other ids since. That is the one write which leaves no history."""

    @classmethod
    def load(cls, store: Store, sync: int) -> Self | None:
        data = stored.book(store, sync)
        return msgspec.msgpack.decode(data, type=cls, dec_hook=_bitmap) if data else None

    def save(self, store: Store) -> None:
        """An issue that has mostly lapsed is dropped, which bounds the space. The next job gives its rest anew."""
        worthwhile = [job for job, issue in self.issues.items() if 2 * len(issue.valid) > issue.size]
        worthwhile.sort(key=lambda job: -len(self.issues[job].valid))
        kept = worthwhile if len(worthwhile) <= _MOST_ISSUES else worthwhile[: _MOST_ISSUES // 2]
        self.issues = {job: self.issues[job] for job in kept}
        stored.save_book(store, self.sync, msgspec.msgpack.encode(self, enc_hook=serialized), kept)

    @property
    def valid(self) -> BitMap64:
        return union(issue.valid for issue in self.issues.values())

    def void(self, assets: BitMap64) -> None:
        for issue in self.issues.values():
            issue.valid.difference_update(assets)

    def pages(self, store: Store, assets: BitMap64) -> Iterator[tuple[Page, BitMap64]]:
        """The pages that may have valid receipts for these assets, each with those of them that it answers for."""
        for job, issue in self.issues.items():
            if wanted := issue.valid & assets:
                for data in stored.pages(store, self.sync, job, wanted):
                    yield _decode_page(data), wanted


def note_new_ids(store: Store, resources: BitMap64) -> None:
    for sync in stored.syncs(store) if resources else ():
        if book := Book.load(store, sync):
            book.with_new_ids |= resources
            book.save(store)


def _bitmap(_: type, data: bytes) -> BitMap64:
    return BitMap64.deserialize(bytes(data))
