"""What every catalog starts with: Collibra's built-in types, communities and domains."""

import json
from functools import cache
from importlib.resources import files
from itertools import count
from typing import NamedTuple

import msgspec

from importer.kinds import COMMUNITY, DOMAIN
from importer.model.entry import DOMAIN_TYPES, Entry, stable_id
from importer.model.loading import merge
from importer.model.model import Model
from importer.store import versions
from importer.store.rows import ModelEntry, Resource
from importer.store.store import Store


class Builtins(NamedTuple):
    entries: list[Entry]
    resources: list[Resource]


@cache
def builtins() -> Builtins:
    """The seed rows, whose `pk`s are the same in every catalog. Changing them needs a migration."""
    document = json.loads(files("importer.model").joinpath("builtin.json").read_bytes())
    model, pks = Model(), count(1)
    entries = merge(model, document, pks)
    communities: dict[str | None, int] = {None: 0}
    resources = []
    for kind, section in ((COMMUNITY, "communities"), (DOMAIN, "domains")):
        for item in document[section]:
            pk, name = next(pks), item["name"]
            parent = communities[item.get("parent") or item.get("community")]
            uuid = item.get("id") or stable_id(section, name)
            if kind == COMMUNITY:
                communities[name], scope, type = pk, 0, 0
            else:
                # A domain whose community is unknown gets a scope of its own, clear of the communities' 0.
                scope, type = parent or -1, model.find(DOMAIN_TYPES, item["type"]).entry.pk
            resources.append(Resource(pk, uuid, kind, parent, scope, name, name_key=name, type=type))
    return Builtins(entries, resources)


def seed(store: Store) -> None:
    entries, resources = builtins()
    store.insert(entry_rows(entries))
    store.insert(resources)
    while next(store.pks) < resources[-1].pk:  # use up the keys that the seed rows have
        pass


def entry_rows(entries: list[Entry]) -> list[ModelEntry]:
    return [ModelEntry(entry.pk, msgspec.json.encode(entry).decode()) for entry in entries]


def stored_model(store: Store) -> Model:
    return Model.from_rows(store.scan(ModelEntry))


class ModelCache:
    """Reading the model takes longer than a look-up, and a third of a small job. Threads may share this."""

    def __init__(self) -> None:
        self._last: tuple[object, Model] = None, Model()

    def committed(self, store: Store) -> Model:
        """For a store that has written no entry yet. Others get the same model, so do not change it."""
        version, last = versions.model_version(store), self._last
        if last[0] != version:
            last = self._last = version, stored_model(store)
        return last[1]
