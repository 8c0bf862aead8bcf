"""The cells of stored rows. An export stamps them, and compares them with its stamps when it comes back.

They are what `Stamper.cells` gives for a row's command, which a property test holds. No command is made, so that rows
can share the cells that they have in common.
"""

from collections import defaultdict
from functools import cache
from typing import Any

from importer.kinds import ASSET, COMPLEX_RELATION, KIND_NAMES
from importer.model import facts
from importer.readers.tables.template import CONTAINER_FIELDS
from importer.store.rows import Mapping, Relation, Resource
from importer.views.commands import CommandWriter, attribute_values
from importer.views.tables import stamps
from importer.views.tables.stamps import Cell, Cells, Stamper, address_of, cell_digest

DISPLAY_NAME = "displayName"


class StoredCells:
    def __init__(self, stamper: Stamper) -> None:
        self._stamper, self._namer, self._model = stamper, stamper.namer, stamper.namer.model
        self._commands = CommandWriter(stamper.namer)

    def of_resources(self, resources: list[Resource]) -> dict[int, Cells]:
        """By `pk`. They are shared between rows, so do not change one."""
        related, found = self.load(resources), {}
        place, fact, relation = cache(self.place), cache(self.fact), cache(self.relation)
        for resource in resources:
            cells = found[resource.pk] = {
                stamps.ID: _cell(stamps.ID, (), None, resource.uuid.lower()),
                stamps.NAME: _cell(stamps.NAME, ("name",), resource.name, resource.name),
                **place(resource.kind, resource.parent, resource.type, resource.status),
                **fact(DISPLAY_NAME, resource.display_name),
            }
            for key, values in facts.decode(resource.facts).items():
                cells |= fact(key, *values)
            for type, pks in related[resource.pk].items():
                cells |= relation(type, *pks)
        return found

    def of_mappings(self, mappings: list[Mapping]) -> dict[int, Cells]:
        self._namer.load(mapping.resource for mapping in mappings)
        field, found = cache(_field), {}
        for mapping in mappings:
            found[mapping.pk] = {
                stamps.PAIR: _cell(stamps.PAIR, (), None, [mapping.system, mapping.entity]),
                **_field("dgcId", self._namer[mapping.resource].uuid.lower() if mapping.resource else ""),
                **field("externalEntityUrl", mapping.url),
                **field("description", mapping.description),
                **field("lastSyncDate", mapping.last_sync_date),
                **field("syncAction", mapping.sync_action),
            }
        return found

    def load(self, resources: list[Resource]) -> dict[int, dict[int, list[int]]]:
        """Load all that some rows name. Returns the targets of their relations, by `pk` and type."""
        related: defaultdict[int, dict[int, list[int]]] = defaultdict(dict)
        named = {resource.parent for resource in resources}
        named.update(*(facts.assets_in(one.facts) for one in resources if one.kind == COMPLEX_RELATION))
        assets = [resource.pk for resource in resources if resource.kind == ASSET]
        for source, type, target in self._namer.store.pluck(Relation, "source", assets, "source type target"):
            related[source].setdefault(type, []).append(target)
            named.add(target)
        self._namer.load(named)
        return related

    def place(self, kind: int, parent: int, type: int, status: int) -> Cells:
        """What a resource is, and where."""
        entries = {"complexRelationType" if kind == COMPLEX_RELATION else "type": type, "status": status}
        cells = {key: _cell(key, (key,), {"name": self._model[pk].name}, pk) for key, pk in entries.items() if pk}
        if parent:
            steps, container = (CONTAINER_FIELDS[KIND_NAMES[kind]],), self._namer.identifier(self._namer[parent])
            meanings = {
                stamps.CONTAINER: [container["name"], container.get("id")],
                stamps.COMMUNITY_OF_DOMAIN: container.get("community", {}).get("name"),
            }
            cells |= {key: _cell(key, steps, container, meaning) for key, meaning in meanings.items()}
        if kind == ASSET:
            cells[stamps.DOMAIN_TYPE] = _cell(stamps.DOMAIN_TYPE, (), None, self._namer[parent].type)
        return cells

    def fact(self, key: str, *values: str) -> Cells:
        """The cell of a fact, or of the `DISPLAY_NAME`."""
        if not facts.is_list(key):
            return _field(key, values[0])
        if key == facts.TAGS:
            return {key: _cell(key, (key,), list(values), sorted(values))}
        entry = self._model[facts.entry_of(key)]
        if key[0] == facts.LEG:
            return self.relation(entry.pk, *map(int, values))
        if key[0] == facts.OWNERS:
            field, listed, meanings = "responsibilities", self._commands.owners(values), list(values)
        else:
            field, listed = "attributes", attribute_values(entry, list(values))
            meanings = self._stamper.converted(entry.pk, list(filter(None, values)))
        key = f"{field} {entry.pk}"
        return {key: _cell(key, (field, entry.name), listed, sorted(set(meanings)))}

    def relation(self, type: int, *pks: int) -> Cells:
        """The cell for the targets of a relation type, or for the assets of a leg."""
        key, assets = f"{stamps.RELATION}{type} TARGET", self._commands.assets(pks)
        steps = "relations", self._commands.relation_key(type)
        return {key: _cell(key, steps, assets, sorted(set(map(address_of, assets))))}


def _field(name: str, value: str | int) -> Cells:
    return {name: _cell(name, (name,), value, str(value))}


def _cell(key: str, steps: tuple[str, ...], value: Any, meaning: Any) -> Cell:
    return Cell(steps, value, meaning, cell_digest(key, meaning))
