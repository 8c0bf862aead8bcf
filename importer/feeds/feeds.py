"""The feed verbs of the Python API: `Catalog(url).feeds`."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from pyroaring import BitMap64

from importer import log
from importer.clock import now
from importer.errors import UNREACHABLE, CatalogError, InputError, UsageError, faults_as_errors
from importer.feeds.definition.definition import Definition
from importer.feeds.definition.schedule import Schedule
from importer.feeds.definition.schema import feed_schema
from importer.feeds.expressions.expression import Data
from importer.feeds.manage import columns, defaults, registry
from importer.feeds.manage.columns import ColumnEdit
from importer.feeds.plugin import Address
from importer.feeds.plugin.discovery import working_types
from importer.feeds.run.children import forget_children
from importer.feeds.run.configuration import RESET, VERB, Configuration, definition_of, state_of
from importer.feeds.run.preview import preview
from importer.feeds.run.round_trip import RoundTrip, require_tenant
from importer.feeds.run.run import FeedRun
from importer.feeds.run.source_pass import columns_in, sample
from importer.feeds.run.webhook import announce_failure
from importer.jobs.job import CatalogJobs, Job, JobRequest
from importer.jobs.model_jobs import load_models
from importer.jobs.runner import replay
from importer.model.builtin import stored_model
from importer.model.entry import ATTRIBUTE_TYPES
from importer.report.problem import Problem
from importer.report.progress import OnProgress, Progress
from importer.report.report import Report
from importer.report.wording import quote
from importer.store import feeds, jobs
from importer.store.rows import Default, Feed, FeedState, Memo
from importer.store.store import Store

FileOrName = str | os.PathLike[str] | Definition
"""Text is an added feed's name, unless it ends in .yaml, .yml or .json or holds a slash."""

MOST_PREVIEWED = 1000


