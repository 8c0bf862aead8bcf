"""Running a job: its work is kept or rolled back whole, and recorded with its report in the same transaction."""

import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from importer import log
from importer.applier.operations.no_ops import drop_no_op_writes
from importer.changes.change_set import ChangeSet
from importer.changes.summary import summarize
from importer.clock import now
from importer.errors import InputError, JobIdInUse
from importer.jobs.job import Job, JobRequest
from importer.kinds import RELATION
from importer.lineage.impact import impact_of
from importer.model.builtin import stored_model
from importer.model.model import Model
from importer.report.hint import Hint
from importer.report.ledger import shortened
from importer.report.progress import COMMITTING, OnProgress
from importer.report.record import JobRecord
from importer.report.report import Report, empty_summary
from importer.store import jobs
from importer.store.rows import Mark, Resource
from importer.store.store import Store
from importer.views.plan import checksum, listed_changes
from importer.views.tally import tally

Work = Callable[[Job], None]


def perform(store: Store, model: Model, request: JobRequest, work: Work, on_progress: OnProgress) -> Report:
    if report := replay(store, request):
        return report
    store.begin_job(jobs.next_number(store))
    report = Report(
        request.id, dry_run=request.dry_run, changes=[] if request.dry_run and request.with_changes else None
    )
    log.info("job_started", verb=request.verb, dry_run=request.dry_run)
    with ExitStack() as transaction:
        job = Job(request, store, model, report, on_progress, request.subject, transaction)
        store.on_chunk = job.pulse
        job.checkpoint()
        try:
            work(job)
        except InputError as error:
            report.problems += error.problems
            report.result = "failed"
        if job.is_kept:
            _conclude(job)
        if request.dry_run and request.with_changes and report.is_possible:
            _find_impact(job)
        if not job.is_kept:
            _roll_back(job)
        for step in job.before_commit if job.is_kept and not request.dry_run else ():
            step()
    report.problems = shortened(report.problems)
    job.announce(COMMITTING, 1.0)
    if not request.dry_run:
        _record(job)
    return report


def replay(store: Store, request: JobRequest) -> Report | None:
    """The stored report, if a job with this id has been done. One that failed or was refused may be tried again."""
    for done in jobs.latest(store, uuid=request.id):
        if done.is_kept:
            if (done.verb, done.sync) != (request.verb, request.sync) or done.digest not in ("", request.digest):
                raise JobIdInUse(f"job {request.id} has been done with other input or options; give this one a new id")
            report = jobs.report(store, done)
            return replace(report, replayed=True, dry_run=request.dry_run, changes=[] if request.dry_run else None)
    return None


def _conclude(job: Job) -> None:
    request, report = job.request, job.report
    job.outcome.listed[RELATION] |= drop_no_op_writes(job.store)
    changes = ChangeSet.so_far(job.store)
    report.summary = job.summary or summarize(changes, job.outcome.listed)
    if request.dry_run and request.with_changes:
        job.announce("listing the changes")
        report.changes, report.plan = listed_changes(changes, job.started)
    if request.dry_run and request.with_tally:
        report.tally = tally(changes)
    if request.expect is not None:
        job.announce("comparing with the plan")
        if (plan := report.plan or checksum(changes, job.started)) != request.expect:
            job.refuse(
                f"the changes are not those of plan {request.expect}, since the input or the catalog has changed"
                f" (their checksum is {plan}); nothing was changed",
                code="plan",
                hint=Hint("preview-again", "make a new dry run, and review that"),
            )
            _unwind(job)


def _find_impact(job: Job) -> None:
    """The relations of a removed asset have gone with it. So a dry run is rolled back now, to follow them."""
    changes = ChangeSet.so_far(job.store)
    marked = changes.pks(Mark, "added")
    if gone := changes.pks(Resource, "removed") | marked:
        job.announce("looking downstream")
        _unwind(job)
        job.report.impact = impact_of(job.store, stored_model(job.store), gone, marked)


def _unwind(job: Job) -> None:
    """Take back all that the job wrote, also before its last checkpoint."""
    while job.checkpoints:
        job.checkpoints.pop().rollback()


def _roll_back(job: Job) -> None:
    if job.checkpoints:
        job.checkpoints.pop().rollback()
    report = job.report
    report.summary, report.model, report.plan, report.tally = empty_summary(), None, None, []
    report.skipped = []
    report.changes = None if report.changes is None else []


def _record(job: Job) -> None:
    request, store, report = job.request, job.store, job.report
    for failed in jobs.latest(store, uuid=request.id):  # an earlier try stays in the history, under a new id
        jobs.change_id(store, failed, str(uuid.uuid4()))
    record = JobRecord(
        number=store.job,
        uuid=request.id,
        verb=request.verb,
        subject=job.subject,
        sync=request.sync,
        actor=request.actor,
        started=job.started,
        finished=now(),
        result=report.result,
        pruned=False,
        digest=request.digest,
        commands=report.commands,
        errors=report.error_count,
        missed_plan=any(error.code == "plan" for error in report.errors),
        summary=report.summary,
    )
    jobs.add(store, record, report)
