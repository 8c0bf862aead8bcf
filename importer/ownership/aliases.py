"""Finding a resource as its author knows it, after someone else has renamed or moved it, or changed its legs."""

from collections.abc import Sequence

from pyroaring import BitMap64

from importer.commands.resource import CONTAINER, NAME
from importer.kinds import COMMUNITY, COMPLEX_RELATION
from importer.model import facts
from importer.ownership.claims import Author, Claimed, field_values, standing_claims
from importer.resolvers.aliases import Alias, Aliases, legs_alias
from importer.store.rows import Claim, Resource, name_key
from importer.store.store import Store


def stated_identity(resource: Resource, claim: Claim | None) -> Alias | None:
    """The name and scope, or the legs, that a claim gives a resource."""
    if claim is None:
        return None
    if resource.kind == COMPLEX_RELATION:
        return legs_alias(facts.legs_in(facts.decode(claim.stated))) or None
    scope = 0 if resource.kind == COMMUNITY else claim.parent or resource.scope
    return (claim.name, scope) if claim.name else None


def identity(resource: Resource) -> Alias:
    if resource.kind == COMPLEX_RELATION:
        return legs_alias(facts.legs_in(facts.decode(resource.facts)))
    return resource.name, resource.scope


def find_aliases(
    store: Store, author: Author, peers: Sequence[Author], candidates: BitMap64, only_looked_up: BitMap64
) -> Aliases:
    """The aliases that the `candidates` need. One wins over a resource that someone has since given its name.

    The exceptions: the author gave that resource the name, a peer renamed the candidate, or the author has
    `only_looked_up` the candidate by its name.
    """
    aliases = Aliases()
    # Where two were last stated under one name, the one that is still listed comes last, and wins.
    for pks in (candidates - author.lists, candidates & author.lists):
        for chunk in store.each(Resource, pks):
            claims = author.claims(store, [resource.pk for resource in chunk])
            stated = ((resource, stated_identity(resource, claims.get(resource.pk))) for resource in chunk)
            found = [(alias, resource) for resource, alias in stated if alias and alias != identity(resource)]
            taken = _taken_names(store, author, [alias for alias, _ in found])
            of_peers = standing_claims(store, peers, [resource.pk for alias, resource in found if alias in taken])
            for alias, resource in found:
                if alias not in taken or not (
                    taken[alias] or resource.pk in only_looked_up or _was_placed_by(resource, of_peers[resource.pk])
                ):
                    aliases.add(alias, resource)
    return aliases


def _taken_names(store: Store, author: Author, aliases: list[Alias]) -> dict[Alias, bool]:
    """The names that some resource has, each with whether the author gave it that."""
    names = [(name_key(alias[0]), alias[1]) for alias in aliases if isinstance(alias, tuple)]
    taken = store.find(Resource, "name_key scope", names)
    claims = author.claims(store, [one.pk for one in taken])
    return {identity(one): stated_identity(one, claims.get(one.pk)) == identity(one) for one in taken}


def _was_placed_by(resource: Resource, claims: list[Claimed]) -> bool:
    place = {value for value in field_values(resource) if value[0] in (NAME, CONTAINER)}
    return any(place <= claimed.stated for claimed in claims)
