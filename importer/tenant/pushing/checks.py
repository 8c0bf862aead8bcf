"""What is checked before a push's first write, besides the conflicts of its fields."""

from collections.abc import Callable, Iterator
from functools import partial

from importer.kinds import ASSET, COMPLEX_RELATION, CONTAINER_KIND, DOMAIN, MAPPING, RELATION, RESOURCE_KINDS
from importer.model import entry as sections
from importer.model.entry import NOUNS
from importer.model.model import Model
from importer.report.hint import Hint
from importer.report.wording import quote
from importer.spool import chunked
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.items import Fields, Item, TrackedItem
from importer.tenant.problems import CappedProblems
from importer.tenant.pushing.plan import PULL, PushPlan
from importer.tenant.remote.api import Api
from importer.tenant.remote.model import read_model
from importer.tenant.remote.reader import TenantReader
from importer.tenant.spelling import in_our_spelling

_TYPES = {
    DOMAIN: sections.DOMAIN_TYPES,
    ASSET: sections.ASSET_TYPES,
    COMPLEX_RELATION: sections.COMPLEX_RELATION_TYPES,
    RELATION: sections.RELATION_TYPES,
}
_PULL_MODEL = Hint("pull", "the model is not pushed: add it there, and run `importer pull --model-only`")


def check_model(api: Api, plan: PushPlan, model: Model, words: Describer) -> None:
    """The tenant must have every type, status, role and owner that is sent."""
    first_use: dict[tuple[str, str], TrackedItem] = {}
    for side, goal in plan:
        for entry in _entries(model, side, goal):
            first_use.setdefault(entry, side)
    wanted = {sections.COMPLEX_RELATION_TYPES if section == sections.LEG_TYPES else section for section, _ in first_use}
    theirs = read_model(api, wanted, [id for section, id in first_use if section == sections.USERS])

    def lacks(section: str, id: str) -> str:
        user = words.subject(first_use[section, id])
        return f"the tenant has no {NOUNS[section]} {quote(words.entry(id))} with the id {id}, which {user} needs"

    for section, id in first_use:
        if not theirs.spelled(section, "id", id):
            plan.problems.add("not-found", partial(lacks, section, id), hint=_PULL_MODEL)


def _entries(model: Model, side: TrackedItem, goal: Fields) -> Iterator[tuple[str, str]]:
    for key in goal.keys() & items.changed(side.base, goal):
        value = goal[key][0]
        if key in (items.TYPE, items.STATUS):
            yield _TYPES[side.kind] if key == items.TYPE else sections.STATUSES, value
        elif key[0] in (items.ATTRIBUTE, items.LEG):
            yield sections.LEG_TYPES if key[0] == items.LEG else sections.ATTRIBUTE_TYPES, key[1:]
        elif key[0] == items.OWNER:
            yield sections.ROLES, key[1:].partition(" ")[0]
            yield sections.USERS if model.spelled(sections.USERS, "id", value) else sections.USER_GROUPS, value


def check_mappings(reader: TenantReader, plan: PushPlan, words: Describer) -> None:
    """A system maps a resource only once, so no mapping that stays may hold the resource that another is to get."""
    wanted: dict[tuple[str, str], TrackedItem] = {}
    leaving = set[str]()
    for side, goal in plan.steps[MAPPING]:
        if not goal or items.TARGET in items.changed(side.base, goal):
            leaving.add(side.id)
            if (target := items.scalar(goal, items.TARGET)) in reader.present:
                wanted[items.scalar(goal, items.SYSTEM), target] = side
    reader.find_mappings({target for _, target in wanted}, {system for system, _ in wanted})

    def is_taken(side: TrackedItem, holder: Fields) -> str:
        resource = quote(words.label_of(items.scalar(holder, items.TARGET)))
        entity = quote(items.scalar(holder, items.ENTITY))
        return f"{words.subject(side)} is for {resource}, which that system maps as {entity} on the tenant"

    for chunk in reader.fetched.chunks() if wanted else ():
        for id, kind, fields in chunk:
            claim = items.scalar(fields, items.SYSTEM), items.scalar(fields, items.TARGET)
            if kind == MAPPING and id not in leaving and claim in wanted:
                plan.problems.add("conflict", partial(is_taken, wanted[claim], fields), hint=PULL)


