"""The `merge` verb: people's work on one asset goes to another, and the first is deleted."""

from collections.abc import Sequence

from pyroaring import BitMap64

from importer.applier.operations import deletion
from importer.applier.operations.rewriting import copy_relations, rewrite, with_leg_asset
from importer.commands.resource import CONTAINER, DISPLAY_NAME, NAME, TYPE
from importer.errors import InputError
from importer.kinds import ASSET, noun
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import FIELDS, Author, Claimed, Values, keys_in, under, values_of
from importer.ownership.work import by_hand
from importer.report.problem import Problem
from importer.report.wording import article, quote
from importer.spool import union
from importer.store import jobs, queries
from importer.store.rows import Mapping, Mark, Resource
from importer.store.store import Store


class AssetMerge:
    """What a sync wrote on the old asset is deleted with it, since that sync states the new asset's values itself."""

    def __init__(self, store: Store, model: Model, authors: Sequence[Author], old: Resource, new: Resource) -> None:
        self._store, self._model, self._authors, self._old, self._new = store, model, authors, old, new
        self._sources = [author for author in authors if author.claims(store, [old.pk])]
        self.left_behind: Values = set()
        """Fields that people have set on both assets. The new asset's stay."""
        self.relations = BitMap64()
        """The relations that were handed on. No sync may own them now, even one that states them too."""

    def run(self) -> None:
        store, old, new = self._store, self._old, self._new
        for resource in (old, new):
            if resource.kind != ASSET:
                message = f"only assets merge, and {quote(resource.uuid)} is {article(noun(resource.kind))}"
                raise InputError(Problem("conflict", message))
        if old.pk == new.pk:
            raise InputError(Problem("conflict", "an asset cannot be merged into itself"))
        (values, work), gone = self._merged_values(), BitMap64([old.pk])
        from_sources = union(source.owns for source in self._sources)
        self.relations = copy_relations(store, queries.relations_of(store, gone) - from_sources, old.pk, new.pk)
        for holder in store.rows(Resource, queries.holders_of(store, gone)):
            gone |= self._move_leg(holder)
        self._move_mappings()
        deletion.delete(store, self._model, gone)
        rewrite(store, self._model, new, values)
        for author in self._authors:  # where a source says the same, the value is still people's work
            for claim in author.claims(store, [new.pk]).values():
                claimed = Claimed.of(claim)
                store.replace([claimed._replace(owned=claimed.owned - work).row(claim.pk)])

    def _claims(self, resource: Resource, authors: Sequence[Author]) -> list[Claimed]:
        return [Claimed.of(claim) for author in authors for claim in author.claims(self._store, [resource.pk]).values()]

    def _work_on(self, resource: Resource, authors: Sequence[Author]) -> Values:
        mark = self._store.get(Mark, [resource.pk]).get(resource.pk)
        return by_hand(self._model, resource, self._claims(resource, authors), mark)

    def _merged_values(self) -> tuple[Values, Values]:
        """The new asset's values after the merge, and those of them that are people's work on the old asset."""
        old, new = self._old, self._new
        stated = set().union(*(claimed.stated for claimed in self._claims(old, self._sources)))
        # A name, domain or type is handed on only if someone edited what the source stated.
        work = {
            (key, value)
            for key, value in self._work_on(old, self._sources)
            if key not in (NAME, CONTAINER, TYPE) or under(key, stated) - {value}
        } - {(DISPLAY_NAME, old.name)}
        present, theirs = values_of(new), self._work_on(new, self._authors)
        self.left_behind = {value for value in work - present if value[0] in FIELDS and value[0] in keys_in(theirs)}
        work -= self.left_behind
        # An edit that replaced the source's value on the old asset replaces it on the new one too.
        edited = keys_in(work) & ({*FIELDS} | (keys_in(stated - values_of(old)) - {facts.TAGS}))
        return work | {value for value in present if value[0] not in edited or value in theirs}, work

    def _move_leg(self, holder: Resource) -> BitMap64:
        """Returns the complex relation if another with the same legs got its attributes. It is then to be deleted."""
        work = self._work_on(holder, self._sources)
        if not work:
            return BitMap64()
        moved = with_leg_asset(holder, self._old.pk, self._new.pk)
        for duplicate in _with_same_legs(self._store, moved):
            attributes = {value for value in work if value[0][0] == facts.ATTRIBUTE}
            rewrite(self._store, self._model, duplicate, values_of(duplicate) | attributes)
            return BitMap64([holder.pk])
        rewrite(self._store, self._model, holder, values_of(moved))
        return BitMap64()

    def _move_mappings(self) -> None:
        """Point hand-made mappings at the new asset, unless their system maps it already. The rest become orphans."""
        store = self._store
        taken = {mapping.system for mapping in store.find(Mapping, "resource", [self._new.pk])}
        mappings = store.find(Mapping, "resource", [self._old.pk])
        made_by = jobs.syncs_of(store, {mapping.created_in for mapping in mappings})
        mappings = [
            mapping for mapping in mappings if mapping.system not in taken and not made_by.get(mapping.created_in)
        ]
        for mapping in mappings:
            mapping.resource = self._new.pk
        store.replace(mappings)


def _with_same_legs(store: Store, holder: Resource) -> list[Resource]:
    """The other complex relations with just the same legs."""
    legs = facts.legs_in(facts.decode(holder.facts))
    sharing = [queries.holders_of(store, BitMap64([asset])) for asset in facts.assets_in(holder.facts)]
    others = store.find(Resource, "pk", set(BitMap64.intersection(*sharing)) - {holder.pk}) if sharing else []
    return [other for other in others if facts.legs_in(facts.decode(other.facts)) == legs]
