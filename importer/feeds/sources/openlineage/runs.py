"""A run: all that its events have said, added up so that their order does not matter."""

from typing import Self

import msgspec

from importer.readers.lineage_events import Dataset, DatasetFacets, Event, JobFacets

_STAGES = {"START": 0, "COMPLETE": 2}

Moment = tuple[int, int]
"""An event's instant, and its stage in the run for events of one instant."""


class Run(msgspec.Struct, omit_defaults=True):
    last_event: int = 0
    has_started: bool = False
    completed: int | None = None
    job: JobFacets = msgspec.field(default_factory=JobFacets)
    inputs: dict[str, Dataset] = {}
    outputs: dict[str, Dataset] = {}
    moments: dict[str, Moment] = {}
    """Of the event that each facet comes from."""

    @classmethod
    def of_static(cls, event: Event) -> Self:
        """A JobEvent or a DatasetEvent counts as a run of which only the end is known."""
        run = cls(completed=event.instant)
        run.add(event)
        return run

    def add(self, event: Event) -> None:
        instant = event.instant
        moment = instant, _STAGES.get(event.event_type or "", 1)
        self.last_event = max(self.last_event, instant)
        self.has_started |= event.event_type == "START"
        if event.event_type == "COMPLETE":
            self.completed = instant if self.completed is None else max(self.completed, instant)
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
