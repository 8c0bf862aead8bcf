"""What a feed's runs did to the catalog, in a few names."""

from typing import NamedTuple

from importer.kinds import ASSET, COMMUNITY, DOMAIN, KIND_NAMES
from importer.paging import Page, Window, alphabetical
from importer.report.change import ACTIONS
from importer.report.problem import Problem
from importer.service.feeds.runs import VERB
from importer.service.web.headings import Heading, of_history
from importer.snapshot.snapshot import Snapshot

_NAMED_KINDS = [KIND_NAMES[kind] for kind in (COMMUNITY, DOMAIN, ASSET)]
_MOST_NAMES = 5
_MOST_ERRORS = 3


class Effect(NamedTuple):
    action: str
    total: int
    """Of communities, domains and assets."""
    names: list[str]


class RunSummary(NamedTuple):
    heading: Heading
    effects: list[Effect]
    errors: list[Problem]
    can_be_forced: bool = False


def runs(snapshot: Snapshot, feed: str, window: Window, *, with_names: bool) -> Page[RunSummary]:
    """Newest first. Names are the catalog's contents, which not every key may see."""
    jobs = snapshot.history.find(window, sync=feed, verb=VERB)
    return jobs.with_items(
        RunSummary(
            run, _effects(snapshot, run, with_names), report.errors[:_MOST_ERRORS], report.is_remedied_by("force")
        )
        for run, report in zip(of_history(snapshot, jobs).items, map(snapshot.history.report, jobs.items), strict=True)
    )


def last_change(snapshot: Snapshot, feed: str, *, with_names: bool) -> RunSummary | None:
    """The latest run that changed a resource, however many have changed nothing since."""
    job = snapshot.history.last_to_change_resources(sync=feed, verb=VERB)
    run = job and Heading.of_history(job)
    return RunSummary(run, _effects(snapshot, run, with_names), []) if run else None


def _effects(snapshot: Snapshot, run: Heading, with_names: bool) -> list[Effect]:
    effects = []
    for action in ACTIONS:
        if total := sum((run.summary or {})[kind][action] for kind in _NAMED_KINDS):
            names = snapshot.history.changed_names(run.record, action, _MOST_NAMES) if with_names and run.record else []
            effects.append(Effect(action, total, sorted(names, key=alphabetical)))
    return effects
