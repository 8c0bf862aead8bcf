"""A plan's checksum: the same for a dry run and the job, if they make the same changes."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain

import msgspec

from importer.changes.change_set import ChangeSet
from importer.report.change import FlatChange
from importer.report.diff import Diff
from importer.views.diff import flat_changes

_DIGITS = 32
_DATE = "lastSyncDate"


def listed_changes(changes: ChangeSet, started: int) -> tuple[Diff, str]:
    """The changes by field, and their checksum. `started` is the job's start, which dates its mappings."""
    diff = Diff()
    return diff, _sum_of_hashes(_comparable(changes, started, diff.append))


def checksum(changes: ChangeSet, started: int) -> str:
    return _sum_of_hashes(_comparable(changes, started, msgspec.json.encode))


def checksum_of(items: Iterable[object]) -> str:
    return _sum_of_hashes(map(msgspec.json.Encoder(order="sorted").encode, items))


def _sum_of_hashes(texts: Iterable[bytes]) -> str:
    """A sum, so that their order makes no difference."""
    total = sum(int.from_bytes(sha256(text).digest()) for text in chain([b"plan"], texts))
    return f"{total % 16**_DIGITS:0{_DIGITS}x}"


def _comparable(changes: ChangeSet, started: int, encode: Callable[[FlatChange], bytes]) -> Iterator[bytes]:
    """Each change as JSON, without what differs between a dry run and its job: the time, and new ids."""
    for change in flat_changes(changes):
        text = encode(change)
        if change.after.get(_DATE) == started:
            change.before.pop(_DATE, None)
            del change.after[_DATE]
            text = msgspec.json.encode(change)
        yield text.rpartition(b",")[0] if change.action == "added" else text  # the id comes last
