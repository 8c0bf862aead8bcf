"""What a source gives: records, and how sure it is that its pages have skipped none."""

from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from typing import Any

import msgspec

from importer.feeds.expressions.expression import Data

MOST_READS = 5
"""How often pages that keep shifting are read."""


class ChangeEvent(msgspec.Struct, gc=False, omit_defaults=True):
    """What a database's change event tells beside its row."""

    before: Data | None = None
    """The old row."""
    fillers: tuple[str, ...] = ()
    """The old row's columns whose value may be mere padding."""
    is_whole: bool = False
    """The old row is known to have no padding."""
    follows_delete: bool = False
    """The row's key changed, and `before` comes from the delete event of its old key."""
    is_truncate: bool = False
    is_untyped: bool = False
    """The event has no schema, so a date is a count of an unknown unit."""


class Record(msgspec.Struct, gc=False):
    data: Data
    row: int
    page: int = 0
    is_deleted: bool = False
    change: ChangeEvent | None = None
    unavailable: tuple[str, ...] = ()
    """Columns whose value a change stream left out because it had not changed."""
    respell: Callable[[Data], None] | None = None
    """Converts a spreadsheet's cells, within a command, to the numbers, dates or lists that their fields take."""


class SkipRisk(IntEnum):
    """Whether a read may have skipped a record that was there throughout."""

    NONE = 0
    PAGED = auto()
    """It took several requests, for pages that cannot shift."""
    ONE_PAGE = auto()
    """Its pages can shift, and the server said that the first was all."""
    MAY_SHIFT = auto()
    """When a record goes, the later ones move up, and one slips onto a page that was read already."""
    SHIFTED = auto()
    """The server's total fell during the read."""


def table_of(event: Data) -> str:
    """The full name of the table that a change event is about, or "" if it names none."""
    source = event.get("_cdc", {}).get("source", {})
    return ".".join(str(source[part]) for part in ("db", "schema", "table") if source.get(part) and source.get("table"))


def record_digest(record: Any) -> int:
    """By its id if it has one, since a value such as a signed link differs with each request."""
    id = record.get("id") if type(record) is dict else None
    return hash(msgspec.json.encode(record if id is None else id))


def is_confirmed(read: Iterable[int], later: Iterable[int]) -> bool:
    """Whether a later read has all the digests of this one, in order, which shows that its pages did not shift."""
    rest = iter(later)
    return all(one in rest for one in read)
