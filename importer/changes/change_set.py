"""A job's changes. They are derived from the versioned rows, so applying a command records nothing extra."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Generic, NamedTuple, Self

from pyroaring import BitMap64

from importer.kinds import MAPPING, RELATION
from importer.report.change import ACTIONS, Action
from importer.spool import union
from importer.store import rows, versions
from importer.store.rows import Content, Row, Versioned, same
from importer.store.store import Store

CONTENT: tuple[type[Content], ...] = (rows.Resource, rows.Relation, rows.Mapping, rows.ModelEntry)
_KINDS: dict[type, int] = {rows.Mapping: MAPPING, rows.Relation: RELATION}


class RowChange(NamedTuple, Generic[Row]):
    before: Row | None
    """None if the row was added."""
    after: Row | None
    """None if it was removed."""

    @property
    def row(self) -> Row:
        """The later version."""
        row = self.after or self.before
        assert row is not None
        return row

    @property
    def action(self) -> Action:
        return "added" if self.before is None else "removed" if self.after is None else "updated"

    @property
    def kind(self) -> int | None:
        """One of `importer.kinds`; None for a model entry, and for what syncs and feeds remember."""
        row = self.row
        return row.kind if isinstance(row, rows.Resource) else _KINDS.get(type(row))

    @property
    def is_no_op(self) -> bool:
        """Only a running job has such a change: it wrote the row, and then wrote it back."""
        return same(self.before, self.after)


@dataclass(frozen=True)
class ChangeSet:
    """Streamed by the chunk, and it is safe to write between chunks."""

    store: Store
    job: int
    only: Mapping[type, BitMap64] | None = None
    """If given, the set is cut down to these rows."""
    _keys: dict[tuple[type, bool], BitMap64] = field(default_factory=dict, compare=False)

    @classmethod
    def so_far(cls, store: Store) -> Self:
        """Of the running job. Each table is seen as it stands when it is first asked for."""
        return cls(store, store.job)

    def pks(self, row: type[Any], *actions: Action) -> BitMap64:
        """The rows that the job changed in these ways, or in any."""
        if self.only is not None and not actions:
            return self.only.get(row, BitMap64())
        wanted = set(actions or ACTIONS)
        pks = self._versions(row, replaced=True)
        if wanted != {"updated", "removed"} and (pks or "added" in wanted):
            before, after = pks, self._versions(row, replaced=False)
            by_action = {"added": after - before, "updated": after & before, "removed": before - after}
            pks = union(by_action[action] for action in wanted)
        return BitMap64(pks) if self.only is None else pks & self.pks(row)

    def _versions(self, row: type[Versioned], *, replaced: bool) -> BitMap64:
        if (row, replaced) not in self._keys:
            find = versions.replaced_by if replaced else versions.written_by
            self._keys[row, replaced] = find(self.store, row, self.job)
        return self._keys[row, replaced]

    def chunks(self, row: type[Row], *actions: Action) -> Iterator[list[RowChange[Row]]]:
        load = partial(versions.before_and_after, self.store, row, self.job)
        return (list(map(RowChange._make, pairs)) for pairs in self.store.fitting(self.pks(row, *actions), load))

    def of(self, row: type[Row], *actions: Action) -> Iterator[RowChange[Row]]:
        return (change for chunk in self.chunks(row, *actions) for change in chunk if not change.is_no_op)

    def within(self, only: Mapping[type, BitMap64]) -> Self:
        """`only` must hold nothing but rows that the job changed."""
        return type(self)(self.store, self.job, only, self._keys)

    def page(self, offset: int, limit: int, *actions: Action) -> tuple[int, Self]:
        """How many changes to the catalog's content there are, and some of them."""
        total, only = 0, dict[type, BitMap64]()
        for row in CONTENT:
            pks = self.pks(row, *actions)
            only[row] = BitMap64(islice(pks, max(offset - total, 0), max(offset + limit - total, 0)))
            total += len(pks)
        return total, self.within(only)

    @property
    def is_empty(self) -> bool:
        return not versions.has_changes(self.store, self.job)
