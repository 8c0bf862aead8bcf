"""The tables of feeds and of default mappings. An edit that is no job leaves no history."""

from itertools import starmap
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict

from importer.store.rows import Default, Feed
from importer.store.store import Store
from importer.store.tables import feed, feed_default


def all_feeds(store: Store, **equal: Any) -> list[Feed]:
    return list(starmap(Feed, store.connection.execute(sa.select(feed).filter_by(**equal).order_by(feed.c.name))))


def find_feed(store: Store, name: str) -> Feed | None:
    return next(iter(all_feeds(store, name=name)), None)


def save_feed(store: Store, row: Feed) -> None:
    """In place, also within a job: undoing a run does not take the feed's settings back."""
    store.delete(Feed, [row.pk], keep_history=False)
    store.connection.execute(feed.insert().values(asdict(row)))


def defaults(store: Store, **equal: Any) -> list[Default]:
    query = sa.select(feed_default).filter_by(**equal).order_by(feed_default.c.pk)
    return list(starmap(Default, store.connection.execute(query)))