class Feeds:
    """The verbs that are jobs return a `Report`, also when they fail. The others raise `InputError`."""

    def __init__(self, catalog: CatalogJobs, on_progress: OnProgress | None = None) -> None:
        self._catalog, self._database = catalog, catalog.database
        self._on_progress = on_progress or (lambda progress: None)

    def init(
        self,
        source: str,
        *,
        depth: int = 2,
        name: str | None = None,
        token: str | None = None,
        records: str | None = None,
        targets: bool = False,
    ) -> str:
        """The text of a feed file for a URL or a path. With `targets`, even standard targets are spelled out."""
        from importer.feeds.manage.init import init

        with self._database.read() as store:
            model = stored_model(store)
        with faults_as_errors():
            return init(Address(source, token, records), model, depth, name, spells_targets=targets)

    def schema(self) -> Data:
        """The JSON Schema of a feed file, with every source type that is installed."""
        types, failures = working_types()
        return feed_schema(types) | ({"$comment": f"Left out: {'. '.join(failures)}"} if failures else {})

    def run(
        self,
        feed: FileOrName,
        *,
        force: bool = False,
        push: bool = True,
        dry_run: bool = False,
        job_id: str | None = None,
        expect: str | None = None,
    ) -> Report:
        """With `sync.push`, a run pulls first and pushes afterwards, unless it is a dry run or `push` is false."""
        job_id = self._catalog.request(VERB, "", dry_run, job_id).id
        try:
            definition = self._definition(feed)
        except InputError as failure:
            return Report(job_id, "failed", dry_run, problems=failure.problems)
        request = self._catalog.request(VERB, definition.name, dry_run, job_id, definition.name, expect)
        apply = partial(self._read_and_apply, definition, request, force)
        try:
            with self._database.read() as store:
                done = replay(store, request)
            with log.bound(feed=definition.name):
                if definition.pushes and push:
                    report = RoundTrip(self._catalog, definition, request, self._on_progress).run(apply, done)
                else:
                    report = done or apply()
        except CatalogError as failure:
            if not dry_run:
                announce_failure(definition, job_id, "failed", [Problem(UNREACHABLE, str(failure))])
            raise
        if not (report.ok or dry_run or report.replayed or report.is_remedied_by("preview-again")):
            announce_failure(definition, job_id, report.result, report.problems)
        return report

    def _read_and_apply(self, definition: Definition, request: JobRequest, force: bool) -> Report:
        run = FeedRun(self._config(definition), self._database, force=force)
        run.read(lambda count: self._on_progress(Progress("reading the source", count, 0.0)))
        return self._catalog.perform(request, run.apply)

    def preview(self, feed: FileOrName, limit: int = 5) -> Data:
        if not 1 <= limit <= MOST_PREVIEWED:
            raise UsageError(f"a preview has 1 to {MOST_PREVIEWED:,} records")
        with faults_as_errors():
            return preview(self._config(feed), limit)

    def add(self, file: str | os.PathLike[str], *, sampled: bool = True) -> Data:
        """Store a feed, or a new version of it, and sample its columns."""
        with faults_as_errors():
            config = self._config(Path(file))
            config.check()
            seen = columns_in(sample(config.open())).types if sampled else {}
        with self._database.write() as store:
            if config.feed.pushes:
                require_tenant(store, config.feed)
            config = Configuration.load(store, config.feed)
            if changes := config.changes_of_identity(config.keys(seen)):
                raise InputError(*(Problem("guard", change, hint=config.reset_hint) for change in changes))
            old = feeds.find_feed(store, config.feed.name)
            # A pause outlasts a new version, and storing the same one again loses no tick.
            is_kept = old and old.is_added and (old.active_since is None or old.text == config.feed.document.text)
            since = old.active_since if old and is_kept else now()
            config.save(store, is_added=True, active_since=since, columns=config.columns_after(seen, is_full=False))
        return self.describe(config.feed.name)

    def stored(self, name: str) -> Definition:
        """An added feed. Unlike `run`, this never takes the name for a file's."""
        with self._database.read() as store:
            return definition_of(registry.require_feed(store, name, added=True))

    def all(self) -> list[Data]:
        with self._database.read() as store:
            return [registry.describe(store, row) for row in feeds.all_feeds(store)]

    def schedules(self) -> list[tuple[str, Schedule, datetime]]:
        """Each scheduled feed that is not paused: its name, its schedule, and since when it is active."""
        with self._database.read() as store:
            active = [(row, row.active_since) for row in feeds.all_feeds(store) if row.active_since is not None]
        found = [(row.name, registry.schedule_of(row.name, row.text), since) for row, since in active]
        return [(name, one, datetime.fromtimestamp(since / 1000, UTC)) for name, one, since in found if one]

    def describe(self, name: str) -> Data:
        with self._database.read() as store:
            return registry.describe(store, registry.require_feed(store, name))

    def runs(self, name: str, limit: int = 20) -> list[Data]:
        with self._database.read() as store:
            return [
                job.to_dict() | {"errors": [error.to_dict() for error in jobs.report(store, job).errors[:5]]}
                for job in jobs.latest(store, limit, sync=registry.require_feed(store, name).name, verb=VERB)
            ]

    def pause(self, name: str) -> None:
        self._activate(name, None)

    def resume(self, name: str) -> None:
        """The ticks that fell in the pause are not caught up."""
        self._activate(name, now())

    def reset(
        self, name: str, *, dry_run: bool = False, job_id: str | None = None, expect: str | None = None
    ) -> Report:
        """Forget the cursor, and let the system, mode, targets and keys change. The feed keeps what it owns."""

        def work(job: Job) -> None:
            registry.require_feed(job.store, name)
            if state := state_of(job.store, name):
                job.store.replace([msgspec.structs.replace(state, cursor=RESET)])

        self.describe(name)
        return self._catalog.perform(self._catalog.request("feed reset", name, dry_run, job_id, name, expect), work)

    def remove(self, name: str, *, dry_run: bool = False, expect: str | None = None) -> Report:
        """Forget a feed, its schedule and its mappings. No resource is touched."""
        self.describe(name)

        def work(job: Job) -> None:
            _forget_state(job.store, name)
            job.store.delete(Feed, [registry.require_feed(job.store, name).pk])

        return self._catalog.perform(self._catalog.request("feed remove", name, dry_run, None, name, expect), work)

    def columns(self, name: str) -> list[Data]:
        with self._database.read() as store:
            return columns.describe(registry.configuration_of(store, name))

    def map(
        self, name: str, edits: Iterable[ColumnEdit], *, replace: bool = False, as_default: bool = False
    ) -> list[Data]:
        """Map, unmap or mark columns; all of them or none. With `replace`, those left out are unmapped."""
        self.describe(name)
        with self._database.write() as store:
            columns.edit(store, registry.configuration_of(store, name), edits, replace=replace, as_default=as_default)
        return self.columns(name)

    def defaults(
        self, *, target: str | None = None, source_type: str | None = None, column: str | None = None
    ) -> list[Data]:
        with self._database.read() as store:
            target = target and defaults.attribute_type(stored_model(store), target).name
            wanted = {"target": target, "sourceType": source_type, "column": column}
            found = defaults.describe(store)
        return [one for one in found if all(value in (None, one[field]) for field, value in wanted.items())]

    def default(self, id: int) -> Data:
        with self._database.read() as store:
            return defaults.require(store, id)

    def add_default(self, source_type: str, column: str, target: str, *, key: bool = False) -> Data:
        with self._database.write() as store:
            return defaults.require(store, defaults.put(store, None, source_type, column, target, key))

    def change_default(self, id: int, changes: Mapping[str, Any]) -> Data:
        """`changes` has some of sourceType, column, target and key."""
        with self._database.write() as store:
            new = defaults.require(store, id) | dict(changes)
            defaults.put(store, id, new["sourceType"], new["column"], new["target"], new["key"])
            return defaults.require(store, id)

    def remove_default(self, id: int) -> None:
        self.default(id)
        with self._database.write() as store:
            store.delete(Default, [id])

    def target_columns(self, search: str = "") -> list[Data]:
        """The attribute types whose name holds some text."""
        with self._database.read() as store:
            return defaults.attribute_types(stored_model(store), search)

    def add_target_column(self, attribute_type: Mapping[str, Any]) -> Data:
        """Create an attribute type, given as in a model file."""
        name = str(attribute_type.get("name"))

        def work(job: Job) -> None:
            if job.model.spelled(ATTRIBUTE_TYPES, "folded", name.casefold()):
                raise InputError(Problem("conflict", f"there is an attribute type {quote(name)} already"))
            load_models(job, [{ATTRIBUTE_TYPES: [attribute_type]}])

        report = self._catalog.perform(self._catalog.request("model load", name, False, None), work)
        if not report.ok:
            raise InputError(*(Problem(problem.code, problem.message) for problem in report.errors))
        return next(item for item in self.target_columns(name) if item["name"] == name)

    def export(self) -> Data:
        with self._database.read() as store:
            return defaults.export(store)

    def load(
        self,
        export: str | os.PathLike[str] | Mapping[str, Any],
        *,
        force: bool = False,
        dry_run: bool = False,
        expect: str | None = None,
    ) -> Report:
        """Merge in what `export` gave: `importer feed import`."""
        subject = "" if isinstance(export, Mapping) else str(export)
        request = self._catalog.request("feed import", subject, dry_run, None, expect=expect)
        try:
            document = defaults.read_export(export)
        except InputError as failure:
            return Report(request.id, "failed", dry_run, problems=failure.problems)
        return self._catalog.perform(request, lambda job: defaults.load(job, document, force=force))

    def _definition(self, feed: FileOrName) -> Definition:
        if isinstance(feed, Definition):
            return feed
        if not isinstance(feed, str) or feed == "-" or feed.endswith((".yaml", ".yml", ".json")) or os.sep in feed:
            return Definition.read(feed)
        return self.stored(feed)

    def _config(self, feed: FileOrName) -> Configuration:
        definition = self._definition(feed)
        with self._database.read() as store:
            return Configuration.load(store, definition)

    def _activate(self, name: str, since: int | None) -> None:
        self.describe(name)
        with self._database.write() as store:
            row = registry.require_feed(store, name, added=True)
            if (row.active_since is None) != (since is None):
                row.active_since = since
                feeds.save_feed(store, row)


def _forget_state(store: Store, name: str) -> None:
    store.delete(Memo, BitMap64(memo.pk for memo in store.scan(Memo, feed=name)))
    if state := state_of(store, name):
        forget_children(store, state.pk)
        store.delete(FeedState, [state.pk])
