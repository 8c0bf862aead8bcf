"""What a sync's report says about other people's work: what was kept, and what a new value replaced."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.jobs.job import Job
from importer.kinds import noun
from importer.ownership.claims import Author, Claimed, defaults_of, keys_in, values_of
from importer.ownership.precedence import precedences
from importer.ownership.work import OthersWork, unmarked
from importer.report.hint import Hint
from importer.report.wording import listing, plural, quote
from importer.store import versions
from importer.store.rows import Claim, Mark, Resource
from importer.sync.successors import successors
from importer.views.namer import Namer
from importer.views.work import in_words, work_in_words

MOST_NAMED = 100
"""Resources that get a warning of their own; the rest are counted."""


class Reason(NamedTuple):
    """Why a missing resource stays, in the singular and the plural."""

    of_one: str
    of_many: str


LISTED_ELSEWHERE = Reason("another sync still lists it", "another sync still lists them")
NOT_OWNED = Reason("no sync created or adopted it", "no sync created or adopted them")
NEEDED = Reason("something that is listed refers to it", "something that is listed refers to them")
OCCUPIED = Reason("it still has contents", "they still have contents")
_CARRIES_WORK = Reason("it carries other people's work", "they carry other people's work")


def by_setting(on_missing: str) -> Reason:
    return Reason(f"on-missing is {on_missing}", f"on-missing is {on_missing}")


def warn_staying(job: Job, reason: Reason, pks: BitMap64) -> None:
    if pks:
        some = job.store.find(Resource, "pk", list(islice(pks, 5)))
        names = [quote(resource.name or resource.uuid) for resource in some]
        if len(pks) > len(some):
            names.append(f"{len(pks) - len(some):,} more")
        verb, why = ("stays", reason.of_one) if len(pks) == 1 else ("stay", reason.of_many)
        job.warn("kept", f"{plural(len(pks), 'missing resource')} {verb}, as {why}: {listing(names)}")


def warn_spared(job: Job, work: OthersWork, spared: BitMap64, already: BitMap64, newcomers: BitMap64) -> None:
    """Those that were `already` kept are only counted. If one of the `newcomers` looks like a rename, suggest it."""
    named = BitMap64(islice(spared - already, MOST_NAMED))
    renamed = successors(job.store, spared - already, newcomers)
    for resource, label, parts in work_in_words(work, named):
        message = f"{noun(resource.kind)} {quote(label)} is missing, and stays for other people's work"
        message += f": {listing(parts)}" if parts else ""
        hint = None
        if successor := renamed.get(resource.pk):
            advice = f"if it is now {quote(successor.name)}, run `importer merge {resource.uuid} {successor.uuid}`"
            hint = Hint("merge", advice, {"old": resource.uuid, "new": successor.uuid, "name": successor.name})
            message += f"; {advice}"  # programs find the command in the message itself
        job.warn("kept", message, hint=hint)
    warn_staying(job, _CARRIES_WORK, spared - named)


def warn_replaced(job: Job, author: Author, peers: Sequence[Author]) -> None:
    if not (overruled := job.outcome.overruled):
        return
    for message in _replacements(job, author, peers, BitMap64(islice(overruled, MOST_NAMED))):
        job.warn("replaced", message)
    if (more := len(overruled) - MOST_NAMED) > 0:
        job.warn("replaced", f"it replaced others' values on {plural(more, 'more resource')}; the job's diff has them")


def _replacements(job: Job, author: Author, peers: Sequence[Author], pks: BitMap64) -> Iterator[str]:
    store, namer = job.store, Namer(job.store, job.model, job.store.job)
    changes = ChangeSet.so_far(store)
    claims = versions.as_of(store, Claim, {author.base + pk for pk in pks}, store.job - 1)
    marks = {change.row.pk: change.row for change in changes.of(Mark, "removed") if change.row.pk in pks}
    for before, after in changes.within({Resource: pks & changes.pks(Resource, "updated")}).of(Resource):
        assert before and after
        claimed = Claimed.of(claims.get(author.base + before.pk))
        had = values_of(unmarked(before, marks.get(before.pk)))
        shared = [Claimed.of(claim).stated for peer in peers for claim in peer.claims(store, [before.pk]).values()]
        gone = had - values_of(after) - claimed.owned.difference(*shared) - defaults_of(before, job.model, claimed.said)
        gone -= precedences(store, author, peers, [before.pk])[before.pk].yielding
        new = {value for value in values_of(after) - had if value[0] in keys_in(gone)}
        namer.load([after.pk])
        label, now = namer.label(after), in_words(namer, after.kind, new)
        for field, old in in_words(namer, after.kind, gone).items():
            yield (
                f"{noun(after.kind)} {quote(label)}: {field} was {listing(map(quote, old))}, which someone else wrote,"
                f" and is now the source's {listing(map(quote, now.get(field, ()))) or 'alone'}"
            )
