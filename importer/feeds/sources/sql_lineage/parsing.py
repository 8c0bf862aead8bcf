"""From a query's text to sqlglot's syntax tree, within limits."""

from functools import cache
from typing import Any

import sqlglot.parser
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError

from importer.feeds.sources.sql_lineage.budget import OverBudget, budget, spend
from importer.feeds.sources.sql_lineage.relations import Untraceable

MOST_CHARACTERS = 500_000
MOST_TOKENS = 100_000


def parse(sql: str, dialect: Dialect) -> tuple[exp.Expr, list[exp.Expr]]:
    """The query, and the names that a CREATE VIEW gives to its columns."""
    statements = [one for one in _statements(sql, dialect) if one and not isinstance(one, exp.Semicolon)]
    queries = [one.expression if isinstance(one, exp.Create) else one for one in statements]
    if len(queries) != 1 or not isinstance(queries[0], exp.Query | exp.Values | exp.Pivot | exp.Table):
        raise Untraceable("its SQL cannot be parsed as one query")
    _spell_out_tables(queries[0], dialect)
    view = statements[0].this if isinstance(statements[0], exp.Create) else None
    return queries[0], view.expressions if isinstance(view, exp.Schema) else []


def _spell_out_tables(query: exp.Expr, dialect: Dialect) -> None:
    """IDENTIFIER('sales.orders') and TABLE('sales.orders') become sales.orders."""
    for node in list(query.find_all(exp.Table, exp.TableFromRows)):
        name = node.this
        if isinstance(name, exp.DynamicIdentifier):
            name = name.this
        elif isinstance(name, exp.Anonymous) and name.name.lower() == "identifier":
            name = name.expressions[0]
        if isinstance(name, exp.Literal):
            parts = exp.to_table(name.name, dialect=dialect).args
            node.replace(exp.Table(**node.args | {key: one for key, one in parts.items() if one}))


def _statements(sql: str, dialect: Dialect) -> list[exp.Expr | None]:
    if len(sql) > MOST_CHARACTERS:
        raise Untraceable(f"its SQL has more than {MOST_CHARACTERS:,} characters")
    try:
        tokens = dialect.tokenize(sql)
        if len(tokens) > MOST_TOKENS:
            raise Untraceable(f"its SQL has more than {MOST_TOKENS:,} tokens")
        with budget(steps := 20_000 + 10 * len(tokens)):
            return _metered(dialect.parser_class)(dialect=dialect, max_nodes=2 * steps).parse(tokens, sql)
    except (ParseError, TokenError) as error:
        if isinstance(error.__cause__, RecursionError):
            raise OverBudget from None
        line = error.errors[0].get("line") if isinstance(error, ParseError) and error.errors else None
        raise Untraceable("its SQL cannot be parsed" + (f", at line {line}" if line else "")) from None


@cache
def _metered(parser: type[sqlglot.parser.Parser]) -> type[sqlglot.parser.Parser]:
    """It pays for each token that it goes back on. In nested forms such as STRUCT, their number is exponential."""

    def retreat(self: Any, index: int) -> None:
        spend(abs(self._index - index))
        parser._retreat(self, index)

    is_compiled = not sqlglot.parser.__file__.endswith(".py")  # sqlglot[c] allows no subclass
    return parser if is_compiled else type(parser.__name__, (parser,), {"_retreat": retreat})
