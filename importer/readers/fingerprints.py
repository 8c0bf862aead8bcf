"""Recognizing a command by its text, so that one which a sync has a receipt for is not even decoded."""

import os
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, Protocol, runtime_checkable

from importer.model.model import Model
from importer.readers.origin import Origin
from importer.report.problem import Problem
from importer.spool import Spool

_DIGEST, _SALT = 16, 4  # bytes of a fingerprint
_SIZE = _DIGEST + _SALT
_PER_BUCKET = 8
_BUCKETS_AT_A_TIME = 16384

Sifted = int | bytes
"""For a known command, the `pk` of its asset. For another, its fingerprint; empty if it is to get no receipt."""


class DiskIndex:
    """Assets by fingerprint, as a hash table in a nameless file. A child process can read it too."""

    def __init__(self, entries: Iterable[tuple[bytes, int]], count: int) -> None:
        self._buckets = count // _PER_BUCKET + 1
        parts: defaultdict[int, Spool[bytes]] = defaultdict(lambda: Spool(bytes, 500))
        for fingerprint, asset in entries:
            parts[self._bucket(fingerprint) // _BUCKETS_AT_A_TIME].append(fingerprint + asset.to_bytes(8))
        self._starts = array("Q", [0])
        with tempfile.TemporaryFile() as file:
            for part in range(self._buckets // _BUCKETS_AT_A_TIME + 1):
                buckets = [bytearray() for _ in range(_BUCKETS_AT_A_TIME)]
                for record in parts.pop(part, ()):
                    buckets[self._bucket(record) % _BUCKETS_AT_A_TIME] += record
                for bucket in buckets:
                    self._starts.append(self._starts[-1] + file.write(bucket))
            self._origin = Origin.of_temporary(file, "fingerprints")
        [self.descriptor] = self._origin.descriptors

    def _bucket(self, fingerprint: bytes) -> int:
        return int.from_bytes(fingerprint[:4]) % self._buckets

    def get(self, fingerprint: bytes, default: bytes, /) -> Sifted:
        bucket = self._bucket(fingerprint)
        start = self._starts[bucket]
        records = os.pread(self.descriptor, self._starts[bucket + 1] - start, start)
        at = records.find(fingerprint)
        return default if at < 0 else int.from_bytes(records[at + _SIZE : at + _SIZE + 8])


Known = dict[bytes, int] | DiskIndex


class Sieve:
    """Tells the known commands of one file from the others.

    Some warnings are given once for a file. A command that was checked in silence may give one of those, once the
    command before it that did has gone. So a fingerprint also covers the warnings that the file has had so far.
    """

    def __init__(self, known: Known, format: str, warned: set[str]) -> None:
        """`warned` is the checker's own set, which grows."""
        self._get, self._format, self._warned = known.get, format, warned
        self._renew_salt()

    def _renew_salt(self) -> None:
        self._salt = sha256(repr([self._format, *sorted(self._warned)]).encode()).digest()[:_SALT]
        self.warnings = len(self._warned)
        """How many of them the latest fingerprints cover."""

    def sift(self, texts: Iterable[Any]) -> list[Sifted]:
        if self.warnings != len(self._warned):
            self._renew_salt()
        salt = self._salt
        fingerprints = [sha256(text).digest()[:_DIGEST] + salt for text in texts]
        return list(map(self._get, fingerprints, fingerprints))


@runtime_checkable
class Textual(Protocol):
    """A source whose commands are texts, which mean the same wherever they stand in it."""

    def sift(self, model: Model, problems: list[Problem], sieve: Sieve | None) -> Iterator[tuple[Sifted, Any]]:
        """As `Source.read`, with what the sieve says of each command. A known one need not be decoded."""
