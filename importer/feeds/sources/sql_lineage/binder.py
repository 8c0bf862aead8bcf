"""Follows a query from its tables to its result, and gives each column on the way its sources.

sqlglot's own `lineage` cannot say that it is in doubt. It also loses the arguments of table functions, and gives each
field of a struct the sources of all.
"""

import re
from collections.abc import Sequence

from sqlglot import exp

from importer.feeds.sources.sql_lineage.budget import spend
from importer.feeds.sources.sql_lineage.dialects import Name, Rules
from importer.feeds.sources.sql_lineage.joins import combined, joined, using
from importer.feeds.sources.sql_lineage.pivots import pivoted
from importer.feeds.sources.sql_lineage.relations import (
    STRUCT,
    UNKNOWN_COLUMNS,
    Column,
    Relation,
    Unlisted,
    Untraceable,
    doubt,
    in_doubt,
    part_of,
    reason_to_doubt,
    union,
)
from importer.feeds.sources.sql_lineage.scope import Scope
from importer.feeds.sources.sql_lineage.tables import Meanings, set_operations
from importer.feeds.sources.sql_lineage.tracer import KnownColumns, TableName
from importer.feeds.sources.sql_lineage.values import Values, function_name
from importer.report.wording import quote

_STEPS_PER_QUERY = 30
# The table functions whose rows come from their arguments alone. Any other may read tables that cannot be seen.
_UNPACKING = re.compile(
    r"json|xml|split|explode|generate|_to_table$|^(unnest|inline|flatten|each|range|numbers|regexp_matches)$"
)
_READS_FILES = re.compile(r"^read_|_scan$")


