"""Applying a job's files, one after another."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from copy import deepcopy

from pyroaring import BitMap64

from importer.applier.context import Context
from importer.applier.file_pass import FilePass
from importer.applier.options import Options, ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.problems.failures import Failures
from importer.applier.steps.mappings import stamp_changed
from importer.commands.command import Command
from importer.commands.pipeline import chunks_of
from importer.model.model import Model
from importer.readers.source import Source
from importer.report.problem import Problem
from importer.report.progress import OnProgress, Progress
from importer.resolvers.suggestions import Suggester
from importer.spool import Spool
from importer.store.store import Store


class Applier:
    def __init__(self, store: Store, model: Model, options: Options, now: int, on_progress: OnProgress) -> None:
        self._store, self._model, self._options, self._now = store, model, options, now
        self._on_progress = on_progress
        self._suggester = Suggester(store)
        self._files: list[Failures] = []
        self._bytes_done = self._bytes_in_all = 0
        self._progress = Progress("", 0, 0.0)
        self.outcome = Outcome(aliases=options.merge.aliases) if isinstance(options.merge, ThreeWay) else Outcome()
        self.commands = 0
        self.is_unreadable = False
        """Some file could not be read to its end, so nothing may be kept."""

    def apply(self, sources: Sequence[Source]) -> list[Problem]:
        """Returns the problems, placed and in the order of their files and commands."""
        self._bytes_in_all = sum(source.origin.size for source in sources) or 1
        for source in sources:
            self._files.append(Failures(source.origin.name))
            self._apply_file(source, self._files[-1])
            self._bytes_done += source.origin.size
        stamp_changed(self._store, self.outcome, self._now)
        problems = []
        for source, failures in zip(sources, self._files, strict=True):
            displacing = [problem for problem in self.outcome.displaced.values() if problem.file == failures.file]
            for number, problem in sorted(failures.blame.items()):
                if problem.file == failures.file:
                    problem.blamed.append(number)
            source.locate(self._model, failures.problems)
            source.locate(self._model, displacing)
            problems += sorted(
                failures.problems, key=lambda p: (p.command or self.commands + 1, p.line or 0, p.column or 0)
            )
        for problem in problems:
            if problem.count > 1 and problem.severity == "error":
                problem.message += f" (blocks {problem.count:,} commands)"
        return problems

    def _apply_file(self, source: Source, failures: Failures) -> None:
        """A command that fails after it has changed something is undone by applying the file again without it."""
        may_repeat = self._options.continue_on_error
        kept: Spool[Command] | None = None
        while True:
            outcome = deepcopy(self.outcome) if may_repeat else self.outcome
            with self._store.savepoint() if may_repeat else nullcontext() as savepoint:
                context = Context(self._store, self._model, self._options, outcome, failures, self._now)
                file_pass = FilePass(context, self._announce)
                if kept is None:
                    kept = self._read(source, file_pass, failures)
                else:
                    skipped, failures.unapplied = BitMap64(failures.blame), Spool(Command)
                    for commands in kept.chunks():
                        file_pass.apply(commands, skipped)
                        self._announce("again without the commands that failed")
                if self.is_unreadable:
                    return
                file_pass.finish()
                context.unresolved.report(self._files, self._suggester)
                file_pass.remove()
                if savepoint is None or context.dependencies is None or not context.failed_late:
                    break
                for dependent, cause in context.dependencies.fallout(context.failed_late, failures.blame):
                    failures.block(dependent, failures.blame[cause])
                savepoint.rollback()
        self.outcome = outcome
        for warning in context.warnings.values():
            failures.add(warning)

    def _read(self, source: Source, file_pass: FilePass, failures: Failures) -> Spool[Command]:
        """The first pass. Returns the commands, if there may be another."""
        kept: Spool[Command] = Spool(Command, self._options.chunk_size)
        count_before, none = self.commands, BitMap64()
        with closing(chunks_of(source, self._model, self._options.chunk_size)) as chunks:
            for chunk in chunks:
                for problem in chunk.problems:
                    failures.add(problem)
                # After a file that broke off, what is missing may only be in its unread part.
                if not self.is_unreadable:
                    file_pass.apply(chunk.commands, none)
                if self._options.continue_on_error:
                    for command in chunk.commands:
                        kept.append(command)
                self.is_unreadable |= chunk.fatal
                self.commands = count_before + chunk.count
                done = self._bytes_done + chunk.fraction * source.origin.size
                self._progress = Progress(source.origin.name, self.commands, done / self._bytes_in_all)
                self._on_progress(self._progress)
        return kept

    def _announce(self, stage: str) -> None:
        self._on_progress(self._progress._replace(stage=stage))
