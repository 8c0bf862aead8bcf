"""A chunk's receipts, by column. A receipt is known by its asset, and may have rows on several pages."""

from collections.abc import Iterable
from itertools import compress
from typing import TypeVar

import msgspec
from pyroaring import BitMap64

T = TypeVar("T")


class Page(msgspec.Struct, array_like=True):
    """Has a row for each command, or else for each relation. A column that does not apply is empty."""

    assets: list[int] = []
    fingerprints: list[bytes] = []
    mappings: list[int] = []
    """The mapping by which the command identifies its asset, or 0."""
    relations: list[int] = []
    other_ends: list[int] = []
    outgoing: list[bool] = []
    traces: dict[tuple[int, ...], list[int]] = {}
    """No column: the assets, by the containers and mappings through which their commands' identifiers led."""

    def of(self, assets: BitMap64) -> "Page":
        """The part that is about these assets."""
        traces = {trace: some for trace, some in self.traces.items() if _any_in(some, assets)}
        wanted = None if BitMap64(self.assets) <= assets else list(map(assets.__contains__, self.assets))

        def kept(column: list[T]) -> list[T]:
            return column if wanted is None else list(compress(column, wanted))

        commands = kept(self.assets), kept(self.fingerprints), kept(self.mappings)
        return Page(*commands, kept(self.relations), kept(self.other_ends), kept(self.outgoing), traces)

    def relying_on(self, rows: BitMap64) -> BitMap64:
        """The assets whose commands led to one of these rows."""
        found = BitMap64()
        for column in (self.mappings, self.relations, self.other_ends):
            if rows.intersect(BitMap64(column)):
                found.update(compress(self.assets, map(rows.__contains__, column)))
        for trace, assets in self.traces.items():
            if _any_in(trace, rows):
                found.update(assets)
        return found


def _any_in(pks: Iterable[int], rows: BitMap64) -> bool:
    return any(map(rows.__contains__, pks))
