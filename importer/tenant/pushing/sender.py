"""Sending a plan, in the order that Collibra takes: what others need comes first, and deletions come last."""

from collections.abc import Iterable, Iterator
from typing import Any

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, KIND_NAMES, MAPPING, RELATION
from importer.spool import Spool, chunked
from importer.tenant import items
from importer.tenant.items import Fields, Item, TrackedItem, scalar
from importer.tenant.matching import IdMatcher
from importer.tenant.pushing import commands
from importer.tenant.pushing.plan import PushPlan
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

    def send(self) -> None:
        """All but the deletions of assets, domains and communities."""
        self._park()
        for level in self._levels():
            self._containers(COMMUNITY, level)
        self._containers(DOMAIN, list(self._kept(DOMAIN)))
        self._remove_links()
        for kind in (ASSET, COMPLEX_RELATION):
            self._resources(kind)
        added = (self._translated(side, goal).fields for side, goal, _ in self._kept(RELATION))
        self._import(commands.relations(added), relationsAction="ADD_OR_IGNORE")
        self._mappings()
        self._tags()
        self._owners()

    def _kept(self, kind: int) -> Iterator[tuple[TrackedItem, Fields, list[str]]]:
        """The steps that add or change, each with the keys to send."""
        for side, goal in self._plan.steps[kind]:
            if goal:
                keys = items.changed(side.base, goal)
                yield side, goal, sorted({*keys, items.NAME}) if side.id in self._plan.parked else keys

    def _removed(self, kind: int) -> Iterator[TrackedItem]:
        return (side for side, goal in self._plan.steps[kind] if not goal)

    def _translated(self, side: TrackedItem, goal: Fields) -> Item:
        return items.translated(Item(side.id, side.kind, goal), self._copy.ids)

    def _import(self, some: Iterable[commands.Command | None], **options: str) -> None:
        for file in commands.files(filter(None, some)):
            self._api.run_import(file, **options)

    def _bulk(self, method: str, path: str, bodies: Iterable[Any]) -> None:
        for chunk in chunked(bodies, BULK):
            self._api.write(method, f"{path}/bulk", chunk)

    def _learn_ids(self, kind: int, steps: Iterable[tuple[TrackedItem, Fields, list[str]]]) -> None:
        made: Spool[Item] = items.spool(Item)
        for side, goal, _ in steps:
            if not side.theirs:
                made.append(Item(side.id, kind, goal))
        self._matcher.match(kind, made, {})

    def _park(self) -> None:
        """No order of renames gets two resources to swap their names."""
        for kind in (COMMUNITY, DOMAIN, ASSET):
            names = [(id, items.parked_name(id)) for id, its_kind in self._plan.parked.items() if its_kind == kind]
            if kind == ASSET:
                self._import({"resourceType": "Asset", "identifier": {"id": id}, "name": name} for id, name in names)
            else:
                self._bulk("PATCH", PATHS[kind], ({"id": id, "name": name} for id, name in names))

    def _levels(self) -> Iterator[list[tuple[TrackedItem, Fields, list[str]]]]:
        """From the top down, as they will stand: a parent has to be in place before the request for its child."""
        steps = list(self._kept(COMMUNITY))
        parents = {side.id: scalar(goal, items.CONTAINER) for side, goal, _ in steps}
        while above := set(parents.values()) - parents.keys() - {""}:
            found = self._copy.resources(above)
            parents |= {id: scalar(found[id].fields, items.CONTAINER) if id in found else "" for id in above}
        level = {""}
        while level := {id for id, parent in parents.items() if parent in level}:
            yield [step for step in steps if step[0].id in level]

    def _containers(self, kind: int, steps: list[tuple[TrackedItem, Fields, list[str]]]) -> None:
        """By Core REST, which alone is documented to keep the id of a new community or domain."""
        names = {
            items.NAME: "name",
            items.DESCRIPTION: "description",
            items.TYPE: "typeId",
            items.CONTAINER: "parentId" if kind == COMMUNITY else "communityId",
        }
        new, changed, detached = list[dict[str, str]](), list[dict[str, str]](), []
        for side, goal, keys in steps:
            id, _, fields = self._translated(side, goal)
            if items.CONTAINER in keys and items.CONTAINER not in fields:
                keys = [key for key in keys if key != items.CONTAINER]
                detached += [id] if kind == COMMUNITY else []
            if body := {names[key]: scalar(fields, key) for key in keys if key in names}:
                (changed if side.theirs else new).append({"id": id, **body})
        for id in detached:
            self._api.write("POST", f"/communities/{id}/root")
        self._bulk("PATCH", PATHS[kind], changed)
        self._bulk("POST", PATHS[kind], new)
        self._learn_ids(kind, steps)

    def _remove_links(self) -> None:
        """Before an asset changes its type, and before another relation takes the place."""
        lasting = (side for side in self._removed(RELATION) if not self._goes_with_a_deletion(side))
        self._api.remove_each(f"/relations/{id}" for side in lasting for id in self._before.handles(side.id))
        self._api.remove_each(f"/complexRelations/{side.id}" for side in self._removed(COMPLEX_RELATION))

    def _resources(self, kind: int) -> None:
        self._import(
            commands.resource(self._copy.model, self._translated(side, goal), keys, is_new=not side.theirs)
            for side, goal, keys in self._kept(kind)
        )
        self._learn_ids(kind, self._kept(kind))

    def _mappings(self) -> None:
        def claim(fields: Fields) -> tuple[str, str]:
            return scalar(fields, items.SYSTEM), scalar(fields, items.TARGET)

        # A system maps a resource only once, so one that is in another's way is removed and made again.
        moved = [(side, goal) for side, goal, keys in self._kept(MAPPING) if side.theirs and items.TARGET in keys]
        wanted = {claim(goal) for _, goal in moved if items.TARGET in goal}
        remade = {side.id: side for side, goal in moved if claim(side.theirs) in wanted}
        self._remove_mappings(side for side in self._removed(MAPPING) if not self._goes_with_a_deletion(side))
        self._remove_mappings(remade.values())
        changes = (
            self._mapping_change(side, goal, keys)
            for side, goal, keys in self._kept(MAPPING)
            if side.theirs and side.id not in remade
        )
        self._bulk("PATCH", "/mappings", filter(None, changes))
        self._import(
            commands.mapping(self._translated(side, goal).fields)
            for side, goal, _ in self._kept(MAPPING)
            if items.TARGET in goal and (not side.theirs or side.id in remade)
        )

    def _remove_mappings(self, mappings: Iterable[TrackedItem]) -> None:
        for ids in chunked((scalar(side.theirs, items.MAPPING_ID) for side in mappings), commands.MOST_COMMANDS):
            self._api.run_job("/mappings/removalJobs", ids)

    def _goes_with_a_deletion(self, side: TrackedItem) -> bool:
        return not self._plan.deleted.isdisjoint(items.references(side.base))

    def _mapping_change(self, side: TrackedItem, goal: Fields, keys: list[str]) -> dict[str, Any] | None:
        fields = self._translated(side, goal).fields
        body = {key: scalar(fields, key) for key in keys if key in (items.URL, items.DESCRIPTION)}
        if items.TARGET in keys and items.TARGET in fields:  # a deletion orphans it by itself
            body["mappedResourceId"] = scalar(fields, items.TARGET)
        stamps = {"id": scalar(side.theirs, items.MAPPING_ID), items.SYNC_DATE: int(scalar(fields, items.SYNC_DATE))}
        return {**stamps, **body} if body else None

    def _tags(self) -> None:
        for side, goal, keys in self._kept(ASSET):
            for method, is_added in (("POST", True), ("DELETE", False)) if side.theirs else ():
                if tags := [key[1:] for key in keys if key[0] == items.TAG and (key in goal) == is_added]:
                    self._api.write(method, f"/assets/{side.id}/tags", {"tagNames": tags})

    def _owners(self) -> None:
        """By Core REST: an import replaces a role's owners, and refuses those of assets unless a setting is on."""

        def changes() -> Iterator[tuple[TrackedItem, str, bool]]:
            for kind in (COMMUNITY, DOMAIN, ASSET):
                for side, goal, keys in self._kept(kind):
                    yield from ((side, key, key in goal) for key in keys if key[0] == items.OWNER)

        def responsibility(side: TrackedItem, key: str) -> dict[str, str]:
            role, owner = key[1:].split()
            resource = self._copy.ids.get(side.id, side.id)
            return {"roleId": role, "ownerId": owner, "resourceId": resource, "resourceType": KIND_NAMES[side.kind]}

        path = "/responsibilities"
        self._bulk("POST", path, (responsibility(side, key) for side, key, is_added in changes() if is_added))
        removed = (self._before.handles(side.id, key) for side, key, is_added in changes() if not is_added)
        self._bulk("DELETE", path, (id for ids in removed for id in ids))

    def delete(self) -> None:
        self._remove_mappings(filter(self._goes_with_a_deletion, self._removed(MAPPING)))
        self._bulk("DELETE", PATHS[ASSET], (side.id for side in self._removed(ASSET)))
        for kind in (DOMAIN, COMMUNITY):
            parents = {side.id: scalar(side.theirs, items.CONTAINER) for side in self._removed(kind)}
            for ids in chunked((id for id, parent in parents.items() if parent not in parents), BULK):
                self._api.run_job(f"{PATHS[kind]}/removalJobs", ids)
