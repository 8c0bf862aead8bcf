"""The problems of a read, each named by its page or row, target and key."""

from urllib.parse import unquote

from importer.errors import InputError
from importer.feeds.plugin import FeedSource, Record
from importer.report.problem import Fault, Problem
from importer.report.wording import quote

_MOST = 1000


class ReadProblems:
    def __init__(self, source: FeedSource, feed_file: str) -> None:
        self.source, self._file = source, source.file or feed_file
        self.found: list[Problem] = []
        self._by_cause: dict[str, Problem] = {}

    def fail(self, record: Record, target: str, entity: str | None, fault: Fault) -> None:
        problem = fault.problem()
        first = self._by_cause.setdefault(fault.cause, problem) if fault.cause else problem
        if first is not problem:
            first.count += 1
        elif len(self.found) < _MOST:
            self.found.append(self.name(problem, record.row, record.page, entity or target))
        else:
            raise InputError(Problem("limit", f"the read stopped after {_MOST:,} problems", file=self._file))

    def name(self, problem: Problem, row: int, page: int, entity: str) -> Problem:
        """`entity` may be only a target's name, or empty."""
        target, *key = entity.split(":")
        parts = [self.source.place(row, page), target and f"target {quote(target)}"]
        parts += [f"key {', '.join(quote(unquote(part)) for part in key)}"] if key else []
        problem.message, problem.file = f"{', '.join(filter(None, parts))}: {problem.message}", self._file
        problem.line = row if self.source.unit in ("line", "row") and self.source.file else None
        return problem

    def all(self) -> list[Problem]:
        for problem in self._by_cause.values():
            problem.message += f" (in {problem.count:,} records)" * (problem.count > 1)
        self._by_cause.clear()
        for warning in self.source.warnings:
            warning.file = self._file
        return self.found + self.source.warnings
