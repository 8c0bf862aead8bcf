"""Undoing a pull takes its bases back with its rows. Otherwise the next push would take the undo for an edit."""

from typing import Any

import msgspec

from importer.changes.change_set import ChangeSet, RowChange
from importer.spool import bitmap, chunked, union
from importer.store import jobs, tracking
from importer.store.rows import Base, Mapping, Relation, Resource, Tenant, same
from importer.store.store import Store

_TRACKED = (Resource, Relation, Mapping)
_decode = msgspec.json.Decoder(dict[str, Any]).decode


def restore_bases(undone: ChangeSet) -> None:
    store = undone.store
    if not (undone.pks(Base) or undone.pks(Tenant)):
        return
    for change in list(undone.of(Tenant)):
        store.delete(Tenant, [tenant.pk for tenant in store.scan(Tenant)])
        store.insert([change.before] if change.before else [])
    _put_back(undone)
    _repeat_later_pushes(undone)
    _forget_side_effects(undone)


def _put_back(undone: ChangeSet) -> None:
    store, restored_rows = undone.store, union(map(undone.pks, _TRACKED))

    def goes_back(change: RowChange[Base], current: Base | None) -> bool:
        """A base that has moved on since goes back only if its row does. By now, that may be another row."""
        versions = [current] if current and current.row else change
        return same(current, change.after) or any(base and base.row in restored_rows for base in versions)

    for chunk in undone.chunks(Base):
        current = {base.id: base for base in store.find(Base, "id", [change.row.id for change in chunk])}
        changes = [change for change in chunk if goes_back(change, current.get(change.row.id))]
        _forget(store, [change.row.id for change in changes])
        store.insert([change.before for change in changes if change.before])


def _repeat_later_pushes(undone: ChangeSet) -> None:
    """What they sent stays on the tenant. So it stays in the base, and undoing the job that made it takes it back."""
    store = undone.store
    later = sorted(job.number for job in jobs.numbered(store, range(undone.job + 1, store.job)) if job.verb == "push")
    for chunk in (chunk for push in later for chunk in ChangeSet(store, push).chunks(Base)):
        pushed = {change.row.id: change for change in chunk}
        restored = [base for base in store.find(Base, "id", pushed) if base.job == store.job]
        store.delete(Base, bitmap(base.pk for base in restored))
        store.insert([_with_change(base, pushed[base.id]) for base in restored if pushed[base.id].after])


def _with_change(base: Base, change: RowChange[Base]) -> Base:
    fields, before, after = (_decode(one.fields if one else "{}") for one in (base, *change))
    fields |= {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
    text = msgspec.json.encode({key: values for key, values in fields.items() if values}, order="sorted").decode()
    return msgspec.structs.replace(base, fields=text, version=None)


def _forget_side_effects(undone: ChangeSet) -> None:
    """What a forced undo has taken along counts as never pulled. That may be a row which it had just restored."""
    store = undone.store
    undoing = ChangeSet.so_far(store)
    for row in _TRACKED:
        taken_along = undoing.pks(row, "updated", "removed") - undone.pks(row)
        for chunk in undone.chunks(row, "updated", "removed"):
            now = store.get(row, [change.row.pk for change in chunk])
            taken_along.update([change.row.pk for change in chunk if not same(change.before, now.get(change.row.pk))])
        for pks in chunked(taken_along):
            _forget(store, [base.id for base in store.find(Base, "row", pks)])


def _forget(store: Store, ids: list[str]) -> None:
    store.delete(Base, [pk for (pk,) in store.pluck(Base, "id", ids, "pk")])
    tracking.clear_sent(store, ids)
