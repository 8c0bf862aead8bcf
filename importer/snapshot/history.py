"""Jobs, and what they changed. A job that is pruned has its report, and no changes to ask for."""

from collections import defaultdict
from itertools import chain, islice
from typing import Any

from pyroaring import BitMap64

from importer.changes import later_work
from importer.changes.change_set import CONTENT, ChangeSet
from importer.jobs import records
from importer.kinds import COMPLEX_RELATION
from importer.paging import Page, Window
from importer.report.change import ACTIONS, Action, Change
from importer.report.record import JobRecord
from importer.report.report import Count, Report
from importer.report.wording import printable
from importer.resolvers.selector import Selector
from importer.snapshot.group import QueryGroup
from importer.store import jobs, rows, versions
from importer.views.diff import described, model_with_past
from importer.views.tally import tally


class History(QueryGroup):
    def get(self, id: str) -> JobRecord | None:
        return next(iter(jobs.latest(self._store, uuid=printable(id))), None)

    def require(self, key: str) -> JobRecord:
        """By its id, the start of its id, or "last". Raises `InputError` unless that is one job."""
        return records.find_job(self._store, key)

    def ids_starting_with(self, prefix: str) -> list[str]:
        """The first few."""
        return [job.uuid for job in jobs.starting_with(self._store, printable(prefix))]

    def find(self, window: Window, **equal: str) -> Page[JobRecord]:
        """Newest first; all of them, or those with this `sync` or `verb`."""
        return jobs.page(self._store, window, None, **equal)

    def described(self, limit: int | None, offset: int) -> list[dict[str, Any]]:
        """As `importer jobs --json` lists them."""
        undone, found = self.undone(), jobs.latest(self._store, limit, offset)
        return [records.describe_job(job) | {"undoneBy": undone.get(job.uuid)} for job in found]

    def last_to_change_resources(self, **equal: str) -> JobRecord | None:
        return jobs.last_to_change_resources(self._store, **equal)

    def actors(self) -> list[str]:
        return jobs.actors(self._store)

    def undone(self) -> dict[str, str]:
        """The id of each job that stands undone, with that of its undo."""
        return records.undone_by(self._store)

    def report(self, job: JobRecord, *, with_changes: bool = False) -> Report:
        return records.report_of(self._store, job, with_changes=with_changes)

    def changes(self, job: JobRecord, window: Window, *actions: Action) -> Page[Change]:
        """It costs little, however large the job."""
        total, part = self._changes(job).page(window.offset, window.limit, *actions)
        return Page(list(described(part)), total, window)

    def tally(self, job: JobRecord) -> list[Count]:
        return tally(self._changes(job))

    def model_changes(self, job: JobRecord) -> dict[str, int]:
        """How many entries of the operating model it added, updated and removed. A summary leaves them out."""
        changes = self._changes(job)
        return {action: len(changes.pks(rows.ModelEntry, action)) for action in ACTIONS}

    def changed_feeds(self, job: JobRecord) -> bool:
        """Whether it changed a feed, a feed's cursor or a default mapping."""
        return versions.has_changes(self._store, job.number, rows.Feed, rows.FeedState, rows.Default)

    def changed_names(self, job: JobRecord, action: Action, most: int) -> list[str]:
        """The first few communities, domains and assets."""
        changes = self._changes(job).of(rows.Resource, action)
        return list(islice((change.row.name for change in changes if change.kind != COMPLEX_RELATION), most))

    def about(self, resource: str, window: Window) -> Page[JobRecord]:
        """The jobs that changed a resource, its relations or its mappings, newest first. It may have been deleted."""
        return jobs.page(self._store, window, self._pks(resource))

    def changes_about(self, resource: str, job: JobRecord, most: int) -> list[Change]:
        touched = versions.rows_about(self._store, self._pks(resource), job.number, most)
        return list(islice(described(self._changes(job).within(touched)), most))

    def timeline(self, selector: Selector) -> list[dict[str, Any]]:
        """All the jobs `about` a resource with all their `changes_about` it, oldest first."""
        return records.history_of(self._store, selector)

    def in_way_of_undo(self, job: JobRecord, window: Window) -> Page[tuple[JobRecord, Change]]:
        """The later jobs' changes to what an undo would put back, the newest job first."""
        changes = self._changes(job)
        in_the_way = chain(*(later_work.drift(changes, row) for row in CONTENT), later_work.dependents(changes))
        page = window.of(sorted((-max(numbers), CONTENT.index(type(row)), row.pk) for row, numbers in in_the_way))
        by_job: defaultdict[int, defaultdict[type, BitMap64]] = defaultdict(lambda: defaultdict(BitMap64))
        for negated, index, pk in page.items:
            by_job[-negated][CONTENT[index]].add(pk)
        model = model_with_past(self._store)
        return page.with_items(
            (later, change)
            for later in jobs.numbered(self._store, by_job)
            for change in described(self._changes(later).within(by_job[later.number]), model)
        )

    def _changes(self, job: JobRecord) -> ChangeSet:
        return ChangeSet(self._store, job.number)

    def _pks(self, resource: str) -> set[int]:
        """A resource that was deleted and made again under its id has had several."""
        return {row.pk for row in self._store.find_any(rows.Resource, "uuid", [resource.lower()])}
