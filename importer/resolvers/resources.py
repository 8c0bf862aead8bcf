"""An identifier to exactly one community, domain, asset or complex relation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from importer.commands.command import ResourceCommand
from importer.commands.reference import Link, Ref, describe_pair
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, CONTAINER_FIELD, CONTAINER_KIND, DOMAIN, noun
from importer.model import facts
from importer.report.problem import Fault, pointer
from importer.report.wording import article, listing, quote
from importer.resolvers.aliases import Aliases, legs_alias
from importer.resolvers.cache import Cache, NameKey
from importer.resolvers.faults import Missing
from importer.store.rows import Resource

Legs = dict[int, set[int]]
"""The assets under each leg type."""
UNSTABLE = 0
"""Stands in a trace for an unstable reference."""
_MOST_PREFETCHED = 100  # candidates for one identifier by legs, so that a much-used asset does not flood the cache


def is_unstable(kind: int | None, ref: Ref) -> bool:
    """Whether an identifier can come to mean something else, though its resource keeps its name, id and pair."""
    if ref.name is not None:
        return bool(ref.pair or ref.id or (ref.container is None and kind == DOMAIN))
    return bool(ref.legs or (ref.pair and ref.id))


class Resolver:
    """A fault's path is relative to the identifier; `path` arguments say where that stands."""

    def __init__(self, cache: Cache, aliases: Aliases | None = None) -> None:
        self.cache = cache
        self.aliases = Aliases() if aliases is None else aliases
        self.used: list[int] = []
        """The resources found by their name and the mappings followed, which commands therefore rely on."""
        self.unstable: list[tuple[int | None, Ref, int]] | None = None
        """When set, gathers each unstable reference that `require` resolves, with its kind and what it found."""
        self.trace: list[int] | None = None
        """When set, gathers the containers and mappings through which references lead."""
        self.make_stand_in: Callable[[int | None, Ref, int | None], Resource] | None = None
        """When set, makes a stand-in for what `require` does not find, given its kind, identifier and scope."""

    def require(self, kind: int | None, ref: Ref, path: str) -> Resource:
        found = self.find(kind, ref, path)
        if found is not None:
            if self.unstable is not None and is_unstable(kind, ref):
                self.unstable.append((kind, ref, found.pk))
            if self.trace is not None:
                if is_unstable(kind, ref):
                    self.trace.append(UNSTABLE)
                elif kind != ASSET:
                    self.trace.append(found.pk)
            return found
        missing = self.missing(kind, ref, path)
        if self.make_stand_in is None:
            raise missing
        return self.make_stand_in(kind, ref, missing.scope)

    def subject_of(self, command: ResourceCommand) -> Resource | None:
        """The resource that a command is about, if it exists."""
        if command.exact_legs:
            return self.by_legs(self.legs(command.subject.legs, "/relations"), "/relations", exactly=True)
        return self.find(command.kind, command.subject, "/identifier")

    def missing(self, kind: int | None, ref: Ref, path: str, advice: str = "") -> Missing:
        scope = None
        if kind in CONTAINER_KIND and ref.name:
            try:
                scope = self.scope(kind, ref.container, path)
            except Missing:
                if not (ref.id or ref.pair):
                    raise
        return Missing(kind, ref, scope, path, advice)

    def find(self, kind: int | None, ref: Ref, path: str) -> Resource | None:
        """Raises `Missing` only for a container or leg that the identifier cannot do without."""
        if ref.pair is None and ref.id is None:
            if ref.name is None:
                return self.by_legs(self.legs(ref.legs, f"{path}/relations"), path)
            assert kind is not None
            return self.named(kind, ref.name, self.scope(kind, ref.container, path), path)
        mapping = self.cache.by_pair[ref.pair] if ref.pair else None
        by_pair = self.cache.by_pk[mapping.resource] if mapping and mapping.resource else None
        by_id = self.cache.by_id[ref.id] if ref.id else None
        by_name = None
        if ref.legs or (ref.name and (ref.container or kind == COMMUNITY)):
            length = len(self.used)
            by_name = self._find_if_present(kind, Ref(ref.name, ref.container, legs=ref.legs), path)
            if by_id or by_pair:
                self.forget_used(length)
        if mapping and by_pair and not by_id:
            self.used.append(mapping.pk)
            if self.trace is not None:
                self.trace.append(mapping.pk)
        found = by_id or by_pair or by_name
        if found is None:
            return None
        if (by_pair or found) is found and (by_name or found) is found and kind in (found.kind, None):
            return found
        forms = {
            f"id {ref.id}": by_id,
            describe_pair(ref.pair or ("", "")): by_pair,
            "the name" if ref.name else "the legs": by_name,
        }
        finds = [f"{form} finds {self.describe(one)}" for form, one in forms.items() if one]
        if len(finds) == 1 or kind not in (found.kind, None):
            raise Fault("conflict", f"{finds[0]}, which is not {article(noun(kind or 0))}", path)
        raise Fault("conflict", f"this identifier means more than one resource: {listing(finds)}", path)

    def _find_if_present(self, kind: int | None, ref: Ref, path: str) -> Resource | None:
        if self.make_stand_in is not None:
            with self.without_stand_ins():
                return self._find_if_present(kind, ref, path)
        try:
            return self.find(kind, ref, path)
        except Missing:
            return None

    @contextmanager
    def without_stand_ins(self) -> Iterator[None]:
        maker, self.make_stand_in = self.make_stand_in, None
        try:
            yield
        finally:
            self.make_stand_in = maker

    def forget_used(self, keep: int = 0) -> None:
        """Cut `used` back to its former length, after look-ups that no command relies on."""
        del self.used[keep:]
        self.cache.last_domain = None  # so that its next use is noted again

    def get(self, pk: int) -> Resource:
        resource = self.cache.by_pk[pk]
        assert resource is not None
        return resource

    def scope(self, kind: int, container: Ref | None, path: str) -> int | None:
        """Where a name of this kind is to be looked for; None for anywhere."""
        if kind == COMMUNITY:
            return 0
        return None if container is None else self.container(kind, container, path).pk

    def container(self, kind: int, ref: Ref, path: str) -> Resource:
        """The container that `ref` names for a resource of this kind. `path` is that of the object which has `ref`."""
        last = self.cache.last_domain
        if last is not None and ref == last[0]:  # neighbours share their domain, and this saves an import 8%
            if self.trace is not None:
                self.trace += last[2]
            return last[1]
        found = self.require(CONTAINER_KIND[kind], ref, f"{path}/{CONTAINER_FIELD[kind]}")
        if ref.container and ref.container.name and ref == Ref(ref.name, Ref(ref.container.name)):
            community = self.named(COMMUNITY, ref.container.name, 0, path)
            self.cache.last_domain = (ref, found, (community.pk, found.pk)) if community else None
        return found

    def named(self, kind: int, name: str, scope: int | None, path: str) -> Resource | None:
        if scope is None:
            return self._domain_anywhere(name, path) if kind == DOMAIN else None
        if self.aliases and (aliased := self.aliased(name, scope)):
            return aliased
        found = self.cache.by_name[name, scope]
        if found is not None:
            self.used.append(found.pk)
        return found

    def aliased(self, name: str, scope: int) -> Resource | None:
        pk = self.aliases.get((name, scope))
        return None if pk is None else self.cache.by_pk[pk]

    def _domain_anywhere(self, name: str, path: str) -> Resource | None:
        found = self._existing(self.aliases.domains_named(name))
        if not found:
            found = [one for one in self._existing(self.cache.domains_named[name]) if one.name == name and one.name_key]
            self.used += (domain.pk for domain in found)
        if len(found) > 1:
            containers = sorted(
                quote(self.get(domain.parent).name) if domain.parent else "no community" for domain in found
            )
            message = f'there is a domain {quote(name)} in each of {listing(containers)}; add its "community"'
            raise Fault("ambiguous", message, path, cause=f"domain {name}")
        return found[0] if found else None

    def legs(self, links: Iterable[Link], path: str) -> Legs:
        legs: Legs = {}
        for link in links:
            legs.setdefault(link.type, set()).update(
                self.require(ASSET, ref, path + pointer(link.key, index)).pk
                for index, ref in enumerate(link.targets)
                if ref is not None
            )
        return legs

    def by_legs(self, legs: Legs, path: str, *, exactly: bool = False) -> Resource | None:
        """The complex relation that has these legs, and no others if `exactly`."""
        found = self._existing(self.aliases.with_legs(legs_alias(legs), exactly=exactly)) if self.aliases else []
        for candidate in [] if found else self._holding(legs):
            has = facts.legs_in(facts.decode(candidate.facts))
            if has == legs or (not exactly and all(assets <= has.get(leg, set()) for leg, assets in legs.items())):
                found.append(candidate)
        if len(found) > 1:
            ids = listing(sorted(resource.uuid for resource in found))
            raise Fault("ambiguous", f"these legs match the complex relations {ids}", path)
        return found[0] if found else None

    def _holding(self, legs: Legs) -> list[Resource]:
        holders = sorted((self.cache.holders[asset] for assets in legs.values() for asset in assets), key=len)
        return self._existing(holders[0].intersection(*holders[1:]) if holders else set())

    def _existing(self, pks: set[int]) -> list[Resource]:
        self.cache.by_pk.load(pks)
        return [resource for pk in pks if (resource := self.cache.by_pk[pk])]

    def describe(self, resource: Resource) -> str:
        if not resource.name:
            return f"{noun(resource.kind)} {resource.uuid}"
        within = f" in {self.describe(self.get(resource.parent))}" if resource.scope > 0 else ""
        return f"{noun(resource.kind)} {quote(resource.name)}{within}"

    def peek(self, kind: int | None, ref: Ref) -> Resource | None:
        """As `find`, but None in place of any fault."""
        try:
            return self._find_if_present(kind, ref, "")
        except Fault:
            return None

    def prefetch(self, kind: int | None, refs: list[Ref]) -> None:
        """Load what resolving these will need, in a few queries."""
        if not refs:
            return
        cache = self.cache
        cache.by_id.load([ref.id for ref in refs if ref.id])
        cache.by_pair.load([ref.pair for ref in refs if ref.pair])
        if kind == COMMUNITY:
            self._prefetch_names([(ref.name, 0) for ref in refs if ref.name])
        elif kind == COMPLEX_RELATION:
            self._prefetch_by_legs([ref.legs for ref in refs if ref.legs])
        elif kind is not None:
            names: dict[Ref | None, list[str]] = {}
            container, within = None, names.setdefault(None, [])
            for ref in refs:
                if ref.name:
                    if ref.container != container:
                        container, within = ref.container, names.setdefault(ref.container, [])
                    within.append(ref.name)
            bare = names.pop(None)
            cache.domains_named.load(bare if kind == DOMAIN else ())
            self.prefetch(CONTAINER_KIND[kind], [ref for ref in names if ref])
            containers = [(self.peek(CONTAINER_KIND[kind], ref), within) for ref, within in names.items() if ref]
            self._prefetch_names([(name, one.pk) for one, within in containers if one for name in within])

    def prefetch_all(self, refs: Iterable[tuple[int | None, Ref]]) -> None:
        """As `prefetch`, for references that each come with their kind."""
        by_kind: defaultdict[int | None, list[Ref]] = defaultdict(list)
        for kind, ref in refs:
            by_kind[kind].append(ref)
        for kind, of_kind in by_kind.items():
            self.prefetch(kind, of_kind)

    def _prefetch_names(self, keys: list[NameKey]) -> None:
        self.cache.by_name.load(keys)
        if self.aliases:
            self.cache.by_pk.load([self.aliases[key] for key in keys if key in self.aliases])

    def _prefetch_by_legs(self, identifiers: list[tuple[Link, ...]]) -> None:
        refs = [[ref for link in links for ref in link.targets if ref] for links in identifiers]
        self.prefetch(ASSET, [ref for legs in refs for ref in legs])
        assets = [[asset.pk for ref in legs if (asset := self.peek(ASSET, ref))] for legs in refs]
        self.cache.holders.load(pk for legs in assets for pk in legs)
        rarest = (min((self.cache.holders[pk] for pk in legs), key=len) for legs in assets if legs)
        self.cache.by_pk.load(pk for holders in rarest if len(holders) < _MOST_PREFETCHED for pk in holders)
