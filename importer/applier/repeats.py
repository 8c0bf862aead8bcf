"""Several commands of one file about the same resource: their lists pool, and the last single value wins."""

from array import array
from collections import defaultdict
from collections.abc import Callable

from pyroaring import BitMap64

from importer.report.problem import Problem

_PAGE = 1024


class Repeats:
    def __init__(self, warn: Callable[[Problem], None]) -> None:
        self._warn = warn
        self.seen = BitMap64()
        self.stated: defaultdict[str, BitMap64] = defaultdict(BitMap64)
        """For each field or key of facts, the rows that the file has stated it for."""
        self.out_of_order = False
        """Set once a command has had to wait. From then on "last" needs command numbers."""
        self._numbers: defaultdict[tuple[str, int], array[int]] = defaultdict(lambda: array("I", bytes(4 * _PAGE)))

    def note(self, pk: int, keys: list[str], number: int) -> None:
        self.seen.add(pk)
        stated = self.stated
        for key in keys:
            stated[key].add(pk)
        if self.out_of_order:
            page, slot = divmod(pk, _PAGE)
            for key in keys:
                if key[0] > "Z":  # a single value: the keys of pooled lists start with a capital
                    numbers = self._numbers[key, page]
                    if number > numbers[slot]:
                        numbers[slot] = number

    def prevails(self, pk: int, key: str, number: int, field: str) -> bool:
        """Whether a command may overwrite a single value with a different one."""
        if pk not in self.stated[key]:
            return True
        message = f'another command in this file gives the same resource a different "{field}"; the last one wins'
        self._warn(Problem("repeat", message, "warning", command=number, path=f"/{field}", cause=f"repeat {field}"))
        page = self._numbers.get((key, pk // _PAGE))
        return page is None or number > page[pk % _PAGE]
