"""Keeping memory flat: work in chunks, and put aside on disk what has to wait."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any, Generic, TypeVar

import msgspec
from pyroaring import BitMap64

T = TypeVar("T")


def chunked(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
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

    def __init__(self, item_type: Any, chunk_size: int = 2000) -> None:
        self._item_type = item_type
        self._chunk_size = chunk_size
        self._file: IO[bytes] | None = None
        self._extents: list[tuple[int, int]] = []
        self._tail: list[T] = []

    def append(self, item: T) -> None:
        self._tail.append(item)
        if len(self._tail) >= self._chunk_size:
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
        data = memoryview(msgspec.msgpack.encode(self._tail))
        self._extents.append((self._file.seek(0, 2), len(data)))
        while data:
            data = data[self._file.write(data) :]
        self._tail = []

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
        return len(self._extents) * self._chunk_size + len(self._tail)
