"""What is remembered of a job's runs: for each thing that a run can state, only the latest statement.

Since each statement carries its run's time, runs can be added in any order, and more than once.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

import msgspec

from importer.feeds.plugin.memory import Memory
from importer.feeds.sources.openlineage import facets
from importer.feeds.sources.openlineage.facets import Column
from importer.feeds.sources.openlineage.naming import DatasetName
from importer.feeds.sources.openlineage.run_datasets import RunDatasets
from importer.feeds.sources.openlineage.runs import Run
from importer.readers.lineage_events import Dataset, Event

T = TypeVar("T")

Stamp = tuple[int, str]
"""When a run completed, and its id, which settles a tie."""
Lineage = dict[str, list[tuple[str, str]]]
"""By column: the dataset's URI and the name of each column that it comes from."""

NO_JOB = ""
"""The key under which DatasetEvents are remembered."""
MOST_COMPLETED_RUNS, MOST_OPEN_RUNS = 10, 100
"""How many of a job's runs are remembered for the events that they may still get."""


class Stated(msgspec.Struct, Generic[T], array_like=True):
    stamp: Stamp
    value: T


def latest(statements: Iterable[Stated[T] | None]) -> Stated[T] | None:
    return max(filter(None, statements), key=lambda stated: stated.stamp, default=None)


def value_of(stated: Stated[T] | None) -> T | None:
    return stated.value if stated else None


class _Statements(msgspec.Struct, omit_defaults=True, kw_only=True):
    description: Stated[str] | None = None
    owners: Stated[list[str]] | None = None

    def state(self, stamp: Stamp, **values: Any) -> None:
        """None says nothing. The same run may say more than it did, when another of its events has come."""
        for name, value in values.items():
            if value is not None:
                setattr(self, name, latest([Stated(stamp, value), getattr(self, name)]))


class Mention(_Statements):
    """What one job has said about one dataset."""

    dataset: DatasetName
    is_dropped: Stated[bool] | None = None
    is_view: Stated[bool] | None = None
    location: Stated[str] | None = None
    read_columns: Stated[list[Column]] | None = None
    written_columns: Stated[list[Column]] | None = None
    ever_written: set[str] = set()
    ever_traced: set[str] = set()
    # The rest is about the job's latest run.
    is_used: bool = False
    traced: set[str] = set()
    """The columns at either end of its column lineage."""
    lineage: Lineage = {}


class JobFacts(_Statements):
    inputs: Stated[list[str]] | None = None
    outputs: Stated[dict[str, Lineage]] | None = None

    @property
    def writes(self) -> dict[str, Lineage]:
        return value_of(self.outputs) or {}

    @property
    def reads(self) -> set[str]:
        traced = (uri for lineage in self.writes.values() for sources in lineage.values() for uri, _ in sources)
        return {*(value_of(self.inputs) or ()), *traced}


def mentions_of(memory: Memory, uri: str) -> dict[str, Mention]:
    """By job."""
    return memory.all(f"dataset {uri}", Mention)


