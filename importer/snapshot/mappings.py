"""Mappings from external ids to resources."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from importer.jobs.mapping_jobs import require_mapping
from importer.paging import Page, Window
from importer.snapshot.group import QueryGroup, reference
from importer.snapshot.values import MappingView, Orphan
from importer.spool import chunked_by_size
from importer.store import lookups, queries
from importer.store.rows import Mapping, Resource, size_of
from importer.views.commands import CommandWriter
from importer.views.namer import Namer


class Mappings(QueryGroup):
    def identified(self, identifiers: Iterable[dict[str, Any]]) -> list[MappingView]:
        """By the identifiers of Mapping commands. Raises `InputError` for one that names nothing."""
        return self._mappings([require_mapping(self._store, identifier) for identifier in identifiers])

    def find(
        self,
        window: Window,
        *,
        kind: int | None = None,
        system: str | None = None,
        entity: str | None = None,
        sync_action: str | None = None,
        resource: str | None = None,
    ) -> Page[MappingView]:
        """Oldest first. `kind` is the resource's."""
        equal: dict[str, Any] = _given(system=system, entity=entity, sync_action=sync_action)
        if resource:
            equal["resource"] = next(iter(lookups.pks_of(self._store, resource)), 0)
        page = lookups.mappings(self._store, window, kind, **equal)
        return page.with_items(self._mappings(page.items))

    def of(self, resource: str, window: Window) -> Page[MappingView]:
        row = self._row(resource)
        page = lookups.mappings(self._store, window, alphabetically=True, resource=row.pk) if row else window.of([])
        return page.with_items(self._mappings(page.items))

    def orphans(self, window: Window, *, system: str | None = None, entity: str | None = None) -> Page[Orphan]:
        store = self._store
        page = lookups.mappings(
            store, window, alphabetically=True, resource=None, **_given(system=system, entity=entity)
        )
        versions = store.find_any(Mapping, "pk", [row.pk for row in page.items])
        targets = {version.uuid: version.resource for version in versions if version.resource}
        last = {row.pk: reference(row) for row in store.find_any(Resource, "pk", set(targets.values()))}
        present = store.get(Resource, last)
        return page.with_items(
            Orphan(one, last.get(targets.get(one.id, 0)), targets.get(one.id) in present)
            for one in self._mappings(page.items)
        )

    def orphans_by_system(self) -> dict[str, int]:
        return lookups.orphans_by_system(self._store)

    def records(self, system: str | None, *, orphaned: bool) -> Iterator[dict[str, Any]]:
        """All of them, as `importer mappings --json` lists them. Read it within the snapshot."""
        writer = CommandWriter(Namer(self._store, self._model))
        for chunk in chunked_by_size(queries.mappings_in_order(self._store, system, orphaned), size_of):
            yield from writer.mapping_records(chunk)

    def _mappings(self, rows: Sequence[Mapping]) -> list[MappingView]:
        targets = self._references(row.resource for row in rows if row.resource)
        return [
            MappingView(
                id=row.uuid,
                system=row.system,
                entity=row.entity,
                resource=targets.get(row.resource or 0),
                url=row.url,
                description=row.description,
                last_sync_date=row.last_sync_date,
                sync_action=row.sync_action,
                audit=audit,
            )
            for row, audit in zip(rows, self._audits([(row.created_in, row.job) for row in rows]), strict=True)
        ]


def _given(**values: str | None) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
