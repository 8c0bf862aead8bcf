"""A project's schemas, tables, exposures and tests, as the records that targets.yaml maps."""

import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from importer.feeds.expressions.expression import Data, as_list
from importer.feeds.plugin import full_name
from importer.feeds.sources.dbt.artifacts import Manifest, dependencies
from importer.feeds.sources.dbt.owners import Owners
from importer.feeds.sources.dbt.shapes import Documented, DocumentedColumn, Node, Relation
from importer.feeds.sources.dbt.shelf import Shelf
from importer.feeds.sources.dbt.warehouse import Table, TableName, Warehouse, has_sql, is_source
from importer.feeds.sources.long_names import shortened
from importer.feeds.sources.sql_lineage.tracer import Tracer

_LONGEST_NAME = 255  # dbt names a test after its arguments, and a list of accepted values can run to pages


class Records:
    def __init__(self, manifest: Manifest, warehouse: Warehouse, owners: Owners, tracer: Tracer | None) -> None:
        self._manifest, self._warehouse, self._owners, self._tracer = manifest, warehouse, owners, tracer
        self.traced: set[Table] = set()
        """The tables so far that have column lineage."""
        self.absent_columns: list[str] = []
        """The columns so far that the project documents and the catalog lacks."""

    def __iter__(self) -> Iterator[Data]:
        yield from self._schemas()
        yield from map(self._table, self._warehouse.tables.values())
        yield from (self._exposure(*named) for named in _uniquely_named(self._manifest.exposures))
        yield from (self._test(*named) for named in _uniquely_named(self._manifest.tests))

    def _schemas(self) -> Iterator[Data]:
        descriptions = defaultdict[TableName, list[str | None]](list)
        for table in self._warehouse.tables.values():
            sources = [self._manifest.tables[id] for id in table.nodes if is_source(id)]
            descriptions[table.name._replace(name="")] += [source.source_description for source in sources]
        for name, texts in descriptions.items():
            place = {"id": name.schema_id, "database": _database(name), "name": name.schema}
            yield {"kind": "schema", **place, "description": _rich_text(texts)}

    def _table(self, table: Table) -> Data:
        nodes, relation = [self._manifest.tables[id] for id in table.nodes], self._warehouse.relation(table)
        materialized = _materialized(nodes[0])
        return {
            "kind": "table",
            "id": table.id,
            "database": _database(table.name),
            "schema": table.name.schema,
            "schemaId": table.name.schema_id,
            "name": table.name.name,
            "label": _label(table, nodes[0]),
            "fullName": full_name(*table.name[1:]),
            "nodes": table.nodes,
            "files": list(dict.fromkeys(node.original_file_path for node in nodes if node.original_file_path)),
            "materialized": materialized,
            "isView": "view" in (relation.metadata.type if relation else materialized or "").lower(),
            "comment": relation and relation.metadata.comment,
            **_documentation(nodes),
            **self._owners.of(nodes),
            "uses": [id for id in self._uses(nodes) if id != table.id],
            "columns": list(self._columns(table, nodes, relation)),
        }

    def _uses(self, nodes: Iterable[Node]) -> list[str]:
        return sorted({table.id for node in nodes for table in self._warehouse.upstream(dependencies(node))})

    def _columns(self, table: Table, nodes: list[Node], relation: Relation | None) -> Iterator[Data]:
        documented = defaultdict[str, list[DocumentedColumn]](list)
        for column in (column for node in nodes for column in (node.columns or {}).values()):
            if name := table.column(column.name):
                documented[name].append(column)
            else:
                self.absent_columns.append(full_name(table.name.name, column.name))
        built = {column.name: column for column in relation.columns.values()} if relation else {}
        sources = self._sources(table, nodes[0])
        for position, name in enumerate(table.columns, 1):
            declared_type = next((one.data_type for one in documented[name] if one.data_type), None)
            yield {
                "id": table.column_id(name),
                "name": name,
                "fullName": full_name(*table.name[1:], name),
                "position": position if relation else None,
                "type": built[name].type if relation else declared_type,
                "comment": built[name].comment if relation else None,
                **_documentation(documented[name]),
                "sources": sorted(sources.get(name, ())),
            }

    def _sources(self, table: Table, node: Node) -> dict[str, set[str]]:
        """By column, the ids of the columns that it is computed from. Only listed columns can be related."""
        if not (self._tracer and has_sql(node) and node.compiled_code and table.columns):
            return {}
        lineage = self._tracer.trace(table.nodes[0], node.compiled_code, table.columns if table.cataloged_as else None)
        sources = defaultdict[str, set[str]](set)
        for output, inputs in lineage.columns.items():
            for table_name, column in inputs:
                upstream = self._warehouse.tables[TableName(*table_name)]
                name, source = table.column(output), upstream.column(column)
                if name and source and (upstream is not table or source != name):  # an incremental model reads itself
                    sources[name].add(upstream.column_id(source))
        if sources:
            self.traced.add(table)
        return sources

    def _exposure(self, id: str, name: str, node: Node) -> Data:
        return {
            "kind": "exposure",
            "id": id,
            "name": name,
            "label": node.label or node.name,
            "type": node.type,
            "url": _rich_text([node.url]),
            **_documentation([node]),
            **self._owners.of([node]),
            "uses": self._uses([node]),
        }

    def _test(self, id: str, name: str, node: Node) -> Data:
        tables = {table.id: table for one in _tested(node) if (table := self._warehouse.table_of.get(one))}
        table = next(iter(tables.values())) if len(tables) == 1 else None
        column = table and node.column_name and table.column(node.column_name)
        return {
            "kind": "test",
            "id": id,
            "name": name,
            "rule": _rule(node),
            **_documentation([node]),
            "testedTables": sorted(tables),
            "testedColumn": table.column_id(column) if table and column else None,
        }


