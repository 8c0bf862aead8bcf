"""Which table or CTE each name in a query's FROM clauses means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from importer.feeds.sources.sql_lineage.dialects import Name, Rules
from importer.feeds.sources.sql_lineage.tracer import TableName

SearchPath = Sequence[tuple[str, str]]
Meanings = dict[int, TableName | exp.CTE]
"""By the id of a table's node. A table that is not known has no entry."""


class TableIndex:
    def __init__(self, rules: Rules, tables: Iterable[TableName]) -> None:
        self._rules = rules
        self._by_name: defaultdict[tuple[str, str], list[TableName]] = defaultdict(list)
        for table in tables:
            self._by_name[table[1].lower(), table[2].lower()].append(table)

    def meanings(self, query: exp.Expr, search_path: SearchPath) -> Meanings:
        found: Meanings = {}
        for node, ctes in _tables_in(query, self._rules):
            cte = ctes.get(self._rules.read(node.this).key) if ctes and not node.db and not node.catalog else None
            if meaning := cte or self._find(node, search_path):
                found[id(node)] = meaning
        return found

    def _find(self, node: exp.Table, search_path: SearchPath) -> TableName | None:
        rules = self._rules
        name = rules.read(node.this)
        database, schema = (rules.read(node.args[part]) if node.text(part) else None for part in ("catalog", "db"))
        places = [(database or rules.name_of(one), schema or rules.name_of(other)) for one, other in search_path]
        if schema and (database or not places):
            places = [(database or rules.name_of(""), schema)]
        if schema and not database and rules.name == "duckdb":  # it reads shop.orders as shop.main.orders too
            places += [(schema, rules.name_of(one)) for _, one in (*search_path, ("", "main"))]
        for place in places:
            candidates = self._by_name.get((place[1].text.lower(), name.text.lower()), ())
            fits = [(self._distance((*place, name), table), table) for table in candidates]
            best = min((distance for distance, _ in fits if distance is not None), default=None)
            if best is not None:
                closest = [table for distance, table in fits if distance == best]
                return closest[0] if len(closest) == 1 else None
        return None

    def _distance(self, written: tuple[Name, ...], table: TableName) -> int | None:
        """How many parts of the name fit only loosely. None if one does not fit at all."""
        rules, distance = self._rules, 0
        for part, stored in zip(written, table, strict=True):
            if rules.table_key(part) != rules.table_key(rules.name_of(stored)):
                if part.text and not rules.may_mean(part, stored):
                    return None
                distance += 1
        return distance


class _VisibleCtes(NamedTuple):
    ctes: dict[str, tuple[int, exp.CTE]]
    """Those of one WITH, each with its position."""
    end: int
    """The position of the first that cannot be seen from here."""
    outer: "_VisibleCtes | None"

    def get(self, key: str) -> exp.CTE | None:
        position, cte = self.ctes.get(key, (self.end, None))
        return cte if position < self.end else self.outer.get(key) if self.outer else None


def _tables_in(query: exp.Expr, rules: Rules) -> Iterator[tuple[exp.Table, _VisibleCtes | None]]:
    pending: list[tuple[exp.Expr, _VisibleCtes | None]] = [(query, None)]
    # For the branches of a recursive CTE that can read the CTE itself.
    recursive: dict[int, dict[str, tuple[int, exp.CTE]]] = {}
    while pending:
        node, visible = pending.pop()
        if id(node) in recursive:
            visible = _VisibleCtes(recursive[id(node)], 1, visible)
        if clause := node.args.get("with_"):
            keys = [rules.read(cte.args["alias"].this).key for cte in clause.expressions]
            ctes = {key: (n, cte) for n, (key, cte) in enumerate(zip(keys, clause.expressions, strict=True))}
            sees_later = rules.name == "sqlite" or (rules.name == "postgres" and clause.recursive)
            for key, (position, cte) in ctes.items():
                pending.append((cte.this, _VisibleCtes(ctes, len(keys) if sees_later else position, visible)))
                if clause.recursive or rules.recurses_unasked:
                    recursive |= {id(step.expression): {key: (0, cte)} for step in set_operations(cte.this.unnest())}
            visible = _VisibleCtes(ctes, len(keys), visible)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and node.arg_key != "indexed":
            yield node, visible
        pending += [(child, visible) for child in node.iter_expressions() if child is not clause]


def set_operations(query: exp.Expr) -> list[exp.SetOperation]:
    """The links of a chain such as a UNION b EXCEPT c, from the left. It can be too long for recursion."""
    chain = []
    while isinstance(query, exp.SetOperation):
        chain.append(query)
        query = query.this
    return chain[::-1]
