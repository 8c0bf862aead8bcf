"""A job's changes, kept on disk. Each is encoded once: its checksum and its text both come from that JSON."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter

import msgspec

from importer.report.change import Action, Change, FlatChange
from importer.spool import Spool

SIGNS: dict[Action, str] = {"added": "+", "updated": "~", "removed": "-"}
RELATION = "Relation"
"""Its name says it all, so its text has no fields."""


class _Heading(msgspec.Struct, array_like=True, gc=False):
    resource_type: str
    action: Action
    name: str


class _WithValues(_Heading, gc=False):
    before: dict[str, msgspec.Raw]
    after: dict[str, msgspec.Raw]


_encode = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(FlatChange).decode_lines
_decode_headings = msgspec.json.Decoder(_Heading).decode_lines
_decode_with_values = msgspec.json.Decoder(list[_WithValues]).decode


class Diff:
    """It can be read more than once."""

    def __init__(self) -> None:
        self._runs: Spool[tuple[str, bytes]] = Spool(tuple[str, bytes], chunk_size=100)
        """Changes of one type of resource, as JSON lines."""

    def extend(self, changes: list[FlatChange]) -> list[bytes]:
        """Returns the JSON of each."""
        encoded = []
        for type, run in groupby(changes, attrgetter("resource_type")):
            self._runs.append((type, lines := _encode(run)))
            encoded += lines.splitlines()
        return encoded

    def __iter__(self) -> Iterator[Change]:
        return (change.by_field() for _, lines in self._runs for change in _decode(lines))


def texts(changes: Iterable[Change], indent: str = "") -> Iterator[bytes]:
    """Whole lines of UTF-8. Each change has a heading, and then its fields with their values in JSON."""
    if isinstance(changes, Diff):
        runs: Iterable[tuple[str, bytes]] = changes._runs
    else:
        runs = ((change.resource_type, _encode([FlatChange.of(change)])) for change in changes)
    for type, lines in runs:
        yield _headings(lines, indent) if type == RELATION else _with_fields(lines, indent)


def _headings(lines: bytes, indent: str) -> bytes:
    return b"".join([_heading(change, indent) for change in _decode_headings(lines)])


def _with_fields(lines: bytes, indent: str) -> bytes:
    parts: list[bytes] = []
    spaced = msgspec.json.format(b"[%b]" % lines[:-1].replace(b"\n", b","), indent=0)
    for change in _decode_with_values(spaced):
        before, after = change.before, change.after
        if before and after:
            values = tuple(chain(*zip(before.values(), after.values(), strict=True)))
            parts += _heading(change, indent), _template(indent, "%b -> %b", *after) % values
        else:
            fields = before or after
            parts += _heading(change, indent), _template(indent, "%b", *fields) % tuple(fields.values())
    return b"".join(parts)


def _heading(change: _Heading, indent: str) -> bytes:
    name = change.name.replace("\n", "\\n")
    return f"{indent}{SIGNS[change.action]} {change.resource_type} {name}\n".encode()


@lru_cache(1000)
def _template(indent: str, value: str, *fields: str) -> bytes:
    names = (field.replace("%", "%%").replace("\n", "\\n") for field in fields)
    return "".join(f"{indent}    {name}: {value}\n" for name in names).encode()
