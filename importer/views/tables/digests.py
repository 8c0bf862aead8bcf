"""The digests for an export's stamps, straight from the stored rows.

They equal those of `Stamper.stored`, which takes several times as long, since it makes each row's command first.
A property test holds the two together.
"""

from collections.abc import Iterable, Sequence

from importer.kinds import ASSET, COMPLEX_RELATION
from importer.model import facts
from importer.store.rows import Mapping
from importer.views.tables import stamps
from importer.views.tables.stamps import Stamper, address_of, cell_digest


def of_place(stamper: Stamper, kind: int, parent: int, type: int, status: int) -> list[bytes]:
    """For what a resource is, and where."""
    meanings: dict[str, object] = {"complexRelationType" if kind == COMPLEX_RELATION else "type": type}
    if parent:
        container = stamper.namer.identifier(stamper.namer[parent])
        meanings[stamps.CONTAINER] = [container["name"], container.get("id")]
        meanings[stamps.COMMUNITY_OF_DOMAIN] = container.get("community", {}).get("name")
    if kind == ASSET:
        meanings |= {"status": status, stamps.DOMAIN_TYPE: stamper.namer[parent].type}
    return [cell_digest(key, meaning) for key, meaning in meanings.items()]


def of_fact(stamper: Stamper, key: str, values: Sequence[str]) -> bytes:
    """For any fact but a leg."""
    if key[0] == facts.ATTRIBUTE:
        meanings = stamper.converted(facts.entry_of(key), [value for value in values if value])
        return cell_digest(f"attributes {key[1:]}", sorted(set(meanings)))
    if key[0] == facts.OWNERS:
        return cell_digest(f"responsibilities {key[1:]}", sorted(set(values)))
    return cell_digest(key, values[0] if key in facts.SINGLE else sorted(set(values)))


def of_related(stamper: Stamper, type: int, pks: Iterable[int]) -> bytes:
    """For the targets of a relation type, or the assets of a leg."""
    addresses = {address_of(stamper.namer.identifier(stamper.namer[pk])) for pk in pks}
    return cell_digest(f"{stamps.RELATION}{type} TARGET", sorted(addresses))


def of_mapping(mapping: Mapping, target_id: str) -> list[bytes]:
    return [
        cell_digest(stamps.PAIR, [mapping.system, mapping.entity]),
        cell_digest("dgcId", target_id.lower()),
        cell_digest("externalEntityUrl", mapping.url),
        cell_digest("description", mapping.description),
        cell_digest("lastSyncDate", str(mapping.last_sync_date)),
        cell_digest("syncAction", mapping.sync_action),
    ]
