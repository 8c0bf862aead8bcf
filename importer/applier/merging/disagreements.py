"""Two files of a folder that give one resource different values. Neither may win, since a folder has no order."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count

from pyroaring import BitMap64

from importer.applier.problems.collector import Problems
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand
from importer.commands.resource import CONTAINER, DISPLAY_NAME, NAME, STATUS, TYPE
from importer.kinds import CONTAINER_FIELD
from importer.model import facts
from importer.report.problem import Problem, pointer
from importer.report.wording import listing, quote
from importer.spool import Spool

_Entry = tuple[int, int, Command]
"""A row, the container or the mapped resource that a command gives it, and that command."""
_Statement = tuple[int, set[str]]
"""A command's number, and the values that its file gives under one key."""

_ROWS_AT_A_TIME = 10_000
_MOST_LISTED = 100
_TARGET = "target"


class Disagreements:
    """Commands wait on disk. Only those about a row that several files state are read again."""

    def __init__(
        self, workspace: Workspace, problems: Problems, file_of: Callable[[int], int], adds: Callable[[str], bool]
    ) -> None:
        """`adds` says whether the job was asked to join the values under a key."""
        self._workspace, self._problems, self._file_of, self._adds = workspace, problems, file_of, adds
        self._entries: Spool[_Entry] = Spool(_Entry, 500)
        self._by_file: defaultdict[int, BitMap64] = defaultdict(BitMap64)
        self._stated_rows = BitMap64()
        self._removals: dict[int, list[Problem]] = {}
        self._found = count()

    def note(self, pk: int, place: int, command: Command) -> None:
        self._by_file[self._file_of(command.number)].add(pk)
        self._entries.append((pk, place, command))

    def is_in_file_of(self, number: int, pk: int) -> bool:
        """Whether a command's own file has stated a row."""
        return pk in self._by_file[self._file_of(number)]

    def report(self) -> None:
        shared = BitMap64()
        for pks in self._by_file.values():
            shared |= self._stated_rows & pks
            self._stated_rows |= pks
        parts: defaultdict[int, Spool[_Entry]] = defaultdict(lambda: Spool(_Entry, 100))
        for entry in self._entries if shared else ():
            if entry[0] in shared:
                parts[shared.rank(entry[0]) // _ROWS_AT_A_TIME].append(entry)
        for part in parts.values():
            by_row: defaultdict[int, list[_Entry]] = defaultdict(list)
            for entry in part:
                by_row[entry[0]].append(entry)
            for entries in by_row.values():
                self._compare(sorted(entries, key=lambda entry: entry[2].number))
            self._workspace.writer.flush()

    def contests(self, number: int, pk: int, name: str) -> bool:
        """Whether another file states the row that a command removes. `report_removals` will then fail both."""
        if pk not in self._stated_rows or self.is_in_file_of(number, pk):
            return False
        problem = Problem("conflict", f"this removes {name}, which is stated in", command=number, path="/syncAction")
        self._removals.setdefault(pk, []).append(problem)
        return True

    def report_removals(self) -> None:
        for pk, _, command in self._entries if self._removals else ():
            for problem in self._removals.pop(pk, ()):
                self._problems.fail_both(problem, command.number, "/identifier")

    def _compare(self, entries: list[_Entry]) -> None:
        """Within a file, lists pool and the last single value wins."""
        by_key: defaultdict[str, dict[int, _Statement]] = defaultdict(dict)
        for _, place, command in entries:
            file = self._file_of(command.number)
            for key, values in self._stated(command, place):
                pooled = by_key[key].get(file) if facts.is_list(key) else None
                by_key[key][file] = command.number, {*values, *(pooled[1] if pooled else ())}
        for key, by_file in by_key.items():
            first, *others = by_file.values()
            for other in others:
                if other[1] != first[1]:
                    self._fail(entries[0], key, other, first)

    def _stated(self, command: Command, place: int) -> Iterator[tuple[str, list[str]]]:
        """All but tags, relations and legs, to which each file may add."""
        fields: dict[str, object]
        if isinstance(command, MappingCommand):
            fields = {_TARGET: place, "externalEntityUrl": command.url, "description": command.description}
            fields |= {"externalSystemId": command.new_system, "externalEntityId": command.new_entity}
        else:
            fields = {NAME: command.name, DISPLAY_NAME: command.display_name, CONTAINER: place}
            fields |= {TYPE: command.type, STATUS: command.status}
            for key, values in facts.decode(command.facts).items():
                if key != facts.TAGS and not (key[0] == facts.ATTRIBUTE and self._adds(key)):
                    yield key, values
        yield from ((key, [str(value)]) for key, value in fields.items() if value)

    def _fail(self, entry: _Entry, key: str, here: _Statement, there: _Statement) -> None:
        (pk, _, command), resolver = entry, self._workspace.resolver
        subject = "this mapping" if isinstance(command, MappingCommand) else resolver.describe(resolver.get(pk))
        steps = self._steps(command.kind, key)
        ours, theirs = (self._in_words(key, values) for _, values in (here, there))
        message = f"two files disagree on the {quote(steps[-1])} of {subject}: it is {ours} here, and {theirs} in"
        cause = f"disagreement {key}" if next(self._found) >= _MOST_LISTED else None
        path = pointer(*steps)
        self._problems.fail_both(Problem("conflict", message, command=here[0], path=path, cause=cause), there[0], path)

    def _steps(self, kind: int, key: str) -> tuple[str, ...]:
        """Where a command has a key's values."""
        if entry := facts.entry_of(key):
            return "attributes" if key[0] == facts.ATTRIBUTE else "responsibilities", self._workspace.model[entry].name
        return (CONTAINER_FIELD[kind] if key == CONTAINER else "displayName" if key == DISPLAY_NAME else key,)

    def _in_words(self, key: str, values: set[str]) -> str:
        resolver = self._workspace.resolver
        if key in (CONTAINER, _TARGET):
            return resolver.describe(resolver.get(int(min(values))))
        if key in (TYPE, STATUS) or key[0] == facts.OWNERS:
            values = {self._workspace.model[int(pk)].name for pk in values}
        return listing(map(quote, sorted(values)), most=3) or "empty"
