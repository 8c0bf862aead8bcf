"""The Python API. A verb that writes is one job in one transaction, and one that reads sees one snapshot."""

import copy
import getpass
import math
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

import msgspec

from importer import log
from importer.applier.operations import deletion
from importer.applier.options import ListMode, Options, Overwrite
from importer.commands.pipeline import child_started
from importer.errors import CatalogError, InputError, JobIdInUse, UsageError
from importer.filters import Criteria
from importer.jobs import model_jobs
from importer.jobs.actors import with_actors_as_users
from importer.jobs.assumptions import create_missing, create_missing_status
from importer.jobs.inputs import Validation, prepare
from importer.jobs.job import Job, JobRequest
from importer.jobs.mapping_jobs import Expected, edit_mappings, remove_mappings
from importer.jobs.pruning import Pruned, prune
from importer.jobs.runner import Work, perform
from importer.jobs.undo import undo
from importer.model.builtin import ModelCache, seed, stored_model
from importer.model.loading import Document
from importer.model.model import UUID, Model
from importer.ownership.state import Edits
from importer.paging import Window
from importer.periods import Moment, Period
from importer.readers.folder import JobInput
from importer.readers.inputs import Input, digests, open_inputs
from importer.readers.model_file import ModelInput, model_digest
from importer.readers.source import Source
from importer.readers.tables.table import Table
from importer.report.ledger import count_of
from importer.report.lineage import Direction, Lineage
from importer.report.progress import WAITING, OnProgress, Progress
from importer.report.report import Report
from importer.report.wording import printable, quote
from importer.resolvers.selector import Selector, SelectorArguments, require_storable
from importer.search import indexing
from importer.snapshot.activity import Changes, Grouping
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.tags import TagCounter
from importer.store import jobs, matching
from importer.store.database import Database
from importer.store.earlier import EarlierStore
from importer.store.store import Store
from importer.sync import stewardship
from importer.sync.batches import announce_batch
from importer.sync.cycle import Synchronization
from importer.sync.importing import SyncInput
from importer.sync.policy import Policy, check_id
from importer.views.export import export
from importer.views.plan import checksum_of
from importer.views.selection import select

if TYPE_CHECKING:
    from importer.editing.edit import Edit
    from importer.feeds.feeds import Feeds
    from importer.tenant.verbs import TenantVerbs


Names = str | Sequence[str] | None


class JobOptions(TypedDict, total=False):
    """What every verb that writes takes."""

    dry_run: bool
    job_id: str | None
    """A UUID under which the job is done at most once."""
    expect: str | None
    """The `plan` of a dry run, whose changes the job must make."""


