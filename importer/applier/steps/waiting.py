"""Commands that wait, on disk, for something that a later command may bring."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from importer.applier.context import Context
from importer.commands.command import Command
from importer.kinds import COMMUNITY, MAPPING
from importer.resolvers.faults import Key, Pending
from importer.spool import Spool

Attempt = Callable[[Command], Iterable[Key]]
"""Applies a command and returns the keys that changed hands, or raises `Pending`."""


class Waiting:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_kind = self._new_spools()

    def _new_spools(self) -> defaultdict[int, Spool[Command]]:
        return defaultdict(lambda: Spool(Command, self._context.options.chunk_size))

    def __len__(self) -> int:
        return sum(map(len, self._by_kind.values()))

    def add(self, command: Command) -> None:
        self._by_kind[command.kind].append(command)
        self._context.repeats.out_of_order = True

    def take(self) -> Iterator[list[Command]]:
        """All that wait, containers first and otherwise in the file's order."""
        spools, self._by_kind = self._by_kind, self._new_spools()
        for kind in sorted(spools):
            yield from spools[kind].chunks()

    def retry(self, attempt: Attempt, in_turn: Callable[[list[Command]], Iterator[Command]]) -> None:
        """Try again, round after round, for as long as that helps. `in_turn` loads and writes a chunk."""
        before = None
        while len(self) not in (0, before):
            before = len(self)
            spools, self._by_kind = self._by_kind, self._new_spools()
            for kind in sorted(spools):
                self._round(spools[kind], attempt, in_turn)

    def _round(
        self, spool: Spool[Command], attempt: Attempt, in_turn: Callable[[list[Command]], Iterator[Command]]
    ) -> None:
        # Communities nest and mappings hand keys on, in chains of any length. So that a chain takes one round
        # and not one for each link, such a command is parked until what it waits for turns up.
        parked: dict[int, Command] = {}
        awaited: defaultdict[Key, list[int]] = defaultdict(list)
        for chunk in spool.chunks():
            for first in in_turn(chunk):
                queue = deque([first])
                while queue:
                    command = queue.popleft()
                    try:
                        for key in attempt(command):
                            queue += (parked.pop(number) for number in awaited.pop(key, ()) if number in parked)
                    except Pending as pending:
                        if command.kind == COMMUNITY or (command.kind == MAPPING and pending.code == "conflict"):
                            parked[command.number] = command
                            for key in pending.keys:
                                awaited[key].append(command.number)
                        else:
                            self.add(command)
        for number in sorted(parked):
            self.add(parked[number])
