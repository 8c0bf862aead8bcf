"""Assets that were given a status for being missing, and get their former one back on return."""

from pyroaring import BitMap64

from importer.spool import bitmap
from importer.store.rows import Mark, Resource
from importer.store.store import Store


def marked(store: Store) -> BitMap64:
    return bitmap(mark.pk for mark in store.scan(Mark))


def mark(store: Store, assets: BitMap64, status: int) -> None:
    for chunk in store.each(Resource, assets):
        marks = store.get(Mark, [asset.pk for asset in chunk])
        # One that is marked already keeps whatever status a steward has given it since.
        due = [a for a in chunk if a.pk not in marks or (a.status == marks[a.pk].status and a.status != status)]
        store.replace([Mark(a.pk, status, marks[a.pk].former_status if a.pk in marks else a.status) for a in due])
        for asset in due:
            asset.status = status
        store.replace(due)


def unmark(store: Store, listed: BitMap64, given_status: BitMap64) -> None:
    """A status that the returning command states, or that a steward has set meanwhile, stays."""
    returned = marked(store) & listed
    for chunk in store.each(Resource, returned - given_status):
        marks = store.get(Mark, [asset.pk for asset in chunk])
        due = [asset for asset in chunk if asset.status == marks[asset.pk].status]
        for asset in due:
            asset.status = marks[asset.pk].former_status
        store.replace(due)
    store.delete(Mark, returned)
