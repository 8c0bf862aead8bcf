"""What reading a table needs to know about the stored names."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from importer.kinds import ASSET, DOMAIN
from importer.store.store import Store
from importer.store.tables import resource

_NOT_PLAIN = "[^ -+.-:<-~-]"  # all but printable ASCII without the comma and the semicolon


def unusual_names(store: Store) -> Iterator[str]:
    """The names that hold a comma, a semicolon or a character beyond ASCII, and so can be misread in a cell."""
    name = resource.c.name
    condition = name.bool_op("GLOB")(f"*{_NOT_PLAIN}*") if store.is_sqlite else name.regexp_match(_NOT_PLAIN)
    return (found for (found,) in store.stream(sa.select(name).where(condition)))


def has_own_resources(store: Store) -> bool:
    """Whether the catalog holds more than the built-ins."""
    return store.connection.scalar(sa.select(resource.c.pk).where(resource.c.created_in > 0).limit(1)) is not None


def domains(store: Store) -> dict[int, tuple[str, str, str | None]]:
    """By `pk`, each domain's id, its name and its community's."""
    community = resource.alias()
    query = sa.select(resource.c.pk, resource.c.uuid, resource.c.name, community.c.name)
    query = query.outerjoin(community, community.c.pk == resource.c.parent).where(resource.c.kind == DOMAIN)
    return {pk: (id, name, within) for pk, id, name, within in store.connection.execute(query)}


def domain_names(store: Store) -> list[str]:
    return [name for _, name, _ in domains(store).values()]


def customized(store: Store, types: Collection[int]) -> Iterator[tuple[str, int]]:
    """The name and domain of each asset that stands among ones of these types, and has another type or a display name
    that is not the end of its name."""
    asset, other = resource.c, resource.alias().c
    among = asset.parent.in_(sa.select(other.parent).where(other.type.in_(types)))
    end = sa.func.substr(asset.name, sa.func.length(asset.name) - sa.func.length(asset.display_name) + 1)
    differs = (end != asset.display_name) | asset.type.not_in(types)
    query = sa.select(asset.name, asset.parent).where(asset.kind == ASSET, differs, among)
    return ((name, domain) for name, domain in store.stream(query))
