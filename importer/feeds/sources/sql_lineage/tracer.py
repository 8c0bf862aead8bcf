"""Lineage for the queries of one read of a source. This is the only module here that loads without sqlglot."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from importer.feeds.plugin import Fault, FeedSource
from importer.report.wording import listing, quote

TableName = tuple[str, str, str]
"""Database, schema and name. The database is "" where there is no such level."""
KnownColumns = Mapping[TableName, Sequence[str] | None]
"""All of each table's columns, in order, or None if they are not known for sure."""

MOST_WARNINGS = 100
OLDEST_SQLGLOT = (30, 41)
_HAS_TRACED = "hasColumnLineage"
_INSTALL = "install the lineage extra: pip install 'catalog-importer[lineage]'"


class Lineage(NamedTuple):
    """Names are spelt as the tracer was given them. Tables that it was not given are left out."""

    tables: list[TableName]
    columns: dict[str, list[tuple[TableName, str]]]
    """The sources of each column of the result. A column is left out if it has none, or if they are in doubt."""


class Tracer:
    def __init__(self, source: FeedSource, dialect: str, tables: KnownColumns) -> None:
        """`dialect` is a name that dbt or SQLAlchemy uses. A table's columns are fetched when a query reads it."""
        self._source, self._warnings, self._analyzer = source, 0, None
        self._obstacle: str | None = None
        """Why nothing can be traced, until a warning has said so."""
        if not (lack := _lack_of_sqlglot()):
            from importer.feeds.sources.sql_lineage.analysis import Analyzer
            from importer.feeds.sources.sql_lineage.dialects import rules_of

            if rules := rules_of(dialect):
                self._analyzer = Analyzer(rules, tables)
            else:
                self._obstacle = f"columns get no lineage: sqlglot cannot read the SQL of {quote(dialect)}"
        elif source.remembered.get(_HAS_TRACED):
            message = f"{lack}, this run would withdraw the column lineage of the last one; {_INSTALL}"
            raise Fault("not-found", message)
        else:
            self._obstacle = f"columns get no lineage {lack}; {_INSTALL}"
        self.forget(source)

    @staticmethod
    def forget(source: FeedSource) -> None:
        """For a read that gives no column lineage, so that later ones have none to lose."""
        if source.remembered.get(_HAS_TRACED):
            source.remember(**{_HAS_TRACED: False})

    def trace(
        self,
        label: str,
        sql: str,
        columns: Sequence[str] | None = None,
        *,
        by_position: bool = False,
        search_path: Sequence[tuple[str, str]] = (),
    ) -> Lineage:
        """Takes a query or a CREATE VIEW. What is in doubt is left out, with a warning that names it by `label`.

        `columns` are those that the result really has. `search_path` has the databases and schemas of short names.
        """
        if self._analyzer is None:
            if self._obstacle:
                self._source.warn(self._obstacle)
            self._obstacle = None
            return Lineage([], {})
        lineage, doubts = self._analyzer.analyze(sql, columns, by_position, search_path)
        if doubts:
            which = f" for {listing(map(quote, doubts))}" if lineage.columns and "" not in doubts else ""
            extent = "incomplete" if lineage.columns and not which else "no"
            self.warn(f"{quote(label)} has {extent} column lineage{which}: {next(iter(doubts.values()))}")
        if lineage.columns and not self._source.to_remember.get(_HAS_TRACED):
            self._source.remember(**{_HAS_TRACED: True})
        return lineage

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MOST_WARNINGS:
            self._source.warn(message)
        elif self._warnings == MOST_WARNINGS + 1:
            self._source.warn(f"more queries lack lineage; only the first {MOST_WARNINGS} are named")


def _lack_of_sqlglot() -> str | None:
    """Another tool may have installed a version that the extra rules out, and whose syntax tree differs."""
    if not find_spec("sqlglot"):
        return "without sqlglot"
    major, minor = map(int, (found := version("sqlglot")).split(".")[:2])
    return None if major == OLDEST_SQLGLOT[0] and minor >= OLDEST_SQLGLOT[1] else f"with sqlglot {found}"
