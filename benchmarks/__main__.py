"""Runs the parts of the benchmark, and prints their figures or writes them into the manual."""

import shlex
import subprocess
import sys
from collections.abc import Callable

import click

from benchmarks.figures import Figures, machine, publish
from benchmarks.parts import dbt, questions, release, scale, shapes, startup, ten_million, tenant, throughput
from benchmarks.processes import ROOT, WrongResult
from benchmarks.workbench import FULL_SIZE, Workbench
from tests import postgres

Part = Callable[[Workbench], Figures]


def printed_by(module: str) -> Part:
    """A benchmark that is a program of its own and prints Markdown, at its default size."""

    def run(bench: Workbench) -> Figures:
        printed = subprocess.check_output([sys.executable, "-m", module], cwd=ROOT, encoding="utf-8")
        return Figures(printed.strip())

    return run


USUAL: dict[str, Part] = {
    "throughput": throughput.run,
    "scale": scale.run,
    "shapes": shapes.run,
    "startup": startup.run,
}
PARTS = USUAL | {"release": release.run, "tenant": tenant.run, "dbt": dbt.run, "questions": questions.run}
PARTS |= {"ten-million": ten_million.run}
PARTS |= {name: printed_by(f"benchmarks.{name}") for name in ("service", "feed")}
DATABASES = ("SQLite", "PostgreSQL")


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--size", default=FULL_SIZE, type=click.IntRange(min=1000), help="Commands; all sizes scale with it.")
@click.option("--rounds", default=3, type=click.IntRange(min=1))
@click.option("--slow-rounds", default=1, type=click.IntRange(min=0), help="For the long cases; 0 skips the peers.")
@click.option("--database", "databases", multiple=True, default=DATABASES, type=click.Choice(DATABASES, False))
@click.option("--write", is_flag=True, help="Put the figures and the chart into docs/benchmarks.md.")
def main(
    parts: tuple[str, ...], size: int, rounds: int, slow_rounds: int, databases: tuple[str, ...], write: bool
) -> None:
    """Measure PARTS: by default throughput, scale, shapes and startup."""
    if "PostgreSQL" in databases and postgres.binaries() is None:
        raise click.UsageError("PostgreSQL is not installed; install it, or give --database sqlite")
    print(machine())
    with Workbench(size, rounds, slow_rounds, databases) as bench:
        for part in parts or USUAL:
            try:
                figures = PARTS[part](bench)
            except WrongResult as error:
                raise click.ClickException(str(error)) from None
            print(f"\n## {part}\n\n{figures.text}", flush=True)
            if write:
                publish(part, figures, shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]]))


main(prog_name="python -m benchmarks")
