"""sync, finalize and syncs."""

from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import verb
from importer.cli.tables import table_options
from importer.report.wording import plural

if TYPE_CHECKING:
    from importer.catalog import Catalog

_finalization = options.together(
    click.option(
        "--on-missing",
        default="remove",
        metavar="remove|keep|status:NAME",
        help="What happens to resources that the sync no longer lists; remove by default.",
    ),
    click.option(
        "--max-share",
        type=float,
        default=30,
        metavar="PERCENT",
        show_default=True,
        help="The guard refuses to withdraw over 10 things and over this share of them.",
    ),
    click.option("--force", is_flag=True, help="Withdraw even what the guard would refuse."),
)


@click.command()
@click.argument("id")
@options.files
@click.option("--batch", is_flag=True, help="Apply one part of a cycle, and withdraw nothing until finalize.")
@click.option("--adopt", is_flag=True, help="Own the listed resources and values, even those made by hand.")
@_finalization
@options.continue_on_error
@options.list_mode("attributes")
@options.writes
@verb
@table_options
def sync(catalog: "Catalog", id: str, files: list[Any], as_json: bool, **settings: Any) -> None:
    """Apply files, and withdraw what this sync no longer states.

    \b
    Examples:
      importer sync warehouse tables.json --dry-run
      importer sync warehouse tables.json --on-missing status:Obsolete
      importer sync warehouse part-1.json --batch
    """
    output.finish(catalog.sync(id, *files, **settings), as_json)


@click.command()
@click.argument("id")
@_finalization
@options.writes
@verb
def finalize(catalog: "Catalog", id: str, as_json: bool, **settings: Any) -> None:
    """End a cycle of batches, and withdraw what none of them stated.

    \b
    Example:
      importer finalize warehouse --on-missing keep
    """
    output.finish(catalog.finalize(id, **settings), as_json)


@click.command()
@click.option("--forget", metavar="ID", help="Stop tracking a sync. No resource is touched.")
@options.writes
@verb
def syncs(catalog: "Catalog", forget: str | None, dry_run: bool, as_json: bool) -> None:
    """List the synchronizations and what they own.

    \b
    Examples:
      importer syncs
      importer syncs --forget warehouse
    """
    if forget is not None:
        output.finish(catalog.forget(forget, dry_run=dry_run), as_json)
    found = catalog.syncs()
    if as_json:
        output.document(found)
    elif found:
        output.table(["sync", "owns", "missing", "last cycle", "open cycle"], map(_row, found))
    else:
        output.line("No synchronizations.")


def _row(sync: dict[str, Any]) -> list[object]:
    last, cycle = sync["lastCycle"], sync["openCycle"]
    return [
        sync["id"],
        ", ".join(plural(count, kind.lower()) for kind, count in sync["owns"].items() if count),
        sync["missing"],
        last and f"{output.moment(last['finished'])} {last['result']}",
        cycle and plural(cycle["batches"], "batch") + ", spoiled" * cycle["spoiled"],
    ]


COMMANDS = [sync, finalize, syncs]
