"""Rows that leave out what the row above says."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from importer.readers.tables.formats.grid import Row


class Continuation:
    """Completes a row that only adds values to the lists above it, or a dictionary's column that omits its table."""

    def __init__(self, name: int, lists: Collection[int], ignored: Collection[int], containers: Sequence[int]) -> None:
        """All are columns. `name` names a row's asset, and `containers` are a dictionary's, from database to table."""
        self._name, self._lists, self._ignored, self._containers = name, lists, ignored, containers
        self.numbers: list[int] = []
        """The rows that have been completed."""

    def completed(self, rows: Iterable[Row]) -> Iterator[Row]:
        name, containers = self._name, self._containers
        last = 0
        above: list[str] = []
        typed_above: Collection[int] = ()
        for number, cells, typed in rows:
            if (containers or len(cells) <= name or not cells[name]) and above and number == last + 1:
                cells += [""] * (len(above) - len(cells))
                if taken := [column for column in self._left_out(cells) if column < len(above) and above[column]]:
                    self.numbers.append(number)
                    typed = [*typed, *(column for column in typed_above if column in taken)]
                    for column in taken:
                        cells[column] = above[column]
            last, above, typed_above = number, cells, typed
            yield number, cells, typed

    def _left_out(self, cells: list[str]) -> list[int]:
        if all(column in self._lists or column in self._ignored for column, cell in enumerate(cells) if cell):
            return [column for column in range(len(cells)) if column not in self._lists]
        stated = [column < len(cells) and bool(cells[column]) for column in self._containers]
        if stated and (stated[-1] or (self._name < len(cells) and cells[self._name])):
            return list(self._containers[: [*stated, True].index(True)])
        return []
