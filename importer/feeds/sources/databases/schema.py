"""The tables and views of a database."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from itertools import zip_longest
from pathlib import Path

import yaml

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import Address, DatabaseName, Draft, full_name
from importer.feeds.sources.databases.base import SourceTable
from importer.feeds.sources.databases.source import DatabaseSource, database_url
from importer.feeds.sources.databases.views import ViewLineage
from importer.feeds.sources.sql_lineage.tracer import Tracer
from importer.remote.secrets import Secrets
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, quote

_FILE_SIGNATURES = {"sqlite": rb"SQLite format 3\x00", "duckdb": rb"(?s).{8}DUCK..\x00"}


class SchemaSource(DatabaseSource):
    schema = Path(__file__).with_name("schema.schema.json")
    unit = "table"
    is_general = True
    domain_type = "Physical Data Dictionary"
    fixed_fields_note = (
        "The database\N{RIGHT SINGLE QUOTATION MARK}s own tables and columns become assets. The runs above name those"
        " that came and went."
    )

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        for backend, signature in _FILE_SIGNATURES.items():
            if re.match(signature, address.head):
                return Draft({"url": f"{backend}:///{address.path}", "lineage": True})
        if address.scheme in ("", "http", "https"):
            return None
        url = database_url(address.given)
        backend, file = url.get_backend_name(), Path(url.database or "database")
        settings: Data = {"url": f"{backend}:///{file.absolute()}" if backend in _FILE_SIGNATURES else address.given}
        if backend.startswith("postgres"):  # a partition repeats its table's columns, and comes and goes by the month
            settings["partitions"] = False
        return Draft(settings | {"lineage": True}, file.stem)

    @classmethod
    def database_name(cls, settings: Data) -> DatabaseName | None:
        url = database_url(Secrets().reveal(settings["url"], is_public=True))
        backend, name, host = url.get_backend_name(), url.database or "", (url.host or "").lower()
        if backend in _FILE_SIGNATURES:
            name = Path(name.removeprefix("md:")).stem
        elif backend == "bigquery":  # bigquery://project/dataset
            name, host = host, ""
        else:  # Snowflake's and Trino's path goes on with a schema, and Databricks has its catalog in the query
            name = name.partition("/")[0] or str(url.query.get("catalog", ""))
        return DatabaseName(name, host, tuple(map(str.lower, settings.get("hosts", ())))) if name else None

    def default_targets(self, domain: Data) -> list[Data]:
        document = yaml.safe_load(Path(__file__).with_name("schema_targets.yaml").read_bytes())
        document["domain"].update(domain)  # the targets share it
        return list(document["targets"])

    def records(self) -> list[Data]:
        records, database = [], self._database
        excluded: set[tuple[str, str]] = set()
        with database.open():
            present = database.schemas()
            for schema in self.settings.get("schemas") or filter(database.is_read_by_default, present):
                if schema not in present:
                    advice = did_you_mean(schema, present)
                    raise Fault("not-found", f"the database has no schema {quote(schema)}{advice}")
                tables = database.tables(schema, partial(self._is_wanted, excluded, schema))
                for table in sorted(tables, key=lambda t: t.name):
                    if table.read_error:
                        self.warn(f"{quote(table.name)} is listed without columns: {table.read_error}")
                    if table.partition_of is None or self.settings.get("partitions", True):
                        records.append(_record(schema, present[schema], table))
            if self.settings.get("lineage"):
                ViewLineage(self, database, records, excluded).add()
            else:
                Tracer.forget(self)
        _resolve_references(records, str.lower if database.ignores_case else str)
        return records

    def _is_wanted(self, excluded: set[tuple[str, str]], schema: str, name: str) -> bool:
        patterns = self.settings.get("exclude", ())
        if any(fnmatchcase(one, pattern) for pattern in patterns for one in (name, f"{schema}.{name}")):
            excluded.add((schema, name))
        return (schema, name) not in excluded


def _record(schema: str, schema_comment: str | None, table: SourceTable) -> Data:
    return {
        "schema": schema,
        "schemaComment": schema_comment,
        "name": table.name,
        "fullName": full_name(schema, table.name),
        "kind": "view" if table.is_view else "table",
        "comment": table.comment,
        "partitionOf": table.partition_of,
        "primaryKey": table.primary_key,
        "foreignKeys": _foreign_keys(schema, table),
        "columns": [
            {
                "name": column.name,
                "fullName": full_name(schema, table.name, column.name),
                "position": position,
                "type": column.type,
                "nullable": column.nullable and column.name not in table.primary_key,
                "default": column.default,
                "primaryKey": column.name in table.primary_key,
                "comment": column.comment,
            }
            for position, column in enumerate(table.columns, 1)
        ],
    }


def _foreign_keys(schema: str, table: SourceTable) -> list[Data]:
    """Each gets a unique name: in SQLite a foreign key needs none, and two may share one."""
    names = [key.name or "_".join([table.name, *key.columns, key.table, "fkey"]) for key in table.foreign_keys]
    return [
        {
            "name": name if names.count(name) == 1 else "_".join([name, *key.columns, key.table, *key.references]),
            "schema": key.schema or schema,
            "table": key.table,
            "pairs": [
                {"column": column, "references": to, "position": position}
                for position, (column, to) in enumerate(zip_longest(key.columns, key.references[: len(key.columns)]), 1)
            ],
        }
        for name, key in zip(names, table.foreign_keys, strict=True)
    ]


def _resolve_references(tables: list[Data], fold: Callable[[str], str]) -> None:
    """Spell what foreign keys refer to as it was declared, and drop the pairs that lead out of what was read."""
    known = {
        (table["schema"], fold(table["name"]), fold(column["name"])): (table["name"], column["name"])
        for table in tables
        for column in table["columns"]
    }
    primary = {(table["schema"], fold(table["name"])): dict(enumerate(table["primaryKey"], 1)) for table in tables}
    for key in (key for table in tables for key in table["foreignKeys"]):
        pairs, key["pairs"] = key["pairs"], []
        other = key["schema"], fold(key["table"])
        for pair in pairs:
            column = pair["references"] or primary.get(other, {}).get(pair["position"], "")
            if found := known.get((*other, fold(column))):
                key["table"], pair["references"] = found
                key["pairs"].append(pair)
