"""Keeping memory flat: work in chunks, and put aside on disk what has to wait."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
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
        self._item_type = item_type
        self._chunk_size = chunk_size
        self._file: IO[bytes] | None = None
        self._extents: list[tuple[int, int]] = []
        self._on_disk = 0
        self._tail: list[T] = []
        self._encoded_tail = bytearray()

    def append(self, item: T) -> None:
        self._tail.append(item)
        _encode_into(item, self._encoded_tail, -1)
        if len(self._tail) >= self._chunk_size or len(self._encoded_tail) >= CHUNK_BYTES:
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
