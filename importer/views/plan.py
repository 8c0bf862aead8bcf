"""A plan's checksum: the same for a dry run and the job, if they make the same changes."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha256
from itertools import chain

import msgspec

from importer.changes.change_set import ChangeSet
from importer.report.change import FlatChange
from importer.report.diff import Diff
from importer.views.diff import flat_chunks

_DIGITS = 32
_DATE = "lastSyncDate"


def listed_changes(changes: ChangeSet, started: int) -> tuple[Diff, str]:
    """The changes by field, and their checksum. `started` is the job's start, which dates its mappings."""
    diff = Diff()
    return diff, _checksum(changes, started, diff.extend)


def checksum(changes: ChangeSet, started: int) -> str:
    return _checksum(changes, started, partial(map, msgspec.json.encode))


def checksum_of(items: Iterable[object]) -> str:
    return _sum_of_hashes(map(msgspec.json.Encoder(order="sorted").encode, items))


def _checksum(changes: ChangeSet, started: int, encode: Callable[[list[FlatChange]], Iterable[bytes]]) -> str:
    chunks = (_comparable(chunk, encode(chunk), started) for chunk in flat_chunks(changes))
    return _sum_of_hashes(chain.from_iterable(chunks))


def _sum_of_hashes(texts: Iterable[bytes]) -> str:
    """A sum, so that their order makes no difference."""
    total = sum(int.from_bytes(sha256(text).digest()) for text in chain([b"plan"], texts))
    return f"{total % 16**_DIGITS:0{_DIGITS}x}"


def _comparable(changes: list[FlatChange], texts: Iterable[bytes], started: int) -> Iterator[bytes]:
    """The changes' JSON, without what differs between a dry run and its job: the time, and new ids."""
    for change, text in zip(changes, texts, strict=True):
        if change.after.get(_DATE) == started:
            change.before.pop(_DATE, None)
            del change.after[_DATE]
            text = msgspec.json.encode(change)
        yield text.rpartition(b",")[0] if change.action == "added" else text  # the id comes last
