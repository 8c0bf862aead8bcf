"""Which commands fall with one that fails after it has been applied.

The file is applied again without the failures until none is left, which alone gives the right result. Following
the chains here saves one such round for every link.
"""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Iterator


class Dependencies:
    """Commands give and need things: a new resource by its `pk`, or a name set free, by `vacancy`."""

    def __init__(self) -> None:
        self._givers, self._given = array("q"), array("q")
        self._needers, self._needed = array("q"), array("q")

    @staticmethod
    def vacancy(name: str, scope: int) -> int:
        return -abs(hash((name, scope))) - 1 >> 1

    def gives(self, number: int, thing: int) -> None:
        self._givers.append(number)
        self._given.append(thing)

    def needs(self, number: int, thing: int) -> None:
        self._needers.append(number)
        self._needed.append(thing)

    def fallout(self, failed: Iterable[int], known: Container[int]) -> Iterator[tuple[int, int]]:
        """(dependent, the command that it falls with), each after the latter. `known` grows as they are yielded."""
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
    """Values by key, in two sorted arrays and not a dict of lists."""

    def __init__(self, keys: "array[int]", values: "array[int]") -> None:
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self._keys, self._values = (array("q", map(column.__getitem__, order)) for column in (keys, values))

    def _span(self, key: int) -> range:
        return range(bisect_left(self._keys, key), bisect_left(self._keys, key + 1))

    def count(self, key: int) -> int:
        return len(self._span(key))

    def of(self, key: int) -> Iterator[int]:
        return map(self._values.__getitem__, self._span(key))
