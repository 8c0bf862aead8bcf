"""The lineage of a database's views."""

from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import FeedSource
from importer.feeds.sources.databases.base import SourceDatabase, View
from importer.feeds.sources.sql_lineage.tracer import Lineage, TableName, Tracer
from importer.report.wording import quote

_READABLE = "readableViews"
"""Checksums of their names, which are short: the history keeps what each run remembers."""


class ViewLineage:
    def __init__(
        self, source: FeedSource, database: SourceDatabase, records: list[Data], excluded: Iterable[tuple[str, str]]
    ) -> None:
        """`excluded` tables get no lineage, but one can hide a table of the same name in another schema."""
        self._source, self._database, self._catalog = source, database, database.catalog()
        self._was_readable = set(source.remembered.get(_READABLE, ()))
        self._readable: list[int] = []
        self._records = {(self._catalog, record["schema"], record["name"]): record for record in records}
        self._columns: dict[TableName, list[str] | None] = {(self._catalog, *table): None for table in excluded}
        for table, record in self._records.items():
            self._columns[table] = [column["name"] for column in record["columns"]] or None
        self._tracer = Tracer(source, database.dialect, self._columns)

    def add(self) -> None:
        """Gives each record its `uses`, and each column its `sources`. They name only what was read."""
        views = defaultdict(list)
        for record in self._records.values():
            record["uses"] = []
            for column in record["columns"]:
                column["sources"] = []
            if record["kind"] == "view":
                views[record["schema"]].append(record["name"])
        for schema, names in views.items():
            for view in self._database.views(schema, names):
                self._add_to((self._catalog, schema, view.name), view)
        self._source.remember(**{_READABLE: sorted(self._readable)})

    def _add_to(self, name: TableName, view: View) -> None:
        record, lineage = self._records[name], self._trace(name, view)
        tables = {*lineage.tables, *((self._catalog, *table) for table in view.reads)} - {name}
        record["uses"] = [{"schema": one[1], "name": one[2]} for one in sorted(tables) if one in self._records]
        for column in record["columns"]:
            column["sources"] = [
                {"schema": table[1], "table": table[2], "name": source}
                for table, source in lineage.columns.get(column["name"], ())
                if self._columns[table]
            ]

    def _trace(self, name: TableName, view: View) -> Lineage:
        database, label, columns = self._database, self._records[name]["fullName"], self._columns[name] or []
        if not view.sql:
            if columns and crc32(label.encode()) in self._was_readable:
                raise self._source.refusal(
                    f"this user may no longer read the SQL of {quote(label)}, so the run would withdraw its lineage"
                )
            if columns:  # or it is broken, and has its warning
                self._tracer.warn(f"{quote(label)} has no column lineage: this user may not read its SQL")
            return Lineage([], {})
        self._readable.append(crc32(label.encode()))
        path = [(self._catalog, schema) for schema in database.search_path(name[1])]
        by_position = database.keeps_view_columns and bool(columns)
        return self._tracer.trace(label, view.sql, columns, by_position=by_position, search_path=path)
