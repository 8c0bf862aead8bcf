"""The problems of a read, each named by its page or row, target and key."""

from urllib.parse import unquote

from msgspec.structs import replace

from importer.feeds.plugin import FeedSource, Record
from importer.report.ledger import Ledger, shortened
from importer.report.problem import Fault, Problem
from importer.report.wording import quote
from importer.spool import SpillingDict


class ReadProblems:
    def __init__(self, source: FeedSource, feed_file: str) -> None:
        self.source, self._file = source, source.file or feed_file
        self.found = Ledger()
        self._by_cause: SpillingDict[int] = SpillingDict()

    def fail(self, record: Record, target: str, entity: str | None, fault: Fault) -> None:
        if fault.cause and (known := self._by_cause.get(fault.cause)) is not None:
            self.found.entry_for(known).count += 1
            return
        number = self.found.add(self.name(fault.problem(), record.row, record.page, entity or target))
        if fault.cause:
            self._by_cause[fault.cause] = number

    def name(self, problem: Problem, row: int, page: int, entity: str) -> Problem:
        """`entity` may be only a target's name, or empty."""
        target, *key = entity.split(":")
        parts = [self.source.place(row, page), target and f"target {quote(target)}"]
        parts += [f"key {', '.join(quote(unquote(part)) for part in key)}"] if key else []
        problem.message, problem.file = f"{', '.join(filter(None, parts))}: {problem.message}", self._file
        problem.line = row if self.source.unit in ("line", "row") and self.source.file else None
        return problem

    def all(self) -> list[Problem]:
        listed = [
            replace(problem, message=problem.message + f" (in {problem.count:,} records)" * (problem.count > 1))
            for problem in self.found.listed().values()
        ]
        for warning in self.source.warnings:
            warning.file = self._file
        return shortened([*listed, *self.found.rest(), *self.source.warnings])
