"""References that found nothing by the file's end, traced to their root causes."""

from collections.abc import Iterator
from typing import Any

import msgspec
from pyroaring import BitMap64

from importer.applier.problems.failures import Failures
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand
from importer.commands.reference import Ref, describe
from importer.kinds import COMMUNITY, CONTAINER_KIND, DOMAIN
from importer.readers.folder import Folder
from importer.readers.source import Tabular
from importer.report.problem import Problem
from importer.report.wording import listing, quote
from importer.resolvers.faults import Key, Missing, key_for_name, key_for_pair, keys_of
from importer.resolvers.lookahead import look_ahead
from importer.resolvers.suggestions import Suggester
from importer.spool import SpillingDict, Spool

Creator = tuple[int, int]
"""The file's index and the number of a failed command that would have created what is missing."""


class _Miss(msgspec.Struct, array_like=True, gc=False):
    """A `Missing` fault in a form that can wait on disk."""

    number: int
    kind: int | None
    ref: Ref
    scope: int | None
    path: str
    advice: str
    keys: tuple[tuple[Any, ...], ...]
    lacks: tuple[str, ...] = ()


class Unresolved:
    def __init__(self, workspace: Workspace, failures: Failures) -> None:
        self._resolver, self._writer, self._failures = workspace.resolver, workspace.writer, failures
        self._misses: Spool[_Miss] = Spool(_Miss)
        self._wanted: SpillingDict[bool] = SpillingDict()

    def add(self, number: int, missing: Missing) -> None:
        miss = _Miss(number, missing.kind, missing.ref, missing.scope, missing.path, missing.message, missing.keys)
        miss.lacks = missing.lacks
        self._misses.append(miss)
        for key in missing.keys:
            self._wanted[repr(key)] = True

    def report(self, files: list[Failures], suggester: Suggester) -> None:
        """`files` are the job's so far, this one last."""
        if not self._wanted:
            return
        creators, waiting_creators = self._creators(files)
        waits: SpillingDict[tuple[Creator, _Miss]] = SpillingDict()
        blocked: Spool[tuple[int, Creator]] = Spool(tuple[int, Creator])
        for miss in self._misses:
            if creator := next(filter(None, map(creators.get, map(repr, miss.keys))), None):
                blocked.append((miss.number, creator))
                if miss.number in waiting_creators:
                    waits.setdefault(str(miss.number), (creator, miss))
            else:
                self._report_root(miss, suggester)
        for number, creator in blocked:
            self._failures.block(number, self._root(files, creator, waits))

    def _report_root(self, miss: _Miss, suggester: Suggester) -> None:
        cause = repr(miss.keys)
        is_news = self._failures.is_news(cause, "not-found", miss.number)
        problem = suggester.not_found(miss.kind, miss.ref, miss.scope) if is_news else Problem("not-found", "")
        if advice := miss.advice:
            problem.message += f" {advice[0].upper()}{advice[1:]}" if problem.suggestions else f"; {advice}"
        if miss.lacks:
            problem.before_lacks = problem.message
            problem.message += f" {listing(map(quote, miss.lacks))}"
        field = "id" if miss.ref.id else "externalEntityId" if miss.ref.pair else "name"
        path = miss.path if miss.kind is None or miss.ref.legs else f"{miss.path}/{field}"
        problem.command, problem.path, problem.cause, problem.lacks = miss.number, path, cause, miss.lacks
        self._failures.add(problem, self._missing_column(miss))

    def _missing_column(self, miss: _Miss) -> str | None:
        """Rows of a table that lack their type are one mistake, whatever their names."""
        file = self._failures.source
        if miss.lacks == ("type",):
            file = file.files[file.file_of(miss.number)] if isinstance(file, Folder) else file
            if isinstance(file, Tabular):
                return f"{file.origin.name} {miss.kind} {miss.path} lacks its type"
        return None

    def _root(self, files: list[Failures], creator: Creator, waits: SpillingDict[tuple[Creator, _Miss]]) -> int:
        """Follow the creators that only waited for another one, and blame them all on the problem at the end."""
        chain: dict[int, _Miss] = {}
        index, number = creator
        while number not in files[index].failed and number not in chain:
            wait = waits.get(str(number))
            assert wait is not None
            chain[number] = wait[1]
            index, number = wait[0]
        failures = files[index]
        if number not in failures.failed:
            miss = chain[number]
            what = "a community cannot be its own ancestor" if miss.kind == COMMUNITY else "they wait in a circle"
            message = f"{describe(miss.kind, miss.ref)} needs this command to come first: {what}"
            failures.add(Problem("conflict", message, command=number, path=miss.path))
        root = failures.root_of(number)
        for link in chain:
            self._failures.block(link, root)
        return root

    def _creators(self, files: list[Failures]) -> tuple[SpillingDict[Creator], BitMap64]:
        """By the key of what is missing; and the numbers of those in this file."""
        creators: SpillingDict[Creator] = SpillingDict()
        in_this_file = BitMap64()
        for failures in files:
            for commands in failures.unapplied.chunks():
                look_ahead(self._resolver, commands)
                for command in commands:
                    for key in map(repr, self._keys_created_by(command)):
                        if self._wanted.get(key) and not creators.get(key):
                            creators[key] = failures.index, command.number
                            in_this_file.update([command.number] if failures is self._failures else ())
                self._writer.flush()
        return creators, in_this_file

    def _keys_created_by(self, command: Command) -> Iterator[Key]:
        if isinstance(command, MappingCommand):
            entity, system = command.new_entity or command.entity, command.new_system or command.system
            if entity and system:
                yield key_for_pair((entity, system))
            return
        kind, subject = command.kind, command.subject
        yield from keys_of(None, subject, None)
        container = command.container or subject.container
        if name := command.name or subject.name:
            home = container and self._resolver.peek(CONTAINER_KIND[kind], container)
            if kind == COMMUNITY or home:
                yield key_for_name(kind, name, home.pk if home and kind != COMMUNITY else 0)
            if kind == DOMAIN:
                yield key_for_name(kind, name, None)
