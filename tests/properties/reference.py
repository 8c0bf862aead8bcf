"""The rules of docs/commands.md and docs/sync.md on plain dicts, sharing no code with the product.

It knows domains, assets (by name or by pair), attributes, tags, one relation type, and full syncs.
"""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

USES = "00000000-0000-0000-0000-000000007004"  # any asset uses any asset


class Fails(Exception):
    pass


class Refused(Exception):
    pass


class Waits(Fails):
    pass


@dataclass
class Asset:
    place: tuple
    display: str
    type: str = ""
    status: str = "Candidate"
    values: set = field(default_factory=set)
    former_status: str | None = None


@dataclass
class Memory:
    """Things are ("domain", name), ("asset", key), ("value", key, value) and ("relation", source, target)."""

    held: set = field(default_factory=set)
    owned: set = field(default_factory=set)
    absent: set = field(default_factory=set)


@dataclass
class Reference:
    domains: dict = field(default_factory=dict)
    """A domain's name, and a key that tells it from an earlier one of that name."""
    assets: dict = field(default_factory=dict)
    relations: dict = field(default_factory=dict)
    mappings: dict = field(default_factory=dict)
    syncs: dict = field(default_factory=dict)
    keys = count(1)

    def view(self):
        place = {key: asset.place for key, asset in self.assets.items()} | {None: None}
        return {
            "domains": set(self.domains),
            "assets": {a.place: (a.display, a.type, a.status, a.values) for a in self.assets.values()},
            "relations": {(place[source], place[target]) for source, target in self.relations},
            "mappings": {entity: place[key] for entity, key in self.mappings.items()},
        }

    def run(self, commands):
        after = deepcopy(self)
        File(after, None).apply(commands)
        return after

    def delete(self, place):
        after = deepcopy(self)
        key = next((key for key, asset in self.assets.items() if asset.place == place), None)
        if key is None:
            raise Fails
        after.drop(key)
        return after

    def drop(self, key):
        del self.assets[key]
        self.relations = {ends: tag for ends, tag in self.relations.items() if key not in ends}
        self.mappings = {entity: None if target == key else target for entity, target in self.mappings.items()}

    def sync(self, name, commands, on_missing):
        after = deepcopy(self)
        memory = after.syncs.setdefault(name, Memory())
        others = [other for other in after.syncs.values() if other is not memory]
        file = File(after, memory, on_missing == "remove")
        file.apply(commands)
        for key in file.stated_assets:
            asset = after.assets[key]
            if asset.former_status and asset.status == "Obsolete" and (key, "status") not in file.winners:
                asset.status = asset.former_status
            asset.former_status = None
            memory.owned -= {t for t in memory.owned if t[:2] == ("value", key) and t[2] not in asset.values}
        shared = {
            thing
            for other in others
            for thing in other.owned
            if thing[0] != "value" or ("asset", thing[1]) in other.held - other.absent
        }
        memory.owned |= file.added | (file.listed & shared)
        elsewhere = set().union(*(other.held - other.absent for other in others))
        after._withdraw(memory, file, file.listed | elsewhere, on_missing)
        if file.displaced & after.assets.keys():
            raise Fails
        return after

    def _withdraw(self, memory, file, listed, on_missing):
        due = memory.owned - listed
        owns_assets = any(("asset", key) in memory.owned and not a.former_status for key, a in self.assets.items())
        if not file.listed or (not file.stated_assets and owns_assets):
            raise Refused
        marked = {key for key, asset in self.assets.items() if asset.former_status}
        kept = {key for key in self.assets if ("asset", key) in due}
        needed = {key for ends, tag in self.relations.items() if ("relation", tag) in listed for key in ends}
        for key in list(kept):
            if on_missing == "remove" and key in needed:
                continue
            if on_missing == "remove":
                self.drop(key)
                kept.remove(key)
            elif on_missing != "keep" and key not in marked:
                self.assets[key].former_status, self.assets[key].status = self.assets[key].status, "Obsolete"
        keeping = {("asset", key) for key in kept}
        keeping |= {thing for thing in memory.held | memory.owned if thing[0] == "value" and thing[1] in kept}
        for name, key in list(self.domains.items()):
            if ("domain", key) in due:
                if on_missing == "remove" and all(asset.place[0] != name for asset in self.assets.values()):
                    del self.domains[name]
                else:
                    keeping.add(("domain", key))
        for ends, tag in list(self.relations.items()):
            if ("relation", tag) in due:
                if (kept | marked) & set(ends):
                    keeping.add(("relation", tag))
                elif file.stated_assets & set(ends):
                    del self.relations[ends]
        for key in file.stated_assets:
            self.assets[key].values -= {thing[2] for thing in due if thing[:2] == ("value", key)}
        memory.held, memory.absent = file.listed | keeping, keeping
        memory.owned = {
            thing
            for thing in memory.owned
            if thing in memory.held or (thing[0] == "value" and thing[1] not in file.stated_assets)
        }


