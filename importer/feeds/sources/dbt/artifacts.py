"""manifest.json and catalog.json, each streamed once and checked."""

import re
from collections.abc import Collection, Generator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from importer.feeds.plugin import Fault
from importer.feeds.sources.dbt.shapes import Config, Metadata, Node, Relation
from importer.feeds.sources.dbt.shelf import Shelf
from importer.feeds.sources.documents.json_stream import JsonStream
from importer.readers.json_file import open_text
from importer.readers.origin import Origin
from importer.report.wording import quote

T = TypeVar("T")

_MANIFEST_VERSIONS = range(7, 13)
_IN_EVERY_MANIFEST = ("nodes", "sources", "exposures")
_IN_LATER_MANIFESTS = ("groups", "metrics", "semantic_models", "saved_queries", "functions")
_TABLE_TYPES = ("model", "seed", "snapshot", "source")


class Manifest:
    """Its enabled nodes, by unique id."""

    def __init__(self, path: Path, accepted_version: int | None) -> None:
        self.tables, self.tests, self.exposures = Shelf(Node), Shelf(Node), Shelf(Node)
        self.group_owners: dict[str, Any] = {}
        self.passages: dict[str, list[str]] = {}
        """What the nodes that become no asset depend on, such as ephemeral models and metrics."""
        for section, key, value in _members(path, "manifest", _IN_EVERY_MANIFEST, _IN_LATER_MANIFESTS):
            if section == "metadata":
                self.metadata = _metadata(value, "manifest")
                _check_manifest_version(_version(self.metadata), accepted_version)
            else:
                self._add(key, _convert(value, Node, key))

    def _add(self, id: str, node: Node) -> None:
        config = node.config or Config()
        if config.enabled is False:
            return
        if node.resource_type in _TABLE_TYPES and config.materialized != "ephemeral":
            if not node.schema:
                raise Fault("schema", f'{quote(id)} has no "schema"')
            self.tables[id] = node
        elif node.resource_type == "test":
            self.tests[id] = msgspec.structs.replace(node, compiled_code=None)
        elif node.resource_type == "exposure":
            self.exposures[id] = node
        elif node.resource_type == "group":
            self.group_owners[node.name] = node.owner
        else:
            self.passages[id] = dependencies(node)


class Catalog:
    def __init__(self, path: Path) -> None:
        self.relations = Shelf(Relation)
        """By the unique id of their node."""
        self.errors: list[str] = []
        for section, key, value in _members(path, "catalog", ("nodes", "sources")):
            if section == "metadata":
                self.metadata = _metadata(value, "catalog")
                if (version := _version(self.metadata)) != 1:
                    message = f'this catalog is v{version}, and only v1 is known; set "catalog: false" to do without it'
                    raise Fault("schema", message)
            elif section == "errors":
                self.errors = _convert(value or [], list[str], section)
            else:
                self.relations[key] = _convert(value, Relation, key)


def dependencies(node: Node) -> list[str]:
    return (node.depends_on and node.depends_on.nodes) or []


def project_name(manifest: Path) -> str | None:
    """Reads no further than the metadata. dbt writes the name since manifest v10."""
    with closing(_members(manifest, "manifest", ())) as members:
        return _metadata(next(value for section, _, value in members if section == "metadata"), "manifest").project_name


def _members(
    path: Path, artifact: str, required: Collection[str], optional: Collection[str] = ()
) -> Generator[tuple[str, str, Any], None, None]:
    """The members of some sections, as (section, key, value). The sections "metadata" and "errors" come whole."""
    found = set()
    with open_text(Origin.of_path(path)) as stream:
        for section, key, value in JsonStream(stream).sections({*required, *optional}, whole=("metadata", "errors")):
            if key is not None or section in ("metadata", "errors"):
                yield section, key or "", value
            if key is None and isinstance(value, dict):
                found.add(section)
    for section in ("metadata", *required):
        if section not in found:  # or it would read as a project that has lost all of them
            raise Fault("schema", f"this is no dbt {artifact}: it has no object {quote(section)}")


def _metadata(value: Any, artifact: str) -> Metadata:
    url = value.get("dbt_schema_version") if isinstance(value, dict) else None
    if not isinstance(url, str) or not re.search(rf"/{artifact}/v\d{{1,9}}\.json$", url):
        reason = f"its dbt_schema_version is {quote(url)}" if url else "it has no dbt_schema_version"
        raise Fault("schema", f"this is no dbt {artifact}: {reason}")
    return _convert(value, Metadata, "metadata")


def _version(metadata: Metadata) -> int:
    return int(metadata.dbt_schema_version.rpartition("/v")[2].removesuffix(".json"))


def _check_manifest_version(version: int, accepted: int | None) -> None:
    oldest, newest = _MANIFEST_VERSIONS[0], _MANIFEST_VERSIONS[-1]
    if version not in (*_MANIFEST_VERSIONS, accepted):
        advice = (
            f'set "acceptVersion: {version}" to read it as v{newest}' if version > newest else "use dbt 1.3 or later"
        )
        raise Fault("schema", f"this manifest is v{version}, and only v{oldest} to v{newest} are known; {advice}")


def _convert(value: Any, shape: type[T], key: str) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Fault("schema", f"{quote(key)} is not as dbt writes it: {error}") from None
