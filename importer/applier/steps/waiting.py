"""Commands that wait, on disk, for something that a later command may bring."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from importer.commands.command import Command
from importer.kinds import COMMUNITY, MAPPING
from importer.resolvers.faults import Key, Pending
from importer.spool import Spool


class Waiting:
    """`attempt` applies a command or raises `Pending`. `in_chunk` loads what a chunk needs, and writes it after."""

    def __init__(
        self,
        chunk_size: int,
        attempt: Callable[[Command], Iterable[Key]],
        in_chunk: Callable[[list[Command]], Iterator[Command]],
    ) -> None:
        self._attempt, self._in_chunk = attempt, in_chunk
        self._by_kind: defaultdict[int, Spool[Command]] = defaultdict(lambda: Spool(Command, chunk_size))

    def __len__(self) -> int:
        return sum(map(len, self._by_kind.values()))

    def add(self, command: Command) -> None:
        self._by_kind[command.kind].append(command)

    def retry(self) -> None:
        """Try again, round after round, for as long as that helps."""
        before = None
        while len(self) not in (0, before):
            before = len(self)
            for commands in self._take_by_kind():
                self._round(commands)

    def give_up(self, fail: Callable[[Command, Pending], None]) -> None:
        """One last try, which tells why each command cannot be applied."""
        for command in chain.from_iterable(self._take_by_kind()):
            try:
                self._attempt(command)
            except Pending as pending:
                fail(command, pending)

    def _take_by_kind(self) -> Iterator[Iterator[Command]]:
        """Containers first, and otherwise in the file's order."""
        for kind in sorted(self._by_kind):
            yield chain.from_iterable(map(self._in_chunk, self._by_kind.pop(kind).chunks()))

    def _round(self, commands: Iterable[Command]) -> None:
        # Communities nest and mappings hand keys on, in chains of any length. So that a chain takes one round
        # and not one for each link, such a command is parked until what it waits for turns up.
        parked: dict[int, Command] = {}
        awaited: defaultdict[Key, list[int]] = defaultdict(list)
        for first in commands:
            queue = deque([first])
            while queue:
                command = queue.popleft()
                try:
                    for key in self._attempt(command):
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
