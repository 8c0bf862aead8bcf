"""The tables of feeds and of default mappings. They hold settings, which no job changes and no undo restores."""

from itertools import starmap
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from importer.store.rows import Default, Feed
from importer.store.store import Store
from importer.store.tables import feed, feed_default, job


def all_feeds(store: Store, **equal: Any) -> list[Feed]:
    return list(starmap(Feed, store.connection.execute(sa.select(feed).filter_by(**equal).order_by(feed.c.name))))


def find_feed(store: Store, name: str) -> Feed | None:
    return next(iter(all_feeds(store, name=name)), None)


def save_feed(store: Store, row: Feed) -> None:
    delete_feed(store, row.name)
    store.connection.execute(feed.insert().values(asdict(row)))


def delete_feed(store: Store, name: str) -> None:
    store.connection.execute(feed.delete().filter_by(name=name))


def count_jobs_after(store: Store, number: int, **equal: Any) -> int:
    query = sa.select(sa.func.count()).select_from(job).filter_by(**equal).where(job.c.number > number)
    return store.connection.execute(query).scalar_one()


def defaults(store: Store, **equal: Any) -> list[Default]:
    query = sa.select(feed_default).filter_by(**equal).order_by(feed_default.c.pk)
    return list(starmap(Default, store.connection.execute(query)))


def save_default(store: Store, row: Default) -> None:
    delete_default(store, row.pk)
    store.connection.execute(feed_default.insert().values(asdict(row)))


def delete_default(store: Store, pk: int) -> None:
    store.connection.execute(feed_default.delete().filter_by(pk=pk))