class Catalog:
    """A catalog in SQLite or PostgreSQL. Threads may share it, and unless it is pooled it holds no connection.

    Verbs that write return a `Report`, also when the input is wrong.
    """

    def __init__(
        self,
        url: str | os.PathLike[str] = "catalog.db",
        *,
        actor: str | None = None,
        on_progress: OnProgress | None = None,
        chunk_size: int = 2000,
        pooled: bool = False,
    ) -> None:
        """`actor` is whom the history names; by default, the user who runs the program.

        A `pooled` catalog keeps its connections to PostgreSQL, since connecting takes longer than most queries.
        """
        if chunk_size < 1:
            raise UsageError("chunk_size is at least 1")
        self.database = Database(url, seed, pooled=pooled)
        self._actor = printable(actor or _user())
        self._on_progress = on_progress or (lambda progress: None)
        self._chunk_size = chunk_size
        self._with_tally = False
        self._models = ModelCache()
        self._tag_counter = TagCounter()

    def acting_as(self, actor: str, on_progress: OnProgress | None = None, *, tally: bool = False) -> Self:
        """The same catalog and connections, for another actor. With `tally`, a dry run's report has one."""
        other = copy.copy(self)
        other._actor, other._with_tally = printable(actor), tally
        other._on_progress = on_progress or (lambda progress: None)
        return other

    def prepare_for_lookups(self) -> None:
        """Create the catalog, and the index that only a server needs. If both are there, it waits for no job."""
        with suppress(CatalogError), self.database.read() as store:
            if matching.has_display_name_index(store):
                return
        with self.database.write() as store:
            matching.add_display_name_index(store)

    def update_search_index(self, seconds: float = math.inf) -> None:
        """As far as it gets in that time, and without waiting for a job. Searches are right without it, but slower."""
        indexing.catch_up(self.database, self._models, self._on_progress, seconds)

    def disconnect(self) -> None:
        """Close a pool's idle connections. The catalog stays usable."""
        self.database.dialect.engine.dispose()

    @contextmanager
    def snapshot(self, *, after: str | None = None) -> Iterator[Snapshot]:
        """The queries that the command line, the REST routes and the pages share.

        `after` is the id of a job. Look-ups by id then see the catalog as that job left it; lists do not.
        """
        with self.database.read() as store:
            if after and after != jobs.latest(store, 1)[0].uuid:
                earlier = EarlierStore(store, jobs.latest(store, uuid=after)[0].number)
                yield Snapshot(earlier, stored_model(earlier), self._tag_counter)
            else:
                yield Snapshot(store, self._models.committed(store), self._tag_counter)

    @contextmanager
    def snapshot_for(self, selector: Selector) -> Iterator[Snapshot]:
        """A snapshot in which to look for what a person has named."""
        with self.snapshot() as snapshot:
            if not snapshot.resources.needs_search(selector):
                yield snapshot
                return
        self.update_search_index()
        with self.snapshot() as snapshot:
            yield snapshot

    @property
    def feeds(self) -> "Feeds":
        """The verbs of `importer feed`."""
        from importer.feeds.feeds import Feeds  # brings httpx and more, which other verbs do without

        return Feeds(self, self._on_progress)

    def run(
        self,
        *inputs: Input,
        continue_on_error: bool = False,
        relations: ListMode = "replace",
        attributes: ListMode = "replace",
        strict: bool = False,
        assume_existing: bool = False,
        **how: Unpack[JobOptions],
    ) -> Report:
        """Apply files, folders or iterables of commands, one after another.

        A `strict` job fails on what Collibra would refuse. With `assume_existing`, it first creates the model entries,
        communities and domains that the commands take for granted.
        """
        merge = Overwrite(relations=relations, attributes=attributes)
        options = Options(continue_on_error, merge, chunk_size=self._chunk_size, strict=strict)
        sources, unopened = open_inputs(inputs)
        settings = (bool(continue_on_error), merge, bool(strict), bool(assume_existing))

        def work(job: Job) -> None:
            ready = prepare(job, sources, strict=strict)
            if assume_existing:
                create_missing(job, ready, self._chunk_size)
            job.apply(ready, unopened, options)

        with child_started(sources):
            return self._job("run", _names(sources), work, how, given=(digests(sources, unopened), *settings))

    def validate(
        self,
        *inputs: Input,
        assume_existing: bool = False,
        strict: bool = False,
        model: ModelInput | Sequence[ModelInput] = (),
    ) -> Report:
        """A dry run that lists problems, not changes.

        `model` files are loaded for this check only. With them, no type or status is assumed to exist.
        """
        options = Options(assume_existing=assume_existing, chunk_size=self._chunk_size, strict=strict)
        models: Any = model if isinstance(model, list | tuple) else [model]
        return self._validate(Validation(*open_inputs(inputs), options, models))

    def _validate(self, validation: Validation) -> Report:
        request = JobRequest(str(uuid.uuid4()), "validate", "", self._actor, dry_run=True, with_changes=False)
        return self.perform(request, validation.run)

    def sync(
        self,
        id: str,
        *inputs: Input,
        batch: bool = False,
        on_missing: str | None = None,
        edits: Edits | None = None,
        adopt: bool = False,
        force: bool = False,
        max_share: float | None = None,
        continue_on_error: bool = False,
        attributes: ListMode = "replace",
        strict: bool = False,
        assume_existing: bool = False,
        **how: Unpack[JobOptions],
    ) -> Report:
        """Apply the inputs and withdraw what this sync no longer states; with `batch`, leave that to `finalize`.

        `on_missing`, `edits` and `max_share` stay as they were last time, unless they are given.
        """
        check_id(id)
        how["job_id"], joins_cycle = _job_id(how.get("job_id")), batch and not how.get("dry_run")
        if joins_cycle:
            self.spoil(id, how["job_id"])
        if batch and on_missing not in (None, "remove"):
            raise UsageError("a batch withdraws nothing; give on-missing to finalize")
        policy = Policy(
            None if batch else on_missing, force, max_share, edits=edits, adopt=adopt, attributes=attributes
        )
        sources, unopened = open_inputs(inputs)
        options = Options(continue_on_error, chunk_size=self._chunk_size, strict=strict)
        settings = (bool(continue_on_error), policy, bool(strict), bool(assume_existing))

        def work(job: Job) -> None:
            statement = SyncInput(prepare(job, sources, is_sync=True, strict=strict), unopened, options, policy)
            if assume_existing:
                create_missing_status(job, policy.on_missing)
                create_missing(job, statement.sources, self._chunk_size)
            sync = Synchronization(job, id)
            (sync.batch if batch else sync.full)(statement)

        try:
            with child_started(sources):
                given = (digests(sources, unopened), *settings)
                return self._job("batch" if batch else "sync", _names(sources), work, how, sync=id, given=given)
        except JobIdInUse:
            if joins_cycle:
                self.spoil(id)
            raise

    def spoil(self, id: str, batch: str | None = None) -> None:
        """Say that a batch of the open cycle will not arrive, so that its finalization withdraws nothing."""
        check_id(id)
        with self._writing() as store:
            announce_batch(store, id, _job_id(batch))

    def finalize(
        self,
        id: str,
        *,
        on_missing: str | None = None,
        force: bool = False,
        max_share: float | None = None,
        batches: int | None = None,
        assume_existing: bool = False,
        **how: Unpack[JobOptions],
    ) -> Report:
        """End a cycle of batches. If their number is given, the cycle must have had just so many."""
        check_id(id)
        if batches is not None and batches < 1:
            raise UsageError(f"a cycle has at least one batch, not {batches}")
        policy = Policy(on_missing, force, max_share)

        def work(job: Job) -> None:
            if assume_existing:
                create_missing_status(job, policy.on_missing)
            Synchronization(job, id).finalize(policy, batches)

        return self._job("finalize", "", work, how, sync=id, given=(policy, batches, bool(assume_existing)))

    def syncs(self) -> list[dict[str, Any]]:
        with self.snapshot() as snapshot:
            return snapshot.syncs.all()

    def describe_sync(self, id: str, *, offset: int = 0, limit: int | None = None) -> dict[str, Any]:
        """One sync, with the missing resources that it has `kept`, and the `edits` that differ from its source."""
        check_id(id)
        with self.snapshot() as snapshot:
            return snapshot.syncs.details(id, offset, limit)

    def revert_edits(self, sync: str, id: str, field: str | None = None, **how: Unpack[JobOptions]) -> Report:
        """Give a resource what a sync last stated: in one `field` of its `edits`, or in all."""
        check_id(sync)
        work = partial(stewardship.revert_edits, sync=sync, selector=Selector(id=id), field=field)
        return self._job("revert edits", str(id).lower(), work, how, sync=sync, given=(id, field))

    def forget(self, id: str, **how: Unpack[JobOptions]) -> Report:
        """Stop tracking a sync. No resource is touched."""
        check_id(id)
        return self._job("forget", "", lambda job: Synchronization(job, id).forget(), how, sync=id)

    def export(
        self, community: str | None = None, *, domain: str | None = None, type: str | None = None, ids: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The sorted commands that rebuild the catalog, or a part of it. With `ids`, they go by id and not by name."""
        with self.database.read() as store:
            model = stored_model(store)
            yield from export(store, model, select(store, model, community, domain, type), ids=ids)

    def export_table(
        self,
        file: IO[bytes],
        *,
        format: str = "csv",
        community: str | None = None,
        domain: str | None = None,
        type: str | None = None,
        separator: str = ",",
    ) -> None:
        """Write the catalog, or a part of it, as a "csv" or "xlsx" table that `run` takes back."""
        from importer.views.tables import export as table_export
        from importer.views.tables import files as table_files

        if format not in ("csv", "xlsx"):
            raise UsageError(f'a table\'s format is "csv" or "xlsx", not {quote(format)}')
        if separator not in (",", ";", "\t"):
            raise UsageError(f"the separator is a comma, a semicolon or a tab, not {quote(separator)}")
        with self.database.read() as store:
            model = stored_model(store)
            selection = select(store, model, community, domain, type)
            table = table_export.export_table(store, model, selection, separator if format == "csv" else None)
        if format == "csv":
            table_files.write_csv(table, file, separator)
        else:
            table_files.write_workbook(table, file)

    def template(self, table: Table | str | os.PathLike[str]) -> list[dict[str, Any]]:
        """The template that a table's headers amount to, with this catalog's model."""
        with self.database.read() as store:
            return (table if isinstance(table, Table) else Table(table)).template(stored_model(store))

    def find(
        self,
        text: str | None = None,
        *,
        type: Names = None,
        status: Names = None,
        tag: Names = None,
        owner: Names = None,
        missing: Names = None,
        domain: str | None = None,
        community: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The assets that meet all that is given: the best matches of the `text` first, or else by name."""
        lists = (
            [names] if isinstance(names, str) else list(names or ()) for names in (type, status, tag, owner, missing)
        )
        types, statuses, tags, owners, lacking = lists
        criteria = Criteria(types, statuses, tags, owners, lacking, domain, community)
        if text:
            self.update_search_index()
        with self.snapshot() as snapshot:
            yield from snapshot.search.records(text or "", snapshot.search.filter(criteria))

    def changes(
        self,
        since: Moment = "7d",
        until: Moment | None = None,
        *,
        domain: str | None = None,
        community: str | None = None,
        actor: str | None = None,
        by: Grouping | None = None,
    ) -> Changes:
        """What the jobs of a period changed, newest first; or, `by` "domain" or "actor", how much."""
        period = Period.of(since, until)

        def answer() -> Iterator[dict[str, Any]]:
            with self.snapshot() as snapshot:
                activity = snapshot.history.activity(period, domain, community, actor)
                records = activity.records(by)
                yield activity.heading
                yield from records

        parts = answer()
        return Changes(next(parts), parts)

    def show(self, name: str | None = None, **selection: Unpack[SelectorArguments]) -> dict[str, Any]:
        """One resource's command, with its `id`."""
        selector = Selector(name=name, **selection)
        with self.snapshot_for(selector) as snapshot:
            return snapshot.resources.command(selector)

    def details(self, name: str | None = None, **selection: Unpack[SelectorArguments]) -> dict[str, Any]:
        """One resource for people: its fields, its relations in both directions, and its mappings."""
        selector = Selector(name=name, **selection)
        with self.snapshot_for(selector) as snapshot:
            return snapshot.resources.details(selector)

    def history(self, name: str | None = None, **selection: Unpack[SelectorArguments]) -> list[dict[str, Any]]:
        """Who changed a resource, when and how, oldest first."""
        selector = Selector(name=name, **selection)
        with self.snapshot_for(selector) as snapshot:
            return [
                {key: value for key, value in job.to_dict().items() if key not in ("commands", "summary", "errors")}
                | {"changes": [change.to_dict() for change in changes]}
                for job, changes in snapshot.history.timeline(selector)
            ]

    def lineage(
        self,
        name: str | None = None,
        *,
        direction: Direction | None = None,
        depth: int | None = None,
        limit: int | None = None,
        **selection: Unpack[SelectorArguments],
    ) -> Lineage:
        """What lies "upstream" or "downstream" of an asset, or both: at most `depth` hops and `limit` assets each."""
        selector = Selector(name=name, **selection)
        with self.snapshot_for(selector) as snapshot:
            return snapshot.lineage.of(selector, direction, depth, limit)

    def delete(
        self,
        *,
        recursive: bool = False,
        dry_run: bool = False,
        job_id: str | None = None,
        expect: str | None = None,
        **selection: Unpack[SelectorArguments],
    ) -> Report:
        """Delete a resource and, if `recursive`, its contents. Their mappings stay."""
        selector = Selector(**selection)
        if selector.short_name:
            raise UsageError("to delete an asset, give its full name and its domain, or its id")
        return self.perform(
            self.request("delete", str(selector), dry_run, job_id, expect=expect, given=(selector, recursive)),
            lambda job: deletion.delete_requested(
                job.store, job.model, [selector.find(job.store)], recursive=recursive
            ),
        )

    def merge(self, old: str, new: str, **how: Unpack[JobOptions]) -> Report:
        """Move people's work from the asset with the id `old` to the one with `new`, and delete the old one."""
        assets = Selector(id=old), Selector(id=new)
        return self._job("merge", f"{old} into {new}".lower(), lambda job: stewardship.merge(job, *assets), how)

    def mappings(self, system: str | None = None, *, orphaned: bool = False) -> Iterator[dict[str, Any]]:
        require_storable(system)
        with self.snapshot() as snapshot:
            yield from snapshot.mappings.records(system, orphaned=orphaned)

    def prune_mappings(self, system: str | None = None, **how: Unpack[JobOptions]) -> Report:
        """Delete the mappings whose resource is gone."""
        require_storable(system)
        return self._job("prune mappings", system or "", partial(remove_mappings, system=system, orphaned=True), how)

    def load_model(self, *files: ModelInput, **how: Unpack[JobOptions]) -> Report:
        """Add and update types, statuses, roles and users, from model files or saved REST listings."""
        subject = ", ".join(os.fspath(file) if isinstance(file, str | os.PathLike) else "<model>" for file in files)
        given = list(map(model_digest, files))
        return self._job("model load", subject, lambda job: model_jobs.load_models(job, files), how, given=given)

    def dump_model(self) -> Document:
        with self.database.read() as store:
            return model_jobs.dump_model(store)

    def infer_model(self, *inputs: Input) -> Document:
        """A model file for the types, communities and domains that the inputs use and the catalog lacks."""
        sources, unopened = open_inputs(inputs)
        if unopened:
            raise InputError(*unopened)
        validation = Validation(sources, [], Options(assume_existing=True, chunk_size=self._chunk_size))
        return validation.inferred_model(self._validate(validation))

    def jobs(self, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
        """Newest first, failed ones too."""
        with self.snapshot() as snapshot:
            found = snapshot.history.find(Window(offset) if limit is None else Window(offset, limit, count_limit=0))
            undone = snapshot.history.undone()
        return [job.to_dict() | {"undoneBy": undone.get(job.uuid)} for job in found.items]

    def job(self, id: str, *, changes: bool = True) -> Report:
        """A job's report, with its changes unless they are pruned. `id` may be a job id's start, or "last"."""
        require_storable(id)
        with self.snapshot() as snapshot:
            return snapshot.history.report(snapshot.history.require(id), with_changes=changes)

    def undo(self, id: str, *, force: bool = False, **how: Unpack[JobOptions]) -> Report:
        """Put back what a job changed, as a new job. "last" is the last job that changed something."""
        require_storable(id)
        return self._job("undo", id, lambda job: undo(job, id, force=force), how, given=(id, force))

    def pull(
        self,
        url: str | None = None,
        *,
        communities: Sequence[str] | None = None,
        model_only: bool = False,
        prefer: Literal["tenant", "local"] | None = None,
        force: bool = False,
        max_share: float | None = None,
        **how: Unpack[JobOptions],
    ) -> Report:
        """Merge what a Collibra tenant holds into the catalog. The first pull needs its `url`.

        `communities` are names or ids. They stay as they were last time unless they are given, and `[]` is all.
        """
        given = (communities, model_only, prefer, force, max_share)
        return self._tenant().pull(self.request("pull", "", given=given, **how), url, *given)

    def push(
        self, *, delete: bool = False, force: bool = False, max_share: float | None = None, **how: Unpack[JobOptions]
    ) -> Report:
        """Send the tenant the net change since the last pull or push. The report's `changes` are those that arrived."""
        given = (delete, force, max_share)
        return self._tenant().push(self.request("push", "", given=given, **how), *given)

    def status(self, limit: int | None = 100) -> dict[str, Any]:
        """The tenant, the last pull and push, and what waits, with `limit` of the changes. It makes no request."""
        return self._tenant().status(limit)

    def _tenant(self) -> "TenantVerbs":
        from importer.tenant.verbs import TenantVerbs  # brings httpx, which other verbs do without

        return TenantVerbs(self, self._on_progress)

    def prune_history(
        self,
        *,
        keep: int | None = None,
        older_than: timedelta | None = None,
        dry_run: bool = False,
        expect: str | None = None,
    ) -> Pruned:
        """Drop the changes of jobs that are beyond the latest `keep` and `older_than` that; returns how many jobs."""
        if (keep is None and older_than is None) or (keep or 0) < 0 or (older_than and older_than.days < 0):
            raise UsageError("say which history to prune: how many jobs to keep, or how old")
        with self._writing(commit=not dry_run) as store:
            pruned = prune(store, keep or 0, older_than, expect)
        if not dry_run:
            self._on_progress(Progress("giving space back", 0, 1.0))
            pruned.freed = self.database.shrink(lambda: self._on_progress(Progress(WAITING, 0, 1.0)))
        return pruned

    # The verbs that only the service has.

    def edit(self, edits: "Sequence[Edit]", *, assume_existing: bool = False, **how: Unpack[JobOptions]) -> Report:
        """Make one or more edits of one class from `importer.editing`: all of them, or none."""
        from importer.editing.jobs import apply_edits, heading  # which other verbs do without

        work = partial(apply_edits, edits=edits, assume_existing=assume_existing)
        return self._job(*heading(edits), work, how, given=(msgspec.json.encode(edits), bool(assume_existing)))

    def edit_mappings(self, expected: Expected, commands: Source, **how: Unpack[JobOptions]) -> Report:
        """Mapping commands create or update as need be, whereas a POST only creates and a PATCH only updates."""
        return self._job("edit mappings", "", lambda job: edit_mappings(job, commands, expected), how)

    def remove_mappings(self, system: str, **how: Unpack[JobOptions]) -> Report:
        return self._job("remove mappings", system, lambda job: remove_mappings(job, system, orphaned=False), how)

    def end_spoiled_cycle(self, id: str, **how: Unpack[JobOptions]) -> Report:
        """A finalization that can withdraw nothing: it fails unless the cycle is still spoiled when its turn comes."""
        return self._job("finalize", "", lambda job: Synchronization(job, id).end_spoiled_cycle(), how, sync=id)

    def _job(
        self, verb: str, subject: str, work: Work, how: JobOptions, sync: str | None = None, given: object = None
    ) -> Report:
        request = self.request(verb, subject, sync=sync, given=given, **how)
        return with_actors_as_users(partial(self.perform, request), work)

    def request(
        self,
        verb: str,
        subject: str,
        dry_run: bool = False,
        job_id: str | None = None,
        sync: str | None = None,
        expect: str | None = None,
        given: object = None,
    ) -> JobRequest:
        """`given` is all that the work depends on, where the subject does not say it all."""
        digest = checksum_of([repr(subject if given is None else given)])
        request = JobRequest(_job_id(job_id), verb, printable(subject), self._actor, dry_run, sync, expect, digest)
        return replace(request, with_tally=self._with_tally)

    def perform(self, request: JobRequest, work: Work) -> Report:
        """Do some work as one job. Feeds build their verbs on this and `request`."""
        with log.bound(job=request.id):
            with self._writing(commit=not request.dry_run) as store:
                model = Model(map(copy.copy, self._models.committed(store).entries.values()))  # the job may change it
                report = perform(store, model, request, work, self._on_progress)
            log.info("job_finished", result=report.result, commands=report.commands, problems=count_of(report.problems))
        return report

    @contextmanager
    def _writing(self, *, commit: bool = True) -> Iterator[Store]:
        waiting = Progress(WAITING, 0, 0.0)
        try:
            with self.database.write(commit=commit, on_wait=lambda: self._on_progress(waiting)) as store:
                yield store
        except OSError as error:  # such as a full disk under a temporary file
            raise CatalogError(f"the job could not go on, and changed nothing: {error}") from error


def _names(sources: Sequence[JobInput]) -> str:
    return ", ".join(source.origin.name for source in sources)


def _job_id(given: str | None) -> str:
    if given is not None and not UUID.fullmatch(str(given)):
        raise UsageError(f"a job id is a UUID, not {quote(given)}")
    return str(given or uuid.uuid4()).lower()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
