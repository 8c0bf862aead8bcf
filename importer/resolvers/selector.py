"""How a user names one resource, for verbs such as `show` and `delete`."""

from dataclasses import dataclass
from typing import TypedDict

from importer.commands.reference import Ref, describe
from importer.errors import InputError, UsageError
from importer.filters import ResourceFilter
from importer.kinds import ASSET, COMMUNITY, DOMAIN
from importer.model.model import UUID
from importer.readers.json_values import UNSTORABLE
from importer.report.problem import Fault, Problem
from importer.report.wording import quote
from importer.resolvers.cache import Cache
from importer.resolvers.faults import Missing
from importer.resolvers.resources import Resolver
from importer.resolvers.short_names import asset_called, with_full_name
from importer.resolvers.suggestions import Suggester
from importer.search.criteria import assets_in
from importer.store.rows import Resource
from importer.store.store import Store


class SelectorArguments(TypedDict, total=False):
    """The arguments of a `Selector`."""

    id: str | None
    external: tuple[str, str] | None
    community: str | None
    domain: str | None
    asset: str | None


@dataclass(frozen=True)
class Selector:
    id: str | None = None
    external: tuple[str, str] | None = None
    """The system and the entity."""
    community: str | None = None
    domain: str | None = None
    asset: str | None = None
    name: str | None = None
    """An asset's name as a person would type it, or its id. The community and the domain narrow it down."""

    def __post_init__(self) -> None:
        by_name = any(name is not None for name in (self.community, self.domain, self.asset, self.name))
        if (self.id is not None) + (self.external is not None) + by_name != 1:
            raise UsageError(
                "name one resource: by id, by external system and entity, or by community, domain and asset"
            )
        if self.external is not None and (isinstance(self.external, str) or len(self.external) != 2):
            raise UsageError("external is a system and an entity")
        if self.asset is not None and self.name is not None:
            raise UsageError("name the asset once")
        if self.id is not None and not UUID.fullmatch(str(self.id)):
            raise UsageError(f"{quote(self.id)} is not a UUID")
        require_storable(self.community, self.domain, self.asset, self.name, *(self.external or ()))

    @property
    def short_name(self) -> str | None:
        """The asset's name, unless it has to be exact."""
        return self.name or (self.asset if self.domain is None else None)

    def _reference(self) -> tuple[int | None, Ref]:
        if self.id is not None:
            return None, Ref(id=str(self.id).lower())
        if self.external is not None:
            return None, Ref(pair=(self.external[1], self.external[0]))
        kind, ref = COMMUNITY, None
        for level, name in ((COMMUNITY, self.community), (DOMAIN, self.domain), (ASSET, self.asset or self.name)):
            if name is not None:
                kind, ref = level, Ref(name, ref)
        assert ref is not None
        return kind, ref

    def __str__(self) -> str:
        return describe(*self._reference())

    def find(self, store: Store) -> Resource:
        if name := self.short_name:
            found = self._with_id(store, name)
            return found[0] if found else asset_called(store, name, *self._place(store))
        try:
            return Resolver(Cache(store)).require(*self._reference(), "")
        except Missing as missing:
            message = Suggester(store).not_found(missing.kind, missing.ref, missing.scope).message
            raise InputError(Problem("not-found", message)) from None
        except Fault as fault:
            raise InputError(Problem(fault.code, fault.message, hint=fault.hint)) from None

    def needs_search(self, store: Store) -> bool:
        """Whether `find` will ask the search index."""
        name = self.short_name
        return bool(name and not self._with_id(store, name) and not with_full_name(store, name, self._place(store)[0]))

    def _with_id(self, store: Store, name: str) -> list[Resource]:
        return store.find(Resource, "uuid", [name.lower()]) if UUID.fullmatch(name) else []

    def _place(self, store: Store) -> tuple[ResourceFilter, str]:
        """Where a short name is looked for, and that in words."""
        if self.community is None and self.domain is None:
            return assets_in(None), ""
        place = Selector(community=self.community, domain=self.domain)
        return assets_in(place.find(store)), f" in {place}"


def require_storable(*texts: str | None) -> None:
    for text in texts:
        if text is not None and (not text or UNSTORABLE.search(text)):
            raise UsageError(f"{quote(text)} is empty, or holds a character that no name can")
