"""Applying a job's files, one after another. A folder counts as one file. `Applier._apply_file` is the pipeline."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import deepcopy

from pyroaring import BitMap64

from importer.applier.file_pass import FilePass
from importer.applier.options import Options, ThreeWay
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.problems.failures import Failures
from importer.applier.problems.skipped import skipped
from importer.applier.steps.mappings import stamp_changed
from importer.applier.steps.receipts import Unchanged
from importer.applier.workspace import Workspace
from importer.applier.writer import Writer
from importer.commands.command import Command, Reading
from importer.commands.pipeline import chunks_of
from importer.model.model import Model
from importer.readers.fingerprints import Known
from importer.readers.folder import Folder, JobInput
from importer.receipts.receipts import Receipts
from importer.report.ledger import Ledger
from importer.report.problem import Problem
from importer.report.progress import OnProgress, Progress
from importer.resolvers.cache import Cache
from importer.resolvers.resources import Resolver
from importer.resolvers.suggestions import Suggester
from importer.spool import Spool
from importer.store.store import Store


class Applier:
    def __init__(self, store: Store, model: Model, options: Options, now: int, on_progress: OnProgress) -> None:
        self._store, self._model, self._options, self._now = store, model, options, now
        self._on_progress = on_progress
        self._progress = Progress("", 0, 0.0)
        self._known: Known | None = None
        self._unchanged: Unchanged | None = None
        """Of the file at hand."""
        self.is_unreadable = False
        """Some file could not be read to its end, so nothing may be kept."""

    def apply(self, sources: Sequence[JobInput]) -> list[Problem]:
        """Returns the problems, placed and in the order of their files and commands."""
        self._bytes_in_all = sum(source.origin.size for source in sources) or 1
        if self._options.receipts:
            self._apply_all_but_unchanged(sources, self._options.receipts)
        else:
            self._apply_files(sources)
        stamp_changed(self._store, self.outcome, self._now)
        return self._placed_problems()

    def _apply_all_but_unchanged(self, sources: Sequence[JobInput], receipts: Receipts) -> None:
        """If the other commands have changed what a skipped one relies on, all are applied again, with that one."""
        is_unreadable = self.is_unreadable
        while True:
            self._known = receipts.known(self._options.receipts_in_memory)
            with self._store.savepoint() as savepoint:
                self._apply_files(sources)
                self._known = None
                if not receipts.void_disturbed():
                    return
                savepoint.rollback()
            self.is_unreadable = is_unreadable

    def _apply_files(self, sources: Sequence[JobInput]) -> None:
        merge, receipts = self._options.merge, self._options.receipts
        self.outcome = Outcome(aliases=deepcopy(merge.aliases)) if isinstance(merge, ThreeWay) else Outcome()
        self.commands = self._bytes_done = 0
        self._suggester, self._ledger, self._files = Suggester(self._store), Ledger(), list[Failures]()
        for index, source in enumerate(sources):
            failures = Failures(source, index, self._ledger)
            self._files.append(failures)
            self._unchanged = Unchanged(receipts) if receipts else None
            with closing(self._read(source, failures)) as chunks:
                if self._options.continue_on_error:
                    self._apply_all_but_failures(chunks, failures)
                else:
                    self._apply_file(chunks, self.outcome, failures)
            self._bytes_done += source.origin.size

    def skipped(self) -> list[dict[str, str]]:
        return [entry for failures in self._files for entry in skipped(failures, self._model)]

    def causes(self) -> Iterator[str]:
        """Of all problems, also those that are not listed."""
        return (cause for failures in self._files for cause in failures.causes())

    def _apply_file(self, chunks: Iterable[list[Command]], outcome: Outcome, failures: Failures) -> bool:
        """One pass over a file. Returns False if its changes must be rolled back, and the file applied again."""
        resolver = Resolver(Cache(self._store), outcome.aliases)
        receipts = self._options.receipts
        writer = Writer(resolver.cache, receipts.redefined if receipts else BitMap64())
        workspace = Workspace(self._store, self._model, self._options, resolver, writer, writer.unwritten_from)
        problems = Problems(workspace, failures)
        file = FilePass(workspace, problems, outcome, self._unchanged, self._now, self._announce)
        for commands in chunks:
            file.apply(commands)
        file.list_unchanged()
        if self.is_unreadable:
            return True
        file.apply_waiting_commands()
        file.compare_files()
        file.settle_names_and_legs()
        file.attach_relations()
        file.check_references()
        problems.unresolved.report(self._files, self._suggester)
        if not problems.needs_another_pass:  # or what a failed command has done could make others fail
            file.apply_removals()
            file.check_changed_types()
        if problems.needs_another_pass:
            problems.block_dependents()
            return False
        file.complete_outcome()
        for warning in problems.warnings.values():
            failures.add(warning)
        return True

    def _apply_all_but_failures(self, chunks: Iterable[list[Command]], failures: Failures) -> None:
        """A command that fails after it has changed something is undone by applying the file again without it."""
        kept: Spool[Command] = Spool(Command, self._options.chunk_size)
        chunks = kept.recording(chunks)
        while True:
            outcome = deepcopy(self.outcome)
            with self._store.savepoint() as savepoint:
                if self._apply_file(chunks, outcome, failures):
                    self.outcome = outcome
                    return
                savepoint.rollback()
            failures.unapplied = Spool(Command)
            chunks = self._read_again(kept)

    def _read(self, source: JobInput, failures: Failures) -> Generator[list[Command], None, None]:
        count_before = self.commands
        reading = Reading(self._model, self._options.chunk_size, self._options.strict, self._known)
        with closing(chunks_of(source, reading)) as chunks:
            for chunk in chunks:
                for problem in chunk.problems:
                    failures.add(problem)
                # After a file that broke off, what is missing may only be in its unread part.
                if not self.is_unreadable:
                    if self._unchanged:
                        self._unchanged.add(chunk)
                    yield chunk.commands
                self.is_unreadable |= chunk.fatal
                self.commands = count_before + chunk.count
                done = self._bytes_done + chunk.fraction * source.origin.size
                self._progress = Progress(source.origin.name, self.commands, done / self._bytes_in_all)
                self._on_progress(self._progress)

    def _read_again(self, kept: Spool[Command]) -> Iterator[list[Command]]:
        for commands in kept.chunks():
            yield commands
            self._announce("again without the commands that failed")

    def _placed_problems(self) -> list[Problem]:
        problems = []
        for failures in self._files:
            source, listed = failures.source, failures.listed(is_only_file=len(self._files) == 1)
            displacing = [problem for problem in self.outcome.displaced.values() if problem.file == failures.file]
            source.locate(self._model, listed)
            source.locate(self._model, displacing)
            if isinstance(source, Folder):
                problems += listed + source.notices()
            else:
                problems += sorted(listed, key=Problem.order_in_file)
        for problem in problems:
            if problem.count > 1 and problem.severity == "error":
                problem.message += f" (blocks {problem.count:,} commands)"
        return problems + self._ledger.rest()

    def _announce(self, stage: str) -> None:
        self._on_progress(self._progress._replace(stage=stage))
