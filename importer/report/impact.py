"""What a preview says about the assets that lie downstream of those it removes, and that stay."""

from collections.abc import Iterator

import msgspec

from importer.report.lineage import Asset
from importer.report.wording import listing, plural, quote


class Removal(msgspec.Struct, rename="camel"):
    asset: Asset
    marked: bool
    """It has gone from its source, and stays in the catalog with a status such as Obsolete."""
    downstream: list[Asset]
    """The nearest few."""
    count: int
    complete: bool
    """False if counting stopped at a limit."""
    readers: list[Asset]
    """Of a column: a few of the other assets that read its table, or one downstream, and may filter or join on it."""
    reader_count: int

    @property
    def amount(self) -> str:
        """Empty if it has only readers."""
        if self.complete:
            return plural(self.count, "asset") if self.count else ""
        return f"at least {plural(max(self.count, 1), 'asset')}"

    def lines(self) -> Iterator[str]:
        name = quote(self.asset.name)
        cause = f"marking {name} as missing" if self.marked else f"removing {name}"
        if self.amount:
            yield f"{cause} affects {self.amount} downstream{self._named(self.downstream, self.count)}"
        if self.readers:
            named = self._named(self.readers, self.reader_count)
            yield f"{cause} may affect {plural(self.reader_count, 'asset')} through a filter or a join{named}"

    def _named(self, assets: list[Asset], count: int) -> str:
        names = [
            quote(asset.name) + ("" if asset.domain == self.asset.domain else f" in {quote(asset.domain)}")
            for asset in assets
        ]
        names += [f"{count - len(assets):,} more"] if count > len(assets) else []
        return f": {listing(names, most=len(names))}" if names else ""


class Impact(msgspec.Struct):
    removals: list[Removal]
    more: int
    """How many other removed assets directly feed one that stays."""

    def lines(self) -> Iterator[str]:
        """Each starts with a word of ours."""
        for removal in self.removals:
            yield from removal.lines()
        if self.more:
            yield f"and {plural(self.more, 'more removal')} with assets downstream"
