"""Reading parts of a tenant into `FetchedItems`.

Few of Collibra's lists can be narrowed to more than one resource. So each read asks for its resources one by one, or
goes through the whole list, whichever takes fewer requests.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import quote

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_KIND, DOMAIN, MAPPING, RELATION
from importer.spool import chunked
from importer.tenant import items
from importer.tenant.items import Fields, Item
from importer.tenant.remote import answers
from importer.tenant.remote.api import Api, Query, tolerating
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.remote.model import IDS_IN_A_QUERY
from importer.tenant.remote.parsing import AnswerParser, kind_of

PATHS = ("/communities", "/domains", "/assets", "/complexRelations", "/mappings", "/relations")
"""By kind."""
_SHAPES = {COMPLEX_RELATION: answers.ComplexRelation, MAPPING: answers.Mapping, RELATION: answers.Relation}
_CONTAINER_FILTERS = {COMMUNITY: "parentId", DOMAIN: "communityId", ASSET: "domainId"}
_LONG_LISTS = ("/assets", "/attributes", "/relations", "/mappings")
# Up to so many narrow requests are made without asking how long the whole list is.
_FEW_FOR_A_LONG_LIST, _FEW = 20, 2
_MAY_BE_GONE: dict[int, Callable[[], object]] = {404: lambda: None}

Keep = Callable[[Item], bool]
"""Which of a list's items are wanted."""


