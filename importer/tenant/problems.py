"""The problems of a pull or push, of which there may be one for each resource."""

from collections.abc import Callable

from importer.report.hint import Hint
from importer.report.ledger import Ledger
from importer.report.problem import Problem, Severity


class CappedProblems:
    """Lists the first problems, and only counts the rest."""

    def __init__(self) -> None:
        self._ledger = Ledger()

    def add(
        self, code: str, message: Callable[[], str], severity: Severity = "error", hint: Hint | None = None
    ) -> None:
        """`message` is called only if the problem may be listed, since naming a resource takes queries."""
        text = message() if self._ledger.would_list(severity, code) else ""
        self._ledger.add(Problem(code, text, severity, hint=hint))

    @property
    def has_errors(self) -> bool:
        return self._ledger.has_errors

    def all(self) -> list[Problem]:
        return self._ledger.all()
