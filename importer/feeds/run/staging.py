"""A read's commands, put aside on disk until the catalog's write lock is ours."""

import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from pyroaring import BitMap64

from importer.feeds.expressions.expression import Data, Steps
from importer.feeds.mapping.mapper import CommandSink
from importer.feeds.plugin import Record
from importer.feeds.run.problems import ReadProblems
from importer.model.model import Model
from importer.readers.fingerprints import Sieve, Sifted
from importer.readers.json_scanner import MAX_COMMAND_BYTES
from importer.readers.json_values import scrub_text
from importer.readers.origin import Origin
from importer.report.problem import Fault, Problem
from importer.spool import chunked, scratch

# A row of `given` for each time that a record gave an entity. A delete has no command, and so no number or digest.
_TABLES = """
CREATE TABLE given (number INTEGER, entity TEXT, parent TEXT, digest INTEGER, row INTEGER, page INTEGER);
CREATE TABLE kept (entity TEXT, field TEXT, name TEXT);
CREATE TABLE conditional (entity TEXT PRIMARY KEY, asset BLOB);
CREATE TABLE moves (old TEXT PRIMARY KEY, new TEXT);
CREATE TABLE conditional_errors (entity TEXT, problem BLOB)
"""
_REPEATS = """
SELECT entity, number, digest, row, page FROM given
WHERE entity IN (SELECT entity FROM given GROUP BY entity HAVING count(*) > 1) ORDER BY entity, rowid {order}
"""
_encode = msgspec.json.Encoder().encode


