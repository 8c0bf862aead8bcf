"""The tables of the syncs' receipts, and what the history says has been written since they were given."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.store.rows import Claim, Resource, Sync, Versioned
from importer.store.store import Store
from importer.store.tables import VERSIONS, job, receipt_book, receipt_page

_IDENTITY = ("uuid", "kind", "name", "name_key", "scope", "type")


def syncs(store: Store) -> list[int]:
    """Those that have a book."""
    return list(store.connection.scalars(sa.select(receipt_book.c.sync)))


def book(store: Store, sync: int) -> bytes | None:
    data: bytes | None = store.connection.scalar(sa.select(receipt_book.c.data).filter_by(sync=sync))
    return data


def save_book(store: Store, sync: int, data: bytes, issues: Collection[int]) -> None:
    """Only the pages of these jobs stay."""
    store.connection.execute(receipt_page.delete().filter_by(sync=sync).where(receipt_page.c.job.not_in(issues)))
    store.connection.execute(receipt_book.delete().filter_by(sync=sync))
    store.dialect.insert(store.connection, receipt_book, [(sync, data)])


def add_page(store: Store, sync: int, number: int, assets: BitMap64, data: bytes) -> None:
    store.dialect.insert(store.connection, receipt_page, [(sync, store.job, number, assets.min(), assets.max(), data)])


def pages(store: Store, sync: int, job: int, assets: BitMap64) -> Iterator[bytes]:
    """Those of a job's pages that may be about some of these assets."""
    ranges = sa.select(*receipt_page.c["number", "low", "high"]).filter_by(sync=sync, job=job)
    for number, low, high in store.connection.execute(ranges).all():
        if assets.range_cardinality(low, high + 1):
            store.on_chunk()
            key = ("sync", "job", "number")
            [(data,)] = store.dialect.lookup(store.connection, receipt_page, "t.data", key, [(sync, job, number)])
            yield data


def drop(store: Store, sync: int) -> None:
    for table in (receipt_book, receipt_page):
        store.connection.execute(table.delete().filter_by(sync=sync))


def drop_orphans(store: Store) -> None:
    """Those of the syncs that an undo has taken away."""
    for table in (receipt_book, receipt_page):
        store.connection.execute(table.delete().where(table.c.sync.not_in(sa.select(VERSIONS[Sync].current.c.pk))))


def has_history_since(store: Store, number: int) -> bool:
    """Jobs are pruned from the oldest on."""
    return not store.connection.scalar(sa.select(job.c.pruned).filter_by(number=number + 1))


def replaced_since(store: Store, row: type[Versioned], number: int) -> BitMap64:
    """The rows that later jobs updated or removed."""
    past = VERSIONS[row].past
    return store.keys([sa.select(past.c.pk).where(past.c.until > number)])


def redefined_since(store: Store, number: int) -> BitMap64:
    """The resources that later jobs renamed, moved, retyped or removed."""
    current, past = VERSIONS[Resource]
    is_alike = sa.exists().where(current.c.pk == past.c.pk, *(current.c[key] == past.c[key] for key in _IDENTITY))
    return store.keys([sa.select(past.c.pk).where(past.c.until > number, ~is_alike)])


def claims_since(store: Store, low: int, high: int, number: int) -> BitMap64:
    """The claims in a range of keys that later jobs wrote."""
    claim = VERSIONS[Claim].current
    return store.keys([sa.select(claim.c.pk).where(claim.c.pk.between(low, high), claim.c.job > number)])
