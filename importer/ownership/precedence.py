"""Where two syncs state the same field of a resource, the one with the higher precedence has its way.

Between syncs of equal precedence, as between a sync and a steward, the `edits` setting decides.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from importer.model import facts
from importer.ownership.claims import FIELDS, Author, Claimed, Values, keys_in
from importer.store.store import Store


@dataclass
class Precedence:
    """What the syncs of another precedence mean for one author, on one resource."""

    reserved: set[str] = field(default_factory=set)
    """The keys that a higher one states. The author leaves their values alone."""
    inherited: set[str] = field(default_factory=set)
    """The keys that a lower one has stated. An edit of one stands against the author's first value too."""
    yielding: Values = field(default_factory=set)
    """What a lower one wrote, or one that no longer lists the resource. The author replaces it as it does its own."""


def precedences(
    store: Store, author: Author, peers: Iterable[Author], resources: Collection[int]
) -> dict[int, Precedence]:
    found = {pk: Precedence() for pk in resources}
    for peer in (peer for peer in peers if peer.precedence != author.precedence):
        for pk, claim in peer.claims(store, resources).items():
            claimed, precedence = Claimed.of(claim), found[pk]
            if peer.precedence < author.precedence:
                precedence.inherited |= keys_in(claimed.said)
                precedence.yielding |= claimed.owned
            elif pk in peer.lists:
                precedence.reserved.update(contested_keys(claimed))
            else:
                precedence.yielding |= claimed.owned
    return found


def contested_keys(claimed: Claimed) -> set[str]:
    """The stated keys for which only one sync's value can count. Tags and owners are joined, whoever states them."""
    return {key for key in keys_in(claimed.stated) if key in FIELDS or key in facts.SINGLE or key[0] == facts.ATTRIBUTE}
