"""The guard: the rules by which a cycle that withdraws too much is refused. `losses` does the counting."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pyroaring import BitMap64

from importer.ownership.state import Peak
from importer.report.hint import Hint
from importer.report.wording import plural, quote
from importer.sync.losses import ASSETS, RESOURCES, Loss

FEW = 10
"""Up to this many of one category may be withdrawn, whatever their share."""
VERY_FEW, NEARLY_ALL = 3, 75
"""The exception to `FEW`: more than `VERY_FEW` resources that are over `NEARLY_ALL` percent of the sync."""
DAYS_REMEMBERED = 30
FORCE = Hint("force", "--force carries it out, and --force --dry-run lists what would go")


class Objection(NamedTuple):
    """A reason to refuse a cycle. `--force` overrules it."""

    reason: str
    hint: Hint = FORCE

    def refusal(self, sync: str) -> str:
        return f"sync {quote(sync)} {self.reason}; nothing was withdrawn"


def objections(losses: Iterable[Loss], peaks: Sequence[Peak], max_share: float) -> Iterator[Objection]:
    """Each loss is measured against the count before this cycle, and then against the recent peak."""
    reported = set()
    for loss in losses:
        peak = max((peak.size for peak in peaks if peak.category == loss.category), default=0)
        if arithmetic := _excess(loss.category, loss.lost, loss.before, max_share):
            objection = f"would {loss.verb} {loss.lost:,} of {loss.before:,} {loss.things} ({arithmetic})"
        elif arithmetic := _excess(loss.category, peak - loss.after, peak, max_share):
            objection = (
                f"would {loss.verb} {loss.lost:,} {loss.things} and leave {loss.after:,}, of the {peak:,} that it had"
                f" within the last {DAYS_REMEMBERED} days (down {arithmetic})"
            )
        else:
            continue
        # The same resources are counted as a whole, as assets and by type. Report them once.
        if (same_ones := loss.lost if loss.of_resources else loss.category) not in reported:
            reported.add(same_ones)
            yield Objection(objection)


def _excess(category: str, lost: int, of: int, max_share: float) -> str | None:
    """The share and its limit in words, if the loss is too large."""
    limits = [(FEW, max_share)]
    if category in (RESOURCES, ASSETS):
        limits.append((VERY_FEW, max(max_share, NEARLY_ALL)))
    for few, limit in limits:
        if lost > few and lost * 100 > limit * of:
            share = lost * 100 / of
            return f"{share:.{0 if round(share) > limit else 2}f}%, limit {limit:g}%"
    return None


def with_peaks_of(losses: Iterable[Loss], peaks: Iterable[Peak], job: int) -> list[Peak]:
    """Adds a peak for each loss, and drops the older peaks that are no higher."""
    new = {loss.category: Peak(loss.category, loss.before, job) for loss in losses}
    return [peak for peak in peaks if peak.category not in new or peak.size > new[peak.category].size] + [*new.values()]


def lost_batch(listed: BitMap64, cycle: Sequence[BitMap64], last_cycle: Sequence[BitMap64]) -> Objection | None:
    """Suspects a batch that never arrived, when there are fewer than last time and most of one is not listed."""
    number = _first_lacking(listed, last_cycle)
    if number is None or (batches := different_batches(cycle)) >= (last := different_batches(last_cycle)):
        return None
    advice = f"if none is lost, say so with --batches {batches}; {FORCE.text}"
    return Objection(
        f"has had {plural(batches, 'batch')} where its last cycle had {last:,}, and lacks most of"
        f" what batch {number:,} of those listed",
        Hint("force", advice, {"batches": str(batches)}),
    )


def different_batches(cycle: Sequence[BitMap64]) -> int:
    """How many batches there are. One that another contains is a resend, or left from an unfinished cycle."""
    different: list[BitMap64] = []
    seen = BitMap64()
    for batch in sorted(cycle, key=len, reverse=True):
        if not (batch <= seen and any(batch <= other for other in different)):
            different.append(batch)
            seen |= batch
    return len(different)


def _first_lacking(listed: BitMap64, last_cycle: Sequence[BitMap64]) -> int | None:
    """The number of the last cycle's first batch that is mostly missing now."""
    seen, recurring = BitMap64(), BitMap64()
    for batch in last_cycle:
        recurring |= batch & seen
        seen |= batch
    for number, batch in enumerate(last_cycle, 1):
        # What several batches list, such as their domain, says nothing about one of them.
        own = batch - recurring
        if 2 * len(batch - listed) > len(batch) or len(own - listed) > max(len(own) / 2, VERY_FEW):
            return number
    return None
