"""The problems of a pull or push, of which there may be one for each resource."""

from collections import Counter
from collections.abc import Callable

from importer.report.hint import Hint
from importer.report.problem import Problem, Severity

_MOST_PROBLEMS = 1000


class CappedProblems:
    """Lists so many of each code, and counts the rest. A message is worded only if it is listed."""

    def __init__(self) -> None:
        self._listed: list[Problem] = []
        self._counts = Counter[tuple[str, Severity]]()

    def add(self, code: str, word: Callable[[], str], severity: Severity = "error", hint: Hint | None = None) -> None:
        self._counts[code, severity] += 1
        if self._counts[code, severity] <= _MOST_PROBLEMS:
            self._listed.append(Problem(code, word(), severity, hint=hint))

    @property
    def has_errors(self) -> bool:
        return any(severity == "error" for _, severity in self._counts)

    def all(self) -> list[Problem]:
        more = ((*key, count - _MOST_PROBLEMS) for key, count in self._counts.items() if count > _MOST_PROBLEMS)
        return self._listed + [
            Problem(code, f"and {count:,} more of this kind", severity, count=count) for code, severity, count in more
        ]
