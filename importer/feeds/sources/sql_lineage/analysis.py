"""From the text of one query to its lineage."""

from collections.abc import Sequence

from importer.feeds.sources.sql_lineage.binder import Binder
from importer.feeds.sources.sql_lineage.budget import OverBudget, budget, spend
from importer.feeds.sources.sql_lineage.dialects import Rules
from importer.feeds.sources.sql_lineage.parsing import parse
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

MOST_STEPS = 2_000_000
_STEPS_PER_RELATION = 10
_NOT_STORED = doubt("its SQL gives a column that the table does not have by that name")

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
            with budget(MOST_STEPS):
                query, aliases = parse(sql, self._rules.dialect)
                meanings = self._index.meanings(query, search_path)
                lineage.tables.extend(sorted({one for one in meanings.values() if isinstance(one, tuple)}))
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
        outputs = [(name.text, result.column(name).sources) for name in wanted]
        if len(wanted) < len(names):  # but one that the query gives besides may be one of those, by another name
            stored = {rules.name_of(name).key.lower() for name in names}
            given = [item.name for item in result.items if isinstance(item, Column) and item.name and item.sources]
            outputs += [(name.text, _NOT_STORED) for name in given if name.key.lower() not in stored]
        return outputs

    def _is_in_order(self, result: Relation, names: Sequence[str]) -> bool:
        """If so, a column that the database named, such as `max`, can be found by its position."""
        if result.unlisted or len(result.items) != len(names):
            return False
        pairs = zip(result.listed(), names, strict=True)
        return all(not one.name or one.name.key == self._rules.name_of(name).key for one, name in pairs)