def _database(name: TableName) -> str:
    return name.database or name.schema


def _label(table: Table, node: Node) -> str:
    """What a dbt user calls it: a model by its own name, whatever its alias. A version's table tells more."""
    is_aliased = table.is_built and node.version is None and node.name.lower() != table.name.name.lower()
    return node.name if is_aliased else table.name.name


def _materialized(node: Node) -> str | None:
    """For a model of another project, which has no file here, the manifest has only dbt's default."""
    return ((node.config and node.config.materialized) or node.resource_type) if node.original_file_path else None


def _documentation(documented: Sequence[Documented]) -> Data:
    tags = (tag for one in documented for given in (one.tags, one.config and one.config.tags) for tag in as_list(given))
    return {"description": _rich_text(one.description for one in documented), "tags": sorted(set(filter(None, tags)))}


def _rich_text(texts: Iterable[str | None]) -> str | None:
    """The different ones, as paragraphs. Only what HTML would misread is escaped, as in "array<int>" or "&region="."""
    text = "\n\n".join(dict.fromkeys(filter(None, (text and text.strip() for text in texts))))
    text = re.sub(r"&#?\w+;?", lambda one: one[0] if html.unescape(one[0]) == one[0] else html.escape(one[0]), text)
    return re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text) or None


def _uniquely_named(nodes: Shelf[Node]) -> Iterator[tuple[str, str, Node]]:
    """Each id, name and node. Nodes that share a name, as those of two packages can, go by their ids."""
    counts = Counter(node.name.casefold() for node in nodes.values())
    for id, node in nodes.items():
        name = node.name if counts[node.name.casefold()] == 1 else id.partition(".")[2]
        yield shortened(id, _LONGEST_NAME), shortened(name, _LONGEST_NAME), node


def _tested(test: Node) -> list[str]:
    """A generic test is about one node, though it may read others, as `relationships` does."""
    if test.attached_node:
        return [test.attached_node]
    # dbt leaves attached_node out for a source, and before manifest v9.
    model = (test.test_metadata.kwargs or {}).get("model") if test.test_metadata else None
    call = re.search(r"\b(ref|source)\((.*?)\)", str(model))
    if not call:
        return dependencies(test)
    ending = "".join(f".{name}" for name in re.findall(r"""['"](.*?)['"]""", call[2]))
    return [id for id in dependencies(test) if id.endswith(ending) and is_source(id) == (call[1] == "source")]


def _rule(test: Node) -> str | None:
    """A generic test as a call, and a singular one as its SQL."""
    if not (generic := test.test_metadata):
        return test.raw_code
    arguments = {name: value for name, value in (generic.kwargs or {}).items() if name != "model"}
    spelled = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in sorted(arguments.items()))
    return f"{'.'.join(filter(None, [generic.namespace, generic.name]))}({', '.join(spelled)})"
