"""A pull, from its first request to its job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import msgspec

from importer.applier.operations import mirroring
from importer.applier.operations.restoration import row_name
from importer.jobs.job import Job
from importer.kinds import COMMUNITY
from importer.model.builtin import stored_model
from importer.model.entry import NOUNS
from importer.model.model import Model
from importer.report.wording import plural, quote
from importer.store import tracking
from importer.store.rows import Base, Resource, Tenant
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.describing import Describer
from importer.tenant.guard import RemovalGuard
from importer.tenant.problems import CappedProblems
from importer.tenant.pulling.fetch import Fetch, find_communities
from importer.tenant.pulling.merge import Merge, Prefer
from importer.tenant.pulling.model import ModelMerge
from importer.tenant.pulling.writing import MergeWriter
from importer.tenant.remote import answers
from importer.tenant.remote.api import Api
from importer.tenant.remote.fetched import FetchedItems
from importer.tenant.remote.model import TenantModel, read_model
from importer.tenant.remote.parsing import AnswerParser
from importer.tenant.remote.reader import TenantReader
from importer.tenant.working_copy import WorkingCopy


@dataclass(frozen=True)
class PullOptions:
    communities: Sequence[str] | None
    """None for those of the last pull, and empty for all."""
    model_only: bool
    prefer: Prefer | None
    force: bool
    max_share: float


def communities_of(tenant: Tenant | None) -> dict[str, str]:
    """The chosen communities' names by id; none for all."""
    return msgspec.json.decode(tenant.communities, type=dict[str, str]) if tenant else {}


class Pull:
    """`read` makes all the requests, and `apply` is the job that follows."""

    def __init__(self, api: Api, fetched: FetchedItems, options: PullOptions) -> None:
        self._api, self._fetched, self._options = api, fetched, options
        self._model = TenantModel()
        self._communities: dict[str, str] = {}
        self._ids: dict[str, str] = {}
        """The tenant's id for each of our resources that was matched with one there."""
        self._warnings: list[str] = []
        """About what this user may not see."""

    def read(self, store: Store, on_step: Callable[[float], None]) -> None:
        """`store` is a snapshot, so no job waits for the requests."""
        api, options = self._api, self._options
        if tracking.has_sent(store) and not options.model_only:
            api.await_own_jobs()
        self._model = read_model(api, on_forbidden=self._note_forbidden)
        copy = WorkingCopy(store, self._model_to_be(store))
        default_status = answers.Reference(id=copy.default_status.id, name=copy.default_status.name)
        reader = TenantReader(api, AnswerParser(self._model, default_status), self._fetched)
        containers = reader.containers() if options.communities or not options.model_only else []
        if options.communities is None:
            names = {id: items.scalar(fields, items.NAME) for id, _, fields in containers}
            self._communities = {id: names.get(id, old) for id, old in communities_of(tracking.tenant(store)).items()}
        else:
            self._communities = find_communities(containers, options.communities)
        if not options.model_only:
            Fetch(copy, reader, on_step).run(containers, self._communities)
            self._ids = copy.ids
            for name in (name for id, name in self._communities.items() if id not in reader.present):
                self._warnings.append(f"the tenant no longer shows this user the chosen community {quote(name)}")
        if reader.hidden:
            some = ", ".join(sorted(reader.hidden)[:3])
            self._warnings.append(f"{plural(len(reader.hidden), 'resource')} could not be read, such as {some}")

    def _note_forbidden(self, section: str) -> None:
        self._warnings.append(f"this user may not list the tenant's {NOUNS[section]}s; only those in use were pulled")

    def _model_to_be(self, store: Store) -> Model:
        """Our items are matched with the tenant's under its ids of their types, which the job has yet to store."""
        ours = stored_model(store)
        return Model(ModelMerge(store, ours, self._model, count(max(ours.entries) + 1)).entries().values())

    def apply(self, job: Job) -> None:
        store = job.store
        job.announce("taking the model", 0.85)
        self._track(store)
        entries = ModelMerge(store, job.model, self._model, store.pks).entries()
        job.report.model = mirroring.put_entries(store, job.model, entries.values())
        job.model = stored_model(store)
        for warning in self._warnings:
            job.warn("hidden", warning)
        if not self._options.model_only:
            self._take_contents(job)

    def _track(self, store: Store) -> None:
        """Store the tenant's URL and the chosen communities."""
        stored = tracking.tenant(store)
        communities = msgspec.json.encode(self._communities, order="sorted").decode()
        if stored is None:  # after an undo of the first pull, later ones may have left bases behind
            store.delete(Base, [base.pk for base in store.scan(Base)])
            tracking.clear_sent(store)
        if stored is None or stored.communities != communities:
            store.replace([Tenant(stored.pk if stored else next(store.pks), self._api.url, communities)])

    def _take_contents(self, job: Job) -> None:
        store, options, problems = job.store, self._options, CappedProblems()
        copy = WorkingCopy(store, job.model)
        # Other jobs may have run since the requests.
        taken_meanwhile = copy.holds(list(self._ids.values()))
        copy.ids = {ours: theirs for ours, theirs in self._ids.items() if theirs not in taken_meanwhile}
        describer = Describer(copy, job.model, self._fetched)
        job.announce("merging", 0.87)
        results = Merge(copy, self._fetched, describer, problems, options.prefer).results()
        job.report.problems += problems.all()
        if not options.force and not problems.has_errors:
            guard = RemovalGuard(copy, describer)
            for item, fields in chain(*results):
                guard.note(item.kind, item.ours, fields)
            job.report.problems += guard.objections("the pull", "remove", options.max_share)
        if job.report.errors:
            job.report.result = "refused"
            if not (job.request.dry_run and job.report.is_possible):  # a preview goes on, to see what lies downstream
                return
        job.announce("writing", 0.9)
        clashes = MergeWriter(store, job.model).write(results)
        reasons = [f"there would be two of {row_name(store, row)} in one place" for row in clashes[:100]]
        reasons += [f"community {quote(name)} would be its own ancestor" for name in _communities_in_cycles(store)]
        if reasons:
            job.refuse(*(f"{reason}; change it here or on the tenant" for reason in reasons), code="conflict")
        tracking.clear_sent(store)


def _communities_in_cycles(store: Store) -> list[str]:
    """We may have moved A under B, and the tenant B under A."""
    communities = {one.pk: one for one in store.scan(Resource, kind=COMMUNITY)}
    while leaves := communities.keys() - {one.parent for one in communities.values()}:
        communities = {pk: one for pk, one in communities.items() if pk not in leaves}
    return sorted(one.name for one in communities.values())
