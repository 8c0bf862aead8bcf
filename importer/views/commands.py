"""Stored rows as the commands that would make them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, DOMAIN, KIND_NAMES, TARGET_FIELD
from importer.model import facts
from importer.model.entry import USERS, Entry
from importer.model.values import MULTI_VALUE
from importer.store.rows import Mapping, Relation, Resource
from importer.views.namer import Namer, references_of

Raw = dict[str, Any]


class CommandWriter:
    def __init__(self, namer: Namer, *, owners_by_name: bool = False) -> None:
        self._namer, self._owners_by_name = namer, owners_by_name
        self._model = namer.model
        self.relation_key = cache(lambda pk: f"{self._model.relation_key(self._model[pk])}:TARGET")

    def resources(self, resources: list[Resource]) -> Iterator[Raw]:
        """Each relation is listed once, in its source's command."""
        store = self._namer.store
        assets = [resource.pk for resource in resources if resource.kind == ASSET]
        related: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for relation in store.find(Relation, "source", assets):
            related[relation.source][self.relation_key(relation.type)].append(relation.target)
        others = [pk for lists in related.values() for pks in lists.values() for pk in pks]
        self._namer.load([*others, *(pk for resource in resources for pk in references_of(resource))])
        return (self._resource(resource, related[resource.pk]) for resource in resources)

    def _resource(self, resource: Resource, related: dict[str, list[int]]) -> Raw:
        namer, stored = self._namer, facts.decode(resource.facts)
        command: Raw = {"resourceType": KIND_NAMES[resource.kind], "identifier": namer.identifier(resource)}
        if resource.name and "name" not in command["identifier"]:
            command["name"] = resource.name
            if resource.scope > 0:
                command[CONTAINER_FIELD[resource.kind]] = namer.identifier(namer[resource.parent])
        if resource.kind == COMMUNITY and resource.parent:
            command["parent"] = namer.identifier(namer[resource.parent])
        if resource.kind in (DOMAIN, ASSET):
            command["type"] = {"name": namer.entry(resource.type)}
        if resource.kind == ASSET:
            command |= {
                "displayName": resource.display_name,
                "status": {"name": namer.entry(resource.status)},
            }
        if resource.kind == COMPLEX_RELATION:
            command["complexRelationType"] = {"name": namer.entry(resource.type)}
            related = {self.relation_key(leg): list(pks) for leg, pks in facts.legs_in(stored).items()}
        command |= {key: stored[key][0] for key in facts.SINGLE if key in stored}
        lists = {
            "attributes": self._attributes(stored),
            "relations": {key: self.assets(related[key]) for key in sorted(related)},
            "tags": stored.get(facts.TAGS),
            "responsibilities": self._owners(stored),
        }
        return command | {field: value for field, value in lists.items() if value}

    def assets(self, pks: Iterable[int]) -> list[Raw]:
        namer = self._namer
        assets = [namer[pk] for pk in pks]
        if len(assets) > 1:
            assets.sort(key=lambda asset: (namer.path(asset), namer[asset.parent].uuid))
        return list(map(namer.identifier, assets))

    def _attributes(self, stored: facts.Facts) -> Raw:
        attributes: Raw = {}
        for key, values in stored.items():
            if key[0] == facts.ATTRIBUTE:
                entry = self._model[facts.entry_of(key)]
                attributes[entry.name] = attribute_values(entry, values)
        return dict(sorted(attributes.items()))

    def _owners(self, stored: facts.Facts) -> Raw:
        roles: Raw = {}
        for key, values in stored.items():
            if key[0] == facts.OWNERS:
                roles[self._model[facts.entry_of(key)].name] = self.owners(values)
        return dict(sorted(roles.items()))

    def owners(self, pks: Iterable[str]) -> list[Raw]:
        return list(map(self._owner, sorted((self._model[int(pk)] for pk in pks), key=self._owner_order)))

    def _owner_order(self, owner: Entry) -> tuple[str, str]:
        return owner.name if self._owners_by_name else "", owner.id

    def _owner(self, owner: Entry) -> Raw:
        kind, field = ("user", "userName") if owner.section == USERS else ("userGroup", "name")
        is_named = self._owners_by_name and len(self._model.spelled(owner.section, "name", owner.name)) == 1
        return {kind: {field: owner.name} if is_named else {"id": owner.id}}

    def mappings(self, mappings: list[Mapping]) -> Iterator[Raw]:
        self._namer.load(mapping.resource for mapping in mappings)
        for mapping in mappings:
            pair = {"externalSystemId": mapping.system, "externalEntityId": mapping.entity}
            yield {"resourceType": "Mapping", "identifier": pair, **self._mapping_body(mapping)}

    def mapping_records(self, mappings: list[Mapping]) -> Iterator[Raw]:
        """As `mappings --json` lists them."""
        self._namer.load(mapping.resource for mapping in mappings)
        for mapping in mappings:
            yield {
                "id": mapping.uuid,
                "externalSystemId": mapping.system,
                "externalEntityId": mapping.entity,
                "dgcId": self._namer[mapping.resource].uuid if mapping.resource else None,
                "externalEntityUrl": None,
                "description": None,
            } | self._mapping_body(mapping)

    def _mapping_body(self, mapping: Mapping) -> Raw:
        body: Raw = {}
        if mapping.resource:
            target = self._namer[mapping.resource]
            body[TARGET_FIELD[target.kind]] = self._namer.identifier(target)
        texts = {"externalEntityUrl": mapping.url, "description": mapping.description}
        body |= {field: text for field, text in texts.items() if text}
        return body | {"lastSyncDate": mapping.last_sync_date, "syncAction": mapping.sync_action}


def attribute_values(type: Entry, values: list[str]) -> list[Raw]:
    return [{"values": values}] if type.kind == MULTI_VALUE else [{"value": value} for value in values]
