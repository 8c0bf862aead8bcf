"""Other people's work on a resource: whatever deleting it would destroy that its own sync did not write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.commands.resource import STATUS
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import (
    Author,
    Claimed,
    Values,
    defaults_of,
    mapping_values,
    standing_claims,
    values_of,
    wanted_by,
)
from importer.spool import below, bitmap, union
from importer.store import jobs, queries
from importer.store.rows import Claim, Mapping, Mark, Relation, Resource
from importer.store.store import Store


@dataclass(frozen=True)
class OthersWork:
    """What another sync wrote counts as long as that sync still lists it."""

    store: Store
    model: Model
    author: Author
    peers: Sequence[Author]

    def resources_with_work(self, resources: BitMap64) -> BitMap64:
        """Those with someone else's value, relation or complex relation."""
        found = bitmap(resource.pk for resource, values in self.values(resources) if values)
        found |= ends_of(self.store, self.relations(resources))
        for holder in self.complex_relations(resources):
            found.update(facts.assets_in(holder.facts))
        return found & resources

    def values(self, resources: BitMap64) -> Iterator[tuple[Resource, Values]]:
        store = self.store

        def load(pks: list[int]) -> tuple[list[Resource], list[dict[int, Claim]], dict[int, list[Claimed]]]:
            dropped = (peer.claims(store, BitMap64(pks) - peer.lists) for peer in self.peers)
            claims = [self.author.claims(store, pks), *dropped]
            return store.find(Resource, "pk", pks), claims, standing_claims(store, self.peers, pks)

        for chunk, claims, standing in store.fitting(resources, load):
            marks = store.get(Mark, [resource.pk for resource in chunk])
            for resource in chunk:
                ours = [Claimed.of(of_one[resource.pk]) for of_one in claims if resource.pk in of_one]
                theirs = by_hand(self.model, resource, ours, marks.get(resource.pk))
                yield resource, theirs | (values_of(resource) & wanted_by(standing[resource.pk]))

    def relations(self, resources: BitMap64) -> BitMap64:
        relations = queries.relations_of(self.store, resources)
        disposable = BitMap64.union(self.author.owns, *(peer.owns for peer in self.peers)) & relations
        for peer in self.peers:
            disposable -= peer.lists
        if self.store.job:  # a running job is the author's, so its new relations are not others' work
            relations = below(relations, self.store.first_pk)
        return relations - disposable

    def mappings(self, pks: BitMap64) -> BitMap64:
        """Those that a peer lists, or that someone made or edited by hand."""
        found = pks & union(peer.lists for peer in self.peers)
        for chunk in self.store.each(Mapping, pks):
            claims = self.author.claims(self.store, [mapping.pk for mapping in chunk])
            syncs = jobs.syncs_of(self.store, {mapping.created_in for mapping in chunk})
            manual_jobs = {job for job, sync in syncs.items() if not sync}
            for mapping in chunk:
                claimed = Claimed.of(claims.get(mapping.pk))
                is_edited = mapping.pk in claims and mapping_values(mapping) - claimed.owned - claimed.said
                if is_edited or (mapping.created_in in manual_jobs and mapping.pk not in self.author.owns):
                    found.add(mapping.pk)
        return found

    def complex_relations(self, resources: BitMap64) -> Iterator[Resource]:
        """Those with anyone else's value or leg, which would not survive the loss of an asset."""
        return (holder for holder, values in self.values(queries.holders_of(self.store, resources)) if values)


def ends_of(store: Store, relations: BitMap64) -> BitMap64:
    return bitmap(pk for relation in store.rows(Relation, relations) for pk in (relation.source, relation.target))


def by_hand(model: Model, resource: Resource, claims: Sequence[Claimed], mark: Mark | None) -> Values:
    """The values that none of the claims owns."""
    defaults = defaults_of(resource, model, set().union(*(claimed.said for claimed in claims)))
    if mark and resource.status != mark.status:
        defaults -= {(STATUS, str(resource.status))}
    return values_of(unmarked(resource, mark)).difference(defaults, *(claimed.owned for claimed in claims))


def unmarked(resource: Resource, mark: Mark | None) -> Resource:
    """A missing asset with its former status, unless someone has given it another since."""
    return replace(resource, status=mark.former_status) if mark and resource.status == mark.status else resource
