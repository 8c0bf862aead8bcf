"""PIVOT and UNPIVOT, in the standard form and in DuckDB's short one."""

from sqlglot import exp

from importer.feeds.sources.sql_lineage.dialects import Rules
from importer.feeds.sources.sql_lineage.relations import NOTHING, Column, Relation, Unlisted, Untraceable, doubt, union
from importer.feeds.sources.sql_lineage.scope import Scope
from importer.feeds.sources.sql_lineage.values import Values


def pivoted(node: exp.Pivot, scope: Scope, rules: Rules, values: Values) -> Relation:
    """`scope` holds the table that is turned."""
    if node.find(exp.Columns):
        raise Untraceable("it pivots columns that it picks by a pattern")
    return (_unpivot if node.args.get("unpivot") else _pivot)(node, scope, rules, values)


def _pivot(node: exp.Pivot, scope: Scope, rules: Rules, values: Values) -> Relation:
    aggregates, fields = (node.expressions, node.fields) if node.fields else (node.args.get("using"), node.expressions)
    keys = [field.this if isinstance(field, exp.In) else field for field in fields]
    if group := node.args.get("group"):
        kept = values.select_list(group.expressions, scope)
    else:
        kept = _others(scope.columns, [*keys, *(aggregates or ())], rules)
    by_keys = union(values.sources(key, scope) for key in keys)
    cells = [by_keys | values.sources(aggregate, scope) for aggregate in aggregates or ()] or [by_keys]
    if names := node.args.get("columns"):  # for each value, a column for each aggregate
        return Relation([*kept.items, *(Column(rules.read(one), cells[n % len(cells)]) for n, one in enumerate(names))])
    is_alike = len(set(cells)) == 1
    return Relation([*kept.items, Unlisted(cells[0] if is_alike else doubt("its data names the columns of a pivot"))])


def _unpivot(node: exp.Pivot, scope: Scope, rules: Rules, values: Values) -> Relation:
    if node.fields:
        label, names, groups = node.fields[0].this, _members(node.expressions[0]), node.fields[0].expressions
    elif into := node.args.get("into"):
        label, names, groups = into.this, into.expressions, node.expressions
    else:
        label, names, groups = exp.to_identifier("name"), [exp.to_identifier("value")], node.expressions
    rows = [_members(group) for group in groups]
    if any(len(row) != len(names) for row in rows):
        raise Untraceable("the parts of its UNPIVOT differ in length")
    labels = [Column(rules.read(one), NOTHING) for one in _members(label)]
    cells = [
        Column(rules.read(one), union(values.sources(row[n], scope) for row in rows)) for n, one in enumerate(names)
    ]
    added = cells + labels if node.args.get("value_columns_first") else labels + cells
    return Relation([*_others(scope.columns, [one for row in rows for one in row], rules).items, *added])


def _members(node: exp.Expr) -> list[exp.Expr]:
    node = (node.this if isinstance(node, exp.Alias) else node).unnest()
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _others(relation: Relation, expressions: list[exp.Expr], rules: Rules) -> Relation:
    """The columns that these expressions do not name."""
    for column in (column for one in expressions for column in one.find_all(exp.Column)):
        relation = relation.changed(rules.read(column), None)
    return relation
