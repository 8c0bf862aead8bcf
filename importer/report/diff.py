"""A job's changes, kept on disk. Each is encoded once: its checksum and its text both come from that JSON."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Self

import msgspec

from importer.report.change import Change, FlatChange
from importer.spool import Spool

_CHUNK_BYTES = 2**18
_SIGNS = {"added": "+", "updated": "~", "removed": "-"}
_Values = dict[str, msgspec.Raw]
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(list[FlatChange]).decode
_decode_but_values = msgspec.json.Decoder(list[tuple[str, str, str, _Values, _Values, msgspec.Raw]]).decode


class Diff:
    """It can be read more than once."""

    def __init__(self) -> None:
        self._full: Spool[bytes] = Spool(bytes, chunk_size=1)
        self._tail = bytearray()

    @classmethod
    def of(cls, changes: Iterable[Change]) -> Self:
        if isinstance(changes, cls):
            return changes
        diff = cls()
        for change in changes:
            diff.append(FlatChange.of(change))
        return diff

    def append(self, change: FlatChange) -> bytes:
        """Returns its JSON."""
        if len(self._tail) > _CHUNK_BYTES:
            self._full.append(bytes(self._tail))
            self._tail.clear()
        text = _encode(change)
        self._tail += b"," + text
        return text

    def _chunks(self) -> Iterator[bytes]:
        return (b"[%b]" % chunk[1:] for chunk in chain(self._full, [bytes(self._tail)]))

    def __iter__(self) -> Iterator[Change]:
        return (change.by_field() for chunk in self._chunks() for change in _decode(chunk))

    def texts(self, indent: str = "") -> Iterator[bytes]:
        """Whole lines of UTF-8. Each change has a heading, and then its fields with their values in JSON."""
        for chunk in self._chunks():
            lines: list[bytes] = []
            for type, action, name, before, after, _ in _decode_but_values(msgspec.json.format(chunk, indent=0)):
                lines += f"{indent}{_SIGNS[action]} {type} {name}".replace("\n", "\\n").encode(), b"\n"
                if before and after:
                    values = tuple(chain(*zip(before.values(), after.values(), strict=True)))
                    lines.append(_template(tuple(after), indent, "%b -> %b") % values)
                elif type != "Relation":  # whose name says it all
                    lines.append(_template(tuple(before or after), indent, "%b") % tuple((before or after).values()))
            yield b"".join(lines)


@lru_cache(1000)
def _template(fields: tuple[str, ...], indent: str, value: str) -> bytes:
    names = (field.replace("%", "%%").replace("\n", "\\n") for field in fields)
    return "".join(f"{indent}    {name}: {value}\n" for name in names).encode()
