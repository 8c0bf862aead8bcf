"""The fields that we read of dbt's artifacts. Those that some version of dbt lacks are optional."""

from typing import Any

import msgspec


class Shape(msgspec.Struct, gc=False, omit_defaults=True):
    """Other fields are dropped."""


class Metadata(Shape):
    dbt_schema_version: str
    generated_at: str | None = None
    invocation_id: str | None = None
    project_id: str | None = None
    project_name: str | None = None
    adapter_type: str | None = None


class Meta(Shape):
    owner: Any = None


class Config(Shape):
    enabled: bool | None = None
    materialized: str | None = None
    group: str | None = None
    tags: list[str] | str | None = None
    meta: Meta | None = None


class Documented(Shape):
    name: str
    description: str | None = None
    tags: list[str] | str | None = None
    config: Config | None = None


class DocumentedColumn(Documented):
    data_type: str | None = None


class DependsOn(Shape):
    nodes: list[str] | None = None


class GenericTest(Shape):
    name: str
    namespace: str | None = None
    kwargs: dict[str, Any] | None = None


class Node(Documented, kw_only=True):
    """A member of the manifest's `nodes`, `sources`, `exposures` or `groups`, or a part of its semantic layer."""

    resource_type: str
    original_file_path: str | None = None
    depends_on: DependsOn | None = None
    meta: Meta | None = None
    # Of a model, seed, snapshot or source.
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    version: str | float | None = None
    columns: dict[str, DocumentedColumn] | None = None
    group: str | None = None
    language: str | None = None
    compiled_code: str | None = None
    source_description: str | None = None
    source_meta: Meta | None = None
    # Of a test.
    attached_node: str | None = None
    column_name: str | None = None
    raw_code: str | None = None
    test_metadata: GenericTest | None = None
    # Of an exposure or a group.
    owner: Any = None
    label: str | None = None
    type: str | None = None
    url: str | None = None


class RelationMetadata(Shape):
    type: str
    schema: str
    name: str
    database: str | None = None
    comment: str | None = None


class WarehouseColumn(Shape):
    name: str
    type: str
    index: int
    comment: str | None = None


class Relation(Shape):
    """A member of the catalog's `nodes` or `sources`: a table or view, as the warehouse describes it."""

    metadata: RelationMetadata
    columns: dict[str, WarehouseColumn]
