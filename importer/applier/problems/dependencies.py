"""Which commands must be skipped along with one that fails after it has been applied.

Applying the file again until no command fails would give the same result, but take a pass for each link of a chain.
"""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator

from pyroaring import BitMap64


class Dependencies:
    """Commands give and need things. A thing is a new resource's `pk`, or a `freed_name`."""

    def __init__(self) -> None:
        self._givers, self._given = array("q"), array("q")
        self._needers, self._needed = array("q"), array("q")

    @staticmethod
    def freed_name(name: str, scope: int) -> int:
        """A negative number, which no `pk` is. It takes 8 bytes, where keeping the name would take 250."""
        return -1 - hash((name, scope)) % 2**63

    def gives(self, number: int, thing: int) -> None:
        self._givers.append(number)
        self._given.append(thing)

    def needs(self, number: int, thing: int) -> None:
        self._needers.append(number)
        self._needed.append(thing)

    def dependents_of(self, failed: Iterable[int], known: BitMap64) -> Iterator[tuple[int, int]]:
        """Yields (a command, the failed one that it needs), causes first. The caller adds each command to `known`."""
        gifts, needers = _Groups(self._givers, self._given), _Groups(self._needed, self._needers)
        lost = Counter[int]()
        givers = _Groups(self._given, self._givers)
        stack = list(failed)
        while stack:
            number = stack.pop()
            for thing in gifts.of(number):
                lost[thing] += 1
                if lost[thing] == givers.count(thing):
                    for dependent in needers.of(thing):
                        if dependent not in known:
                            yield dependent, number
                            stack.append(dependent)


class _Groups:
    """Values by key, in two sorted arrays: 16 bytes for each, where a dict of lists takes 180."""

    def __init__(self, keys: "array[int]", values: "array[int]") -> None:
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self._keys, self._values = (array("q", map(column.__getitem__, order)) for column in (keys, values))

    def _span(self, key: int) -> range:
        return range(bisect_left(self._keys, key), bisect_left(self._keys, key + 1))

    def count(self, key: int) -> int:
        return len(self._span(key))

    def of(self, key: int) -> Iterator[int]:
        return map(self._values.__getitem__, self._span(key))
