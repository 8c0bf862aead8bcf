"""Readying a job's inputs, and checking them without keeping anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from importer.applier.operations import deletion
from importer.applier.options import Options
from importer.errors import InputError
from importer.jobs import model_jobs
from importer.jobs.assumptions import Assumptions, assumed_by
from importer.jobs.job import Job
from importer.model.assuming import AssumingModel
from importer.model.loading import Document
from importer.model.model import Model
from importer.readers.folder import Folder, JobInput, files_of
from importer.readers.model_file import ModelInput
from importer.readers.source import Source
from importer.readers.tables.table import Table
from importer.report.problem import Problem
from importer.report.report import Report
from importer.report.wording import listing, quote
from importer.views.requirements import requirements
from importer.views.tables.source import TableInput, new_attribute_types

_UNREAD = ("unreadable", "syntax", "schema", "limit", "header", "template", "option")


def prepare(job: Job, sources: Sequence[JobInput], *, is_sync: bool = False, strict: bool = False) -> list[JobInput]:
    """Tables are read against the catalog, and may bring attribute types of their own."""
    tables = [source for source in files_of(sources) if isinstance(source, Table)]
    if strict:
        job.report.problems += (problem for table in tables for problem in table.template_extensions())
    if document := new_attribute_types(tables, job.model):
        model_jobs.load_models(job, [document])
        added = listing((quote(entry["name"]) for entry in document["attributeTypes"]), most=100)
        job.report.problems.append(Problem("table", f"new attribute types: {added}", "notice"))

    def ready(file: Source, names: Callable[[Model], set[str]] | None = None) -> Source:
        return TableInput(file, job.store, is_sync=is_sync, names_beside=names) if isinstance(file, Table) else file

    def ready_folder(folder: Folder) -> Folder:
        if is_sync:
            folder.require_all_data_read()
        names = cache(folder.listlike_names)
        return folder.with_files([ready(file, names) for file in folder.files])

    return [ready_folder(one) if isinstance(one, Folder) else ready(one) for one in sources]


@dataclass
class Validation:
    """The work of `validate` and `model infer`."""

    sources: Sequence[JobInput]
    unopened: Sequence[Problem]
    options: Options
    models: Sequence[ModelInput] = ()
    _assumed: Assumptions | None = None

    def run(self, job: Job) -> None:
        model_jobs.load_models(job, self.models)
        ready = prepare(job, self.sources, strict=self.options.strict)
        job.report.model = None
        if self.options.assume_existing:
            job.model = AssumingModel(job.model, only_people=bool(self.models))
        job.apply(ready, self.unopened, self.options)
        if isinstance(job.model, AssumingModel):
            self._assumed = assumed_by(job, job.model)
            job.report.requires = requirements(job.model, job.outcome, job.outcome.stand_ins)
            deletion.delete_stand_ins(job.store, job.outcome.stand_ins, job.outcome.mapping_commands)
        if self.options.strict:
            job.report.fail_on_warnings()

    def inferred_model(self, report: Report) -> Document:
        """Of a run that assumed what the catalog lacks."""
        tables = {source.origin.name for source in files_of(self.sources) if isinstance(source, Table)}
        # A table's headers say what it needs, whatever is wrong with one of its rows.
        of_files = (one for one in report.errors if not (one.unlisted or (one.command and one.file in tables)))
        if unread := [problem for problem in of_files if problem.code in _UNREAD]:
            raise InputError(*unread)
        assert self._assumed is not None
        return self._assumed.document
