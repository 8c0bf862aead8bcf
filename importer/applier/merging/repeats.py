"""Several commands of one file about the same resource: their lists pool, and the last single value wins."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from pyroaring import BitMap64

from importer.applier.merging.disagreements import Disagreements
from importer.model import facts
from importer.report.problem import Problem
from importer.spool import Groups


class Repeats:
    def __init__(self, warn: Callable[[Problem], None]) -> None:
        self._warn = warn
        self.seen = BitMap64()
        self.across_files: Disagreements | None = None
        """Set if the commands are those of a folder."""
        self._stated: defaultdict[str, BitMap64] = defaultdict(BitMap64)
        self._recent: defaultdict[str, list[int]] = defaultdict(list)
        """Rows not yet in `_stated`, by their commands' keys. Most commands share theirs, so they are filed in bulk."""
        self.out_of_order = False
        """Set once a command has had to wait. From then on "last" needs command numbers."""
        self._numbers: defaultdict[str, Groups] = defaultdict(Groups)
        """By key and row, the commands that gave it a value."""

    def note(self, pk: int, keys: str, number: int) -> None:
        self.seen.add(pk)
        self._recent[keys].append(pk)
        if self.out_of_order:
            for key in _single_values(keys):
                self._numbers[key].add(pk, number)

    def compact(self) -> None:
        for keys, pks in self._recent.items():
            for key in keys.split():
                self._stated[key].update(pks)
        self._recent.clear()

    def stated(self, key: str) -> BitMap64:
        """The rows for which the file has stated a field, or a key of their facts."""
        self.compact()
        return self._stated[key]

    def is_repeat(self, pk: int, number: int) -> bool:
        """Whether a command's own file has stated a row already."""
        return self.across_files.is_in_file_of(number, pk) if self.across_files else pk in self.seen

    def prevails(self, pk: int, key: str, number: int, field: str) -> bool:
        """Whether a command may overwrite a single value with a different one."""
        if pk not in self.stated(key):
            return True
        if self.is_repeat(pk, number):
            message = f'another command in this file gives the same resource a different "{field}"; the last one wins'
            self._warn(Problem("repeat", message, "warning", command=number, path=f"/{field}", cause=f"repeat {field}"))
        return not self.out_of_order or number > self._numbers[key].largest_of(pk)


@lru_cache(maxsize=256)
def _single_values(keys: str) -> list[str]:
    return [key for key in keys.split() if not facts.is_list(key)]
