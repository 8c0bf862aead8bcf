"""An identifier, in any of its forms."""

import msgspec

from importer.kinds import COMPLEX_RELATION, CONTAINER_KIND, noun
from importer.report.wording import quote


class Ref(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    name: str | None = None
    container: "Ref | None" = None
    """An asset's domain, or a domain's community."""
    pair: tuple[str, str] | None = None
    """The external entity and system, in the order of their index."""
    id: str | None = None
    legs: tuple["Link", ...] = ()
    """Of a complex relation."""


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The assets that a command lists under one relation or leg key."""

    type: int
    outgoing: bool | None
    """Whether the command's subject is the source; None when the key does not say."""
    key: str
    targets: tuple[Ref | None, ...]
    """None stands for a blank, so that the others keep their index in the file."""


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[Link, ...]).decode


def pack(links: tuple[Link, ...]) -> bytes:
    return _encode(links) if links else b""


def unpack(packed: bytes) -> tuple[Link, ...]:
    return _decode(packed) if packed else ()


def describe(kind: int | None, ref: Ref) -> str:
    """Such as `domain "Sales" in community "Finance"`."""
    what = "resource" if kind is None else noun(kind)
    if ref.id:
        return f"{what} with id {ref.id}"
    if ref.pair:
        return f"{what} mapped as {describe_pair(ref.pair)}"
    if kind is None or kind == COMPLEX_RELATION:
        return f"{what} with these legs"
    within = f" in {describe(CONTAINER_KIND[kind], ref.container)}" if ref.container else ""
    return f"{what} {quote(ref.name)}{within}"


def describe_pair(pair: tuple[str, str]) -> str:
    return f"entity {quote(pair[0])} of system {quote(pair[1])}"
