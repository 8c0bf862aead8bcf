"""Whether a sync's job uses receipts, and which of the stored ones still hold."""

from pyroaring import BitMap64

from importer.applier.operations import marks
from importer.applier.options import Options, ThreeWay
from importer.jobs.job import Job
from importer.kinds import ASSET
from importer.receipts import lapses
from importer.receipts.book import Book
from importer.receipts.receipts import Receipts
from importer.spool import bitmap
from importer.store import receipts as stored

LEAST_BYTES = 2**16
"""A smaller input is applied in less time than receipts take to open."""
# Loading one receipt takes about as long as skipping so many bytes of commands saves.
BYTES_PER_RECEIPT_IN_MEMORY, BYTES_PER_RECEIPT_ON_DISK = 20, 80


def open_receipts(job: Job, sync: int, options: Options, size: int, *, is_whole: bool) -> Receipts | None:
    """`size` is that of the job's input. If that `is_whole`, it has all that the sync is to list."""
    store, policy = job.store, options.merge
    assert isinstance(policy, ThreeWay)
    if is_whole and size < LEAST_BYTES:
        stored.drop(store, sync)
    if options.strict or size < LEAST_BYTES:
        return None
    settings = (policy.edits, policy.attributes, policy.adopts, policy.is_last, options.continue_on_error)
    context = lapses.context(store, policy.author, policy.peers, settings)
    book = Book.load(store, sync)
    if book and book.context == context and stored.has_history_since(store, book.job) and (valid := book.valid):
        is_in_memory = len(valid) <= options.receipts_in_memory
        if size >= len(valid) * (BYTES_PER_RECEIPT_IN_MEMORY if is_in_memory else BYTES_PER_RECEIPT_ON_DISK):
            writes = lapses.since_saved(store, book, policy.author, policy.peers, policy.aliases)
            book.void(writes.lapsed(store, book, valid))
            return _for_job(job, book, policy)
        if not is_whole:  # they stay as they are, and a later job finds this one's writes in the history
            return None
    return None if job.request.dry_run else _for_job(job, Book(sync, context, store.job), policy)


def _for_job(job: Job, book: Book, policy: ThreeWay) -> Receipts:
    """Assets are exempt if the merge policy treats them specially in this job."""
    exempt = marks.marked(job.store) | bitmap(policy.aliases.values()) | policy.continued | bitmap(policy.unknown)
    if policy.adopts:
        exempt |= BitMap64(range(job.store.first_pk)) - policy.author.owns
    receipts = Receipts(job.store, book, exempt, gives_new=not job.request.dry_run)

    def save() -> None:
        receipts.save(job.outcome.listed[ASSET], job.outcome.receipted, policy.peers, job.outcome.aliases)

    job.before_commit.append(save)
    return receipts
