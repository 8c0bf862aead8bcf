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
    """The values that a lower one wrote. The author replaces them as it does its own."""
    lapsed: Values = field(default_factory=set)
    """The values that a higher one wrote, which no longer lists the resource. They give way to a new value."""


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
                precedence.reserved.update(filter(_is_contested, keys_in(claimed.stated)))
            else:
                precedence.lapsed |= claimed.owned
    return found


def _is_contested(key: str) -> bool:
    """Tags and owners are joined, whoever states them."""
    return key in FIELDS or key in facts.SINGLE or key[0] == facts.ATTRIBUTE
