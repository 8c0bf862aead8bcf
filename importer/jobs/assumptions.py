"""What a job takes for granted and the catalog lacks: finding it, and creating it in the same job."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from importer.applier.options import Options
from importer.errors import InputError
from importer.jobs import model_jobs
from importer.jobs.job import Job
from importer.kinds import COMMUNITY, DOMAIN, KIND_NAMES
from importer.model.assuming import AssumingModel
from importer.model.entry import DOMAIN_TYPES, STATUSES, stable_id
from importer.model.loading import Document
from importer.readers.folder import JobInput
from importer.readers.objects import Objects
from importer.report.problem import Fault
from importer.report.report import Report
from importer.store.rows import Resource
from importer.views.requirements import requirements

_HOME = "Assumed"
"""The community of a domain that is named without one."""
_DOMAIN_TYPE = "00000000-0000-0000-0000-000000030001"  # Data Asset Domain


@dataclass
class Assumptions:
    document: Document
    """A model file with the entries, communities and domains. One that is known only by its id is named by it."""
    requires: list[dict[str, Any]]
    """The same, for the report."""
    mappings: list[dict[str, Any]] = field(default_factory=list)
    """The commands for containers that go by an external pair, which a model file cannot state."""

    def create(self, job: Job) -> None:
        report = job.report
        problems, commands = list(report.problems), report.commands
        model_jobs.load_models(job, [self.document])
        if self.mappings:
            job.apply([Objects(self.mappings, "<assumed>")], [], Options())
            if errors := report.errors:
                report.problems = problems
                raise InputError(*errors)
        report.problems, report.commands = problems, commands
        report.requires = [*(report.requires or ()), *self.requires]


def create_missing(job: Job, sources: Sequence[JobInput], chunk_size: int) -> None:
    """Tries the sources as a validation would, takes that back, and creates what it assumed. Assets are not made up."""
    model = AssumingModel(job.model)
    trial = replace(job, model=model, report=Report(job.report.job))
    with job.store.savepoint() as savepoint:
        trial.apply(sources, [], Options(assume_existing=True, chunk_size=chunk_size))
        assumptions = assumed_by(trial, model)
        savepoint.rollback()
    if assumptions.requires:
        assumptions.create(job)


def create_missing_status(job: Job, on_missing: str | None) -> None:
    """Creates the status that a sync is to give its missing assets, if the model lacks it."""
    if (status := (on_missing or "").partition(":")[2]) and not job.model.get(STATUSES, status):
        model = AssumingModel(job.model)
        with suppress(Fault):  # the sync reports an ambiguous name
            model.find(STATUSES, status)
            create_entries(job, model)


def assumed_by(job: Job, model: AssumingModel) -> Assumptions:
    """What a job assumed, once it has applied its commands with stand-ins for what was missing."""
    store, outcome = job.store, job.outcome
    refs = {pk: ref for pk in outcome.stand_ins for kind, ref in [outcome.assumed[pk]] if kind in (COMMUNITY, DOMAIN)}
    rows = store.get(Resource, refs)
    containers = store.get(Resource, {row.parent for row in rows.values() if row.kind == DOMAIN}) | rows
    found = Assumptions(model_jobs.inferred_model(model), requirements(model, outcome, refs))

    def item(row: Resource) -> dict[str, Any]:
        pair = refs[row.pk].pair if row.pk in refs else None
        id = row.uuid if row.uuid != store.new_uuid(row.pk) else pair and stable_id("mapped", *pair)
        return {"name": row.name or (pair[0] if pair else id)} | ({"id": id} if id else {})

    for pk, row in sorted(containers.items()):
        if pk < store.first_pk:
            continue
        if row.kind == COMMUNITY:  # also one that the commands create, since an assumed domain has to be in it
            found.document.setdefault("communities", []).append(item(row))
        else:
            home = item(containers[row.parent])["name"] if row.parent else None
            _add_domain(job, found.document, item(row) | ({"type": model[row.type].name} if row.type else {}), home)
        if pk in refs and (pair := refs[pk].pair):
            identifier = {"externalEntityId": pair[0], "externalSystemId": pair[1]}
            found.mappings.append({"resourceType": "Mapping", "identifier": identifier, "dgcId": item(row)["id"]})
    return found


def create_container(job: Job, kind: int, id: str) -> None:
    document: Document = {}
    if kind == COMMUNITY:
        document["communities"] = [{"id": id, "name": id}]
    else:
        _add_domain(job, document, {"id": id, "name": id}, None)
    description = f"{KIND_NAMES[kind].lower()} with id {id}"
    required = {"resourceType": KIND_NAMES[kind], "identifier": {"id": id}, "description": description}
    Assumptions(document, [required]).create(job)


def create_entries(job: Job, model: AssumingModel) -> None:
    Assumptions(model_jobs.inferred_model(model), requirements(model, job.outcome, ())).create(job)


def _add_domain(job: Job, document: Document, item: dict[str, Any], community: str | None) -> None:
    if community is None and {"name": _HOME} not in document.setdefault("communities", []):
        document["communities"].append({"name": _HOME})
    type = job.model.spelled(DOMAIN_TYPES, "id", _DOMAIN_TYPE)[0].name
    document.setdefault("domains", []).append(item | {"community": community or _HOME, "type": item.get("type", type)})
