"""A feed's run: read the source to disk, and only then take the catalog's write lock and apply."""

import json
from collections.abc import Callable

from importer.applier.options import Options
from importer.clock import now
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.run.children import ChildTracker, forget_children
from importer.feeds.run.configuration import Configuration, last_commit, state_of
from importer.feeds.run.confirmation import Confirmation
from importer.feeds.run.existence import ExistenceChecks
from importer.feeds.run.matching import Matching
from importer.feeds.run.memory import save_memory, stored_memory
from importer.feeds.run.problems import ReadProblems
from importer.feeds.run.source_pass import SourcePass, resolve_keys
from importer.feeds.run.staging import Staging
from importer.jobs.job import Job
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


class FeedRun:
    def __init__(self, config: Configuration, database: Database, *, force: bool) -> None:
        self._database, self._is_confirmed = database, True
        self._config, self._feed, self._force = config, config.feed, force
        self._started = now()
        self._problems: list[Problem] = []
        self._refusals: list[str] = []
        self._read: tuple[SourcePass, Staging] | None = None

    def read(self, on_count: Callable[[int], None]) -> None:
        """Problems are kept for `apply` to report, so that the history has the failed run."""
        config, problems = self._config, None
        try:
            config.check()
            source = config.open()
            source.memory = stored_memory(self._database, self._feed.name)
            keys = resolve_keys(config, source)
            self._identity, self._refusals = config.identity(keys), config.changes_of_identity(keys)
            if self._refusals:
                return
            problems = ReadProblems(source, self._feed.document.name)
            staging = Staging(problems)
            source_pass = SourcePass(config, source, keys, staging)
            confirmation = Confirmation(self._feed, source_pass, staging, self._database)
            self._is_confirmed = confirmation.settle(lambda: source_pass.read(on_count))
            self._problems += () if self._is_confirmed else [confirmation.warning()]
            staging.close(last_wins=self._feed.is_stream or self._feed.has_latest)
            self._problems += source_pass.findings(is_full=source_pass.is_full)
            self._read = source_pass, staging
        except InputError as error:
            for problem in error.problems:
                problem.file = problem.file or self._feed.document.name
            self._problems += error.problems
        self._problems += problems.all() if problems else ()

    def apply(self, job: Job) -> None:
        config, feed, store = self._config, self._feed, job.store
        job.started = self._started
        self._save_columns(job)
        job.checkpoint()
        if self._refusals:
            return job.refuse(*self._refusals, hint=config.reset_hint)
        if self._read is None:
            raise InputError(*self._problems)
        if (last_commit(store, feed.name), state_of(store, feed.name)) != (config.last_commit, config.state):
            return job.refuse(
                f"feed {quote(feed.name)} was run, reset or undone since this read began, so what was read may be"
                " older than the catalog; nothing was changed (run it again)"
            )
        source_pass, staging = self._read
        source = source_pass.source
        if feed.mode == "mirror" and not source_pass.seen.records and not self._force:
            return job.refuse(f"feed {quote(feed.name)} read no record; nothing was withdrawn", hint=FORCE)
        pk = config.state.pk if config.state else next(store.pks)
        is_first = config.state is None or (config.is_reset and json.loads(config.state.identity) != self._identity)
        if is_first:
            forget_children(store, pk)
        errors = [problem for problem in self._problems if problem.severity == "error"]
        job.report.problems += [problem for problem in self._problems if problem.severity != "error"]
        upsert, existence = None, ExistenceChecks(job, feed.system, staging)
        matching = Matching(job, feed, source, staging, config.last_commit)
        errors = errors or existence.settle() or matching.settle()
        if not self._is_confirmed and feed.mode == "mirror":
            upsert = Upsert(is_first=True)  # it answers only for the records that were read
        elif feed.mode == "upsert" and not errors:
            upsert = ChildTracker(store, feed, pk).update(staging, job.model)
            upsert.is_first, upsert.is_reset = is_first, config.is_reset
            upsert.deleted |= matching.left
        exceptions = {target.name: target.on_missing for target in feed.targets if target.on_missing}
        policy = Policy(
            feed.on_missing,
            self._force,
            feed.max_share,
            feed.system,
            exceptions,
            feed.edits,
            feed.adopt,
            precedence=feed.precedence,
            match=feed.match,
            database=source.database_name(source.settings),
            databases=source.databases,
        )
        sources: list[Source] = [_PlainCommands(feed), staging.commands(source.file or feed.name)]
        options = Options(receipts_in_memory=20_000)  # the read has taken much memory, and far more time than the disk
        given = SyncInput(sources, errors, options, policy, upsert, existence.enriched, matching.aliases)
        Synchronization(job, feed.name).full(given)
        if job.is_kept:
            cursor = source_pass.cursor.state if source_pass.cursor and self._is_confirmed else config.cursor
            cursor = {} if cursor.get("mark") is None else cursor | {"fingerprint": self._fingerprint(job)}
            if save_memory(store, feed.name, source.memory):
                source.remember(memory_as_of=store.job)  # an undo then changes the state, which a running read notices
            if remembered := source.remembered | source.to_remember:
                cursor["remembered"] = remembered
            store.replace([FeedState(pk, feed.name, json.dumps(self._identity), json.dumps(cursor))])

    def _fingerprint(self, job: Job) -> str:
        """The fingerprint that the next run will compute, now that this one's columns are stored."""
        self._config.columns = Configuration.load(job.store, self._feed).columns
        return self._config.fingerprint

    def _save_columns(self, job: Job) -> None:
        """Also when the run fails, since a column that has gone may be the reason."""
        if self._read:
            source_pass = self._read[0]
            self._config.save(
                job.store, columns=self._config.columns_after(source_pass.seen.types, is_full=source_pass.is_full)
            )


class _PlainCommands(Objects):
    """A feed's `commands`, whose problems point into its file."""

    def __init__(self, feed: Definition) -> None:
        super().__init__(feed.commands, feed.document.name)
        self._document = feed.document

    def locate(self, model: Model, problems: list[Problem]) -> None:
        for problem in problems:
            self._document.place(problem, f"/commands/{(problem.command or 1) - 1}{problem.path or ''}")
