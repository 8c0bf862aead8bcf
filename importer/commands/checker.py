"""Raw commands to typed ones, with every problem that can be found without reading the catalog's resources."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from importer.commands import asset, community, complex_relation, domain, mapping
from importer.commands.binder import Binder, Raw
from importer.commands.command import Chunk, Command, Reading, ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.commands.portability import check_strictly
from importer.commands.resource import add_facts_and_keys
from importer.errors import InputError
from importer.model.model import Model
from importer.readers.fingerprints import Sieve, Sifted, Textual
from importer.readers.json_scanner import TOO_DEEP
from importer.readers.json_values import is_too_deep
from importer.readers.source import Source
from importer.report.problem import Fault, Problem, steps_of
from importer.schemas.schema import Schema
from importer.spool import CHUNK_BYTES

Bind = Callable[[Raw, Binder, FactCollector], Command]

_FORMS: dict[str, tuple[str, Bind]] = {
    "Community": ("communityCommand", community.bind),
    "Domain": ("domainCommand", domain.bind),
    "Asset": ("assetCommand", asset.bind),
    "Complex Relation": ("complexRelationCommand", complex_relation.bind),
    "Mapping": ("mappingCommand", mapping.bind),
}
_NEVER_REMOVES = "we remove this, while an import into Collibra never removes anything"
_MOST_UNCHANGED = 20_000  # in a chunk


def checked_chunks(source: Source, reading: Reading) -> Iterator[Chunk]:
    model, chunk_size, strict, known = reading
    problems: list[Problem] = []
    checker = Checker(model, problems, strict=strict)
    chunk = Chunk([], [], 0, 0.0)
    count = seen = weight = checked = 0
    sieve = None if known is None else Sieve(known, type(source).__name__, checker.warned)
    try:
        for count, (sifted, raw) in enumerate(_sifted(source, model, problems, sieve), 1):
            if isinstance(sifted, int):
                chunk.unchanged_numbers.append(count)
                chunk.unchanged_assets.append(sifted)
                if len(chunk.unchanged_assets) < _MOST_UNCHANGED:
                    continue
            else:
                checked += 1
                command = checker.check(raw, count)
                if len(problems) > seen:
                    if command is not None:
                        command.failed = any(problem.severity == "error" for problem in problems[seen:])
                    seen, sifted = len(problems), b""
                if isinstance(command, ResourceCommand):
                    weight += len(command.facts) + len(command.packed_links)
                    if sieve and sieve.warnings == len(checker.warned):
                        command.fingerprint = sifted
                    chunk.commands.append(command)
                elif command is not None:
                    weight += len(command.description or "")
                    chunk.commands.append(command)
                if checked < chunk_size and weight < CHUNK_BYTES:
                    continue
            yield replace(chunk, problems=problems[:], count=count, fraction=source.fraction_read())
            chunk, seen, weight, checked = Chunk([], [], 0, 0.0), 0, 0, 0
            problems.clear()
    except InputError as error:
        problems += error.problems
        chunk.fatal = True
    yield replace(chunk, problems=problems, count=count, fraction=1.0)


def _sifted(source: Source, model: Model, problems: list[Problem], sieve: Sieve | None) -> Iterator[tuple[Sifted, Any]]:
    if isinstance(source, Textual):
        return source.sift(model, problems, sieve)
    return zip(repeat(b""), source.read(model, problems))


class Checker:
    def __init__(self, model: Model, problems: list[Problem], *, strict: bool = False) -> None:
        self._binder = Binder(model, problems, strict=strict)
        self.warned = self._binder.warned
        self._collector = FactCollector(self._binder)
        self._forms = {name: (Schema("commands", definition), bind) for name, (definition, bind) in _FORMS.items()}
        self._any_command = Schema("commands", "command")

    def check(self, raw: Any, number: int) -> Command | None:
        """None if the command is too broken to tell which resource it is about."""
        self._binder.number = number
        try:
            schema, bind = self._forms[raw["resourceType"]]
        except (KeyError, TypeError):
            self._explain(raw, self._any_command)
            return None
        if not schema.accepts(raw):
            # Bind the fields that are right, so that one run finds their problems too.
            wrong = {step for fault in self._explain(raw, schema) for step in steps_of(fault.path)[:1]}
            raw = {field: value for field, value in raw.items() if field not in wrong}
            if not schema.accepts(raw):
                return None
        self._collector.start()
        command = bind(raw, self._binder, self._collector)
        if self._binder.strict:
            check_strictly(raw, self._binder)
        if "syncAction" in raw:
            command.action = raw["syncAction"]
            if command.action == "REMOVE":
                self._binder.warn("REMOVE", _NEVER_REMOVES, "/syncAction")
        if isinstance(command, ResourceCommand):
            add_facts_and_keys(command, self._collector)
        return command

    def _explain(self, raw: Any, schema: Schema) -> list[Fault]:
        if is_too_deep(raw):
            faults = [Fault("limit", TOO_DEEP)]
        elif isinstance(raw, list):
            faults = [Fault("schema", "this is a nested array, not a command; join the arrays into one")]
        else:
            faults = schema.explain(raw) or [Fault("schema", "this is not a valid command")]
        for fault in faults:
            self._binder.fail(fault, "")
        return faults
