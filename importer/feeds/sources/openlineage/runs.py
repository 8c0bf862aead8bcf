"""A run: all that its events have said, added up so that their order does not matter."""

import time
from typing import Self

import msgspec

from importer.readers.lineage_events import Dataset, DatasetFacets, Event, JobFacets

_STAGES = {"START": 0, "COMPLETE": 2}
_MARKS = {"START": "started", "FAIL": "failed", "ABORT": "failed", "COMPLETE": "ended"}
_DAY = 86_400 * 10**6
_BEFORE_ANY_DATE = -(2**60)

Moment = tuple[int, int]
"""An event's instant, and its stage in the run for events of one instant."""


def is_in_the_future(event: Event) -> bool:
    """By more than a wrong time zone explains."""
    return event.instant > time.time_ns() // 1000 + _DAY


def _instant(event: Event) -> int:
    """An event from a wrong clock must not outrank the runs to come. Such events keep their order among themselves."""
    return event.instant + (_BEFORE_ANY_DATE if is_in_the_future(event) else 0)


class Run(msgspec.Struct, omit_defaults=True):
    last_event: int = 0
    started: int | None = None
    failed: int | None = None
    ended: int | None = None
    """Of its last COMPLETE."""
    job: JobFacets = msgspec.field(default_factory=JobFacets)
    inputs: dict[str, Dataset] = {}
    outputs: dict[str, Dataset] = {}
    moments: dict[str, Moment] = {}
    """Of the event that each facet comes from."""

    @classmethod
    def of_static(cls, event: Event) -> Self:
        """A JobEvent or a DatasetEvent counts as a run of which only the end is known."""
        run = cls(ended=_instant(event))
        run.add(event)
        return run

    @property
    def completed(self) -> int | None:
        """Spark sends a COMPLETE after a FAIL too. So after a failure, only a new START makes way for a success."""
        has_failed = self.failed is not None and (self.started is None or self.started <= self.failed)
        return None if has_failed else self.ended

    def add(self, event: Event) -> None:
        instant = _instant(event)
        moment = instant, _STAGES.get(event.event_type or "", 1)
        self.last_event = max(self.last_event, instant)
        if mark := _MARKS.get(event.event_type or ""):
            setattr(self, mark, max(instant, getattr(self, mark) or instant))
        if mark == "failed":
            return
        outputs = event.outputs if event.job else [event.dataset] if event.dataset else None
        for side, known, datasets in (("in", self.inputs, event.inputs), ("out", self.outputs, outputs)):
            for one in datasets or ():
                key = f"{len(one.namespace)} {one.namespace} {one.name}"
                ours = known.setdefault(key, Dataset(namespace=one.namespace, name=one.name))
                ours.facets = ours.facets or DatasetFacets()
                self._take(ours.facets, one.facets, f"{side} {key}", moment)
        self._take(self.job, event.job.facets if event.job else None, "job", moment)

    def _take(self, ours: JobFacets, theirs: JobFacets | None, owner: str, moment: Moment) -> None:
        """As the specification has it, a later facet replaces an earlier one whole."""
        for name in theirs.__struct_fields__ if theirs else ():
            if (facet := getattr(theirs, name)) and moment >= self.moments.get(key := f"{name} {owner}", moment):
                setattr(ours, name, facet)
                self.moments[key] = moment
