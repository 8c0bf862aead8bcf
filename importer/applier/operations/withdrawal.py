"""Withdrawing the values that an author wrote and no longer states."""

from collections.abc import Iterable, Sequence

from pyroaring import BitMap64

from importer.applier.operations.rewriting import replace_resources
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import (
    FIELDS,
    Author,
    Claimed,
    Values,
    fact_values,
    keys_in,
    standing_claims,
    under,
    values_of,
    wanted_by,
)
from importer.ownership.precedence import contested_keys
from importer.spool import chunked
from importer.store.rows import Claim, Resource, same
from importer.store.store import Store


def withdraw_values(store: Store, model: Model, author: Author, peers: Sequence[Author], resources: BitMap64) -> None:
    """Only for `resources` whose cycle is complete, since a later batch could state a value again."""

    def load(pks: list[int]) -> tuple[list[Resource], dict[int, Claim], dict[int, list[Claimed]]]:
        return store.find(Resource, "pk", pks), author.claims(store, pks), standing_claims(store, peers, pks)

    for chunk, claims, shared in store.fitting(author.claimed(store, unsettled=True) & resources, load):
        changed, settled = [], []
        for resource in chunk:
            claim = claims[resource.pk]
            claimed, present = Claimed.of(claim), fact_values(resource.facts)
            due = _withdrawable(model, claimed, present)
            if dropped := (due & present) - wanted_by(shared[resource.pk]):
                resource.facts = facts.from_pairs(present - dropped)
                changed.append(resource)
            if not same(claim, new := _settled(claimed, due, due - present, resource).row(claim.pk)):
                settled.append(new)
        replace_resources(store, changed)
        store.replace(settled)


def retract(store: Store, author: Author, peers: Sequence[Author], resources: BitMap64) -> None:
    """The author states nothing about them any more, so its values are due for withdrawal.

    A value that hides one of a lower precedence stays until that sync replaces it, or the field would be left empty.
    """
    lower = [peer for peer in peers if peer.precedence < author.precedence]

    def load(pks: list[int]) -> tuple[dict[int, Claim], dict[int, list[Claimed]]]:
        return author.claims(store, pks), standing_claims(store, lower, pks)

    for claims, hidden in store.fitting(resources, load):
        rows = []
        for pk, claim in claims.items():
            claimed, keys = Claimed.of(claim), set[str]().union(*map(contested_keys, hidden[pk]))
            staying = {value for value in claimed.stated if value[0] in keys}
            rows.append(Claimed(staying, claimed.owned, claimed.said).row(claim.pk))
        store.replace(rows)


def _withdrawable(model: Model, claimed: Claimed, present: Values) -> Values:
    """A resource cannot do without its fields, nor a complex relation without its legs."""
    unstated = {value for value in claimed.owned - claimed.stated if value[0] not in FIELDS}
    needed = {
        key
        for key in keys_in(unstated)
        if key[0] == facts.LEG
        and (not under(key, claimed.stated) or len(under(key, present - unstated)) < model[facts.entry_of(key)].min)
    }
    return {value for value in unstated if value[0] not in needed}


def _settled(claimed: Claimed, withdrawn: Values, displaced: Values, resource: Resource) -> Claimed:
    """The claim after a withdrawal. It remembers what was stated for an edited key, so that a return is not new."""
    owned = claimed.owned - withdrawn
    omitted = keys_in(values_of(resource) - owned) - keys_in(claimed.stated)
    owned |= {value for value in displaced if value[0] in omitted}
    return Claimed(claimed.stated, owned, {value for value in claimed.earlier if value[0] in omitted})


def release_claims(store: Store, author: Author, resources: Iterable[int]) -> None:
    for chunk in chunked(resources):
        store.delete(Claim, [author.base + pk for pk in chunk])
