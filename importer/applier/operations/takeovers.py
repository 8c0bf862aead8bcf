"""Reversing a takeover, in which a new entity id was given the resource that had its name.

If a later batch lists the old entity, it had only been renamed. It gets its resource back, and the new entity gets a
resource of its own, with what was stated about it.
"""

from typing import NamedTuple

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.applier.operations.rewriting import (
    copy_relations,
    replace_resources,
    require_free_name,
    swapped_in_legs,
    with_leg_asset,
)
from importer.changes.change_set import ChangeSet
from importer.commands.resource import CONTAINER
from importer.kinds import ASSET, COMMUNITY
from importer.model.model import Model
from importer.ownership.aliases import identity
from importer.ownership.claims import FIELDS, Author, Claimed, keys_in, values_of, with_values
from importer.ownership.reverting import reverted, reverted_claim
from importer.ownership.state import Takeover
from importer.store import queries
from importer.store.rows import Claim, Mapping, Relation, Resource
from importer.store.store import Store


class Split(NamedTuple):
    old: Resource
    """It waits for a name, if the new resource has taken its own."""
    new: Resource
    old_relations: BitMap64
    new_relations: BitMap64


def split(store: Store, model: Model, author: Author, takeover: Takeover, listed_since: BitMap64) -> Split:
    """`listed_since` is what the author has listed from the takeover on."""
    [shared] = store.find(Resource, "pk", [takeover.resource])
    claim = author.claims(store, [shared.pk])[shared.pk]
    new = _as_stated(store, model, shared, Claimed.of(claim))
    old = _as_before(store, shared, claim, takeover.job)
    if new.name and identity(new) != identity(old):
        require_free_name(store, new)
    elif new.name:
        old.name_key = None
    replace_resources(store, [old, new])
    store.insert([replace(claim, pk=author.base + new.pk, owned="", earlier="")])
    _swap_mappings(store, takeover, new)

    around = BitMap64([old.pk])
    relations = queries.relations_of(store, around) & listed_since
    copies = copy_relations(store, relations, old.pk, new.pk)
    store.delete(Relation, [one.pk for one in store.rows(Relation, relations) if one.job >= takeover.job])
    dependents = queries.children(store, around) | queries.holders_of(store, around)
    _repoint(store, author, dependents & listed_since, old, new)
    return Split(old, new, relations, copies)


def _as_stated(store: Store, model: Model, shared: Resource, claimed: Claimed) -> Resource:
    pk, is_asset = next(store.pks), shared.kind == ASSET
    new = replace(shared, pk=pk, uuid=store.new_uuid(pk), created_in=store.job, display_name="")
    new.status = model.default_status if is_asset else 0
    new = with_values(new, claimed.stated)
    new.display_name = new.display_name or (new.name if is_asset else "")
    return new


def _as_before(store: Store, shared: Resource, claim: Claim, job: int) -> Resource:
    """Also reverts the claim. If the job's history has been pruned, the source's next statement mends its values."""
    changes = ChangeSet(store, job)
    changes = changes.within(
        {row: changes.pks(row, "updated") & BitMap64([pk]) for row, pk in ((Resource, shared.pk), (Claim, claim.pk))}
    )
    store.replace([reverted_claim(claim, *change) for change in changes.of(Claim)])
    for before, after in changes.of(Resource):
        assert before and after
        now = values_of(shared)
        edited_since = keys_in(now - values_of(after)) & {*FIELDS}
        values = reverted(now, values_of(before), values_of(after))
        return with_values(shared, {value for value in values if value[0] not in edited_since or value in now})
    return shared


def _swap_mappings(store: Store, takeover: Takeover, new: Resource) -> None:
    [old] = store.find(Mapping, "pk", [takeover.mapping])
    successors = store.find(Mapping, "resource system", [(takeover.resource, old.system)])
    store.replace([replace(old, resource=takeover.resource), *(replace(one, resource=new.pk) for one in successors)])


def _repoint(store: Store, author: Author, dependents: BitMap64, old: Resource, new: Resource) -> None:
    """Move the contents and complex relations that were stated for the new entity to its own resource."""
    was, becomes = (CONTAINER, str(old.pk)), (CONTAINER, str(new.pk))
    for chunk in store.each(Resource, dependents):
        moved = [with_leg_asset(one, old.pk, new.pk) for one in chunk]
        for one in moved:
            if one.parent == old.pk:
                one.parent, one.scope = new.pk, 0 if one.kind == COMMUNITY else new.pk
        replace_resources(store, moved)
        claims = []
        for claim in author.claims(store, [one.pk for one in chunk]).values():
            parts = (swapped_in_legs(values, old.pk, new.pk) for values in Claimed.of(claim))
            claims.append(Claimed(*({becomes if one == was else one for one in part} for part in parts)).row(claim.pk))
        store.replace(claims)
