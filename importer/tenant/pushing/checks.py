"""What a push checks besides the conflicts of its fields: the tenant's model, mappings, and what a deletion takes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from importer.kinds import ASSET, COMPLEX_RELATION, CONTAINER_KIND, DOMAIN, MAPPING, RELATION, RESOURCE_KINDS
from importer.model import entry as sections
from importer.model.entry import NOUNS
from importer.model.model import Model
from importer.report.hint import Hint
from importer.report.wording import quote
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Item, TrackedItem
from importer.tenant.problems import CappedProblems
from importer.tenant.pushing.plan import PULL, PushPlan, Step
from importer.tenant.remote.api import Api
from importer.tenant.remote.model import read_model
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling

_TYPE_SECTIONS = {
    DOMAIN: sections.DOMAIN_TYPES,
    ASSET: sections.ASSET_TYPES,
    COMPLEX_RELATION: sections.COMPLEX_RELATION_TYPES,
    RELATION: sections.RELATION_TYPES,
}
_PULL_MODEL = Hint("pull", "the model is not pushed: add it there, and run `importer pull --model-only`")


class _ModelEntry(NamedTuple):
    section: str
    id: str


class PushChecks:
    """Each check reads the tenant through `reader`, and adds its objections to `problems`."""

    def __init__(self, plan: PushPlan, reader: TenantReader, describer: Describer, problems: CappedProblems) -> None:
        self._plan, self._reader, self._describer, self._problems = plan, reader, describer, problems

    def check_model(self, api: Api, model: Model) -> None:
        """The tenant must have every type, status, role and owner that is sent."""
        first_use: dict[_ModelEntry, TrackedItem] = {}
        for step in self._plan:
            for entry in _entries_sent(model, step):
                first_use.setdefault(entry, step.item)
        wanted = {entry.section for entry in first_use}
        if sections.LEG_TYPES in wanted:
            wanted.add(sections.COMPLEX_RELATION_TYPES)  # which they come with
        theirs = read_model(api, wanted, users=[entry.id for entry in first_use if entry.section == sections.USERS])
        for entry, item in first_use.items():
            if not theirs.spelled(entry.section, "id", entry.id):
                self._problems.add("not-found", partial(self._lacks, entry, item), hint=_PULL_MODEL)

    def check_mappings(self) -> None:
        """A system maps a resource only once, so no mapping that stays may hold the resource that another is to get."""
        wanted: dict[items.MappingSlot, TrackedItem] = {}
        leaving = set[str]()
        for step in self._plan.steps[MAPPING]:
            if not step.goal or items.TARGET in step.keys:
                leaving.add(step.item.id)
                if (slot := items.slot_of(step.goal)).resource in self._reader.present:
                    wanted[slot] = step.item
        if not wanted:
            return
        self._reader.find_mappings({slot.resource for slot in wanted}, {slot.system for slot in wanted})
        for found in self._fetched():
            if found.kind == MAPPING and found.id not in leaving and (ours := wanted.get(items.slot_of(found.fields))):
                self._conflict(partial(self._is_mapped_otherwise, ours, found))

    def check_deletions(self, last_pull: int) -> None:
        """Nothing may go with a deletion but what has been pulled, and so is deleted here too."""
        hidden_before = set(self._reader.hidden)
        resources = {item.id for item in self._plan.removals(*RESOURCE_KINDS)}
        self._read_around_deletions(resources)
        self._check_changed_fields()
        if resources:
            self._check_new_references(resources)
        for remarks in ("comments", "attachments"):
            for id in sorted(self._reader.remarked_on(f"/{remarks}", resources, last_pull)):
                self._conflict(partial(self._has_gained, id, f"{remarks} since the last pull"))
        for id in sorted(self._reader.hidden - hidden_before):
            self._conflict(partial(self._is_unreadable, id))

    def check_moves(self) -> None:
        """What has been moved out of a container must be seen to have left it, before that container is deleted."""
        deleted = self._plan.deleted
        for kind in CONTAINER_KIND:
            written = (step.item for step in self._plan.writes(kind))
            for chunk in items.chunks(item for item in written if items.scalar(item.base, items.CONTAINER) in deleted):
                ids = [item.id for item in chunk]
                self._reader.find(kind, ids, expected=ids)
                found = self._reader.fetched.get(ids)
                for item in chunk:
                    if items.scalar(found[item.id].fields, items.CONTAINER) in deleted:
                        self._problems.add("differs", partial(self._has_not_left, item))

    def _read_around_deletions(self, resources: set[str]) -> None:
        """Read all that is to be removed, with its values, and all that refers to it."""
        plan, reader = self._plan, self._reader
        removed = {kind: {item.id for item in plan.removals(kind)} for kind in (*RESOURCE_KINDS, MAPPING)}
        for kind, container in CONTAINER_KIND.items():
            reader.find_contents(kind, removed[container])
        reader.find_links(removed[ASSET])
        reader.find_mappings(resources, sorted({items.pair_of(step.item.id)[0] for step in plan.steps[MAPPING]}))
        for kind, ids in removed.items():
            reader.find(kind, ids, expected=ids)
        present = resources & reader.present.keys()
        assets, with_owners = present & removed[ASSET], present - removed[COMPLEX_RELATION]
        reader.find_values({items.ATTRIBUTE: assets, items.TAG: assets, items.OWNER: with_owners})

    def _check_changed_fields(self) -> None:
        """A value that the tenant has dropped meanwhile does not count, since nothing is lost with it."""
        for chunk in items.chunks(self._plan.removals(*RESOURCE_KINDS, MAPPING)):
            for item, found in self._reader.fetched.beside(chunk):
                assert found is not None
                theirs = in_our_spelling(item, found)
                keys = theirs.keys() & items.changed(item.base, theirs)
                if items.is_parked(item.id, theirs):
                    keys.discard(items.NAME)
                if keys:
                    self._conflict(partial(self._has_changed, item, keys))

    def _check_new_references(self, resources: set[str]) -> None:
        """Such as an asset in a domain that is to be deleted, or a relation to an asset that is."""
        known = {(step.item.id, id) for step in self._plan for id in items.references(step.item.base) & resources}
        for found in self._fetched():
            for id in sorted(items.references(found.fields) & resources):
                if (found.id, id) not in known:
                    self._conflict(partial(self._has_gained, id, found))

    def _fetched(self) -> Iterator[Item]:
        return chain.from_iterable(self._reader.fetched.chunks())

    def _conflict(self, message: Callable[[], str]) -> None:
        self._problems.add("conflict", message, hint=PULL)

    def _lacks(self, entry: _ModelEntry, item: TrackedItem) -> str:
        what = f"{NOUNS[entry.section]} {quote(self._describer.entry(entry.id))}"
        return f"the tenant has no {what} with the id {entry.id}, which {self._describer.subject(item)} needs"

    def _is_mapped_otherwise(self, ours: TrackedItem, theirs: Item) -> str:
        resource = quote(self._describer.label_of(items.scalar(theirs.fields, items.TARGET)))
        entity = quote(items.scalar(theirs.fields, items.ENTITY))
        return f"{self._describer.subject(ours)} is for {resource}, which that system maps as {entity} on the tenant"

    def _has_changed(self, item: TrackedItem, keys: set[str]) -> str:
        fields = self._describer.fields(item.kind, keys)
        return f"{self._describer.subject(item)} is to be deleted, and its {fields} changed on the tenant"

    def _has_gained(self, id: str, gain: Item | str) -> str:
        if isinstance(gain, Item):
            gain = self._describer.subject(TrackedItem(gain.id, gain.kind, base={}, ours={}, theirs=gain.fields))
        return f"{quote(self._describer.label_of(id))} is to be deleted, and on the tenant it has gained {gain}"

    def _is_unreadable(self, id: str) -> str:
        return f"resource {id} cannot be read, and may go with a deletion"

    def _has_not_left(self, item: TrackedItem) -> str:
        container = quote(self._describer.label_of(items.scalar(item.base, items.CONTAINER)))
        return f"{container} is to be deleted, and on the tenant {self._describer.subject(item)} has not left it"


def _entries_sent(model: Model, step: Step) -> Iterator[_ModelEntry]:
    for key in step.goal.keys() & step.keys:
        if key == items.TYPE:
            yield _ModelEntry(_TYPE_SECTIONS[step.item.kind], items.scalar(step.goal, key))
        elif key == items.STATUS:
            yield _ModelEntry(sections.STATUSES, items.scalar(step.goal, key))
        elif key[0] == items.ATTRIBUTE:
            yield _ModelEntry(sections.ATTRIBUTE_TYPES, key[1:])
        elif key[0] == items.LEG:
            yield _ModelEntry(sections.LEG_TYPES, key[1:])
        elif key[0] == items.OWNER:
            role, owner = key[1:].split()
            is_user = model.spelled(sections.USERS, "id", owner)
            yield _ModelEntry(sections.ROLES, role)
            yield _ModelEntry(sections.USERS if is_user else sections.USER_GROUPS, owner)
