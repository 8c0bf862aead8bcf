"""A row that a job changed and then changed back counts as unchanged, and leaves no history."""

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.store import versions
from importer.store.rows import Relation
from importer.store.store import Store


def drop_no_op_writes(store: Store) -> BitMap64:
    """Returns the relations that the job dropped and stated again, which get their old keys back."""
    restored = _restore_relations_added_back(store)
    changes = ChangeSet.so_far(store)
    for row in versions.types_replaced_by(store, store.job):
        for chunk in changes.chunks(row, "updated"):
            store.revert(row, [change.row.pk for change in chunk if change.is_no_op])
    return restored


def _restore_relations_added_back(store: Store) -> BitMap64:
    restored = BitMap64()
    if not versions.count_written(store, Relation, store.job):
        return restored
    for chunk in ChangeSet.so_far(store).chunks(Relation, "removed"):
        dropped = {(old.source, old.type, old.target): old.pk for old, _ in chunk if old}
        again = [row for row in store.find(Relation, "source type target", dropped) if row.pk >= store.first_pk]
        originals = [dropped[row.source, row.type, row.target] for row in again]
        store.delete(Relation, [row.pk for row in again])
        store.revert(Relation, originals)
        restored.update(originals)
    return restored
