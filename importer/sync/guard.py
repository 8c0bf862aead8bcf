"""The guard: a cycle that would withdraw too much looks like a broken source, and is refused."""

from collections.abc import Callable

from importer.report.wording import quote
from importer.sync.policy import Policy

FEW = 10
"""So many may always go."""
ADVICE = "--force carries it out, and --force --dry-run lists what would go"


class Guard:
    def __init__(self, sync: str, policy: Policy) -> None:
        self._sync, self._policy = sync, policy
        self.reasons: list[str] = []

    def object(self, reason: str) -> None:
        if not self._policy.force:
            self.reasons.append(f"sync {quote(self._sync)} {reason}; nothing was withdrawn ({ADVICE})")

    def weigh(self, verb: str, count: int, things: str, total: Callable[[], int]) -> None:
        """`total` may be dear to work out, and is asked for only when it matters."""
        limit = self._policy.max_share
        if count > FEW and not self._policy.force and count * 100 > limit * (of := max(total(), count)):
            share = count * 100 / of
            shown = f"{share:.0f}" if round(share) > limit else f"{share:.2f}"
            self.object(f"would {verb} {count:,} of {of:,} {things} ({shown}%, limit {limit:g}%)")
