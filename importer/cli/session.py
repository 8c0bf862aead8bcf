"""What every verb needs: the catalog, logs, a progress bar, and one place where exceptions end."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from importer.catalog import Catalog
    from importer.report.progress import Progress


@dataclass
class Review:
    """The options that all verbs share for showing and judging a report."""

    format: str = "text"
    strict: bool = False
    detailed_exitcode: bool = False


@dataclass
class Session:
    url: str
    verbose: int
    log_format: str
    review: Review = field(default_factory=Review)
    progress_unit: str = "commands"
    _bar: ExitStack = field(default_factory=ExitStack)
    _update: Callable[..., None] | None = None

    def catalog(self) -> "Catalog":
        from importer.catalog import Catalog

        return Catalog(self.url, on_progress=self._show_progress if sys.stderr.isatty() else None)

    def _show_progress(self, progress: "Progress") -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        from importer.report.wording import printable

        if self._update is None:
            columns = [
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TextColumn("{task.fields[commands]:,} " + self.progress_unit),
                TimeElapsedColumn(),
            ]
            bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            task = bar.add_task("", total=1.001, commands=0)  # never quite done: the clock runs until the commit
            self._bar.enter_context(bar)
            self._update = lambda **fields: bar.update(task, **fields)
        self._update(description=printable(progress.stage), completed=progress.fraction, commands=progress.commands)

    def end_progress(self) -> None:
        self._bar.close()
        self._update = None

    @contextmanager
    def running(self) -> Iterator[None]:
        from importer.cli import logs
        from importer.errors import OUT_OF_MEMORY, ImporterError, InputError

        logs.configure(self.verbose, self.log_format)
        try:
            with self._bar:
                yield
        except ImporterError as error:
            if isinstance(error, InputError) and self.review.format != "text":
                from importer.cli import output

                output.show_failure(error.problems)
            else:
                click.echo(error if isinstance(error, InputError) else f"error: {error}", err=True)
            sys.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo(
                "interrupted; a job is applied whole or not at all, and `importer jobs` lists it if it was", err=True
            )
            sys.exit(130)
        except MemoryError:
            click.echo(f"error: {OUT_OF_MEMORY}", err=True)
            sys.exit(4)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(4)


def verb(function: Callable[..., None]) -> Callable[..., None]:
    """Passes a verb the catalog, and turns our exceptions into a message and an exit code."""

    @wraps(function)
    def run(**arguments: Any) -> None:
        session = current()
        with session.running():
            function(session.catalog(), **arguments)

    return run


def current() -> Session:
    session: Session = click.get_current_context().obj
    return session
