"""One hop of lineage. It joins the two levels: "table" stands for any whole here, and "column" for any part."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain

from importer.lineage.links import Links
from importer.lineage.types import LineageTypes
from importer.report.lineage import Direction, Via
from importer.store.store import Store

Neighbours = dict[int, Via]


class Hops:
    """Where assets lead in one direction.

    - An asset's own relations always count.
    - A table also leads to the tables that its columns lead to, unless a job between them says so already.
    - A column also leads wherever its table does, unless column lineage says which of the table's columns go there.
    """

    def __init__(self, store: Store, types: LineageTypes, direction: Direction) -> None:
        self.links = Links(store, types, direction)
        self._untraced: dict[int, set[int]] = {}
        """By table, where it leads with no column lineage. A walk may come back to a wide table in every hop."""

    def of(self, assets: Collection[int]) -> dict[int, Neighbours]:
        """In a few queries for all of them. Those that lead nowhere are left out."""
        links = self.links
        links.load(assets)
        tables_of = _two_levels(links, assets, links.wholes)
        tables = {table for table in chain(*tables_of.values()) if links.next(table) and table not in self._untraced}
        traced = _traced(links, tables.union(assets))
        outputs = _outputs_of_jobs(links, {far for table in traced for far in links.next(table)})
        self._untraced |= {table: _untraced(links.next(table), traced.get(table, set()), outputs) for table in tables}

        found: dict[int, Neighbours] = {}
        for asset in assets:
            neighbours: Neighbours = {}
            for table in tables_of.get(asset, ()):
                if untraced := self._untraced.get(table):
                    neighbours.update(dict.fromkeys(untraced - tables_of[asset] - {asset}, "table"))
            if asset in traced:
                behind_jobs = chain(*(outputs.get(far, ()) for far in links.next(asset)))
                neighbours.update(dict.fromkeys(traced[asset].difference(behind_jobs, [asset]), "columns"))
            neighbours.update(dict.fromkeys(links.next(asset), "relation"))
            if neighbours:
                found[asset] = neighbours
        return found

    def readers(self, assets: Collection[int]) -> dict[int, set[int]]:
        """For the columns among them, what reads their table. Lineage does not record what it filters or joins on."""
        links = self.links
        links.load(assets)
        homes = {asset: wholes[0] for asset in assets if (wholes := links.wholes(asset)) and not links.parts(asset)}
        found = self.of(set(homes.values()))
        links.load(chain(*found.values()))
        readers = {
            table: {far for far, via in neighbours.items() if via == "relation" or links.parts(far)}
            for table, neighbours in found.items()
        }
        return {column: readers[table] for column, table in homes.items() if table in readers}


def _two_levels(links: Links, assets: Iterable[int], step: Callable[[int], Collection[int]]) -> dict[int, set[int]]:
    """Parts or wholes, all loaded. The second level is for a data model, whose entities hold the attributes."""
    first = {asset: found for asset in assets if (found := step(asset))}
    links.load(chain(*first.values()))
    both = {asset: set(found).union(*map(step, found)) - {asset} for asset, found in first.items()}
    links.load(chain(*both.values()))
    return both


def _traced(links: Links, tables: Iterable[int]) -> dict[int, set[int]]:
    """Where each table's columns lead: to other tables, or to assets that are no part of anything."""
    ends = {
        table: found
        for table, columns in _two_levels(links, tables, links.parts).items()
        if (found := set().union(*map(links.next, columns)) - columns)
    }
    links.load(chain(*ends.values()))
    return {table: {next(iter(links.wholes(end)), end) for end in found} for table, found in ends.items()}


def _outputs_of_jobs(links: Links, assets: set[int]) -> dict[int, set[int]]:
    links.load(assets)
    return {job: set(links.next(job)) for job in links.jobs_among([one for one in assets if links.next(one)])}


def _untraced(neighbours: Iterable[int], traced: set[int], outputs: dict[int, set[int]]) -> set[int]:
    """Column lineage passes over jobs, so a job is traced if all that it leads to is."""
    return {far for far in neighbours if far not in traced and not (far in outputs and outputs[far] <= traced)}
