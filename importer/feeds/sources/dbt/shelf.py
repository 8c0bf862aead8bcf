"""A mapping whose values wait on disk, since a large project's SQL and columns do not fit in memory."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import TypeVar

import msgspec

T = TypeVar("T")


class Shelf(Mapping[str, T]):
    def __init__(self, item_type: type[T]) -> None:
        self._decode = msgspec.json.Decoder(item_type).decode
        self._extents: dict[str, tuple[int, int]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the shelf
        weakref.finalize(self, self._file.close)

    def __setitem__(self, key: str, item: T) -> None:
        self._extents[key] = self._file.seek(0, 2), self._file.write(msgspec.json.encode(item))

    def __getitem__(self, key: str) -> T:
        offset, length = self._extents[key]
        self._file.seek(offset)
        return self._decode(self._file.read(length))

    def __contains__(self, key: object) -> bool:
        return key in self._extents

    def __iter__(self) -> Iterator[str]:
        return iter(self._extents)

    def __len__(self) -> int:
        return len(self._extents)
