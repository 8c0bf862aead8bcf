"""Sending a plan, in the order that Collibra takes: what others need comes first, and deletions come last."""

from collections.abc import Iterable, Iterator
from typing import Any

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, KIND_NAMES, MAPPING, RELATION
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem, scalar
from importer.tenant.matching import IdMatcher
from importer.tenant.pushing import commands
from importer.tenant.pushing.plan import PushPlan, Step
from importer.tenant.remote.api import Api
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.remote.reader import PATHS
from importer.tenant.working_copy import WorkingCopy

BULK = 500
"""Collibra publishes no limit. Its callers send 50 to 1,000."""


class Sender:
    def __init__(self, api: Api, copy: WorkingCopy, plan: PushPlan, before: FetchedItems, matcher: IdMatcher) -> None:
        """`before` is what the plan has read. `matcher` reads the tenant anew, to learn the ids of what is made."""
        self._api, self._copy, self._plan, self._before, self._matcher = api, copy, plan, before, matcher

    def send_changes(self) -> None:
        """Everything but the deletions of assets, domains and communities."""
        self._park_names()
        for level in self._community_levels():
            self._send_containers(COMMUNITY, level)
        self._send_containers(DOMAIN, list(self._plan.writes(DOMAIN)))
        self._remove_links()
        self._import_resources(ASSET)
        self._import_resources(COMPLEX_RELATION)
        self._add_relations()
        self._send_mappings()
        self._send_tags()
        self._send_owners()

    def send_deletions(self) -> None:
        self._remove_mappings(filter(self._goes_with_a_deletion, self._plan.removals(MAPPING)))
        self._bulk("DELETE", PATHS[ASSET], (item.id for item in self._plan.removals(ASSET)))
        for kind in (DOMAIN, COMMUNITY):
            parents = {item.id: scalar(item.theirs, items.CONTAINER) for item in self._plan.removals(kind)}
            topmost = (id for id, parent in parents.items() if parent not in parents)  # the others go with them
            for ids in chunked(topmost, BULK):
                self._api.run_job(f"{PATHS[kind]}/removalJobs", ids)

    def _park_names(self) -> None:
        """Set aside the resources whose names others will take. No order of renames lets two swap their names."""
        for kind in (COMMUNITY, DOMAIN, ASSET):
            names = {id: items.parked_name(id) for id, its_kind in self._plan.parked.items() if its_kind == kind}
            if kind == ASSET:
                self._import(commands.rename(id, name) for id, name in names.items())
            else:
                self._bulk("PATCH", PATHS[kind], ({"id": id, "name": name} for id, name in names.items()))

    def _community_levels(self) -> Iterator[list[Step]]:
        """From the top down, as they will stand: a parent has to be in place before the request for its child."""
        steps = list(self._plan.writes(COMMUNITY))
        parents = {step.item.id: scalar(step.goal, items.CONTAINER) for step in steps}
        while ancestors := set(parents.values()) - parents.keys() - {""}:
            found = self._copy.resources(ancestors)
            parents |= {id: scalar(found[id].fields, items.CONTAINER) if id in found else "" for id in ancestors}
        level = {""}  # the parent of a community at the top
        while level := {id for id, parent in parents.items() if parent in level}:
            yield [step for step in steps if step.item.id in level]

    def _send_containers(self, kind: int, steps: list[Step]) -> None:
        """By Core REST, which alone is documented to keep the id of a new community or domain."""
        properties = {
            items.NAME: "name",
            items.DESCRIPTION: "description",
            items.TYPE: "typeId",
            items.CONTAINER: "parentId" if kind == COMMUNITY else "communityId",
        }
        new, changed = list[dict[str, str]](), list[dict[str, str]]()
        for step in steps:
            id, _, fields = step.result(self._copy.ids)
            keys = self._keys_to_send(step)
            if items.CONTAINER in keys and items.CONTAINER not in fields:
                keys.remove(items.CONTAINER)
                if kind == COMMUNITY:
                    self._api.write("POST", f"/communities/{id}/root")
            if body := {properties[key]: scalar(fields, key) for key in keys if key in properties}:
                (new if step.is_new else changed).append({"id": id, **body})
        self._bulk("PATCH", PATHS[kind], changed)
        self._bulk("POST", PATHS[kind], new)
        self._learn_ids(kind, steps)

    def _remove_links(self) -> None:
        """Before an asset changes its type, and before another relation takes the place."""
        relations = (item for item in self._plan.removals(RELATION) if not self._goes_with_a_deletion(item))
        self._api.remove_each(f"/relations/{id}" for item in relations for id in self._before.handles(item.id))
        self._api.remove_each(f"/complexRelations/{item.id}" for item in self._plan.removals(COMPLEX_RELATION))

    def _import_resources(self, kind: int) -> None:
        model, ids = self._copy.model, self._copy.ids
        self._import(
            commands.resource(model, step.result(ids), self._keys_to_send(step), is_new=step.is_new)
            for step in self._plan.writes(kind)
        )
        self._learn_ids(kind, self._plan.writes(kind))

    def _add_relations(self) -> None:
        added = (step.result(self._copy.ids).fields for step in self._plan.writes(RELATION))
        self._import(commands.relations(added), relationsAction="ADD_OR_IGNORE")

    def _send_mappings(self) -> None:
        plan = self._plan
        # A system maps a resource only once, so a mapping that is in another's way is removed and made again.
        moved = [step for step in plan.writes(MAPPING) if not step.is_new and items.TARGET in step.keys]
        wanted = {items.slot_of(step.goal) for step in moved if items.TARGET in step.goal}
        in_the_way = {step.item.id: step.item for step in moved if items.slot_of(step.item.theirs) in wanted}

        def is_made(step: Step) -> bool:
            return step.is_new or step.item.id in in_the_way

        self._remove_mappings(item for item in plan.removals(MAPPING) if not self._goes_with_a_deletion(item))
        self._remove_mappings(in_the_way.values())
        changes = (self._mapping_change(step) for step in plan.writes(MAPPING) if not is_made(step))
        self._bulk("PATCH", PATHS[MAPPING], filter(None, changes))
        made = (step for step in plan.writes(MAPPING) if is_made(step) and items.TARGET in step.goal)
        self._import(commands.mapping(step.result(self._copy.ids).fields) for step in made)

    def _remove_mappings(self, mappings: Iterable[TrackedItem]) -> None:
        for ids in chunked((scalar(item.theirs, items.MAPPING_ID) for item in mappings), commands.MOST_COMMANDS):
            self._api.run_job("/mappings/removalJobs", ids)

    def _mapping_change(self, step: Step) -> dict[str, Any] | None:
        """The body of its PATCH. None if it is only orphaned, which the deletion of its resource does."""
        fields = step.result(self._copy.ids).fields
        body = {key: scalar(fields, key) for key in step.keys if key in (items.URL, items.DESCRIPTION)}
        if items.TARGET in step.keys and items.TARGET in fields:
            body["mappedResourceId"] = scalar(fields, items.TARGET)
        if not body:
            return None
        id, last_sync_date = scalar(step.item.theirs, items.MAPPING_ID), int(scalar(fields, items.SYNC_DATE))
        return {"id": id, "lastSyncDate": last_sync_date, **body}

    def _send_tags(self) -> None:
        for step in self._plan.writes(ASSET):
            if step.is_new:  # its tags went with it
                continue
            path, keys = f"/assets/{step.item.id}/tags", [key for key in step.keys if key[0] == items.TAG]
            if added := [key[1:] for key in keys if key in step.goal]:
                self._api.write("POST", path, {"tagNames": added})
            if removed := [key[1:] for key in keys if key not in step.goal]:
                self._api.write("DELETE", path, {"tagNames": removed})

    def _send_owners(self) -> None:
        """By Core REST: an import replaces a role's owners, and refuses those of assets unless a setting is on."""
        added: Spool[dict[str, str]] = Spool(dict[str, str])
        removed: Spool[str] = Spool(str)
        for step in self._plan.writes(COMMUNITY, DOMAIN, ASSET):
            item = step.item
            resource = {"resourceId": self._copy.ids.get(item.id, item.id), "resourceType": KIND_NAMES[item.kind]}
            for key in (key for key in step.keys if key[0] == items.OWNER):
                if key in step.goal:
                    role, owner = key[1:].split()
                    added.append({"roleId": role, "ownerId": owner, **resource})
                else:
                    for id in self._before.handles(item.id, key):
                        removed.append(id)
        self._bulk("POST", "/responsibilities", added)
        self._bulk("DELETE", "/responsibilities", removed)

    def _keys_to_send(self, step: Step) -> list[str]:
        """A parked resource needs its name back, even if it only moves."""
        return sorted({*step.keys, items.NAME}) if step.item.id in self._plan.parked else step.keys

    def _goes_with_a_deletion(self, item: TrackedItem) -> bool:
        return not self._plan.deleted.isdisjoint(items.references(item.base))

    def _learn_ids(self, kind: int, steps: Iterable[Step]) -> None:
        """The tenant may not have kept the ids that we chose, and later requests refer to these resources."""
        made: Spool[Item] = items.spool(Item)
        for step in steps:
            if step.is_new:
                made.append(Item(step.item.id, kind, step.goal))
        self._matcher.match(kind, made)

    def _import(self, some: Iterable[commands.Command | None], **options: str) -> None:
        for file in commands.files(filter(None, some)):
            self._api.run_import(file, **options)

    def _bulk(self, method: str, path: str, bodies: Iterable[Any]) -> None:
        for chunk in chunked(bodies, BULK):
            self._api.write(method, f"{path}/bulk", chunk)
