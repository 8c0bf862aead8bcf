"""The failures of the verbs that manage feeds, told apart for the HTTP API."""

from importer.errors import UNREACHABLE, InputError
from importer.report.problem import Problem


class FeedError(InputError):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.exit_code = exit_code(self.problems)


def error(code: str, message: str) -> FeedError:
    return FeedError(Problem(code, message))


def exit_code(problems: list[Problem]) -> int:
    codes = {problem.code for problem in problems if problem.severity == "error"}
    return 4 if UNREACHABLE in codes else 3 if "guard" in codes else 1 if codes else 0
