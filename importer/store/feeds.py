"""The tables of feeds. An edit that is no job leaves no history."""

import sqlalchemy as sa
from msgspec.structs import asdict

from importer.store.rows import Feed, Memo
from importer.store.store import Store
from importer.store.tables import VERSIONS, feed


def all_feeds(store: Store) -> list[Feed]:
    return sorted(store.scan(Feed), key=lambda row: row.name)


def find_feed(store: Store, name: str) -> Feed | None:
    return next(iter(store.find(Feed, "name", [name])), None)


def save_feed(store: Store, row: Feed) -> None:
    """In place, also within a job: undoing a run does not take the feed's settings back."""
    store.delete(Feed, [row.pk], keep_history=False)
    store.connection.execute(feed.insert().values(asdict(row)))


def overwrite_memos(store: Store, memos: list[Memo]) -> None:
    """In place: each row still counts as written by its earlier job, and goes when that is undone."""
    table = VERSIONS[Memo].current
    if memos:
        update = table.update().where(table.c.pk == sa.bindparam("key")).values(value=sa.bindparam("new"))
        store.connection.execute(update, [{"key": memo.pk, "new": memo.value} for memo in memos])
