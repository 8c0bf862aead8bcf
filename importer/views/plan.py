"""A plan's checksum: the same for a dry run and the job, if they make the same changes."""

import hashlib
from collections.abc import Iterable

import msgspec

from importer.changes.change_set import ChangeSet
from importer.report.change import Change
from importer.spool import Spool
from importer.views.diff import described

_BYTES = 16
_encode = msgspec.json.Encoder(order="sorted").encode


def listed_changes(changes: ChangeSet, started: int) -> tuple[Spool[Change], str]:
    """The changes by field, and their checksum. `started` is the job's start, which dates its mappings."""
    listed: Spool[Change] = Spool(Change)
    for change in described(changes):
        listed.append(change)
    return listed, checksum_of(_comparable(change, started) for change in listed)


def checksum(changes: ChangeSet, started: int) -> str:
    return checksum_of(_comparable(change, started) for change in described(changes))


def checksum_of(items: Iterable[object]) -> str:
    """A sum of hashes, so that the items' order makes no difference."""
    total = int.from_bytes(_hash("plan"))
    for item in items:
        total += int.from_bytes(_hash(item))
    return f"{total % 256**_BYTES:0{2 * _BYTES}x}"


def _hash(item: object) -> bytes:
    return hashlib.blake2b(_encode(item), digest_size=_BYTES).digest()


def _comparable(change: Change, started: int) -> object:
    """Without what differs between a dry run and its job: the time, and new ids."""
    fields = change.fields
    if "lastSyncDate" in fields and fields["lastSyncDate"]["after"] == started:
        fields = {field: values for field, values in fields.items() if field != "lastSyncDate"}
    return change.resource_type, change.action, change.name, fields, change.action != "added" and change.id
