"""A feed's run: read the source to disk, and only then take the catalog's write lock and apply."""

import json
from collections.abc import Callable

from importer.applier.options import Options
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.run.children import Lineage
from importer.feeds.run.configuration import Plan, last_commit, state_of
from importer.feeds.run.confirmation import Confirmation
from importer.feeds.run.presence import Presence
from importer.feeds.run.problems import Problems
from importer.feeds.run.reading import Reading, settle_keys
from importer.feeds.run.staging import Staging
from importer.jobs.job import Job, now
from importer.model.model import Model
from importer.readers.objects import Objects
from importer.readers.source import Source
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.store.database import Database
from importer.store.rows import FeedState
from importer.sync.cycle import Synchronization
from importer.sync.guard import FORCE
from importer.sync.importing import SyncInput
from importer.sync.policy import Policy
from importer.sync.upsert import Upsert


class Run:
    def __init__(self, plan: Plan, database: Database, *, force: bool) -> None:
        self._database, self._is_confirmed = database, True
        self._plan, self._feed, self._force = plan, plan.feed, force
        self._started = now()
        self._problems: list[Problem] = []
        self._refusals: list[str] = []
        self._read: tuple[Reading, Staging] | None = None

    def read(self, on_count: Callable[[int], None]) -> None:
        """Whatever goes wrong here is kept for the job, so that the history has the failure."""
        plan, problems = self._plan, None
        try:
            plan.check()
            reader = plan.open()
            keys = settle_keys(plan, reader)
            self._identity, self._refusals = plan.identity(keys), plan.changes_of_identity(keys)
            if self._refusals:
                return
            problems = Problems(reader, self._feed.document.name)
            staging = Staging(problems)
            reading = Reading(plan, keys, staging)
            confirmation = Confirmation(self._feed, reading, staging, self._database)
            self._is_confirmed = confirmation.settle(lambda: reading.read(reader, on_count))
            self._problems += () if self._is_confirmed else [confirmation.warning()]
            staging.close(last_wins=self._feed.is_stream or self._feed.has_latest)
            self._problems += reading.findings(is_full=reading.is_full)
            self._read = reading, staging
        except InputError as error:
            for problem in error.problems:
                problem.file = problem.file or self._feed.document.name
            self._problems += error.problems
        self._problems += problems.all() if problems else ()

    def apply(self, job: Job) -> None:
        plan, feed, store = self._plan, self._feed, job.store
        job.started = self._started
        self._note_columns(job)
        job.checkpoint()
        if self._refusals:
            return job.refuse(*self._refusals, hint=plan.reset_hint)
        if self._read is None:
            raise InputError(*self._problems)
        if (last_commit(store, feed.name), state_of(store, feed.name)) != (plan.last_commit, plan.state):
            return job.refuse(
                f"feed {quote(feed.name)} was run, reset or undone since this read began, so what was read may be"
                " older than the catalog; nothing was changed (run it again)"
            )
        reading, staging = self._read
        if feed.mode == "mirror" and not reading.census.records and not self._force:
            return job.refuse(f"feed {quote(feed.name)} read no record; nothing was withdrawn", hint=FORCE)
        pk = plan.state.pk if plan.state else next(store.pks)
        errors = [problem for problem in self._problems if problem.severity == "error"]
        job.report.problems += [problem for problem in self._problems if problem.severity != "error"]
        upsert, presence = None, Presence(job, feed.system, staging)
        errors = errors or presence.settle()
        if not self._is_confirmed and feed.mode == "mirror":
            upsert = Upsert(is_first=True)  # it answers only for the records that were read
        elif feed.mode == "upsert" and not errors:
            upsert = Lineage(store, feed, pk).update(staging, job.model)
            upsert.is_first = plan.state is None
        exceptions = {target.name: target.on_missing for target in feed.targets if target.on_missing}
        policy = Policy(feed.on_missing, self._force, feed.max_share, feed.system, exceptions, feed.edits, feed.adopt)
        sources: list[Source] = [_PlainCommands(feed), staging.commands(feed.source.get("path", feed.name))]
        Synchronization(job, feed.name).full(SyncInput(sources, errors, Options(), policy, upsert, presence.enriched))
        if job.is_kept:
            cursor = reading.cursor.state if reading.cursor and self._is_confirmed else plan.cursor
            cursor = {} if cursor.get("mark") is None else cursor | {"fingerprint": self._fingerprint(job)}
            store.replace([FeedState(pk, feed.name, json.dumps(self._identity), json.dumps(cursor))])

    def _fingerprint(self, job: Job) -> str:
        """Of the mappings that this run used, among the columns that are known after it."""
        self._plan.columns = Plan.load(job.store, self._feed).columns
        return self._plan.fingerprint

    def _note_columns(self, job: Job) -> None:
        """Also after a failure, which a column that has gone may well explain."""
        if self._read:
            reading = self._read[0]
            self._plan.save(job.store, columns=self._plan.columns_after(reading.census.types, is_full=reading.is_full))


class _PlainCommands(Objects):
    """A feed's `commands`, whose problems point into its file."""

    def __init__(self, feed: Definition) -> None:
        super().__init__(feed.commands, feed.document.name)
        self._document = feed.document

    def locate(self, model: Model, problems: list[Problem]) -> None:
        for problem in problems:
            self._document.place(problem, f"/commands/{(problem.command or 1) - 1}{problem.path or ''}")
