"""The tables that a manifest's nodes stand for, with the columns that its catalog gives them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from importer.feeds.plugin import full_name
from importer.feeds.sources.dbt.artifacts import Catalog, Manifest
from importer.feeds.sources.dbt.shapes import Node, Relation


class TableName(NamedTuple):
    database: str
    """Empty in a warehouse that has only schemas, such as Spark."""
    schema: str
    name: str

    @property
    def schema_id(self) -> str:
        return full_name(*filter(None, self[:2]))

    def folded(self) -> "TableName":
        return TableName(*map(str.lower, self))


@dataclass(eq=False, slots=True)
class Table:
    name: TableName
    nodes: list[str] = field(default_factory=list)
    """The unique ids of the nodes that name it. One that builds it comes before any source."""
    cataloged_as: str | None = None
    """The unique id under which a catalog describes it."""
    is_recalled: bool = False
    """That catalog is an earlier run's, since this one lacks it."""
    columns: list[str] = field(default_factory=list)
    awaits_compiling: bool = False
    """Its SQL is in the manifest only as a template."""
    _spellings: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return full_name(*filter(None, self.name))

    @property
    def is_built(self) -> bool:
        """By the project, which only reads a source."""
        return not is_source(self.nodes[0])

    def add_column(self, name: str) -> None:
        self.columns.append(name := sys.intern(name))
        self._spellings[name] = name
        self._spellings.setdefault(sys.intern(name.lower()), name)

    def clear_columns(self) -> None:
        self.columns, self._spellings = [], {}

    def column(self, name: str) -> str | None:
        """The column's own spelling. dbt, like most warehouses, ignores letter case."""
        spellings, bare = self._spellings, unquoted(name)
        return spellings.get(name) or spellings.get(bare) or spellings.get(bare.lower())

    def column_id(self, column: str) -> str:
        return f"{self.id}.{full_name(column)}"


class Warehouse:
    def __init__(self, manifest: Manifest, catalog: Catalog | None, recall: Callable[[str], Relation | None]) -> None:
        """`recall` gives what earlier catalogs said of a node. Without a catalog, it is not asked."""
        self._manifest, self._relations = manifest, catalog.relations if catalog else {}
        self._recall = recall if catalog else lambda id: None
        self._entries = {_name_of(relation).folded(): id for id, relation in self._relations.items()}
        self.tables: dict[TableName, Table] = {}
        self.table_of: dict[str, Table] = {}
        """By unique id."""
        self.cataloged_nodes = 0
        """How many of the catalog's entries are about a node of this manifest."""
        self._spellings: dict[tuple[str, ...], str] = {}
        self._by_folded_name: dict[TableName, Table] = {}
        # The first to name a table, schema or database decides its spelling.
        for id in sorted(manifest.tables, key=lambda id: (is_source(id), id not in self._relations, id)):
            self._add(id, manifest.tables[id])

    def relation(self, table: Table) -> Relation | None:
        if not table.cataloged_as:
            return None
        return self._recall(table.cataloged_as) if table.is_recalled else self._relations[table.cataloged_as]

    def upstream(self, ids: Iterable[str]) -> Iterator[Table]:
        """The tables of these nodes. A node that has none, such as an ephemeral model, stands for those it reads."""
        pending, seen = list(ids), set()
        while pending:
            if (id := pending.pop()) in seen:
                continue
            seen.add(id)
            if id in self.table_of:
                yield self.table_of[id]
            else:
                pending += self._manifest.passages.get(id, ())

    def _add(self, id: str, node: Node) -> None:
        name = TableName(*(unquoted(part or "") for part in (node.database, node.schema, _identifier(node))))
        entry = self._entry(id, name)
        relation = self._relations[entry] if entry else _if_named(name, self._recall(id))
        table = self.table_of[id] = self._table(_name_of(relation) if relation else name, node.resource_type)
        table.nodes.append(id)
        table.awaits_compiling |= has_sql(node) and not node.compiled_code
        self.cataloged_nodes += entry == id
        if table.cataloged_as:
            return
        if relation:
            table.cataloged_as, table.is_recalled = entry or id, not entry
            table.clear_columns()
            for built in sorted(relation.columns.values(), key=lambda column: column.index):
                table.add_column(built.name)
        for documented in () if relation else (node.columns or {}).values():
            if not table.column(documented.name):
                table.add_column(unquoted(documented.name))

    def _entry(self, id: str, name: TableName) -> str | None:
        """Where the catalog has a node's table. One from before the node was renamed has it under the old id."""
        if _if_named(name, self._relations.get(id)):
            return id
        other = self._entries.get(name.folded())
        if other and other in self._manifest.tables and not (is_source(id) or is_source(other)):
            return None  # two models whose names differ only in case
        return other

    def _table(self, given: TableName, resource_type: str) -> Table:
        """Two models whose names differ only in case are two tables. A source is never told apart by case alone."""
        folded = given.folded()
        database = self._spellings.setdefault(folded[:1], given.database)
        name = TableName(database, self._spellings.setdefault(folded[:2], given.schema), given.name)
        if name not in self.tables:
            if resource_type == "source" and folded in self._by_folded_name:
                return self._by_folded_name[folded]
            self.tables[name] = Table(name)
            self._by_folded_name.setdefault(folded, self.tables[name])
        return self.tables[name]


def is_source(id: str) -> bool:
    return id.startswith("source.")


def has_sql(node: Node) -> bool:
    """A model in Python has none, and nor has one of another project, which has no file here."""
    return node.resource_type in ("model", "snapshot") and node.language != "python" and bool(node.original_file_path)


def unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 2 and name[0] + name[-1] in ('""', "``", "[]") else name


def _identifier(node: Node) -> str:
    return node.identifier or node.alias or node.name


def _if_named(name: TableName, relation: Relation | None) -> Relation | None:
    """A node may have had another table when the catalog was written."""
    return relation if relation and _name_of(relation).folded() == name.folded() else None


def _name_of(relation: Relation) -> TableName:
    return TableName(relation.metadata.database or "", relation.metadata.schema, relation.metadata.name)
