"""Edits: where the catalog differs from what a sync last stated. Finding them, and reverting them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pyroaring import BitMap64

from importer.applier.operations.rewriting import rewrite
from importer.errors import InputError
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import FIELDS, Author, Claimed, Values, field_values, keys_in, values_of
from importer.ownership.precedence import precedences
from importer.report.problem import Problem
from importer.store import queries
from importer.store.rows import Resource
from importer.store.store import Store


class EditedField(NamedTuple):
    resource: Resource
    key: str
    stated: Values
    present: Values


def edits_of(store: Store, author: Author, peers: Sequence[Author], resources: BitMap64) -> Iterator[EditedField]:
    """The value of a sync with a higher precedence is no edit."""
    for chunk in store.each(Resource, resources):
        pks = [resource.pk for resource in chunk]
        claims, ranks = author.claims(store, pks), precedences(store, author, peers, pks)
        for resource in chunk:
            claim = claims.get(resource.pk)
            if claim and (claim.stated != resource.facts or not field_values(claim) <= field_values(resource)):
                edits = _edits(resource, Claimed.of(claim))
                yield from (edit for edit in edits if edit.key not in ranks[resource.pk].reserved)


def _edits(resource: Resource, claimed: Claimed) -> Iterator[EditedField]:
    """A tag or owner that was only added beside the source's is no difference: those always pool."""
    values = values_of(resource)
    for key in sorted(keys_in(claimed.stated)):
        stated, present = ({one for one in some if one[0] == key} for some in (claimed.stated, values))
        if key in FIELDS or key in facts.SINGLE:
            differs = not stated & present
        elif key == facts.TAGS or key[0] == facts.OWNERS:
            differs = not stated <= present
        else:
            differs = not present or bool(present - stated - claimed.owned)
        if differs:
            yield EditedField(resource, key, stated, present)


def revert(store: Store, model: Model, author: Author, resource: Resource, edits: Iterable[EditedField]) -> None:
    """Restore the stated values. The author owns them again, so they follow their source from now on."""
    claim = author.claims(store, [resource.pk])[resource.pk]
    claimed, values, taken = Claimed.of(claim), values_of(resource), set[tuple[str, str]]()
    for edit in edits:
        stated = {min(edit.stated)} if edit.key in (*FIELDS, *facts.SINGLE) else edit.stated
        values = (values if edit.key == facts.TAGS else values - edit.present) | stated
        taken |= stated
    assets = BitMap64(facts.assets_in(facts.from_pairs(taken)))
    if queries.existing(store, Resource, assets) != assets:
        raise InputError(Problem("not-found", "an asset that the source put in this leg is gone"))
    rewrite(store, model, resource, values)
    store.replace([claimed._replace(owned=(claimed.owned | taken) & values).row(claim.pk)])
