"""Which asset a change event's old row names. Unless the row is whole, all but its primary key may be padding."""

import re
from enum import Enum, auto

from importer.feeds.expressions.expression import CONTEXT, Data
from importer.feeds.mapping.mapper import Mapper
from importer.feeds.plugin.records import ChangeEvent
from importer.report.problem import Fault
from importer.report.wording import quote

FULL_ROWS = 'set REPLICA IDENTITY FULL on its table, and give the source "replicaIdentity": full'
_ID = re.compile(r"(?i:(^|_)(id|uuid|pk))$|[a-z]I[dD]$")


class WhereMatch(Enum):
    NO = auto()
    UNSURE = auto()
    YES = auto()


class OldRow:
    def __init__(self, data: Data, change: ChangeEvent, row_key: set[str]) -> None:
        """`row_key` is the source's `key`, if it has one."""
        self.data, self._is_whole, self._row_key = data, change.is_whole, row_key
        self._real = data.keys() - {*change.fillers, *CONTEXT}

    def matches(self, root: Mapper) -> WhereMatch:
        """Whether a target's `where` held for the row."""
        failed = self._failed(root)
        if any(columns <= self._row_key for columns in failed):
            return WhereMatch.NO
        if not any(columns <= self._real for columns in failed):
            return WhereMatch.YES
        # A value may be its column's default, or part of the key, such as a tenant.
        return WhereMatch.NO if self._is_whole else WhereMatch.YES if self._row_key else WhereMatch.UNSURE

    def unsure_column(self, root: Mapper) -> str:
        return min(column for columns in self._failed(root) if columns <= self._real for column in columns)

    def _failed(self, root: Mapper) -> list[set[str]]:
        """The columns of each part of `where` that does not hold."""
        return [columns - {"_cdc"} for columns, condition in root.conditions if not condition.holds(self.data)]

    def doubtful_column(self, root: Mapper, last_seen: Data | None) -> str | None:
        """A column of the target's key that may be padding. `last_seen` is the stream's last row with that key."""
        key = root.key_columns
        others = self._real - key
        if self._is_whole or key <= self._row_key or not key <= self.data.keys():
            return None
        if last_seen and others and all(last_seen.get(name) == self.data[name] for name in others):
            return None
        padding = self.data.keys() - {*key, *self._real, *CONTEXT}
        if zeros := key - self._real - self._row_key:
            is_all_there_is = len(key) == 1 and (key == {"id"} or all(self.data[name] is None for name in padding))
            return None if is_all_there_is and not others else min(zeros)
        # Beside what looks like the primary key and nothing but padding, any value may be its column's default.
        return min(key) if key and padding and others and self._looks_like_row_key(others, key) else None

    def _looks_like_row_key(self, others: set[str], key: set[str]) -> bool:
        if self._row_key:
            return others == self._row_key - key
        return others == {"id"} or (all(map(_ID.search, others)) and not any(map(_ID.search, key)))


def filler_fault(column: str) -> Fault:
    message = (
        f"it is unclear which asset has gone, since an old row is real only in its primary key, and {quote(column)}"
        f' may be a filler; give the source a "key", the table\'s primary key, or {FULL_ROWS}'
    )
    return Fault("ambiguous", message, cause=f"filler {column}")
