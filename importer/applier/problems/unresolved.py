"""References that found nothing by the file's end, traced to their root causes."""

from collections.abc import Iterator
from typing import Any

import msgspec

from importer.applier.problems.failures import Failures
from importer.applier.workspace import Workspace
from importer.commands.command import Command, MappingCommand
from importer.commands.reference import Ref, describe
from importer.kinds import COMMUNITY, CONTAINER_KIND, DOMAIN
from importer.report.problem import Problem
from importer.report.wording import listing, quote
from importer.resolvers.faults import Key, Missing, key_for_name, key_for_pair, keys_of
from importer.resolvers.lookahead import look_ahead
from importer.resolvers.suggestions import Suggester
from importer.spool import Spool

Creator = tuple[Failures, int]
"""A failed command, of this file or an earlier one, that would have created what is missing."""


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
        self._wanted: set[Key] = set()

    def add(self, number: int, missing: Missing) -> None:
        miss = _Miss(number, missing.kind, missing.ref, missing.scope, missing.path, missing.message, missing.keys)
        miss.lacks = missing.lacks
        self._misses.append(miss)
        self._wanted.update(missing.keys)

    def report(self, files: list[Failures], suggester: Suggester) -> None:
        """`files` are the job's so far, this one last."""
        if not self._wanted:
            return
        creators = self._creators(files)
        waiting_creators = {number for failures, number in creators.values() if failures is self._failures}
        waits: dict[int, tuple[Creator, _Miss]] = {}
        for miss in self._misses:
            creator = next((creators[key] for key in miss.keys if key in creators), None)
            if creator is None:
                self._report_root(miss, suggester)
            elif miss.number in waiting_creators:
                waits.setdefault(miss.number, (creator, miss))
        for miss in self._misses:
            if creator := next((creators[key] for key in miss.keys if key in creators), None):
                self._failures.block(miss.number, self._root(creator, waits))

    def _report_root(self, miss: _Miss, suggester: Suggester) -> None:
        cause = repr(miss.keys)
        is_known = self._failures.known(cause)
        problem = Problem("not-found", "") if is_known else suggester.not_found(miss.kind, miss.ref, miss.scope)
        if advice := miss.advice:
            problem.message += f" {advice[0].upper()}{advice[1:]}" if problem.suggestions else f"; {advice}"
        if miss.lacks:
            problem.before_lacks = problem.message
            problem.message += f" {listing(map(quote, miss.lacks))}"
        field = "id" if miss.ref.id else "externalEntityId" if miss.ref.pair else "name"
        path = miss.path if miss.kind is None or miss.ref.legs else f"{miss.path}/{field}"
        problem.command, problem.path, problem.cause, problem.lacks = miss.number, path, cause, miss.lacks
        self._failures.add(problem)

    def _root(self, creator: Creator, waits: dict[int, tuple[Creator, _Miss]]) -> Problem:
        """Follow the creators that only waited for another one, and blame them all on the problem at the end."""
        chain: dict[int, None] = {}
        failures, number = creator
        while number not in failures.blame and number not in chain:
            chain[number] = None
            (failures, number), _ = waits[number]
        if number not in failures.blame:
            miss = waits[number][1]
            what = "a community cannot be its own ancestor" if miss.kind == COMMUNITY else "they wait in a circle"
            message = f"{describe(miss.kind, miss.ref)} needs this command to come first: {what}"
            failures.add(Problem("conflict", message, command=number, path=miss.path))
        root = failures.blame[number]
        for link in chain:
            self._failures.block(link, root)
        return root

    def _creators(self, files: list[Failures]) -> dict[Key, Creator]:
        creators: dict[Key, Creator] = {}
        for failures in files:
            for commands in failures.unapplied.chunks():
                look_ahead(self._resolver, commands)
                for command in commands:
                    for key in self._wanted.intersection(self._keys_created_by(command)):
                        creators.setdefault(key, (failures, command.number))
                self._writer.flush()
        return creators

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
