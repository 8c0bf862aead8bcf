"""Where the steps of one pass report what goes wrong."""

from pyroaring import BitMap64

from importer.applier.problems.dependencies import Dependencies
from importer.applier.problems.failures import Failures
from importer.applier.problems.unresolved import Unresolved
from importer.applier.workspace import Workspace
from importer.report.problem import Fault, Problem
from importer.resolvers.faults import Missing


class Problems:
    """`failures` outlive the pass. The rest is dropped with it if the file is applied again."""

    def __init__(self, workspace: Workspace, failures: Failures) -> None:
        self.failures = failures
        self.warnings: dict[str | None, Problem] = {}
        self.unresolved = Unresolved(workspace, failures)
        self.dependencies = Dependencies() if workspace.options.continue_on_error else None
        self._failed_late = BitMap64()
        self.last_warned: int | None = None
        """The command of the latest warning."""

    def warn(self, warning: Problem) -> None:
        self.last_warned = warning.command
        first = self.warnings.setdefault(warning.cause, warning)
        first.count += first is not warning

    def fail(self, number: int, fault: Fault) -> None:
        """For a command that has changed nothing."""
        if isinstance(fault, Missing):
            self.unresolved.add(number, fault)
        else:
            self.failures.add(fault.problem(number))

    def fail_late(self, number: int, fault: Fault) -> None:
        """For a command that has changed something already, which only another pass can take back."""
        self._failed_late.add(number)
        self.fail(number, fault)

    def fail_both(self, problem: Problem, other: int, path: str) -> None:
        """For two commands of a folder that contradict each other. The message ends with the other one's place."""
        assert problem.command
        problem.other = Problem(problem.code, "", "notice", command=other, path=path)
        self._failed_late.update((problem.command, other))
        self.failures.blame(other, self.failures.add(problem))

    def has_failed(self, number: int) -> bool:
        return number in self.failures.failed

    @property
    def needs_another_pass(self) -> bool:
        return self.dependencies is not None and bool(self._failed_late)

    def block_dependents(self) -> None:
        """Fail the commands that need one which failed late, so that the next pass skips them too."""
        assert self.dependencies is not None
        for dependent, cause in self.dependencies.dependents_of(self._failed_late, self.failures.failed):
            self.failures.block(dependent, self.failures.root_of(cause))
