"""Exceptions that end a call. Problems in a job's input are not among them: those are data, in its report."""

from collections.abc import Iterator
from contextlib import contextmanager

from importer.report.ledger import count_of, shortened
from importer.report.problem import Fault, Problem
from importer.report.report import Report

UNREACHABLE = "unreachable"
"""The code of a problem with another system, which may be gone at the next try."""
OUT_OF_MEMORY = "there is not enough memory to go on; a job is applied whole or not at all"
_MOST_SHOWN = 20


class ImporterError(Exception):
    """The base of all that `Catalog` raises on purpose."""

    exit_code = 1


class InputError(ImporterError):
    """Input that cannot be read any further, or that names nothing."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = shortened(problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    @property
    def exit_code(self) -> int:  # type: ignore[override]
        return exit_code_of(self.problems) or 1


class JobFailed(ImporterError):
    """A report whose result is no success, for callers who prefer an exception."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report, self.problems, self.exit_code = report, report.errors, report.exit_code

    def __str__(self) -> str:
        lines = [f"the result of job {self.report.job} is {self.report.result}", *map(str, self.problems[:_MOST_SHOWN])]
        more = count_of(self.problems[_MOST_SHOWN:])
        return "\n".join(lines + [f"and {more:,} more"] * (more > 0))


class UsageError(ImporterError, ValueError):
    """An argument or option that makes no sense."""

    exit_code = 2


class JobIdInUse(UsageError):
    """Other work has been done under this job id."""


class PlanChanged(ImporterError):
    """A verb that has no report would not do what its dry run did."""

    exit_code = 3


class CatalogError(ImporterError):
    """The catalog cannot be reached, opened or written. The job changed nothing."""

    exit_code = 4


def exit_code_of(problems: list[Problem]) -> int:
    codes = {problem.code for problem in problems if problem.severity == "error"}
    return 4 if UNREACHABLE in codes else 3 if "guard" in codes else 1 if codes else 0


@contextmanager
def faults_as_errors() -> Iterator[None]:
    """Where a fault is about no command, and so ends the call."""
    try:
        yield
    except Fault as fault:
        raise InputError(fault.problem()) from None
