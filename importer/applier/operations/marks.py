"""Marking missing assets with a status, such as Obsolete. The merger restores the former one when they return."""

from pyroaring import BitMap64

from importer.store import versions
from importer.store.rows import Mark, Resource
from importer.store.store import Store


def marked(store: Store) -> BitMap64:
    return versions.written_since(store, Mark, 0)


def mark(store: Store, assets: BitMap64, status: int) -> None:
    for chunk in store.each(Resource, assets):
        marks = store.get(Mark, [asset.pk for asset in chunk])
        # One that is marked already keeps whatever status a steward has given it since.
        due = [a for a in chunk if a.pk not in marks or (a.status == marks[a.pk].status and a.status != status)]
        store.replace([Mark(a.pk, status, marks[a.pk].former_status if a.pk in marks else a.status) for a in due])
        for asset in due:
            asset.status = status
        store.replace(due)