class Binder:
    """For one query."""

    def __init__(self, rules: Rules, known: KnownColumns, meanings: Meanings) -> None:
        self._rules, self._known, self._meanings = rules, known, meanings
        self._values = Values(rules, self.query)
        self._tables: dict[TableName, Relation] = {}
        self._ctes: dict[int, Relation] = {}
        self._cte_scopes: dict[int, Scope | None] = {}

    def result(self, query: exp.Expr, aliases: list[exp.Expr]) -> Relation:
        return self._subquery(self.query(query).renamed(self._names(aliases)))

    def query(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        spend(_STEPS_PER_QUERY)
        try:
            self._define(node, outer)
            match node:
                case exp.Select():
                    return self._select(node, outer)
                case exp.SetOperation():
                    return self._set_operation(node, outer)
                case exp.Subquery() | exp.Paren():
                    return self.query(node.this, outer)
                case exp.Values():
                    return self._values_list(node, Scope(self._rules, outer))
                case exp.Pivot():
                    return pivoted(node, self._from(node.this, [], outer), self._rules, self._values)
                case exp.Table():
                    return self._from(node, [], outer).columns
            raise Untraceable(f"it has a kind of query that cannot be traced ({node.key})")
        except Untraceable as error:
            return in_doubt(str(error))

    def _define(self, node: exp.Expr, outer: Scope | None) -> None:
        """Binds CTEs in their order, so that a long chain needs no recursion."""
        ctes = clause.expressions if (clause := node.args.get("with_")) else []
        for cte in ctes:
            self._ctes.pop(id(cte), None)
            self._cte_scopes[id(cte)] = outer
        for cte in ctes:
            self._cte(cte)

    def _cte(self, cte: exp.CTE) -> Relation:
        if id(cte) not in self._ctes:
            outer, names = self._cte_scopes[id(cte)], self._column_aliases(cte)
            self._ctes[id(cte)] = in_doubt("its CTEs read each other")
            if self._reads_itself(cte):  # from its first branch on, until another round adds no source
                self._define(body := cte.this.unnest(), outer)
                result = self.query(set_operations(body)[0].this, outer)
                while (relation := self._subquery(result.renamed(names))) != self._ctes[id(cte)]:
                    self._ctes[id(cte)] = relation
                    result = self.query(cte.this, outer)
            else:
                self._ctes[id(cte)] = self._subquery(self.query(cte.this, outer).renamed(names))
        return self._ctes[id(cte)]

    def _reads_itself(self, cte: exp.CTE) -> bool:
        tables = cte.find_all(exp.Table) if isinstance(cte.this.unnest(), exp.SetOperation) else ()
        return any(self._meanings.get(id(table)) is cte for table in tables)

    def _select(self, node: exp.Select, outer: Scope | None) -> Relation:
        clause = node.args.get("from_")
        joins = [*(node.args.get("joins") or ()), *(node.args.get("laterals") or ())]
        scope = self._from(clause.this, joins, outer) if clause else Scope(self._rules, outer)
        scope = self._pivots(node, scope, outer)
        scope.windows = {self._rules.read(one.this).key: one for one in node.args.get("windows") or ()}
        result = self._values.select_list(node.expressions, scope)
        for excluded in node.args.get("exclude") or ():  # Redshift's, which follows the whole list
            result = result.changed(self._rules.read(excluded), None)
        if node.args.get("kind") == "VALUE" and isinstance(value := result.items[0], Column) and value.fields:
            return value.fields
        return result

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None) -> Relation:
        """What follows EXCEPT only takes rows away."""
        operations = set_operations(node)
        result, is_subtracted = self.query(operations[0].this, outer), False
        for operation in operations:
            binds_tighter = isinstance(operation, exp.Intersect) and self._rules.intersects_first
            is_subtracted = isinstance(operation, exp.Except) or (is_subtracted and binds_tighter)
            if not is_subtracted:
                result = combined(result, self.query(operation.expression, outer), operation)
        return result

    def _values_list(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        prefix, start = self._rules.first_of_values
        columns = [
            Column(self._rules.name_of(f"{prefix}{n}", False), frozenset()) for n, _ in enumerate(rows[0], start)
        ]
        for row in rows:
            cells = zip(columns, row, strict=False)
            columns = [column.with_sources(self._values.sources(cell, scope)) for column, cell in cells]
        return Relation(columns)

    def _from(
        self, first: exp.Expr, joins: Sequence[exp.Expr], outer: Scope | None, beside: Scope | None = None
    ) -> Scope:
        """`beside` has the tables to the left of these, if they are themselves one side of a join."""
        scope = self._item(first, outer, beside or outer)
        # A comma binds less tightly than JOIN, so USING sees only what follows the last one.
        before, group = list[Column | Unlisted](), scope.columns
        for join in [*(first.args.get("joins") or ()), *joins]:
            scope.outer = beside or outer
            item = self._from(join.this if isinstance(join, exp.Join) else join, [], outer, scope)
            if isinstance(join, exp.Join) and any(map(join.args.get, ("on", "using", "method", "side", "kind"))):
                if self._rules.name == "sqlite":
                    scope.note_join(using(group, item.columns, join, self._rules), join.side.upper())
                group = joined(group, item.columns, join, self._rules)
            else:
                before, group = [*before, *group.items], item.columns
            scope.include(item)
            scope.columns = Relation([*before, *group.items])
            if join.args.get("pivots"):
                scope = self._pivots(join, scope, outer)
                before, group = [], scope.columns
        scope.outer = outer
        return scope

    def _item(self, node: exp.Expr, outer: Scope | None, beside: Scope | None) -> Scope:
        """One table, subquery or function of a FROM clause, or a join in brackets."""
        path: list[Name] = []
        node = node.this if isinstance(node, exp.Final) else node
        inner = node.this
        if isinstance(node, exp.Table) and self._is_array_path(node, beside):
            column = exp.Dot.build([exp.Column(this=node.parts[0].copy()), *(one.copy() for one in node.parts[1:])])
            alias = exp.TableAlias(columns=[(node.args.get("alias") or node).this.copy()])
            return self._function(exp.Unnest(expressions=[column], alias=alias), Scope(self._rules, beside), outer)
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
            relation, path = self._table(node), [self._rules.read(part) for part in node.parts if part]
        elif isinstance(node, exp.Subquery) and isinstance(inner, exp.Table | exp.Subquery | exp.Unnest | exp.Lateral):
            self._define(node, outer)
            scope = self._from(inner, [], outer, beside)
            if not node.args.get("alias"):
                return self._pivots(node, scope, outer)
            relation = self._subquery(scope.columns)
        elif isinstance(node, exp.Subquery | exp.Values) or isinstance(inner, exp.Subquery | exp.Values):
            is_lateral = isinstance(node, exp.Lateral) or self._rules.name == "duckdb"
            relation = self._subquery(
                self.query(node if isinstance(node, exp.Values) else inner, beside if is_lateral else outer)
            )
        else:
            return self._pivots(node, self._function(node, Scope(self._rules, beside), outer), outer)
        return self._pivots(node, self._named(node, relation, outer, path), outer)

    def _is_array_path(self, node: exp.Table, beside: Scope | None) -> bool:
        """As in BigQuery's (SELECT max(price) FROM orders.items), where `orders` is a table of an outer query."""
        if not (beside and node.db and self._rules.dialect.UNNEST_COLUMN_ONLY) or id(node) in self._meanings:
            return False
        return any(self._rules.read(node.parts[0]).key in scope.tables for scope in beside.outwards())

    def _named(self, node: exp.Expr, relation: Relation, outer: Scope | None, path: Sequence[Name] = ()) -> Scope:
        names = self._column_aliases(node)
        scope = Scope(self._rules, outer, self._subquery(relation.renamed(names)) if names else relation)
        alias = node.args.get("alias")
        name = alias.this if isinstance(alias, exp.TableAlias) else alias
        scope.add_table([self._rules.read(name)] if name else path, scope.columns)
        return scope

    def _column_aliases(self, node: exp.Expr) -> list[Name]:
        alias = node.args.get("alias")
        return self._names(alias.columns) if isinstance(alias, exp.TableAlias) else []

    def _names(self, columns: list[exp.Expr]) -> list[Name]:
        return [self._rules.read(one.this if isinstance(one, exp.ColumnDef) else one) for one in columns]

    def _table(self, node: exp.Table) -> Relation:
        table = self._meanings.get(id(node))
        if isinstance(table, exp.CTE):
            return self._cte(table)
        if table is None:
            return Relation([] if node.name.lower() == "dual" else [Unlisted()])
        if table not in self._tables:
            names = self._known[table]
            columns = [
                Column(self._rules.name_of(name), frozenset([(table, name)]))
                for name in self._rules.top_level(names or ())
            ]
            self._tables[table] = Relation(columns or [Unlisted(table=table)])
        return self._tables[table]

    def _subquery(self, result: Relation) -> Relation:
        """A query's result, as a query around it sees it."""
        if not self._rules.takes_first_duplicate:
            return result
        items: list[Column | Unlisted] = []
        seen, unlisted = set[str](), list[Unlisted]()
        for item in result.items:
            if isinstance(item, Unlisted):
                unlisted += [item] if item.table or reason_to_doubt(item.sources) else []
            elif item.name and item.name.key in seen:
                item = item.named(None)
            elif item.name:
                seen.add(item.name.key)
                rivals = {one.column(item.name).sources for one in unlisted if item.name.key not in one.excluded}
                if rivals == {item.sources}:
                    item = item.named(None)
                elif rivals:
                    item = Column(item.name, doubt(UNKNOWN_COLUMNS))
            items.append(item)
        return Relation(items)

    def _function(self, node: exp.Expr, beside: Scope, outer: Scope | None) -> Scope:
        """UNNEST, FLATTEN, LATERAL VIEW and any other function that gives rows."""
        rules, call = self._rules, node if isinstance(node, exp.Unnest) else node.this
        function = call.expression if isinstance(call, exp.Dot) else call
        if not isinstance(function, exp.Func) or isinstance(function, exp.DynamicIdentifier):
            raise Untraceable(f"its FROM clause has something that cannot be traced ({node.key})")
        is_unnest = isinstance(call, exp.Unnest)
        arguments = [self._values.rows_of(one, beside) for one in (call.expressions if is_unnest else [call])]
        sources, name = union(arguments), function_name(function)
        is_foreign = isinstance(function, exp.Anonymous) and not _READS_FILES.search(name.lower())
        if (sources or is_foreign) and not _UNPACKING.search(name.lower()):
            arguments = [sources := doubt(f"what the function {quote(name)} returns is not known")]
        names, offset = self._column_aliases(node), call.args.get("offset") if is_unnest else None
        counter = [Column(rules.read(offset), sources - {STRUCT})] if isinstance(offset, exp.Identifier) else []
        if is_unnest and rules.dialect.UNNEST_COLUMN_ONLY:  # the alias is the element, whose fields are columns too
            scope = Scope(rules, outer, Relation([Unlisted(part_of(sources)), *counter]))
            scope.add_table(names, Relation([Unlisted(part_of(sources))]))
            return scope
        if len(arguments) > 1 and len(arguments) == len(names):
            return self._named(node, Relation([*(Column(None, part_of(one)) for one in arguments), *counter]), outer)
        if len(set(arguments)) > 1:
            sources = doubt("it unnests several arrays, and does not name a column for each")
        # With fewer names than columns, the last ones keep theirs.
        columns = [Column(None, sources if len(names) == 1 else part_of(sources)) for _ in names]
        is_complete = names and rules.name not in ("postgres", "duckdb")
        relation = Relation([*columns, *([] if is_complete else [Unlisted(part_of(sources))]), *counter])
        return self._named(node, relation, outer, [rules.name_of(name, False)])

    def _pivots(self, node: exp.Expr, scope: Scope, outer: Scope | None) -> Scope:
        for pivot in node.args.get("pivots") or ():
            path = [Name(key, key) for key in scope.tables][:1]
            scope = self._named(pivot, pivoted(pivot, scope, self._rules, self._values), outer, path)
        return scope
