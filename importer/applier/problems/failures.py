"""The problems of one file, each root cause once, and the commands that fail for them."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import repeat

from pyroaring import BitMap64

from importer.commands.command import Command
from importer.readers.folder import Folder, JobInput
from importer.report.ledger import Ledger
from importer.report.problem import Problem
from importer.spool import SpillingDict, Spool

_MOST_ALIKE = 20  # from this many equal mistakes on, they are counted and not listed: a script has made them
_PER_FILE = 2**40  # places in the ledger, which go by file and then by command
_PAGE = 1024


class Failures:
    """A *root* is a problem's number in the job's ledger, which lists only the first problems."""

    def __init__(self, source: JobInput, index: int, ledger: Ledger) -> None:
        self.source, self.index, self._ledger = source, index, ledger
        self.file = source.origin.name
        self.file_of: Callable[[int], int] | None = source.file_of if isinstance(source, Folder) else None
        """For a folder, which is applied as one file: which of its files has a command."""
        self.failed = BitMap64()
        self.unapplied: Spool[Command] = Spool(Command)
        """Commands that might have created something, and did not."""
        self._roots: defaultdict[int, array[int]] = defaultdict(lambda: array("I", repeat(0, _PAGE)))
        """By page of commands, each failed one's first problem."""
        self._by_cause: SpillingDict[int] = SpillingDict()
        self._alike: SpillingDict[int] = SpillingDict()
        self._last_counted = array("I")
        """By root, the last command that it blocked."""

    def add(self, problem: Problem, mistake: str | None = None) -> int:
        """Returns the root that stands for it in the report. Many problems that are the same `mistake` share one."""
        problem.file = self.file
        number = problem.command if problem.severity == "error" else None
        if problem.cause is None and problem.severity == "error" and problem.code in ("schema", "bad-value"):
            mistake = f"{problem.path} {problem.message}"
        causes = [problem.cause] if problem.cause else []
        if mistake:
            self._alike[mistake] = count = (self._alike.get(mistake) or 0) + 1
            causes += [mistake] * (count >= _MOST_ALIKE)
        root = next((known for known in map(self._by_cause.get, causes) if known is not None), None)
        if root is None:
            root = self._ledger.add(problem, self._place(problem.command))
            if number:
                self.blame(number, root)
        elif number:
            self.block(number, root)
            if (first := self._ledger.get(root)) and number < (first.command or 0) and not first.other:
                first.command, first.path, self._ledger.places[root] = number, problem.path, self._place(number)
        for cause in causes:
            self._by_cause[cause] = root
        return root

    def is_news(self, cause: str, code: str, number: int) -> bool:
        """Whether an error would be listed, and so needs a message."""
        return self._ledger.would_list("error", code, self._place(number)) and self._by_cause.get(cause) is None

    def causes(self) -> Iterator[str]:
        return self._by_cause.keys()

    def root_of(self, number: int) -> int:
        """A failed command's first problem."""
        return self._roots[number // _PAGE][number % _PAGE]

    def blame(self, number: int, root: int) -> None:
        """Let a command fail for a problem, unless it has failed already."""
        if number not in self.failed:
            self.failed.add(number)
            self._roots[number // _PAGE][number % _PAGE] = root

    def block(self, number: int, root: int) -> None:
        """Count a command as failing for a problem that is reported already."""
        self._last_counted.extend(repeat(0, root + 1 - len(self._last_counted)))
        is_counted = (number in self.failed and self.root_of(number) == root) or self._last_counted[root] == number
        if not is_counted and self._ledger.places[root] != self._place(number):
            self._ledger.entry_for(root).count += 1
            self._last_counted[root] = number
        self.blame(number, root)

    def listed(self, *, is_only_file: bool) -> list[Problem]:
        """Its problems that are listed, with their commands. Only a job's only file adds its own to the others."""
        ledger = self._ledger
        own = {root: one for root, one in ledger.listed().items() if ledger.places[root] // _PER_FILE == self.index}
        for number in self.failed:
            if (root := self.root_of(number)) in own or (is_only_file and not self.file_of):
                ledger.entry_for(root).blamed.append(number)
        return list(own.values())

    def _place(self, number: int | None) -> int:
        return self.index * _PER_FILE + (number or 0)
