"""Decoding a run of array elements in one call, at under half the cost of one at a time."""

import re
from decimal import Decimal
from itertools import repeat
from typing import Any

import msgspec

from importer.readers.fingerprints import Sieve, Sifted

RUN = 2**14
"""Characters. The values of a longer run drop out of the processor's cache before they are checked."""
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode
_FIRST_KEY = re.compile(r'\{\s*"[^"]{1,40}"')
# NUL and surrogates need a closer look, and an escaped quote would upset the count below.
_ODD_ESCAPE = re.compile(rb"\\u(0000|0022|[dD][89a-fA-F])")


def decode_run(text: str, gap: str, start: int, sieve: Sieve | None) -> tuple[list[tuple[Sifted, Any]], int]:
    """Some elements from `start` on and the offset of the next; none if anything about them needs a closer look.

    The run's end is a guess: a place that looks like the `gap` before `start`. A wrong guess cannot decode.
    """
    first_key = _FIRST_KEY.match(text, start)
    if first_key is None:
        return [], start
    border = f"}}{gap}{first_key[0]}"
    end = text.rfind(border, start, start + RUN) + 1 or text.find(border, start) + 1
    if not end:
        return [], start
    try:
        run = f"[{text[start:end]}]".encode()
        elements = _elements(run, sieve)
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError):
        return [], start
    return elements, end + len(gap)


def _elements(run: bytes, sieve: Sieve | None) -> list[tuple[Sifted, Any]]:
    """Only the elements that the sieve does not know are decoded."""
    if sieve is None:
        return list(zip(repeat(b""), _plain(run)))
    texts = _split(run)
    sifted = sieve.sift(texts)
    if int not in map(type, sifted):
        return list(zip(sifted, _plain(run), strict=True))
    new = [index for index, one in enumerate(sifted) if type(one) is bytes]
    values: list[Any] = [None] * len(texts)
    for index, value in zip(new, _plain(b"[%b]" % b",".join([texts[index] for index in new])), strict=True):
        values[index] = value
    return list(zip(sifted, values, strict=True))


def _plain(run: bytes) -> list[Any]:
    if b"\\" in run and _ODD_ESCAPE.search(run):
        raise ValueError("an odd escape")
    values: list[Any] = _decode(run)
    if _encode(values).count(b'"') != run.count(b'"'):
        raise ValueError("a repeated key, which is dropped in silence, and its quotes with it")
    return values
