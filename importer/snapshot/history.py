"""Jobs, and what they changed. A job that is pruned has its report, and no changes to ask for."""

from collections import defaultdict
from itertools import chain, islice

from pyroaring import BitMap64

from importer.changes import later_work
from importer.changes.change_set import CONTENT, ChangeSet
from importer.kinds import COMPLEX_RELATION
from importer.paging import Page, Window
from importer.periods import Period
from importer.report.change import ACTIONS, Action, Change
from importer.report.record import JobRecord
from importer.report.report import Count, Report
from importer.report.wording import printable
from importer.resolvers.selector import Selector
from importer.snapshot.activity import Activity
from importer.snapshot.group import QueryGroup
from importer.store import jobs, rows, versions
from importer.views.diff import described, model_with_past
from importer.views.plan import listed_changes
from importer.views.tally import tally

_RowsByJob = defaultdict[int, defaultdict[type, BitMap64]]


def _rows_by_job() -> _RowsByJob:
    return defaultdict(lambda: defaultdict(BitMap64))


class History(QueryGroup):
    def get(self, id: str) -> JobRecord | None:
        return next(iter(jobs.latest(self._store, uuid=printable(id))), None)

    def require(self, key: str) -> JobRecord:
        """By its id, the start of its id, or "last". Raises `InputError` unless that is one job."""
        return jobs.find(self._store, key)

    def ids_starting_with(self, prefix: str) -> list[str]:
        """The first few."""
        return [job.uuid for job in jobs.starting_with(self._store, printable(prefix))]

    def find(self, window: Window, **equal: str) -> Page[JobRecord]:
        """Newest first; all of them, or those with this `sync` or `verb`."""
        return jobs.page(self._store, window, None, **equal)

    def last_to_change_resources(self, **equal: str) -> JobRecord | None:
        return jobs.last_to_change_resources(self._store, **equal)

    def activity(
        self, period: Period, domain: str | None = None, community: str | None = None, actor: str | None = None
    ) -> Activity:
        return Activity(self._store, period, domain, community, actor)

    def actors(self) -> list[str]:
        return jobs.actors(self._store)

    def undone(self) -> dict[str, str]:
        """The id of each job that stands undone, with that of its undo."""
        return jobs.undone_by(self._store)

    def report(self, job: JobRecord, *, with_changes: bool = False) -> Report:
        report = jobs.report(self._store, job)
        if with_changes and not job.pruned:
            report.changes, plan = listed_changes(self._changes(job), job.started)
            report.plan = plan if job.is_kept else None
        return report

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

    def timeline(self, selector: Selector) -> list[tuple[JobRecord, list[Change]]]:
        """All the jobs `about` a resource with all their changes about it, oldest first, in one pass."""
        store = self._store
        pks = self._pks(str(selector.id or "")) or self._pks(selector.find(store).uuid)
        touched = _rows_by_job()
        for row, column in versions.REFERENCES:
            for version in store.find(row, column, pks):
                touched[version.job][row].add(version.pk)
            for version, until in store.find_past(row, column, pks):
                touched[version.job][row].add(version.pk)
                touched[until][row].add(version.pk)
        return self._described(touched)[::-1]

    def in_way_of_undo(self, job: JobRecord, window: Window) -> Page[tuple[JobRecord, Change]]:
        """The later jobs' changes to what an undo would put back, the newest job first."""
        changes, touched = self._changes(job), _rows_by_job()
        in_the_way = chain(*(later_work.drift(changes, row) for row in CONTENT), later_work.dependents(changes))
        found = [(max(numbers), type(row), row.pk) for row, numbers in in_the_way]
        page = window.of(sorted(found, key=lambda one: (-one[0], CONTENT.index(one[1]), one[2])))
        for number, row, pk in page.items:
            touched[number][row].add(pk)
        return page.with_items((later, change) for later, its in self._described(touched) for change in its)

    def _described(self, touched: _RowsByJob) -> list[tuple[JobRecord, list[Change]]]:
        """Each job with its changes to these rows, newest first."""
        model = model_with_past(self._store)
        return [
            (job, [] if job.pruned else list(described(self._changes(job).within(touched[job.number]), model)))
            for job in jobs.numbered(self._store, touched)
        ]

    def _changes(self, job: JobRecord) -> ChangeSet:
        return ChangeSet(self._store, job.number)

    def _pks(self, resource: str) -> set[int]:
        """A resource that was deleted and made again under its id has had several."""
        return {row.pk for row in self._store.find_any(rows.Resource, "uuid", [resource.lower()])}
