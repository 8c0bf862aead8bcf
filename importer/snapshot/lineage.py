"""What lies upstream and downstream of an asset."""

from importer.errors import InputError, UsageError
from importer.kinds import ASSET, noun
from importer.lineage.walk import lineage_of
from importer.report.lineage import DIRECTIONS, Direction, Lineage
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.resolvers.selector import Selector
from importer.snapshot.group import QueryGroup


class Lineages(QueryGroup):
    def of(
        self, selector: Selector, direction: Direction | None = None, depth: int | None = None, limit: int | None = None
    ) -> Lineage:
        """In both directions unless one is given: at most `depth` hops and the nearest `limit` assets in each."""
        if direction not in (None, *DIRECTIONS):
            raise UsageError(f'a direction is "upstream" or "downstream", not {quote(direction)}')
        for name, value in (("depth", depth), ("limit", limit)):
            if value is not None and (not isinstance(value, int) or value < 1):
                raise UsageError(f"a {name} is a whole number of at least 1, not {value!r}")
        row = selector.find(self._store)
        if row.kind != ASSET:
            what = f"{noun(row.kind)} {quote(row.name or row.uuid)}"
            raise InputError(Problem("not-found", f"only an asset has lineage, and this is {what}"))
        return lineage_of(self._store, self._model, row.pk, [direction] if direction else DIRECTIONS, depth, limit)

    def of_asset(
        self, id: str, direction: Direction | None = None, depth: int | None = None, limit: int | None = None
    ) -> Lineage:
        return self.of(Selector(id=id), direction, depth, limit)
