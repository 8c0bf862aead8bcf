"""What the names in one SELECT can mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlglot import exp

from importer.feeds.sources.sql_lineage.dialects import Name, Rules
from importer.feeds.sources.sql_lineage.relations import NOTHING, Column, Relation, the_one


class Scope:
    def __init__(self, rules: Rules, outer: "Scope | None" = None, columns: Relation | None = None) -> None:
        self._rules, self.outer = rules, outer
        self.columns = columns or Relation([])
        """What `*` gives, and what a name without a table can mean."""
        self.aliases: dict[str, Column] = {}
        """Those of the select list that can be read in it."""
        self.windows: dict[str, exp.Expr] = {}
        self.tables: defaultdict[str, list[tuple[list[str], Relation]]] = defaultdict(list)
        """By name or alias; each with the database and the schema that it was named with."""
        self._joined_later: defaultdict[str, list[Name]] = defaultdict(list)
        self._has_right_join = False

    def add_table(self, path: Sequence[Name], relation: Relation) -> None:
        if path:
            self.tables[path[-1].key].append(([part.key for part in path[:-1]], relation))

    def include(self, other: "Scope") -> None:
        for key, tables in other.tables.items():
            self.tables[key] += tables

    def note_join(self, using: list[Name], side: str) -> None:
        """For SQLite. To the left of a RIGHT or FULL join, its `t.*` has the columns that USING has merged."""
        self._has_right_join |= side in ("RIGHT", "FULL")
        for key in self.tables if using else ():
            self._joined_later[key] += using

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def resolve(self, path: Sequence[Name], *, may_be_word: bool = False) -> Column:
        """Takes a name such as `orders.address.city`. `may_be_word` if it need not be a column, like DAY."""
        column, fields = self._qualified(path) or (self._unqualified(path[0], may_be_word), path[1:])
        for field in fields:
            column = column.members().column(field)
        return column

    def star(self, path: Sequence[Name]) -> Relation:
        """What `*`, `orders.*` or `address.*` gives."""
        if not path:
            return self.columns
        for scope in self.outwards():
            if tables := scope._tables_at(path):
                relation = Relation([item for table in tables for item in table.items])
                for name in scope._joined_later[path[-1].key] if scope._has_right_join else ():
                    relation = relation.changed(name, scope.columns.column(name))
                return relation
        return self.resolve(path).members()

    def _tables_at(self, path: Sequence[Name]) -> list[Relation]:
        prefix = [part.key for part in reversed(path[:-1])]
        return [
            relation
            for named_with, relation in self.tables.get(path[-1].key, ())
            if all(one == other for one, other in zip(reversed(named_with), prefix, strict=False))
        ]

    def _is_function(self, table: Relation) -> bool:
        """If so, its alias names its value, as `x` does in unnest(a) x, and no table here may hide that name."""
        return bool(table.unlisted) and all(one.sources and not one.table for one in self.columns.unlisted)

    def _qualified(self, path: Sequence[Name]) -> tuple[Column, Sequence[Name]] | None:
        """The column, if the path starts with a table; and the rest of the path."""
        for scope in self.outwards() if len(path) > 1 else ():
            is_column = bool(scope.columns.find(path[0]).sure)
            for length in (1,) if is_column else range(min(len(path) - 1, 3), 0, -1):
                matches = [table.find(path[length]) for table in scope._tables_at(path[:length])]
                if found := [c for one in matches for c in one.sure] or [c for one in matches for c in one.possible]:
                    return the_one(path[length], found), path[length + 1 :]
            if is_column:
                break
        return None

    def _unqualified(self, name: Name, may_be_word: bool) -> Column:
        """The query is taken to be valid. So if one table is known to have the column, no other beside it has."""
        rules, candidates, is_known = self._rules, list[Column](), False
        for scope in self.outwards():
            aliases = [scope.aliases[name.key]] if name.key in scope.aliases else []
            rows = scope._tables_at([name]) if rules.has_rows_as_values else []
            sure, possible = scope.columns.find(name)
            if aliases and rules.prefers_aliases:
                sure = aliases
            elif rows and (rules.name == "bigquery" or (not sure and scope._is_function(rows[0]))):
                sure = [table.as_struct() for table in rows]
            if sure:
                return the_one(name, candidates + sure)
            # Engines differ on whether these come before an outer query's columns, so those stay candidates.
            candidates += possible + aliases + [table.as_struct() for table in rows]
            is_known = is_known or bool(aliases or rows) or bool(possible and not scope.columns.unlisted)
        if not is_known and (may_be_word or name.key.lower() in rules.keywords):
            candidates.append(Column(name, NOTHING))
        return the_one(name, candidates)
