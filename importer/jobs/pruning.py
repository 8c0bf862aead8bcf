"""Dropping old jobs' changes. Their reports stay."""

from datetime import timedelta

from importer.clock import now
from importer.errors import PlanChanged
from importer.store import jobs, receipts, search_index, versions
from importer.store.store import Store
from importer.views.plan import checksum_of


class Pruned(int):
    """How many jobs lost their history."""

    plan: str
    """Their checksum, for `expect`."""
    freed = 0
    """How many bytes the database gave back."""


def prune(store: Store, keep: int, older_than: timedelta | None, expect: str | None) -> Pruned:
    last = jobs.next_number(store) - 1 - keep
    if older_than is not None:
        last = min(last, jobs.last_before(store, now() - older_than // timedelta(milliseconds=1)))
    search_index.note_removals(store)
    pruned = Pruned(versions.prune(store, last))
    receipts.drop_orphans(store)
    pruned.plan = checksum_of(range(last - pruned, last))
    if expect not in (None, pruned.plan):
        raise PlanChanged(f"these are not the jobs of plan {expect}; nothing was pruned")
    return pruned
