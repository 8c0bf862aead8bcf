"""What the parts of the applier share while they apply one file."""

from importer.applier.merging.repeats import Repeats
from importer.applier.options import Options, ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.problems.dependencies import Dependencies
from importer.applier.problems.failures import Failures
from importer.applier.problems.unresolved import Unresolved
from importer.model.model import Model
from importer.report.problem import Fault, Problem
from importer.resolvers.cache import Cache
from importer.resolvers.faults import Missing
from importer.resolvers.resources import Resolver
from importer.store.store import Store


class Context:
    def __init__(
        self, store: Store, model: Model, options: Options, outcome: Outcome, failures: Failures, now: int
    ) -> None:
        self.store, self.model, self.options, self.outcome, self.failures = (
            store,
            model,
            options,
            outcome,
            failures,
        )
        self.now = now
        """The job's start, in milliseconds."""
        self.cache = Cache(store)
        self.resolver = Resolver(self.cache, outcome.aliases)
        self.first_pk = next(store.pks)
        """Rows from this `pk` on are new in this file."""
        self.warnings: dict[str | None, Problem] = {}
        self.repeats = Repeats(self.warn)
        self.dependencies = Dependencies() if options.continue_on_error else None
        self.unresolved = Unresolved(self.resolver, failures)
        self.retyped: dict[int, int] = {}
        """Assets whose type changed, with the command that changed it."""
        self.failed_late: set[int] = set()
        """Commands that failed after they had changed something."""
        self.is_ending = False
        """Every command has been read, and those that wait have had every other chance."""

    def warn(self, warning: Problem) -> None:
        first = self.warnings.setdefault(warning.cause, warning)
        first.count += first is not warning

    def fail(self, number: int, fault: Fault) -> None:
        if isinstance(fault, Missing):
            self.unresolved.add(number, fault)
        else:
            self.failures.add(fault.problem(number))

    def fail_late(self, number: int, fault: Fault) -> None:
        self.failed_late.add(number)
        self.fail(number, fault)

    def is_abandoned(self, pk: int, kind: int) -> bool:
        """Whether a row is one that may be replaced and, for all that the file tells, is no longer listed."""
        merge = self.options.merge
        if not isinstance(merge, ThreeWay) or not self.is_ending or pk in self.outcome.listed[kind]:
            return False
        # A command that is skipped may be the one that still lists it.
        return pk in merge.replaceable and not (self.options.continue_on_error and self.failures.blame)

    def displace(self, pk: int, kind: int, problem: Problem) -> bool:
        """Whether a resource that is in the way is one that this job is to remove. If it stays, the job fails."""
        merge = self.options.merge
        if not (
            isinstance(merge, ThreeWay) and merge.deletes_unlisted and merge.is_last and self.is_abandoned(pk, kind)
        ):
            return False
        problem.file = self.failures.file
        self.outcome.displaced[pk] = problem
        return True
