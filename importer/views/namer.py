"""Keys back to the names that people know."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any

from importer.kinds import COMPLEX_RELATION, CONTAINER_FIELD
from importer.model import facts
from importer.model.model import Model
from importer.model.outlines import outlines
from importer.store import versions
from importer.store.rows import Resource
from importer.store.store import Store

_CAPACITY = 20_000
_PREFIXES = {facts.ATTRIBUTE: "attributes", facts.OWNERS: "responsibilities", facts.LEG: "relations"}


class Namer:
    def __init__(self, store: Store, model: Model, job: int | None = None) -> None:
        """With a `job`, names are as that job left them."""
        self.store, self.model, self._job = store, model, job
        self._rows: dict[int, Resource] = {}
        self._container_labels: dict[int, str] = {}
        # A diff asks for the same few again and again.
        self.entry = cache(lambda pk: model.label(model[pk]) if pk else None)
        self.fact_fields = lru_cache(1000)(partial(_fact_fields, model))

    def load(self, pks: Iterable[int | None]) -> None:
        """Fetch these resources, with their containers and legs. Those of earlier calls may be evicted."""
        if len(self._rows) > _CAPACITY:
            self._rows.clear()
            self._container_labels.clear()
        wanted = {pk for pk in pks if pk}
        while wanted := wanted - self._rows.keys():
            found = {row.pk: row for row in outlines(self.store, wanted, self._find)}
            self._rows |= found
            wanted = {
                pk for resource in found.values() for pk in references_of(resource, with_parent=resource.scope > 0)
            }

    def _find(self, pks: list[int]) -> Iterable[Resource]:
        if self._job is None:
            return self.store.find(Resource, "pk", pks)
        return versions.as_of(self.store, Resource, set(pks), self._job).values()

    def __getitem__(self, pk: int) -> Resource:
        """It may be an `Outline`."""
        return self._rows[pk]

    def identifier(self, resource: Resource) -> dict[str, Any]:
        """By name, or by id where there is no name path."""
        if resource.kind == COMPLEX_RELATION or resource.scope < 0:
            return {"id": resource.uuid}
        if not resource.scope:
            return {"name": resource.name}
        return {"name": resource.name, CONTAINER_FIELD[resource.kind]: self.identifier(self[resource.parent])}

    def path(self, resource: Resource) -> tuple[str, ...]:
        return (*self.path(self[resource.parent]), resource.name) if resource.scope > 0 else (resource.name,)

    def label(self, resource: Resource) -> str:
        """For display only: names may hold the separator."""
        if resource.kind != COMPLEX_RELATION:
            if resource.scope > 0 and resource.name:
                return f"{self.container_label(resource.parent)} > {resource.name}"
            return resource.name or resource.uuid
        assets = sorted(self[pk].name for pk in facts.assets_in(resource.facts))
        more = f" and {len(assets) - 5:,} more" if len(assets) > 5 else ""
        return f"{self.entry(resource.type)} of {', '.join(assets[:5])}{more}"

    def container_label(self, pk: int) -> str:
        if pk not in self._container_labels:
            self._container_labels[pk] = self.label(self[pk])
        return self._container_labels[pk]

    def names_and_labels(self, assets: set[int]) -> dict[int, tuple[str, str]]:
        """Each asset's name and label. Faster than `load`, since most need only their domain's label besides."""
        rows = self.store.pluck(Resource, "pk", assets, "pk name scope job")
        last = math.inf if self._job is None else self._job
        plain = {pk: (name, scope) for pk, name, scope, job in rows if name and scope > 0 and job <= last}
        domains, others = {scope for _, scope in plain.values()}, assets - plain.keys()
        self.load(domains | others)
        labels = {pk: self.container_label(pk) for pk in domains}
        found = {pk: (name, f"{labels[scope]} > {name}") for pk, (name, scope) in plain.items()}
        return found | {pk: (self[pk].name, self.label(self[pk])) for pk in others}

    def label_of(self, pk: int) -> str:
        """Also of one that is not loaded, or no longer there."""
        if pk not in self._rows:
            self.load([pk])
        return self.label(self[pk]) if pk in self._rows else "(deleted)"


def fact_field(model: Model, key: str) -> str:
    """As a diff calls it."""
    return f"{_PREFIXES[key[0]]}.{model.label(model[entry])}" if (entry := facts.entry_of(key)) else key


def _fact_fields(model: Model, keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each key's field with the key, in the order of the fields."""
    return sorted((fact_field(model, key), key) for key in keys)


def references_of(resource: Resource, with_parent: bool = True) -> set[int]:
    if resource.kind == COMPLEX_RELATION:
        return facts.assets_in(resource.facts)
    return {resource.parent} if resource.parent and with_parent else set()
