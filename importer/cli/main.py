"""The `importer` command. Heavy imports wait until a verb runs, so that `--help` answers at once."""

import atexit
import gc
import signal
import sys

import click

from importer.cli import (
    browsing,
    feeds,
    history,
    importing,
    keys,
    lineage,
    model,
    questions,
    serving,
    syncing,
    tables,
    tenant,
)
from importer.cli.session import Session


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--db",
    envvar="IMPORTER_DB",
    default="catalog.db",
    metavar="URL",
    show_envvar=True,
    help="A SQLite file (catalog.db by default) or a postgresql:// URL.",
)
@click.option("-v", "--verbose", count=True, help="Log each job to standard error; twice for more.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="How logs are written.")
@click.version_option(package_name="catalog-importer")
@click.pass_context
def cli(context: click.Context, db: str, verbose: int, log_format: str) -> None:
    """Import Collibra command files into a data catalog: all of a job, or none of it.

    \b
    Examples:
      importer validate assets.json
      importer run assets.json --dry-run
      importer --db postgresql://me@localhost/catalog sync warehouse tables.json
      importer undo last

    Exit codes: 0 done, 1 errors in the input, 2 usage, 3 refused by a guard, 4 the catalog cannot be reached,
    5 a dry run with --detailed-exitcode has changes.
    """
    context.obj = Session(db, verbose, log_format)


for module in (importing, syncing, tenant, browsing, questions, lineage, history, model, tables, feeds, keys, serving):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    gc.set_threshold(25_000)  # above what a chunk allocates; far higher, and spent queries would pile up
    atexit.register(gc.freeze)  # or the last collections take a quarter of a short command's time
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # JSON is UTF-8 whatever the locale, and no name may crash the output.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    cli()
