"""Reading the catalog as an earlier job left it."""

from collections.abc import Collection, Iterator
from typing import Any

from importer.store import versions
from importer.store.rows import Row
from importer.store.store import Store


class EarlierStore(Store):
    """Only `find`, `get` and `scan` go back in time, and only as far as the history has not been pruned."""

    def __init__(self, store: Store, job: int) -> None:
        super().__init__(store.connection, store.dialect)
        self._last_job = job

    def find(self, row: type[Row], by: str, keys: Collection[Any]) -> list[Row]:
        replaced = [one for one, until in self.find_past(row, by, keys) if until > self._last_job]
        return [one for one in (*super().find(row, by, keys), *replaced) if one.job <= self._last_job]

    def scan(self, row: type[Row], **equal: Any) -> Iterator[Row]:
        """It reads the whole table, so this is for small ones."""
        pks = {one.pk for one in (*super().scan(row), *versions.all_past(self, row))}
        found = sorted(self.find(row, "pk", pks), key=lambda one: one.pk)
        return (one for one in found if all(getattr(one, name) == value for name, value in equal.items()))
