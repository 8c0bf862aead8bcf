"""Actors as owners. The API lists whoever runs jobs as a user, and scripts name that user in responsibilities.

The model gets an entry for an actor only when a job names it. So a job that fails for want of one is rolled back,
and done again with that entry as its first change.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from importer.errors import InputError
from importer.jobs.job import Job
from importer.jobs.runner import Work
from importer.model.builtin import entry_rows
from importer.model.entry import USERS, Entry, user_id
from importer.report.report import Report
from importer.store import jobs


class _ActorsNamed(Exception):
    """Its arguments are their names."""


def with_actors_as_users(perform: Callable[[Work], Report], work: Work) -> Report:
    try:
        return perform(partial(_watch, work))
    except _ActorsNamed as named:
        actors = named.args
    return perform(partial(_add_first, actors, work))


def _watch(work: Work, job: Job) -> None:
    try:
        work(job)
    except InputError as error:
        _stop_if_named(job, (problem.cause or "" for problem in error.problems))
        raise
    _stop_if_named(job, job.causes() if job.report.errors else ())


def _stop_if_named(job: Job, causes: Iterable[str]) -> None:
    unknown = (key.lower() for cause in causes if (key := cause.partition(f"{USERS} ")[2]))
    if first := next(unknown, None):
        actors = {user_id(actor): actor for actor in (job.request.actor, *jobs.actors(job.store))}
        if named := {actors[id] for id in chain([first], unknown) if id in actors}:
            raise _ActorsNamed(*sorted(named))


def _add_first(actors: Iterable[str], work: Work, job: Job) -> None:
    for actor in actors:
        if not job.model.spelled(USERS, "id", user_id(actor)):  # another job may have come between the two tries
            # Files that name another user of this name must go on finding just that one.
            name = f"{actor} (key)" if job.model.spelled(USERS, "folded", actor.casefold()) else actor
            job.model.add(user := Entry(next(job.store.pks), USERS, user_id(actor), name))
            job.store.insert(entry_rows([user]))
    work(job)