class Staging(CommandSink):
    """The commands go to a temporary file, and what must be looked up about them to a temporary database."""

    def __init__(self, problems: ReadProblems) -> None:
        self._problems = problems
        self.fail = problems.fail
        self._file = tempfile.TemporaryFile(buffering=2**18)  # noqa: SIM115 - lives as long as the staging
        weakref.finalize(self, self._file.close)
        self._index = scratch(self, _TABLES)
        self._rows: list[tuple[Any, ...]] = []
        self._recent: dict[str, tuple[int, str | None]] = {}
        self._count = 0
        self._skipped = BitMap64()
        self.truncated: set[str] = set()
        """The names of targets."""

    def state(self, record: Record, entity: str, parent: str | None, command: Data) -> None:
        line = _encode(command)
        digest = hash(line)
        if self._recent.get(entity) == (digest, parent):  # such as the schema that each of its tables repeats
            return
        if b"\\u0000" in line:
            for fault in scrub_text(msgspec.json.decode(line)):
                raise fault
        if len(line) > MAX_COMMAND_BYTES:
            raise Fault("limit", f"this command is larger than the limit of {MAX_COMMAND_BYTES >> 20} MB")
        self._recent[entity] = digest, parent
        self._count += 1
        self._file.write(line + b"\n")
        self._note(self._count, entity, parent, digest, record.row, record.page)

    def delete(self, record: Record, entity: str) -> None:
        self._recent.pop(entity, None)
        self._note(None, entity, None, None, record.row, record.page)

    def keep_stored(self, entity: str, parts: list[Steps]) -> None:
        self._index.executemany("INSERT INTO kept VALUES (?, ?, ?)", [(entity, *part, "")[:3] for part in parts])

    def only_if_present(self, entity: str, asset: Data | None = None) -> None:
        self._index.execute("INSERT OR IGNORE INTO conditional VALUES (?, ?)", (entity, asset and _encode(asset)))

    def move(self, old: str, new: str) -> None:
        self._index.execute("INSERT OR IGNORE INTO moves VALUES (?, ?)", (old, new))

    def truncate(self, target: str) -> None:
        self.truncated.add(target)

    def fail_if_present(self, record: Record, entity: str, fault: Fault) -> None:
        problem = self._problems.name(Problem(fault.code, fault.message), record.row, record.page, entity)
        self._index.execute("INSERT INTO conditional_errors VALUES (?, ?)", (entity, _encode(problem)))

    def _note(self, *row: Any) -> None:
        self._rows.append(row)
        if len(self._rows) >= 5000:
            self._flush()

    def _flush(self) -> None:
        self._index.executemany("INSERT INTO given VALUES (?, ?, ?, ?, ?, ?)", self._rows)
        self._rows, self._recent = [], {}

    @property
    def has_errors(self) -> bool:
        return self._problems.found.has_errors

    @contextmanager
    def superseding(self) -> Iterator[None]:
        """Wraps another read of the source. Its commands replace the earlier ones for the same entities."""
        self._index_entities()
        [[last]] = self._index.execute("SELECT coalesce(max(rowid), 0) FROM given")
        yield
        self._flush()
        earlier = "FROM given WHERE rowid <= ?1 AND entity IN (SELECT entity FROM given WHERE rowid > ?1)"
        self._skipped.update(number or 0 for (number,) in self._index.execute(f"SELECT number {earlier}", [last]))
        self._index.execute(f"DELETE {earlier}", [last])

    def lacking(self, entities: Iterable[str]) -> Iterator[str]:
        """Those of the entities that no record gave."""
        self._index_entities()
        query = "SELECT j.value FROM json_each(?) j WHERE NOT EXISTS (SELECT 1 FROM given WHERE entity = j.value)"
        for chunk in chunked(entities):
            yield from (entity for (entity,) in self._index.execute(query, [_encode(chunk).decode()]).fetchall())

    def _index_entities(self) -> None:
        self._flush()
        self._index.execute("CREATE INDEX IF NOT EXISTS by_entity ON given (entity)")

    def _index_parents(self) -> None:
        self._index.execute("CREATE INDEX IF NOT EXISTS by_parent ON given (parent) WHERE parent IS NOT NULL")

    def close(self, *, last_wins: bool) -> None:
        """Settle the keys that were given more than once."""
        self._index_entities()
        winner: tuple[Any, ...] = (None,)
        for row in self._index.execute(_REPEATS.format(order="DESC" if last_wins else "ASC")):
            entity, number, digest, *place = row
            if entity != winner[0]:
                winner = row
                continue
            self._skipped.add(number or 0)
            if digest != winner[2] and not last_wins:
                message = f"{self._problems.source.place(*winner[3:])} has this key too, with different content"
                self.fail(Record({}, *place), "", entity, Fault("conflict", message))

    def withhold(self, entities: Collection[str], by: str = "entity") -> None:
        """Drop these entities' commands, and those of their children that no other record gives."""
        if not entities:
            return
        self._index_parents()
        rows, among = f"FROM given WHERE {by} IN (SELECT value FROM json_each(?))", [_encode(list(entities)).decode()]
        taken = self._index.execute(f"SELECT number, entity {rows}", among).fetchall()
        self._index.execute(f"DELETE {rows}", among)
        self._skipped.update(number or 0 for number, _ in taken)
        orphans = []
        for entity in {entity for _, entity in taken}:
            numbers = [n for (n,) in self._index.execute("SELECT number FROM given WHERE entity = ?", [entity]) if n]
            if not numbers:
                orphans.append(entity)
            elif all(number in self._skipped for number in numbers):
                self._skipped.remove(max(numbers))
        self.withhold(orphans, "parent")

    def conditional(self) -> Iterator[str]:
        return (entity for (entity,) in self._index.execute("SELECT entity FROM conditional WHERE asset IS NULL"))

    def enriching(self) -> Iterator[tuple[str, Data]]:
        """Each entity with its asset's identifier."""
        rows = self._index.execute("SELECT * FROM conditional WHERE asset IS NOT NULL")
        return ((entity, msgspec.json.decode(asset)) for entity, asset in rows)

    def moves(self) -> Iterator[tuple[str, str]]:
        return self._index.execute("SELECT * FROM moves")

    def forget_moves(self, old: Iterable[str]) -> None:
        self._index.executemany("DELETE FROM moves WHERE old = ?", ([entity] for entity in old))

    def conditional_errors(self) -> Iterator[tuple[str, Problem]]:
        rows = self._index.execute("SELECT * FROM conditional_errors")
        return ((entity, msgspec.json.decode(problem, type=Problem)) for entity, problem in rows)

    def commands(self, name: str) -> "StagedCommands":
        return StagedCommands(Origin.of_temporary(self._file, name), self._skipped, self._locate)

    def _locate(self, problems: list[Problem]) -> None:
        self._index.execute("CREATE INDEX IF NOT EXISTS by_number ON given (number)")
        written = BitMap64(range(1, self._count + 1)) - self._skipped
        for problem in problems:
            if problem.command:
                query = "SELECT row, page, entity FROM given WHERE number = ?"
                self._problems.name(problem, *self._index.execute(query, [written[problem.command - 1]]).fetchone())
                problem.command = None  # its number means nothing to someone who wrote no commands

    def deleted(self) -> Iterator[str]:
        return (entity for (entity,) in self._index.execute("SELECT DISTINCT entity FROM given WHERE number IS NULL"))

    def stated(self, target: str) -> Iterator[str]:
        query = "SELECT DISTINCT entity FROM given WHERE entity > ? AND entity < ? AND number IS NOT NULL"
        return (entity for (entity,) in self._index.execute(query, [f"{target}:", f"{target};"]))

    def children(self, parents: list[str]) -> set[tuple[str, str]]:
        """The children that this read gave for these parents, as (parent, child)."""
        self._index_parents()
        query = "SELECT g.parent, g.entity FROM json_each(?) j CROSS JOIN given g ON g.parent = j.value"
        return set(self._index.execute(query, [_encode(parents).decode()]))

    def kept(self) -> Iterator[tuple[str, str, str]]:
        """The values to leave as they are stored, as (entity, field, name within the field)."""
        return self._index.execute("SELECT * FROM kept")


class StagedCommands:
    """The staged commands, as a job's `Source`."""

    def __init__(self, origin: Origin, skipped: BitMap64, locate: Callable[[list[Problem]], None]) -> None:
        self.origin, self._skipped, self._locate = origin, skipped, locate
        self._bytes_read = 0

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_locate": None}  # the child process only reads

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        return (command for _, command in self.sift(model, problems, None))

    def sift(self, model: Model, problems: list[Problem], sieve: Sieve | None) -> Iterator[tuple[Sifted, Any]]:
        decode, skipped = msgspec.json.Decoder().decode, self._skipped
        self._bytes_read = 0
        with self.origin.open() as file:
            for number, line in enumerate(file, 1):
                self._bytes_read += len(line)
                if number not in skipped:
                    sifted = sieve.sift([line])[0] if sieve else b""
                    yield sifted, None if isinstance(sifted, int) else decode(line)

    def fraction_read(self) -> float:
        return self._bytes_read / (self.origin.size or 1)

    def locate(self, model: Model, problems: list[Problem]) -> None:
        if problems:
            self._locate(problems)