class JobHistory:
    """Add the events of one job, a run at a time, and then `save`."""

    def __init__(self, memory: Memory, key: str, aliases: Mapping[str, str]) -> None:
        self._memory, self._key, self._aliases = memory, key, aliases
        self.facts: JobFacts = memory.get(f"job {key}", "facts", JobFacts) or JobFacts()
        self._runs: dict[str, Run] = memory.all(f"runs {key}", Run)
        self._read_before, self._written_before = self.facts.reads, set(self.facts.writes)
        self.has_completed = False
        """Whether any of the events is of a completed run. If not, the catalog has nothing to learn."""
        self.mentions: dict[str, Mention] = {}
        """By URI, of the datasets that these events concern."""

    @property
    def rewritten(self) -> set[str]:
        """The datasets whose column lineage may have changed."""
        return self._written_before | self.facts.writes.keys()

    def add_run(self, id: str, events: Iterable[Event]) -> None:
        run = self._runs.setdefault(id, Run())
        for event in events:
            run.add(event)
        self._settle(run, id)
        self._memory.put(f"runs {self._key}", id, run)
        self._forget_oldest_run(is_completed=run.completed is not None)

    def add_static(self, events: Iterable[Event]) -> None:
        for event in events:
            self._settle(Run.of_static(event), "")

    def save(self) -> None:
        if not self.has_completed:
            return
        if self._key != NO_JOB:
            self._note_latest_run()
            self._memory.put(f"job {self._key}", "facts", self.facts)
        for uri, mention in self.mentions.items():
            self._memory.put(f"dataset {uri}", self._key, mention)

    def _forget_oldest_run(self, *, is_completed: bool) -> None:
        alike = {id: run for id, run in self._runs.items() if (run.completed is not None) == is_completed}
        if len(alike) > (MOST_COMPLETED_RUNS if is_completed else MOST_OPEN_RUNS):
            oldest = min(alike, key=lambda id: (alike[id].completed or alike[id].last_event, id))
            del self._runs[oldest]
            self._memory.put(f"runs {self._key}", oldest, None)

    def _settle(self, run: Run, id: str) -> None:
        if run.completed is None:
            return
        self.has_completed, stamp = True, (run.completed, id)
        datasets = RunDatasets(run, self._aliases)
        for uri in datasets.other_names:  # it was taken for a dataset of its own, if the event that explains it is late
            if mention := self._stored_mention(uri):
                mention.state(stamp, is_dropped=True)
        inputs = {self._note(one, datasets, stamp, is_output=False).uri for one in datasets.inputs}
        outputs: dict[str, Lineage] = {}
        for one in datasets.outputs:
            name = self._note(one, datasets, stamp, is_output=True)
            if not facets.is_dropped(facets.of(one)) and self._key != NO_JOB:
                self._trace(one, datasets, stamp, outputs.setdefault(name.uri, {}))
        # A side on which a run names no dataset is unknown until its START has come. A run that names none at all,
        # such as a task that was skipped, says nothing of the job's lineage.
        is_whole = run.started is not None and bool(run.inputs or run.outputs)
        self.facts.state(
            stamp,
            inputs=sorted(inputs) if run.inputs or is_whole else None,
            outputs=outputs if run.outputs or is_whole else None,
            description=facets.description(run.job),
            owners=facets.owners(run.job),
        )

    def _note(self, dataset: Dataset, datasets: RunDatasets, stamp: Stamp, *, is_output: bool) -> DatasetName:
        given, name, its_facets = datasets.given_name(dataset), datasets.name(dataset), facets.of(dataset)
        mention, columns = self._mention(name), facets.columns(its_facets, name)
        mention.state(
            stamp,
            is_dropped=is_output and facets.is_dropped(its_facets),
            is_view=facets.is_view(its_facets),
            location=None if name.uri == given.uri else given.uri,
            description=facets.description(its_facets),
            owners=facets.owners(its_facets),
            **{"written_columns" if is_output else "read_columns": columns},
        )
        mention.ever_written.update(column.name for column in (columns or ()) if is_output)
        return name

    def _trace(self, output: Dataset, datasets: RunDatasets, stamp: Stamp, lineage: Lineage) -> None:
        for column, fields in datasets.lineage(output):
            self._mention(datasets.name(output)).ever_traced.add(column)
            sources = lineage.setdefault(column, [])
            for source, field in fields:
                mention = self._mention(source)
                mention.is_dropped = latest([mention.is_dropped, Stated(stamp, False)])
                mention.ever_traced.add(field)
                sources.append((source.uri, field))

    def _note_latest_run(self) -> None:
        """Copies it into the mentions, so that a dataset can be described without loading its jobs."""
        reads, writes, traced = self.facts.reads, self.facts.writes, defaultdict[str, set[str]](set)
        for uri, lineage in writes.items():
            traced[uri].update(lineage)
            for source, column in (pair for sources in lineage.values() for pair in sources):
                traced[source].add(column)
        for uri in sorted(self._read_before | reads | self.rewritten):
            if mention := self._stored_mention(uri):
                mention.is_used = uri in reads or uri in writes
                mention.traced, mention.lineage = traced[uri], writes.get(uri, {})

    def _mention(self, name: DatasetName) -> Mention:
        mention = self._stored_mention(name.uri) or self.mentions.setdefault(name.uri, Mention(dataset=name))
        mention.dataset = min(mention.dataset, name)
        return mention

    def _stored_mention(self, uri: str) -> Mention | None:
        if uri not in self.mentions and (stored := self._memory.get(f"dataset {uri}", self._key, Mention)):
            self.mentions[uri] = stored
        return self.mentions.get(uri)
