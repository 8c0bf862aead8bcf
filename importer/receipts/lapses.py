"""What ends a receipt: a change in anything that applying its command reads."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pyroaring import BitMap64

from importer.ownership.claims import Author, resources_of
from importer.receipts.book import Book
from importer.resolvers.aliases import Aliases
from importer.schemas.schema import published
from importer.spool import below, union
from importer.store import receipts as stored
from importer.store.rows import Claim, Mapping, ModelEntry, Relation, Resource, name_key
from importer.store.store import Store


class Writes(NamedTuple):
    touched: BitMap64
    """Resources whose values or claims were written. That ends their own receipts."""
    redefined: BitMap64
    """Rows that an identifier or a relation may no longer find as it did. That ends every receipt that led to one."""

    def lapsed(self, store: Store, book: Book, among: BitMap64) -> BitMap64:
        lapsed = (self.touched | self.redefined) & among
        for page, assets in book.pages(store, among - lapsed) if self.redefined else ():
            lapsed |= page.relying_on(self.redefined) & assets
        return lapsed


def context(store: Store, author: Author, peers: Sequence[Author], settings: object) -> str:
    """A digest of what all of a sync's commands rely on."""
    model = [(entry.pk, entry.definition) for entry in store.scan(ModelEntry)]
    ranks = sorted((peer.slot, peer.precedence) for peer in peers if peer.precedence != author.precedence)
    return sha256(repr((_program(), model, author.slot, author.precedence, ranks, settings)).encode()).hexdigest()


@cache
def _program() -> str:
    """The code itself, so that nobody has to remember to raise a number when a rule changes."""
    digest, package = sha256(repr(published("commands")).encode()), Path(__file__).parents[1]
    for path in sorted(map(str, package.rglob(f"*{Path(__file__).suffix}"))):
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def since_saved(store: Store, book: Book, author: Author, peers: Sequence[Author], aliases: Aliases) -> Writes:
    """All that was written since the book's job ended, as the history tells."""
    valid, job = book.valid, book.job
    touched = stored.replaced_since(store, Resource, job) | resources_of(stored.replaced_since(store, Claim, job))
    listed = shared(peers, valid)
    for slot in listed.keys() | book.shared.keys():
        touched |= listed.get(slot, BitMap64()) ^ book.shared.get(slot, BitMap64())
    for peer in peers:
        if peer.slot in listed or peer.precedence != author.precedence:  # a new claim has replaced nothing
            touched |= resources_of(stored.claims_since(store, peer.base + valid.min(), peer.base + valid.max(), job))
    redefined = union(stored.replaced_since(store, row, job) for row in (Relation, Mapping))
    redefined |= stored.redefined_since(store, job) | _realiased(store, book.aliases, by_name(aliases))
    return Writes(touched, redefined | book.with_new_ids)


def in_this_job(store: Store) -> Writes:
    """Also what the job wrote twice or wrote back, of which the history keeps nothing."""
    resources = store.replaced[Resource]
    redefined = store.replaced[Relation] | store.replaced[Mapping] | stored.redefined_since(store, store.job - 1)
    redefined |= resources - below(resources, store.first_pk)
    return Writes(resources | resources_of(store.replaced[Claim]), redefined)


def shared(peers: Sequence[Author], assets: BitMap64) -> dict[int, BitMap64]:
    return {peer.slot: listed for peer in peers if (listed := peer.lists & assets)}


def by_name(aliases: Aliases) -> dict[tuple[str, int], int]:
    return {alias: pk for alias, pk in aliases.items() if isinstance(alias, tuple)}


def _realiased(store: Store, before: dict[tuple[str, int], int], now: dict[tuple[str, int], int]) -> BitMap64:
    """What the names whose aliases differ may have meant: an alias wins over the resource that has the name."""
    changed = before.items() ^ now.items()
    holders = store.pluck(Resource, "name_key scope", {(name_key(name), scope) for (name, scope), _ in changed}, "pk")
    return BitMap64([*(pk for _, pk in changed), *(pk for (pk,) in holders)])
