"""A source's memory in the catalog: loading it, and committing its changes with a run."""

from collections.abc import Iterator
from contextlib import contextmanager

from importer.changes.change_set import CONTENT
from importer.feeds.plugin.memory import Loader, Memory
from importer.spool import chunked
from importer.store import feeds, versions
from importer.store.database import Database
from importer.store.rows import Memo
from importer.store.store import Store


def stored_memory(database: Database, feed: str) -> Memory:
    @contextmanager
    def open_stored() -> Iterator[Loader]:
        with database.read() as store:
            yield lambda subject: [
                (memo.name, memo.value, memo.pk) for memo in store.find(Memo, "subject feed", [(subject, feed)])
            ]

    return Memory(open_stored)


def save_memory(store: Store, feed: str, memory: Memory) -> bool:
    """Returns whether an undo of the running job would change the memory.

    A job that changed no resource has nothing to undo. It writes in place, so that such jobs add no history.
    """
    is_versioned = False
    for chunk in chunked(memory.changes()):
        is_versioned = is_versioned or versions.has_changes(store, store.job, *CONTENT)
        store.delete(Memo, [pk for pk, _, _, value in chunk if pk and not value], keep_history=is_versioned)
        updated = [Memo(pk, feed, subject, name, value) for pk, subject, name, value in chunk if pk and value]
        if is_versioned:
            store.replace(updated)
        else:
            feeds.overwrite_memos(store, updated)
        added = [(subject, name, value) for pk, subject, name, value in chunk if value and not pk]
        store.insert([Memo(next(store.pks), feed, *memo) for memo in added])
    return is_versioned
