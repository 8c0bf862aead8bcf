"""The names and pairs that a transaction has written, so that a first import need not look for the others."""

from collections.abc import Sequence
from operator import attrgetter

from pyroaring import BitMap

from importer.store.rows import Mapping, Resource, Versioned

_KEYS = {Resource: attrgetter("name_key", "scope"), Mapping: attrgetter("entity", "system")}
_HASHES = 2**26  # 8 MB at most; after ten million keys, one in seven others seems written too


class WrittenKeys:
    """It may hold a key that was not written, or was rolled back. It never lacks one that was."""

    def __init__(self) -> None:
        self._hashes = BitMap()

    def add(self, rows: Sequence[Versioned]) -> None:
        """Rows of one type."""
        if key_of := _KEYS.get(type(rows[0])):
            self._hashes.update([hash(key) % _HASHES for key in map(key_of, rows)])

    def __contains__(self, key: tuple[str, int] | tuple[str, str]) -> bool:
        return hash(key) % _HASHES in self._hashes
