"""What a feed remembers of the artifacts that it last read, so as to refuse those that tell less."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from typing import Self

import msgspec

from importer.feeds.sources.dbt.artifacts import Catalog, Manifest
from importer.feeds.sources.dbt.warehouse import Table
from importer.report.wording import listing, plural, quote

_DIGEST_BYTES = 6


class LastRun(msgspec.Struct):
    """Every dbt command rewrites the artifacts, and most of them leave out some columns or SQL that still exist."""

    project_id: str | None = None
    project_name: str | None = None
    catalog_time: str | None = None
    """None if it read no catalog."""
    cataloged: str = ""
    """The tables whose columns the catalog gave, as `_packed` digests."""
    traced: str = ""
    """The tables that had column lineage."""

    @classmethod
    def of(cls, manifest: Manifest, catalog: Catalog | None, tables: Iterable[Table], traced: Iterable[Table]) -> Self:
        return cls(
            manifest.metadata.project_id,
            manifest.metadata.project_name,
            (catalog.metadata.generated_at or "") if catalog else None,
            _packed(table for table in tables if table.cataloged_as),
            _packed(traced),
        )

    def objections_to_project(self, manifest: Manifest) -> Iterator[str]:
        now = manifest.metadata
        for what, old, new in (("", self.project_name, now.project_name), ("id ", self.project_id, now.project_id)):
            if old and new and old != new:
                yield f"this manifest is of the project {what}{quote(new)}, and the last run read {quote(old)}"

    def objections_to_catalog(
        self, manifest: Manifest, catalog: Catalog | None, tables: Iterable[Table]
    ) -> Iterator[str]:
        if catalog is None:
            if self.catalog_time is not None:
                yield "this file is missing, and the last run had one; run `dbt docs generate`"
            return
        written = catalog.metadata.generated_at
        is_left_over = catalog.metadata.invocation_id != manifest.metadata.invocation_id
        if is_left_over and written and written < (self.catalog_time or ""):
            yield f"this catalog of {written} is older than the last run's; run `dbt docs generate`"
        if lost := _among(self.cataloged, (table for table in tables if not table.cataloged_as)):
            cause = f"dbt reported {quote(catalog.errors[0])}" if catalog.errors else "run a whole `dbt docs generate`"
            yield f"this catalog lacks {named(lost, 'table')}, whose columns the last run had; {cause}"

    def objections_to_sql(self, tables: Iterable[Table]) -> Iterator[str]:
        if lost := _among(self.traced, (table for table in tables if table.awaits_compiling)):
            yield (
                f"this manifest has no compiled SQL for {named(lost, 'model')}, whose column lineage the last run had;"
                " run `dbt compile` or `dbt docs generate`"
            )

    def no_longer_traced(self, tables: Iterable[Table], traced: Iterable[Table]) -> list[Table]:
        """Such as a model that `--defer` compiled against the tables of another target."""
        still = set(traced)
        return _among(self.traced, (table for table in tables if table not in still))


def named(tables: list[Table], noun: str) -> str:
    return f"{plural(len(tables), noun)} ({listing((quote(table.id) for table in tables), most=3)})"


def _digest(table: Table) -> bytes:
    return hashlib.blake2b(table.id.lower().encode(), digest_size=_DIGEST_BYTES).digest()


def _packed(tables: Iterable[Table]) -> str:
    """Eight characters for a table, since the history keeps what each run remembered."""
    return base64.b64encode(b"".join(sorted(map(_digest, tables)))).decode()


def _among(packed: str, tables: Iterable[Table]) -> list[Table]:
    data = base64.b64decode(packed)
    digests = {data[start : start + _DIGEST_BYTES] for start in range(0, len(data), _DIGEST_BYTES)}
    return [table for table in tables if _digest(table) in digests]
