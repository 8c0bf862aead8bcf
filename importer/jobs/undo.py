"""Undo: a new job that puts back every row that another job changed."""

from collections import Counter
from collections.abc import Iterator

from importer.applier.operations.restoration import RESTORED_WHOLE, Restoration, row_name
from importer.changes import later_work
from importer.changes.change_set import CONTENT, ChangeSet
from importer.errors import InputError
from importer.jobs.bases import restore_bases
from importer.jobs.job import Job
from importer.ownership.state import OPEN
from importer.report.hint import Hint
from importer.report.problem import Problem
from importer.report.record import JobRecord
from importer.report.wording import listing, plural
from importer.store import jobs, rows
from importer.store.rows import Default, Feed, Mapping, ModelEntry, Relation, Resource
from importer.store.store import Store

_NOUNS: dict[type, str] = {
    Resource: "resource",
    Relation: "relation",
    Mapping: "mapping",
    ModelEntry: "model entry",
    Feed: "feed",
    Default: "default mapping",
}
_MOST_NAMED = 5


def undo(job: Job, key: str, *, force: bool) -> None:
    store = job.store
    target = _last_that_changed_something(store) if key == "last" else jobs.find(store, key)
    job.subject = target.uuid
    if target.verb == "push":
        message = f"job {target.uuid} is a push; to take it back, undo the jobs that it sent, and push again"
        raise InputError(Problem("conflict", message))
    if target.pruned:
        raise InputError(Problem("not-found", f"the history of job {target.uuid} has been pruned"))
    if done := jobs.undone_by(store).get(target.uuid):
        job.warn("repeat", f"job {target.uuid} has been undone before, by job {done}")
    changes = ChangeSet(store, target.number)
    if changes.is_empty:
        job.warn("no-change", f"job {target.uuid} changed nothing, so there is nothing to undo")
    job.announce("looking for later changes", 0.0)
    drift = list(_drift(changes))
    restoration = Restoration(changes)
    restoration.restore(lambda fraction: job.announce("putting back", fraction))
    restore_bases(changes)
    if restoration.obstacles:
        job.refuse(*(f"cannot undo: {obstacle}; undo the later job first" for obstacle in restoration.obstacles[:20]))
    elif not force:
        for reasons, effect in ((drift, "overwrites that"), (restoration.side_effects, "removes that too")):
            for reason in reasons:
                job.refuse(f"{reason}; nothing was changed", hint=Hint("force", f"--force {effect}"))


def _last_that_changed_something(store: Store) -> JobRecord:
    for number in range(jobs.next_number(store) - 1, 0, -1):
        [job] = jobs.numbered(store, [number])
        if job.is_kept and (job.pruned or _changed_something(store, job)):
            return job
    raise InputError(Problem("not-found", "no job has changed anything, so there is nothing to undo"))


def _changed_something(store: Store, job: JobRecord) -> bool:
    """A sync that wrote only its own state does not count. A batch counts for as long as its cycle is open."""
    changes = ChangeSet(store, job.number)
    if job.verb not in ("sync", "batch", "finalize", "feed", "pull", "push"):
        return not changes.is_empty
    return any(map(changes.pks, CONTENT)) or bool(list(store.scan(rows.Batch, job=job.number, status=OPEN)))


def _drift(changes: ChangeSet) -> Iterator[str]:
    """What is no longer as the job left it."""
    store = changes.store
    counts, names, later = Counter[str](), list[str](), set[int]()
    for row in RESTORED_WHOLE:
        for drifted, numbers in later_work.drift(changes, row):
            counts[_NOUNS[row]] += 1
            names += [row_name(store, drifted)] if len(names) < _MOST_NAMED else []
            later |= numbers
    if counts.total():
        what = listing(plural(count, noun) for noun, count in counts.items() if count)
        by = listing((job.uuid for job in jobs.numbered(store, later)), most=3)
        more = ", among others" if counts.total() > len(names) else ""
        yield f"{what} that the job wrote changed again{f' in job {by}' if by else ''}: {listing(names)}{more}"