def check_moves(reader: TenantReader, plan: PushPlan, words: Describer, problems: CappedProblems) -> None:
    """What has been moved out of a container must be seen to have left it, before that container is deleted."""

    def has_not_left(side: TrackedItem) -> str:
        container = quote(words.label_of(items.scalar(side.base, items.CONTAINER)))
        return f"{container} is to be deleted, and on the tenant {words.subject(side)} has not left it"

    for kind in CONTAINER_KIND:
        moved = (side for side, goal in plan.steps[kind] if goal)
        for chunk in chunked(side for side in moved if items.scalar(side.base, items.CONTAINER) in plan.deleted):
            ids = [side.id for side in chunk]
            reader.find(kind, ids, ids)
            found = reader.fetched.get(ids)
            for side in chunk:
                if items.scalar(found[side.id].fields, items.CONTAINER) in plan.deleted:
                    problems.add("differs", partial(has_not_left, side))


def check_deletions(
    reader: TenantReader, plan: PushPlan, words: Describer, last_pull: int, problems: CappedProblems
) -> None:
    """Nothing may go with a deletion but what has been pulled, and so is deleted here too."""
    doomed = {kind: {side.id for side, goal in plan.steps[kind] if not goal} for kind in (*RESOURCE_KINDS, MAPPING)}
    resources = set[str]().union(*(doomed[kind] for kind in RESOURCE_KINDS))
    unreadable = set(reader.hidden)
    for kind, container in CONTAINER_KIND.items():
        reader.find_contents(kind, doomed[container])
    reader.find_links(doomed[ASSET])
    reader.find_mappings(resources, sorted({items.pair_of(side.id)[0] for side, _ in plan.steps[MAPPING]}))
    for kind, ids in doomed.items():
        reader.find(kind, ids, ids)
    assets, owned = doomed[ASSET] & reader.present.keys(), resources - doomed[COMPLEX_RELATION]
    reader.find_values({items.ATTRIBUTE: assets, items.TAG: assets, items.OWNER: owned & reader.present.keys()})

    def conflict(word: Callable[..., str], *about: object) -> None:
        problems.add("conflict", partial(word, *about), hint=PULL)

    def has_changed(side: TrackedItem, keys: list[str]) -> str:
        return f"{words.subject(side)} is to be deleted, and its {words.fields(side.kind, keys)} changed on the tenant"

    def has_gained(id: str, what: Item | str) -> str:
        gain = what if isinstance(what, str) else words.subject(TrackedItem(what.id, what.kind, {}, what.fields))
        return f"{quote(words.label_of(id))} is to be deleted, and on the tenant it has gained {gain}"

    for chunk in chunked(side for side, goal in plan if not goal and side.kind != RELATION):
        found = reader.fetched.get([side.id for side in chunk])
        for side in chunk:
            theirs = in_our_spelling(side, found[side.id].fields)
            keys = [key for key in items.changed(side.base, theirs) if key in theirs]
            if keys := [key for key in keys if key != items.NAME or not items.is_parked(side.id, theirs)]:
                conflict(has_changed, side, keys)
    known = {(side.id, id) for side, _ in plan for id in items.references(side.base) & resources}
    for item in (item for some in reader.fetched.chunks() for item in some) if resources else ():
        for id in sorted(items.references(item.fields) & resources):
            if (item.id, id) not in known:
                conflict(has_gained, id, item)
    for remarks in ("comments", "attachments"):
        for id in sorted(reader.remarked_on(f"/{remarks}", resources, last_pull)):
            conflict(has_gained, id, f"{remarks} since the last pull")
    for id in sorted(reader.hidden - unreadable):
        conflict("resource {} cannot be read, and may go with a deletion".format, id)
