"""What a feed remembers of the artifacts that it last read, since most dbt commands write them only in part."""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from importer.feeds.plugin import FeedSource
from importer.feeds.sources.dbt.artifacts import Catalog, Manifest
from importer.feeds.sources.dbt.shapes import Relation
from importer.feeds.sources.dbt.warehouse import Table, Warehouse
from importer.report.wording import listing, plural, quote

_TABLES, _RELATION = "tables", "relation"


class _Artifacts(msgspec.Struct):
    project_id: str | None = None
    project_name: str | None = None
    catalog_time: str | None = None
    """None if there was no catalog."""


class _SeenTable(msgspec.Struct, array_like=True, gc=False):
    """Its ids are in lower case."""

    id: str
    schema_id: str
    had_column_lineage: bool


class LastRun:
    def __init__(self, source: FeedSource) -> None:
        self._source, self._memory = source, source.memory
        self._artifacts = msgspec.convert(source.remembered.get("artifacts", {}), _Artifacts)
        stored: dict[str, _SeenTable] = self._memory.all(_TABLES, _SeenTable)
        self._stored_ids = set(stored)
        self._tables = stored if "artifacts" in source.remembered else {}
        """By the unique id of each one's first node. `feed reset` keeps the memory, so it is ignored after one."""

    def relation(self, id: str) -> Relation | None:
        """A node's table, as the last catalog that had it described it."""
        relation: Relation | None = self._memory.get(id, _RELATION, Relation) if id in self._tables else None
        return relation

    def replace(self, manifest: Manifest, catalog: Catalog | None, warehouse: Warehouse, traced: set[Table]) -> None:
        """Makes this run the last one, if it commits."""
        catalog_time = (catalog.metadata.generated_at or "") if catalog else None
        artifacts = _Artifacts(manifest.metadata.project_id, manifest.metadata.project_name, catalog_time)
        self._source.remember(artifacts=msgspec.to_builtins(artifacts))
        tables = {table.nodes[0]: table for table in warehouse.tables.values()}
        for id, table in tables.items():
            self._memory.put(_TABLES, id, _SeenTable(table.id.lower(), table.name.schema_id.lower(), table in traced))
            self._memory.put(id, _RELATION, warehouse.relation(table))
        for id in self._stored_ids - tables.keys():
            self._memory.put(_TABLES, id, None)
            self._memory.put(id, _RELATION, None)

    def objections_to_project(self, manifest: Manifest) -> Iterator[str]:
        last, now = self._artifacts, manifest.metadata
        for what, old, new in (("", last.project_name, now.project_name), ("id ", last.project_id, now.project_id)):
            if old and new and old != new:
                yield f"this manifest is of the project {what}{quote(new)}, and the last run read {quote(old)}"

    def objections_to_target(self, tables: Iterable[Table]) -> Iterator[str]:
        """A manifest does not name its target, but another target builds the same nodes in other schemas."""
        built = {table: seen for table in tables if table.is_built and (seen := self._tables.get(table.nodes[0]))}
        moved = [table for table, seen in built.items() if seen.schema_id != table.name.schema_id.lower()]
        if 2 * len(moved) > len(built):
            yield (
                f"this manifest looks like that of another target: it has {len(moved):,} of the last run's"
                f" {plural(len(built), 'table')} in other schemas, such as {quote(built[moved[0]].id)} as"
                f" {quote(moved[0].id)}; run `dbt docs generate --target` with the usual one"
            )

    def objections_to_catalog(self, manifest: Manifest, catalog: Catalog | None) -> Iterator[str]:
        last_time = self._artifacts.catalog_time
        if catalog is None:
            if last_time is not None:
                yield "this file is missing, and the last run had one; run `dbt docs generate`"
            return
        written = catalog.metadata.generated_at
        is_left_over = catalog.metadata.invocation_id != manifest.metadata.invocation_id
        if is_left_over and written and written < (last_time or ""):
            yield f"this catalog of {written} is older than the last run's; run `dbt docs generate`"

    def objections_to_sql(self, tables: Iterable[Table]) -> Iterator[str]:
        if lost := self.with_column_lineage(table for table in tables if table.awaits_compiling):
            yield (
                f"this manifest has no compiled SQL for {named(lost, 'model')}, whose column lineage the last run had;"
                " run `dbt compile` or `dbt docs generate`"
            )

    def with_column_lineage(self, tables: Iterable[Table]) -> list[Table]:
        ids = {seen.id for seen in self._tables.values() if seen.had_column_lineage}
        return [table for table in tables if table.id.lower() in ids]


def named(tables: Collection[Table], noun: str) -> str:
    return f"{plural(len(tables), noun)} ({listing((quote(table.id) for table in tables), most=3)})"
