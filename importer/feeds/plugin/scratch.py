"""A nameless SQLite database, for what a run must look up about more records than fit in memory."""

import sqlite3
import weakref


def scratch(owner: object, tables: str) -> sqlite3.Connection:
    """A connection with these tables, which is closed when its owner is collected."""
    connection = sqlite3.connect("", check_same_thread=False)
    weakref.finalize(owner, connection.close)
    connection.executescript(f"PRAGMA journal_mode=OFF; PRAGMA cache_size=-8192; {tables}")
    return connection
