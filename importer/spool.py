"""Keeping memory flat: work in chunks, and put aside on disk what has to wait."""

import pickle
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import IO, Any, Generic, TypeVar

import msgspec
from pyroaring import BitMap64

T = TypeVar("T")

CHUNK_ITEMS = 2000
CHUNK_BYTES = 4 * 2**20
"""A chunk ends at whichever limit it reaches first."""

_encode_into = msgspec.msgpack.Encoder().encode_into
_ARRAY = b"\xdd"  # in MessagePack, followed by a count of four bytes


def chunked(items: Iterable[T], size: int = CHUNK_ITEMS) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def chunked_by_size(items: Iterable[T], size_of: Callable[[T], int], most: int = CHUNK_ITEMS) -> Iterator[list[T]]:
    """As `chunked`, for items that may be large."""
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if size >= CHUNK_BYTES or len(chunk) == most:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def bitmap(pks: Iterable[int]) -> BitMap64:
    """As `BitMap64(pks)`, which first makes a list of them all."""
    result = BitMap64()
    for chunk in chunked(pks):
        result.update(chunk)
    return result


def below(pks: BitMap64, limit: int) -> BitMap64:
    smaller = pks.copy()
    smaller.remove_range(limit, 2**63)
    return smaller


def union(bitmaps: Iterable[BitMap64]) -> BitMap64:
    return BitMap64.union(BitMap64(), *bitmaps)


class Spool(Generic[T]):
    """An append-only list that overflows into a nameless temporary file."""

    def __init__(self, item_type: Any, chunk_size: int = CHUNK_ITEMS) -> None:
        """One with shorter chunks holds fewer bytes too."""
        self._item_type = item_type
        self._chunk_size, self._chunk_bytes = chunk_size, CHUNK_BYTES * chunk_size // CHUNK_ITEMS
        self._file: IO[bytes] | None = None
        self._extents: list[tuple[int, int]] = []
        self._on_disk = 0
        self._tail: list[T] = []
        self._encoded_tail = bytearray()

    def append(self, item: T) -> None:
        self._tail.append(item)
        _encode_into(item, self._encoded_tail, -1)
        if len(self._tail) >= self._chunk_size or len(self._encoded_tail) >= self._chunk_bytes:
            self._overflow()

    def recording(self, chunks: Iterable[list[T]]) -> Iterator[list[T]]:
        """Passes chunks on, and appends their items once they have been used."""
        for chunk in chunks:
            yield chunk
            for item in chunk:
                self.append(item)

    def _overflow(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as the spool
            weakref.finalize(self, self._file.close)
        data = memoryview(_ARRAY + len(self._tail).to_bytes(4) + self._encoded_tail)
        self._extents.append((self._file.seek(0, 2), len(data)))
        while data:
            data = data[self._file.write(data) :]
        self._on_disk += len(self._tail)
        self._tail, self._encoded_tail = [], bytearray()

    def chunks(self) -> Iterator[list[T]]:
        for offset, length in self._extents:
            assert self._file is not None
            self._file.seek(offset)
            yield msgspec.msgpack.decode(self._file.read(length), type=list[self._item_type])  # type: ignore[name-defined]
        if self._tail:
            yield self._tail

    def __iter__(self) -> Iterator[T]:
        for chunk in self.chunks():
            yield from chunk

    def __len__(self) -> int:
        return self._on_disk + len(self._tail)


class SpillingDict(Generic[T]):
    """Values by text, none of them None. Past its first entries, it goes on in a nameless temporary database."""

    def __init__(self) -> None:
        self._first: dict[str, T] = {}
        self._rest: sqlite3.Connection | None = None

    def __bool__(self) -> bool:
        return bool(self._first)

    def get(self, key: str) -> T | None:
        if self._rest is None or key in self._first:
            return self._first.get(key)
        found = self._rest.execute("SELECT value FROM entry WHERE key = ?", [_bytes_of(key)]).fetchone()
        return pickle.loads(found[0]) if found else None

    def __setitem__(self, key: str, value: T) -> None:
        if len(self._first) < CHUNK_ITEMS or key in self._first:
            self._first[key] = value
            return
        if self._rest is None:
            self._rest = scratch(self, "CREATE TABLE entry (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")
        self._rest.execute("REPLACE INTO entry VALUES (?, ?)", [_bytes_of(key), pickle.dumps(value)])

    def setdefault(self, key: str, value: T) -> None:
        if self.get(key) is None:
            self[key] = value

    def keys(self) -> Iterator[str]:
        yield from self._first
        for (key,) in self._rest.execute("SELECT key FROM entry") if self._rest else ():
            yield key.decode(errors="surrogatepass")


def _bytes_of(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


class Groups:
    """Sets of numbers by number, on disk. Adding costs little, since they are indexed only once one is asked for."""

    def __init__(self) -> None:
        self._waiting: Spool[tuple[int, int]] = Spool(tuple[int, int])

    def add(self, key: int, value: int) -> None:
        self._waiting.append((key, value))

    def of(self, key: int) -> list[int]:
        """In ascending order."""
        return self._values("SELECT value FROM pair WHERE key = ? ORDER BY value", key)

    def largest_of(self, key: int) -> int:
        return self._values("SELECT max(value) FROM pair WHERE key = ?", key)[0] or 0

    def _values(self, query: str, key: int) -> list[int]:
        if self._waiting:
            self._index.executemany("INSERT OR IGNORE INTO pair VALUES (?, ?)", self._waiting)
            self._waiting = Spool(tuple[int, int])
        return [value for (value,) in self._index.execute(query, [key])]

    @cached_property
    def _index(self) -> sqlite3.Connection:
        return scratch(self, "CREATE TABLE pair (key, value, PRIMARY KEY (key, value)) WITHOUT ROWID")


def scratch(owner: object, tables: str) -> sqlite3.Connection:
    """A nameless SQLite database with these tables, which is closed when its owner is collected."""
    connection = sqlite3.connect("", check_same_thread=False)
    weakref.finalize(owner, connection.close)
    connection.executescript(f"PRAGMA journal_mode=OFF; PRAGMA cache_size=-8192; {tables}")
    return connection