class TenantReader:
    """The `find` methods return nothing: they add what they read to `fetched`."""

    def __init__(self, api: Api, parser: AnswerParser, fetched: FetchedItems) -> None:
        self._api, self._parser, self.fetched = api, parser, fetched
        self.present: dict[str, int] = {}
        """The kind of each resource that has been found."""
        self.referred_to: dict[str, int] = {}
        """The kind of each resource that a fetched item refers to, and that had not been found by then."""
        self.hidden: set[str] = set()
        """The resources that are there, and that we may not or cannot read."""

    def put(self, found: list[Item]) -> None:
        self.fetched.put(found)
        self.present.update((id, kind) for id, kind, fields in found if fields and kind <= COMPLEX_RELATION)
        for _, kind, fields in found:
            for id in items.references(fields):
                if id not in self.present and kind != MAPPING:
                    self.referred_to[id] = CONTAINER_KIND.get(kind, ASSET)

    def list_all(self, kind: int, keep: Keep) -> None:
        self._api.read([self._query(kind, keep)])

    def containers(self) -> list[Item]:
        """All communities and domains. They are not added to `fetched`."""
        found: list[Item] = []

        def take(kind: int, page: list[answers.Resource]) -> None:
            found.extend(self._parser.resource(kind, one) for one in page)

        self._api.read(Query(PATHS[kind], answers.Resource, partial(take, kind)) for kind in (COMMUNITY, DOMAIN))
        return found

    def find(self, kind: int, ids: Iterable[str], expected: Iterable[str] = ()) -> None:
        """Look for items by id, and note those that are not there.

        A list may be incomplete, so an `expected` item that it lacks is looked up by itself.
        """
        wanted = self._unasked(ids)
        possible = self._with_possible_ends(wanted) if kind == RELATION else wanted
        if self._prefers_list(PATHS[kind], len(possible)):
            self.list_all(kind, lambda item: item.id in possible)
            possible = self._unasked(possible.intersection(expected))
        self._api.read(self._lookups(kind, possible))
        for chunk in chunked(wanted):
            self.fetched.put(Item(id, kind, {}) for id in self.fetched.unasked(chunk))

    def _unasked(self, ids: Iterable[str]) -> set[str]:
        return {id for chunk in chunked(ids) for id in self.fetched.unasked(chunk)}

    def _with_possible_ends(self, relations: set[str]) -> set[str]:
        """Without those of which an end is known not to be there."""
        not_found = {end for id in relations for end in _ends(id) if end not in self.present}
        absent = not_found - self._unasked(not_found)
        return {id for id in relations if absent.isdisjoint(_ends(id))}

    def _lookups(self, kind: int, ids: set[str]) -> Iterator[Query[Any]]:
        def keep(item: Item) -> bool:
            return item.id in ids

        if kind == RELATION:
            targets = defaultdict[str, list[str]](list)
            for source, target in map(_ends, sorted(ids)):
                targets[source].append(target)
            for source, (first, *others) in targets.items():
                yield self._query(kind, keep, sourceId=source, **({} if others else {"targetId": first}))
        elif kind == MAPPING:
            for system, entity in map(items.pair_of, sorted(ids)):
                yield self._query(kind, keep, externalSystemId=system, externalEntityId=entity)
        else:
            for id in sorted(ids):
                on_status = _MAY_BE_GONE | {403: partial(self.hidden.add, id)}
                take = partial(self._take, kind, keep)
                yield Query(
                    f"{PATHS[kind]}/{id}",
                    _SHAPES.get(kind, answers.Resource),
                    take,
                    is_paged=False,
                    on_status=on_status,
                )

    def find_places(self, kind: int, wanted: Iterable[Fields]) -> None:
        """Look for the resources that have these names in these containers, or these legs."""
        places = set[str]()
        names = defaultdict[str, list[str]](list)  # by container, or by one asset in the legs
        for chunk in items.chunks(wanted):
            by_place = {items.place(kind, fields): fields for fields in chunk}
            for place in sorted(by_place.keys() - self.fetched.at(by_place).keys() - places):
                needs = set() if kind == COMMUNITY else items.references(by_place[place])
                if needs <= self.present.keys() and (needs or kind == COMMUNITY):
                    places.add(place)
                    names[min(needs, default="")].append(items.scalar(by_place[place], items.NAME))

        def keep(item: Item) -> bool:
            return item.id not in self.present and items.place(kind, item.fields) in places

        if kind == COMPLEX_RELATION:
            self._read_referring_to(kind, names.keys(), keep, lambda asset: {"assetId": asset})
            return
        filters = []
        for container, some in names.items():
            within = {_CONTAINER_FILTERS[kind]: container} if container else {}
            by_name = [{"name": name, "nameMatchMode": "EXACT", **within} for name in some]
            filters += [within] if self._prefers_list(PATHS[kind], len(some), **within) else by_name
        filters = [{}] if self._prefers_list(PATHS[kind], len(filters)) else filters
        self._api.read(self._query(kind, keep, **one) for one in filters)

    def find_contents(self, kind: int, containers: Set[str]) -> None:
        """The resources of one kind that are directly in these containers."""
        keep = partial(self._refers_to, containers)
        self._read_referring_to(kind, containers, keep, lambda container: {_CONTAINER_FILTERS[kind]: container})

    def find_links(self, assets: Set[str]) -> None:
        """The relations and complex relations that have one of these assets."""

        def at_either_end(asset: str) -> dict[str, str]:
            return {"sourceId": asset, "targetId": asset, "sourceTargetLogicalOperator": "OR"}

        keep = partial(self._refers_to, assets)
        self._read_referring_to(RELATION, assets, keep, at_either_end)
        self._read_referring_to(COMPLEX_RELATION, assets, keep, lambda asset: {"assetId": asset})

    def find_mappings(self, resources: Set[str], systems: Collection[str]) -> None:
        """A resource's mappings can only be asked for by system. Unless the whole list is short, others are missed."""
        keep = partial(self._refers_to, resources)
        if not resources:
            return
        if self._api.pages(PATHS[MAPPING]) <= max(len(resources) * len(systems), _FEW_FOR_A_LONG_LIST):
            self.list_all(MAPPING, keep)
            return
        paths = (
            f"/mappings/externalSystem/{quote(system, safe='')}/mappedResource/{id}"
            for id in sorted(resources)
            for system in systems
        )
        take = partial(self._take, MAPPING, keep)
        self._api.read(Query(path, answers.Mapping, take, is_paged=False, on_status=_MAY_BE_GONE) for path in paths)

    def remarked_on(self, path: str, resources: Set[str], since: int) -> set[str]:
        """Those that have got one of the /comments or /attachments since a moment."""
        found: set[str] = set()

        def take(remarks: list[answers.Remark]) -> None:
            found.update(one.base_resource.id for one in remarks if one.base_resource and (one.created_on or 0) > since)

        # A server may keep none, or a resource may be gone. That says nothing about the other resources.
        has_none = _MAY_BE_GONE | {501: lambda: None}
        filters: list[dict[str, str]] = []
        with tolerating(*has_none):
            is_listed = self._prefers_list(path, len(resources))
            filters = [{}] if is_listed else [{"baseResourceId": id} for id in sorted(resources)]
        self._api.read(Query(path, answers.Remark, take, one, on_status=has_none) for one in filters)
        return found & resources

    def find_values(self, holders: Mapping[str, Set[str]], *, one_by_one: bool = False) -> None:
        """`holders` has, for attributes, tags and owners, the resources whose values are wanted.

        With `one_by_one`, no whole list is trusted, and the answers replace what has been read before.
        """
        readers = {items.ATTRIBUTE: self._attributes, items.TAG: self._tags, items.OWNER: self._owners}
        if one_by_one:
            for aspect, ids in holders.items():
                self.fetched.drop_values(aspect, ids)
        self._api.read(chain(*(readers[aspect](ids, one_by_one) for aspect, ids in holders.items() if ids)))

    def _attributes(self, assets: Set[str], one_by_one: bool) -> Iterable[Query[Any]]:
        def take(found: list[answers.Attribute]) -> None:
            self.fetched.add_values(
                (one.asset.id, *value)
                for one in found
                if one.asset and one.asset.id in assets
                for value in self._parser.attribute(one)
            )

        if not one_by_one and self._prefers_list("/attributes", len(assets)):
            return [Query("/attributes", answers.Attribute, take)]
        return (
            Query("/attributes", answers.Attribute, take, {"assetId": id}, on_status=_MAY_BE_GONE)
            for id in sorted(assets)
        )

    def _tags(self, assets: Set[str], one_by_one: bool) -> Iterable[Query[Any]]:
        def take_tags(asset: str, tags: list[answers.Reference]) -> None:
            self.fetched.add_values((asset, items.TAG + tag.name, tag.name) for tag in tags if tag.name)

        def take_assets(tag: str, found: list[answers.Reference]) -> None:
            self.fetched.add_values((one.id, items.TAG + tag, tag) for one in found if one.id in assets)

        if (
            not one_by_one and len(assets) > _FEW_FOR_A_LONG_LIST
        ):  # no list has all tagged assets: go by tag or by asset
            tags: list[answers.Reference] = []
            self._api.read([Query("/tags", answers.Reference, tags.extend)])
            if len(names := sorted({tag.name for tag in tags if tag.name})) < len(assets):
                filters = {name: {"tagNames": name, "excludeMeta": False} for name in names}
                return (
                    Query("/assets", answers.Reference, partial(take_assets, name), filters[name]) for name in names
                )
        return (
            Query(
                f"/assets/{id}/tags", answers.Reference, partial(take_tags, id), is_paged=False, on_status=_MAY_BE_GONE
            )
            for id in sorted(assets)
        )

    def _owners(self, resources: Set[str], one_by_one: bool) -> Iterable[Query[Any]]:
        def take(found: list[answers.Responsibility]) -> None:
            for one in found:
                if one.base_resource and one.base_resource.id in resources:
                    key, owner = self._parser.owner(one)
                    self.fetched.add_values([(one.base_resource.id, key, owner)])
                    self.fetched.add_handles([(one.base_resource.id, key, one.id)])

        filters = [{"resourceIds": ids} for ids in chunked(sorted(resources), IDS_IN_A_QUERY)]
        if not one_by_one and self._prefers_list("/responsibilities", len(filters)):
            filters = [{}]
        own = {"includeInherited": False}
        return (Query("/responsibilities", answers.Responsibility, take, {**own, **one}) for one in filters)

    def _prefers_list(self, path: str, requests: int, **filters: str) -> bool:
        """Whether the whole list costs less than so many narrow requests. A page counts as two of those."""
        few = _FEW_FOR_A_LONG_LIST if path in _LONG_LISTS else _FEW
        return requests > few and 2 * self._api.pages(path, **filters) <= requests

    def _read_referring_to(self, kind: int, ids: Set[str], keep: Keep, narrow: Callable[[str], dict[str, str]]) -> None:
        """Read the items that refer to these resources. `narrow` gives the filter for one resource."""
        if self._prefers_list(PATHS[kind], len(ids)):
            self.list_all(kind, keep)
        else:
            self._api.read(self._query(kind, keep, **narrow(id)) for id in sorted(ids))

    @staticmethod
    def _refers_to(resources: Set[str], item: Item) -> bool:
        return any(id in resources for id in items.references(item.fields))

    def _query(self, kind: int, keep: Keep, **filters: str) -> Query[Any]:
        take = partial(self._take, kind, keep)
        return Query(
            PATHS[kind], _SHAPES.get(kind, answers.Resource), take, filters, on_status=_MAY_BE_GONE if filters else {}
        )

    def _take(self, kind: int, keep: Keep, found: list[Any]) -> None:
        """Store the wanted items of one answer."""
        kept = [(item, one) for one in found if (item := self._item(kind, one)) and keep(item)]
        self.put([item for item, _ in kept])
        if kind == RELATION:
            self.fetched.add_handles((item.id, "", one.id) for item, one in kept)
        elif kind == MAPPING:  # only the answer says of what kind its resource is
            for target in (one.mapped_resource for _, one in kept):
                if target and target.id not in self.present:
                    self.referred_to[target.id] = kind_of(target)

    def _item(self, kind: int, answer: Any) -> Item | None:
        if kind == RELATION:
            return None if self._parser.model.is_leg(answer.type.id) else self._parser.relation(answer)
        if kind == MAPPING:
            return self._parser.mapping(answer)
        if kind != COMPLEX_RELATION:
            return self._parser.resource(kind, answer)
        if (item := self._parser.complex_relation(answer)) is None:
            self.hidden.add(answer.id)
        return item


def _ends(relation_id: str) -> tuple[str, str]:
    source, _, target = relation_id.split()
    return source, target
