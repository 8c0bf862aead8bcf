"""What has changed in a period, where, and by whom."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.errors import InputError, UsageError
from importer.kinds import COMMUNITY, DOMAIN
from importer.model.model import Model
from importer.paging import Page, Window, alphabetical
from importer.periods import Period
from importer.report.change import ACTIONS
from importer.report.problem import Problem
from importer.report.record import timestamp
from importer.report.wording import did_you_mean, quote
from importer.resolvers.selector import Selector, require_storable
from importer.spool import chunked
from importer.store import activity, jobs, lookups
from importer.store.activity import ROWS, Touch, Touches
from importer.store.rows import Resource
from importer.store.store import Store
from importer.views.diff import described, model_with_past

Grouping = Literal["domain", "actor"]
Record = dict[str, Any]


class Activity:
    """The changes of a period's jobs, newest job first."""

    def __init__(
        self, store: Store, period: Period, domain: str | None, community: str | None, actor: str | None
    ) -> None:
        require_storable(actor)
        if actor is not None and actor not in (actors := jobs.actors(store)):
            raise InputError(Problem("not-found", f"no job is by {quote(actor)}{did_you_mean(actor, actors)}"))
        self._store, self._period = store, period
        found = [job for job in jobs.kept_between(store, *period) if actor in (None, job.actor) and job.verb != "push"]
        self._jobs = {job.number: job for job in found if not job.pruned}
        self._pruned = [job.finished for job in found if job.pruned]
        is_everywhere = domain is None and community is None
        self._touches = Touches(store, list(self._jobs), None if is_everywhere else self._places(domain, community))

    @property
    def heading(self) -> Record:
        """The period and, under `pruned`, how many of its jobs have lost their changes, and when the last one ended."""
        since, until = self._period
        return {
            "since": timestamp(since),
            "until": None if until is None else timestamp(until),
            "pruned": {"jobs": len(self._pruned), "until": timestamp(max(self._pruned))} if self._pruned else None,
        }

    def records(self, by: Grouping | None = None) -> Iterator[Record]:
        """Each change or else each group's counts, the largest first."""
        if by not in (None, "domain", "actor"):
            raise UsageError(f'changes are counted by "domain" or by "actor", not by {quote(by)}')
        return iter(self._groups(by)) if by else self._described(self._touches.all())

    def page(self, window: Window, by: Grouping | None = None) -> Page[Record]:
        """As `records`, but a change lacks its domain and community."""
        if by:
            return window.of(self._groups(by))
        page = self._touches.page(window)
        return page.with_items(self._described(page.items))

    def _groups(self, by: Grouping) -> list[Record]:
        counts: defaultdict[str | int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(ACTIONS, 0))
        for key, action, count in self._touches.counts("job" if by == "actor" else "place"):
            counts[self._jobs[key].actor if by == "actor" else key][action] += count
        groups = [({"actor": key} if isinstance(key, str) else self._named(key), its) for key, its in counts.items()]
        groups.sort(key=lambda one: (-sum(one[1].values()), [alphabetical(name or "") for name in one[0].values()]))
        return [names | its for names, its in groups]

    def _described(self, touches: Iterable[Touch]) -> Iterator[Record]:
        for (number, row), alike in groupby(touches, lambda touch: (touch.job, touch.row)):
            job = self._jobs[number]
            authorship = {"time": timestamp(job.finished), "actor": job.actor, "job": job.uuid}
            for chunk in chunked(alike):
                only = {ROWS[row]: BitMap64(touch.pk for touch in chunk)}
                changes = described(ChangeSet(self._store, number, only), self._model)
                for touch, change in zip(chunk, changes, strict=True):  # both are in `pk` order
                    place = {} if touch.place is None else self._named(touch.place)
                    yield authorship | place | change.to_dict()

    def _named(self, place: int) -> dict[str, str | None]:
        row = self._containers.get(place)
        domain, community = (row, self._containers.get(row.parent)) if row and row.kind == DOMAIN else (None, row)
        return {"domain": domain.name if domain else None, "community": community.name if community else None}

    def _places(self, domain: str | None, community: str | None) -> set[int]:
        """A container and all below it. It may have been deleted since the period began."""
        found = {row.pk for row in self._former if self._is_called(row, domain, community)}
        try:
            found.add(Selector(community=community, domain=domain).find(self._store).pk)
        except InputError as error:
            if not found or error.problems[0].code != "not-found":
                raise
        while more := {pk for pk, row in self._containers.items() if row.parent in found} - found:
            found |= more
        return found

    def _is_called(self, row: Resource, domain: str | None, community: str | None) -> bool:
        if domain is None:
            return (row.kind, row.name) == (COMMUNITY, community)
        return (row.kind, row.name) == (DOMAIN, domain) and community in (None, self._named(row.pk)["community"])

    @cached_property
    def _former(self) -> list[Resource]:
        """The communities and domains that have been deleted since the period began, as they last were."""
        if not self._jobs:
            return []
        last = {row.pk: row for row in activity.former_containers(self._store, min(self._jobs))}
        return [last[pk] for pk in last.keys() - self._store.get(Resource, last).keys()]

    @cached_property
    def _containers(self) -> dict[int, Resource]:
        return {row.pk: row for row in (*self._former, *lookups.containers(self._store))}

    @cached_property
    def _model(self) -> Model:
        return model_with_past(self._store)


class Changes(Iterator[Record]):
    """An iterator of a period's changes or groups. Its attributes say what they cover."""

    def __init__(self, heading: Record, records: Iterator[Record]) -> None:
        self.heading, self._records = heading, records
        self.since: str = heading["since"]
        self.until: str | None = heading["until"]
        self.pruned: Record | None = heading["pruned"]

    def __next__(self) -> Record:
        return next(self._records)
