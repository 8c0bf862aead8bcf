"""Settling the staged commands that depend on which assets exist. That takes the catalog's write lock."""

from pyroaring import BitMap64

from importer.applier.operations import marks
from importer.applier.options import Options
from importer.commands.checker import Checker
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref, describe
from importer.feeds.expressions.expression import Data
from importer.feeds.expressions.keys import identifier
from importer.feeds.run.staging import Staging
from importer.jobs.job import Job
from importer.kinds import ASSET
from importer.readers.objects import Objects
from importer.report.problem import Fault, Problem
from importer.report.wording import plural
from importer.resolvers.cache import Cache
from importer.resolvers.resources import Resolver
from importer.spool import chunked
from importer.store.rows import Mapping
from importer.store.store import Store


def resources_of(store: Store, system: str, entities: list[str]) -> dict[str, int]:
    pairs = {(entity, system) for entity in entities}
    return {entity: pk for entity, pk in store.pluck(Mapping, "entity system", pairs, "entity resource") if pk}


def mapping_command(system: str, entity: str, **fields: object) -> Data:
    return {"resourceType": "Mapping", "identifier": identifier(system, entity), **fields}


def apply_ahead(job: Job, commands: list[Data]) -> None:
    """Commands that a run needs ahead of its own. The user wrote none, so the report does not speak of them."""
    if commands:
        report, known, count = job.report, len(job.report.problems), job.report.commands
        job.apply([Objects(commands)], [], Options())
        report.problems[known:] = [problem for problem in report.problems[known:] if problem.code != "portability"]
        report.commands = count


def rekey(job: Job, system: str, moves: list[tuple[str, str]]) -> None:
    """Pass resources from old entity ids to new ones, which have no resource but may have an orphan."""
    apply_ahead(job, [mapping_command(system, new, syncAction="REMOVE") for _, new in moves])
    apply_ahead(job, [mapping_command(system, old, **identifier(system, new)) for old, new in moves])


class ExistenceChecks:
    def __init__(self, job: Job, system: str, staging: Staging) -> None:
        self._job, self._system, self._staging = job, system, staging
        self.enriched = BitMap64()
        """The assets that the feed only adds values to."""

    def settle(self) -> list[Problem]:
        """Returns the errors."""
        self._move()
        for chunk in chunked(self._staging.conditional()):
            self._staging.withhold(set(chunk) - resources_of(self._job.store, self._system, chunk).keys())
        self._find_enriched()
        errors = []
        for conditional_errors in chunked(self._staging.conditional_errors()):
            present = resources_of(self._job.store, self._system, [entity for entity, _ in conditional_errors])
            errors += [problem for entity, problem in conditional_errors if entity in present]
        return errors[:20]

    def _move(self) -> None:
        """A row whose key has changed keeps its asset, and with it the values that the stream left out."""
        for chunk in chunked(list(self._staging.moves())):
            present = resources_of(self._job.store, self._system, [entity for move in chunk for entity in move])
            moves = [(old, new) for old, new in chunk if old in present and new not in present]
            self._staging.forget_moves(old for old, _ in set(chunk) - set(moves))
            rekey(self._job, self._system, moves)

    def _find_enriched(self) -> None:
        marked = marks.marked(self._job.store)
        checker, absent, example = Checker(self._job.model, []), 0, ""
        for chunk in chunked(self._staging.enriching()):
            commands = {entity: checker.check({"resourceType": "Asset", "identifier": one}, 1) for entity, one in chunk}
            refs = {entity: one.subject for entity, one in commands.items() if isinstance(one, ResourceCommand)}
            resolver = Resolver(Cache(self._job.store))
            resolver.cache.outlines_only = True
            resolver.prefetch(ASSET, list(refs.values()))
            missing = [entity for entity, ref in refs.items() if self._is_missing(resolver, ref, marked)]
            self._staging.withhold(missing)
            absent, example = absent + len(missing), example or "".join(describe(ASSET, refs[e]) for e in missing[:1])
        if absent:
            self._job.warn("skipped", f"there is no asset to enrich for {plural(absent, 'record')}, such as {example}")

    def _is_missing(self, resolver: Resolver, ref: Ref, marked: BitMap64) -> bool:
        """Whether the asset does not exist, or is marked as missing from its own source."""
        try:
            asset = resolver.find(ASSET, ref, "")
        except Fault as fault:  # the job reports any other
            return fault.code == "not-found"
        if asset is None or asset.pk in marked:
            return True
        self.enriched.add(asset.pk)
        return False
