"""The errors of the verbs that manage feeds, with their exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager

from importer.errors import UNREACHABLE, InputError
from importer.report.problem import Fault, Problem


class FeedError(InputError):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.exit_code = exit_code(self.problems)


def error(code: str, message: str) -> FeedError:
    return FeedError(Problem(code, message))


def exit_code(problems: list[Problem]) -> int:
    codes = {problem.code for problem in problems if problem.severity == "error"}
    return 4 if UNREACHABLE in codes else 3 if "guard" in codes else 1 if codes else 0


@contextmanager
def as_feed_errors() -> Iterator[None]:
    try:
        yield
    except InputError as failure:
        raise FeedError(*failure.problems) from None
    except Fault as fault:
        raise FeedError(fault.problem()) from None
