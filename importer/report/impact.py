"""What a preview says about the assets that lie downstream of those it removes, and that stay."""

from collections.abc import Iterator

import msgspec

from importer.report.lineage import Asset
from importer.report.wording import listing, plural, quote


class Removal(msgspec.Struct):
    asset: Asset
    downstream: list[Asset]
    """The nearest few."""
    count: int
    complete: bool
    """False if counting stopped at a limit."""

    @property
    def amount(self) -> str:
        return f"{'' if self.complete else 'at least '}{plural(max(self.count, 1), 'asset')}"

    @property
    def unnamed(self) -> int:
        return self.count - len(self.downstream)


class Impact(msgspec.Struct):
    removals: list[Removal]
    more: int
    """How many other removed assets directly feed one that stays."""

    def lines(self) -> Iterator[str]:
        """Each starts with a word of ours."""
        for removal in self.removals:
            names = [quote(asset.name) for asset in removal.downstream]
            names += [f"{removal.unnamed:,} more"] if removal.unnamed else []
            line = f"removing {quote(removal.asset.name)} affects {removal.amount} downstream"
            yield f"{line}: {listing(names, most=len(names))}" if names else line
        if self.more:
            yield f"and {plural(self.more, 'more removal')} with assets downstream"
