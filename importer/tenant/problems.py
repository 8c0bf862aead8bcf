"""The problems of a pull or push, of which there may be one for each resource."""

from collections import Counter
from collections.abc import Callable

from importer.report.hint import Hint
from importer.report.problem import Problem, Severity

_MOST_PROBLEMS = 1000


class CappedProblems:
    """Lists the first problems of each code, and only counts the rest."""

    def __init__(self) -> None:
        self._listed: list[Problem] = []
        self._counts = Counter[tuple[str, Severity]]()

    def add(
        self, code: str, message: Callable[[], str], severity: Severity = "error", hint: Hint | None = None
    ) -> None:
        """`message` is called only if the problem is listed, since naming a resource takes queries."""
        self._counts[code, severity] += 1
        if self._counts[code, severity] <= _MOST_PROBLEMS:
            self._listed.append(Problem(code, message(), severity, hint=hint))

    @property
    def has_errors(self) -> bool:
        return any(severity == "error" for _, severity in self._counts)

    def all(self) -> list[Problem]:
        problems = list(self._listed)
        for (code, severity), count in self._counts.items():
            if (more := count - _MOST_PROBLEMS) > 0:
                problems.append(Problem(code, f"and {more:,} more of this kind", severity, count=more))
        return problems
