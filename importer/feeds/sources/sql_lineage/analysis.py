"""From the text of one query to its lineage."""

from collections.abc import Sequence

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError

from importer.feeds.sources.sql_lineage.binder import Binder
from importer.feeds.sources.sql_lineage.budget import OverBudget, budget, spend
from importer.feeds.sources.sql_lineage.dialects import Rules
from importer.feeds.sources.sql_lineage.relations import (
    Column,
    Relation,
    Sources,
    Unlisted,
    Untraceable,
    doubt,
    reason_to_doubt,
)
from importer.feeds.sources.sql_lineage.tables import SearchPath, TableIndex
from importer.feeds.sources.sql_lineage.tracer import KnownColumns, Lineage

MOST_CHARACTERS = 1_000_000
MOST_TOKENS = 200_000
_STEPS_PER_RELATION = 10

Doubts = dict[str, str]
"""Why each of some columns has no lineage. The name "" stands for columns whose names are not known."""


class Analyzer:
    def __init__(self, rules: Rules, known: KnownColumns) -> None:
        self._rules, self._known, self._index = rules, known, TableIndex(rules, known)

    def analyze(
        self, sql: str, names: Sequence[str] | None, by_position: bool, search_path: SearchPath
    ) -> tuple[Lineage, Doubts]:
        lineage, doubts = Lineage([], {}), {}
        try:
            query, aliases = self._parse(sql)
            meanings = self._index.meanings(query, search_path)
            lineage.tables.extend(sorted({one for one in meanings.values() if isinstance(one, tuple)}))
            if not lineage.tables:
                return lineage, {}
            with budget():
                result = Binder(self._rules, self._known, meanings).result(query, aliases)
                outputs = self._outputs(result, names, by_position)
                spend(sum(len(sources) for _, sources in outputs) * _STEPS_PER_RELATION)
            for name, sources in outputs:
                if reason := reason_to_doubt(sources):
                    doubts[name] = reason
                elif name and (columns := sorted(one for one in sources if isinstance(one, tuple))):
                    lineage.columns[name] = columns
            return lineage, doubts
        except Untraceable as error:
            reason = str(error)
        except (OverBudget, RecursionError):
            reason = "its SQL is too complex"
        except Exception as error:  # sqlglot reads far more kinds of SQL than anyone has tried here
            reason = f"its SQL has a form that cannot be traced ({type(error).__name__})"
        return Lineage(lineage.tables, {}), {"": reason}

    def _parse(self, sql: str) -> tuple[exp.Expr, list[exp.Expr]]:
        """The query, and the names that a CREATE VIEW gives to its columns."""
        dialect = self._rules.dialect
        if len(sql) > MOST_CHARACTERS:
            raise Untraceable(f"its SQL has more than {MOST_CHARACTERS:,} characters")
        try:
            tokens = dialect.tokenize(sql)
            if len(tokens) > MOST_TOKENS:
                raise Untraceable(f"its SQL has more than {MOST_TOKENS:,} tokens")
            # The parser backtracks, on some nested forms exponentially. The limit counts the nodes that it drops too.
            parsed = dialect.parser(max_nodes=1000 + 5 * len(tokens)).parse(tokens, sql)
        except (ParseError, TokenError) as error:
            line = error.errors[0].get("line") if isinstance(error, ParseError) and error.errors else None
            raise Untraceable("its SQL cannot be parsed" + (f", at line {line}" if line else "")) from None
        statements = [one for one in parsed if one and not isinstance(one, exp.Semicolon)]
        queries = [one.expression if isinstance(one, exp.Create) else one for one in statements]
        if len(queries) != 1 or not isinstance(queries[0], exp.Query | exp.Values | exp.Pivot | exp.Table):
            raise Untraceable("its SQL cannot be parsed as one query")
        view = statements[0].this if isinstance(statements[0], exp.Create) else None
        return queries[0], view.expressions if isinstance(view, exp.Schema) else []

    def _outputs(self, result: Relation, names: Sequence[str] | None, by_position: bool) -> list[tuple[str, Sources]]:
        rules = self._rules
        if names is None:
            named = [item.name for item in result.items if isinstance(item, Column) and item.name]
            named += [column.name for one in result.unlisted for column in one.known if column.name]
            unnamed = [("", Relation([one]).unplaced()) for one in result.unlisted]
            return [(name.text, result.column(name).sources) for name in named] + unnamed
        names = rules.top_level(names)
        if by_position or self._is_in_order(result, names):
            return list(zip(names, result.aligned(len(names)), strict=True))
        # A table can have columns that its query does not give, as a dbt snapshot has.
        has_unnamed = any(isinstance(item, Column) and not item.name for item in result.items)
        if has_unnamed:
            result = Relation([*result.items, Unlisted(doubt("it has a column without a name"))])
        wanted = [name for name in map(rules.name_of, names) if any(result.find(name))]
        return [(name.text, result.column(name).sources) for name in wanted]

    def _is_in_order(self, result: Relation, names: Sequence[str]) -> bool:
        """If so, a column that the database named, such as `max`, can be found by its position."""
        if result.unlisted or len(result.items) != len(names):
            return False
        pairs = zip(result.listed(), names, strict=True)
        return all(not one.name or one.name.key == self._rules.name_of(name).key for one, name in pairs)
