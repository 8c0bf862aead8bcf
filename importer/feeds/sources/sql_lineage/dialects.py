"""How each dialect reads a name. sqlglot knows most of it."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

# It logs SQL that it only half understands, and Python would print that.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_SQLGLOT_NAMES = {
    **dict.fromkeys(("postgresql", "alloydb", "cockroachdb", "greenplum", "timescaledb"), "postgres"),
    **dict.fromkeys(("mssql", "sqlserver", "synapse"), "tsql"),
    **dict.fromkeys(("mariadb", "tidb"), "mysql"),
    "awsathena": "athena",
    "glue": "spark",
}
_WITHOUT_LATERAL_ALIASES = {"athena", "bigquery", "fabric", "hive", "mysql", "oracle", "postgres", "presto", "sqlite"}
_WITHOUT_LATERAL_ALIASES |= {"trino", "tsql"}
_FIRST_OF_VALUES = {"duckdb": ("col", 0), "spark": ("col", 1), "databricks": ("col", 1)}
_NO_COLUMNS = {"current_role", "current_user", "session_user", "system_user", "user", "sysdate", "rownum", "level"}
_NO_COLUMNS |= {"rowid", "_rowid_", "ctid", "tableoid", "xmin", "xmax", "_metadata"}


class Name(NamedTuple):
    key: str
    """As the database compares it."""
    text: str
    """As it was written."""


class Rules:
    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.has_lateral_aliases = name not in _WITHOUT_LATERAL_ALIASES
        """`b` can be read in SELECT a AS b, b + 1."""
        self.prefers_aliases = name == "clickhouse"
        """An alias hides a table's column, in the whole select list."""
        self.takes_first_duplicate = name in ("duckdb", "sqlite")
        """A subquery may have two columns of one name, which then means the first."""
        self.casts_keep_names = name in ("postgres", "redshift", "spark", "databricks")
        self.recurses_unasked = name in ("sqlite", "snowflake", "oracle", "tsql", "fabric")
        """A CTE can read itself without the word RECURSIVE."""
        self.intersects_first = name not in ("sqlite", "oracle")
        self.first_of_values = _FIRST_OF_VALUES.get(name, ("column", 1))
        """The name of the first column of a VALUES list, as a prefix and a number."""
        self.has_rows_as_values = dialect.TABLES_REFERENCEABLE_AS_COLUMNS
        self.keywords = _NO_COLUMNS | {word.lower() for word in dialect.PSEUDOCOLUMNS}
        """Words that parse as columns, and need be none."""
        self.name_of = lru_cache(4096)(self._name_of)

    def _name_of(self, text: str, is_quoted: bool = True) -> Name:
        """A column's or an alias's name. One that the database has stored counts as quoted."""
        if self.name == "mysql":  # only its tables' names have a case
            return Name(text.lower(), text)
        return Name(self.dialect.normalize_identifier(exp.Identifier(this=text, quoted=is_quoted)).name, text)

    def read(self, node: exp.Expr) -> Name:
        identifier = node.this if isinstance(node, exp.Column) else node
        return self.name_of(node.name, bool(identifier.args.get("quoted")))

    def top_level(self, columns: Sequence[str]) -> Sequence[str]:
        """BigQuery's catalog lists a struct's fields beside it, as `address.city`."""
        return [name for name in columns if "." not in name] if self.name == "bigquery" else columns

    def table_key(self, name: Name) -> str:
        """For a table, a schema or a database."""
        return name.text if self.name in ("bigquery", "mysql") else name.key

    def may_mean(self, written: Name, stored: str) -> bool:
        """Whether a name can mean a table that has another key: dbt and SQLAlchemy give `orders` for ORDERS."""
        if self.name == "mysql" or self.dialect.normalization_strategy is NormalizationStrategy.UPPERCASE:
            return written.text.lower() == stored.lower()
        return written.text == stored


def rules_of(dialect: str) -> Rules | None:
    name = _SQLGLOT_NAMES.get(dialect.lower(), dialect.lower())
    found = Dialect.get(name) if name else None
    return Rules(name, found()) if found else None
