"""The table of feeds. An edit that is no job leaves no history."""

from msgspec.structs import asdict

from importer.store.rows import Feed
from importer.store.store import Store
from importer.store.tables import feed


def all_feeds(store: Store) -> list[Feed]:
    return sorted(store.scan(Feed), key=lambda row: row.name)


def find_feed(store: Store, name: str) -> Feed | None:
    return next(iter(store.find(Feed, "name", [name])), None)


def save_feed(store: Store, row: Feed) -> None:
    """In place, also within a job: undoing a run does not take the feed's settings back."""
    store.delete(Feed, [row.pk], keep_history=False)
    store.connection.execute(feed.insert().values(asdict(row)))
