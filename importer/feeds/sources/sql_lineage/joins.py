"""The columns of two relations that are joined, or combined by a set operation."""

from sqlglot import exp
from sqlglot.dialects.dialect import UsingColumnOrder

from importer.feeds.sources.sql_lineage.dialects import Name, Rules
from importer.feeds.sources.sql_lineage.relations import Column, Relation, Untraceable


def using(left: Relation, right: Relation, join: exp.Join, rules: Rules) -> list[Name]:
    """The columns that the join makes one."""
    if join.method == "NATURAL":
        others = _by_key(right)
        return [column.name for key, column in _by_key(left).items() if key in others and column.name]
    return [rules.read(one) for one in join.args.get("using") or ()]


def joined(left: Relation, right: Relation, join: exp.Join, rules: Rules) -> Relation:
    if join.is_semi_or_anti_join:
        return left
    keys, order, first = using(left, right, join, rules), rules.dialect.USING_COLUMN_ORDER, []
    if order is UsingColumnOrder.LEFT_TABLE and keys:
        positions = {key: position for position, key in enumerate(_by_key(left))}
        keys.sort(key=lambda name: positions.get(name.key, 0))
    for key in keys:
        merged = _merged(key, left.column(key), right.column(key), join.side.upper())
        left, right = (
            left.changed(key, merged if order is UsingColumnOrder.IN_PLACE else None),
            right.changed(key, None),
        )
        first += [] if order is UsingColumnOrder.IN_PLACE else [merged]
    return Relation([*first, *left.items, *right.items])


def _merged(name: Name, left: Column, right: Column, side: str) -> Column:
    """The one column that USING makes of two has the values of the side whose rows are all kept."""
    if side == "FULL":
        return Column(name, left.sources | right.sources)
    return (right if side == "RIGHT" else left).named(name)


def combined(left: Relation, right: Relation, operation: exp.SetOperation) -> Relation:
    """For UNION and INTERSECT."""
    if operation.args.get("by_name"):
        return _by_name(left, right, operation)
    if not left.unlisted and not right.unlisted and len(left.items) != len(right.items):
        raise Untraceable("the branches of its UNION differ in their number of columns")
    if not left.unlisted:
        pairs = zip(left.listed(), right.aligned(len(left.items)), strict=True)
        return Relation([column.with_sources(sources) for column, sources in pairs])
    unplaced = right.unplaced()
    return Relation([item.with_sources(unplaced) for item in left.items])


def _by_name(left: Relation, right: Relation, operation: exp.SetOperation) -> Relation:
    ours, theirs = _by_key(left), _by_key(right)
    if operation.args.get("on"):
        raise Untraceable("its UNION lists the columns to match")
    if operation.side.upper() == "LEFT":
        keys = list(ours)
    elif operation.kind.upper() == "INNER":
        keys = [key for key in ours if key in theirs]
    else:
        keys = list(ours | theirs)
    pairs = [(ours.get(key) or theirs[key], theirs.get(key) or ours[key]) for key in keys]
    return Relation([one.with_sources(other.sources) for one, other in pairs])


def _by_key(relation: Relation) -> dict[str, Column]:
    columns = {column.name.key: column for column in relation.listed() if column.name}
    if len(columns) < len(relation.items):
        raise Untraceable("it matches columns by name, and one has no name of its own")
    return columns
