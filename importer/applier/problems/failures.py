"""The problems of one file, each root cause once, and the commands that fail for them."""

from collections import Counter
from collections.abc import Callable

from importer.commands.command import Command
from importer.report.problem import Problem
from importer.spool import Spool

_MOST_ALIKE = 20  # from this many equal mistakes on, they are counted and not listed: a script has made them


class Failures:
    def __init__(self, file: str, file_of: Callable[[int], int] | None = None) -> None:
        self.file = file
        self.file_of = file_of
        """For a folder, which is applied as one file: which of its files has a command."""
        self.problems: list[Problem] = []
        self.blame: dict[int, Problem] = {}
        """Each failed command's first problem."""
        self.unapplied: Spool[Command] = Spool(Command)
        """Commands that might have created something, and did not."""
        self._by_cause: dict[str, Problem] = {}
        self._alike: Counter[str] = Counter()
        self._last_counted: dict[int, int | None] = {}

    def add(self, problem: Problem) -> Problem:
        """Returns the problem that stands for it in the report."""
        problem.file = self.file
        if problem.cause is None and problem.severity == "error" and problem.code in ("schema", "bad-value"):
            mistake = f"{problem.path} {problem.message}"
            self._alike[mistake] += 1
            problem.cause = mistake if self._alike[mistake] >= _MOST_ALIKE else None
        first = self._by_cause.setdefault(problem.cause, problem) if problem.cause else problem
        if first is problem:
            self.problems.append(problem)
            if problem.severity == "error" and problem.command:
                self.blame.setdefault(problem.command, problem)
        elif problem.severity == "error" and problem.command:
            self.block(problem.command, first)
            if problem.command < (first.command or 0) and not first.other:
                first.command, first.path = problem.command, problem.path
        return first

    def known(self, cause: str) -> Problem | None:
        return self._by_cause.get(cause)

    def block(self, number: int, root: Problem) -> None:
        """Count a command as failing for a problem that is reported already."""
        is_counted = self.blame.get(number) is root or self._last_counted.get(id(root)) == number
        if not is_counted and (root.file, root.command) != (self.file, number):
            root.count += 1
            self._last_counted[id(root)] = number
        self.blame.setdefault(number, root)
