"""Exceptions that end a call. Problems in a job's input are not among them: those are data, in its report."""

from importer.report.problem import Problem

UNREACHABLE = "unreachable"
"""The code of a problem with another system, which may be gone at the next try."""


class ImporterError(Exception):
    """The base of all that `Catalog` raises on purpose."""

    exit_code = 1


class InputError(ImporterError):
    """Input that cannot be read any further, or that names nothing."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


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
