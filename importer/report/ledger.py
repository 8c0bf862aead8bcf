"""Any number of problems in little memory: the first are listed, and the rest are counted by kind."""

from array import array
from collections import Counter
from collections.abc import Iterable

from importer.report.problem import Problem, Severity

MOST_LISTED = 1000
"""Of each severity, so that no warning takes the place of an error."""
_LEAST_OF_A_CODE = 10  # beyond those, so that a flood of one mistake cannot hide a guard or a truncated file

Kind = tuple[Severity, str]


class Ledger:
    """A problem is known by its number here, whether or not it is listed. One that is not takes ten bytes."""

    def __init__(self) -> None:
        self._kept: dict[int, Problem] = {}
        self._kept_of_kind = Counter[Kind]()
        self._room = 2 * MOST_LISTED
        self._last_place: dict[Severity, int] = {}
        """Once a severity has its share, the place of its last problem."""
        self._rest: dict[Kind, Problem] = {}
        self._kinds: dict[Kind, int] = {}
        self._kind_of = array("H")
        self.places = array("Q")
        """Problems need not come in order. Those with the lowest places are listed."""

    def would_list(self, severity: Severity, code: str, place: int | None = None) -> bool:
        """If not, nobody will read the problem's message."""
        place = len(self.places) if place is None else place
        return place <= self._last_place.get(severity, place) or self._kept_of_kind[severity, code] < _LEAST_OF_A_CODE

    def add(self, problem: Problem, place: int | None = None) -> int:
        """By default, its place is after all others."""
        number, kind = len(self.places), (problem.severity, problem.code)
        if not problem.unlisted and self.would_list(*kind, place):
            self._kept[number] = problem
            self._kept_of_kind[kind] += 1
        else:
            self._count(problem)
        self.places.append(number if place is None else place)
        self._kind_of.append(self._kinds.setdefault(kind, len(self._kinds)))
        if len(self._kept) > self._room:
            self._room = len(self.listed()) + MOST_LISTED
        return number

    def get(self, number: int) -> Problem | None:
        """None if it is only counted."""
        return self._kept.get(number)

    def entry_for(self, number: int) -> Problem:
        """The problem, or else the entry that counts it."""
        return self._kept.get(number) or self._rest[list(self._kinds)[self._kind_of[number]]]

    def listed(self) -> dict[int, Problem]:
        """In the order in which they came."""
        of_severity, self._kept_of_kind = Counter[Severity](), Counter()
        for number in sorted(self._kept, key=self.places.__getitem__):
            problem = self._kept[number]
            severity, kind = problem.severity, (problem.severity, problem.code)
            of_severity[severity] += 1
            if of_severity[severity] == MOST_LISTED:
                self._last_place[severity] = self.places[number]
            if of_severity[severity] <= MOST_LISTED or self._kept_of_kind[kind] < _LEAST_OF_A_CODE:
                self._kept_of_kind[kind] += 1
            else:
                self._count(self._kept.pop(number))
        return self._kept

    def rest(self) -> list[Problem]:
        """An entry for each kind of which some are not listed."""
        self.listed()
        for entry in self._rest.values():
            entry.message = f"and {entry.unlisted:,} more of this kind, not listed"
        return list(self._rest.values())

    def all(self) -> list[Problem]:
        return [*self.listed().values(), *self.rest()]

    @property
    def has_errors(self) -> bool:
        return any(severity == "error" for severity, _ in self._kinds)

    def _count(self, problem: Problem) -> None:
        if (kind := (problem.severity, problem.code)) not in self._rest:
            self._rest[kind] = Problem(problem.code, "", problem.severity, count=0)
        entry = self._rest[kind]
        entry.unlisted += problem.unlisted or 1
        entry.count += problem.count
        entry.blamed += problem.blamed


def shortened(problems: Iterable[Problem]) -> list[Problem]:
    """Some of them may be entries that count others."""
    ledger = Ledger()
    for problem in problems:
        ledger.add(problem)
    return ledger.all()


def count_of(problems: Iterable[Problem]) -> int:
    """With those that are not listed."""
    return sum(problem.unlisted or 1 for problem in problems)
