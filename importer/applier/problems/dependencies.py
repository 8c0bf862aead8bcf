"""Which commands must be skipped along with one that fails after it has been applied.

Applying the file again until no command fails would give the same result, but take a pass for each link of a chain.
"""

from collections.abc import Iterable, Iterator

from pyroaring import BitMap64

from importer.spool import Groups


class Dependencies:
    """Commands give and need things. A thing is a new resource's `pk`, or a `freed_name`."""

    def __init__(self) -> None:
        self._gifts, self._givers, self._needers = Groups(), Groups(), Groups()

    @staticmethod
    def freed_name(name: str, scope: int) -> int:
        """A negative number, which no `pk` is."""
        return -1 - hash((name, scope)) % 2**63

    def gives(self, number: int, thing: int) -> None:
        self._gifts.add(number, thing)
        self._givers.add(thing, number)

    def needs(self, number: int, thing: int) -> None:
        self._needers.add(thing, number)

    def dependents_of(self, failed: Iterable[int], known: BitMap64) -> Iterator[tuple[int, int]]:
        """Yields (a command, the failed one that it needs), causes first. The caller adds each command to `known`."""
        givers_left: dict[int, int] = {}
        stack = list(failed)
        while stack:
            number = stack.pop()
            for thing in self._gifts.of(number):
                if left := (givers_left.pop(thing, 0) or len(self._givers.of(thing))) - 1:
                    givers_left[thing] = left
                    continue
                for dependent in self._needers.of(thing):
                    if dependent not in known:
                        yield dependent, number
                        stack.append(dependent)
