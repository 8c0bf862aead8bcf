"""Items as people read them: in the names and fields that a job's diff has."""

from collections.abc import Iterable

from importer.kinds import COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, KIND_NAMES, MAPPING, RELATION, noun
from importer.model.model import Model
from importer.report.change import Action, Change
from importer.report.wording import listing, quote
from importer.tenant import items
from importer.tenant.items import Fields, TrackedItem
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.working_copy import WorkingCopy

_MOST_CACHED = 20_000
_GROUPS = {items.ATTRIBUTE: "attributes", items.LEG: "relations", items.OWNER: "responsibilities"}


def group_of(key: str) -> str:
    """All tags are one field to a reader, and so are a role's owners."""
    return key[0] if key[0] == items.TAG else key.partition(" ")[0]


def action_of(before: Fields, after: Fields) -> Action:
    return "added" if not before else "updated" if after else "removed"


class Describer:
    """Names items, fields and values. A resource that the catalog lacks is named by its base, or by `fetched`."""

    def __init__(self, copy: WorkingCopy, model: Model, fetched: FetchedItems | None = None) -> None:
        self._copy, self._model, self._fetched = copy, model, fetched
        self._entries = {entry.id: entry for entry in model.entries.values()}
        self._resources: dict[str, items.Item] = {}
        self._labels: dict[str, str] = {}

    def load(self, all_fields: Iterable[Fields]) -> None:
        """Look up the resources that these items refer to, in a few queries for all, before they are described."""
        if len(self._resources) > _MOST_CACHED:
            self._resources.clear()
            self._labels.clear()
        wanted = {id for fields in all_fields for id in items.references(fields)}
        while wanted := {id for id in wanted if id not in self._resources}:
            found = (self._fetched.get(wanted) if self._fetched else {}) | self._copy.resources(wanted)
            self._resources |= {id: found.get(id, items.Item(id, COMMUNITY, {})) for id in wanted}
            wanted = {id for item in found.values() for id in items.references(item.fields)}

    def entry(self, id: str) -> str:
        """The name of a type, status, role or owner. A relation type is named with its ends."""
        if (entry := self._entries.get(id)) is None:
            return id
        return self._model.label(entry) if entry.source and entry.target else entry.name

    def label(self, kind: int, fields: Fields) -> str:
        if kind == MAPPING:
            return f"{items.scalar(fields, items.SYSTEM)} {items.scalar(fields, items.ENTITY)}"
        type = items.scalar(fields, items.TYPE)
        if kind == RELATION:
            role = self._entries[type].name if type in self._entries else type
            return f"{self._name(fields[items.SOURCE][0])} [{role}] {self._name(fields[items.TARGET][0])}"
        if kind == COMPLEX_RELATION:
            assets = sorted(map(self._name, items.references(fields)))
            more = f" and {len(assets) - 5:,} more" if len(assets) > 5 else ""
            return f"{self.entry(type)} of {', '.join(assets[:5])}{more}"
        containers = [] if kind == COMMUNITY else map(self.label_of, fields.get(items.CONTAINER, ()))
        return " > ".join([*containers, items.scalar(fields, items.NAME)])

    def label_of(self, id: str) -> str:
        if id not in self._labels:
            _, kind, fields = self._resource(id)
            self._labels[id] = self.label(kind, fields) if fields else id
        return self._labels[id]

    def subject(self, item: TrackedItem) -> str:
        """Such as `asset "Finance > Reports > Revenue"`."""
        return f"{noun(item.kind)} {quote(self.label(item.kind, item.ours or item.base or item.theirs))}"

    def field(self, kind: int, key: str) -> str:
        if key[0] in _GROUPS:
            return f"{_GROUPS[key[0]]}.{self.entry(group_of(key)[1:])}"
        if key == items.TYPE and kind == COMPLEX_RELATION:
            return "complexRelationType"
        if key == items.CONTAINER:
            return CONTAINER_FIELD[kind]
        return "tags" if key[0] == items.TAG else key

    def fields(self, kind: int, keys: Iterable[str]) -> str:
        return listing(sorted({self.field(kind, key) for key in keys}))

    def values(self, fields: Fields, key: str) -> list[str]:
        if key[0] in (items.TAG, items.OWNER):
            values = [items.scalar(fields, other) for other in fields if group_of(other) == group_of(key)]
        else:
            values = fields.get(key, [])
        if key in (items.TYPE, items.STATUS) or key[0] == items.OWNER:
            return sorted(map(self.entry, values))
        return sorted(map(self.label_of, values) if items.is_reference(key) else values)

    def disagreement(self, item: TrackedItem, key: str) -> str:
        here, there, was = (
            listing(map(quote, self.values(fields, key))) or "nothing" for fields in (item.ours, item.theirs, item.base)
        )
        before = f", and was {was}" if item.base else ""
        return f"{self.subject(item)}: {self.field(item.kind, key)} is {here} here and {there} on the tenant{before}"

    def change(self, item: TrackedItem, after: Fields) -> Change:
        """From the item's base to `after`."""
        kind, before = item.kind, item.base
        fields = {
            self.field(kind, key): {"before": self._shown(before, key), "after": self._shown(after, key)}
            for key in {group_of(key): key for key in items.changed(before, after)}.values()
        }
        id = item.id if kind <= COMPLEX_RELATION else None
        return Change(KIND_NAMES[kind], action_of(before, after), self.label(kind, after or before), fields, id)

    def _shown(self, fields: Fields, key: str) -> list[str] | str | None:
        if not (values := self.values(fields, key)):
            return None
        return values if key[0] in (*items.ASPECTS, items.LEG) else values[0]

    def _name(self, id: str) -> str:
        return items.scalar(self._resource(id).fields, items.NAME) or id

    def _resource(self, id: str) -> items.Item:
        if id not in self._resources:
            self.load([{items.TARGET: [id]}])
        return self._resources[id]
