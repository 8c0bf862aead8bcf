"""The sources of the expressions in a select list."""

import re
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from importer.feeds.sources.sql_lineage.budget import spend
from importer.feeds.sources.sql_lineage.dialects import Name, Rules
from importer.feeds.sources.sql_lineage.relations import (
    NOTHING,
    STRUCT,
    Column,
    Relation,
    Sources,
    Unlisted,
    doubt,
    part_of,
    union,
)
from importer.feeds.sources.sql_lineage.scope import Scope

_BY_PATTERN = doubt("it picks columns by a pattern, a position or a computed name")
_PICKERS = (exp.Columns, exp.PositionalColumn, exp.DynamicIdentifier, exp.Apply)
_PACKERS = (exp.Tuple, exp.JSONObject, exp.ObjectInsert, exp.ArraysZip, exp.Map, exp.VarMap, exp.ToMap)
_PACKS = re.compile("row|struct_(insert|update|concat)|jsonb?_build_(object|array)|(list|array)_zip|zip", re.IGNORECASE)
_EXTRACTS = re.compile(r"jsonb?_?(extract|value|query).*|getextract", re.IGNORECASE)
_TAKES_LAMBDA = re.compile("((list|array)_)?(transform|apply|filter|reduce)", re.IGNORECASE)


class Values:
    def __init__(self, rules: Rules, query: Callable[[exp.Expr, Scope], Relation]) -> None:
        self._rules, self._query = rules, query

    def select_list(self, projections: list[exp.Expr], scope: Scope) -> Relation:
        rules, items = self._rules, list[Column | Unlisted]()
        for node in projections if rules.prefers_aliases else ():
            if isinstance(node, exp.Alias):
                name = rules.read(node.args["alias"])
                scope.aliases[name.key] = Column(name, doubt("it uses an alias ahead of its definition"))
        for node in projections:
            alias = rules.read(node.args["alias"]) if isinstance(node, exp.Alias) else None
            if alias and rules.prefers_aliases:
                scope.aliases.pop(alias.key, None)
            items += (given := list(self._projection(node, scope)))
            spend(len(given))
            if alias and rules.has_lateral_aliases and isinstance(column := given[0], Column):
                if alias.key in scope.aliases:
                    column = Column(alias, doubt("it uses an alias that is defined twice"))
                scope.aliases[alias.key] = column
        return Relation(items)

    def _projection(self, node: exp.Expr, scope: Scope) -> Iterator[Column | Unlisted]:
        if isinstance(node, exp.Columns) and _is_star(node.this):
            node = node.this
        if _is_star(node):
            yield from self._star(node, scope).items
        elif isinstance(node, exp.Aliases):  # Spark's explode(map) AS (key, value)
            sources = part_of(self.rows_of(node.this, scope))
            yield from (Column(self._rules.read(alias), sources) for alias in node.expressions)
        elif isinstance(node, exp.Explode | exp.Inline | exp.Stack):  # it can give several columns
            yield Unlisted(part_of(self.rows_of(node, scope)))
        elif (isinstance(node.this, exp.Star) and isinstance(node, exp.Binary | exp.Apply)) or (
            (column := self.value(node, scope)).sources >= _BY_PATTERN and node.find(exp.Columns, exp.Apply)
        ):  # * LIKE 'a%'
            yield Unlisted(_BY_PATTERN)
        else:
            yield column.named(self._name(node))

    def _name(self, node: exp.Expr) -> Name | None:
        while isinstance(node, exp.Paren) or (isinstance(node, exp.Cast) and self._rules.casts_keep_names):
            node = node.this
        if isinstance(node, exp.Alias):
            return self._rules.read(node.args["alias"])
        if isinstance(node, exp.PropertyEQ):
            return self._rules.name_of(node.this.name, not isinstance(node.this, exp.Identifier) or node.this.quoted)
        last = node.expression if isinstance(node, exp.Dot) else node.this if isinstance(node, exp.Column) else None
        return self._rules.read(last) if isinstance(last, exp.Identifier) else None

    def _star(self, node: exp.Expr, scope: Scope) -> Relation:
        read = self._rules.read
        if isinstance(node, exp.Dot):
            star, relation = node.expression, self.value(node.this, scope).members()
        elif isinstance(node, exp.Column):
            star, relation = node.this, scope.star([read(part) for part in node.parts[:-1]])
        else:
            star, relation = node, scope.star([])
        if star.args.get("ilike"):
            return Relation([Unlisted(_BY_PATTERN)])
        for excluded in star.args.get("except_") or ():
            relation = self._without(relation, excluded, scope)
        for alias in star.args.get("replace") or ():
            name = read(alias.args["alias"])
            relation = relation.changed(name, self.value(alias.this, scope).named(name))
        renames = [(read(alias.this), read(alias.args["alias"])) for alias in star.args.get("rename") or ()]
        # By way of names that no column has, since a AS b, b AS a swaps two.
        for old, new in renames:
            relation = relation.changed(old, relation.column(old).named(Name("\0" + new.key, "")))
        for _, new in renames:
            interim = Name("\0" + new.key, "")
            relation = relation.changed(interim, relation.column(interim).named(new))
        return relation

    def _without(self, relation: Relation, excluded: exp.Expr, scope: Scope) -> Relation:
        if not isinstance(excluded, exp.Column) or not excluded.table:
            return relation.changed(self._rules.read(excluded), None)
        column = self.value(excluded, scope)
        if sum(item is column for item in relation.items) != 1:  # such as a struct's field, or a USING column
            return Relation([Unlisted(doubt("it excludes something that is no plain column"))])
        return Relation([item for item in relation.items if item is not column])

    def rows_of(self, function: exp.Expr, scope: Scope) -> Sources:
        """The sources of each column that a function such as UNNEST gives."""
        if isinstance(function, exp.Stack):
            return doubt("it uses STACK")
        return self.sources(function, scope)

    def value(self, node: exp.Expr, scope: Scope) -> Column:
        while isinstance(node, exp.Paren | exp.Alias | exp.PropertyEQ):
            node = node.expression if isinstance(node, exp.PropertyEQ) else node.this
        return self._special(node, scope) or Column(None, self.sources(node, scope))

    def sources(self, expression: exp.Expr, scope: Scope) -> Sources:
        parts, pending = [], [expression]
        while pending:  # a + b + c can be too long for recursion
            node = pending.pop()
            if found := self._special(node, scope):
                parts.append(found.sources)
            elif isinstance(node, exp.PropertyEQ | exp.Kwarg):
                pending.append(node.expression)
            else:
                pending += node.iter_expressions()
                if isinstance(node, exp.Window) and node.args.get("alias"):
                    parts.append(self._named_window(node, scope))
        return parts[0] if len(parts) == 1 else union(parts)

    def _special(self, node: exp.Expr, scope: Scope) -> Column | None:
        """None for an expression that is simply computed from all its parts."""
        rules = self._rules
        match node:
            case exp.Column(this=exp.Identifier()):
                return scope.resolve([rules.read(part) for part in node.parts], may_be_word=self._may_be_word(node))
            case exp.Literal() | exp.Identifier() | exp.DataType():
                return _CONSTANT
            case exp.Exists() if isinstance(node.this, exp.Query):  # it depends on rows, and on no column's values
                return _CONSTANT
            case exp.Count() if node.this and _is_star(node.this):
                return _CONSTANT
            case exp.Star() | exp.Column() | exp.Dot() if _is_star(node):
                return self._star(node, scope).as_struct()
            case exp.Query() | exp.Values():
                rows = self._query(node, scope)
                is_single = len(rows.items) == 1 and node.unnest().args.get("kind") != "STRUCT"
                return rows.items[0] if is_single and isinstance(rows.items[0], Column) else rows.as_struct()
            case exp.Struct():
                return Relation([item for one in node.expressions for item in self._projection(one, scope)]).as_struct()
            case exp.Dot():
                return self._dotted(node, scope)
            case exp.StructExtract() | exp.Bracket():
                keys = node.expressions or [node.expression]
                if len(keys) == 1 and (keys[0].is_string or isinstance(keys[0], exp.Identifier)):
                    return self.value(node.this, scope).members().column(rules.name_of(keys[0].name))
                if isinstance(node.this, exp.ArrayAgg):
                    return self._chosen_row(node.this, scope)
            case exp.AnyValue():
                return self._chosen_row(node, scope)
            case exp.Comprehension():
                inner = self._with_variables([node.expression, node.args.get("position")], scope)
                parts = [self.sources(one, inner) for one in (node.this, node.args.get("condition")) if one]
                return Column(None, union([*parts, self.sources(node.args["iterator"], scope)]))
            case exp.Lambda() | exp.JSONExtract() if arrow := self._arrow(node, scope):
                return arrow
            case exp.Parameter() if rules.name == "snowflake" and node.name.isdigit():  # $1
                return Column(None, _BY_PATTERN)
            case exp.Table():
                return Column(None, doubt("it passes a whole table to a function"))
            case exp.Func() | exp.Tuple() if isinstance(node, _PACKERS) or _PACKS.fullmatch(function_name(node)):
                return Column(None, union(self.sources(one, scope) for one in node.iter_expressions()) | {STRUCT})
            case exp.Func() | exp.JSONValue() if _EXTRACTS.fullmatch(function_name(node)):
                return self._extracted(node, scope)
        return Column(None, _BY_PATTERN) if isinstance(node, _PICKERS) else None

    def _chosen_row(self, call: exp.Expr, scope: Scope) -> Column | None:
        """If an aggregate picks one whole row, as in dbt_utils.deduplicate. Its order only chooses the row."""
        argument = call.this
        while isinstance(argument, exp.Limit | exp.Order | exp.IgnoreNulls | exp.HavingMax):
            argument = argument.this
        row = self.value(argument, scope) if isinstance(argument, exp.Column | exp.Struct) else _CONSTANT
        return row if row.fields else None

    def _extracted(self, call: exp.Expr, scope: Scope) -> Column:
        """A part of a JSON value. If the query built that from several columns, the part has only some of them."""
        whole, *others = call.expressions if isinstance(call, exp.Anonymous) else (call.this, *_after_first(call))
        column, path = self.value(whole, scope), others[0] if others else None
        if column.fields and isinstance(path, exp.JSONPath):
            for step in path.expressions[1:]:
                is_key = isinstance(step, exp.JSONPathKey) and step.name != "*"
                column = column.members().column(self._rules.name_of(step.name)) if is_key else _some_part(column)
            return column
        return _some_part(column).with_sources(union(self.sources(one, scope) for one in others))

    def _may_be_word(self, node: exp.Column) -> bool:
        """Such as DAY in a function that sqlglot does not know, a sequence's NEXTVAL, or SQLite's "text"."""
        word = node.name.upper()
        if node.table:
            return word in ("NEXTVAL", "CURRVAL")
        if node.this.quoted:
            return self._rules.name == "sqlite"
        return isinstance(node.parent, exp.Anonymous) and word in self._rules.dialect.VALID_INTERVAL_UNITS

    def _dotted(self, node: exp.Dot, scope: Scope) -> Column | None:
        if isinstance(node.expression, exp.Identifier):
            return self.value(node.this, scope).members().column(self._rules.read(node.expression))
        path = list(node.this.flatten()) if isinstance(node.this, exp.Dot) else [node.this]
        if self._rules.name != "duckdb" or not all(isinstance(part, exp.Identifier) for part in path):
            return None
        # In name.lower(), the name is a column or the function's schema.
        receiver = scope.resolve([self._rules.read(part) for part in path], may_be_word=True)
        call = node.expression
        if isinstance(call, exp.Anonymous) and call.name.lower() == "struct_pack":  # as DuckDB stores {'a': b}
            return Relation([item for one in call.expressions for item in self._projection(one, scope)]).as_struct()
        return Column(None, self.sources(call, scope) | (NOTHING if path[0].name == "main" else receiver.sources))

    def _arrow(self, node: exp.Expr, scope: Scope) -> Column | None:
        """To DuckDB, a -> b is a lambda if the function takes one, and else reads JSON. sqlglot goes by brackets."""
        is_parsed_as_lambda = isinstance(node, exp.Lambda)
        left = node.expressions if is_parsed_as_lambda else [node.this]
        right = node.this if is_parsed_as_lambda else node.expression
        is_lambda = _is_lambda_argument(node) if self._rules.name == "duckdb" else is_parsed_as_lambda
        if is_lambda:
            variables = [name for one in left for name in one.find_all(exp.Identifier)]
            return Column(None, self.sources(right, self._with_variables(variables, scope)))
        if is_parsed_as_lambda:
            columns = [scope.resolve([self._rules.read(one)], may_be_word=True).sources for one in left]
            return Column(None, union([*columns, self.sources(right, scope)]))
        return None

    def _with_variables(self, names: Sequence[exp.Expr | None], scope: Scope) -> Scope:
        return Scope(self._rules, scope, Relation([Column(self._rules.read(one), NOTHING) for one in names if one]))

    def _named_window(self, node: exp.Window, scope: Scope) -> Sources:
        key = self._rules.read(node.args["alias"]).key
        definition = next((one.windows[key] for one in scope.outwards() if key in one.windows), None)
        return self.sources(definition, scope) if definition else doubt("it uses a window that is not defined")


_CONSTANT = Column(None, NOTHING)


def function_name(call: exp.Expr) -> str:
    return call.name if isinstance(call, exp.Anonymous) else call.key


def _after_first(call: exp.Expr) -> list[exp.Expr]:
    return [argument for argument in call.iter_expressions() if argument is not call.this]


def _some_part(column: Column) -> Column:
    return Column(None, part_of(column.sources))


def _is_star(node: exp.Expr) -> bool:
    last = node.expression if isinstance(node, exp.Dot) else node.this if isinstance(node, exp.Column) else node
    return isinstance(last, exp.Star)


def _is_lambda_argument(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    call = node.parent
    if isinstance(call, exp.Anonymous):
        is_after_list = bool(node.index) or isinstance(call.parent, exp.Dot)
        return is_after_list and bool(_TAKES_LAMBDA.fullmatch(call.name))
    return isinstance(call, exp.Transform | exp.ArrayFilter | exp.Reduce | exp.Apply) and node.arg_key != "this"