class File:
    def __init__(self, catalog, memory, removes_missing=False):
        self.catalog, self.memory, self.removes_missing = catalog, memory, removes_missing
        self.holders = {asset.place: key for key, asset in catalog.assets.items()}
        self.queue = []
        self.winners, self.lists = {}, set()
        self.listed, self.added, self.stated_assets, self.displaced = set(), set(), set(), set()
        self.links = []
        self.is_ending = False

    def apply(self, commands):
        waiting = [(n, command) for n, command in enumerate(commands) if command.get("syncAction") != "REMOVE"]
        for self.is_ending in (False, True):
            while len(still := [item for item in waiting if not self.attempt(*item)]) < len(waiting):
                waiting = still
        for key in list(self.queue):
            holder = self.holders[self.catalog.assets[key].place]
            if self.removes_missing and self.is_abandoned(holder):
                self.displaced.add(holder)
                self.release(holder)
        if waiting or self.queue:
            raise Fails
        self.attach()
        removed = {self.find(c["identifier"]) for c in commands if c.get("syncAction") == "REMOVE"} - {None}
        if removed & self.stated_assets:
            raise Fails
        for key in removed:
            self.catalog.drop(key)

    def attempt(self, number, command):
        if command["resourceType"] == "Domain":
            name = command["identifier"]["name"]
            if name not in self.catalog.domains:
                self.catalog.domains[name] = next(Reference.keys)
                self.added.add(("domain", self.catalog.domains[name]))
            self.listed.add(("domain", self.catalog.domains[name]))
        elif command["resourceType"] == "Asset":
            try:
                self.state(number, command, *self.subject(command))
            except Waits:
                return False
        else:
            self.listed.add(("community",))
        return True

    def find(self, identifier):
        if "name" in identifier:
            return self.holders.get((identifier["domain"]["name"], identifier["name"]))
        return self.catalog.mappings.get(identifier["externalEntityId"])

    def is_abandoned(self, key):
        return self.memory and self.is_ending and ("asset", key) in self.memory.owned and key not in self.stated_assets

    def subject(self, command):
        catalog, identifier = self.catalog, command["identifier"]
        named = identifier if "name" in identifier else command
        place = (named["domain"]["name"], named["name"])
        if place[0] not in catalog.domains:
            raise Waits
        key = self.find(identifier)
        if key is None and named is command and (key := self.holders.get(place)):
            for entity in [entity for entity, target in catalog.mappings.items() if target == key]:
                if not self.is_abandoned(key):
                    raise Waits
                catalog.mappings[entity] = None
        if key is None:
            if "type" not in command or command.get("syncAction") == "UPDATE":
                raise Waits
            key = self.holders[place] = next(Reference.keys)
            catalog.assets[key] = Asset(place, place[1])
            self.added.add(("asset", key))
        if named is command:
            catalog.mappings[identifier["externalEntityId"]] = key
        return key, place if named is command else None

    def wins(self, key, field, number):
        self.winners[key, field] = max(number, self.winners.get((key, field), -1))
        return self.winners[key, field] == number

    def state(self, number, command, key, place):
        asset = self.catalog.assets[key]
        self.stated_assets.add(key)
        self.listed.add(("asset", key))
        if place and self.wins(key, "place", number) and place != asset.place:
            self.release(key)
            asset.place = place
            if self.holders.setdefault(place, key) != key:
                self.queue.append(key)
        for name in ("type", "status"):
            if name in command and self.wins(key, name, number):
                setattr(asset, name, command[name]["name"])
        if "displayName" in command and self.wins(key, "display", number):
            asset.display = command["displayName"]
        lists = {name: [item["value"] for item in items] for name, items in command.get("attributes", {}).items()}
        for name, listed in (lists | ({"tags": command["tags"]} if "tags" in command else {})).items():
            values = {(name, value) for value in listed if value != ""}
            if listed and not values:
                continue
            self.listed |= {("value", key, value) for value in values}
            self.added |= {("value", key, value) for value in values - asset.values}
            if self.memory and not values and name != "tags":
                self.added |= {("value", key, value) for value in asset.values if value[0] == name}
            elif (key, name) not in self.lists and not (self.memory and name == "tags"):
                asset.values = {value for value in asset.values if value[0] != name}
            asset.values |= values
            self.lists.add((key, name))
        self.links += [(key, name.endswith("TARGET"), refs) for name, refs in command.get("relations", {}).items()]

    def release(self, key):
        place = self.catalog.assets[key].place
        if key in self.queue:
            self.queue.remove(key)
            return
        del self.holders[place]
        if heir := next((other for other in self.queue if self.catalog.assets[other].place == place), None):
            self.queue.remove(heir)
            self.holders[place] = heir

    def attach(self):
        stated, replaced = set(), defaultdict(set)
        for key, outgoing, refs in self.links:
            replaced[outgoing].add(key)
            for other in map(self.find, refs):
                if other is None:
                    raise Fails
                stated.add((key, other) if outgoing else (other, key))
        relations = self.catalog.relations
        for source, target in set(relations) - stated if not self.memory else ():
            if source in replaced[True] or target in replaced[False]:
                del relations[source, target]
        for ends in stated:
            if ends not in relations:
                relations[ends] = next(Reference.keys)
                self.added.add(("relation", relations[ends]))
            self.listed.add(("relation", relations[ends]))


def view_of(catalog):
    """A real catalog, in the shape of `Reference.view`."""

    def place(identifier):
        return identifier and (identifier["domain"]["name"], identifier["name"])

    view = {"domains": set(), "assets": {}, "relations": set(), "mappings": {}}
    for command in catalog.export():
        identifier = command["identifier"]
        if command["resourceType"] == "Domain":
            view["domains"].add(identifier["name"])
        elif command["resourceType"] == "Mapping":
            view["mappings"][identifier["externalEntityId"]] = place(command.get("asset"))
        elif command["resourceType"] == "Asset":
            values = {(name, item["value"]) for name, items in command.get("attributes", {}).items() for item in items}
            values |= {("tags", tag) for tag in command.get("tags", ())}
            fields = (command["displayName"], command["type"]["name"], command["status"]["name"], values)
            view["assets"][place(identifier)] = fields
            targets = [target for targets in command.get("relations", {}).values() for target in targets]
            view["relations"] |= {(place(identifier), place(target)) for target in targets}
    return view
