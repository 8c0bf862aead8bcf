"""What the rest of a job needs from any kind of input."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, Self, runtime_checkable

from pyroaring import BitMap64

from importer.model.model import Model
from importer.readers.origin import Origin
from importer.report.problem import Problem


@runtime_checkable
class Source(Protocol):
    """A source is pickled to a child process when it is large, and may be read more than once."""

    origin: Origin

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        """Yield raw commands, numbered from 1 in that order. Raise `InputError` where reading cannot go on.

        A problem with one command goes into `problems`, with its number, before that command is yielded;
        if it is an error, the command fails.
        """

    def fraction_read(self) -> float:
        """How far the running `read` has come."""

    def locate(self, model: Model, problems: list[Problem]) -> None:
        """Give problems that have a command and a path their line and column.

        A source that makes its own commands also takes out the warnings that are about its work and not the user's.
        """


@runtime_checkable
class Tabular(Protocol):
    """A source whose commands are made from rows."""

    def rows_of(self, model: Model, commands: BitMap64) -> BitMap64: ...


@runtime_checkable
class Deferred(Protocol):
    """A source that depends on the catalog as the job's earlier files leave it."""

    def before_folder(self, model: Model) -> None:
        """Called before any file of its folder is applied, to read what those files must not affect."""

    def ready(self, model: Model) -> Source:
        """What to read in its place. Called when its turn has come, in the process that holds the write lock."""


class Discarded(list[Problem]):
    """The `problems` of a second read, which the first has reported."""

    def append(self, problem: Problem) -> None:
        pass

    def __iadd__(self, problems: Iterable[Problem]) -> Self:  # type: ignore[override, misc]
        return self
