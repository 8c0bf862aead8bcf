"""A dbt project's artifacts as a feed's source."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import yaml

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import UNREACHABLE, Address, Draft, Fault, FileSource
from importer.feeds.sources.dbt.artifacts import Catalog, Manifest, project_name
from importer.feeds.sources.dbt.last_run import LastRun, named
from importer.feeds.sources.dbt.owners import Owners
from importer.feeds.sources.dbt.records import Records
from importer.feeds.sources.dbt.warehouse import Table, Warehouse
from importer.feeds.sources.sql_lineage.tracer import KnownColumns, Tracer
from importer.model.model import Model
from importer.report.wording import listing, plural, quote

# dbt puts the version first. A tool that sorts the keys puts child_map first.
_START_OF_MANIFEST = re.compile(r'\{\s*("child_map"\s*:|"metadata"\s*:\s*\{[^{]*/dbt\\?/manifest\\?/)')


class DbtSource(FileSource):
    schema = Path(__file__).with_name("dbt.schema.json")
    domain_type = "Report Catalog"
    sync_defaults: ClassVar[Data] = {"mode": "mirror", "edits": "keep", "match": True, "precedence": -1}
    fixed_fields_note = "The models, columns, tests and exposures of the dbt project become assets."

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self._model = Model()

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        if address.scheme or address.records or not _is_manifest(manifest := _manifest_in(address.path)):
            return None
        source = cls({"type": "dbt", "path": str(address.path)}, Path())
        with source.reporting(), source._reading(manifest):
            name = project_name(manifest)
        # A project often has the name of its database, which a schema feed takes.
        return Draft({"path": str(address.path)}, f"{name[:32]}-dbt" if name else "dbt")

    @classmethod
    def standard_targets(cls, domain: Data) -> list[Data]:
        document = yaml.safe_load(Path(__file__).with_name("targets.yaml").read_bytes())
        document["domain"].update(domain)  # the targets share these
        document["community"].update(domain["community"])
        rulebook = next(target["set"] for target in document["targets"] if target["name"] == "rulebook")
        rulebook["name"] = f"{domain['name']} {rulebook['name']}"
        return list(document["targets"])

    def expect(self, model: Model, columns: Collection[str], *, reads_all: bool) -> None:
        self._model = model

    def records(self) -> Iterator[Data]:
        last_run = LastRun(self)
        manifest_path = _manifest_in(self.path)
        with self._reading(manifest_path):
            manifest = Manifest(manifest_path, self.settings.get("acceptVersion"))
            self._refuse(last_run.objections_to_project(manifest))
        catalog, warehouse = self._join_catalog(manifest, manifest_path, last_run)
        tables = warehouse.tables.values()
        with self._reading(manifest_path):
            self._refuse(last_run.objections_to_target(tables))
            tracer = self._tracer(manifest, warehouse, last_run)
            records = Records(manifest, warehouse, Owners(manifest.group_owners, self._model), tracer)
            yield from records
        if tracer and (lost := last_run.with_column_lineage(one for one in tables if one not in records.traced)):
            self.warn(f"the column lineage of {named(lost, 'model')} is withdrawn, since the SQL no longer gives any")
        if absent := records.absent_columns:
            examples = listing(map(quote, absent), most=3)
            self.warn(
                f"catalog.json lacks {plural(len(absent), 'documented column')}, which the run leaves out: {examples}"
            )
        last_run.replace(manifest, catalog, warehouse, records.traced)

    def _join_catalog(self, manifest: Manifest, beside: Path, last_run: LastRun) -> tuple[Catalog | None, Warehouse]:
        setting = self.settings.get("catalog")
        if setting is False:
            return None, Warehouse(manifest, None, last_run.relation)
        path = self.folder / setting if isinstance(setting, str) else beside.with_name("catalog.json")
        with self._reading(path, is_required=bool(setting)):
            catalog = Catalog(path) if path.exists() else None
            warehouse = Warehouse(manifest, catalog, last_run.relation)
            if catalog:
                _require_same_project(catalog, warehouse)
            self._refuse(last_run.objections_to_catalog(manifest, catalog))
        if catalog:
            self._warn_of_gaps(catalog, warehouse.tables.values())
        return catalog, warehouse

    def _warn_of_gaps(self, catalog: Catalog, tables: Collection[Table]) -> None:
        if catalog.errors:
            self.warn(f"catalog.json has {plural(len(catalog.errors), 'error')}, such as {quote(catalog.errors[0])}")
        if recalled := [table for table in tables if table.is_recalled]:
            self.warn(
                f"catalog.json no longer has {named(recalled, 'table')}, so the last known columns stay there;"
                " if a table was dropped, remove it from the project"
            )
        if unbuilt := [table for table in tables if not table.cataloged_as]:
            self.warn(f"catalog.json lacks {named(unbuilt, 'table')}, so only documented columns are listed there")

    def _tracer(self, manifest: Manifest, warehouse: Warehouse, last_run: LastRun) -> Tracer | None:
        if not self.settings.get("columnLineage", True):
            Tracer.forget(self)
            return None
        tables = warehouse.tables.values()
        self._refuse(last_run.objections_to_sql(tables))
        if uncompiled := [table for table in tables if table.awaits_compiling]:
            self.warn(f"there is no compiled SQL, and so no column lineage, for {named(uncompiled, 'model')}")
        columns: KnownColumns = {table.name: table.columns if table.cataloged_as else None for table in tables}
        return Tracer(self, manifest.metadata.adapter_type or "", columns)

    def _refuse(self, objections: Iterable[str]) -> None:
        for objection in objections:
            raise self.refusal(objection)

    @contextmanager
    def _reading(self, path: Path, *, is_required: bool = True) -> Iterator[None]:
        """Errors that are raised within name this file."""
        self.file = str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)
        if is_required and not path.exists():
            raise Fault(UNREACHABLE, "there is no such file; `dbt docs generate` writes it")
        yield
        self.file = self.settings["path"]


def _manifest_in(path: Path) -> Path:
    """`path` is a project, a folder of artifacts, or the manifest itself."""
    if (path / "dbt_project.yml").is_file():
        return path / "target" / "manifest.json"
    return path if path.is_file() or path.suffix == ".json" else path / "manifest.json"


def _is_manifest(path: Path) -> bool:
    """By its start or, since a broken or missing one deserves its own error, by where it lies."""
    if _START_OF_MANIFEST.match(Address(str(path)).text):
        return True
    return path.name == "manifest.json" and (
        (path.parent.name == "target" and (path.parent.parent / "dbt_project.yml").is_file())
        or "dbt_schema_version" in Address(str(path.with_name("catalog.json"))).text
    )


def _require_same_project(catalog: Catalog, warehouse: Warehouse) -> None:
    """A catalog does not name its project, but its tables show it."""
    strangers = len(catalog.relations) - warehouse.cataloged_nodes
    if strangers > warehouse.cataloged_nodes:
        message = (
            f"this catalog is of another project or target: the manifest has only {warehouse.cataloged_nodes:,} of its"
            f' {plural(len(catalog.relations), "table")}; run `dbt docs generate`, or set "catalog: false"'
        )
        raise Fault("conflict", message)
