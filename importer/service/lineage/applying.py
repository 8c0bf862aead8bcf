"""A job's work: running the feed over the events that it has claimed, and setting aside those that fail."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from importer.catalog import Catalog
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.definition.document import YamlDocument
from importer.readers.lineage_events import Event
from importer.report.problem import Problem
from importer.report.report import Report
from importer.service.state.lineage_inbox import LineageInbox

FEED = "openlineage-api"
_FILE = "events.jsonl"
_DOMAIN = {"name": "openlineage", "community": {"name": "Data"}}
# The guard is for a source that was read in part, which an event cannot be. And no one would be there to force it.
_STANDARD_FEED = {
    "feed": FEED,
    "system": FEED,
    "source": {"type": "openlineage", "path": _FILE},
    "sync": {"maxShare": 100},
    "commands": [
        {"resourceType": "Community", "identifier": _DOMAIN["community"]},
        {"resourceType": "Domain", "identifier": _DOMAIN, "type": {"name": "Technology Asset Domain"}},
    ],
    "domain": _DOMAIN,
}
_MOST_TRIALS = 200

RunEvents = list[int]
"""The numbers of one run's events, which are applied or set aside together."""


class LineageJob:
    """It is safe to repeat: the claim shrinks only before the job commits, and the catalog does a job id once."""

    def __init__(self, catalog: Catalog, inbox: LineageInbox, id: str) -> None:
        self._feeds, self._inbox, self._id = catalog.feeds, inbox, id
        self._events = inbox.claimed(id)
        self._trials = 0
        self._is_added = any(one["name"] == FEED and one["added"] for one in self._feeds.all())

    def perform(self) -> Report:
        report = self._run(list(self._events))
        if not report.ok:
            report = self._apply_the_rest(report)
        if report.ok:
            self._inbox.finish(self._id)
        else:
            self._inbox.postpone(self._inbox.claimed(self._id), _reason(report))
        return report

    def _apply_the_rest(self, failure: Report) -> Report:
        """The failed try stays in the history, with its errors."""
        if not self._run([], dry_run=True).ok:  # no event is to blame
            return failure
        passed = list(self._sift(self._by_run()))
        if not passed:
            return failure
        numbers = list(chain.from_iterable(passed))
        if len(passed) > 1 and not self._run(numbers, dry_run=True).ok:  # they fail only together
            self._inbox.release(list(chain.from_iterable(passed[1:])))
            numbers = passed[0]
        return self._run(numbers)

    def _sift(self, runs: list[RunEvents]) -> Iterator[list[int]]:
        """Halves the runs until the parts pass a dry run, and yields those. A single run that fails is set aside."""
        numbers = list(chain.from_iterable(runs))
        self._trials += 1
        if self._trials > _MOST_TRIALS:
            self._inbox.postpone(numbers, "too many of the events that came with it failed")
        elif (trial := self._run(numbers, dry_run=True)).ok:
            yield numbers
        elif len(runs) == 1:
            self._inbox.postpone(numbers, _reason(trial))
        else:
            yield from self._sift(runs[: len(runs) // 2])
            yield from self._sift(runs[len(runs) // 2 :])

    def _by_run(self) -> list[RunEvents]:
        """A job's runs stand together, since they tend to fail alike."""
        runs = defaultdict[tuple[str, str], RunEvents](list)
        for number, encoded in self._events.items():
            event = msgspec.json.decode(encoded, type=Event)
            runs[event.job.name if event.job else "", event.run_id or str(number)].append(number)
        return [runs[key] for key in sorted(runs)]

    def _run(self, numbers: list[int], *, dry_run: bool = False) -> Report:
        """It never pushes: a key that may send events does not decide what a tenant gets."""
        with tempfile.TemporaryDirectory(prefix="importer-") as folder:
            Path(folder, _FILE).write_bytes(b"\n".join(self._events[number] for number in numbers))
            feed = self._feed(Path(folder))
            return self._feeds.run(feed, push=False, dry_run=dry_run, job_id=None if dry_run else self._id)

    def _feed(self, folder: Path) -> Definition:
        """The standard one, unless the operator has added a feed of its name."""
        if not self._is_added:
            return Definition(YamlDocument(json.dumps(_STANDARD_FEED), FEED), folder / FEED)
        feed = self._feeds.stored(FEED)
        if feed.source["type"] != "openlineage":
            raise InputError(Problem("conflict", f"the feed {FEED} takes the events, so its type must be openlineage"))
        feed.source, feed.path = feed.source | {"path": _FILE}, folder / FEED
        return feed


def _reason(report: Report) -> str:
    return "; ".join(problem.message for problem in report.errors[:3])
