"""What a source keeps from run to run, by subject. A run loads only the subjects that it asks about."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import msgspec

from importer.spool import scratch
from importer.store.rows import name_key

Loader = Callable[[str], Iterable[tuple[str, bytes, int]]]
"""Gives the stored values of a subject, each as (name, JSON, the row's key)."""

_TABLES = """
CREATE TABLE loaded (subject TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE memo (subject TEXT, name TEXT, value BLOB, stored BLOB, pk INTEGER, PRIMARY KEY (subject, name))
"""
_PUT = "INSERT INTO memo VALUES (?1, ?2, ?3, NULL, NULL) ON CONFLICT (subject, name) DO UPDATE SET value = ?3"


class Memory:
    """Changes wait in a temporary database, and commit with the run."""

    def __init__(self, open_stored: Callable[[], AbstractContextManager[Loader]] | None = None) -> None:
        self._open_stored = open_stored or (lambda: nullcontext(lambda subject: ()))
        self._exits = ExitStack()
        self._load: Loader | None = None
        self._values: sqlite3.Connection | None = None

    def get(self, subject: str, name: str, type: Any = Any) -> Any:
        """None if there is no such value."""
        rows = self._ask(subject, "SELECT value FROM memo WHERE subject = ? AND name = ? AND value NOTNULL", name)
        return next((msgspec.json.decode(value, type=type) for (value,) in rows), None)

    def all(self, subject: str, type: Any = Any) -> dict[str, Any]:
        """A subject's values, in order of name."""
        rows = self._ask(subject, "SELECT name, value FROM memo WHERE subject = ? AND value NOTNULL ORDER BY name")
        return {name: msgspec.json.decode(value, type=type) for name, value in rows}

    def put(self, subject: str, name: str, value: Any) -> None:
        """None forgets the value."""
        self._ask(subject, _PUT, name, None if value is None else msgspec.json.encode(value, order="deterministic"))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wraps a read of the source. Each starts from what is stored."""
        self._load = self._values = None
        with self._exits:
            yield

    def changes(self) -> Iterable[tuple[int | None, str, str, bytes | None]]:
        """Each as (the stored row's key, subject, name, JSON)."""
        query = "SELECT pk, subject, name, value FROM memo WHERE value IS NOT stored"
        return self._values.execute(query) if self._values else ()

    def _ask(self, subject: str, statement: str, *values: Any) -> sqlite3.Cursor:
        if self._load is None or self._values is None:
            self._load = self._exits.enter_context(self._open_stored())
            self._values = scratch(self, _TABLES)
        subject = name_key(subject)
        if self._values.execute("INSERT OR IGNORE INTO loaded VALUES (?)", [subject]).rowcount:
            stored = [(subject, *row) for row in self._load(subject)]
            self._values.executemany("REPLACE INTO memo VALUES (?1, ?2, ?3, ?3, ?4)", stored)
        return self._values.execute(statement, [subject, *values])
